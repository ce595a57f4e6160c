//! Prints a usage report as a table with bars. In a narrow terminal it reduces detail instead of
//! wrapping.

use std::path::Path;

use anstream::println;
use comfy_table::{CellAlignment, ColumnConstraint, Row as Cells, Table, Width, presets};

use crate::sessions::usage::{
    CostSource, Grouping, UsageReport, UsageRow, UsageTotals, format_thousands,
};
use crate::util::text;

const WIDTH_WITHOUT_TERMINAL: usize = 120;
const COLUMN_GAP: usize = 2;
/// The preferred width of the name column. `BAR_WIDTHS` is the range for the bars.
const NAME_WIDTH: usize = 28;
const BAR_WIDTHS: std::ops::RangeInclusive<usize> = 6..=24;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// How the token counts are shown, from the widest to the narrowest.
#[derive(Clone, Copy)]
enum DetailLevel {
    Exact,
    Rounded,
    SumOnly,
}

pub(super) fn print_table(report: &UsageReport, grouping: Grouping) {
    if report.rows.is_empty() {
        println!("No usage found.");
        return;
    }
    let columns = std::env::var("COLUMNS")
        .ok()
        .and_then(|value| value.parse().ok());
    let width = columns.or(Table::new().width()).filter(|width| *width > 0);
    println!(
        "{}",
        render_table(
            report,
            grouping,
            width.map_or(WIDTH_WITHOUT_TERMINAL, usize::from)
        )
    );
    if report
        .totals
        .cost_source
        .is_some_and(|source| source != CostSource::Table)
    {
        println!(
            "\nPrices: table = list price, user = your rates, \
             client = a share of Claude Code's own total."
        );
    }
    if !report.unpriced_models.is_empty() {
        println!(
            "\n{} tokens of {} have no price yet. They get one when their session exits, \
             or from [usage.rates] in your config.",
            format_thousands(report.totals.unpriced_tokens),
            text::to_single_line(&text::format_list(&report.unpriced_models, 3)),
        );
    }
}

fn render_table(report: &UsageReport, grouping: Grouping, width: usize) -> String {
    let get_natural_widths = |table: &Table| -> Vec<usize> {
        let widths = table.column_max_content_widths().into_iter();
        widths
            .map(|width| usize::from(width) + COLUMN_GAP)
            .collect()
    };
    let fits = |table: &Table| {
        let widths = get_natural_widths(table);
        widths[0].min(NAME_WIDTH) + widths[1..].iter().sum::<usize>() + BAR_WIDTHS.start() <= width
    };
    let wide_levels = [DetailLevel::Exact, DetailLevel::Rounded].into_iter();
    let mut candidates = wide_levels.map(|detail| build_numeric_table(report, grouping, detail));
    let mut table = candidates
        .find(fits)
        .unwrap_or_else(|| build_numeric_table(report, grouping, DetailLevel::SumOnly));

    let widths = get_natural_widths(&table);
    let available_width = width.saturating_sub(widths[1..].iter().sum());
    let name_width = widths[0].min(
        available_width
            .saturating_sub(*BAR_WIDTHS.start())
            .max(COLUMN_GAP + 4),
    );
    let bar_width = available_width
        .saturating_sub(name_width)
        .min(*BAR_WIDTHS.end());
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, COLUMN_GAP as u16));
        match index {
            0 => column
                .set_constraint(ColumnConstraint::Absolute(Width::Fixed(name_width as u16)))
                .set_cell_alignment(CellAlignment::Left),
            _ => column.set_cell_alignment(CellAlignment::Right),
        }
    }
    let bars = [String::new()]
        .into_iter()
        .chain(render_bars(report, bar_width));
    let lines = table.lines().zip(bars.chain([String::new()]));
    let lines = lines.map(|(line, bar)| format!("{line}{bar}").trim_end().to_owned());
    lines.collect::<Vec<_>>().join("\n")
}

/// Builds the table without its bars, with one line per row.
fn build_numeric_table(report: &UsageReport, grouping: Grouping, detail: DetailLevel) -> Table {
    let shows_source = report
        .totals
        .cost_source
        .is_some_and(|source| source != CostSource::Table);
    let build_row = |name: String, tokens: Vec<String>, cost: String, source: String| {
        let source = shows_source.then_some(source);
        let mut cells = Cells::from([name].into_iter().chain(tokens).chain([cost]).chain(source));
        cells.max_height(1);
        cells
    };
    let build_count_row = |name: String, counts: &UsageTotals| {
        let tokens = match detail {
            DetailLevel::Exact => counts.get_tokens_by_kind().map(format_thousands).into(),
            DetailLevel::Rounded => counts
                .get_tokens_by_kind()
                .map(format_compact_number)
                .into(),
            DetailLevel::SumOnly => vec![format_compact_number(counts.get_total_tokens())],
        };
        let source = counts.cost_source.map(|source| source.to_string());
        build_row(
            name,
            tokens,
            counts.format_cost(),
            source.unwrap_or_default(),
        )
    };
    let kinds = match detail {
        DetailLevel::SumOnly => vec!["Tokens".to_owned()],
        _ => ["Input", "Output", "Cache write", "Cache read"]
            .map(String::from)
            .into(),
    };
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_truncation_indicator("…")
        .set_delimiter('\0')
        .set_header(build_row(
            grouping.to_string(),
            kinds,
            "Cost".into(),
            "Prices".into(),
        ))
        .add_rows(
            report
                .rows
                .iter()
                .map(|row| build_count_row(format_row_name(row, grouping), &row.counts)),
        )
        .add_row(build_count_row("Total".to_owned(), &report.totals));
    table
}

fn format_row_name(row: &UsageRow, grouping: Grouping) -> String {
    let key = match grouping {
        Grouping::Session => row.key.get(..8).unwrap_or(&row.key).to_owned(),
        Grouping::Project => get_last_components(&row.key, 2),
        _ => row.key.clone(),
    };
    let project = row
        .project
        .as_deref()
        .map(|path| format!("({})", get_last_components(path, 1)));
    let parts = [Some(key), row.title.clone(), project];
    text::to_single_line(&parts.map(Option::unwrap_or_default).join(" "))
}

fn get_last_components(path: &str, count: usize) -> String {
    let mut components = Path::new(path).iter();
    let component_count = Path::new(path).iter().count();
    components
        .by_ref()
        .take(component_count.saturating_sub(count))
        .for_each(drop);
    components.as_path().display().to_string()
}

/// Returns a bar for each row. Bars show cost, or tokens if any cost is unknown.
fn render_bars(report: &UsageReport, width: usize) -> impl Iterator<Item = String> {
    let get_size = |row: &UsageRow| match report.totals.unpriced_tokens {
        0 => row.counts.cost_usd.unwrap_or(0.0),
        _ => row.counts.get_total_tokens() as f64,
    };
    let largest = report
        .rows
        .iter()
        .map(get_size)
        .fold(f64::MIN_POSITIVE, f64::max);
    report.rows.iter().map(move |row| {
        let eighths = (get_size(row) / largest * (width * 8) as f64).ceil() as usize;
        "█".repeat(eighths / 8) + EIGHTHS[eighths % 8]
    })
}

/// Formats `number` in at most five characters: `987`, `12.3k`, `456M`.
fn format_compact_number(number: u64) -> String {
    let units = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")];
    match units.iter().find(|(size, _)| number as f64 >= *size) {
        Some((size, unit)) => {
            let scaled = number as f64 / size;
            format!("{scaled:.*}{unit}", usize::from(scaled < 99.95))
        }
        None => number.to_string(),
    }
}
