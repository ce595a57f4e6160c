//! Token counts and costs as the client writes them: in transcripts, and to the status line.

mod boundaries;
mod files;
mod lines;
mod status;
mod wire;

use serde::{Deserialize, Serialize};

pub(crate) use boundaries::{IdKind, ReplyKey};
pub(crate) use files::{UsageFile, list_transcripts, list_usage_files};
pub(crate) use lines::UsageScanner;
pub(crate) use status::StatusInput;

/// The billable token counts. The ledger stores these fields in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TokenCounts {
    pub input: u64,
    pub output: u64,
    /// All cache writes, of both tiers.
    pub cache_write: u64,
    /// The part of `cache_write` that is kept for an hour.
    pub cache_write_1h: u64,
    pub cache_read: u64,
    pub web_searches: u64,
}

/// The usage information in a transcript line.
pub enum UsageRecord<'a> {
    Reply(ReplyUsage<'a>),
    /// The client's running total for the session, written when it exits.
    ReportedCost(Vec<ModelCost>),
}

/// One occurrence of a model's reply. The same reply appears on many lines and in many files.
#[derive(Clone, Copy)]
pub struct ReplyUsage<'a> {
    pub key: ReplyKey,
    /// Milliseconds since the epoch.
    pub timestamp: i64,
    pub model: &'a str,
    /// The session that made the request, as far as this line shows.
    pub session: &'a str,
    /// The line was copied from another session's transcript.
    pub is_copy: bool,
    pub cwd: Option<&'a str>,
    pub tokens: TokenCounts,
    pub is_fast: bool,
    pub is_us_only: bool,
}

/// One model's part of a reported cost. The ledger stores these fields in this order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelCost {
    pub model: String,
    pub tokens: TokenCounts,
    pub usd: f64,
}

impl TokenCounts {
    /// Returns the sum of input, output, cache writes and cache reads.
    pub(crate) fn get_total(self) -> u64 {
        let kinds = [self.input, self.output, self.cache_write, self.cache_read];
        kinds.into_iter().fold(0, u64::saturating_add)
    }

    /// Returns the length of a request's prompt: input, cache writes and cache reads.
    pub(crate) fn get_prompt_length(self) -> u64 {
        self.input
            .saturating_add(self.cache_write)
            .saturating_add(self.cache_read)
    }

    /// Combines two counts field by field.
    #[must_use]
    pub(crate) fn zip_with(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            input: combine(self.input, other.input),
            output: combine(self.output, other.output),
            cache_write: combine(self.cache_write, other.cache_write),
            cache_write_1h: combine(self.cache_write_1h, other.cache_write_1h),
            cache_read: combine(self.cache_read, other.cache_read),
            web_searches: combine(self.web_searches, other.web_searches),
        }
    }

    #[must_use]
    pub(crate) fn saturating_add(self, other: Self) -> Self {
        self.zip_with(other, u64::saturating_add)
    }

    #[must_use]
    pub fn saturating_sub(self, other: Self) -> Self {
        self.zip_with(other, u64::saturating_sub)
    }
}
