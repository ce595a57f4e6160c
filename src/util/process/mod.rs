//! Runs child processes with a timeout, or detached so that they outlive this process.

mod capture;
mod pipes;

use std::fs::File;
use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub(crate) use capture::CapturedChild;

use super::retry;

/// The number of trailing bytes of a child's output that are retained.
const OUTPUT_TAIL_BYTES: usize = 256 << 10;
/// The time allowed for a child to clean up after a termination signal, and for its pipe to close.
const GRACE_PERIOD: Duration = Duration::from_millis(500);
/// The grace period for a child with a [`Cancellation`]. An agent has to terminate its own children
/// and save its session.
const CANCELLATION_GRACE_PERIOD: Duration = Duration::from_secs(5);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Ties a long-running child to this process. The child is terminated when `should_stop` returns
/// `true`, and on Unix also when this process is killed.
#[derive(Clone, Copy)]
pub struct Cancellation<'a> {
    pub should_stop: &'a (dyn Fn() -> bool + Sync),
    /// A locked file that stays locked for as long as the child may run.
    pub lock: Option<&'a File>,
}

/// A child in its own process group. Dropping this value terminates the whole group.
pub struct ProcessGroup {
    pub child: Child,
    watchdog: Option<Child>,
    grace_period: Duration,
}

#[derive(Debug)]
pub struct ProcessOutput {
    /// `None` if the process timed out or was canceled.
    pub status: Option<ExitStatus>,
    /// The tail of stdout and stderr, interleaved as they were written.
    pub output: String,
    pub elapsed: Duration,
}

/// Builds a command that runs `line` in the system's shell.
pub(crate) fn build_shell_command(line: &str) -> Command {
    #[cfg(windows)]
    {
        let mut command = Command::new("cmd");
        std::os::windows::process::CommandExt::raw_arg(&mut command, format!("/S /C \"{line}\""));
        command
    }
    #[cfg(not(windows))]
    {
        let mut command = Command::new("sh");
        command.args(["-c", line]);
        command
    }
}

/// Runs `command` without input, in its own process group. The whole group is terminated when the
/// command exits or `timeout` expires.
pub(crate) fn run_with_timeout(command: Command, timeout: Duration) -> Result<ProcessOutput> {
    run_with_stdin(command, Stdio::null(), timeout)
}

/// Like [`run_with_timeout`], with `stdin` as the command's input.
pub fn run_with_stdin(
    command: Command,
    stdin: impl Into<Stdio>,
    timeout: Duration,
) -> Result<ProcessOutput> {
    run_with_cancellation(command, stdin, timeout, None)
}

/// Like [`run_with_stdin`], with an optional `cancellation`.
pub(crate) fn run_with_cancellation(
    mut command: Command,
    stdin: impl Into<Stdio>,
    timeout: Duration,
    cancellation: Option<Cancellation>,
) -> Result<ProcessOutput> {
    let (reader, writer) = io::pipe()?;
    command
        .stdin(stdin)
        .stdout(writer.try_clone()?)
        .stderr(writer);
    let start = Instant::now();
    let mut group = ProcessGroup::spawn(&mut command, cancellation)?;
    // `command` owns the write end of the pipe, which has to close for the reader to finish.
    drop(command);

    let output = Arc::new(Mutex::new(Vec::new()));
    let (done_sender, done_receiver) = mpsc::channel::<()>();
    let output_tail = Arc::clone(&output);
    thread::spawn(move || {
        read_tail(reader, &output_tail);
        drop(done_sender);
    });

    let should_stop = || cancellation.is_some_and(|cancellation| (cancellation.should_stop)());
    let status = group.wait_with_timeout(timeout, &should_stop);
    drop(group);
    // A process that left the group may keep the pipe open indefinitely.
    let _ = done_receiver.recv_timeout(GRACE_PERIOD);
    let output = output.lock().expect("the reader does not panic");
    Ok(ProcessOutput {
        status: status?,
        output: String::from_utf8_lossy(&output).into_owned(),
        elapsed: start.elapsed(),
    })
}

/// Spawns `command` so that it outlives this process and inherits none of its pipes. Returns the
/// process id.
pub(crate) fn spawn_detached(command: &mut Command) -> Result<u32> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    set_new_process_group(command);
    Ok(spawn_child(command)?.id())
}

/// Returns `true` if a process with the id `pid` exists.
#[cfg(unix)]
pub fn is_alive(pid: u32) -> bool {
    let exists = |pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH);
    to_unix_pid(pid).is_some_and(exists)
}

/// Returns `true` if a process with the id `pid` exists.
#[cfg(windows)]
pub fn is_alive(pid: u32) -> bool {
    let mut tasklist = Command::new("tasklist");
    tasklist.args(["/NH", "/FO", "CSV", "/FI", &format!("PID eq {pid}")]);
    tasklist.output().map_or(true, |output| {
        String::from_utf8_lossy(&output.stdout).contains(&format!("\"{pid}\""))
    })
}

/// Puts `command` in a new process group, which the terminal's Ctrl-C does not reach.
pub(crate) fn set_new_process_group(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
    }
}

