//! `vibe-hooks replicate REF` and `vibe-hooks replicate --batch FILE`

use std::path::{Path, PathBuf};

use anstream::{eprintln, println};
use anyhow::Result;
use serde::Serialize;

use super::print::print_fetch_report;
use crate::bootstrap::replicate::batch::{self, BatchItem};
use crate::bootstrap::replicate::{
    self, PaperReference, PaperServices, Replication, ReplicationDestination, TARGET_DIRECTORY,
};
use crate::bootstrap::scaffold::session::SessionPurpose;
use crate::claude::launch::InteractiveLaunch;
use crate::cli::start::StartArgs;
use crate::cli::{CliOutcome, CommandContext, output};
use crate::project::Project;
use crate::project::config::new::NewProjectConfig;
use crate::util::text;
use crate::util::time::Utc;

/// The inputs that the replications of one invocation share.
pub(super) struct ReplicationCreator<'a> {
    pub options: &'a StartArgs,
    pub settings: NewProjectConfig,
    pub parent_directory: PathBuf,
    pub services: &'a PaperServices<'a>,
    pub context: &'a CommandContext,
}

#[derive(Serialize)]
struct ReplicationOutput {
    #[serde(flatten)]
    replication: Replication,
    #[serde(rename = "created")]
    is_created: bool,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct SingleOutput {
    #[serde(flatten)]
    replication: ReplicationOutput,
    /// The client's arguments, or `None` if it is not started.
    launch: Option<Vec<String>>,
}

#[derive(Serialize)]
struct BatchItemOutput<'a> {
    #[serde(flatten)]
    outcome: BatchOutcome,
    #[serde(rename = "ref")]
    reference: &'a str,
}

#[derive(Serialize)]
#[serde(untagged)]
enum BatchOutcome {
    Started(Box<ReplicationOutput>),
    Failed { failure: String },
}

impl ReplicationCreator<'_> {
    /// Creates the replication of the paper `input`, and opens a session in it.
    pub(super) fn run_single(&self, input: &str) -> Result<CliOutcome> {
        let reference = match PaperReference::parse(input, &self.context.cwd)? {
            PaperReference::Directory(path) if !path.exists() => {
                PaperReference::Directory(self.parent_directory.join(input.trim()))
            }
            other => other,
        };
        let replication = self.create_replication(&reference, None)?;
        let project = Project::from_root(&self.context.config_directory, &replication.root);
        // The client is not started without the paper, because the agent would have nothing to do.
        let has_paper = replication.fetched.failure.is_none();
        let launch = if has_paper {
            self.options
                .build_launch_options(&project, SessionPurpose::Replication, &self.settings)
        } else {
            None
        };
        if self.options.json {
            output::print_json(&SingleOutput {
                replication: ReplicationOutput::new(replication),
                launch: launch.as_ref().map(InteractiveLaunch::build_arguments),
            })?;
        }
        if !has_paper {
            return Ok(CliOutcome::Findings);
        }
        self.options.open_session(&project, launch, &self.settings)
    }

    /// Creates a replication for each item of `file`. One paper's failure does not stop the others.
    pub(super) fn run_batch(&self, file: &Path) -> Result<CliOutcome> {
        let items = batch::read_batch_file(&self.context.cwd.join(file))?;
        let mut results = Vec::new();
        for (item, number) in items.iter().zip(1..) {
            eprintln!(
                "[{number}/{}] {}",
                items.len(),
                text::to_single_line(&item.input)
            );
            let outcome = match self.create_from_item(item) {
                Ok(replication) => {
                    BatchOutcome::Started(Box::new(ReplicationOutput::new(replication)))
                }
                Err(error) => {
                    output::print_error(&error);
                    BatchOutcome::Failed {
                        failure: format!("{error:#}"),
                    }
                }
            };
            results.push(BatchItemOutput {
                outcome,
                reference: &item.input,
            });
        }
        let failed_count = results
            .iter()
            .filter(|result| result.outcome.has_failed())
            .count();
        output::print_result(self.options.json, &results, |results| {
            println!(
                "{} done, {failed_count} failed",
                results.len() - failed_count
            )
        })?;
        Ok(CliOutcome::from_findings(failed_count > 0))
    }

    fn create_from_item(&self, item: &BatchItem) -> Result<Replication> {
        let reference = item.parse_reference(&self.context.cwd)?;
        let path = item
            .path
            .as_ref()
            .map(|path| self.parent_directory.join(path));
        self.create_replication(&reference, path.as_deref())
    }

    /// Creates the replication at `path`, or else in a new directory under `parent_directory`.
    fn create_replication(
        &self,
        reference: &PaperReference,
        path: Option<&Path>,
    ) -> Result<Replication> {
        let destination = match path {
            Some(path) => ReplicationDestination::Exact(path),
            None => ReplicationDestination::Under(&self.parent_directory),
        };
        let create_options = self
            .options
            .build_create_options(self.context, &self.settings);
        let replication = replicate::start_replication(
            reference,
            destination,
            create_options,
            self.services,
            Utc::now(),
        )?;
        let project = Project::from_root(&self.context.config_directory, &replication.root);
        let is_new = replication.created.is_some();
        self.options.apply_explicit_flags(&project, is_new)?;
        if !self.options.json {
            self.options
                .print_summary(&replication.root, replication.created.as_ref());
            print_fetch_report(&replication.fetched);
            if is_new && matches!(reference, PaperReference::Directory(_)) {
                println!(
                    "That was taken as a folder, so nothing was fetched. Put the paper in {TARGET_DIRECTORY}/."
                );
            }
        }
        Ok(replication)
    }
}

impl ReplicationOutput {
    fn new(replication: Replication) -> Self {
        let created = replication.created.as_ref();
        Self {
            is_created: created.is_some(),
            notes: created.map_or_else(Vec::new, |report| report.notes.clone()),
            replication,
        }
    }
}

impl BatchOutcome {
    fn has_failed(&self) -> bool {
        match self {
            Self::Started(output) => output.replication.fetched.failure.is_some(),
            Self::Failed { .. } => true,
        }
    }
}
