//! Calls that are dangerous regardless of the phase's locks. Program handlers detect most hazards;
//! this module detects those that depend on the project's location.

use std::path::{Path, PathBuf};

use super::{PathEffect, ShellAnalysis, UNKNOWN};
use crate::project::Project;
use crate::project::config::hazards::HazardKind;
use crate::util::paths::resolve_path;
use crate::util::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Hazard {
    pub kind: HazardKind,
    /// A verb phrase that completes the sentence "This call ...".
    pub description: String,
}

/// The files whose uncommitted content one git command destroys.
#[derive(PartialEq, Eq, Hash)]
pub struct Discard {
    pub(super) subcommand: String,
    /// The top of the work tree, to which `paths` are relative.
    pub root: PathBuf,
    pub paths: Vec<String>,
    /// The staged content of `paths` remains.
    pub keeps_index: bool,
}

impl Discard {
    fn to_hazard(&self) -> Option<Hazard> {
        let subcommand = &self.subcommand;
        let paths = text::format_list(&self.paths, 5);
        (!self.paths.is_empty()).then(|| Hazard {
            kind: HazardKind::DiscardWork,
            description: format!("destroys uncommitted work with git {subcommand}: {paths}"),
        })
    }
}

impl ShellAnalysis {
    /// Returns `false` if [`ShellAnalysis::find_hazards`] returns nothing for every project.
    pub(crate) fn may_be_hazardous(&self) -> bool {
        !(self.hazards.is_empty()
            && self.wiped_directories.is_empty()
            && self.changes.is_empty()
            && self.discards.is_empty()
            && self.deletions.is_empty())
    }

    /// Returns the hazards of the command for a session in `project`.
    pub(crate) fn find_hazards(&self, project: &Project, user_home: Option<&Path>) -> Vec<Hazard> {
        let wipes = self
            .wiped_directories
            .iter()
            .filter_map(|directory| find_wipe_hazard(project, user_home, directory));
        // Removing a whole `.git` is reported as a wipe, and is allowed for another repository.
        let changes = self.changes.iter().filter(|change| match change.effect {
            PathEffect::RemoveDirectory if change.path.ends_with(".git") => {
                is_git_directory(project, &change.path)
                    && !self.wiped_directories.contains(&change.path)
            }
            PathEffect::Attributes { is_same_mode } => {
                !is_same_mode && !is_private_key(&change.path)
            }
            _ => true,
        });
        let writes = changes.filter_map(|change| find_write_hazard(project, &change.path));
        self.hazards
            .iter()
            .cloned()
            .chain(self.discards.iter().filter_map(Discard::to_hazard))
            .chain(wipes)
            .chain(writes)
            .chain(self.find_lost_records(project))
            .chain(self.find_lost_worktree(project))
            .collect()
    }
}

/// Returns `false` if [`find_write_hazard`] returns `None` for `file` in every project.
pub(crate) fn may_have_write_hazard(file: &Path) -> bool {
    let text = file.to_string_lossy();
    text.to_ascii_lowercase().contains(".git") || is_private_key(file) || is_raw_device(&text)
}

/// Returns the hazard of changing the real path `file`, with any tool, for a session in `project`.
pub(crate) fn find_write_hazard(project: &Project, file: &Path) -> Option<Hazard> {
    let is_in_git = |relative_path: &Path| {
        relative_path
            .iter()
            .any(|part| part.eq_ignore_ascii_case(".git"))
    };
    // A new key in a copy of the project or in a test directory overwrites nothing.
    let is_scratch = || {
        !file.starts_with(project.root())
            && !file.iter().any(|component| component == ".ssh")
            && !file.exists()
    };
    if is_user_editable_git_file(file) {
        return None;
    }
    let (kind, description) = if file.strip_prefix(project.root()).is_ok_and(is_in_git)
        || file
            .ancestors()
            .any(|directory| is_git_directory(project, directory))
    {
        (HazardKind::GitInternals, "changes git's own files")
    } else if is_private_key(file) && !is_scratch() {
        (HazardKind::PrivateKeys, "changes a private key")
    } else if file.to_str().is_some_and(is_raw_device) {
        (HazardKind::DeviceWrite, "writes to a device")
    } else {
        return None;
    };
    let display_path = file.trim_prefix(project.root());
    let description = format!("{description}: {}", display_path.display()).replace(UNKNOWN, "*");
    Some(Hazard { kind, description })
}

