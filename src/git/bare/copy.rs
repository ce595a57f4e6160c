//! Copying objects between two local repositories, with hard links where the file system allows.

use std::fs;

use anyhow::{Context, Result};

use super::{BareRepository, Id};
use crate::util::files;

impl BareRepository {
    /// Returns the commits after `ancestor` up to `tip`, or all up to `tip` if `ancestor` is `None`.
    /// Returns `None` if `ancestor` is not in the history of `tip`.
    pub(crate) fn find_commits_after(
        &self,
        ancestor: Option<Id>,
        tip: Id,
    ) -> Result<Option<Vec<Id>>> {
        let mut commits = Vec::new();
        let mut next = Some(tip);
        while next != ancestor {
            let Some(id) = next else {
                return Ok(None);
            };
            commits.push(id);
            next = self.read_commit(id)?.parent;
        }
        Ok(Some(commits))
    }

    /// Returns `tree` and its blobs.
    pub(crate) fn list_tree_objects(&self, tree: Id) -> Result<Vec<Id>> {
        let mut objects = self.read_tree(tree)?;
        objects.push(tree);
        Ok(objects)
    }

    /// Copies the object `id` from `source`. It replaces a loose file, which may be corrupt.
    pub(crate) fn copy_object(&self, source: &Self, id: Id) -> Result<()> {
        let loose_file = source.get_loose_object_path(id);
        if loose_file.exists() {
            let result = self.create_object_file(id, |path| files::link_or_copy(&loose_file, path));
            // A concurrent repack may have removed the file.
            if result.is_ok() || loose_file.exists() {
                return result;
            }
        }
        if self.has_intact_objects(&[id]) {
            return Ok(());
        }
        let objects = source.open_repository()?.odb()?;
        let object = objects
            .read(id)
            .with_context(|| source.format_corruption_error())?;
        self.write_object(object.kind(), object.data())?;
        Ok(())
    }

    /// Copies the packs of `source` into this repository, which no other process may use yet.
    pub(crate) fn copy_packs(&self, source: &Self) -> Result<()> {
        let destination = self.directory.join("objects/pack");
        for entry in fs::read_dir(source.directory.join("objects/pack"))? {
            let name = entry?.file_name();
            let Some(stem) = name.to_str().and_then(|name| name.strip_suffix(".idx")) else {
                continue;
            };
            if !stem.starts_with("pack-") {
                continue;
            }
            for name in [format!("{stem}.pack"), format!("{stem}.idx")] {
                let path = source.directory.join("objects/pack").join(&name);
                match files::link_or_copy(&path, &destination.join(&name)) {
                    // A concurrent repack merged it. Its objects are then copied one by one.
                    Err(error) if files::is_not_found(&error) => break,
                    other => other?,
                }
            }
        }
        Ok(())
    }
}
