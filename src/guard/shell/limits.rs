//! The resource limits of one analysis. They count work instead of time, so a command has the same
//! result on every machine.

use std::cell::Cell;

/// A resource whose use is limited during an analysis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum AnalysisLimit {
    /// Bytes of shell text to parse, nested shells included.
    Length,
    /// Levels of brackets, compound commands, functions, wrappers and nested shells.
    Nesting,
    /// Command substitutions, and opening brackets on one line.
    Brackets,
    /// Simulated commands, counting each loop iteration.
    Steps,
    /// Words that expansions produce.
    Words,
    /// Bytes of text that expansions produce or that are read from files.
    Text,
    /// Directory entries that globs, `find` and recursive copies visit.
    Entries,
    /// Queries to git.
    #[strum(serialize = "questions")]
    GitQueries,
    /// Path lookups, mostly of paths that are then changed.
    Paths,
}

pub(super) const MAX_NESTING: usize = 32;

impl AnalysisLimit {
    const COUNT: usize = Self::Paths as usize + 1;

    pub(crate) fn get_maximum(self) -> usize {
        match self {
            Self::Length => 256 << 10,
            Self::Nesting => MAX_NESTING,
            Self::Brackets => 1_000,
            Self::Steps => 5_000,
            Self::Words | Self::Entries => 20_000,
            Self::Text => 8 << 20,
            Self::GitQueries => 8,
            Self::Paths => 1_500,
        }
    }
}

#[derive(Default)]
pub(super) struct AnalysisBudget {
    counters: [Cell<usize>; AnalysisLimit::COUNT],
    exceeded_limit: Cell<Option<AnalysisLimit>>,
    is_exhausted: Cell<bool>,
}

impl AnalysisBudget {
    /// Adds `amount` to the counter of `limit`. Returns `false` if the counter exceeds the maximum.
    pub(crate) fn try_consume(&self, limit: AnalysisLimit, amount: usize) -> bool {
        let counter = &self.counters[limit as usize];
        counter.set(counter.get().saturating_add(amount));
        let is_within_limit = counter.get() <= limit.get_maximum();
        if !is_within_limit {
            self.is_exhausted.set(true);
            self.record_exceeded_limit(limit);
        }
        is_within_limit
    }

    /// Resets every counter if one is above its limit. Returns `true` if it did.
    pub(crate) fn renew_if_exhausted(&self) -> bool {
        if !self.is_exhausted.replace(false) {
            return false;
        }
        for counter in &self.counters {
            counter.set(0);
        }
        true
    }

    pub(crate) fn record_exceeded_limit(&self, limit: AnalysisLimit) {
        self.exceeded_limit
            .set(self.exceeded_limit.get().or(Some(limit)));
    }

    /// Returns the first limit that was exceeded.
    pub(crate) fn get_exceeded_limit(&self) -> Option<AnalysisLimit> {
        self.exceeded_limit.get()
    }
}
