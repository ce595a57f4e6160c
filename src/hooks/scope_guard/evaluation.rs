//! The guard's response to one part of a call, with the changes that approving it permits.

use crate::claude::{HookDecision, HookResponse};
use crate::guard::scope::approval::Approval;

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Evaluation {
    pub response: HookResponse,
    /// The changes that are not violations if the call runs.
    pub approvals: Vec<Approval>,
}

impl Evaluation {
    pub(crate) fn from_question(
        question: String,
        approvals: impl IntoIterator<Item = Approval>,
    ) -> Self {
        Self {
            response: HookResponse::ask_user(question),
            approvals: approvals.into_iter().collect(),
        }
    }

    /// Combines two evaluations. The stronger decision wins.
    #[must_use]
    pub(crate) fn merge_with(mut self, other: impl Into<Self>) -> Self {
        let other = other.into();
        self.approvals.extend(other.approvals);
        Self {
            response: self.response.merge_with(other.response),
            approvals: self.approvals,
        }
    }

    pub(crate) fn is_denial(&self) -> bool {
        matches!(self.response.decision, Some(HookDecision::Deny(_)))
    }

    pub(crate) fn weakens_rules(&self) -> bool {
        let mut approvals = self.approvals.iter();
        approvals.any(|approval| matches!(approval, Approval::RuleFile(_)))
    }
}

impl From<HookResponse> for Evaluation {
    fn from(response: HookResponse) -> Self {
        Self {
            response,
            approvals: Vec::new(),
        }
    }
}

impl FromIterator<Evaluation> for Evaluation {
    fn from_iter<I: IntoIterator<Item = Self>>(evaluations: I) -> Self {
        evaluations
            .into_iter()
            .fold(Self::default(), Self::merge_with)
    }
}
