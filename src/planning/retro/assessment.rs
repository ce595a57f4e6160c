//! The reviewer's part of a weekly retro: scores with their evidence, and the problems to fix.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Deserializer, Serialize, de};
use strum::VariantArray;

use crate::memory::records::values;
use crate::util::text;

/// The limit that forces the reviewer to prioritize.
const MAX_PROBLEMS: usize = 7;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RetroAssessment {
    #[serde(rename = "verdict")]
    pub conclusion: String,
    pub scores: BTreeMap<ScoreDimension, DimensionScore>,
    /// The extent to which each source, such as `ci`, could be inspected.
    #[serde(default)]
    pub coverage: BTreeMap<String, SourceCoverage>,
    /// The most important first.
    #[serde(default)]
    pub problems: Vec<RetroProblem>,
}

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
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ScoreDimension {
    Overall,
    Requirements,
    Architecture,
    Implementation,
    Testing,
    Git,
    Operations,
    AgentUse,
    AgentSupervision,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DimensionScore {
    /// From 1 to 10; `None` if the week has no evidence to evaluate.
    #[serde(default, deserialize_with = "deserialize_score")]
    pub score: Option<u8>,
    pub evidence: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum SourceCoverage {
    Observed,
    Unverified,
    Missing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RetroProblem {
    /// A short name that stays the same from week to week.
    pub key: String,
    pub summary: String,
    pub action: String,
}

impl RetroAssessment {
    /// Parses a reviewer's `json`. Fails if it is incomplete.
    pub(crate) fn parse(json: &str) -> Result<Self> {
        let mut assessment: Self = serde_json::from_str(json).context("cannot read the retro")?;
        ensure!(
            !assessment.conclusion.trim().is_empty(),
            "the verdict is empty"
        );
        for dimension in ScoreDimension::VARIANTS {
            let missing = || format!("{dimension} has no score; give null if nothing shows it");
            let DimensionScore { score, evidence } =
                assessment.scores.get(dimension).with_context(missing)?;
            let is_valid = score.map_or(*dimension != ScoreDimension::Overall, |points| {
                (1..=10).contains(&points)
            });
            ensure!(is_valid, "the score for {dimension} must be from 1 to 10");
            ensure!(!evidence.trim().is_empty(), "{dimension} has no evidence");
        }
        ensure!(
            assessment.problems.len() <= MAX_PROBLEMS,
            "there are more than {MAX_PROBLEMS} problems; keep those that matter most"
        );
        let mut keys = BTreeSet::new();
        for RetroProblem {
            key,
            summary,
            action,
        } in &mut assessment.problems
        {
            *key = text::slugify(key);
            let is_complete = [&*key, summary, action]
                .iter()
                .all(|field| !field.trim().is_empty());
            ensure!(
                is_complete,
                "each problem needs a key, a summary and an action"
            );
            ensure!(keys.insert(key.clone()), "two problems have the key {key}");
        }
        Ok(assessment)
    }

    pub(crate) fn get_score(&self, dimension: ScoreDimension) -> Option<u8> {
        self.scores.get(&dimension)?.score
    }
}

/// Deserializes a score written as `6`, `6.0`, `"6"` or `"6/10"`.
fn deserialize_score<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u8>, D::Error> {
    let number =
        |text: String| values::parse_integer(text.trim_end_matches("/10").trim_end_matches(".0"));
    let text = values::parse_scalar(&Deserialize::deserialize(deserializer)?);
    let points = text.and_then(|text| text.map(number).transpose());
    points.map_err(de::Error::custom)
}
