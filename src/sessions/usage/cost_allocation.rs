//! Allocates the cost that the client reported among the replies of a model that has no rate.
//!
//! A reported cost is a running total: it accumulates over a session's resumes, and a fork
//! continues its parent's. So only a session's last total counts, minus the total that it
//! inherited. `docs/usage.md` states the rule.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::counts::{Cost, CostSource};
use super::ledger::Ledger;
use super::rates::{ModelRates, normalize_model_id, price_web_searches};
use crate::claude::usage::TokenCounts;

/// The tokens and cost that the client reported for one model.
#[derive(Clone, Copy, Default)]
struct ModelCostTotal {
    tokens: TokenCounts,
    usd: f64,
}

/// All reported costs of one model.
#[derive(Default)]
struct ModelCosts<'a> {
    last_of_session: FxHashMap<&'a str, ModelCostTotal>,
    by_tokens: FxHashMap<[u64; 4], ModelCostTotal>,
}

/// Sets the cost of each entry that has none and that a reported cost covers.
pub(super) fn allocate_reported_costs(ledger: &Ledger, costs: &mut [Option<Cost>]) {
    if ledger.reported_costs.is_empty() || costs.iter().all(Option::is_some) {
        return;
    }
    let models = ledger
        .contexts
        .iter()
        .map(|context| normalize_model_id(&context.model));
    let models: Vec<_> = models.collect();
    let mut unpriced = FxHashMap::<_, Vec<usize>>::default();
    for (index, entry) in ledger.entries.iter().enumerate() {
        if costs[index].is_none() {
            let key = (&ledger.get_context(entry).session, &models[entry.context]);
            unpriced.entry(key).or_default().push(index);
        }
    }
    let costs_by_model = group_costs_by_model(ledger);
    for ((session, model), mut replies) in unpriced {
        let Some(model_costs) = costs_by_model.get(model) else {
            continue;
        };
        let Some(&last) = model_costs.last_of_session.get(session.as_str()) else {
            continue;
        };
        replies.sort_by_key(|index| ledger.entries[*index].timestamp);
        let sums = replies.iter().scan(TokenCounts::default(), |sum, index| {
            *sum = sum.saturating_add(ledger.entries[*index].tokens);
            Some(*sum)
        });
        let sums: Vec<_> = sums.collect();
        let session_cost = model_costs.subtract_inherited(last, &sums);
        let covered =
            sums.partition_point(|sum| sum.get_total() <= session_cost.tokens.get_total());
        if let Some(&reply_tokens) = sums[..covered].last() {
            distribute_cost(
                ledger,
                &replies[..covered],
                reply_tokens,
                session_cost,
                costs,
            );
        }
    }
}

/// Distributes `reported` among `replies`, whose sum is `reply_tokens`. If `reported` covers more
/// tokens, they get a proportional share.
fn distribute_cost(
    ledger: &Ledger,
    replies: &[usize],
    reply_tokens: TokenCounts,
    reported: ModelCostTotal,
    costs: &mut [Option<Cost>],
) {
    let weights = ModelRates::DEFAULT_RATIOS;
    let fraction = if get_reported_counts(reply_tokens) == get_reported_counts(reported.tokens) {
        1.0
    } else {
        (weights.price_tokens(reply_tokens) / weights.price_tokens(reported.tokens)).min(1.0)
    };
    let token_cost = (reported.usd - price_web_searches(reported.tokens)) * fraction;
    let weight = |index: &usize| weights.price_entry(&ledger.entries[*index]);
    let total_weight: f64 = replies.iter().map(weight).sum();
    if token_cost <= 0.0 || total_weight <= 0.0 {
        return;
    }
    for index in replies {
        let searches = price_web_searches(ledger.entries[*index].tokens);
        costs[*index] = Some(Cost {
            usd: token_cost * weight(index) / total_weight + searches,
            source: CostSource::Client,
        });
    }
}

fn group_costs_by_model(ledger: &Ledger) -> BTreeMap<String, ModelCosts<'_>> {
    let mut costs_by_model = BTreeMap::<_, ModelCosts>::new();
    for (session, charges) in &ledger.reported_costs {
        // The client reports a model once for each context size.
        let mut amounts = BTreeMap::<_, ModelCostTotal>::new();
        for charge in charges {
            let amount = amounts
                .entry(normalize_model_id(&charge.model))
                .or_default();
            amount.tokens = amount.tokens.saturating_add(charge.tokens);
            amount.usd += charge.usd;
        }
        for (model, amount) in amounts {
            let model_costs = costs_by_model.entry(model).or_default();
            model_costs
                .by_tokens
                .insert(get_reported_counts(amount.tokens), amount);
            let last = model_costs.last_of_session.entry(session).or_default();
            if amount.tokens.get_total() >= last.tokens.get_total() {
                *last = amount;
            }
        }
    }
    costs_by_model
}

impl ModelCosts<'_> {
    /// Returns a session's `last` reported cost minus the inherited one: the reported cost whose
    /// tokens, plus one of the running `sums` of the session's replies, equal `last` exactly.
    fn subtract_inherited(&self, last: ModelCostTotal, sums: &[TokenCounts]) -> ModelCostTotal {
        if sums
            .iter()
            .any(|sum| get_reported_counts(*sum) == get_reported_counts(last.tokens))
        {
            return last;
        }
        let inherited = sums.iter().rev().find_map(|sum| {
            let rest = last.tokens.saturating_sub(*sum);
            let is_exact =
                get_reported_counts(rest.saturating_add(*sum)) == get_reported_counts(last.tokens);
            if !is_exact {
                return None;
            }
            self.by_tokens.get(&get_reported_counts(rest))
        });
        inherited.map_or(last, |inherited| ModelCostTotal {
            tokens: last.tokens.saturating_sub(inherited.tokens),
            usd: last.usd - inherited.usd,
        })
    }
}

/// Returns the token counts that every client version reports.
fn get_reported_counts(tokens: TokenCounts) -> [u64; 4] {
    [
        tokens.input,
        tokens.output,
        tokens.cache_write,
        tokens.cache_read,
    ]
}
