//! `[split]`: when work is split, how deeply, and which instructions the children get.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct SplitConfig {
    /// A directive that scores no more than this is not split.
    pub threshold: f64,
    /// The maximum nesting depth of splits.
    pub max_depth: u32,
    /// Whether children are instructed to write their tests first.
    pub tdd: bool,
}

impl Default for SplitConfig {
    fn default() -> Self {
        Self {
            threshold: 4.0,
            max_depth: 5,
            tdd: true,
        }
    }
}
