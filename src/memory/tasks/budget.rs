//! Warns the user, once, that a task or a session has exceeded its budget.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::claude::SessionId;
use crate::memory::tasks::{self, Assignment, AssignmentHistory};
use crate::project::Project;
use crate::project::config::usage::NonNegativeAmount;
use crate::sessions::usage::counts::{UsageTotals, format_thousands, format_usd};
use crate::sessions::usage::{CollectionResult, get_session_usage, totals};
use crate::util::state_file::{self, StoredState};
use crate::util::text;

/// More than the budgets of all tasks and sessions that are in use at one time.
const MAX_STATE_ENTRIES: usize = 64;

/// The results of previous checks, oldest first, keyed by fingerprints of the budgets.
#[derive(Default, Serialize, Deserialize)]
struct BudgetState {
    #[serde(rename = "told")]
    reported: Vec<String>,
    /// The values of a session's token counter at which a token budget cannot have been exceeded.
    #[serde(rename = "safe")]
    safe_ranges: Vec<(String, RangeInclusive<u64>)>,
}

impl StoredState for BudgetState {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

struct Budget<'a> {
    session: &'a SessionId,
    /// `None` for the budget of the session itself.
    assignment: Option<&'a Assignment>,
    limit: BudgetLimit,
}

#[derive(Clone, Copy)]
enum BudgetLimit {
    Tokens(u64),
    Usd(f64),
}

/// Returns a message for each exceeded budget that has not been reported yet, and records it as
/// reported. `token_counter` is [`CollectionResult::token_counter`], which lets most turns
/// skip reading the ledger.
pub(crate) fn check_budgets(
    project: &Project,
    session: &SessionId,
    token_counter: u64,
) -> Result<Vec<String>> {
    let config = &project.get_config()?.budget;
    let assignment = tasks::get_current_assignment(project, session)?;
    let task_limits = BudgetLimit::from_config(config.task_tokens, config.task_usd);
    let session_limits = BudgetLimit::from_config(config.session_tokens, config.session_usd);
    let mut budgets = Vec::new();
    if let Some(assignment) = &assignment {
        budgets.extend(task_limits.map(|limit| Budget {
            session,
            assignment: Some(assignment),
            limit,
        }));
    }
    budgets.extend(session_limits.map(|limit| Budget {
        session,
        assignment: None,
        limit,
    }));

    let file = project.get_state_directory().join("budgets.json");
    let mut messages = Vec::new();
    for budget in budgets {
        let key = budget.get_key();
        let range_key = budget.get_range_key();
        let state: BudgetState = state_file::load_state(&file)?;
        let is_safe = |(entry_key, range): &(_, RangeInclusive<_>)| {
            *entry_key == range_key && range.contains(&token_counter)
        };
        if state.reported.contains(&key) || state.safe_ranges.iter().any(is_safe) {
            continue;
        }
        let usage = budget.load_usage(project)?;
        state_file::update_state(&file, |state: &mut BudgetState| {
            state
                .safe_ranges
                .retain(|(entry_key, _)| *entry_key != range_key);
            match (budget.describe_excess(&usage), budget.limit) {
                (Some(message), _) if !state.reported.contains(&key) => {
                    push_bounded(&mut state.reported, key);
                    messages.push(message);
                }
                (None, BudgetLimit::Tokens(limit)) => {
                    let last = token_counter.saturating_add(limit - count_budget_tokens(&usage));
                    push_bounded(&mut state.safe_ranges, (range_key, token_counter..=last));
                }
                (None, BudgetLimit::Usd(limit)) if usage.unpriced_tokens > 0 => {
                    let unpriced_key = text::hash_to_hex(format!("{key} unpriced"));
                    if !state.reported.contains(&unpriced_key) {
                        push_bounded(&mut state.reported, unpriced_key);
                        messages.push(budget.describe_unpriced(&usage, limit));
                    }
                }
                _ => {}
            }
            Ok(())
        })?;
    }
    Ok(messages)
}

