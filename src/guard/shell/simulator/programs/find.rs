//! Simulates `find`. A test that is not simulated, such as `-mtime`, selects nothing.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use regex::bytes::Regex;

use super::wrappers::{is_read_only_command, substitute_items};
use super::{join_path, start_program};
use crate::guard::shell::limits::{AnalysisBudget, AnalysisLimit, MAX_NESTING};
use crate::guard::shell::overlay::{self, PathKind};
use crate::guard::shell::pattern::{self, RegexSyntax};
use crate::guard::shell::simulator::{ShellSimulator, SimulatedOutcome};
use crate::guard::shell::{Invocation, LazyContent, UNKNOWN};
use crate::util::glob::ShellGlob;

const WRITE_ACTIONS: &[&str] = &[
    "-delete", "-exec", "-execdir", "-ok", "-okdir", "-fprint", "-fprint0", "-fprintf", "-fls",
];
const ALWAYS_TRUE: &[&str] = &[
    "-true",
    "-depth",
    "-d",
    "-xdev",
    "-mount",
    "-follow",
    "-noleaf",
    "-daystart",
    "-warn",
    "-nowarn",
    "-ignore_readdir_race",
    "-noignore_readdir_race",
];
const VALUELESS_TESTS: &[&str] = &[
    "-readable",
    "-writable",
    "-executable",
    "-nouser",
    "-nogroup",
    "-quit",
];
/// A search with only these primaries selects every file of a type.
const UNSELECTIVE_PRIMARIES: &[&str] = &[
    "-type",
    "-mindepth",
    "-maxdepth",
    "-depth",
    "-print",
    "-delete",
    "-exec",
];
const MAX_WORDS: usize = 256;

enum FindExpression {
    All(Vec<FindExpression>),
    Any(Vec<FindExpression>),
    Not(Box<FindExpression>),
    /// The pattern, and whether it is matched against the lowercase name.
    Name(ShellGlob, bool),
    Path(ShellGlob),
    Regex(Regex),
    Type(PathKind),
    Empty,
    Prune,
    Constant(Option<bool>),
    /// Performs the action at this index.
    Action(usize),
}

enum FindAction {
    Print(char),
    Delete,
    Run {
        argv: Vec<String>,
        is_batched: bool,
        is_execdir: bool,
    },
    /// Prints something other than the path.
    PrintDetails,
}

struct FindParser<'a> {
    budget: &'a AnalysisBudget,
    actions: Vec<FindAction>,
    min_depth: usize,
    max_depth: usize,
    /// At least one test depends on more than the file type.
    is_selective: bool,
}

struct FindEntry {
    /// The path as find prints it.
    display_path: String,
    path: PathBuf,
    kind: PathKind,
    depth: usize,
}

/// The actions of a search, each with the paths that it applies to.
type ActionMatches = Vec<(FindAction, Vec<String>)>;

pub(super) fn simulate_find(shell: &mut ShellSimulator, call: &Invocation) -> SimulatedOutcome {
    let mut write_actions = call
        .args
        .iter()
        .enumerate()
        .filter(|(_, arg)| WRITE_ACTIONS.contains(&arg.as_str()));
    let is_read_only = |(index, arg): (usize, &String)| {
        arg == "-exec" && is_read_only_command(&call.args[index + 1..])
    };
    if write_actions.all(is_read_only) {
        let call = call.clone();
        let budget = Rc::clone(&shell.budget);
        let print = move |_: &[&str]| format_output(&run_search(&call, &budget)?.0);
        return SimulatedOutcome::from_output(LazyContent::derive_from(
            &shell.budget,
            Vec::new(),
            print,
        ));
    }
    shell.mark_possible_write();
    // `find * -name a` removes no more than `find . -name a`.
    shell.globbed_directories.clear();
    let Some((matches, is_selective)) = run_search(call, &shell.budget) else {
        return SimulatedOutcome::default();
    };
    let mut outcomes = Vec::new();
    for (action, paths) in &matches {
        let is_removal = match action {
            FindAction::Run { argv, .. } => argv.first().is_some_and(|program| program == "rm"),
            other => matches!(other, FindAction::Delete),
        };
        if is_removal && !is_selective {
            let wiped_directories: Vec<_> = split_roots(call)
                .0
                .iter()
                .filter_map(|root| shell.resolve_path(root))
                .collect();
            shell.wiped_directories.extend(wiped_directories);
        }
        outcomes.push(run_action(shell, action, paths));
    }
    SimulatedOutcome::from_output(shell.combine_outcomes(outcomes).output)
}

