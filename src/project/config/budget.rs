//! `[budget]`: the usage of a task or a session at which the user is notified. Zero disables a
//! budget.

use serde::{Deserialize, Serialize};

use super::usage::NonNegativeAmount;

/// Token budgets exclude cache reads, which grow with the length of a conversation.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct BudgetConfig {
    pub task_tokens: u64,
    pub task_usd: NonNegativeAmount,
    pub session_tokens: u64,
    pub session_usd: NonNegativeAmount,
}

impl Default for BudgetConfig {
    fn default() -> Self {
        Self {
            task_tokens: 100_000,
            task_usd: NonNegativeAmount::default(),
            session_tokens: 0,
            session_usd: NonNegativeAmount::default(),
        }
    }
}
