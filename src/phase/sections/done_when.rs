//! The phase's name and its done-when items.

use crate::phase::DoneWhenItem;
use crate::phase::block::{Block, BlockKind};
use crate::phase::label;
use crate::util::{markdown, text};

/// The maximum number of checks per item. Further checks stay part of the item's text.
const MAX_CHECKS: usize = 16;

/// Parses the item in `block`, with its own checks and those in separate bullets below it.
pub(super) fn parse_done_item(
    block: &Block,
    is_checked: Option<bool>,
    following: &[Block],
) -> DoneWhenItem {
    let mut text = block.text.clone();
    let mut commands = Vec::new();
    for _ in 0..MAX_CHECKS {
        let Some((before, check_commands, after)) = find_first_check(&text) else {
            break;
        };
        commands.extend(check_commands.into_iter().map(str::to_owned));
        text = format!("{before} {after}");
    }
    let is_plain_child = |candidate: &&Block| match (&block.kind, &candidate.kind) {
        (
            BlockKind::Item { depth, .. },
            BlockKind::Item {
                depth: child_depth,
                is_checked,
            },
        ) => child_depth > depth && is_checked.is_none(),
        (BlockKind::Item { depth, .. }, BlockKind::ItemParagraph { depth: child_depth }) => {
            child_depth >= depth
        }
        (BlockKind::Item { .. }, BlockKind::Text { is_paragraph_start }) => !is_paragraph_start,
        _ => false,
    };
    for child in following.iter().take(MAX_CHECKS).take_while(is_plain_child) {
        if let Some(("", check_commands, _)) = find_first_check(&child.text) {
            commands.extend(check_commands.into_iter().map(str::to_owned));
        }
    }
    commands.retain(|command| !command.is_empty());
    DoneWhenItem {
        text: text::to_single_line(&text),
        line: block.line,
        is_checked: is_checked == Some(true),
        check: match commands.len() {
            0 | 1 => commands.pop(),
            // Each command runs in a subshell, so that a `cd` or `||` in one does not affect the
            // next.
            _ => Some(format!("({})", commands.join(") && ("))),
        },
    }
}

/// Parses the item of `Done when: [x] login works`. The checkbox is optional.
pub(super) fn parse_inline_item(value: &str, line: usize) -> Option<DoneWhenItem> {
    let value = value.trim();
    let (is_checked, text) = markdown::parse_checkbox(value).unwrap_or((false, value));
    let block = Block {
        kind: BlockKind::Text {
            is_paragraph_start: false,
        },
        line,
        text: text.to_owned(),
        bold_length: 0,
    };
    let is_goal = text.contains(char::is_alphanumeric) && !text.ends_with(':');
    is_goal.then(|| parse_done_item(&block, Some(is_checked), &[]))
}

/// Returns the text before the first `check:`, its commands, and the text after them. Outside
/// parentheses, `check:` must follow punctuation and precede a code span, so that "health check:
/// `/up`" does not match.
fn find_first_check(text: &str) -> Option<(&str, Vec<&str>, &str)> {
    const OPENERS: [char; 9] = ['(', '[', '—', '–', '-', ',', ';', '.', '→'];
    let lower = text.to_ascii_lowercase();
    lower.match_indices("check").find_map(|(start, word)| {
        let prefix = text[..start].trim_end();
        let rest = &text[start + word.len()..];
        let plural = rest.strip_prefix('s');
        let rest = plural
            .unwrap_or(rest)
            .trim_start()
            .strip_prefix(':')?
            .trim_start();
        let rest = rest
            .strip_prefix("run ")
            .filter(|remainder| remainder.starts_with('`'))
            .unwrap_or(rest);
        let before = prefix
            .strip_suffix(OPENERS)
            .or(prefix.is_empty().then_some(prefix))?;
        let is_compound = prefix.len() == start && prefix.ends_with(['-', '.']);
        let (commands, after) = match rest.strip_prefix('`') {
            Some(code) if !is_compound => parse_code_spans(code)?,
            None if prefix.ends_with('(') && plural.is_none() => {
                let (command, after) = rest.rsplit_once(')').unwrap_or((rest, ""));
                (vec![command.trim()], after)
            }
            _ => return None,
        };
        // After a full stop, "Check: `a.py` has no TODO" is an instruction for a person.
        let is_sentence = prefix.ends_with('.')
            && after.trim_start().starts_with(char::is_alphabetic)
            && !after.trim_start().starts_with("pass");
        (!is_sentence).then(|| (before, commands, after.trim_start_matches([' ', ')', ']'])))
    })
}

/// Parses a list of code spans, where `code` starts inside the first span. Returns their commands
/// and the text after the list.
fn parse_code_spans(mut code: &str) -> Option<(Vec<&str>, &str)> {
    let mut commands = Vec::new();
    loop {
        let (mut command, mut after) = code.split_once('`')?;
        // A backtick with a word right after it belongs to the command, as in echo `date`.
        if after.starts_with(char::is_alphanumeric) {
            (command, after) = code.split_once("`)").unwrap_or((command, after));
        }
        commands.push(command.trim());
        let is_connective =
            |text: &str| matches!(text.trim_matches([' ', ',']), "" | "and" | "&&" | "+");
        match after.split_once('`') {
            Some((connective, next))
                if is_connective(connective)
                    && commands.len() < MAX_CHECKS
                    && next.contains('`') =>
            {
                code = next
            }
            _ => return Some((commands, after)),
        }
    }
}

/// Infers the name of a phase file without a `Now:` line: a `PHASE_` word, or else its title.
pub(super) fn infer_phase_name(blocks: &[Block]) -> Option<String> {
    let title = blocks
        .iter()
        .find(|block| block.kind == BlockKind::Heading(1));
    let in_progress = blocks.iter().filter(|block| block.text.contains('🚧'));
    let token = title
        .into_iter()
        .chain(in_progress)
        .chain(blocks)
        .find_map(|block| find_phase_token(&block.text));
    let title = title.filter(|block| label::classify_label(&block.text).is_none());
    token.or_else(|| {
        Some(text::to_single_line(&text::truncate_with_ellipsis(
            &title?.text,
            80,
        )))
    })
}

pub(super) fn find_phase_token(text: &str) -> Option<String> {
    let mut words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
    words
        .find(|word| word.starts_with("PHASE_") && word.len() > 6)
        .map(str::to_owned)
}
