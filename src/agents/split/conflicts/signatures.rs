//! Extracts the function definitions and calls from a text.
//!
//! One scanner handles every language with the syntax `name(arguments)`. It skips comments and
//! strings, and distinguishes a definition from a call by the tokens before the name.

use super::syntax::{parse_argument_list, strip_comments_and_strings};

const SOURCE_EXTENSIONS: &str =
    "rs py js jsx mjs cjs ts tsx go rb java kt swift c h cc cpp hpp cs php scala ex vue svelte";
const DEFINITION_KEYWORDS: [&str; 6] = ["fn", "def", "defp", "function", "func", "fun"];
/// Keywords that can precede a parenthesis or a call, and are neither a function nor a type.
const KEYWORDS: &str = "if for while switch catch match return await new throw yield else in and or not \
    case assert with elif do go defer lambda typeof sizeof pub async raise when unless class struct of";
/// A larger file is assumed to be generated.
const MAX_FILE_BYTES: usize = 1 << 20;
/// The number of bytes read before a name and after its arguments.
const MAX_CONTEXT_BYTES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Signature {
    pub name: String,
    parameters: Vec<Parameter>,
    return_type: Option<String>,
    /// Other files can call it by its name alone.
    pub is_public: bool,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Parameter {
    type_name: Option<String>,
    is_optional: bool,
    is_variadic: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FunctionCall {
    pub name: String,
    pub argument_count: usize,
    /// The call follows a dot, so the name may belong to any type.
    pub is_member: bool,
}

pub(in crate::agents::split) fn is_source(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |parts| parts.1);
    SOURCE_EXTENSIONS
        .split(' ')
        .any(|candidate| candidate.eq_ignore_ascii_case(extension))
}

pub(super) fn scan_source(path: &str, source: &str) -> (Vec<Signature>, Vec<FunctionCall>) {
    let mut signatures = Vec::new();
    let mut calls = Vec::new();
    if source.len() > MAX_FILE_BYTES {
        return (signatures, calls);
    }
    let code = strip_comments_and_strings(path, source);
    for site in code
        .match_indices('(')
        .filter_map(|parenthesis| CallSite::from_offset(&code, parenthesis.0))
    {
        if site.is_definition() {
            let is_private = site.name.starts_with('_')
                || site.before.starts_with([' ', '\t'])
                || site.before.starts_with("func (")
                || path.ends_with(".rs") && !site.before.starts_with("pub")
                || site.before.starts_with("static ");
            signatures.push(site.to_signature(!is_private));
        } else if !site.is_assigned && !site.arguments.iter().any(|argument| is_spread(argument)) {
            calls.push(FunctionCall {
                name: site.name.to_owned(),
                argument_count: site.arguments.len(),
                is_member: site.before.ends_with(['.', ':', '>']),
            });
        }
    }
    (signatures, calls)
}

/// Returns the signatures between backticks in `text`. A bare `name()` is only a mention and is
/// skipped.
pub(super) fn parse_declared_signatures(text: &str) -> Vec<Signature> {
    let spans = text.split('`').skip(1).step_by(2).flat_map(str::lines);
    let parse_span = |span: &str| {
        let site = span
            .match_indices('(')
            .take(3)
            .find_map(|parenthesis| CallSite::from_offset(span, parenthesis.0))?;
        let signature = site.to_signature(true);
        (!site.arguments.is_empty() || signature.return_type.is_some()).then_some(signature)
    };
    spans.filter_map(parse_span).collect()
}

impl Signature {
    pub(crate) fn accepts_argument_count(&self, argument_count: usize) -> bool {
        let required = self
            .parameters
            .iter()
            .filter(|parameter| !parameter.is_optional && !parameter.is_variadic);
        let is_variadic = self
            .parameters
            .iter()
            .any(|parameter| parameter.is_variadic);
        argument_count >= required.count()
            && (is_variadic || argument_count <= self.parameters.len())
    }

    /// Returns `true` if both signatures can describe the same function. Parameter names, and types
    /// that only one of them states, are ignored.
    pub(crate) fn is_compatible_with(&self, other: &Self) -> bool {
        let is_compatible = |left: &Option<String>, right: &Option<String>| {
            left.is_none() || right.is_none() || left == right
        };
        let mut parameters = self.parameters.iter().zip(&other.parameters);
        (self.accepts_argument_count(other.parameters.len())
            || other.accepts_argument_count(self.parameters.len()))
            && parameters.all(|(left, right)| is_compatible(&left.type_name, &right.type_name))
            && is_compatible(&self.return_type, &other.return_type)
    }
}

/// A name followed by a parenthesized list: a call or a definition.
struct CallSite<'a> {
    /// The line up to the name. `after` is the rest of the line that closes the list.
    before: &'a str,
    after: &'a str,
    name: &'a str,
    arguments: Vec<&'a str>,
    /// The site has the form `name = (…)`.
    is_assigned: bool,
}