fn run_action(
    shell: &mut ShellSimulator,
    action: &FindAction,
    paths: &[String],
) -> SimulatedOutcome {
    match action {
        FindAction::Delete => {
            for name in paths {
                let is_removable =
                    |path: &PathBuf| !path.is_dir() || overlay::is_empty_directory(path);
                if let Some(path) = shell.resolve_entry(name).filter(is_removable) {
                    shell.delete_path(path);
                }
            }
            SimulatedOutcome::from_status(None)
        }
        FindAction::Run {
            argv,
            is_batched,
            is_execdir,
        } => {
            // If no path matches, the program is still recorded as started.
            let unknown = [UNKNOWN.to_string()];
            let paths = if paths.is_empty() { &unknown } else { paths };
            let batch_size = if *is_batched && !is_execdir {
                paths.len()
            } else {
                1
            };
            let outcomes = paths.chunks(batch_size).map_while(|paths| {
                let split = if *is_execdir {
                    paths[0].rsplit_once('/')
                } else {
                    None
                };
                let relative_paths = split.map(|(_, name)| [format!("./{name}")]);
                let items = relative_paths
                    .as_ref()
                    .map_or(paths, |relative_paths| relative_paths);
                let argv = substitute_items(shell, argv, (!is_batched).then_some("{}"), items)?;
                Some(shell.run_in_subshell(|shell| {
                    if let Some((directory, _)) = split {
                        shell.change_directory(directory);
                    }
                    start_program(shell, &argv, &[])
                }))
            });
            let outcomes = outcomes.collect();
            shell.combine_outcomes(outcomes)
        }
        FindAction::Print(terminator) => SimulatedOutcome::from_output(LazyContent::from_text(
            join_terminated(paths, *terminator),
        )),
        FindAction::PrintDetails => SimulatedOutcome::default(),
    }
}

fn format_output(matches: &ActionMatches) -> Option<String> {
    let format_action = |(action, paths): &(FindAction, Vec<String>)| match action {
        FindAction::Print(terminator) => Some(join_terminated(paths, *terminator)),
        _ => None,
    };
    matches.iter().map(format_action).collect()
}

fn join_terminated(paths: &[String], terminator: char) -> String {
    paths
        .iter()
        .flat_map(|path| path.chars().chain([terminator]))
        .collect()
}

/// Splits the arguments of `call` into the starting points and the expression.
fn split_roots(call: &Invocation) -> (Vec<&str>, &[String]) {
    let options = call.args.iter().take_while(|argument| {
        matches!(argument.as_str(), "-H" | "-L" | "-P" | "-E" | "-x" | "-s")
    });
    let args = &call.args[options.count()..];
    let count = args
        .iter()
        .take_while(|argument| !argument.starts_with(['-', '(', '!']))
        .count();
    let roots = args[..count].iter().map(String::as_str);
    (
        roots.chain((count == 0).then_some(".")).collect(),
        &args[count..],
    )
}