/// Returns `true` for the files in a git directory that are meant to be edited by hand and that can
/// neither run code nor corrupt the repository.
fn is_user_editable_git_file(file: &Path) -> bool {
    const MESSAGE_FILES: &[&str] = &[
        "description",
        "COMMIT_EDITMSG",
        "MERGE_MSG",
        "SQUASH_MSG",
        "TAG_EDITMSG",
    ];
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_in_git_directory = file
        .parent()
        .is_some_and(|parent| parent.join("HEAD").is_file());
    let is_new_info_directory = name == "info" && !file.exists();
    file.ends_with("info/exclude")
        || is_in_git_directory && (is_new_info_directory || MESSAGE_FILES.contains(&name.as_ref()))
}

fn find_wipe_hazard(
    project: &Project,
    user_home: Option<&Path>,
    directory: &Path,
) -> Option<Hazard> {
    let name = if directory.parent().is_none() {
        "the root folder"
    } else if user_home.is_some_and(|home| resolve_path(home).starts_with(directory)) {
        "the home folder"
    } else if project.root().starts_with(directory)
        || project.get_main_root().starts_with(directory)
    {
        "the whole project"
    } else if is_git_directory(project, directory) {
        "the project's git history"
    } else if directory
        .parent()
        .is_some_and(|parent| parent.parent().is_none())
        && is_system_directory(directory)
    {
        "a system folder"
    } else {
        return None;
    };
    Some(Hazard {
        kind: HazardKind::RecursiveDelete,
        description: format!("deletes {name} ({})", directory.display()),
    })
}

fn is_system_directory(directory: &Path) -> bool {
    const NAMES: &[&str] = &[
        "bin",
        "boot",
        "dev",
        "etc",
        "home",
        "lib",
        "opt",
        "root",
        "sbin",
        "srv",
        "tmp",
        "usr",
        "var",
        "Applications",
        "Library",
        "System",
        "Users",
        "Windows",
        "private",
    ];
    let name = directory.file_name().and_then(|name| name.to_str());
    name.is_some_and(|name| NAMES.contains(&name))
}

fn is_git_directory(project: &Project, directory: &Path) -> bool {
    let checkout = project.checkout();
    checkout.is_some_and(|checkout| {
        directory == checkout.common_directory || directory == checkout.git_directory
    })
}

/// Returns `true` if the name of `file` indicates a private key. `.pem` is also used for
/// certificates, which are usually recognizable by name.
pub(crate) fn is_private_key(file: &Path) -> bool {
    let name = file
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let is_in_directory = |directory| {
        file.parent()
            .is_some_and(|parent| parent.ends_with(directory))
    };
    let is_public = |word| {
        matches!(
            word,
            "pub" | "public" | "cert" | "cacert" | "chain" | "fullchain"
        )
    };
    match extension {
        "key" | "pem" => stem.contains("priv") || !stem.split(['-', '_', '.']).any(is_public),
        "p12" | "pfx" | "p8" | "ppk" | "jks" | "keystore" => true,
        "" if is_in_directory(".ssh") => stem.starts_with("id_") || stem.ends_with("key"),
        "" => ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"]
            .iter()
            .any(|prefix| stem.starts_with(prefix)),
        _ => name == "secring.gpg",
    }
}

/// Returns `true` if `path` names a disk, a partition or memory.
pub(super) fn is_raw_device(path: &str) -> bool {
    const DEVICES: &[&str] = &[
        "sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper/", "dm-", "md", "loop",
        "mem", "kmem", "nbd",
    ];
    let is_disk = |name: &str| DEVICES.iter().any(|device| name.starts_with(device));
    path.strip_prefix("/dev/").is_some_and(is_disk) || path.starts_with(r"\\.\Physical")
}
