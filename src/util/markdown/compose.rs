//! Composes a Markdown page from untrusted text, which cannot alter the page's structure.

use crate::util::text;

/// Joins the non-empty `parts` with blank lines.
pub(crate) fn join_paragraphs(parts: impl IntoIterator<Item: AsRef<str>>) -> String {
    let parts = Vec::from_iter(parts);
    let parts = parts.iter().map(|part| part.as_ref().trim_end());
    Vec::from_iter(parts.filter(|part| !part.is_empty())).join("\n\n")
}

/// Formats `items` as a list under `heading`, which includes its `#` markers. Returns an empty
/// string if there are no items.
pub(crate) fn format_list_section(
    heading: &str,
    items: impl IntoIterator<Item: AsRef<str>>,
) -> String {
    let format_item = |item: &str| format!("\n- {}", text::to_single_line(item));
    match String::from_iter(items.into_iter().map(|item| format_item(item.as_ref()))) {
        lines if lines.is_empty() => lines,
        lines => format!("{heading}\n{lines}"),
    }
}

/// Formats `log` as an indented code block, which no fence or conflict marker in `log` can break.
pub(crate) fn format_indented_block(log: &str) -> String {
    log.lines().map(|line| format!("    {line}\n")).collect()
}

/// Formats `content` as a block quote, so that its headings cannot become sections of the page.
pub(crate) fn format_block_quote(content: &str) -> String {
    let line = |line| format!("> {line}").trim_end().to_owned() + "\n";
    content.lines().map(line).collect()
}
