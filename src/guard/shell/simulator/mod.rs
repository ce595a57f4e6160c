//! Simulates a command: control flow, variables, the working directory and redirects.
//!
//! A condition that can be evaluated statically selects its branch. Otherwise every branch is
//! assumed to run, and the rest of the command continues as if all previous commands had succeeded.
//!
//! Shell semantics are mutually recursive: a word may contain a command (`expand`), and a program
//! may run a script (`programs`, `powershell`). Each of these child modules calls back into
//! [`ShellSimulator`] for that.

mod effects;
mod expand;
mod fallback;
mod flow;
mod powershell;
mod programs;

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::path::PathBuf;
use std::rc::Rc;

use super::limits::{AnalysisBudget, AnalysisLimit, MAX_NESTING};
use super::overlay::FileSystemOverlay;
use super::syntax::{self, AssignedValue, Redirect, SyntaxNode, VariableAssignment, Word};
use super::{
    Deletion, Discard, Hazard, Invocation, LazyContent, ShellAnalysis, ShellEnvironment, TraceStep,
    UNKNOWN,
};
use crate::claude::ShellDialect;
pub(crate) use programs::{BulkAction, BulkOperation};
pub(super) use programs::{is_read_only_program, predict_status};

pub(super) struct ShellSimulator<'a> {
    pub environment: ShellEnvironment<'a>,
    /// Records `steps` and follows scripts on disk, but does not query git for the effects of its
    /// commands.
    pub is_tracing: bool,
    pub steps: Vec<TraceStep>,
    /// The outermost script on disk that is running.
    pub current_script: Option<String>,
    pub budget: Rc<AnalysisBudget>,
    pub file_system: FileSystemOverlay,
    pub state: ShellState,
    pub stdin: StandardInput,
    pub jump: Option<Jump>,
    /// The directories whose entire content the current command matches with a bare `*`.
    pub globbed_directories: Vec<String>,
    /// The content behind the paths of process substitutions.
    pub pipes: Vec<LazyContent>,
    pub invocations: Vec<Invocation>,
    pub wiped_directories: Vec<PathBuf>,
    pub deletions: Vec<Deletion>,
    pub discards: Vec<Discard>,
    pub stashed_paths: BTreeSet<PathBuf>,
    pub program_paths: Vec<PathBuf>,
    /// A background job has been started and not waited for.
    pub has_background_job: bool,
    pub has_detached_process: bool,
    /// The number of possible writes, whether or not their paths are known.
    pub possible_write_count: usize,
    /// Something may write a path that `file_system.changes` does not list.
    pub has_unlisted_writes: bool,
    hazards: Vec<Hazard>,
    has_syntax_error: bool,
    /// This is the second pass, which uses the tolerant scanner.
    is_tolerant: bool,
    depth: usize,
}

/// The state that a subshell copies.
#[derive(Clone, Default)]
pub(super) struct ShellState {
    pub directory: Option<PathBuf>,
    /// The stack of `pushd`.
    pub directory_stack: Vec<Option<PathBuf>>,
    /// Every variable is a list. The positional parameters are stored under `@`.
    variables: Rc<BTreeMap<String, Rc<[String]>>>,
    functions: Rc<BTreeMap<String, Rc<SyntaxNode>>>,
}

#[derive(Clone, Default)]
pub(super) struct StandardInput {
    pub content: LazyContent,
    /// The number of bytes that `read` has consumed.
    pub offset: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Jump {
    Continue,
    Break,
    Return,
    Exit,
}

/// The exit status and output of a command. By default, both are unknown.
#[derive(Default)]
pub(super) struct SimulatedOutcome {
    pub success: Option<bool>,
    pub output: LazyContent,
}

impl<'a> ShellSimulator<'a> {
    pub(crate) fn new(environment: ShellEnvironment<'a>, is_tracing: bool) -> Self {
        let budget = Rc::<AnalysisBudget>::default();
        Self {
            environment,
            is_tracing,
            steps: Vec::new(),
            current_script: None,
            file_system: FileSystemOverlay::new(Rc::clone(&budget)),
            budget,
            state: ShellState {
                directory: Some(environment.cwd.to_owned()),
                ..ShellState::default()
            },
            stdin: StandardInput::default(),
            jump: None,
            globbed_directories: Vec::new(),
            pipes: Vec::new(),
            invocations: Vec::new(),
            wiped_directories: Vec::new(),
            deletions: Vec::new(),
            discards: Vec::new(),
            stashed_paths: BTreeSet::new(),
            program_paths: Vec::new(),
            has_background_job: false,
            has_detached_process: false,
            possible_write_count: 0,
            has_unlisted_writes: false,
            hazards: Vec::new(),
            has_syntax_error: false,
            is_tolerant: false,
            depth: 0,
        }
    }

