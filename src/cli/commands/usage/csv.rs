//! Prints a usage report as CSV. It has no totals row, so that a column can be summed.

use std::io::{self, Write};

use anyhow::Result;

use crate::sessions::usage::{Grouping, UsageReport};

const COUNT_COLUMNS: [&str; 7] = [
    "input_tokens",
    "output_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "cost_usd",
    "unpriced_tokens",
    "cost_source",
];

pub(super) fn print_csv(report: &UsageReport, grouping: Grouping) -> Result<()> {
    let details: &[&str] = match grouping {
        Grouping::Task => &["project", "title"],
        Grouping::Session | Grouping::Phase => &["project"],
        _ => &[],
    };
    let mut csv = csv::Writer::from_writer(Vec::new());
    csv.write_record([&["key"][..], &COUNT_COLUMNS, details].concat())?;
    for row in &report.rows {
        let counts = &row.counts;
        let mut cells = vec![escape_formula(&row.key)];
        cells.extend(counts.get_tokens_by_kind().map(|count| count.to_string()));
        cells.extend([
            format_or_empty(counts.get_rounded_cost()),
            counts.unpriced_tokens.to_string(),
            format_or_empty(counts.cost_source),
        ]);
        let texts = [&row.project, &row.title].into_iter().take(details.len());
        cells.extend(texts.map(|text| escape_formula(text.as_deref().unwrap_or_default())));
        csv.write_record(cells)?;
    }
    Ok(io::stdout().write_all(&csv.into_inner()?)?)
}

fn format_or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// Prefixes `cell` with an apostrophe if it begins like a formula, which a spreadsheet would
/// evaluate.
fn escape_formula(cell: &str) -> String {
    let cell = crate::util::text::to_single_line(cell);
    if cell.starts_with(['=', '+', '-', '@']) {
        format!("'{cell}")
    } else {
        cell
    }
}
