//! Staged planning and designs: which documents the user has approved, and the next step.
//!
//! An approval applies to one exact text, and to the stages before it. Editing a document therefore
//! reopens it and every later stage. No file is ever deleted.

mod approvals;
mod gaps;
mod stages;

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use crate::memory::records::{AccessMode, RecordSet, Transaction};
use crate::memory::tasks::Task;
use crate::phase::Phase;
use crate::project::Project;
use crate::util::time::{DateTime, SubsecRound, Utc};
use crate::util::{files, text};
use approvals::{Approval, ApprovalFile};
use stages::{PlanningStage, STAGES};

pub(crate) const STAGES_DIRECTORY: &str = "docs/planning";
pub(crate) const DESIGNS_DIRECTORY: &str = "docs/design";
pub(crate) const MAX_DOCUMENT_BYTES: u64 = 16 << 20;
/// Lower than for HTML, because parsed Markdown can use fifty times as much memory as its text.
const MAX_MARKDOWN_BYTES: u64 = 4 << 20;

#[derive(Debug, Serialize)]
pub(crate) struct PlanningStatus {
    pub stages: Vec<PlanningDocument>,
    pub designs: Vec<PlanningDocument>,
    /// The next step; `None` once every stage is approved or skipped and work can start.
    #[serde(rename = "next")]
    pub next_step: Option<String>,
}

/// A stage's document, or a design.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct PlanningDocument {
    pub name: String,
    pub file: String,
    pub state: ApprovalState,
    pub approved_at: Option<DateTime<Utc>>,
    /// The problems that the automatic checks found.
    pub gaps: Vec<String>,
    /// The number of statements marked `[assumption]`.
    #[serde(rename = "assumptions")]
    pub assumption_count: usize,
    #[serde(skip)]
    fingerprint: Option<String>,
    /// The combined fingerprint of the preceding stages.
    #[serde(skip)]
    upstream_fingerprint: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum ApprovalState {
    Missing,
    Draft,
    Approved,
    Skipped,
    /// The document was edited after its approval.
    Changed,
    /// A preceding stage was edited after this stage's approval.
    Stale,
}

/// The user's decision on a document.
#[derive(Clone, Debug)]
pub(crate) enum ApprovalDecision {
    Approve,
    ApproveWithGaps,
    /// The stage does not apply, for this reason.
    Skip(String),
}

pub(crate) fn get_planning_status(project: &Project) -> Result<PlanningStatus> {
    let approvals = ApprovalFile::load(project)?;
    let file_names = list_documents(project, STAGES_DIRECTORY)?;
    let mut stages = Vec::new();
    let mut upstream_fingerprint = String::new();
    for stage in &STAGES {
        let file = format!("{STAGES_DIRECTORY}/{}", stage.select_file(&file_names)?);
        let document = PlanningDocument::load(
            project,
            &approvals,
            Some(stage),
            file,
            &upstream_fingerprint,
        )?;
        upstream_fingerprint = text::hash_to_hex(
            upstream_fingerprint + document.fingerprint.as_deref().unwrap_or("-"),
        );
        stages.push(document);
    }
    let pages = list_documents(project, DESIGNS_DIRECTORY)?.into_iter();
    let designs = pages
        .filter(|name| gaps::is_html_file(name))
        .map(|name| format!("{DESIGNS_DIRECTORY}/{name}"))
        .map(|file| PlanningDocument::load(project, &approvals, None, file, ""))
        .collect::<Result<_>>()?;
    let next = match stages.iter().find(|stage| !stage.is_resolved()) {
        Some(open) => Some(open.describe_next_step()),
        None => find_remaining_step(project)?,
    };
    Ok(PlanningStatus {
        stages,
        designs,
        next_step: next,
    })
}

