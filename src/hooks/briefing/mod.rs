//! The briefing that an agent receives at its start: statements of fact, scope first, within a
//! fixed size.
//!
//! A briefing is a list of sections. To add one, write a function like those in `scope` and `work`,
//! and list it in [`list_builders`]. If a builder fails, only its section is omitted, and the user
//! is notified.

mod layout;
mod parallel;
mod scope;
mod work;

use anyhow::Result;

use crate::bootstrap::scaffold;
use crate::claude::SessionId;
use crate::memory::import_export;
use crate::memory::records::AccessMode;
use crate::project::Project;
use crate::sessions::transcripts;
use crate::setup::install;
use crate::util::time::{DateTime, Utc};
use layout::BriefingSection;

/// The maximum length of a full briefing, in UTF-16 code units, which is how the client measures
/// it.
pub(crate) const MAX_BRIEFING_LENGTH: usize = 4000;
const MAX_REFRESHER_LENGTH: usize = 1500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BriefingKind {
    /// A new, empty conversation.
    Start,
    /// A conversation that was resumed, forked or compacted.
    Refresher,
    Subagent,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct BriefingRequest<'a> {
    pub project: &'a Project,
    pub session: Option<&'a SessionId>,
    pub kind: BriefingKind,
    pub now: DateTime<Utc>,
    pub access: AccessMode,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Briefing {
    /// The text for the agent, which may be empty.
    pub text: String,
    /// The one line that the user sees, such as `PHASE_MVP02: 3 locks, 1 not enforced`.
    pub summary: Option<String>,
    /// One line per notice for the user.
    pub notices: Vec<String>,
}

/// A briefing before it is truncated to its size limit.
#[derive(Default)]
struct BriefingBuilder {
    sections: Vec<BriefingSection>,
    summary: Option<String>,
    notices: Vec<String>,
}

type SectionBuilder = fn(&BriefingRequest, &mut BriefingBuilder) -> Result<()>;

pub(crate) fn build_briefing(request: &BriefingRequest) -> Briefing {
    let mut builder = BriefingBuilder::default();
    for add_section in list_builders(request.kind) {
        if let Err(error) = add_section(request, &mut builder) {
            builder.notices.push(format!("{error:#}"));
        }
    }
    let limit = match request.kind {
        BriefingKind::Start | BriefingKind::Subagent => MAX_BRIEFING_LENGTH,
        BriefingKind::Refresher => MAX_REFRESHER_LENGTH,
    };
    Briefing {
        text: layout::render_sections(&builder.sections, limit),
        summary: builder.summary,
        notices: builder.notices,
    }
}

fn list_builders(kind: BriefingKind) -> &'static [SectionBuilder] {
    match kind {
        BriefingKind::Start => &[
            scope::add_phase_sections,
            parallel::add_claim,
            parallel::add_concurrent_sessions,
            work::add_task_sections,
            add_handoff,
            add_stale_intent_notice,
            add_pending_imports,
            add_ignored_settings,
            add_upgrade_steps,
        ],
        BriefingKind::Refresher => &[
            scope::add_phase_sections,
            parallel::add_claim,
            parallel::add_concurrent_sessions,
            work::add_task_sections,
            add_restore_note,
            add_stale_intent_notice,
        ],
        BriefingKind::Subagent => &[scope::add_phase_sections, parallel::add_claim],
    }
}

fn add_handoff(request: &BriefingRequest, builder: &mut BriefingBuilder) -> Result<()> {
    let handoff = transcripts::load_hand_off(request.project, request.session)?;
    builder
        .sections
        .extend(handoff.map(BriefingSection::from_statement));
    Ok(())
}

fn add_restore_note(request: &BriefingRequest, builder: &mut BriefingBuilder) -> Result<()> {
    if let Some(session) = request.session {
        let note = transcripts::get_restore_notice(request.project, session)?;
        builder
            .sections
            .extend(note.map(BriefingSection::from_statement));
    }
    Ok(())
}

fn add_stale_intent_notice(request: &BriefingRequest, builder: &mut BriefingBuilder) -> Result<()> {
    let notice =
        scaffold::intent::check_intent_staleness(request.project, request.now, request.access)?;
    builder
        .sections
        .extend(notice.map(BriefingSection::from_statement));
    Ok(())
}

fn add_pending_imports(request: &BriefingRequest, builder: &mut BriefingBuilder) -> Result<()> {
    let tools = import_export::list_unimported_tools(request.project).into_iter();
    let directories: Vec<_> = tools
        .map(|tool| format!("{}/", tool.get_directory_name()))
        .collect();
    if !directories.is_empty() {
        let statement = format!(
            "The data in {} is not imported; `vibe-hooks import` brings it in",
            directories.join(" and ")
        );
        builder
            .sections
            .push(BriefingSection::from_statement(&statement));
        builder.notices.push(statement);
    }
    Ok(())
}

fn add_ignored_settings(request: &BriefingRequest, builder: &mut BriefingBuilder) -> Result<()> {
    let ignored = &request.project.get_config()?.ignored_key_warnings;
    if !ignored.is_empty() {
        let keys = crate::util::text::format_list(ignored, 5);
        builder.notices.push(format!("in the config, {keys}"));
    }
    Ok(())
}

fn add_upgrade_steps(request: &BriefingRequest, builder: &mut BriefingBuilder) -> Result<()> {
    let project = request.project;
    let steps = install::list_upgrade_steps(project.config_directory(), project.root());
    builder.notices.extend(steps);
    Ok(())
}