fn run_search(call: &Invocation, budget: &AnalysisBudget) -> Option<(ActionMatches, bool)> {
    let (roots, mut words) = split_roots(call);
    let mut parser = FindParser {
        budget,
        actions: Vec::new(),
        min_depth: 0,
        max_depth: usize::MAX,
        is_selective: false,
    };
    let cost = 1 + words.len() / 16;
    if words.len() > MAX_WORDS {
        return None;
    }
    let mut expression = parser.parse_expression(&mut words, 0)?;
    if parser.actions.is_empty() {
        expression =
            FindExpression::All(vec![expression, parser.add_action(FindAction::Print('\n'))]);
    }
    let create_root_entry = |name: &&str| {
        let path = call
            .directory
            .as_deref()
            .unwrap_or(Path::new(""))
            .join(name);
        if !path.is_absolute() {
            return None;
        }
        let metadata = path.symlink_metadata().ok()?;
        Some(FindEntry {
            display_path: (*name).to_owned(),
            kind: metadata.file_type().into(),
            path,
            depth: 0,
        })
    };
    let mut pending: Vec<_> = roots.iter().rev().filter_map(create_root_entry).collect();
    let mut matches = vec![Vec::new(); parser.actions.len()];
    while let Some(entry) = pending.pop()
        && budget.try_consume(AnalysisLimit::Text, 64 * cost)
    {
        let mut is_pruned = entry.depth > 0 && overlay::is_skipped_directory(&entry.display_path);
        if entry.depth >= parser.min_depth {
            expression.evaluate_entry(&entry, &mut matches, &mut is_pruned);
        }
        if entry.kind == PathKind::Directory && !is_pruned && entry.depth < parser.max_depth {
            let children = overlay::list_directory(&entry.path, budget)
                .into_iter()
                .rev();
            pending.extend(children.map(|(name, kind)| FindEntry {
                display_path: join_path(&entry.display_path, &name),
                path: entry.path.join(name),
                kind,
                depth: entry.depth + 1,
            }));
        }
    }
    Some((
        parser.actions.into_iter().zip(matches).collect(),
        parser.is_selective,
    ))
}

impl FindParser<'_> {
    fn parse_expression(&mut self, words: &mut &[String], depth: usize) -> Option<FindExpression> {
        let mut alternatives = vec![Vec::new()];
        while let Some(word) = words.split_off_first().filter(|word| *word != ")") {
            match word.as_str() {
                "-o" | "-or" => alternatives.push(Vec::new()),
                "-a" | "-and" => {}
                word => alternatives
                    .last_mut()?
                    .push(self.parse_primary(word, words, depth)?),
            }
        }
        Some(FindExpression::Any(
            alternatives.into_iter().map(FindExpression::All).collect(),
        ))
    }

    fn parse_primary(
        &mut self,
        word: &str,
        words: &mut &[String],
        depth: usize,
    ) -> Option<FindExpression> {
        let budget = self.budget;
        let mut take_value = || words.split_off_first().map(String::as_str);
        self.is_selective |= !UNSELECTIVE_PRIMARIES.contains(&word);

        Some(match word {
            _ if depth > MAX_NESTING => return None,
            "(" => self.parse_expression(words, depth + 1)?,
            "!" | "-not" => {
                FindExpression::Not(self.parse_primary(take_value()?, words, depth + 1)?.into())
            }
            "-name" | "-iname" | "-path" | "-wholename" | "-regex" => {
                parse_pattern_test(word, take_value()?, budget)
                    .unwrap_or(FindExpression::Constant(None))
            }
            "-type" => match take_value()? {
                "f" => FindExpression::Type(PathKind::File),
                "d" => FindExpression::Type(PathKind::Directory),
                "l" => FindExpression::Type(PathKind::Link),
                _ => FindExpression::Constant(None),
            },
            "-mindepth" => {
                self.min_depth = take_value()?.parse().ok()?;
                FindExpression::Constant(Some(true))
            }
            "-maxdepth" => {
                self.max_depth = take_value()?.parse().ok()?;
                FindExpression::Constant(Some(true))
            }
            _ if ALWAYS_TRUE.contains(&word) => FindExpression::Constant(Some(true)),
            "-false" => FindExpression::Constant(Some(false)),
            "-empty" => FindExpression::Empty,
            "-prune" => FindExpression::Prune,
            "-print" => self.add_action(FindAction::Print('\n')),
            "-print0" => self.add_action(FindAction::Print('\0')),
            "-delete" => self.add_action(FindAction::Delete),
            "-ls" => self.add_action(FindAction::PrintDetails),
            "-printf" => {
                take_value()?;
                self.add_action(FindAction::PrintDetails)
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                self.parse_exec(words, word.ends_with("dir"))?
            }
            _ if VALUELESS_TESTS.contains(&word) => FindExpression::Constant(None),
            _ => {
                take_value()?;
                FindExpression::Constant(None)
            }
        })
    }

    /// Parses the command of `-exec` or a similar action, up to its `;` or `+`.
    fn parse_exec(&mut self, words: &mut &[String], is_execdir: bool) -> Option<FindExpression> {
        let end = words
            .iter()
            .position(|argument| argument == ";" || argument == "+")?;
        let is_batched = words[end] == "+";
        let argv = words[..end.checked_sub(usize::from(is_batched))?].to_vec();
        *words = &words[end + 1..];
        // A command that acts as a test has an unknown result, on which the rest of the expression
        // depends.
        let program = argv.first().map(String::as_str);
        let is_condition = !is_batched && matches!(program, Some("grep" | "test" | "["));
        let result = FindExpression::Constant((!is_condition).then_some(true));
        let run = self.add_action(FindAction::Run {
            argv,
            is_batched,
            is_execdir,
        });
        Some(FindExpression::All(vec![run, result]))
    }

    fn add_action(&mut self, action: FindAction) -> FindExpression {
        self.actions.push(action);
        FindExpression::Action(self.actions.len() - 1)
    }
}