impl Budget<'_> {
    fn get_key(&self) -> String {
        let id = self
            .assignment
            .map_or(self.session.as_str(), |assignment| assignment.task.as_str());
        text::hash_to_hex(format!("{id} {}", self.limit.to_stored_key()))
    }

    /// Returns the key of the safe range. Other sessions may use tokens on a task between two
    /// assignments, so each assignment has its own key.
    fn get_range_key(&self) -> String {
        // The spelling is part of a stored key.
        let since = match self.assignment {
            Some(assignment) => format!("Some({})", assignment.from.timestamp_millis()),
            None => "None".to_owned(),
        };
        text::hash_to_hex(format!("{} {} {since}", self.get_key(), self.session))
    }

    fn load_usage(&self, project: &Project) -> Result<UsageTotals> {
        match self.assignment {
            Some(Assignment { task, .. }) => {
                let history = AssignmentHistory::load(project)?;
                let sessions = history
                    .iter_by_task(task)
                    .filter_map(|assignment| assignment.session.clone());
                let sessions = Vec::from_iter(BTreeSet::from_iter(sessions));
                let mut sums = totals::sum_tasks(project, &sessions, &CollectionResult::default())?;
                Ok(sums.remove(task).unwrap_or_default())
            }
            None => get_session_usage(project.config_directory(), self.session, None),
        }
    }

    fn describe_excess(&self, usage: &UsageTotals) -> Option<String> {
        let (amount, limit) = match self.limit {
            BudgetLimit::Tokens(limit) if count_budget_tokens(usage) > limit => {
                let used = format_thousands(count_budget_tokens(usage));
                (
                    format!("used {used} tokens, not counting cache reads"),
                    format_thousands(limit),
                )
            }
            BudgetLimit::Usd(limit) if usage.get_rounded_cost() > Some(limit) => {
                (format!("cost {}", usage.format_cost()), format_usd(limit))
            }
            _ => return None,
        };
        let name = self.describe_subject();
        Some(format!("{name} has {amount}; its budget is {limit}"))
    }

    fn describe_unpriced(&self, usage: &UsageTotals, limit_usd: f64) -> String {
        format!(
            "{} has used {} tokens that have no price, so its budget of {} cannot be checked; \
             add the model to [usage.rates] in your config",
            self.describe_subject(),
            format_thousands(usage.unpriced_tokens),
            format_usd(limit_usd)
        )
    }

    fn describe_subject(&self) -> String {
        self.assignment
            .map_or("this session".to_owned(), |assignment| {
                let title = text::to_single_line(&assignment.title);
                format!(
                    "task {} ({})",
                    assignment.task,
                    text::truncate_with_ellipsis(&title, 60)
                )
            })
    }
}

impl BudgetLimit {
    /// Returns the configured limits. Zero means no limit.
    fn from_config(tokens: u64, usd: NonNegativeAmount) -> impl Iterator<Item = Self> {
        let tokens = (tokens > 0).then_some(Self::Tokens(tokens));
        let usd = (usd.to_f64() > 0.0).then_some(Self::Usd(usd.to_f64()));
        tokens.into_iter().chain(usd)
    }

    /// Returns the text that identifies this limit in stored keys. If it changes, every exceeded
    /// budget is reported again.
    fn to_stored_key(self) -> String {
        match self {
            Self::Tokens(tokens) => format!("Tokens({tokens})"),
            // `{:?}` retains the `.0` of a whole amount.
            Self::Usd(usd) => format!("Usd({usd:?})"),
        }
    }
}

fn count_budget_tokens(usage: &UsageTotals) -> u64 {
    usage
        .get_total_tokens()
        .saturating_sub(usage.cache_read_input_tokens)
}

fn push_bounded<T>(list: &mut Vec<T>, item: T) {
    list.push(item);
    list.drain(..list.len().saturating_sub(MAX_STATE_ENTRIES));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn preserves_stored_key_of_each_limit() {
        assert_eq!(BudgetLimit::Tokens(1000).to_stored_key(), "Tokens(1000)");
        assert_eq!(BudgetLimit::Usd(5.0).to_stored_key(), "Usd(5.0)");
        assert_eq!(BudgetLimit::Usd(0.25).to_stored_key(), "Usd(0.25)");
    }
}
