//! The text output of `vibe-hooks replicate`.

use anstream::{eprintln, println};
use indicatif::{ProgressBar, ProgressStyle};

use crate::bootstrap::replicate::scan::ScanReport;
use crate::bootstrap::replicate::{DownloadEvent, FetchReport, TARGET_DIRECTORY};
use crate::cli::output;
use crate::util::http::DownloadProgress;
use crate::util::text;

pub(super) fn print_fetch_report(fetched: &FetchReport) {
    if !fetched.saved.is_empty() {
        println!(
            "Saved {} in {TARGET_DIRECTORY}/, which git ignores",
            fetched.saved.join(" and ")
        );
    }
    fetched.warnings.iter().for_each(output::print_warning);
    if let Some(cause) = &fetched.failure {
        output::print_error(&anyhow::anyhow!(
            "{cause}; `vibe-hooks replicate fetch` in the project tries again"
        ));
    }
}

pub(super) fn print_scan_report(scan: &ScanReport) {
    for (name, category) in &scan.categories {
        println!("{name}: {}", text::format_count(category.count, "place"));
        for hit in &category.examples {
            let line = hit
                .line
                .map(|number| format!(":{number}"))
                .unwrap_or_default();
            println!(
                "  {}{line}: {}",
                text::to_single_line(&hit.path.to_string_lossy()),
                hit.text
            );
        }
    }
    if !scan.hosts.is_empty() {
        println!(
            "Hosts named: {}",
            text::format_list(&Vec::from_iter(&scan.hosts), 50)
        );
    }
    let files = text::format_count(scan.file_count, "file");
    println!("Looked at {files}. This matches text only, so it cannot show that the code is safe.");
}

/// Updates `bar` for `event`. The bar is drawn only on a terminal, while the text lines also appear
/// in logs.
pub(super) fn show_progress(bar: &mut ProgressBar, event: DownloadEvent) {
    match event {
        DownloadEvent::Started(description) => {
            eprintln!("Fetching {description}");
            *bar = ProgressBar::no_length();
        }
        DownloadEvent::Progressed(DownloadProgress::Received { bytes, total }) => {
            if bytes == 0 {
                let template = total.map_or(
                    "{decimal_bytes}",
                    |_| "{wide_bar} {decimal_bytes} of {decimal_total_bytes}",
                );
                bar.set_style(
                    ProgressStyle::with_template(template).expect("the template is valid"),
                );
                bar.set_length(total.unwrap_or(0));
            }
            bar.set_position(bytes);
        }
        DownloadEvent::Progressed(DownloadProgress::Retrying(wait, cause)) => {
            bar.suspend(|| eprintln!("  {cause:#}; trying again in {:.0} s", wait.as_secs_f64()));
        }
        DownloadEvent::Ended => bar.finish_and_clear(),
    }
}
