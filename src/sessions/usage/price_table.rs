//! Anthropic's list prices as of 2027-01-02, in USD per million tokens.

pub(super) const USD_PER_WEB_SEARCH: f64 = 0.01;
/// Multiples of the input price.
pub(super) const CACHE_WRITE_5M_FACTOR: f64 = 1.25;
pub(super) const CACHE_WRITE_1H_FACTOR: f64 = 2.0;
/// Multiples of every token price.
pub(super) const FAST_FACTOR: f64 = 2.0;
pub(super) const REGION_FACTOR: f64 = 1.1;

/// The requests on which a model has the surcharge [`REGION_FACTOR`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RegionSurcharge {
    Never,
    /// Requests to a regional Bedrock id, such as `us.anthropic.…`.
    Bedrock,
    /// Requests to a regional Bedrock id, and requests with `inference_geo: "us"`.
    BedrockAndGeo,
}

/// The input, output and cache-read prices.
pub(super) type TokenPrices = [f64; 3];

pub(super) struct ListPrice {
    /// Model ids as `rates::normalize_model_id` returns them.
    pub models: &'static [&'static str],
    pub prices: TokenPrices,
    pub has_fast_mode: bool,
    pub region_surcharge: RegionSurcharge,
    /// The prices of a request whose prompt has more than this number of tokens.
    pub long_prompt: Option<(u64, TokenPrices)>,
}

#[rustfmt::skip]
pub(super) const LIST_PRICES: &[ListPrice] = {
    use RegionSurcharge::{Bedrock, BedrockAndGeo, Never};
    &[
        ListPrice::new(&["fable-5-2", "mythos-5-2"], [8.0, 40.0, 0.20], BedrockAndGeo).with_fast_mode(),
        ListPrice::new(&["fable-5-1", "mythos-5-1"], [10.0, 50.0, 0.25], BedrockAndGeo),
        ListPrice::new(&["fable-5", "mythos-5"], [10.0, 50.0, 1.0], BedrockAndGeo),
        ListPrice::new(&["opus-5-6", "opus-5-5"], [4.0, 20.0, 0.20], BedrockAndGeo).with_fast_mode(),
        ListPrice::new(&["opus-5", "opus-4-8"], [5.0, 25.0, 0.50], BedrockAndGeo).with_fast_mode(),
        ListPrice::new(&["opus-4-7", "opus-4-6"], [5.0, 25.0, 0.50], BedrockAndGeo),
        ListPrice::new(&["opus-4-5"], [5.0, 25.0, 0.50], Bedrock),
        ListPrice::new(&["opus-4-1", "opus-4"], [15.0, 75.0, 1.50], Never),
        ListPrice::new(&["sonnet-5-6", "sonnet-5-5"], [2.0, 10.0, 0.10], BedrockAndGeo),
        ListPrice::new(&["sonnet-5"], [2.0, 10.0, 0.20], BedrockAndGeo),
        ListPrice::new(&["sonnet-4-6"], [3.0, 15.0, 0.30], BedrockAndGeo),
        ListPrice::new(&["sonnet-4-5"], [3.0, 15.0, 0.30], Bedrock),
        ListPrice::new(&["sonnet-4"], [3.0, 15.0, 0.30], Never).with_long_prompt(200_000, [6.0, 22.5, 0.60]),
        ListPrice::new(&["sonnet-3-7", "sonnet-3-5"], [3.0, 15.0, 0.30], Never),
        ListPrice::new(&["haiku-5-5"], [0.10, 0.50, 0.01], BedrockAndGeo).with_long_prompt(100_000, [0.50, 2.50, 0.05]),
        ListPrice::new(&["haiku-4-5"], [1.0, 5.0, 0.10], Bedrock),
        ListPrice::new(&["haiku-3-5"], [0.80, 4.0, 0.08], Never),
    ]
};

impl ListPrice {
    const fn new(
        models: &'static [&'static str],
        prices: TokenPrices,
        region_surcharge: RegionSurcharge,
    ) -> Self {
        Self {
            models,
            prices,
            has_fast_mode: false,
            region_surcharge,
            long_prompt: None,
        }
    }

    const fn with_fast_mode(mut self) -> Self {
        self.has_fast_mode = true;
        self
    }

    const fn with_long_prompt(mut self, threshold: u64, prices: TokenPrices) -> Self {
        self.long_prompt = Some((threshold, prices));
        self
    }
}
