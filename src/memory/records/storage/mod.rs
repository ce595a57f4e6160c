//! Reads sets of records through a cache, and writes them in transactions.

mod cache;
mod record_set;
mod transaction;

pub(crate) use record_set::RecordSet;
pub use transaction::Transaction;