    pub(crate) fn into_analysis(mut self, dialect: ShellDialect, command: &str) -> ShellAnalysis {
        self.run_dialect_script(dialect, command);
        let exceeded_limit = self.budget.get_exceeded_limit();
        if exceeded_limit.is_some() || self.has_syntax_error {
            self.mark_possible_write();
            self.run_fallback(dialect, command);
        }
        ShellAnalysis {
            is_read_only: self.possible_write_count == 0,
            leaves_process_running: self.has_background_job || self.has_detached_process,
            deletions: self.deletions,
            discards: self.discards,
            stashed_paths: self.stashed_paths,
            has_unlisted_writes: self.has_unlisted_writes,
            program_paths: self.program_paths,
            steps: self.steps,
            changes: self.file_system.changes,
            invocations: self.invocations,
            hazards: self.hazards,
            wiped_directories: self.wiped_directories,
            exceeded_limit,
        }
    }

    /// Records that something runs which is not known to be read-only.
    pub(crate) fn mark_possible_write(&mut self) {
        self.mark_listed_write();
        self.has_unlisted_writes = true;
    }

    /// Counts a write whose paths are recorded as changes.
    pub(crate) fn mark_listed_write(&mut self) {
        self.possible_write_count += 1;
    }

    /// Runs the script `text`, which is written in `dialect`, and discards its outcome.
    pub(crate) fn run_dialect_script(&mut self, dialect: ShellDialect, text: &str) {
        match dialect {
            ShellDialect::Bash => {
                self.run_script_text(text);
            }
            ShellDialect::PowerShell => powershell::run_script(self, text),
        }
    }

    /// Runs the Bash script `text`.
    pub(crate) fn run_script_text(&mut self, text: &str) -> SimulatedOutcome {
        if self.is_tolerant {
            return self.run_tolerantly(text);
        }
        let Some(script) = syntax::parse_script(text, &self.budget) else {
            return SimulatedOutcome::default();
        };
        self.has_syntax_error |= !script.is_complete;
        self.run_node(&script.body)
    }

    pub(crate) fn run_node(&mut self, node: &SyntaxNode) -> SimulatedOutcome {
        self.run_nested(|shell| match node {
            SyntaxNode::Simple(assignments, words) => shell.run_simple_command(assignments, words),
            SyntaxNode::Redirected(body, redirects) => shell.run_redirected(body, redirects),
            SyntaxNode::Sequence(nodes) => shell.run_sequence(nodes),
            SyntaxNode::AndOr(first, rest) => shell.run_and_or_list(first, rest),
            SyntaxNode::Pipeline(stages) => shell.run_pipeline(stages),
            SyntaxNode::Subshell(body) => shell.run_in_subshell(|shell| shell.run_node(body)),
            SyntaxNode::Background(body) => {
                let outcome = shell.run_in_subshell(|shell| shell.run_node(body));
                shell.has_background_job = true;
                outcome
            }
            SyntaxNode::Not(body) => shell.run_node(body).into_negated(),
            SyntaxNode::If(arms, otherwise) => shell.run_if(arms, otherwise),
            SyntaxNode::For(name, words, body) => shell.run_for_loop(name, words, body),
            SyntaxNode::While(condition, body) => shell.run_while_loop(condition, body),
            SyntaxNode::Case(word, arms) => shell.run_case(word, arms),
            SyntaxNode::Matches(word, pattern) => {
                let text = shell.expand_to_text(word);
                SimulatedOutcome::from_status(shell.match_pattern(&text, pattern))
            }
            SyntaxNode::UnknownTest(words) => {
                for word in words {
                    shell.expand_to_text(word);
                }
                SimulatedOutcome::from_status(None)
            }
            SyntaxNode::Function(name, body) => {
                Rc::make_mut(&mut shell.state.functions).insert(name.clone(), Rc::clone(body));
                SimulatedOutcome::from_status(Some(true))
            }
        })
    }

