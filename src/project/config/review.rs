//! `review`: what review-gate does before a push.

use serde::{Deserialize, Deserializer, Serialize};

/// Ordered from the weakest to the strictest.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ReviewMode {
    /// Show the agent what it is about to push.
    #[default]
    Advise,
    /// Refuse the push until that exact commit has been reviewed.
    Require,
}

impl<'de> Deserialize<'de> for ReviewMode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        super::deserialize_keyword(deserializer)
    }
}
