//! Times requests to a server that is already running.

use std::fs;
use std::time::Instant;

use super::PerSize;
use super::table::{Iteration, Measurement, ResultTable};
use crate::measure::format_megabytes;

const ROUNDS: usize = 50;

impl ResultTable {
    /// Like [`ResultTable::add_cycle`], for steps that are requests to the servers with
    /// `process_ids`.
    pub fn add_requests(
        &mut self,
        process_ids: PerSize<u32>,
        steps: &[String],
        mut send: impl FnMut(Iteration),
    ) {
        self.add_cycle(ROUNDS, steps, |iteration| {
            if iteration.round == 0 {
                return Measurement::Memory(measure_peak_memory(
                    process_ids[iteration.size_index],
                    || send(iteration),
                ));
            }
            let start = Instant::now();
            send(iteration);
            Measurement::Time(start.elapsed())
        });
    }
}

/// Returns the peak memory of the process `process_id` during `request`. Only Linux reports it.
fn measure_peak_memory(process_id: u32, request: impl FnOnce()) -> String {
    const RESET_PEAK: &str = "5";
    let reset = fs::write(format!("/proc/{process_id}/clear_refs"), RESET_PEAK);
    request();
    let status = reset.and_then(|()| fs::read_to_string(format!("/proc/{process_id}/status")));
    let status = status.unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kilobytes = peak.and_then(|value| value.trim_end_matches("kB").trim().parse().ok());
    kilobytes.map_or("?".to_owned(), format_megabytes)
}
