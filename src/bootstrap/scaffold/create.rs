//! Chooses a directory for a new project, and creates the project.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::files::{Scaffold, add_skills};
use crate::claude::ConfigDirectory;
use crate::claude::settings::SettingsScope;
use crate::git::{Checkout, CommitId};
use crate::project::trust::{TrustRequest, TrustStore, TrustedSetting};
use crate::project::{Project, registry};
use crate::setup::config_editing::ConfigFile;
use crate::setup::init::StarterFile;
use crate::setup::install::{self, InstallTarget, OptionalComponents, WriteMode};
use crate::setup::skills;
use crate::util::{files, paths, text};

const DEFAULT_PROJECT_NAME: &str = "untitled-project";
/// Metadata files that file managers create. A directory with only these counts as empty.
const OS_METADATA_FILES: [&str; 3] = [".DS_Store", "Thumbs.db", "desktop.ini"];

pub(crate) enum TargetDirectory {
    Existing(Box<Project>),
    /// A directory that is empty or does not exist yet.
    Vacant(PathBuf),
}

/// The options for creating a project.
#[derive(Clone, Copy)]
pub(crate) struct CreateOptions<'a> {
    pub config_directory: &'a ConfigDirectory,
    pub should_commit_sessions: bool,
    pub mode: WriteMode,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct CreationReport {
    pub files: Vec<StarterFile>,
    pub commit: Option<CommitId>,
    /// Notices for the user, one sentence each.
    pub notes: Vec<String>,
}

/// Returns the target of `new`: the directory `name`, or else an unused directory in `cwd`.
pub(crate) fn resolve_target_directory(
    config_directory: &ConfigDirectory,
    cwd: &Path,
    name: Option<&Path>,
) -> Result<TargetDirectory> {
    let Some(name) = name else {
        return Ok(TargetDirectory::Vacant(find_available_directory(
            cwd,
            DEFAULT_PROJECT_NAME,
            |_| false,
        )));
    };
    let root = paths::resolve_path(&cwd.join(name));
    if let Some(project) = Project::find_containing_resolved(config_directory, &root)
        .filter(|project| project.root() == root)
    {
        return Ok(TargetDirectory::Existing(Box::new(project)));
    }
    let displayed = text::to_single_line(&root.display().to_string());
    let mut entries = match fs::read_dir(&root) {
        Err(_) if root.symlink_metadata().is_err() => return Ok(TargetDirectory::Vacant(root)),
        Err(_) if !root.is_dir() => bail!("{displayed} is not a directory; choose another name"),
        other => other.with_context(|| format!("cannot read {displayed}"))?,
    };
    let is_metadata = |entry: fs::DirEntry| {
        OS_METADATA_FILES
            .iter()
            .any(|name| entry.file_name() == *name)
    };
    let is_empty = entries.all(|entry| entry.is_ok_and(is_metadata));
    ensure!(
        is_empty,
        "{displayed} is not empty and is not a project; run `vibe-hooks init --full` there to adopt \
         it, which overwrites nothing"
    );
    Ok(TargetDirectory::Vacant(root))
}

/// Returns the first of `name`, `name-2`, `name-3`… in `parent` that does not exist or satisfies
/// `is_reusable`.
pub(crate) fn find_available_directory(
    parent: &Path,
    name: &str,
    is_reusable: impl Fn(&Path) -> bool,
) -> PathBuf {
    let parent = paths::resolve_path(parent);
    let available = text::find_available_name(name, |candidate| {
        let directory = parent.join(candidate);
        directory.symlink_metadata().is_err() || is_reusable(&directory)
    });
    parent.join(available)
}

/// Makes `root` a repository and a project, calls `populate` to add content, and commits the new
/// files. Existing files are neither changed nor committed. A new directory is accessible to its
/// owner only, and is removed on failure.
pub(crate) fn create_project(
    options: CreateOptions,
    root: &Path,
    scaffold: &Scaffold,
    populate: impl FnOnce(&Project) -> Result<()>,
) -> Result<CreationReport> {
    if options.mode == WriteMode::DryRun {
        return write_project_files(options, root, scaffold);
    }
    let is_new = root.symlink_metadata().is_err();
    if is_new {
        let create_directory = || {
            fs::create_dir_all(root.parent().unwrap_or(root))?;
            let builder = &mut fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
            builder.create(root)
        };
        create_directory().with_context(|| format!("cannot create {}", root.display()))?;
    }
    let build = || {
        let checkout =
            Checkout::from_root(root).map_or_else(|| Checkout::init_repository(root), Ok)?;
        let existing_paths = checkout.list_uncommitted_paths()?;
        let mut report = write_project_files(options, root, scaffold)?;
        let project = Project::from_root(options.config_directory, root);
        if options.should_commit_sessions {
            enable_session_commits(&project)?;
        }
        populate(&project)?;
        let current_paths = checkout.list_uncommitted_paths()?;
        let new_paths: Vec<_> = current_paths.difference(&existing_paths).cloned().collect();
        report.commit = checkout.commit_snapshot(&new_paths, "Start the project")?;
        registry::register_project(&project)?;
        Ok(report)
    };
    let result = build();
    if result.is_err() && is_new {
        let _ = fs::remove_dir_all(root);
    }
    result
}

/// Configures `project` to commit transcripts under `sessions/`. The user requested this, so the
/// setting is also trusted; no other request of the project is.
pub(crate) fn enable_session_commits(project: &Project) -> Result<()> {
    ConfigFile::from_project(project).set_value("sessions.store", &["branch".to_owned()])?;
    TrustStore::add_grant(project, TrustRequest::Setting(TrustedSetting::BranchStore))
}

fn write_project_files(
    options: CreateOptions,
    root: &Path,
    scaffold: &Scaffold,
) -> Result<CreationReport> {
    let mut files = scaffold.write_missing_files(options.config_directory, root, options.mode)?;
    files.extend(add_skills(
        root,
        skills::iter_project_skills(),
        options.mode,
    )?);
    let mut report = CreationReport {
        files,
        ..CreationReport::default()
    };
    install_local_hooks(options, root, &mut report)?;
    if let Some(outer) = root.parent().and_then(Checkout::find_containing) {
        let outer = outer.root.display();
        let note = format!("this is a repository of its own inside the one at {outer}");
        report.notes.push(note);
    }
    Ok(report)
}

/// Installs the hooks in the project's local settings if the user has none installed, because scope
/// and transcripts depend on them. The user's settings are not changed.
fn install_local_hooks(
    options: CreateOptions,
    root: &Path,
    report: &mut CreationReport,
) -> Result<()> {
    let target = InstallTarget {
        config_directory: options.config_directory.clone(),
        directory: root.to_owned(),
        scope: SettingsScope::Local,
    };
    let path = target.get_settings_path();
    if crate::setup::init::has_hooks(&target) || files::read_bytes(&path, u64::MAX)?.is_some() {
        return Ok(());
    }
    let main_skills = add_skills(root, skills::iter_main_skills(), options.mode)?;
    report.files.extend(main_skills);
    if options.mode == WriteMode::Write {
        install::install_components(&target, OptionalComponents::default(), options.mode)?;
        let checkout = Checkout::from_root(root).expect("the repository is made first");
        checkout.exclude_paths(&[".claude/settings.local.json".to_owned()])?;
    }
    report.files.push(StarterFile {
        path,
        is_created: true,
    });
    let note = "the hooks are wired for this project only; `vibe-hooks install` covers all";
    report.notes.push(note.to_owned());
    Ok(())
}
