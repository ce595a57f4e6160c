//! The stored content: the snapshot of the locked files, their copies, and where those are stored.

pub(super) mod copies;
pub(super) mod location;
pub(super) mod snapshot;
