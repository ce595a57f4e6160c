//! The names of the hooks.

use serde::{Deserialize, Serialize};

/// One of the hook executables. Its name is the same on disk, in config and in the log.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Hook {
    ScopeGuard,
    SessionStart,
    StopGate,
    TranscriptSaver,
    TokenCollector,
    ReviewGate,
}

impl Hook {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
