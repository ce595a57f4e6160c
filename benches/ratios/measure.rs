//! Times whole processes. The two jobs of a comparison alternate, so that both see the same noise.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use vibe_hooks::project::Hook;

use crate::support::{ProcessOutput, Sandbox, get_executable_path};

/// A comparison stops at `MAX_ROUNDS` or `MAX_TIME`, whichever comes first, but not before
/// `MIN_ROUNDS`.
const MAX_ROUNDS: usize = 400;
const MAX_TIME: Duration = Duration::from_secs(3);
const MIN_ROUNDS: usize = 5;

pub struct BenchmarkRunner {
    sandbox: Sandbox,
    empty_program: PathBuf,
}

/// The unit of measurement: one process, or a sequence of processes whose times are summed.
pub struct TimedJob<'a> {
    steps: Vec<(Command, File)>,
    setup: Box<dyn FnMut() + 'a>,
}

#[derive(Clone, Copy)]
pub enum RatioTarget {
    /// The measured job takes at most this many times as long as the baseline.
    AtMost(f64),
    /// The measured job is at least this many times as fast as the baseline.
    Faster(f64),
    None,
}

impl BenchmarkRunner {
    pub fn new() -> Self {
        let sandbox = Sandbox::create_empty();
        sandbox.write_file("empty.rs", "fn main() {}");
        let empty_program = sandbox.resolve_path(format!("empty{}", std::env::consts::EXE_SUFFIX));
        let mut rustc = Command::new("rustc");
        let link_args = option_env!("VIBE_HOOKS_LINK_ARGS").unwrap_or_default();
        for arg in link_args.split_terminator('\x1f') {
            rustc.arg(format!("-Clink-arg={arg}"));
        }
        rustc.args(["-O", "-Cstrip=symbols", "-o"]);
        ProcessOutput::run_command(
            rustc
                .arg(&empty_program)
                .arg(sandbox.resolve_path("empty.rs")),
        )
        .expect_success();
        let executable_names = Hook::ALL
            .iter()
            .map(|hook| hook.as_str())
            .chain(["vibe-hooks"]);
        executable_names
            .map(get_executable_path)
            .for_each(|path| drop_from_cache(&path));
        drop_from_cache(&empty_program);
        Self {
            sandbox,
            empty_program,
        }
    }

    pub fn print_heading(&self, group: &str) {
        println!("\n## {group}\n");
        println!("| Work | Ours | Peak memory | Beside | Its time | Ratio | Target |");
        println!("|---|--:|--:|---|--:|--:|---|");
    }

    /// Returns the peer executable at `path` under `VIBE_HOOKS_PEERS`. If it is missing, prints a
    /// skipped row and returns `None`.
    pub fn find_peer(&self, path: &str) -> Option<PathBuf> {
        let peer =
            std::env::var_os("VIBE_HOOKS_PEERS").map(|directory| Path::new(&directory).join(path));
        let peer = peer.filter(|peer| peer.exists());
        if peer.is_none() {
            println!("| skipped: no {path} under VIBE_HOOKS_PEERS | | | | | | |");
        }
        peer
    }

    /// Times `job` against the empty Rust program and prints the result row.
    pub fn compare_with_empty(&self, label: &str, job: TimedJob, target: RatioTarget) {
        self.compare_jobs(label, job, "empty program", self.create_empty_job(), target);
    }

    pub fn create_empty_job(&self) -> TimedJob<'static> {
        TimedJob::new(self.sandbox.build_command(&self.empty_program), "")
    }

    /// Times `job` against `baseline` and prints the result row.
    pub fn compare_jobs(
        &self,
        label: &str,
        mut job: TimedJob,
        baseline_name: &str,
        mut baseline: TimedJob,
        target: RatioTarget,
    ) {
        let memory = job.measure_peak_memory();
        let baseline_memory = baseline.measure_peak_memory();
        let mut times = Vec::new();
        let mut baseline_times = Vec::new();
        let start = Instant::now();
        while should_continue(times.len(), start) {
            times.push(job.measure_time());
            baseline_times.push(baseline.measure_time());
        }
        let time = compute_median_ms(times);
        let baseline_time = compute_median_ms(baseline_times);
        let slowdown = time / baseline_time;
        let speedup = baseline_time / time;
        let format_outcome = |is_met: bool| if is_met { "met" } else { "**missed**" };
        let outcome = match target {
            RatioTarget::AtMost(max_ratio) => format!(
                "{slowdown:.2}× | ≤ {max_ratio}× {}",
                format_outcome(slowdown <= max_ratio)
            ),
            RatioTarget::Faster(min_speedup) => {
                format!(
                    "{speedup:.1}× faster | ≥ {min_speedup}× {}",
                    format_outcome(speedup >= min_speedup)
                )
            }
            RatioTarget::None => format!("{slowdown:.2}× |"),
        };
        println!(
            "| {label} | {time:.2} ms | {memory} | {baseline_name} ({baseline_memory}) | {baseline_time:.2} ms | {outcome} |"
        );
    }
}

