//! Compares the signatures that a child has changed, declared or called with those of a sibling.

use std::collections::{BTreeMap, BTreeSet};

use super::signatures::{self, FunctionCall, Signature};
use crate::agents::split::words::is_compound_identifier;
use crate::util::text;

/// Function names that many files define independently.
const COMMON_FUNCTION_NAMES: &[&str] = &[
    "main",
    "new",
    "init",
    "run",
    "setup",
    "teardown",
    "handler",
    "handle",
    "default",
    "index",
    "create",
    "update",
    "delete",
    "get",
    "set",
    "post",
    "put",
    "patch",
    "up",
    "down",
    "upgrade",
    "downgrade",
    "loader",
    "action",
    "register",
];

/// Maps a function name to items, each with the path of its file.
type FunctionIndex<T> = BTreeMap<String, Vec<(String, T)>>;

#[derive(Debug, Default)]
pub(in crate::agents::split) struct InterfaceChanges {
    /// All definitions in the child's changed files.
    defined: FunctionIndex<Signature>,
    /// The new or modified definitions. `previous` has the replaced or removed ones.
    changed: FunctionIndex<Signature>,
    previous: FunctionIndex<Signature>,
    /// The calls that the child added.
    calls: FunctionIndex<FunctionCall>,
    /// The signatures in the child's notes and report.
    declared: Vec<Signature>,
}

impl InterfaceChanges {
    pub(crate) fn add_declarations(&mut self, text: &str) {
        self.declared
            .extend(signatures::parse_declared_signatures(text));
    }

    /// Records the change of the file `path` from `old` to `new`.
    pub(crate) fn add_file_change(&mut self, path: &str, old: &str, new: &str) {
        let (before, old_calls) = signatures::scan_source(path, old);
        let (after, new_calls) = signatures::scan_source(path, new);
        let collect_texts = |list: &[Signature]| {
            list.iter()
                .map(|signature| signature.text.clone())
                .collect::<BTreeSet<_>>()
        };
        let old_texts = collect_texts(&before);
        let new_texts = collect_texts(&after);
        for signature in before
            .into_iter()
            .filter(|signature| !new_texts.contains(&signature.text))
        {
            insert_by_name(&mut self.previous, signature.name.clone(), path, signature);
        }
        for signature in after {
            if !old_texts.contains(&signature.text) {
                insert_by_name(
                    &mut self.changed,
                    signature.name.clone(),
                    path,
                    signature.clone(),
                );
            }
            insert_by_name(&mut self.defined, signature.name.clone(), path, signature);
        }
        let mut added = BTreeMap::<FunctionCall, isize>::new();
        for (calls, delta) in [(new_calls, 1), (old_calls, -1)] {
            calls
                .into_iter()
                .for_each(|call| *added.entry(call).or_default() += delta);
        }
        for (call, _) in added.into_iter().filter(|entry| entry.1 > 0) {
            insert_by_name(&mut self.calls, call.name.clone(), path, call);
        }
    }

    /// Returns a line for each declared signature and each changed public signature.
    pub(crate) fn format_summary(&self) -> impl Iterator<Item = String> {
        let changed = self
            .changed
            .values()
            .flatten()
            .filter(|entry| entry.1.is_public);
        let declared = self
            .declared
            .iter()
            .map(|signature| format!("declares `{}`", signature.text));
        declared.chain(
            changed.map(|(path, signature)| format!("defines `{}` in {path}", signature.text)),
        )
    }
}

type LabeledChanges<'a> = (&'a str, &'a InterfaceChanges);

/// Returns a message for each interface mismatch between the children `first` and `second`.
pub(super) fn find_mismatches(first: LabeledChanges, second: LabeledChanges) -> Vec<String> {
    let mut messages = Vec::new();
    for declaration in &first.1.declared {
        let candidates: Vec<_> = second
            .1
            .declared
            .iter()
            .filter(|signature| signature.name == declaration.name)
            .collect();
        let has_compatible = candidates
            .iter()
            .any(|signature| signature.is_compatible_with(declaration));
        if !has_compatible && let Some(other) = candidates.first() {
            messages.push(format!(
                "{} declares `{}`, but {} declares `{}`",
                first.0, declaration.text, second.0, other.text
            ));
        }
    }
    for (name, definitions) in &first.1.changed {
        messages.extend(definitions.iter().find_map(|(path, signature)| {
            let is_conflicting = |(other_path, other_signature): &&(String, Signature)| {
                let is_shared = signature.is_public
                    && other_signature.is_public
                    && !is_common_name(name)
                    && get_language(path) == get_language(other_path);
                (is_shared || path == other_path && signature.is_public)
                    && !signature.is_compatible_with(other_signature)
            };
            let (other_path, other_signature) = get_by_name(&second.1.changed, name)
                .iter()
                .find(is_conflicting)?;
            Some(format!(
                "{} defines `{}` in {path}, but {} defines `{}` in {other_path}",
                first.0, signature.text, second.0, other_signature.text
            ))
        }));
    }
    for (consumer, provider) in [(first, second), (second, first)] {
        messages.extend(find_unmet_declarations(consumer, provider));
        messages.extend(find_incompatible_calls(consumer, provider));
    }
    messages
}

fn find_unmet_declarations(
    (consumer, consumer_code): LabeledChanges,
    (provider, provider_code): LabeledChanges,
) -> impl Iterator<Item = String> {
    consumer_code.declared.iter().filter_map(move |declared| {
        let (path, actual) = get_by_name(&provider_code.changed, &declared.name).first()?;
        let mut definitions = [consumer_code, provider_code]
            .into_iter()
            .flat_map(|code| get_by_name(&code.defined, &declared.name));
        (!definitions.any(|definition| definition.1.is_compatible_with(declared))).then(|| {
            format!(
                "{consumer} declares `{}`, but {provider} defines `{}` in {path}",
                declared.text, actual.text
            )
        })
    })
}