fn spawn_child(command: &mut Command) -> Result<Child> {
    let child = command.spawn();
    child.with_context(|| format!("cannot run {}", command.get_program().display()))
}

fn read_tail(mut reader: impl Read, tail: &Mutex<Vec<u8>>) {
    let mut buffer = [0; 16 << 10];
    while let Ok(count @ 1..) = reader.read(&mut buffer) {
        let mut tail = tail.lock().expect("no thread panics with the lock");
        tail.extend_from_slice(&buffer[..count]);
        if tail.len() > 2 * OUTPUT_TAIL_BYTES {
            let excess_length = tail.len() - OUTPUT_TAIL_BYTES;
            tail.drain(..excess_length);
        }
    }
}

impl ProcessGroup {
    pub fn spawn(command: &mut Command, cancellation: Option<Cancellation>) -> Result<Self> {
        set_new_process_group(command);
        let watchdog = match cancellation {
            Some(cancellation) => spawn_watchdog(command, cancellation.lock)?,
            None => None,
        };
        Ok(Self {
            child: spawn_child(command)?,
            watchdog,
            grace_period: cancellation.map_or(GRACE_PERIOD, |_| CANCELLATION_GRACE_PERIOD),
        })
    }

    /// Waits for the child to exit. Returns `None` if `timeout` expires or `should_stop` returns
    /// `true` first.
    pub(crate) fn wait_with_timeout(
        &mut self,
        timeout: Duration,
        should_stop: &dyn Fn() -> bool,
    ) -> io::Result<Option<ExitStatus>> {
        let poll = || {
            let status = self.child.try_wait()?;
            let is_finished = status.is_some() || should_stop();
            io::Result::Ok(is_finished.then_some(status))
        };
        Ok(retry::poll_with_timeout(timeout, MAX_POLL_INTERVAL, poll)?.flatten())
    }

    #[cfg(unix)]
    fn terminate_processes(&mut self) {
        use rustix::process::{Signal, kill_process_group};
        let leader = self.watchdog.as_ref().unwrap_or(&self.child);
        // An error means that the group has no processes left.
        if let Some(group) = to_unix_pid(leader.id())
            && kill_process_group(group, Signal::TERM).is_ok()
        {
            let _ = self.wait_with_timeout(self.grace_period, &|| false);
            let _ = kill_process_group(group, Signal::KILL);
        }
    }

    #[cfg(windows)]
    fn terminate_processes(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let pid = self.child.id().to_string();
            let _ = Command::new("taskkill")
                .args(["/F", "/T", "/PID", &pid])
                .output();
            let _ = self.wait_with_timeout(self.grace_period, &|| false);
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.terminate_processes();
        for process in std::iter::once(&mut self.child).chain(&mut self.watchdog) {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}

/// Spawns a shell that leads the process group which `command` will join. The shell reads from a
/// pipe that only this process has open, so however this process dies, the read returns and the
/// shell terminates the group.
#[cfg(unix)]
fn spawn_watchdog(command: &mut Command, lock: Option<&File>) -> Result<Option<Child>> {
    const SCRIPT: &str = "trap '' TERM; read _; kill -s TERM 0; command -p sleep 2; kill -s KILL 0";
    let lock = lock.map(File::try_clone).transpose()?;
    let mut watchdog = Command::new("/bin/sh");
    watchdog.args(["-c", SCRIPT]).env_clear().current_dir("/");
    watchdog.stdin(Stdio::piped()).stderr(Stdio::null());
    watchdog.stdout(lock.map_or_else(Stdio::null, Stdio::from));
    set_new_process_group(&mut watchdog);
    let watchdog = spawn_child(&mut watchdog)?;
    std::os::unix::process::CommandExt::process_group(command, watchdog.id().try_into()?);
    Ok(Some(watchdog))
}

#[cfg(windows)]
fn spawn_watchdog(_: &mut Command, _: Option<&File>) -> Result<Option<Child>> {
    Ok(None)
}

#[cfg(unix)]
fn to_unix_pid(pid: u32) -> Option<rustix::process::Pid> {
    rustix::process::Pid::from_raw(pid.try_into().ok()?)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn captures_both_streams_and_exit_code() {
        let result = run_with_timeout(
            build_shell_command("echo a; echo b >&2; exit 3"),
            Duration::MAX,
        )
        .unwrap();
        assert_eq!(result.output, "a\nb\n");
        assert_eq!(result.status.unwrap().code(), Some(3));
    }

    #[test]
    fn retains_only_tail_of_large_output() {
        let result = run_with_timeout(
            build_shell_command("yes | head -c 3000000; echo end"),
            Duration::MAX,
        )
        .unwrap();
        assert!(result.output.len() <= 2 * OUTPUT_TAIL_BYTES);
        assert!(result.output.ends_with("end\n"));
    }

    #[test]
    fn reports_process_alive_until_reaped() {
        let mut child = build_shell_command("true").spawn().unwrap();
        assert!(is_alive(child.id()));
        child.wait().unwrap();
        assert!(!is_alive(child.id()) && !is_alive(0));
    }
}
