//! Determines whether the phase or date that a task waits for has been reached.

use std::cell::OnceCell;
use std::path::PathBuf;

pub(crate) use crate::phase::is_same_phase;
use crate::phase::{self, Phase, PhaseHeading, normalize_phase_name};
use crate::project::{PHASE_DIRECTORIES, Project};
use crate::util::time::{DateTime, NaiveDate, Utc, to_local_date};
use crate::util::{files, markdown};

/// The event that tasks which run third-party code wait for. Only the user may resolve it.
pub(crate) const CONSENT_EVENT: &str = "consent";

/// The conventional kinds of phase, in the order in which a project goes through them.
const PHASE_KINDS: [&str; 5] = ["SEED", "MVP", "PMF", "SCALE", "GTM"];

/// The current date and phase. Each value is loaded only if some task waits on it.
pub(super) struct WaitContext<'a> {
    pub project: &'a Project,
    now: DateTime<Utc>,
    phase: OnceCell<Option<String>>,
    /// The headings of PHASES.md.
    headings: OnceCell<Vec<String>>,
}

impl<'a> WaitContext<'a> {
    pub(crate) fn new(project: &'a Project, now: DateTime<Utc>) -> Self {
        Self {
            project,
            now,
            phase: OnceCell::new(),
            headings: OnceCell::new(),
        }
    }

    pub(crate) fn get_today(&self) -> NaiveDate {
        to_local_date(self.now)
    }

    /// Returns the current phase's name. An unreadable phase file gives `None`; the guard reports
    /// it.
    pub(crate) fn get_phase(&self) -> Option<&str> {
        let name = || Phase::load(self.project).ok()?.name;
        self.phase.get_or_init(name).as_deref()
    }

    /// Returns whether the phase `name` has begun: it is the current phase, precedes it by its
    /// conventional name, or has a heading in PHASES.md that marks it as done.
    pub(crate) fn has_reached(&self, name: &str) -> bool {
        let is_passed = |current| {
            is_same_phase(current, name)
                || get_phase_rank(name)
                    .zip(get_phase_rank(current))
                    .is_some_and(|(a, b)| a <= b)
        };
        self.get_phase().is_some_and(is_passed)
            || self
                .get_headings()
                .iter()
                .any(|heading| is_done_heading(heading, name))
    }

    fn get_headings(&self) -> &[String] {
        self.headings.get_or_init(|| {
            let read = |file: PathBuf| files::read_text(&file, phase::MAX_BYTES).ok()?;
            markdown::extract_headings(
                &find_plan_file(self.project)
                    .and_then(read)
                    .unwrap_or_default(),
            )
        })
    }
}

/// Returns the path of PHASES.md, which is searched for in the same directories as the phase file.
pub(crate) fn find_plan_file(project: &Project) -> Option<PathBuf> {
    let files = PHASE_DIRECTORIES.map(|directory| project.root().join(directory).join("PHASES.md"));
    files.into_iter().find(|file| file.exists())
}

fn get_phase_rank(name: &str) -> Option<(usize, u32)> {
    let name = normalize_phase_name(name);
    let to_rank = |(index, kind)| Some((index, name.strip_prefix(kind)?.parse().ok()?));
    PHASE_KINDS.into_iter().enumerate().find_map(to_rank)
}

fn is_done_heading(heading: &str, name: &str) -> bool {
    // The briefing calls this too, so avoid compiling the marker patterns for a heading without a
    // marker.
    let upper = heading.to_uppercase();
    if !upper.contains(&normalize_phase_name(name))
        || !(upper.contains('✅') || upper.contains("DONE"))
    {
        return false;
    }
    let heading = PhaseHeading::parse(heading);
    heading.is_done()
        && heading
            .list_names()
            .iter()
            .any(|heading_name| is_same_phase(heading_name, name))
}

pub(crate) fn is_consent(event: &str) -> bool {
    event.trim().eq_ignore_ascii_case(CONSENT_EVENT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_done_phase_only_by_marker() {
        assert!(is_done_heading(
            "Alpha: sign-up ✅ DONE (2027-01-02)",
            "alpha"
        ));
        assert!(!is_done_heading("PHASE_B The DONE column ⏳ PENDING", "b"));
    }
}
