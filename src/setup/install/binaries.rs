//! Chooses the directory from which the client runs the vibe-hooks executables.
//!
//! A package manager's directory is registered directly, so that an upgrade takes effect
//! immediately. Any other directory may be a build output or versioned, and so may disappear: its
//! executables are copied to the data directory, and [`find_newer_build`] detects outdated
//! copies.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, io, iter};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::login_service::LoginService;
use super::{ChangeEffect, InstallChange, InstallReport, InstallTarget, WriteMode, manifest};
use crate::claude::ConfigDirectory;
use crate::claude::hook_registration::{CLI_NAME, get_executable_path};
use crate::claude::settings::{self, SettingsScope};
use crate::project::Hook;

use crate::util::state_file::{self, StoredState};
use crate::util::{files, paths};

const SYSTEM_DIRECTORIES: [&str; 4] = [
    "/usr/bin",
    "/usr/local/bin",
    "/opt/homebrew/bin",
    "/home/linuxbrew/.linuxbrew/bin",
];
const COPIES_DESCRIPTION: &str = "copies of the executables";

/// The directory from which the executables were copied.
#[derive(Default, Serialize, Deserialize)]
struct CopyOrigin(Option<PathBuf>);

impl StoredState for CopyOrigin {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

pub(crate) struct InstallExecutables {
    /// The directory of the running `vibe-hooks`.
    source: PathBuf,
    /// The directory to register.
    install_directory: PathBuf,
    must_copy: bool,
}

impl InstallExecutables {
    pub(crate) fn locate_executables(config_directory: &ConfigDirectory) -> Result<Self> {
        let running = env::current_exe().context("cannot find the running vibe-hooks")?;
        let source = paths::resolve_path(&running).with_file_name("");
        let contains_this_build = |directory: &PathBuf| {
            let resolve_path =
                |directory, name| paths::resolve_path(&get_executable_path(directory, name));
            iter_executable_names()
                .all(|name| resolve_path(directory, name) == resolve_path(&source, name))
        };
        let mut directories =
            iter_package_directories().chain([get_copies_directory(config_directory)]);
        let existing_directory = directories.find(contains_this_build);
        Ok(Self {
            must_copy: existing_directory.is_none(),
            install_directory: existing_directory
                .unwrap_or_else(|| get_copies_directory(config_directory)),
            source,
        })
    }

    pub(crate) fn uses_copies(&self, config_directory: &ConfigDirectory) -> bool {
        self.install_directory == get_copies_directory(config_directory)
    }

    /// Copies the executables if necessary, and returns the directory to register.
    pub(crate) fn ensure_installed(
        &self,
        mode: WriteMode,
        report: &mut InstallReport,
    ) -> Result<PathBuf> {
        for name in iter_executable_names() {
            let path = get_executable_path(&self.source, name);
            ensure!(
                path.is_file(),
                "{} is missing; install all the executables, as `cargo install --locked --path .` does",
                path.display()
            );
        }
        ensure!(
            self.install_directory.to_str().is_some(),
            "cannot name {} in JSON, because it is not UTF-8",
            self.install_directory.display()
        );
        if self.must_copy {
            report.changes.push(self.copy_executables(mode)?);
        }
        Ok(self.install_directory.clone())
    }

