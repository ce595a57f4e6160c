//! Starts the replication of a paper: looks it up, fetches its source, and creates a project with a
//! plan.
//!
//! All fetched content is untrusted. It is stored in one ignored directory, is never run, and
//! appears in generated files only as quoted text.

mod assets;
pub(crate) mod batch;
mod material;
mod paper;
mod plan;
mod reference;
pub(crate) mod scan;
mod services;
mod unpack;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

pub(crate) use material::TARGET_DIRECTORY;
pub(crate) use paper::{Paper, ReplicationStatus};
pub(crate) use reference::PaperReference;
pub(crate) use services::{DownloadEvent, PaperServices};

use crate::bootstrap::scaffold::{self, CreateOptions, CreationReport, TargetDirectory};
use crate::project::Project;
use crate::setup::install::WriteMode;
use crate::util::time::{DateTime, Utc};
use crate::util::{markdown, paths, text};

const MAX_NAME_WORDS: usize = 8;
const MAX_NAME_BYTES: usize = 80;

#[derive(Debug, Serialize)]
pub(crate) struct Replication {
    pub root: PathBuf,
    pub paper: Paper,
    /// `None` if the project already existed.
    #[serde(skip)]
    pub created: Option<CreationReport>,
    #[serde(flatten)]
    pub fetched: FetchReport,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct FetchReport {
    /// The files saved to [`TARGET_DIRECTORY`].
    pub saved: Vec<String>,
    pub warnings: Vec<String>,
    /// The reason why the paper itself could not be fetched.
    pub failure: Option<String>,
}

/// The location of a new replication.
#[derive(Clone, Copy)]
pub(crate) enum ReplicationDestination<'a> {
    /// A new subdirectory of this directory, named after the title.
    Under(&'a Path),
    Exact(&'a Path),
}

/// Creates the project, or finds the paper's existing one. If the lookup fails, nothing is created;
/// if only the download fails, the project is created without the files.
pub(crate) fn start_replication(
    reference: &PaperReference,
    destination: ReplicationDestination,
    options: CreateOptions,
    services: &PaperServices,
    now: DateTime<Utc>,
) -> Result<Replication> {
    let (paper, assets) = services.look_up_paper(reference)?;
    let has_same_paper = |root: &Path| matches!(Paper::load(root), Ok(Some(existing)) if existing.is_same_paper(&paper));
    let root = match (reference, destination) {
        (PaperReference::Directory(root), _) => paths::resolve_path(root),
        (_, ReplicationDestination::Under(parent)) => scaffold::find_available_directory(
            parent,
            &format_directory_name(&paper),
            has_same_paper,
        ),
        (_, ReplicationDestination::Exact(root)) if has_same_paper(root) => {
            paths::resolve_path(root)
        }
        (_, ReplicationDestination::Exact(root)) => {
            match scaffold::resolve_target_directory(options.config_directory, root, Some(root))? {
                TargetDirectory::Vacant(root) => root,
                TargetDirectory::Existing(_) => bail!(
                    "{} is another project; choose another directory",
                    root.display()
                ),
            }
        }
    };
    let (paper, created) = match Paper::load(&root)? {
        Some(paper) => (paper, None),
        None => {
            let supplied_papers = material::list_supplied_papers(&root);
            let populate =
                |project: &Project| plan::populate_project(project, &supplied_papers, now);
            let created = scaffold::create_project(
                options,
                &root,
                &plan::build_scaffold(&paper, now)?,
                populate,
            )?;
            (paper, Some(created))
        }
    };
    let fetched = match options.mode {
        WriteMode::Write => assets.save_all(&root, services)?,
        WriteMode::DryRun => FetchReport::default(),
    };
    Ok(Replication {
        root,
        paper,
        created,
        fetched,
    })
}

/// Fetches the missing files of the paper at `root`. A cloned `paper.json` may name any host, so a
/// plain URL is accepted only as `explicit_reference`.
pub(crate) fn fetch_paper_files(
    root: &Path,
    explicit_reference: Option<PaperReference>,
    services: &PaperServices,
) -> Result<FetchReport> {
    let load_recorded_reference = || {
        let paper = Paper::load_required(root)?;
        let recorded = paper
            .get_reference()
            .context("paper.json names no source; give the paper's URL or file")?;
        match PaperReference::parse(&recorded, root)? {
            PaperReference::Url(url) => bail!(
                "paper.json names a web address; if you trust it, run: vibe-hooks replicate fetch {}",
                shlex::try_quote(&text::to_single_line(&url))?
            ),
            PaperReference::File(_) | PaperReference::Directory(_) => {
                bail!("give the paper's URL or file")
            }
            identifier => Ok(identifier),
        }
    };
    let reference = explicit_reference.map_or_else(load_recorded_reference, Ok)?;
    ensure!(
        !matches!(reference, PaperReference::Directory(_)),
        "give the paper's id, URL or file, not a directory"
    );
    let (_, assets) = services.look_up_paper(&reference)?;
    assets.save_all(root, services)
}

/// Returns the root of the replication that contains `cwd`.
pub(crate) fn find_root(cwd: &Path) -> Result<PathBuf> {
    let root = cwd
        .ancestors()
        .find(|ancestor| ancestor.join(Paper::FILE).is_file());
    root.map(Path::to_owned)
        .context("there is no paper.json here or above; start with `vibe-hooks replicate REF`")
}

fn format_directory_name(paper: &Paper) -> String {
    let mut words = markdown::split_lowercase_words(&paper.title.replace(['\'', '’'], ""));
    words.truncate(MAX_NAME_WORDS);
    let name = if words.is_empty() {
        "paper".to_owned()
    } else {
        words.join("-")
    };
    format!(
        "replicating-{}",
        name[..name.floor_char_boundary(MAX_NAME_BYTES)].trim_end_matches('-')
    )
}
