//! Starting a project: scaffolding, intake of existing files, and replication of a paper.
//!
//! `scaffold` and `intake` do not import each other. All that they share is defined here: the
//! project's origin file, the directory for the user's material, and the prefix of generated
//! prompts.

pub(crate) mod intake;
mod origin;
pub(crate) mod replicate;
pub(crate) mod scaffold;

pub(crate) use origin::ProjectOrigin;

/// The directory for the material that the user supplies.
const DATA_LAKE: &str = "data_lake";

/// The prefix of every generated prompt, by which the intake distinguishes them from the user's
/// messages.
const GENERATED_PROMPT_PREFIX: &str = "[vibe-hooks]";
