//! File, path, process, time and HTTP utilities, with the guarantees that higher layers rely on.

pub(crate) mod background_deletion;
pub(crate) mod checksummed;
pub(crate) mod disk_cache;
pub mod files;
pub(crate) mod glob;
pub(crate) mod http;
pub(crate) mod jsonl;
pub mod markdown;
pub(crate) mod memory_cache;
pub mod paths;
pub mod process;
pub(crate) mod retry;
pub(crate) mod state_file;
pub mod text;
pub mod time;
