//! Lists, pipelines, branches and loops.
//!
//! A command with a skipped part never counts as read-only, because the condition that skipped the
//! part may have a different result at run time.

use std::rc::Rc;

use super::{Jump, ShellSimulator, ShellState, SimulatedOutcome};
use crate::guard::shell::limits::AnalysisLimit;
use crate::guard::shell::syntax::{SyntaxNode, Word};
use crate::guard::shell::{LazyContent, UNKNOWN};

impl ShellSimulator<'_> {
    pub(super) fn run_sequence(&mut self, nodes: &[SyntaxNode]) -> SimulatedOutcome {
        let mut outcomes = Vec::new();
        for node in nodes {
            outcomes.push(self.run_node(node));
            if self.jump.is_some() {
                self.mark_possible_write();
                break;
            }
        }
        self.combine_outcomes(outcomes)
    }

    pub(super) fn run_and_or_list(
        &mut self,
        first: &SyntaxNode,
        rest: &[(bool, SyntaxNode)],
    ) -> SimulatedOutcome {
        let SimulatedOutcome {
            mut success,
            output,
        } = self.run_node(first);
        let mut outputs = vec![output];
        for (runs_on_success, node) in rest {
            if self.jump.is_some() || success == Some(!runs_on_success) {
                self.mark_possible_write();
                continue;
            }
            let is_status_known = success.is_some();
            let mut outcome = if is_status_known || *runs_on_success {
                self.run_node(node)
            } else {
                self.run_in_subshell(|shell| shell.run_uncertain_branch(node))
            };
            if !is_status_known {
                self.jump = None;
                // The list has the status of this command only if skipping the command would give
                // the same status.
                outcome
                    .success
                    .take_if(|success| success == runs_on_success);
                if !runs_on_success {
                    outcome.output = outcome.output.to_unknown();
                }
            }
            success = outcome.success;
            outputs.push(outcome.output);
        }
        let output = LazyContent::concatenate_parts(&self.budget, outputs);
        SimulatedOutcome { success, output }
    }

    pub(super) fn run_pipeline(&mut self, stages: &[SyntaxNode]) -> SimulatedOutcome {
        let first = SimulatedOutcome::from_output(self.stdin.content.clone());
        stages.iter().fold(first, |previous, stage| {
            self.run_with_stdin(previous.output, |shell| {
                shell.run_in_subshell(|subshell| subshell.run_node(stage))
            })
        })
    }

    pub(super) fn run_if(
        &mut self,
        arms: &[(SyntaxNode, SyntaxNode)],
        otherwise: &SyntaxNode,
    ) -> SimulatedOutcome {
        let mut possible_branches = Vec::new();
        for (condition, body) in arms {
            let result = self.run_node(condition).success;
            if result.is_some() {
                self.mark_possible_write();
            }
            match result {
                Some(true) => return self.run_possible_branches(&possible_branches, body),
                Some(false) => {}
                None => possible_branches.push(body),
            }
        }
        self.run_possible_branches(&possible_branches, otherwise)
    }

    pub(super) fn run_case(
        &mut self,
        word: &Word,
        arms: &[(Vec<Word>, SyntaxNode)],
    ) -> SimulatedOutcome {
        let text = self.expand_to_text(word);
        self.mark_possible_write();
        let mut possible_branches = Vec::new();
        for (patterns, body) in arms {
            let results: Vec<_> = patterns
                .iter()
                .map(|pattern| self.match_pattern(&text, pattern))
                .collect();
            if results.contains(&Some(true)) {
                return self.run_possible_branches(&possible_branches, body);
            }
            if results.contains(&None) {
                possible_branches.push(body);
            }
        }
        self.run_possible_branches(&possible_branches, &SyntaxNode::Sequence(Vec::new()))
    }

    /// Runs each of `possible_branches` and `last` from the same state, and merges the resulting
    /// states.
    fn run_possible_branches(
        &mut self,
        possible_branches: &[&SyntaxNode],
        last: &SyntaxNode,
    ) -> SimulatedOutcome {
        if possible_branches.is_empty() {
            return self.run_node(last);
        }
        let initial_state = self.state.clone();
        let mut merged_state: Option<ShellState> = None;
        for body in possible_branches.iter().chain([&last]) {
            self.run_uncertain_branch(body);
            let state = std::mem::replace(&mut self.state, initial_state.clone());
            let size = state.variables.len() / 16;
            if self.jump.take().is_none() && self.budget.try_consume(AnalysisLimit::Steps, size) {
                merged_state =
                    Some(merged_state.map_or(state.clone(), |other| other.merge_with(&state)));
            }
        }
        self.state = merged_state.unwrap_or(initial_state);
        SimulatedOutcome::default()
    }

    /// Runs a branch that may or may not be taken.
    fn run_uncertain_branch(&mut self, body: &SyntaxNode) -> SimulatedOutcome {
        let outer_start_index = std::mem::replace(
            &mut self.file_system.branch_start_index,
            self.file_system.changes.len(),
        );
        let outcome = self.run_node(body);
        self.file_system.branch_start_index = outer_start_index;
        outcome
    }

    pub(super) fn run_for_loop(
        &mut self,
        name: &str,
        words: &[Word],
        body: &SyntaxNode,
    ) -> SimulatedOutcome {
        let mut outcomes = Vec::new();
        for value in self.expand_fields(words) {
            self.set_variable(name, vec![value]);
            outcomes.push(self.run_node(body));
            if self.take_loop_jump() {
                break;
            }
        }
        self.finish_loop(outcomes)
    }

    /// Runs one iteration per line that `read` consumes from known input, and otherwise one
    /// iteration.
    pub(super) fn run_while_loop(
        &mut self,
        condition: &SyntaxNode,
        body: &SyntaxNode,
    ) -> SimulatedOutcome {
        let mut outcomes = Vec::new();
        loop {
            let previous_offset = self.stdin.offset;
            if self.run_node(condition).success == Some(false) {
                return self.finish_loop(outcomes);
            }
            outcomes.push(self.run_node(body));
            if self.take_loop_jump() || self.stdin.offset == previous_offset {
                return SimulatedOutcome::default();
            }
        }
    }

    fn finish_loop(&mut self, iterations: Vec<SimulatedOutcome>) -> SimulatedOutcome {
        if iterations.is_empty() {
            self.mark_possible_write();
        }
        self.combine_outcomes(iterations)
    }

    /// Clears a pending `break` or `continue`. Returns `true` if the loop must end.
    fn take_loop_jump(&mut self) -> bool {
        let jump = self.jump;
        self.jump
            .take_if(|pending_jump| matches!(pending_jump, Jump::Continue | Jump::Break));
        jump.is_some_and(|jump| jump != Jump::Continue)
    }

    /// Returns the combined outcome of commands that ran in sequence.
    pub(crate) fn combine_outcomes(&self, outcomes: Vec<SimulatedOutcome>) -> SimulatedOutcome {
        let success = outcomes.last().map_or(Some(true), |last| last.success);
        let outputs = outcomes.into_iter().map(|outcome| outcome.output);
        let output = LazyContent::concatenate_parts(&self.budget, outputs.collect());
        SimulatedOutcome { success, output }
    }
}

impl ShellState {
    /// Merges `self` and `other`. Values that differ become unknown.
    fn merge_with(mut self, other: &Self) -> Self {
        self.directory
            .take_if(|directory| Some(&*directory) != other.directory.as_ref());
        if !Rc::ptr_eq(&self.variables, &other.variables) {
            let variables = Rc::make_mut(&mut self.variables);
            for (name, values) in other.variables.iter() {
                let merged_values = variables.entry(name.clone()).or_insert(Rc::clone(values));
                if !Rc::ptr_eq(merged_values, values) && merged_values != values {
                    *merged_values = [UNKNOWN.to_string()].into();
                }
            }
        }
        self
    }
}