/// Parses the test `primary`, such as `-name`, whose argument is the pattern `text`. Returns `None`
/// if the pattern is not supported.
fn parse_pattern_test(
    primary: &str,
    text: &str,
    budget: &AnalysisBudget,
) -> Option<FindExpression> {
    Some(match primary {
        "-name" => FindExpression::Name(pattern::parse_wildcard(text, budget)?, false),
        "-iname" => {
            FindExpression::Name(pattern::parse_wildcard(&text.to_lowercase(), budget)?, true)
        }
        "-regex" => {
            let anchored = format!("^{text}$");
            let regex = pattern::compile_regex(&anchored, RegexSyntax::Basic, false, budget)?;
            FindExpression::Regex(regex)
        }
        _ => FindExpression::Path(pattern::parse_wildcard(text, budget)?),
    })
}

impl FindExpression {
    fn evaluate_entry(
        &self,
        entry: &FindEntry,
        matches: &mut [Vec<String>],
        is_pruned: &mut bool,
    ) -> Option<bool> {
        let name = overlay::get_file_name(&entry.display_path);
        Some(match self {
            Self::All(tests) | Self::Any(tests) => {
                let is_conjunction = matches!(self, Self::All(_));
                for test in tests {
                    if test.evaluate_entry(entry, matches, is_pruned)? != is_conjunction {
                        return Some(!is_conjunction);
                    }
                }
                is_conjunction
            }
            Self::Not(test) => !test.evaluate_entry(entry, matches, is_pruned)?,
            Self::Name(wildcard, true) => wildcard.is_match(&name.to_lowercase()),
            Self::Name(wildcard, false) => wildcard.is_match(name),
            Self::Path(wildcard) => wildcard.is_match(&entry.display_path),
            Self::Regex(regex) => regex.is_match(entry.display_path.as_bytes()),
            Self::Type(kind) => entry.kind == *kind,
            Self::Empty if entry.kind == PathKind::Directory => {
                overlay::is_empty_directory(&entry.path)
            }
            Self::Empty => entry.path.symlink_metadata().ok()?.len() == 0,
            Self::Constant(result) => (*result)?,
            Self::Prune => {
                *is_pruned = true;
                true
            }
            Self::Action(index) => {
                matches[*index].push(entry.display_path.clone());
                true
            }
        })
    }
}