fn find_incompatible_calls(
    (consumer, consumer_code): LabeledChanges,
    (provider, provider_code): LabeledChanges,
) -> impl Iterator<Item = String> {
    consumer_code
        .calls
        .values()
        .flatten()
        .filter_map(move |(path, call)| {
            let name = &call.name;
            let is_same_language = |definition: &&(String, Signature)| {
                get_language(&definition.0) == get_language(path)
            };
            let mut own_definitions =
                get_by_name(&consumer_code.defined, name)
                    .iter()
                    .filter(|definition| {
                        get_by_name(&provider_code.previous, name)
                            .iter()
                            .all(|old| old.0 != definition.0)
                    });
            let mut provided = get_by_name(&provider_code.defined, name)
                .iter()
                .filter(is_same_language);
            // After a dot, a one-word name such as `get` probably belongs to another type.
            let is_ambiguous =
                !is_compound_identifier(name) && (call.is_member || is_common_name(name));
            if is_ambiguous
                || own_definitions.next().is_some()
                || provided
                    .any(|definition| definition.1.accepts_argument_count(call.argument_count))
            {
                return None;
            }
            let previous = get_by_name(&provider_code.previous, name)
                .iter()
                .filter(is_same_language)
                .find(|definition| definition.1.accepts_argument_count(call.argument_count));
            let changed = get_by_name(&provider_code.changed, name)
                .iter()
                .filter(is_same_language)
                .find(|definition| definition.1.is_public || previous.is_some());
            let description = match (changed, previous) {
                (Some((file, current)), _) => format!("defines `{}` in {file}", current.text),
                (None, Some((file, removed))) => {
                    format!("has removed `{}` from {file}", removed.text)
                }
                (None, None) => return None,
            };
            let arguments = text::format_count(call.argument_count, "argument");
            Some(format!(
                "{consumer} calls `{name}` with {arguments} in {path}, but {provider} {description}"
            ))
        })
}

fn insert_by_name<T>(map: &mut FunctionIndex<T>, name: String, path: &str, item: T) {
    map.entry(name).or_default().push((path.to_owned(), item));
}

fn get_by_name<'a, T>(map: &'a FunctionIndex<T>, name: &str) -> &'a [(String, T)] {
    map.get(name).map_or(&[], Vec::as_slice)
}

fn is_common_name(name: &str) -> bool {
    let name = name.to_lowercase();
    name.starts_with("test") || COMMON_FUNCTION_NAMES.contains(&name.as_str())
}

/// Returns a language key that is equal for files that can call each other.
fn get_language(path: &str) -> &str {
    match path.rsplit('.').next().unwrap_or(path) {
        "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "vue" | "svelte" => "js",
        "h" | "cc" | "cpp" | "hpp" => "c",
        "kt" | "scala" => "java",
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A child's note, and its file before and after.
    type ChildInput = (&'static str, &'static str, &'static str);

    fn format_mismatches(first: ChildInput, second: ChildInput) -> String {
        let [first, second] =
            [("a.py", first), ("b.py", second)].map(|(path, (note, old, new))| {
                let mut code = InterfaceChanges::default();
                code.add_declarations(note);
                code.add_file_change(path, old, new);
                code
            });
        find_mismatches(("a", &first), ("b", &second)).join("\n")
    }

    #[test]
    fn detects_mismatched_declarations_definitions_and_calls() {
        let added_parameter = ("", "def load(id): pass", "def load(id, db): pass");
        for (first, second, expected) in [
            (
                ("`render(id) -> Label`", "", ""),
                ("`render(id, size) -> Bytes`", "", ""),
                "b declares",
            ),
            (
                ("`load(id: int) -> User`", "", ""),
                ("", "", "def load(id: str) -> User:"),
                "b defines",
            ),
            (
                ("", "", "def render(a): pass"),
                ("", "", "def render(a, b): pass"),
                "in b.py",
            ),
            (
                added_parameter,
                ("", "", "load(1)"),
                "b calls `load` with 1 argument in b.py",
            ),
            (
                ("", "def load(id): pass", ""),
                ("", "", "load(1)"),
                "a has removed",
            ),
            (
                ("", "", "def load_user(id): pass"),
                ("", "", "api.load_user()"),
                "with 0 arguments",
            ),
        ] {
            assert!(
                format_mismatches(first, second).contains(expected),
                "{first:?} {second:?}: {}",
                format_mismatches(first, second)
            );
        }
        for (first, second) in [
            (
                ("`render(id)->Label`", "", ""),
                ("`render(key: int) -> Label`, `render()`", "", ""),
            ),
            (added_parameter, ("", "", "load(1, db)")),
            (added_parameter, ("", "", "json.load(file)")),
            (added_parameter, ("", "load(1)", "load(1) # as before")),
            (
                ("", "def load(id): pass", "def load(id, db=None): pass"),
                ("", "", "load(1)"),
            ),
            (
                ("", "", "def main(): pass"),
                ("", "", "def main(argv): pass"),
            ),
            (
                ("", "", "class A:\n  def draw(self): pass"),
                ("", "", "class B:\n  def draw(self, x): pass"),
            ),
        ] {
            assert_eq!(format_mismatches(first, second), "");
        }
    }
}
