//! A private bare repository, whose commits each contain a flat list of blobs.
//!
//! Reads use libgit2. Loose objects and refs are written directly, so that a hook neither opens the
//! repository, which reads every git config file, nor waits for libgit2's slower deflate. Callers
//! let only one process write a ref at a time, so an existing ref lock file is always stale. Every
//! object is synced to disk before a ref points to it, so a power failure corrupts no commit.

mod copy;
mod corruption;
mod maintenance;

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use git2::{ErrorCode, ObjectType, Repository, RepositoryOpenFlags};

pub(crate) use git2::Oid as Id;
pub(crate) use maintenance::RefUpdate;

use crate::util::files;

/// Repository settings that override the user's global config.
const CONFIG: &str = "[core]
\trepositoryformatversion = 0
\tbare = true
\tsharedRepository = 0600
\tlogAllRefUpdates = false
\thooksPath = no-hooks
\tbigFileThreshold = 256k
[gc]
\tauto = 0
[maintenance]
\tauto = false
[pack]
\tthreads = 1
\twindowMemory = 32m
[repack]
\twriteBitmaps = false
";

pub(crate) struct BareRepository {
    directory: PathBuf,
    repository: OnceCell<Repository>,
    updated_refs: RefCell<BTreeSet<String>>,
}

pub(crate) struct BareCommit {
    pub parent: Option<Id>,
    pub tree: Id,
    pub message: String,
}

impl BareRepository {
    /// Creates a handle to the repository at `directory`. A repository that does not exist has no
    /// refs.
    pub(crate) fn new(directory: PathBuf) -> Self {
        Self {
            directory,
            repository: OnceCell::new(),
            updated_refs: RefCell::default(),
        }
    }

    pub(crate) fn directory(&self) -> &Path {
        &self.directory
    }

    pub(crate) fn exists(&self) -> bool {
        self.directory.exists()
    }

    /// Creates the repository atomically, with the content that `populate` writes. If another
    /// process creates it first, that repository is kept.
    pub(crate) fn create_atomically(
        &self,
        populate: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        let create = || {
            let parent = self.directory.parent().unwrap_or(&self.directory);
            files::create_private_directory(parent)?;
            let temporary_directory = tempfile::Builder::new().prefix(".new").tempdir_in(parent)?;
            let temporary_repository = Self::new(temporary_directory.path().join("git"));
            files::create_private_directory(&temporary_repository.directory.join("objects/pack"))?;
            files::create_private_directory(&temporary_repository.directory.join("refs"))?;
            temporary_repository.write_file("config", CONFIG)?;
            temporary_repository.write_file("HEAD", "ref: refs/heads/main\n")?;
            populate(&temporary_repository)?;
            match fs::rename(&temporary_repository.directory, &self.directory) {
                Err(_) if self.exists() => anyhow::Ok(()),
                other => Ok(other?),
            }
        };
        create().with_context(|| format!("cannot create {}", self.directory.display()))
    }

    /// Returns the id that the ref `name` points to.
    pub(crate) fn resolve_ref(&self, name: &str) -> Result<Option<Id>> {
        match fs::read_to_string(self.directory.join(name))
            .map(|text| Id::from_str(text.trim_end()))
        {
            Ok(Ok(id)) => Ok(Some(id)),
            Err(error)
                if files::is_not_found(&error) && !self.directory.join("packed-refs").exists() =>
            {
                Ok(None)
            }
            _ => match self.open_repository()?.refname_to_id(name) {
                Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
                other => Ok(Some(other.with_context(|| self.format_corruption_error())?)),
            },
        }
    }

    /// Returns the refs whose names match `glob`, with their targets.
    pub(crate) fn list_refs(&self, glob: &str) -> Result<Vec<(String, Id)>> {
        if !self.exists() {
            return Ok(Vec::new());
        }
        let mut refs = Vec::new();
        for reference in self.open_repository()?.references_glob(glob)? {
            let reference = reference.with_context(|| self.format_corruption_error())?;
            if let (Ok(name), Some(id)) = (reference.name(), reference.target()) {
                refs.push((name.to_owned(), id));
            }
        }
        Ok(refs)
    }

    pub(crate) fn set_ref(&self, name: &str, id: Id) -> Result<()> {
        let lock = format!("{name}.lock");
        self.write_file(&lock, &format!("{id}\n"))?;
        let path = self.directory.join(name);
        fs::rename(self.directory.join(lock), &path)
            .with_context(|| format!("cannot update {name} in {}", self.directory.display()))?;
        files::sync_parent_directory(&path);
        self.updated_refs.borrow_mut().insert(name.to_owned());
        Ok(())
    }

    /// Returns the names of the refs that [`BareRepository::set_ref`] has set since the previous
    /// call.
    pub(crate) fn take_updated_refs(&self) -> BTreeSet<String> {
        self.updated_refs.take()
    }

    /// Deletes the ref `name`. No other process may write to the repository concurrently.
    pub(crate) fn delete_ref(&self, name: &str) -> Result<()> {
        files::remove_file_if_exists(&self.directory.join(format!("{name}.lock")))?;
        files::remove_file_if_exists(&self.directory.join("packed-refs.lock"))?;
        Ok(self.open_repository()?.find_reference(name)?.delete()?)
    }

    pub(crate) fn write_blob(&self, bytes: &[u8]) -> Result<Id> {
        self.write_object(ObjectType::Blob, bytes)
    }

