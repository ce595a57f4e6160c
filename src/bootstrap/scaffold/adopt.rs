//! Makes a project from a directory that already has content.

use std::path::Path;

use anyhow::Result;

use super::files::{self, Scaffold};
use crate::bootstrap::ProjectOrigin;
use crate::claude::ConfigDirectory;
use crate::git::Checkout;
use crate::project::{Project, registry};
use crate::setup::init::StarterFile;
use crate::setup::install::WriteMode;
use crate::setup::skills;
use crate::util::paths;
use crate::util::time::{DateTime, Utc};

#[derive(Debug)]
pub(crate) struct AdoptionReport {
    pub files: Vec<StarterFile>,
    pub is_from_cleanvibe: bool,
}

/// Adds the phase file and the config and, if `is_full`, everything else that `new` creates.
/// cleanvibe's metadata is carried over. No existing file is changed, and nothing is committed.
pub(crate) fn adopt_directory(
    config_directory: &ConfigDirectory,
    directory: &Path,
    is_full: bool,
    mode: WriteMode,
    now: DateTime<Utc>,
) -> Result<AdoptionReport> {
    let root = paths::resolve_path(directory);
    let inherited = ProjectOrigin::from_cleanvibe(&root, now)?;
    let is_from_cleanvibe = inherited.is_some();
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let scaffold = match inherited {
        _ if is_full => Scaffold::new(
            &name,
            &inherited.unwrap_or_else(|| detect_origin(&root, now)),
        )?,
        Some(origin) => Scaffold::new_empty().with_file(ProjectOrigin::FILE, origin.to_text()?),
        None => Scaffold::new_empty(),
    };
    let mut files = scaffold.write_missing_files(config_directory, &root, mode)?;
    if is_full {
        files.extend(files::add_skills(
            &root,
            skills::iter_project_skills(),
            mode,
        )?);
        if Checkout::find_containing(&root).is_none() {
            if mode == WriteMode::Write {
                Checkout::init_repository(&root)?;
            }
            files.push(StarterFile {
                path: root.join(".git"),
                is_created: true,
            });
        }
    }
    if mode == WriteMode::Write {
        registry::register_project(&Project::from_root(config_directory, &root))?;
    }
    Ok(AdoptionReport {
        files,
        is_from_cleanvibe,
    })
}

fn detect_origin(root: &Path, now: DateTime<Utc>) -> ProjectOrigin {
    let mut origin = ProjectOrigin::new(true, now);
    origin.has_history = Checkout::find_containing(root)
        .is_some_and(|checkout| checkout.resolve_commit("HEAD").is_some());
    origin
}
