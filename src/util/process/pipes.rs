//! Reads a child's stdout and stderr together, so that neither pipe fills up and blocks the child.

#[cfg(unix)]
pub(super) use polled::OutputPipes;
#[cfg(not(unix))]
pub(super) use threaded::OutputPipes;

/// Waits in `poll`, which needs no thread and adds no latency.
#[cfg(unix)]
mod polled {
    use std::io::{self, Read};
    use std::os::fd::AsFd;
    use std::process::{ChildStderr, ChildStdout};
    use std::time::Duration;

    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    /// A pipe is `None` after its end.
    pub(crate) struct OutputPipes {
        stdout: Option<ChildStdout>,
        stderr: Option<ChildStderr>,
        stderr_bytes: Vec<u8>,
    }

    impl OutputPipes {
        pub(crate) fn new(stdout: ChildStdout, stderr: ChildStderr) -> Self {
            Self {
                stdout: Some(stdout),
                stderr: Some(stderr),
                stderr_bytes: Vec::new(),
            }
        }

        pub(crate) fn is_open(&self) -> bool {
            self.stdout.is_some() || self.stderr.is_some()
        }

        /// Waits at most `timeout` for either pipe and reads from it once. Returns the number of
        /// bytes of stdout in `buffer`, which is zero for any other event.
        pub(crate) fn read_once(
            &mut self,
            buffer: &mut [u8],
            timeout: Duration,
        ) -> io::Result<usize> {
            let descriptors = [
                self.stdout.as_ref().map(AsFd::as_fd),
                self.stderr.as_ref().map(AsFd::as_fd),
            ];
            let open_descriptors = descriptors.into_iter().flatten();
            let mut requests: Vec<_> = open_descriptors
                .map(|descriptor| PollFd::from_borrowed_fd(descriptor, PollFlags::IN))
                .collect();
            if poll(&mut requests, Timespec::try_from(timeout).ok().as_ref())? == 0 {
                return Ok(0);
            }
            if self.stdout.is_some() && !requests[0].revents().is_empty() {
                return read_or_close(&mut self.stdout, buffer);
            }
            let count = read_or_close(&mut self.stderr, buffer)?;
            self.stderr_bytes.extend_from_slice(&buffer[..count]);
            Ok(0)
        }

        pub(crate) fn take_stderr(&mut self) -> Vec<u8> {
            std::mem::take(&mut self.stderr_bytes)
        }
    }

    fn read_or_close(pipe: &mut Option<impl Read>, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(reader) = pipe else {
            return Ok(0);
        };
        let count = reader.read(buffer)?;
        if count == 0 {
            *pipe = None;
        }
        Ok(count)
    }
}

/// Reads each pipe on a thread, because Windows cannot poll an anonymous pipe. Tests compile this
/// module on every system.
#[cfg(any(not(unix), test))]
#[cfg_attr(unix, expect(dead_code))]
mod threaded {
    use std::collections::VecDeque;
    use std::io::{self, Read};
    use std::process::{ChildStderr, ChildStdout};
    use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
    use std::thread;
    use std::time::Duration;

    enum OutputChunk {
        Stdout(Vec<u8>),
        Stderr(Vec<u8>),
    }

    pub(crate) struct OutputPipes {
        receiver: Receiver<OutputChunk>,
        is_open: bool,
        unread_stdout: VecDeque<u8>,
        stderr_bytes: Vec<u8>,
    }

    impl OutputPipes {
        pub(crate) fn new(stdout: ChildStdout, stderr: ChildStderr) -> Self {
            let (stdout_sender, receiver) = mpsc::sync_channel(4);
            let stderr_sender = stdout_sender.clone();
            thread::spawn(move || forward_chunks(stdout, &stdout_sender, OutputChunk::Stdout));
            thread::spawn(move || forward_chunks(stderr, &stderr_sender, OutputChunk::Stderr));
            Self {
                receiver,
                is_open: true,
                unread_stdout: VecDeque::new(),
                stderr_bytes: Vec::new(),
            }
        }

        pub(crate) fn is_open(&self) -> bool {
            self.is_open
        }

        /// Waits at most `timeout` for a chunk of either pipe. Returns the number of bytes of
        /// stdout in `buffer`, which is zero for any other event.
        pub(crate) fn read_once(
            &mut self,
            buffer: &mut [u8],
            timeout: Duration,
        ) -> io::Result<usize> {
            if self.unread_stdout.is_empty() {
                match self.receiver.recv_timeout(timeout) {
                    Ok(OutputChunk::Stdout(bytes)) => self.unread_stdout = bytes.into(),
                    Ok(OutputChunk::Stderr(bytes)) => self.stderr_bytes.extend(bytes),
                    Err(RecvTimeoutError::Disconnected) => self.is_open = false,
                    Err(RecvTimeoutError::Timeout) => {}
                }
            }
            self.unread_stdout.read(buffer)
        }

        pub(crate) fn take_stderr(&mut self) -> Vec<u8> {
            std::mem::take(&mut self.stderr_bytes)
        }
    }

    fn forward_chunks(
        mut pipe: impl Read,
        sender: &SyncSender<OutputChunk>,
        to_chunk: fn(Vec<u8>) -> OutputChunk,
    ) {
        let mut buffer = [0; 32 << 10];
        while let Ok(count @ 1..) = pipe.read(&mut buffer) {
            if sender.send(to_chunk(buffer[..count].to_vec())).is_err() {
                return;
            }
        }
    }
}
