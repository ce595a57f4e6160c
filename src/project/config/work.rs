//! `[work]`: leases, retries, and which finished tasks are merged without a review.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::checks::{read_timeout, write_timeout};
use crate::project::trust::{TrustRequest, TrustedSetting};

const AUTO_CATEGORIES: [&str; 2] = ["docs", "test"];
const REVIEW_CATEGORIES: [&str; 3] = ["database", "security", "deploy"];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkConfig {
    /// How long a task stays assigned to a worker that sends no heartbeat.
    #[serde(deserialize_with = "read_timeout", serialize_with = "write_timeout")]
    pub lease: Duration,
    pub max_attempts: NonZeroU32,
    /// The delay before the second attempt. It doubles for each further attempt.
    #[serde(deserialize_with = "read_timeout", serialize_with = "write_timeout")]
    pub backoff: Duration,
    /// The number of consecutive failures that stops a worker.
    pub error_budget: NonZeroU32,
    /// The action for a passed task whose category is in neither list.
    #[serde(deserialize_with = "super::deserialize_keyword")]
    pub on_pass: PassAction,
    pub auto_categories: Vec<String>,
    pub review_categories: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum PassAction {
    Review,
    Merge,
}

impl Default for WorkConfig {
    fn default() -> Self {
        Self {
            lease: Duration::from_secs(300),
            max_attempts: const { NonZeroU32::new(2).unwrap() },
            backoff: Duration::from_secs(10),
            error_budget: const { NonZeroU32::new(5).unwrap() },
            on_pass: PassAction::Review,
            auto_categories: AUTO_CATEGORIES.map(String::from).into(),
            review_categories: REVIEW_CATEGORIES.map(String::from).into(),
        }
    }
}

impl WorkConfig {
    /// Returns the action for a passed task in `category`. `review_categories` takes precedence.
    pub(crate) fn get_pass_action(&self, category: Option<&str>) -> PassAction {
        let is_listed = |list: &[String]| {
            let normalize = |name: &str| name.trim().to_lowercase();
            category.is_some_and(|category| {
                list.iter()
                    .any(|entry| normalize(entry) == normalize(category))
            })
        };
        if is_listed(&self.review_categories) {
            PassAction::Review
        } else if is_listed(&self.auto_categories) {
            PassAction::Merge
        } else {
            self.on_pass
        }
    }

    /// Returns a trust request for each setting that merges what the defaults would send to review.
    pub(crate) fn list_trust_requests(&self) -> Vec<TrustRequest> {
        let categories = self.auto_categories.iter().map(String::as_str);
        let weakened = categories.chain(REVIEW_CATEGORIES).filter(|category| {
            self.get_pass_action(Some(category)) == PassAction::Merge
                && Self::default().get_pass_action(Some(category)) == PassAction::Review
        });
        let weakened = weakened.map(|category| TrustedSetting::MergeCategory(category.to_owned()));
        let merge_all = (self.on_pass == PassAction::Merge).then_some(TrustedSetting::MergeOnPass);
        weakened
            .chain(merge_all)
            .map(TrustRequest::Setting)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefers_review_categories_case_insensitively() {
        let work = WorkConfig {
            on_pass: PassAction::Merge,
            auto_categories: vec!["security".into()],
            ..WorkConfig::default()
        };
        assert_eq!(work.get_pass_action(Some(" Security")), PassAction::Review);
        assert_eq!(work.get_pass_action(None), PassAction::Merge);
        assert_eq!(work.list_trust_requests().len(), 1);
        assert_eq!(
            WorkConfig::default().get_pass_action(Some("DOCS")),
            PassAction::Merge
        );
        assert_eq!(WorkConfig::default().list_trust_requests(), []);
    }
}
