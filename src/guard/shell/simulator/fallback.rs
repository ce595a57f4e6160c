//! The second pass over a command that has a syntax error or exceeds a limit. It finds the pushes
//! and hazards that the first pass did not reach.

use std::collections::HashSet;
use std::hash::Hash;
use std::rc::Rc;

use super::{ShellSimulator, SimulatedOutcome};
use crate::claude::ShellDialect;
use crate::guard::shell::limits::AnalysisLimit;
use crate::guard::shell::syntax::split_statements;

/// How many times the second pass may exhaust its budget and continue with a new one.
const MAX_BUDGET_RENEWALS: usize = 8;

impl ShellSimulator<'_> {
    /// Analyzes `command` with the tolerant scanner and adds the results that are new.
    pub(super) fn run_fallback(&mut self, dialect: ShellDialect, command: &str) {
        let mut fallback = ShellSimulator::new(self.environment, self.is_tracing);
        fallback.is_tolerant = true;
        fallback.file_system.lookups = Rc::clone(&self.file_system.lookups);
        let mut renewal_count = 0;
        for statement in split_statements(command) {
            fallback.run_node(&statement);
            fallback.jump = None;
            if renewal_count < MAX_BUDGET_RENEWALS && fallback.budget.renew_if_exhausted() {
                renewal_count += 1;
            }
        }
        // Without control flow, changes are less precise than those of a partial first pass.
        if self.invocations.is_empty() && matches!(dialect, ShellDialect::Bash) {
            self.file_system
                .changes
                .append(&mut fallback.file_system.changes);
        }
        append_new(&mut self.invocations, fallback.invocations);
        append_new(&mut self.steps, fallback.steps);
        append_new(&mut self.wiped_directories, fallback.wiped_directories);
        append_new(&mut self.deletions, fallback.deletions);
        append_new(&mut self.discards, fallback.discards);
        append_new(&mut self.program_paths, fallback.program_paths);
        self.has_detached_process |= fallback.has_detached_process;
        for hazard in fallback.hazards {
            self.record_hazard(hazard.kind, hazard.description);
        }
    }

    /// Runs the nested script `text` during the second pass.
    pub(super) fn run_tolerantly(&mut self, text: &str) -> SimulatedOutcome {
        if self.budget.try_consume(AnalysisLimit::Text, text.len()) {
            for statement in split_statements(text) {
                self.run_node(&statement);
                self.jump = None;
            }
        }
        SimulatedOutcome::default()
    }
}

/// Appends the elements of `additions` that `items` does not contain yet.
fn append_new<T: Eq + Hash>(items: &mut Vec<T>, mut additions: Vec<T>) {
    let existing: HashSet<&T> = items.iter().collect();
    additions.retain(|addition| !existing.contains(addition));
    items.append(&mut additions);
}
