//! The rates of a model, and the ids by which a model is known.

use super::ledger_entry::LedgerEntry;
use super::price_table::{
    CACHE_WRITE_1H_FACTOR, CACHE_WRITE_5M_FACTOR, FAST_FACTOR, ListPrice, REGION_FACTOR,
    RegionSurcharge, TokenPrices, USD_PER_WEB_SEARCH,
};
use crate::claude::usage::TokenCounts;
use crate::project::config::usage::{NonNegativeAmount, RateConfig};

/// USD per million tokens.
#[derive(Clone, Copy)]
struct TokenRates {
    input: f64,
    output: f64,
    cache_write_5m: f64,
    cache_write_1h: f64,
    cache_read: f64,
}

/// One model's rates, and the factors that apply to them.
#[derive(Clone, Copy)]
pub(super) struct ModelRates {
    rates: TokenRates,
    /// The rates of a request whose prompt has more than this number of tokens.
    long_prompt: Option<(u64, TokenRates)>,
    fast_factor: f64,
    us_only_factor: f64,
    /// Applies to a request that is not US-only.
    endpoint_factor: f64,
}

impl ModelRates {
    /// The typical ratios between the kinds of token, for a model that is not in the table.
    pub(crate) const DEFAULT_RATIOS: Self = Self {
        rates: TokenRates::new([1.0, 5.0, 0.1]),
        long_prompt: None,
        fast_factor: FAST_FACTOR,
        us_only_factor: REGION_FACTOR,
        endpoint_factor: 1.0,
    };

    pub(crate) fn from_list_price(row: &ListPrice, model: &str) -> Self {
        let factor_if = |applies, factor| if applies { factor } else { 1.0 };
        let has_endpoint_surcharge =
            row.region_surcharge != RegionSurcharge::Never && is_regional_bedrock_id(model);
        let has_geo_surcharge = row.region_surcharge == RegionSurcharge::BedrockAndGeo;
        Self {
            rates: TokenRates::new(row.prices),
            long_prompt: row
                .long_prompt
                .map(|(threshold, prices)| (threshold, TokenRates::new(prices))),
            fast_factor: factor_if(row.has_fast_mode, FAST_FACTOR),
            us_only_factor: factor_if(has_geo_surcharge || has_endpoint_surcharge, REGION_FACTOR),
            endpoint_factor: factor_if(has_endpoint_surcharge, REGION_FACTOR),
        }
    }

    /// A cache rate that `rate` omits is the same multiple of the input price as in `list_rates`.
    pub(crate) fn from_user_rate(rate: &RateConfig, list_rates: Option<Self>) -> Self {
        let base = list_rates.unwrap_or(Self::DEFAULT_RATIOS);
        let scale = rate.input.to_f64() / base.rates.input;
        let get_rate = |configured: Option<NonNegativeAmount>, base_rate: f64| {
            configured.map_or(base_rate * scale, NonNegativeAmount::to_f64)
        };
        Self {
            rates: TokenRates {
                input: rate.input.to_f64(),
                output: rate.output.to_f64(),
                cache_write_5m: get_rate(rate.cache_write_5m, base.rates.cache_write_5m),
                cache_write_1h: get_rate(rate.cache_write_1h, base.rates.cache_write_1h),
                cache_read: get_rate(rate.cache_read, base.rates.cache_read),
            },
            long_prompt: None,
            fast_factor: rate
                .fast_factor
                .map_or(base.fast_factor, NonNegativeAmount::to_f64),
            us_only_factor: base.us_only_factor,
            endpoint_factor: 1.0,
        }
    }

    /// Returns the cost of the tokens of `entry`, without its web searches.
    pub(crate) fn price_entry(&self, entry: &LedgerEntry) -> f64 {
        let rates = match &self.long_prompt {
            Some((threshold, rates)) if entry.tokens.get_prompt_length() > *threshold => rates,
            _ => &self.rates,
        };
        let speed_factor = if entry.is_fast { self.fast_factor } else { 1.0 };
        let region_factor = if entry.is_us_only {
            self.us_only_factor
        } else {
            self.endpoint_factor
        };
        rates.price_tokens(entry.tokens) * speed_factor * region_factor
    }

    /// Returns the cost of `tokens` at the base rates.
    pub(crate) fn price_tokens(&self, tokens: TokenCounts) -> f64 {
        self.rates.price_tokens(tokens)
    }
}

impl TokenRates {
    const fn new([input, output, cache_read]: TokenPrices) -> Self {
        Self {
            input,
            output,
            cache_write_5m: input * CACHE_WRITE_5M_FACTOR,
            cache_write_1h: input * CACHE_WRITE_1H_FACTOR,
            cache_read,
        }
    }

    fn price_tokens(&self, tokens: TokenCounts) -> f64 {
        let short_writes = tokens.cache_write.saturating_sub(tokens.cache_write_1h);
        let per_million = tokens.input as f64 * self.input
            + tokens.output as f64 * self.output
            + short_writes as f64 * self.cache_write_5m
            + tokens.cache_write_1h as f64 * self.cache_write_1h
            + tokens.cache_read as f64 * self.cache_read;
        per_million / 1e6
    }
}

/// Returns whether `model` is `REGION.anthropic.…`, alone or at the end of an ARN or a gateway's
/// prefix.
fn is_regional_bedrock_id(model: &str) -> bool {
    let model = model.trim().to_ascii_lowercase();
    let Some((prefix, _)) = model.split_once(".anthropic.") else {
        return false;
    };
    !prefix.ends_with("global")
}

pub(super) fn price_web_searches(tokens: TokenCounts) -> f64 {
    tokens.web_searches as f64 * USD_PER_WEB_SEARCH
}

/// Returns `model` without vendor, date, revision and context size: `opus-4-5`. Every other part is
/// preserved, so that a new model never gets the price of its family.
pub(super) fn normalize_model_id(model: &str) -> String {
    let model = model.trim().to_ascii_lowercase();
    let model = model.split('[').next().unwrap_or_default();
    let Some((_, name)) = model.rsplit_once("claude-") else {
        return model.to_owned();
    };
    let name = name.split(['@', ':']).next().unwrap_or_default();
    let is_number = |word: &str| word.parse::<u32>().is_ok();
    let is_ignored_suffix = |word: &&str| {
        let is_date = word.len() == 8 && is_number(word);
        let is_revision = word.strip_prefix('v').is_some_and(is_number);
        is_date || is_revision || matches!(*word, "latest" | "0")
    };
    let mut words: Vec<_> = name.split(['-', '.']).collect();
    while words.pop_if(|word| is_ignored_suffix(&&**word)).is_some() {}
    // Older ids put the version before the family.
    words.sort_by_key(|word| is_number(word));
    words.join("-")
}
