//! Turns an empty directory into a working project: creates it and starts the client in it. No
//! file is overwritten.

mod adopt;
mod create;
mod files;
pub(crate) mod intent;
pub(crate) mod session;

pub(crate) use adopt::adopt_directory;
pub(crate) use create::create_project;
pub(crate) use create::{
    CreateOptions, CreationReport, TargetDirectory, enable_session_commits,
    find_available_directory, resolve_target_directory,
};
pub(crate) use files::{Scaffold, escape_markdown};

pub(crate) use super::ProjectOrigin;
