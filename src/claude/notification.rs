//! Terminal escape sequences, the only output that the client passes on at every event.

use std::env;

use crate::util::text;

const MAX_CHARACTERS: usize = 240;

/// Returns a `terminalSequence` that rings the bell and shows `message` as a desktop notification
/// and, for terminals without those, as the window title.
pub(super) fn format_terminal_sequence(message: &str) -> String {
    let line = text::to_single_line(message).replace(char::is_control, " ");
    let line = text::truncate_with_ellipsis(&line, MAX_CHARACTERS);
    let terminal = env::var("TERM").unwrap_or_default();
    let is_warp = env::var_os("TERM_PROGRAM").is_some_and(|program| program == "WarpTerminal");
    let notification = if terminal.contains("kitty") {
        format!("99;;{line}")
    } else if is_warp || terminal.contains("rxvt") {
        format!("777;notify;vibe-hooks;{}", line.replace(';', ","))
    } else {
        format!("9;{line}")
    };
    format!("\x1b]{notification}\x07\x1b]2;{line}\x07\x07")
}
