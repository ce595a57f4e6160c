//! Totals of tokens and cost, and their formatting.

use serde::{Serialize, Serializer};

use crate::claude::usage::TokenCounts;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub(crate) struct UsageTotals {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_creation_input_tokens: u64,
    pub cache_read_input_tokens: u64,
    /// The cost of the tokens that have a price; `None` if none has.
    #[serde(serialize_with = "without_float_noise")]
    pub cost_usd: Option<f64>,
    pub unpriced_tokens: u64,
    pub cost_source: Option<CostSource>,
}

/// Where a price came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum CostSource {
    /// The built-in list prices.
    Table,
    /// The rates in the user's config.
    User,
    /// A share of what the client recorded for the session.
    Client,
    Mixed,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cost {
    pub usd: f64,
    pub source: CostSource,
}

impl UsageTotals {
    pub(crate) fn from_tokens(tokens: TokenCounts, cost: Option<Cost>) -> Self {
        Self {
            input_tokens: tokens.input,
            output_tokens: tokens.output,
            cache_creation_input_tokens: tokens.cache_write,
            cache_read_input_tokens: tokens.cache_read,
            cost_usd: cost.map(|cost| cost.usd),
            unpriced_tokens: if cost.is_some() {
                0
            } else {
                tokens.get_total()
            },
            cost_source: cost.map(|cost| cost.source),
        }
    }

    pub(crate) fn add_totals(&mut self, other: &Self) {
        let add = |sum: &mut u64, more: u64| *sum = sum.saturating_add(more);
        add(&mut self.input_tokens, other.input_tokens);
        add(&mut self.output_tokens, other.output_tokens);
        add(
            &mut self.cache_creation_input_tokens,
            other.cache_creation_input_tokens,
        );
        add(
            &mut self.cache_read_input_tokens,
            other.cache_read_input_tokens,
        );
        add(&mut self.unpriced_tokens, other.unpriced_tokens);
        if let Some(usd) = other.cost_usd {
            *self.cost_usd.get_or_insert(0.0) += usd;
        }
        self.cost_source = match (self.cost_source, other.cost_source) {
            (Some(one), Some(other)) if one != other => Some(CostSource::Mixed),
            (one, other) => one.or(other),
        };
    }

    /// Returns the input, output, cache write and cache read tokens, in that order.
    pub(crate) fn get_tokens_by_kind(&self) -> [u64; 4] {
        [
            self.input_tokens,
            self.output_tokens,
            self.cache_creation_input_tokens,
            self.cache_read_input_tokens,
        ]
    }

    /// Returns the sum of all four kinds of token.
    pub(crate) fn get_total_tokens(&self) -> u64 {
        self.get_tokens_by_kind()
            .into_iter()
            .fold(0, u64::saturating_add)
    }

    /// Returns `$1.23`, `$1.23+` if some tokens have no price, or `unknown` if none has.
    pub(crate) fn format_cost(&self) -> String {
        match (self.cost_usd, self.unpriced_tokens) {
            (None, 0) => "-".to_owned(),
            (None, _) => "unknown".to_owned(),
            (Some(usd), unpriced) => format_partial_cost(usd, unpriced),
        }
    }

    /// Returns the cost rounded to a billionth of a dollar, which hides floating-point error.
    pub(crate) fn get_rounded_cost(&self) -> Option<f64> {
        self.cost_usd.map(round_usd)
    }
}

/// Formats `usd` to the cent. A positive amount is never formatted as zero.
pub(crate) fn format_usd(usd: f64) -> String {
    if usd > 0.0 && usd < 0.005 {
        return "<$0.01".to_owned();
    }
    let cents = (usd * 100.0).round() as u64;
    format!("${}.{:02}", format_thousands(cents / 100), cents % 100)
}

/// Formats `number` with thousands separators: `1,234,567`.
pub(crate) fn format_thousands(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", format_thousands(thousands), number % 1000),
    }
}

pub(crate) fn round_usd(usd: f64) -> f64 {
    (usd * 1e9).round() / 1e9
}

fn without_float_noise<S: Serializer>(usd: &Option<f64>, out: S) -> Result<S::Ok, S::Error> {
    usd.map(round_usd).serialize(out)
}

/// Returns `$1.20`, or `$1.20+` if there are `unpriced_tokens`.
pub(crate) fn format_partial_cost(usd: f64, unpriced_tokens: u64) -> String {
    format_usd(usd) + if unpriced_tokens > 0 { "+" } else { "" }
}
