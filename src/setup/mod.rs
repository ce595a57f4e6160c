//! Installing, configuring and diagnosing vibe-hooks.

pub(crate) mod autostart;
pub(crate) mod config_editing;
pub mod doctor;
pub(crate) mod init;
pub mod install;
pub(crate) mod projects;
pub(crate) mod purge;
pub mod skills;
pub(crate) mod status;
