//! The sections about parallel work: the claim of a split, and the other live sessions.

use anyhow::Result;

use super::{BriefingBuilder, BriefingRequest, BriefingSection};
use crate::guard::concurrent_sessions::ConcurrentSessions;
use crate::guard::scope::Claim;
use crate::util::text;

pub(super) fn add_claim(request: &BriefingRequest, builder: &mut BriefingBuilder) -> Result<()> {
    if let Some(claim) = Claim::load_all(request.project)?.pop() {
        let heading = format!(
            "This worktree belongs to the child {} of split {}; `vibe-hooks task show {}` has its \
             instructions. Edits are refused outside its claim:",
            claim.label, claim.split, claim.task
        );
        builder.sections.push(BriefingSection::from_list(
            heading,
            claim.files,
            "split status",
        ));
    }
    Ok(())
}

pub(super) fn add_concurrent_sessions(
    request: &BriefingRequest,
    builder: &mut BriefingBuilder,
) -> Result<()> {
    let Some(sessions) =
        ConcurrentSessions::load(request.project, request.session, request.now.into())?
    else {
        return Ok(());
    };
    let other_sessions = sessions.list_other_sessions()?;
    let heading = "Other live sessions in this work tree. Changing, staging, committing or stashing \
        their files needs the user's approval, so name your own files to git:";
    let lines = other_sessions.iter().map(ToString::to_string);
    builder
        .sections
        .push(BriefingSection::from_list(heading, lines, "status"));
    let ids: Vec<_> = other_sessions
        .iter()
        .map(|changes| changes.session.as_short_str())
        .collect();
    builder.notices.push(format!(
        "{} in this work tree: {}",
        text::format_count(ids.len(), "other live session"),
        text::format_list(&ids, 5)
    ));
    Ok(())
}