    /// Runs `action` one nesting level deeper, if the limits allow.
    pub(crate) fn run_nested(
        &mut self,
        action: impl FnOnce(&mut Self) -> SimulatedOutcome,
    ) -> SimulatedOutcome {
        /// The number of syntax tree nodes per nesting level of the source text.
        const NODES_PER_LEVEL: usize = 4;
        if self.depth >= MAX_NESTING * NODES_PER_LEVEL {
            self.budget.record_exceeded_limit(AnalysisLimit::Nesting);
            return SimulatedOutcome::default();
        }
        if !self.budget.try_consume(AnalysisLimit::Steps, 1) {
            return SimulatedOutcome::default();
        }
        self.depth += 1;
        let outcome = action(self);
        self.depth -= 1;
        outcome
    }

    /// Runs `action` so that its variable assignments, `cd` and `exit` do not affect the caller.
    pub(crate) fn run_in_subshell(
        &mut self,
        action: impl FnOnce(&mut Self) -> SimulatedOutcome,
    ) -> SimulatedOutcome {
        let state = self.state.clone();
        let outcome = action(self);
        self.state = state;
        self.jump = None;
        outcome
    }

    pub(crate) fn run_with_stdin(
        &mut self,
        content: LazyContent,
        action: impl FnOnce(&mut Self) -> SimulatedOutcome,
    ) -> SimulatedOutcome {
        let outer_stdin = mem::replace(&mut self.stdin, StandardInput { content, offset: 0 });
        let outcome = action(self);
        self.stdin = outer_stdin;
        outcome
    }

    pub(crate) fn get_variable(&self, name: &str) -> Option<Rc<[String]>> {
        if let Ok(position @ 1..) = name.parse::<usize>() {
            let argument = self.get_variable("@")?.get(position - 1).cloned();
            return Some([argument.unwrap_or_default()].into());
        }
        let name = if name == "*" { "@" } else { name };
        if let Some(values) = self.state.variables.get(name) {
            return Some(Rc::clone(values));
        }
        let value = match name {
            "PWD" => self.state.directory.as_ref()?.to_str()?.to_owned(),
            "HOME" => self.environment.user_home?.to_str()?.to_owned(),
            // The values in the hook's environment differ from the shell's.
            "OLDPWD" | "_" => return None,
            _ => (self.environment.get_variable)(name)?,
        };
        Some([value].into())
    }

    /// Returns the value of the variable `name` as one string, or [`UNKNOWN`] if it is not known.
    pub(crate) fn get_variable_text(&self, name: &str) -> String {
        self.get_variable(name)
            .map_or(UNKNOWN.into(), |values| values.concat())
    }

    /// Marks a possible write if the variable `name` can make a read-only program run other code.
    pub(crate) fn mark_write_if_code_variable(&mut self, name: &str) {
        let has_loader_or_git_prefix = ["LD_", "DYLD_", "GIT_"]
            .iter()
            .any(|prefix| name.starts_with(prefix));
        if has_loader_or_git_prefix
            || matches!(name, "PATH" | "BASH_ENV" | "ENV" | "PAGER" | "LESSOPEN")
        {
            self.mark_possible_write();
        }
    }

    pub(crate) fn set_variable(&mut self, name: &str, values: Vec<String>) {
        self.mark_write_if_code_variable(name);
        // After a condition that cannot be evaluated, a variable has only one of its possible values.
        self.has_unlisted_writes |= name != "OLDPWD";
        // Changing a shared table copies it.
        if Rc::strong_count(&self.state.variables) > 1 {
            self.budget
                .try_consume(AnalysisLimit::Steps, self.state.variables.len() / 16);
        }
        Rc::make_mut(&mut self.state.variables).insert(name.to_owned(), values.into());
    }