impl<'a> CallSite<'a> {
    fn from_offset(code: &'a str, parenthesis_offset: usize) -> Option<Self> {
        let prefix = &code[code
            .ceil_char_boundary(parenthesis_offset.saturating_sub(MAX_CONTEXT_BYTES))
            ..parenthesis_offset];
        let mut prefix = prefix.rsplit('\n').next()?.trim_end();
        if prefix.ends_with('>') && !prefix.ends_with("=>") {
            prefix = prefix[..prefix.find('<')?].trim_end_matches(':');
        }
        let value = prefix
            .trim_end_matches("function")
            .trim_end()
            .trim_end_matches("async")
            .trim_end();
        let assigned = value.strip_suffix('=').map(str::trim_end);
        prefix = assigned.unwrap_or(prefix);
        let before = prefix.trim_end_matches(|character: char| {
            character.is_alphanumeric() || character == '_' || character == '$'
        });
        let name = &prefix[before.len()..];
        if name.is_empty() || is_keyword(name) || DEFINITION_KEYWORDS.contains(&name) {
            return None;
        }
        let (arguments, length) = parse_argument_list(&code[parenthesis_offset + 1..])?;
        let after = &code[parenthesis_offset + length + 2..];
        let after = after[..after.floor_char_boundary(MAX_CONTEXT_BYTES)]
            .lines()
            .next()
            .unwrap_or("");
        Some(Self {
            before,
            after: after.trim(),
            name,
            arguments,
            is_assigned: assigned.is_some(),
        })
    }

    fn is_definition(&self) -> bool {
        let words: Vec<_> = self.before.split_whitespace().collect();
        let opens_body = self.after.ends_with('{') || self.after.ends_with("{}");
        if self.is_assigned {
            let is_declared = words
                .last()
                .is_some_and(|word| ["const", "let", "var"].contains(word));
            return is_declared && (self.after.contains("=>") || opens_body);
        }
        let is_type_or_modifier = |word: &&str| {
            *word == "async"
                || !is_keyword(word) && !word.contains(['=', '(', '.', '|', '{', '}', '!'])
        };
        words.last().is_some_and(|word| DEFINITION_KEYWORDS.contains(word))
            || self.before.starts_with("func (") && self.before.ends_with(") ") && !self.before.contains('{')
            // A method or a C-like function: nothing but types and modifiers, and then a body.
            || opens_body && !self.after.starts_with(['.', ')', ',', '=', '?']) && words.iter().all(is_type_or_modifier)
    }

    fn to_signature(&self, is_public: bool) -> Signature {
        let is_receiver_or_marker = |argument: &&&str| {
            let name = argument
                .split(':')
                .next()
                .unwrap_or(argument)
                .rsplit([' ', '&'])
                .next();
            matches!(name, Some("self" | "cls" | "this" | "void")) || ["*", "/"].contains(*argument)
        };
        let parameters = self
            .arguments
            .iter()
            .filter(|argument| !is_receiver_or_marker(argument));
        let return_type = self
            .after
            .strip_prefix("->")
            .or(self.after.strip_prefix(':'));
        let return_type = return_type.and_then(|suffix| {
            suffix
                .split(['{', ';'])
                .next()?
                .split("=>")
                .next()?
                .split(" where")
                .next()
        });
        // In Python a colon opens the body, and the type follows an arrow.
        let is_python_body = !self.after.starts_with('-') && self.before.contains("def ");
        let return_type = if is_python_body { None } else { return_type };
        let return_type = return_type.map(|name| {
            name.split(": ")
                .next()
                .unwrap_or(name)
                .trim()
                .trim_end_matches(':')
        });
        let return_type = return_type.filter(|name| !name.is_empty());
        let arrow = return_type
            .map(|name| format!(" -> {name}"))
            .unwrap_or_default();
        Signature {
            name: self.name.to_owned(),
            parameters: parameters
                .map(|parameter| Parameter::parse(parameter))
                .collect(),
            return_type: return_type.map(remove_whitespace),
            is_public,
            text: crate::util::text::to_single_line(&format!(
                "{}({}){arrow}",
                self.name,
                self.arguments.join(", ")
            )),
        }
    }
}