/// Records the user's `decision` on the stage or design `name`. Stages must be approved in order.
pub(crate) fn approve_document(
    project: &Project,
    name: &str,
    decision: &ApprovalDecision,
    now: DateTime<Utc>,
) -> Result<PlanningDocument> {
    let mut transaction = Transaction::begin(project)?;
    let planning = get_planning_status(project)?;
    let document = planning.find_document(name)?;
    let stage_index = planning.find_stage_index(document);
    let preceding = &planning.stages[..stage_index.unwrap_or(0)];
    if let Some(open) = preceding.iter().find(|stage| !stage.is_resolved()) {
        bail!("{} comes first: {}", open.name, open.describe_next_step());
    }
    files::read_conflict_free_text(&project.root().join(&document.file), MAX_DOCUMENT_BYTES)?;
    let mut skip_reason = None;
    match decision {
        ApprovalDecision::Skip(reason) => {
            let is_optional = stage_index.is_some_and(|index| STAGES[index].is_optional);
            ensure!(is_optional, "only stories and screens can be skipped");
            ensure!(
                !reason.trim().is_empty(),
                "say why the stage does not apply"
            );
            skip_reason = Some(reason.trim().to_owned());
        }
        _ if document.fingerprint.is_none() => bail!("write {} first", document.file),
        ApprovalDecision::Approve if !document.gaps.is_empty() => bail!(
            "{} is not ready: {}; fix that, or approve the document unchanged with --force",
            document.file,
            document.gaps.join("; ")
        ),
        ApprovalDecision::Approve | ApprovalDecision::ApproveWithGaps => {}
    }
    let approval = Approval {
        approved_at: now.trunc_subsecs(0),
        fingerprint: document.fingerprint.clone(),
        upstream_fingerprint: document.upstream_fingerprint.clone(),
        skip_reason,
    };
    let mut approvals = ApprovalFile::load(project)?;
    approvals.documents.insert(document.name.clone(), approval);
    approvals.save(&mut transaction)?;
    transaction.commit(&format!("approve {}", document.name), now)?;
    get_planning_status(project)?
        .find_document(&document.name)
        .cloned()
}

/// Withdraws the approval of a design, or of a stage and those after it. Returns their names.
pub(crate) fn reopen_document(
    project: &Project,
    name: &str,
    now: DateTime<Utc>,
) -> Result<Vec<String>> {
    let mut transaction = Transaction::begin(project)?;
    let planning = get_planning_status(project)?;
    let document = planning.find_document(name)?;
    let affected = match planning.find_stage_index(document) {
        Some(index) => &planning.stages[index..],
        None => std::slice::from_ref(document),
    };
    let mut approvals = ApprovalFile::load(project)?;
    let names = affected.iter().map(|entry| entry.name.clone());
    let reopened: Vec<_> = names
        .filter(|name| approvals.documents.remove(name).is_some())
        .collect();
    if !reopened.is_empty() {
        approvals.save(&mut transaction)?;
        transaction.commit(&format!("reopen {}", document.name), now)?;
    }
    Ok(reopened)
}

impl PlanningStatus {
    /// Returns the stage whose name or number is `input`, or the document with that path or file
    /// name.
    pub(crate) fn find_document(&self, input: &str) -> Result<&PlanningDocument> {
        let normalize = |text: &str| text.to_lowercase().replace(['_', ' '], "-");
        let normalized = normalize(input.trim().rsplit(['/', '\\']).next().unwrap_or(input));
        let numbered = normalized.parse::<usize>().ok();
        let numbered = numbered.and_then(|number| self.stages.get(number.checked_sub(1)?));
        let is_named = |document: &&PlanningDocument| {
            let file = normalize(document.file.rsplit('/').next().unwrap_or_default());
            let stem = file.rsplit_once('.').map(|(stem, _)| stem);
            document.name == normalized || file == normalized || stem == Some(&normalized)
        };
        let named = || self.stages.iter().chain(&self.designs).find(is_named);
        let exact = || {
            self.designs
                .iter()
                .find(|design| design.file == input.trim())
        };
        numbered.or_else(exact).or_else(named).with_context(|| {
            let stages = STAGES.map(|stage| stage.name).join(", ");
            format!(
                "{input:?} is neither a stage ({stages}) nor an HTML file in {DESIGNS_DIRECTORY}/"
            )
        })
    }

