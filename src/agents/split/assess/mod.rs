//! Assesses whether a directive should be split, and what the work will involve. Read-only.

mod files;
mod keywords;
mod permissions;
mod score;

use anyhow::{Result, ensure};
use serde::Serialize;

pub(crate) use files::LikelyFile;
pub(crate) use permissions::RequiredPermission;
pub(crate) use score::ComplexityScore;

use super::words::TokenizedText;
use crate::project::Project;

/// The maximum length of a directive, or of any other text of a split.
const MAX_TEXT_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum SplitDecision {
    Execute,
    Split,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Assessment {
    pub directive: String,
    pub decision: SplitDecision,
    pub threshold: f64,
    #[serde(flatten)]
    pub score: ComplexityScore,
    /// The derivation of the score, one line per step.
    pub explanation: Vec<String>,
    pub stack: Vec<&'static str>,
    pub files: Vec<LikelyFile>,
    pub permissions: Vec<RequiredPermission>,
}

/// Scores `directive` and decides whether to split it. `threshold` overrides the configured value.
pub(crate) fn assess_directive(
    project: &Project,
    directive: &str,
    threshold: Option<f64>,
) -> Result<Assessment> {
    let directive = validate_text(directive, "the directive")?;
    let threshold = threshold.unwrap_or(project.get_config()?.split.threshold);
    ensure!(
        threshold.is_finite() && threshold >= 0.0,
        "the threshold must be a number from 0 up, not {threshold}"
    );
    let words = TokenizedText::from_text(&directive);
    let named_files = files::extract_file_names(&directive);
    let (score, mut explanation) = ComplexityScore::from_directive(&directive, &named_files);
    let (decision, relation) = if score.effective > threshold {
        (SplitDecision::Split, "above")
    } else {
        (SplitDecision::Execute, "within")
    };
    explanation.push(format!(
        "with 1 for validation that is {}, {relation} the threshold of {threshold}",
        score.effective
    ));
    let project_files = files::list_project_files(project);
    let stack = permissions::TechnologyStack::detect_from_files(project, &project_files);
    Ok(Assessment {
        files: files::find_likely_files(project, &project_files, &directive, &named_files),
        permissions: permissions::list_required_permissions(project, &stack, &words, decision)?,
        stack: stack.names,
        directive,
        decision,
        threshold,
        score,
        explanation,
    })
}

/// Returns `text` trimmed. Fails, naming `description`, if it is empty or exceeds
/// [`MAX_TEXT_BYTES`].
pub(super) fn validate_text(text: &str, description: &str) -> Result<String> {
    ensure!(
        text.len() <= MAX_TEXT_BYTES,
        "{description} is longer than {} KiB; put the details in a file and name that",
        MAX_TEXT_BYTES >> 10
    );
    let text = text.trim_start_matches('\u{feff}').trim();
    ensure!(
        !text.is_empty(),
        "{description} is empty; say what is to be done"
    );
    Ok(text.replace("\r\n", "\n"))
}