    /// Writes a tree whose entries are named by their index.
    pub(crate) fn write_tree(&self, blobs: &[Id]) -> Result<Id> {
        let mut tree = Vec::new();
        for (index, blob) in blobs.iter().enumerate() {
            write!(tree, "100644 {index:06}\0")?;
            tree.extend(blob.as_bytes());
        }
        self.write_object(ObjectType::Tree, &tree)
    }

    /// Writes an unsigned commit. The same `commit` and `seconds` produce the same id on every
    /// machine.
    pub(crate) fn write_commit(&self, commit: &BareCommit, seconds: i64) -> Result<Id> {
        let BareCommit { tree, message, .. } = commit;
        let parent = commit.parent.map(|id| format!("parent {id}\n"));
        let parent = parent.unwrap_or_default();
        let signature = format!("vibe-hooks <vibe-hooks@localhost> {seconds} +0000");
        let text =
            format!("tree {tree}\n{parent}author {signature}\ncommitter {signature}\n\n{message}");
        self.write_object(ObjectType::Commit, text.as_bytes())
    }

    pub(crate) fn read_commit(&self, id: Id) -> Result<BareCommit> {
        let commit = self.open_repository()?.find_commit(id);
        let commit = commit.with_context(|| self.format_corruption_error())?;
        Ok(BareCommit {
            parent: commit.parent_ids().next(),
            tree: commit.tree_id(),
            message: String::from_utf8_lossy(commit.message_raw_bytes()).into_owned(),
        })
    }

    /// Returns the blobs of the tree `id`, in order.
    pub(crate) fn read_tree(&self, id: Id) -> Result<Vec<Id>> {
        let tree = self.open_repository()?.find_tree(id);
        let tree = tree.with_context(|| self.format_corruption_error())?;
        Ok(tree.iter().map(|entry| entry.id()).collect())
    }

    /// Returns the concatenated content of `blobs`.
    pub(crate) fn read_blobs(&self, blobs: &[Id]) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for &id in blobs {
            let blob = self.open_repository()?.find_blob(id);
            bytes.extend(
                blob.with_context(|| self.format_corruption_error())?
                    .content(),
            );
        }
        Ok(bytes)
    }

    fn get_loose_object_path(&self, id: Id) -> PathBuf {
        let hex = id.to_string();
        self.directory
            .join("objects")
            .join(&hex[..2])
            .join(&hex[2..])
    }

    fn write_object(&self, kind: ObjectType, content: &[u8]) -> Result<Id> {
        /// Below this size an object fills one disk block either way, and packing compresses it.
        const MIN_DEFLATE_BYTES: usize = 4000;
        let id = Id::hash_object(kind, content)?;
        let level = Compression::new((content.len() >= MIN_DEFLATE_BYTES).into());
        let mut deflater = ZlibEncoder::new(Vec::with_capacity(content.len() / 2 + 64), level);
        deflater.write_all(format!("{kind} {}\0", content.len()).as_bytes())?;
        deflater.write_all(content)?;
        let deflated = deflater.finish()?;

        self.create_object_file(id, |path| files::create_synced(path, &deflated[..]))?;
        Ok(id)
    }

    /// Calls `create` to write a temporary file, and renames it to the loose file of the object
    /// `id`.
    fn create_object_file(
        &self,
        id: Id,
        create: impl FnMut(&Path) -> io::Result<()>,
    ) -> Result<()> {
        let objects = self.directory.join("objects");
        let destination = self.get_loose_object_path(id);
        let directory = destination.with_file_name("");
        let write = || {
            // With this prefix, git's pruning removes the leftovers of a killed process.
            let mut builder = tempfile::Builder::new();
            let file = builder.prefix("tmp_obj_").make_in(&objects, create)?;
            // The directory may be new, and packing removes it whenever it is empty.
            for _ in 0..3 {
                match fs::rename(file.path(), &destination) {
                    Err(error) if files::is_not_found(&error) => {}
                    // Dropping `file` unlinks it, which a rename between two links does not.
                    other => return Ok(other?),
                }
                files::create_private_directory(&directory)?;
            }
            anyhow::bail!("another process repeatedly removed {}", directory.display())
        };
        write().with_context(|| format!("cannot write to {}", objects.display()))
    }

    fn write_file(&self, name: &str, text: &str) -> Result<()> {
        let mut options = fs::File::options();
        let path = self.directory.join(name);
        let mut file = files::open_private_file(&path, options.write(true).truncate(true))?;
        file.write_all(text.as_bytes())
            .and_then(|()| file.sync_data())
            .with_context(|| format!("cannot write {}", path.display()))
    }

    fn open_repository(&self) -> Result<&Repository> {
        if let Some(repository) = self.repository.get() {
            return Ok(repository);
        }
        let flags = RepositoryOpenFlags::NO_SEARCH
            | RepositoryOpenFlags::BARE
            | RepositoryOpenFlags::NO_DOTGIT;
        let repository = Repository::open_ext(&self.directory, flags, std::iter::empty::<&Path>())
            .with_context(|| format!("cannot open {}", self.directory.display()))?;
        Ok(self.repository.get_or_init(|| repository))
    }

    fn format_corruption_error(&self) -> String {
        let directory = self.directory.display();
        format!(
            "cannot read {directory}; if a saved session is corrupt, run `vibe-hooks sessions import` to repair it"
        )
    }
}