    fn find_stage_index(&self, document: &PlanningDocument) -> Option<usize> {
        self.stages
            .iter()
            .position(|stage| stage.name == document.name)
    }
}

impl PlanningDocument {
    pub(crate) fn is_resolved(&self) -> bool {
        matches!(self.state, ApprovalState::Approved | ApprovalState::Skipped)
    }

    pub(crate) fn describe_next_step(&self) -> String {
        let Self { file, name, .. } = self;
        let approve = format!("`vibe-hooks plan approve {name}` records the user's approval");
        match self.state {
            ApprovalState::Missing => format!("write {file}"),
            ApprovalState::Draft if !self.gaps.is_empty() => format!("finish {file}"),
            ApprovalState::Draft => format!("show the user {file}; {approve}"),
            ApprovalState::Changed => format!("show the user what changed in {file}; {approve}"),
            ApprovalState::Stale => {
                format!("bring {file} in line with the earlier stages; {approve}")
            }
            ApprovalState::Approved | ApprovalState::Skipped => format!("{name} is {}", self.state),
        }
    }

    fn load(
        project: &Project,
        approvals: &ApprovalFile,
        stage: Option<&PlanningStage>,
        file: String,
        upstream_fingerprint: &str,
    ) -> Result<Self> {
        let limit = if gaps::is_html_file(&file) {
            MAX_DOCUMENT_BYTES
        } else {
            MAX_MARKDOWN_BYTES
        };
        let text = files::read_text(&project.root().join(&file), limit)?;
        let text = text.filter(|text| !text.trim().is_empty());
        let fingerprint = text.as_deref().map(approvals::compute_fingerprint);
        let name = stage.map_or(file.as_str(), |stage| stage.name).to_owned();
        let approval = approvals.documents.get(&name);
        let state = match approval {
            Some(record)
                if record.fingerprint == fingerprint
                    && record.upstream_fingerprint != upstream_fingerprint =>
            {
                ApprovalState::Stale
            }
            Some(record) if record.fingerprint == fingerprint && record.skip_reason.is_some() => {
                ApprovalState::Skipped
            }
            _ if text.is_none() => ApprovalState::Missing,
            Some(record) if record.fingerprint == fingerprint => ApprovalState::Approved,
            Some(_) => ApprovalState::Changed,
            None => ApprovalState::Draft,
        };
        Ok(Self {
            gaps: text
                .as_deref()
                .map_or_else(Vec::new, |text| gaps::find_gaps(stage, &file, text)),
            assumption_count: text.map_or(0, |content| {
                content.to_lowercase().matches("[assumption]").count()
            }),
            approved_at: approval.map(|record| record.approved_at),
            upstream_fingerprint: upstream_fingerprint.to_owned(),
            name,
            file,
            state,
            fingerprint,
        })
    }
}

/// Returns the step that remains between the approved plan and the start of work, if any.
fn find_remaining_step(project: &Project) -> Result<Option<String>> {
    let step = if Phase::load(project)?.done_when.is_empty() {
        "write the first phase, with its done-when list, into the phase file"
    } else if RecordSet::<Task>::load_all(project, AccessMode::ReadOnly)?
        .records()
        .is_empty()
    {
        "add the first phase's tasks with `vibe-hooks task add`"
    } else {
        return Ok(None);
    };
    Ok(Some(step.to_owned()))
}

/// Returns the sorted names of the Markdown and HTML files in `directory`.
fn list_documents(project: &Project, directory: &str) -> Result<Vec<String>> {
    let entries = match fs::read_dir(project.root().join(directory)) {
        Err(error) if files::is_not_found(&error) => return Ok(Vec::new()),
        other => other.with_context(|| format!("cannot read {directory}"))?,
    };
    let mut names: Vec<_> = entries
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .filter(|name| gaps::is_html_file(name) || name.to_lowercase().ends_with(".md"))
        .collect();
    names.sort();
    Ok(names)
}
