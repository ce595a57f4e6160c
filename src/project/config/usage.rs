//! `[usage]`: rates, the time zone of reports, and where `usage push` sends its counters.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UsageConfig {
    pub timezone: Option<String>,
    /// By model id.
    pub rates: BTreeMap<String, RateConfig>,
    /// An OTLP/HTTP collector.
    pub endpoint: Option<String>,
    /// The environment variable that contains the collector's bearer token.
    pub token_env: Option<String>,
    #[serde(serialize_with = "serialize_masked_headers")]
    pub headers: BTreeMap<String, String>,
    pub push_after_session: bool,
    pub push_project_names: bool,
}

/// USD per million tokens. An omitted cache rate is the model's default multiple of `input`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RateConfig {
    pub input: NonNegativeAmount,
    pub output: NonNegativeAmount,
    pub cache_write_5m: Option<NonNegativeAmount>,
    pub cache_write_1h: Option<NonNegativeAmount>,
    pub cache_read: Option<NonNegativeAmount>,
    /// What fast mode multiplies the rates by.
    pub fast_factor: Option<NonNegativeAmount>,
}

/// A finite number that is not negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct NonNegativeAmount(f64);

impl NonNegativeAmount {
    pub(crate) fn to_f64(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for NonNegativeAmount {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        if !number.is_finite() || number < 0.0 {
            return Err("expected a number that is 0 or more");
        }
        Ok(Self(number))
    }
}

/// Serializes `headers` with masked values. Headers contain credentials, and settings are
/// serialized only for display.
pub(super) fn serialize_masked_headers<S: Serializer>(
    headers: &BTreeMap<String, String>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(headers.keys().map(|name| (name, "(hidden)")))
}
