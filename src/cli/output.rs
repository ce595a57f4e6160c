//! Output helpers for commands. Use `anstream`'s `println!`, which honors `NO_COLOR` and treats a
//! closed pipe as a normal exit.

use std::io::{self, BufWriter, Write};

use anstream::{eprintln, println};
use anstyle::AnsiColor;
use anyhow::Result;
use comfy_table::{ContentArrangement, Table, presets};
use serde::Serialize;

use crate::memory::backlinks::Backlink;
use crate::memory::records::WithWarnings;
use crate::util::text;

/// Prints a command's `--json` result.
pub(super) fn print_json(value: &impl Serialize) -> Result<()> {
    let mut stdout = BufWriter::with_capacity(64 << 10, io::stdout().lock());
    serde_json::to_writer_pretty(&mut stdout, value).map_err(io::Error::from)?;
    writeln!(stdout)?;
    Ok(stdout.flush()?)
}

/// Prints `value` as JSON if `as_json` is set, and otherwise with `print_text`.
pub(super) fn print_result<T: Serialize>(
    as_json: bool,
    value: &T,
    print_text: impl FnOnce(&T),
) -> Result<()> {
    if as_json {
        return print_json(value);
    }
    print_text(value);
    Ok(())
}

/// Prints one labelled line for each value that is not empty.
pub(super) fn print_fields<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) {
    for (label, value) in fields.into_iter().filter(|(_, value)| !value.is_empty()) {
        println!("{label:<14}{}", text::to_single_line(&value));
    }
}

/// Prints `prefix` and the multi-line, untrusted `text`, unless `text` is empty.
pub(super) fn print_paragraph(prefix: &str, text: &str) {
    if !text.is_empty() {
        println!("\n{prefix}{}", sanitize_for_terminal(text));
    }
}

/// Returns `text` with control characters, except newlines and tabs, replaced by spaces.
pub(super) fn sanitize_for_terminal(text: &str) -> String {
    text.replace(
        |character: char| character.is_control() && !matches!(character, '\n' | '\t'),
        " ",
    )
}

/// Returns `items` on one line, separated by commas.
pub(super) fn join_items(items: impl IntoIterator<Item: ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    text::to_single_line(&items.join(", "))
}

/// Prints the warnings of `result` and returns its value.
pub(super) fn print_warnings<T>(result: WithWarnings<T>) -> T {
    const MAX_DISPLAYED_WARNINGS: usize = 20;
    for message in result.warnings.iter().take(MAX_DISPLAYED_WARNINGS) {
        print_warning(text::to_single_line(message));
    }
    if let omitted_count @ 1.. = result.warnings.len().saturating_sub(MAX_DISPLAYED_WARNINGS) {
        print_warning(format_args!("and {omitted_count} more"));
    }
    result.value
}

/// Prints a borderless table that fits the terminal. Each cell is put on one line first.
pub(super) fn print_table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_header(header)
        .add_rows(
            rows.into_iter()
                .map(|row| row.map(|cell| text::to_single_line(&cell))),
        );
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    println!("{}", table.trim_fmt());
}

pub(super) fn print_warning(message: impl std::fmt::Display) {
    let style = AnsiColor::Yellow.on_default().bold();
    eprintln!("{style}warning:{style:#} {message}");
}

pub(super) fn print_error(print_error: &anyhow::Error) {
    let style = AnsiColor::Red.on_default().bold();
    eprintln!("{style}error:{style:#} {print_error:#}");
}

/// Installs a panic hook that reports a failed `println!`, as on a full disk, as an ordinary error.
pub(super) fn install_print_failure_hook() {
    let default_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let message = panic.payload_as_str().unwrap_or_default();
        let Some(cause) = message.strip_prefix("failed printing to stdout: ") else {
            return default_hook(panic);
        };
        let _ = writeln!(io::stderr(), "error: cannot write the output: {cause}");
        std::process::exit(1);
    }));
}

pub(super) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref::<io::Error>();
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// Prints the tasks and notes that link to the displayed item.
pub(super) fn print_backlinks(links: &[Backlink]) {
    let format_line = |link: &Backlink| {
        format!(
            "{} {} ({}): {}\n",
            link.kind,
            link.id,
            link.key,
            text::to_single_line(&link.title)
        )
    };
    print_paragraph(
        "## Linked from\n\n",
        links.iter().map(format_line).collect::<String>().trim_end(),
    );
}
