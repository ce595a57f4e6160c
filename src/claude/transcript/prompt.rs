//! Extracting the user's own words from a prompt.

/// Elements that the client, an editor or vibe-hooks adds to a prompt.
const INJECTED_ELEMENTS: [&str; 9] = [
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "browser_instruction",
    "local-command-caveat",
    "session-start-hook",
    "user-prompt-submit-hook",
    "vibe-hooks-instructions",
];
/// The prefixes of the messages that the client sends on the user's behalf.
const NOTIFICATION_PREFIXES: [&str; 4] = [
    "<local-command-",
    "<task-notification>",
    "<bash-stderr>",
    "[Request interrupted",
];
/// The first paragraph of a worker's prompt in transcripts that predate the instructions element.
const WORKER_PREAMBLE: &str = "You are working unattended on one task, in a git worktree";

/// Returns what the user typed in `prompt`, or `None` if all of it was generated.
pub(super) fn extract_typed_text(prompt: String) -> Option<String> {
    let prompt = INJECTED_ELEMENTS.into_iter().fold(prompt, remove_elements);
    let mut typed = prompt.trim();
    if typed.starts_with(WORKER_PREAMBLE) {
        typed = typed.split_once("\n\n")?.1.trim_start_matches(['#', ' ']);
    }
    if typed.starts_with("<command-")
        && let Some(name) = find_element(typed, "command-name")
    {
        let arguments = find_element(typed, "command-args").unwrap_or_default();
        return Some(format!("{name} {arguments}").trim().to_owned());
    }
    if typed.starts_with("<bash-input>") {
        return Some(format!("!{}", find_element(typed, "bash-input")?));
    }
    let is_notification = NOTIFICATION_PREFIXES
        .iter()
        .any(|prefix| typed.starts_with(prefix));
    (!is_notification && !typed.is_empty()).then(|| typed.to_owned())
}

/// Returns the content of the first `<tag>` element in `text`.
pub(super) fn find_element<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    split_at_element(text, tag).map(|(_, content, _)| content)
}

fn remove_elements(text: String, tag: &str) -> String {
    if !text.contains(tag) {
        return text;
    }
    let mut retained = String::new();
    let mut rest = text.as_str();
    while let Some((before, _, after)) = split_at_element(rest, tag) {
        retained.push_str(before);
        rest = after;
    }
    retained + rest
}

/// Returns the text before, inside and after the first `<tag>` element.
fn split_at_element<'a>(text: &'a str, tag: &str) -> Option<(&'a str, &'a str, &'a str)> {
    let (before, rest) = text.split_once(&format!("<{tag}>"))?;
    let (content, after) = rest.split_once(&format!("</{tag}>"))?;
    Some((before, content, after))
}
