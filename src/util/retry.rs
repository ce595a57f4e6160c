//! Retrying with backoff, and polling with a timeout.

use std::ops::Range;
use std::thread;
use std::time::{Duration, Instant};

const MIN_POLL_INTERVAL: Duration = Duration::from_micros(200);

/// A schedule of delays between attempts.
#[derive(Clone, Debug)]
pub(crate) struct Backoff {
    initial_delay: Duration,
    max_delay: Duration,
    growth: DelayGrowth,
    jitter: Range<f64>,
}

#[derive(Clone, Copy, Debug)]
enum DelayGrowth {
    Linear,
    Exponential,
}

impl Backoff {
    /// Creates a schedule whose delay grows by `initial_delay` after each failure.
    pub(crate) const fn linear(initial_delay: Duration) -> Self {
        Self::new(initial_delay, DelayGrowth::Linear)
    }

    /// Creates a schedule whose delay doubles after each failure.
    pub(crate) const fn exponential(initial_delay: Duration) -> Self {
        Self::new(initial_delay, DelayGrowth::Exponential)
    }

    const fn new(initial_delay: Duration, growth: DelayGrowth) -> Self {
        Self {
            initial_delay,
            max_delay: Duration::MAX,
            growth,
            jitter: 1.0..1.0,
        }
    }

    /// Limits each delay to `max_delay`, before jitter is applied.
    pub(crate) const fn with_max_delay(mut self, max_delay: Duration) -> Self {
        self.max_delay = max_delay;
        self
    }

    /// Multiplies each delay by a random factor in `jitter`, so that competing processes diverge.
    pub(crate) const fn with_jitter(mut self, jitter: Range<f64>) -> Self {
        self.jitter = jitter;
        self
    }

    /// Returns the delay after `failure_count` consecutive failures, counted from 1.
    pub(crate) fn get_delay(&self, failure_count: u32) -> Duration {
        let multiplier = match self.growth {
            DelayGrowth::Linear => failure_count,
            DelayGrowth::Exponential => 2_u32.saturating_pow(failure_count.saturating_sub(1)),
        };
        let delay = self.initial_delay.saturating_mul(multiplier);
        let factor = self.jitter.start + fastrand::f64() * (self.jitter.end - self.jitter.start);
        delay.min(self.max_delay).mul_f64(factor)
    }
}

/// Counts the failed attempts of one operation, and sleeps between them.
#[derive(Debug)]
pub(crate) struct RetryBudget {
    backoff: Backoff,
    max_attempts: u32,
    failure_count: u32,
}

impl RetryBudget {
    /// `max_attempts` includes the first attempt.
    pub(crate) fn new(max_attempts: u32, backoff: Backoff) -> Self {
        Self {
            backoff,
            max_attempts,
            failure_count: 0,
        }
    }

    /// Records a failure. Returns the delay before the next attempt, or `None` if none remains.
    pub(crate) fn record_failure(&mut self) -> Option<Duration> {
        self.failure_count += 1;
        let can_retry = self.failure_count < self.max_attempts;
        can_retry.then(|| self.backoff.get_delay(self.failure_count))
    }

    /// Records a failure and sleeps until the next attempt. Returns `false` immediately if none
    /// remains.
    #[must_use]
    pub(crate) fn wait_for_retry(&mut self) -> bool {
        let Some(delay) = self.record_failure() else {
            return false;
        };
        thread::sleep(delay);
        true
    }
}

/// Calls `poll` until it returns a value or an error. Returns `None` if `timeout` expires first.
///
/// The interval grows with the elapsed time, up to `max_interval`, so a short wait adds little
/// latency and a long one uses little CPU. An immediate result does not read the clock.
pub(crate) fn poll_with_timeout<T, E>(
    timeout: Duration,
    max_interval: Duration,
    mut poll: impl FnMut() -> Result<Option<T>, E>,
) -> Result<Option<T>, E> {
    let mut start = None;
    loop {
        if let Some(value) = poll()? {
            return Ok(Some(value));
        }
        let elapsed = start.get_or_insert_with(Instant::now).elapsed();
        if elapsed >= timeout {
            return Ok(None);
        }
        thread::sleep((elapsed / 8).max(MIN_POLL_INTERVAL).min(max_interval));
    }
}

/// Polls `condition` like [`poll_with_timeout`]. Returns `false` if `timeout` expires first.
pub(crate) fn wait_until(
    timeout: Duration,
    max_interval: Duration,
    mut condition: impl FnMut() -> bool,
) -> bool {
    let poll = || Ok::<_, std::convert::Infallible>(condition().then_some(()));
    let Ok(result) = poll_with_timeout(timeout, max_interval, poll);
    result.is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn list_delay_seconds(max_attempts: u32, backoff: Backoff) -> Vec<u64> {
        let mut budget = RetryBudget::new(max_attempts, backoff);
        let delays = std::iter::from_fn(|| budget.record_failure());
        delays.map(|delay| delay.as_secs()).collect()
    }

    #[test]
    fn yields_one_delay_between_consecutive_attempts() {
        assert_eq!(list_delay_seconds(4, Backoff::linear(SECOND)), [1, 2, 3]);
    }

    #[test]
    fn limits_exponential_delay() {
        let backoff = Backoff::exponential(SECOND).with_max_delay(SECOND * 5);
        assert_eq!(backoff.get_delay(u32::MAX), SECOND * 5);
        assert_eq!(list_delay_seconds(6, backoff), [1, 2, 4, 5, 5]);
    }

    #[test]
    fn polls_once_with_zero_timeout() {
        assert!(wait_until(Duration::ZERO, SECOND, || true));
        assert!(!wait_until(Duration::ZERO, SECOND, || false));
    }
}
