//! Prices a reply: by the user's rates, else the list price, else a share of the cost that the
//! client reported.

use rustc_hash::FxHashMap;

use super::cost_allocation;
use super::counts::{Cost, CostSource};
use super::ledger::Ledger;
use super::ledger_entry::LedgerEntry;
use super::price_table::LIST_PRICES;
use super::rates::{ModelRates, normalize_model_id, price_web_searches};
use crate::project::config::usage::UsageConfig;

pub(super) struct PriceCalculator<'a> {
    config: &'a UsageConfig,
}

impl<'a> PriceCalculator<'a> {
    pub(crate) fn new(config: &'a UsageConfig) -> Self {
        Self { config }
    }

    /// Returns every entry of `ledger` with its cost, if that is known.
    pub(crate) fn price_entries<'l>(
        &self,
        ledger: &'l Ledger,
    ) -> impl Iterator<Item = (&'l LedgerEntry, Option<Cost>)> + use<'l> {
        let mut by_model = FxHashMap::default();
        let context_rates = ledger.contexts.iter().map(|context| {
            let model = context.model.as_str();
            *by_model
                .entry(model)
                .or_insert_with(|| self.find_model_rates(model))
        });
        let context_rates: Vec<_> = context_rates.collect();
        let cost = |entry: &LedgerEntry| {
            let (model_rates, source) = context_rates[entry.context]?;
            let usd = model_rates.price_entry(entry) + price_web_searches(entry.tokens);
            Some(Cost { usd, source })
        };
        let mut costs: Vec<_> = ledger.entries.iter().map(cost).collect();
        cost_allocation::allocate_reported_costs(ledger, &mut costs);
        ledger.entries.iter().zip(costs)
    }

    fn find_model_rates(&self, model: &str) -> Option<(ModelRates, CostSource)> {
        let name = normalize_model_id(model);
        let list_price = LIST_PRICES
            .iter()
            .find(|row| row.models.contains(&name.as_str()));
        let list_rates = list_price.map(|row| ModelRates::from_list_price(row, model));
        let rates = &self.config.rates;
        let by_alias = || rates.iter().find(|(id, _)| normalize_model_id(id) == name);
        match rates.get_key_value(model).or_else(by_alias) {
            Some((_, rate)) => Some((
                ModelRates::from_user_rate(rate, list_rates),
                CostSource::User,
            )),
            None => Some((list_rates?, CostSource::Table)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::claude::usage::TokenCounts;

    #[test]
    fn prices_aliases_but_not_unknown_models() {
        let config = UsageConfig::default();
        let million_input_tokens = TokenCounts {
            input: 1_000_000,
            ..TokenCounts::default()
        };
        for (model, input_price) in [
            ("claude-opus-4-5-20251101", Some(5.0)),
            ("claude-opus-4-20250514", Some(15.0)),
            ("claude-opus-4-0", Some(15.0)),
            ("claude-opus-4-6[1m]", Some(5.0)),
            ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", Some(3.0)),
            ("global.anthropic.claude-opus-4-6-v1", Some(5.0)),
            ("claude-haiku-4-5@20251001", Some(1.0)),
            ("anthropic/Claude-Sonnet-4.6", Some(3.0)),
            ("claude-3-5-haiku-latest", Some(0.8)),
            ("claude-fable-5", Some(10.0)),
            ("claude-opus-5-6", Some(4.0)),
            ("claude-3-5-sonnet-v2@20241022", Some(3.0)),
            ("claude-opus-5-7", None),
            ("claude-opus-5-turbo", None),
            ("claude-3-haiku-20240307", None),
            ("opus", None),
        ] {
            let result = PriceCalculator::new(&config).find_model_rates(model);
            assert_eq!(
                result.map(|(model_rates, _)| model_rates.price_tokens(million_input_tokens)),
                input_price,
                "{model}"
            );
        }
    }
}