impl Parameter {
    fn parse(text: &str) -> Self {
        let normalized = text.replace("=>", "->");
        let (declared, has_default) = normalized
            .split_once('=')
            .map_or((normalized.as_str(), false), |parts| (parts.0, true));
        let typed = declared
            .split_once(':')
            .filter(|parts| !parts.1.starts_with(':') && !parts.0.contains('{'));
        Self {
            type_name: typed
                .map(|parts| remove_whitespace(parts.1))
                .filter(|type_name| !type_name.is_empty()),
            is_optional: has_default || typed.is_some_and(|parts| parts.0.ends_with('?')),
            is_variadic: is_spread(text) || text.contains("..."),
        }
    }
}

fn is_keyword(word: &str) -> bool {
    KEYWORDS.split_whitespace().any(|keyword| keyword == word)
}

fn is_spread(argument: &str) -> bool {
    argument.starts_with(['*', '…']) || argument.starts_with("...") || argument.ends_with("...")
}

fn remove_whitespace(type_name: &str) -> String {
    type_name.split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn finds_definitions_in_each_language() {
        for (path, source, text, argument_count) in [
            (
                "a.rs",
                "pub fn get<'a, T>(&'a self, m: Map<A, B>) -> Vec<T> {",
                "get(&'a self, m: Map<A, B>) -> Vec<T>",
                1,
            ),
            (
                "a.py",
                "\u{feff}def get(\r\n  id: int,  # a, b\r\n  deep=False,\r\n) -> User:\r\n",
                "get(id: int, deep=False) -> User",
                1,
            ),
            ("a.py", "def get(id): return 1", "get(id)", 1),
            (
                "a.ts",
                "export const get = async (id: string, o?: X): Promise<U> => {",
                "get(id: string, o?: X) -> Promise<U>",
                2,
            ),
            (
                "a.js",
                "export function get(a, ...more) {",
                "get(a, ...more)",
                5,
            ),
            (
                "a.go",
                "func (s *Store) Get(id int, n int) error {",
                "Get(id int, n int)",
                2,
            ),
            (
                "A.java",
                "  public List<User> get(int id) throws X {",
                "get(int id)",
                1,
            ),
        ] {
            let (signatures, calls) = scan_source(path, source);
            assert_eq!(
                signatures
                    .iter()
                    .map(|signature| &signature.text)
                    .collect::<Vec<_>>(),
                [text],
                "{source}"
            );
            assert!(
                signatures[0].accepts_argument_count(argument_count)
                    && !signatures[0].accepts_argument_count(0)
                    && calls.is_empty(),
                "{source}"
            );
        }
    }

    #[test]
    fn ignores_calls_in_comments_and_strings() {
        let (defined, calls) = scan_source(
            "a.js",
            "// no(1)\nif (x.has('a,b', [1, 2])) {\n  go1(`no()`); all(...xs)\n}",
        );
        let calls: Vec<_> = calls
            .iter()
            .map(|call| (call.name.as_str(), call.argument_count))
            .collect();
        assert_eq!((defined, calls), (vec![], vec![("has", 2), ("go1", 1)]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn ignores_line_ending_style(source in "(def |fn |f|한|[()<>,:='\"`#{}\n ]|//|->){0,40}", path in "a\\.(rs|py|js)") {
            prop_assert_eq!(scan_source(&path, &source), scan_source(&path, &source.replace('\n', "\r\n")));
            prop_assert_eq!(parse_declared_signatures(&source), parse_declared_signatures(&source.replace('\n', "\r\n")));
        }
    }
}
