//! Detects corruption. A failing disk, or a power failure on a disk that does not honor a sync, can
//! leave loose objects and refs empty or truncated.

use std::path::PathBuf;
use std::{fs, io};

use anyhow::Result;
use flate2::read::ZlibDecoder;
use git2::ObjectType;
use walkdir::WalkDir;

use super::{BareRepository, Id};
use crate::util::paths;

impl BareRepository {
    /// Returns `true` if the commit `tip` and every object reachable from it can be read.
    pub(crate) fn is_intact(&self, tip: Id) -> bool {
        let mut next = Some(tip);
        while let Some(id) = next {
            let Ok(commit) = self.read_commit(id) else {
                return false;
            };
            if !self
                .read_tree(commit.tree)
                .is_ok_and(|blobs| self.has_intact_objects(&blobs))
            {
                return false;
            }
            next = commit.parent;
        }
        true
    }

    /// Returns `true` if all `objects` can be read. Git syncs its packs, so a packed object is not
    /// verified.
    pub(crate) fn has_intact_objects(&self, objects: &[Id]) -> bool {
        let is_packed = |id| {
            self.open_repository()
                .is_ok_and(|repository| repository.odb().is_ok_and(|database| database.exists(id)))
        };
        objects
            .iter()
            .all(|&id| match fs::read(self.get_loose_object_path(id)) {
                Ok(deflated) => is_valid_zlib_stream(&deflated),
                Err(_) => is_packed(id),
            })
    }

    /// Returns `true` if the loose file of `id` exists but contains no valid object. Does not open
    /// the repository.
    pub(crate) fn is_corrupt_object(&self, id: Id) -> bool {
        fs::read(self.get_loose_object_path(id)).is_ok_and(|bytes| !is_valid_zlib_stream(&bytes))
    }

    /// Returns the files of all corrupt loose objects. Git cannot pack while one exists.
    pub(crate) fn list_corrupt_objects(&self) -> Vec<PathBuf> {
        let names = self.list_files_under("objects").into_iter();
        let ids =
            names.filter_map(|name| Id::from_str(&name["objects".len()..].replace('/', "")).ok());
        let corrupt_ids = ids.filter(|id| self.is_corrupt_object(*id));
        corrupt_ids
            .map(|id| self.get_loose_object_path(id))
            .collect()
    }

    /// Returns the refs whose files contain no id. [`BareRepository::list_refs`] skips them.
    pub(crate) fn list_corrupt_refs(&self) -> Vec<String> {
        let is_id = |bytes: Vec<u8>| {
            bytes.trim_ascii().len() == 40 && bytes[..40].iter().all(u8::is_ascii_hexdigit)
        };
        let mut names = self.list_files_under("refs");
        names.retain(|name| {
            !name.ends_with(".lock")
                && fs::read(self.directory.join(name)).is_ok_and(|bytes| !is_id(bytes))
        });
        names
    }

    /// Returns every readable commit, whether or not it is reachable from a ref.
    pub(crate) fn list_all_commits(&self) -> Result<Vec<Id>> {
        let objects = self.open_repository()?.odb()?;
        let mut commits = Vec::new();
        objects.foreach(|&id| {
            let is_commit = matches!(objects.read_header(id), Ok((_, ObjectType::Commit)));
            if is_commit && self.read_commit(id).is_ok() {
                commits.push(id);
            }
            true
        })?;
        Ok(commits)
    }

    /// Returns the files below `directory`, relative to the repository and with `/` separators.
    fn list_files_under(&self, directory: &str) -> Vec<String> {
        let entries = WalkDir::new(self.directory.join(directory))
            .into_iter()
            .flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        let names =
            files.filter_map(|entry| paths::to_relative_path(&self.directory, entry.path()));
        names.collect()
    }
}

fn is_valid_zlib_stream(deflated: &[u8]) -> bool {
    io::copy(&mut ZlibDecoder::new(deflated), &mut io::sink()).is_ok_and(|length| length > 0)
}
