//! Times operations at each project size. The sizes alternate, so that all of them see the same
//! noise.

use std::time::{Duration, Instant};

use super::PerSize;
use crate::measure::{TimedJob, compute_median_ms};

/// A cycle repeats until this time has elapsed or its round limit is reached, but at least
/// `MIN_ROUNDS` times.
const CYCLE_TIME: Duration = Duration::from_secs(4);
const MIN_ROUNDS: usize = 3;

/// The result rows, in the order in which their operations were first timed.
#[derive(Default)]
pub(super) struct ResultTable(Vec<ResultRow>);

#[derive(Clone)]
pub(super) struct ResultRow {
    pub label: String,
    pub median_ms: PerSize<f64>,
    /// The peak memory on the large project.
    pub peak_memory: String,
}

/// One run of one step.
#[derive(Clone, Copy)]
pub(super) struct Iteration {
    /// The index into a [`PerSize`] array.
    pub size_index: usize,
    pub step_index: usize,
    pub round: usize,
}

pub(super) enum Measurement {
    Memory(String),
    Time(Duration),
}

impl ResultTable {
    /// Like [`ResultTable::add_cycle`], for steps that are processes.
    pub fn add_jobs<'a>(
        &mut self,
        max_rounds: usize,
        steps: &[String],
        mut create_job: impl FnMut(Iteration) -> TimedJob<'a>,
    ) -> Vec<ResultRow> {
        self.add_cycle(max_rounds, steps, |iteration| match iteration.round {
            0 => Measurement::Memory(create_job(iteration).measure_peak_memory()),
            _ => Measurement::Time(create_job(iteration).measure_time()),
        })
    }

    /// Adds and returns a row for each of `steps`, which together must leave the project unchanged.
    /// In round 0, which also warms the caches, `measure` must return the peak memory.
    pub fn add_cycle(
        &mut self,
        max_rounds: usize,
        steps: &[String],
        mut measure: impl FnMut(Iteration) -> Measurement,
    ) -> Vec<ResultRow> {
        let mut measurements = vec![(PerSize::<Vec<_>>::default(), String::new()); steps.len()];
        let start = Instant::now();
        let should_continue = |round: &usize| *round <= MIN_ROUNDS || start.elapsed() < CYCLE_TIME;
        for round in (0..=max_rounds).take_while(should_continue) {
            for size_index in 0..3 {
                for (step_index, (times, peak_memory)) in measurements.iter_mut().enumerate() {
                    match measure(Iteration {
                        size_index,
                        step_index,
                        round,
                    }) {
                        Measurement::Memory(peak) => *peak_memory = peak,
                        Measurement::Time(time) => times[size_index].push(time),
                    }
                }
            }
        }
        let build_row = |(label, (times, peak_memory)): (&String, (PerSize<_>, _))| ResultRow {
            label: label.clone(),
            median_ms: times.map(compute_median_ms),
            peak_memory,
        };
        let rows: Vec<_> = steps.iter().zip(measurements).map(build_row).collect();
        rows.iter().for_each(|row| self.add_row(row.clone()));
        rows
    }

    pub fn add_row(&mut self, row: ResultRow) {
        if !self.has_row(&row.label) {
            eprintln!("{}: {:.1?} ms", row.label, row.median_ms);
            self.0.push(row);
        }
    }

    pub fn has_row(&self, label: &str) -> bool {
        self.0.iter().any(|row| row.label == label)
    }

    /// Prints the table as Markdown. The first row must be the empty program, which is the
    /// baseline.
    pub fn print_markdown(&self) {
        println!("\n## everything\n");
        println!(
            "| Work | Small | × empty | Medium | Large | Large ÷ medium | Peak memory, large |"
        );
        println!("|---|--:|--:|--:|--:|--:|--:|");
        for ResultRow {
            label,
            median_ms,
            peak_memory,
        } in &self.0
        {
            let ratio_to_empty = median_ms[0] / self.0[0].median_ms[0];
            let growth = median_ms[2] / median_ms[1];
            let [small, medium, large] = median_ms.map(|ms| match ms {
                ..10.0 => format!("{ms:.1} ms"),
                _ => format!("{ms:.0} ms"),
            });
            println!(
                "| {label} | {small} | {ratio_to_empty:.1} | {medium} | {large} | {growth:.1} | {peak_memory} |"
            );
        }
    }
}