    fn copy_executables(&self, mode: WriteMode) -> Result<InstallChange> {
        let pairs = iter_executable_names().map(|name| {
            [&self.source, &self.install_directory]
                .map(|directory| get_executable_path(directory, name))
        });
        let outdated: Vec<_> = pairs
            .filter(|[from, to]| read_fingerprint(from) != read_fingerprint(to))
            .collect();
        let effect = if outdated.is_empty() {
            ChangeEffect::Unchanged
        } else if self.install_directory.exists() {
            ChangeEffect::Updated
        } else {
            ChangeEffect::Added
        };
        if mode == WriteMode::Write {
            state_file::update_state(
                &get_origin_path(&self.install_directory),
                |origin: &mut CopyOrigin| {
                    origin.0 = self.source.to_str().map(PathBuf::from);
                    outdated.iter().try_for_each(|[from, to]| {
                        copy_atomically(&self.install_directory, from, to)
                            .with_context(|| format!("cannot write {}", to.display()))
                    })
                },
            )?;
        }
        Ok(InstallChange {
            description: COPIES_DESCRIPTION.to_owned(),
            path: self.install_directory.clone(),
            effect,
        })
    }
}

/// Returns the `vibe-hooks` of a newer build if the hooks run from copies. Without copies, this
/// costs one `stat`.
pub(super) fn find_newer_build(config_directory: &ConfigDirectory) -> Option<PathBuf> {
    let copies = get_copies_directory(config_directory);
    let copy_fingerprint = read_fingerprint(&get_executable_path(&copies, CLI_NAME))?;
    let CopyOrigin(origin) = state_file::load_state(&get_origin_path(&copies)).ok()?;
    if let Some(directory) = origin {
        let original = get_executable_path(&directory, CLI_NAME);
        if read_fingerprint(&original).is_some_and(|fingerprint| fingerprint != copy_fingerprint) {
            return Some(original);
        }
    }
    let on_path = which::which(CLI_NAME).ok()?;
    let is_newer = read_fingerprint(&on_path)? > copy_fingerprint;
    is_newer.then_some(on_path)
}

/// Removes the copies unless a remaining installation still references them.
pub(crate) fn remove_unused_copies(
    target: &InstallTarget,
    mode: WriteMode,
    report: &mut InstallReport,
) -> Result<()> {
    let copies = get_copies_directory(&target.config_directory);
    if !copies.exists() {
        return Ok(());
    }
    let mut referencing_files = manifest::list_installed_files(&target.config_directory)?;
    referencing_files.extend(target.iter_scopes().map(|other| other.get_settings_path()));
    referencing_files
        .extend(LoginService::load(&target.config_directory)?.map(|service| service.file));
    if mode == WriteMode::DryRun {
        let changes = report.changes.iter();
        let changed: Vec<_> = changes
            .filter(|change| change.effect != ChangeEffect::Unchanged)
            .collect();
        referencing_files.retain(|file| changed.iter().all(|change| change.path != *file));
    }
    // However JSON or a shell quotes the rest of the path, its suffix has one of two spellings.
    let references_copies = |file: &PathBuf| match settings::read_settings_text(file) {
        Ok(text) => text.is_some_and(|text| text.replace(r"\\", "/").contains("vibe-hooks/bin/")),
        Err(_) => true,
    };
    if referencing_files.iter().any(references_copies) {
        return Ok(());
    }
    if mode == WriteMode::Write {
        fs::remove_dir_all(&copies)
            .with_context(|| format!("cannot remove {}", copies.display()))?;
        manifest::remove_if_empty(&target.config_directory.get_data_directory());
    }
    report.changes.push(InstallChange {
        description: COPIES_DESCRIPTION.to_owned(),
        path: copies,
        effect: ChangeEffect::Removed,
    });
    Ok(())
}

/// Returns `true` if `command` is `hook` in a directory that `install` would register or is running
/// from.
pub(crate) fn is_trusted_executable(
    config_directory: &ConfigDirectory,
    hook: Hook,
    command: &Path,
) -> bool {
    let running =
        InstallExecutables::locate_executables(config_directory).map(|location| location.source);
    let mut directories = iter_package_directories()
        .chain([get_copies_directory(config_directory)])
        .chain(running);
    directories.any(|directory| get_executable_path(&directory, hook.as_str()) == command)
}

/// Returns a warning with the consequence if `vibe-hooks` is not on PATH, or `None` if it is.
pub(crate) fn describe_missing_path_entry(scope: SettingsScope) -> Option<String> {
    let consequence = match scope {
        SettingsScope::Project => "the project's hooks do nothing on this machine",
        SettingsScope::User | SettingsScope::Local => {
            "the agent cannot run the commands that the hooks suggest"
        }
    };
    let is_missing = which::which(CLI_NAME).is_err();
    is_missing
        .then(|| format!("vibe-hooks is not on PATH, so {consequence}; add its directory to PATH"))
}

fn iter_executable_names() -> impl Iterator<Item = &'static str> {
    // The CLI comes last, so that an interrupted update still looks outdated.
    Hook::ALL.iter().map(|hook| hook.as_str()).chain([CLI_NAME])
}

/// Returns the directories in which package managers keep a program at a stable path across
/// upgrades.
fn iter_package_directories() -> impl Iterator<Item = PathBuf> {
    let cargo = env::var_os("CARGO_HOME").map(|cargo_home| Path::new(&cargo_home).join("bin"));
    let in_home = env::home_dir().into_iter().flat_map(|home| {
        [".cargo", ".local", ".nix-profile"].map(|root| home.join(root).join("bin"))
    });
    let directories = iter::chain(cargo, in_home).chain(SYSTEM_DIRECTORIES.map(PathBuf::from));
    directories.filter(|directory| directory.is_absolute())
}

fn get_copies_directory(config_directory: &ConfigDirectory) -> PathBuf {
    config_directory.get_data_directory().join("bin")
}

fn get_origin_path(copies: &Path) -> PathBuf {
    copies.join("origin.json")
}

/// Returns the modification time and size, which identify a build. A copy has the same values as
/// its original.
fn read_fingerprint(path: &Path) -> Option<(u64, u64)> {
    let metadata = path.metadata().ok()?;
    let modified = metadata.modified().ok()?;
    let modified = modified.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    Some((modified.as_secs(), metadata.len()))
}

/// Replaces `to` atomically, so that a running or starting hook is not affected.
fn copy_atomically(directory: &Path, from: &Path, to: &Path) -> io::Result<()> {
    files::create_private_directory(directory)?;
    let mut original = File::open(from)?;
    let metadata = original.metadata()?;
    let mut copy = tempfile::NamedTempFile::new_in(directory)?;
    io::copy(&mut original, copy.as_file_mut())?;
    copy.as_file().set_permissions(metadata.permissions())?;
    copy.as_file().set_modified(metadata.modified()?)?;
    Ok(copy.into_temp_path().persist(to)?)
}
