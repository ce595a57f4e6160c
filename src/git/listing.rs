//! File lists for predicting the effect of a git command. Every path is relative to the root of the
//! work tree, with `/` separators.

use anyhow::Result;

use super::Checkout;

pub(super) const GITLINK_MODE: &str = "160000";

impl Checkout {
    pub(crate) fn list_tracked_files(&self) -> Result<Vec<String>> {
        self.query_fields(["ls-files", "-z"])
    }

    /// Returns [`Checkout::list_present_and_recent_files`] of this work tree and, recursively, of
    /// each submodule that is checked out.
    pub(crate) fn list_files_with_submodules(&self) -> Result<Vec<String>> {
        let mut files = self.list_present_and_recent_files()?;
        if !self.root.join(".gitmodules").exists() {
            return Ok(files);
        }
        for (path, _) in self.list_submodules()? {
            let directory = self.root.join(&path);
            if !directory.is_symlink()
                && let Some(submodule) = Self::from_root(&directory)
            {
                // The directory's own time changes with every ignored file that is created in it.
                files.retain(|file| *file != path);
                let inner_files = submodule.list_files_with_submodules()?;
                files.extend(inner_files.iter().map(|file| format!("{path}/{file}")));
            }
        }
        Ok(files)
    }

    /// Returns the untracked paths: the ignored ones if `select_ignored`, otherwise the rest. A
    /// directory without tracked files is one entry that ends in a slash.
    pub(crate) fn list_untracked_paths(&self, select_ignored: bool) -> Result<Vec<String>> {
        let selection_flag = if select_ignored {
            "--ignored"
        } else {
            "--others"
        };
        self.query_fields([
            "ls-files",
            "-z",
            "--others",
            "--exclude-standard",
            "--directory",
            selection_flag,
        ])
    }

    /// Returns the files that differ between the commits `from` and `to`.
    pub(crate) fn list_differing_files(&self, from: &str, to: &str) -> Result<Vec<String>> {
        self.query_fields([
            "diff-tree",
            "-r",
            "-z",
            "--name-only",
            "--end-of-options",
            from,
            to,
            "--",
        ])
    }

    /// Returns the paths that have a merge conflict, once for each side.
    pub(crate) fn list_unmerged_paths(&self) -> Result<Vec<String>> {
        let fields = self.query_fields(["ls-files", "-z", "--unmerged"])?;
        Ok(parse_index_paths(&fields).collect())
    }

    /// Returns the path and the recorded commit of each submodule in the index.
    pub(super) fn list_submodules(&self) -> Result<Vec<(String, String)>> {
        let fields = self.query_fields(["ls-files", "-z", "--stage"])?;
        let entries = fields.iter().filter_map(|field| IndexEntry::parse(field));
        let gitlinks = entries.filter(|entry| entry.mode == GITLINK_MODE);
        Ok(gitlinks
            .map(|entry| (entry.path.to_owned(), entry.id.to_owned()))
            .collect())
    }
}

/// One field of the output of `ls-files --stage` or `ls-files --unmerged`.
struct IndexEntry<'a> {
    mode: &'a str,
    id: &'a str,
    path: &'a str,
}

impl<'a> IndexEntry<'a> {
    fn parse(field: &'a str) -> Option<Self> {
        let (metadata, path) = field.split_once('\t')?;
        let mut columns = metadata.split(' ');
        Some(Self {
            mode: columns.next()?,
            id: columns.next()?,
            path,
        })
    }
}

/// Returns the paths in `fields`, which `ls-files --stage` or `ls-files --unmerged` printed.
pub(super) fn parse_index_paths(fields: &[String]) -> impl Iterator<Item = String> {
    let entries = fields.iter().filter_map(|field| IndexEntry::parse(field));
    entries.map(|entry| entry.path.to_owned())
}