impl<'a> TimedJob<'a> {
    /// Creates a job that runs `command` with `stdin` as its input. Every run must succeed, or exit
    /// with findings.
    pub fn new(command: Command, stdin: impl ToString) -> Self {
        let empty_job = Self {
            steps: Vec::new(),
            setup: Box::new(|| {}),
        };
        empty_job.with_step(command, stdin)
    }

    /// Appends a process that runs after the existing steps.
    pub fn with_step(mut self, command: Command, stdin: impl ToString) -> Self {
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(stdin.to_string().as_bytes()).unwrap();
        self.steps.push((command, input));
        self
    }

    /// Sets untimed work to run before each round, such as appending a turn to a transcript.
    pub fn with_setup(mut self, setup: impl FnMut() + 'a) -> Self {
        self.setup = Box::new(setup);
        self
    }

    pub fn measure_time(&mut self) -> Duration {
        (self.setup)();
        let steps = self.steps.iter_mut();
        steps
            .map(|(command, input)| time_command(command, input))
            .sum()
    }

    /// Returns the largest resident set size of any step, measured by GNU time. This run also warms
    /// the caches.
    pub fn measure_peak_memory(&mut self) -> String {
        const GNU_TIME: &str = "/usr/bin/time";
        if !cfg!(target_os = "linux") || !Path::new(GNU_TIME).exists() {
            self.measure_time();
            return "?".to_owned();
        }
        (self.setup)();
        let report = tempfile::NamedTempFile::new().unwrap();
        let kilobytes = self.steps.iter_mut().map(|(command, input)| {
            let variables = command
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?)));
            let mut wrapped_command = Command::new(GNU_TIME);
            wrapped_command
                .args(["-q", "-f", "%M", "-o"])
                .arg(report.path())
                .arg(command.get_program())
                .args(command.get_args())
                .current_dir(command.get_current_dir().unwrap())
                .env_clear()
                .envs(variables);
            time_command(&mut wrapped_command, input);
            fs::read_to_string(&report)
                .unwrap()
                .trim()
                .parse::<u32>()
                .unwrap()
        });
        format_megabytes(kilobytes.max().unwrap())
    }
}

/// Evicts `program` from the Linux page cache, as a restart would. It then starts more slowly than
/// a freshly written file, because its pages are cached in smaller chunks.
#[cfg(target_os = "linux")]
fn drop_from_cache(program: &Path) {
    let file = File::open(program).unwrap();
    file.sync_all().unwrap();
    rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
}

#[cfg(not(target_os = "linux"))]
fn drop_from_cache(_: &Path) {}

/// Returns the time from spawn to exit of `command`. Its stdout is read through a pipe, as Claude
/// Code reads it.
fn time_command(command: &mut Command, input: &mut File) -> Duration {
    input.rewind().unwrap();
    let mut stderr_file = tempfile::tempfile().unwrap();
    command
        .stdin(input.try_clone().unwrap())
        .stdout(Stdio::piped())
        .stderr(stderr_file.try_clone().unwrap());
    let mut output = Vec::new();
    let start = Instant::now();
    let mut child = command.spawn().unwrap();
    child
        .stdout
        .take()
        .unwrap()
        .read_to_end(&mut output)
        .unwrap();
    let status = child.wait().unwrap();
    let elapsed = start.elapsed();
    stderr_file.rewind().unwrap();
    let stderr = std::io::read_to_string(stderr_file).unwrap();
    let has_findings = status.code() == Some(1) && stderr.is_empty() && !output.is_empty();
    assert!(
        status.success() || has_findings,
        "{command:?} ended with {status}: {stderr}"
    );
    elapsed
}

pub fn format_megabytes(kilobytes: u32) -> String {
    format!("{:.1} MB", f64::from(kilobytes) * 1024.0 / 1e6)
}

fn should_continue(round_count: usize, start: Instant) -> bool {
    round_count < MIN_ROUNDS || (round_count < MAX_ROUNDS && start.elapsed() < MAX_TIME)
}

pub fn compute_median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}
