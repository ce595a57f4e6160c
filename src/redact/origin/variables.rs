//! Shell variables through which a secret or its path gets from one statement to another.

/// Returns the variable that a statement with these `words` sets, as in `export NAME=…`,
/// `for NAME in …` and `read -r NAME`.
pub(super) fn find_assigned_name<'a>(words: &[&'a str]) -> Option<&'a str> {
    match words {
        ["export" | "local" | "readonly" | "do" | "then", rest @ ..] => find_assigned_name(rest),
        ["for", name, "in", ..] | ["read", "-r", name, ..] | ["read", name, ..] => Some(name),
        [first, ..] => Some(first.split_once('=')?.0),
        [] => None,
    }
}

/// Whether `statement` contains `$name` or `${name`.
pub(super) fn is_expanded(statement: &str, name: &str) -> bool {
    let is_separator = |character: char| !character.is_ascii_alphanumeric() && character != '_';
    let mut expansions = statement.split('$').skip(1);
    expansions.any(|rest| rest.trim_prefix('{').split(is_separator).next() == Some(name))
}
