//! A child process whose complete output is captured, with a timeout.

use std::io::{self, ErrorKind, Read, Write};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use super::pipes::OutputPipes;

/// A child in the caller's process group. Reading yields its stdout, while its stderr is collected.
/// Dropping this value kills a child that is still running.
pub(crate) struct CapturedChild {
    child: Child,
    pipes: OutputPipes,
    start: Instant,
    timeout: Duration,
}

impl CapturedChild {
    /// Spawns `command`. Once `timeout` has expired, a read terminates the child and fails with
    /// [`ErrorKind::TimedOut`].
    pub(crate) fn spawn(command: &mut Command, timeout: Duration) -> io::Result<Self> {
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let stdout = child.stdout.take().expect("stdout is piped");
        let stderr = child.stderr.take().expect("stderr is piped");
        Ok(Self {
            child,
            pipes: OutputPipes::new(stdout, stderr),
            start: Instant::now(),
            timeout,
        })
    }

    /// Writes `input` to the child's stdin, which must be piped, and closes it.
    pub(crate) fn send_input(&mut self, input: &[u8]) -> io::Result<()> {
        let mut stdin = self.child.stdin.take().ok_or(ErrorKind::BrokenPipe)?;
        stdin.write_all(input)
    }

    /// Waits until the child has closed its output and exited. Returns the unread output.
    pub(crate) fn wait_with_output(mut self) -> io::Result<Output> {
        let mut stdout = Vec::new();
        // `read_to_end` starts with small reads, and each would cost another wait.
        let mut buffer = [0; 32 << 10];
        while let count @ 1.. = self.read(&mut buffer)? {
            stdout.extend_from_slice(&buffer[..count]);
        }
        Ok(Output {
            status: self.child.wait()?,
            stdout,
            stderr: self.pipes.take_stderr(),
        })
    }

    /// Terminates the child. On Unix it may first clean up, for example to remove a lock file.
    fn terminate_child(&mut self) {
        #[cfg(unix)]
        if let Ok(None) = self.child.try_wait()
            && let Some(pid) = super::to_unix_pid(self.child.id())
            && rustix::process::kill_process(pid, rustix::process::Signal::TERM).is_ok()
        {
            let has_exited = || !matches!(self.child.try_wait(), Ok(None));
            crate::util::retry::wait_until(
                super::GRACE_PERIOD,
                super::MAX_POLL_INTERVAL,
                has_exited,
            );
        }
        let _ = self.child.kill();
    }
}

impl Read for CapturedChild {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() {
            return Ok(0);
        }
        while self.pipes.is_open() {
            let remaining_time = self.timeout.saturating_sub(self.start.elapsed());
            if remaining_time.is_zero() {
                self.terminate_child();
                let message = format!("timed out after {} s", self.timeout.as_secs());
                return Err(io::Error::new(ErrorKind::TimedOut, message));
            }
            match self.pipes.read_once(buffer, remaining_time) {
                Ok(0) => {}
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                result => return result,
            }
        }
        Ok(0)
    }
}

impl Drop for CapturedChild {
    fn drop(&mut self) {
        // Neither call reaches the operating system after the child has been reaped.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::util::process::build_shell_command;

    fn run_script(script: &str, timeout: Duration) -> io::Result<Output> {
        CapturedChild::spawn(&mut build_shell_command(script), timeout)?.wait_with_output()
    }

    #[test]
    fn captures_streams_larger_than_pipe_buffer() {
        let script = "head -c 300000 /dev/zero >&2; head -c 200000 /dev/zero; exit 3";
        let output = run_script(script, Duration::from_secs(60)).unwrap();
        assert_eq!(output.stdout.len(), 200_000);
        assert_eq!(output.stderr.len(), 300_000);
        assert_eq!(output.status.code(), Some(3));
    }

    #[test]
    fn fails_when_timeout_expires() {
        let error = run_script("exec sleep 60", Duration::from_millis(50)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TimedOut);
    }
}