    fn run_simple_command(
        &mut self,
        assignments: &[VariableAssignment],
        words: &[Word],
    ) -> SimulatedOutcome {
        let argv = self.expand_command(words);
        if argv.is_empty() {
            for assignment in assignments {
                self.apply_assignment(assignment);
            }
            return SimulatedOutcome::from_status(None);
        }
        let expand_assignment = |assignment: &VariableAssignment| {
            let value = self.expand_assigned_value(&assignment.value).join(" ");
            (assignment.name.clone(), value)
        };
        let env: Vec<_> = assignments.iter().map(expand_assignment).collect();
        match self.state.functions.get(&argv[0]).cloned() {
            Some(body) => self.call_function(&body, &argv[1..]),
            None => programs::start_program(self, &argv, &env),
        }
    }

    fn apply_assignment(&mut self, assignment: &VariableAssignment) {
        let mut values = self.expand_assigned_value(&assignment.value);
        if assignment.is_append {
            let old_values = self.get_variable(&assignment.name).unwrap_or_default();
            let size = old_values
                .iter()
                .map(|value| value.len() + size_of::<String>());
            if self.budget.try_consume(AnalysisLimit::Text, size.sum()) {
                values.splice(..0, old_values.iter().cloned());
            }
            if matches!(assignment.value, AssignedValue::Scalar(_)) {
                values = vec![values.concat()];
            }
        }
        self.set_variable(&assignment.name, values);
    }

    fn expand_assigned_value(&mut self, value: &AssignedValue) -> Vec<String> {
        match value {
            AssignedValue::Scalar(word) => vec![self.expand_to_text(word)],
            AssignedValue::Array(words) => self.expand_fields(words),
        }
    }

    fn call_function(&mut self, body: &SyntaxNode, args: &[String]) -> SimulatedOutcome {
        let outer_arguments = self.get_variable("@").unwrap_or_default();
        self.set_variable("@", args.to_vec());
        let outcome = self.run_node(body);
        Rc::make_mut(&mut self.state.variables).insert("@".to_owned(), outer_arguments);
        self.jump.take_if(|jump| *jump != Jump::Exit);
        outcome
    }

    fn run_redirected(&mut self, body: &SyntaxNode, redirects: &[Redirect]) -> SimulatedOutcome {
        let mut stdin = None;
        let mut stdout = None;
        for redirect in redirects {
            match redirect {
                Redirect::Read(word) => {
                    let file = self.expand_to_text(word);
                    stdin = Some(self.read_file(&file));
                }
                Redirect::Text(word) => {
                    stdin = Some(LazyContent::from_text(self.expand_to_text(word)))
                }
                Redirect::Other(word) => {
                    self.expand_to_text(word);
                }
                Redirect::Write {
                    target,
                    is_append,
                    is_stdout,
                } => {
                    let target = self.expand_fields(std::slice::from_ref(target)).concat();
                    let Some(file) = self.open_for_write(&target) else {
                        if *is_stdout {
                            stdout = None;
                        }
                        continue;
                    };
                    // The shell truncates the file before the program reads anything.
                    let initial_content = if *is_append {
                        self.get_existing_content(&file)
                    } else {
                        LazyContent::from_text("")
                    };
                    if *is_stdout {
                        self.write_path(file.clone(), initial_content.clone());
                        stdout = Some((file, initial_content));
                    } else {
                        self.write_path(file, LazyContent::new_unknown());
                    }
                }
            }
        }
        let mut outcome = match stdin {
            Some(content) => self.run_with_stdin(content, |shell| shell.run_node(body)),
            None => self.run_node(body),
        };
        if let Some((file, initial_content)) = stdout {
            let output = mem::replace(&mut outcome.output, LazyContent::from_text(""));
            self.write_path(
                file,
                LazyContent::concatenate_parts(&self.budget, vec![initial_content, output]),
            );
        }
        outcome
    }
}

impl SimulatedOutcome {
    /// Returns the outcome of a command that prints nothing.
    pub(crate) fn from_status(success: Option<bool>) -> Self {
        Self {
            success,
            output: LazyContent::from_text(""),
        }
    }

    pub(crate) fn from_output(output: LazyContent) -> Self {
        Self {
            success: None,
            output,
        }
    }

    fn into_negated(self) -> Self {
        Self {
            success: self.success.map(|success| !success),
            ..self
        }
    }
}
