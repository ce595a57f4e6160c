//! Finds an import source, detects its format, and runs the reader of that format.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::source::{ImportSource, SourceFile};
use super::{ExternalTool, clauxton, export, plan, task_master, vibe_harness};

impl ImportSource {
    /// Reads `path`: a file, another tool's directory, or a directory that contains such
    /// directories.
    pub(crate) fn from_path(path: &Path) -> Result<Self> {
        if !path.is_dir() {
            let file = SourceFile::open(path)?;
            return Self::from_file(
                &file.with_context(|| format!("{} does not exist", path.display()))?,
            );
        }
        let mut source = Self::default();
        for tool in ExternalTool::ALL {
            let Some(directory) = find_store(tool, path) else {
                continue;
            };
            match tool {
                ExternalTool::VibeHarness => vibe_harness::read_directory(&directory, &mut source)?,
                ExternalTool::Clauxton => clauxton::read_directory(&directory, &mut source)?,
                ExternalTool::TaskMaster => task_master::read_directory(&directory, &mut source)?,
            }
        }
        ensure!(
            !source.stores.is_empty(),
            "{} contains no vibe-harness/, .clauxton/ or .taskmaster/ data; name the file or directory to import",
            path.display()
        );
        Ok(source)
    }

    /// Parses JSON or YAML. `name` identifies the source in errors.
    pub(crate) fn parse(name: &str, text: &str) -> Result<Self> {
        Self::from_file(&SourceFile::parse(name, text)?)
    }

    pub(crate) fn from_json(name: &str, value: Value) -> Result<Self> {
        Self::from_file(&SourceFile::from_json(name, value))
    }

    fn from_file(file: &SourceFile) -> Result<Self> {
        let mut source = Self::default();
        let result = if export::matches_format(file) {
            export::read_file(file, &mut source)
        } else if clauxton::matches_format(file) {
            clauxton::read_file(file, &mut source)
        } else if task_master::matches_format(file) {
            task_master::read_file(file, &mut source)
        } else if vibe_harness::matches_format(file) {
            vibe_harness::read_file(file, &mut source)
        } else {
            plan::read_file(file, &mut source)
        };
        result.with_context(|| format!("cannot import {}", file.name))?;
        Ok(source)
    }
}

/// Returns the directory with the data of `tool`: its subdirectory, or `directory` itself.
fn find_store(tool: ExternalTool, directory: &Path) -> Option<PathBuf> {
    let candidates = [
        directory.join(tool.get_directory_name()),
        directory.to_owned(),
    ];
    candidates
        .into_iter()
        .find(|candidate| tool.has_data_in(candidate))
}
