//! All code that depends on Claude Code's formats. The rest of the library uses plain types.

pub mod client;
mod config_directory;
pub mod env;
pub(crate) mod excerpt;
pub(crate) mod headless;
pub(crate) mod hook;
pub(crate) mod hook_registration;
pub(crate) mod launch;
pub(crate) mod liveness;
mod notification;
mod payload;
mod response;
pub mod settings;
pub mod skills;
pub(crate) mod transcript;
pub mod usage;
mod version;

pub use config_directory::ConfigDirectory;
pub(crate) use payload::{
    BackgroundTask, HookEvent, MAX_PAYLOAD_BYTES, SKILL_COMMAND_EVENT, StartSource,
    TextReplacement, ToolAction, ToolCall,
};
pub use payload::{Payload, SessionId, ShellDialect};
pub(crate) use response::{HookDecision, HookResponse};
pub(crate) use version::ClientVersion;
