//! Identifies the source of a clone: its `origin` remote and the root of its history.

use std::path::{Path, PathBuf};

use super::Checkout;
use crate::git::CommitId;
use crate::git::config_file;
use crate::util::paths;

/// Bounds a chain of local clones, whose remotes may form a cycle.
const MAX_CHAIN_LENGTH: usize = 8;

enum RemoteLocation {
    /// `host/path`, without the scheme, user, port and `.git` suffix.
    Network(String),
    Local(PathBuf),
}

impl Checkout {
    /// Returns this checkout, the local checkout that it was cloned from, and so on.
    pub(crate) fn get_clone_chain(&self) -> Vec<Self> {
        let chain = std::iter::successors(Some(self.clone()), |checkout| {
            match checkout.read_origin()? {
                RemoteLocation::Local(path) if path.ends_with(".git") => {
                    Self::from_root(path.parent()?)
                }
                RemoteLocation::Local(path) => Self::from_root(&path),
                RemoteLocation::Network(_) => None,
            }
        });
        chain.take(MAX_CHAIN_LENGTH).collect()
    }

    /// Returns the normalized location of the repository at the end of the clone chain. All
    /// spellings of one URL give the same result, and it contains no credentials.
    pub(crate) fn get_origin(&self) -> Option<String> {
        match self.get_clone_chain().last()?.read_origin()? {
            RemoteLocation::Network(location) => Some(location),
            RemoteLocation::Local(path) => Some(path.display().to_string()),
        }
    }

    /// Returns the first commit on HEAD's first-parent line; `None` without a commit or in a
    /// shallow clone.
    pub(crate) fn get_root_commit(&self) -> Option<CommitId> {
        if self.is_shallow() {
            return None;
        }
        let arguments = [
            "rev-list",
            "--first-parent",
            "--max-parents=0",
            "HEAD",
            "--",
        ];
        self.query_text(arguments).ok().map(CommitId::new)
    }

    /// Returns `false` only if the history is complete and `commit` is not part of it.
    pub(crate) fn may_contain_commit(&self, commit: &CommitId) -> bool {
        self.is_shallow() || self.resolve_commit(commit).is_some()
    }

    /// Returns `true` if the git directory is stored in a superproject's `modules` directory.
    pub(crate) fn is_absorbed_submodule(&self) -> bool {
        let mut names = self.common_directory.iter();
        names.any(|name| name == ".git") && names.any(|name| name == "modules")
    }

    fn is_shallow(&self) -> bool {
        self.common_directory.join("shallow").exists()
    }

    fn read_origin(&self) -> Option<RemoteLocation> {
        let settings = config_file::read_settings(&self.common_directory.join("config"));
        let root = self.get_main_root().unwrap_or(&self.root);
        Some(parse_remote(find_origin_url(&settings)?, root))
    }
}

/// Returns the URL of the remote `origin` in `settings`, or that of the first remote if none has
/// this name.
fn find_origin_url(settings: &[(String, String)]) -> Option<&str> {
    let mut first_url = None;
    for (key, url) in settings {
        match key.strip_circumfix("remote.", ".url") {
            Some("origin") => return Some(url),
            Some(_) => first_url = first_url.or(Some(url.as_str())),
            None => {}
        }
    }
    first_url
}

/// Parses a remote URL. A relative path starts at `base_directory`.
fn parse_remote(url: &str, base_directory: &Path) -> RemoteLocation {
    let local = |path: &str| RemoteLocation::Local(paths::resolve_path(&base_directory.join(path)));
    let (authority, path) = match url.split_once("://") {
        Some(("file", path)) => return local(path),
        Some((_, location)) => location.split_once('/').unwrap_or((location, "")),
        None => match url.split_once(':') {
            // A single letter is a Windows drive.
            Some((host, path)) if host.len() > 1 && !host.contains('/') => (host, path),
            _ => return local(url),
        },
    };
    let host = authority.rsplit('@').next().unwrap_or(authority);
    let host = host.split(':').next().unwrap_or(host);
    let path = path.trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    RemoteLocation::Network(format!("{host}/{path}").to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normalizes_all_spellings_of_a_url() {
        for url in [
            "https://example.com/team/shop",
            "https://user:token@Example.com/Team/shop.git/",
            "git@example.com:team/shop.git",
            "ssh://git@example.com:2222/team/shop.git",
        ] {
            let RemoteLocation::Network(location) = parse_remote(url, Path::new("/")) else {
                panic!("{url} was parsed as a path");
            };
            assert_eq!(location, "example.com/team/shop", "{url}");
        }
    }

    #[test]
    fn prefers_origin_to_other_remotes() {
        let upstream = "[remote \"upstream\"]\r\n\tURL=first\r\n[submodule \"a\"]\n\turl = other\n";
        assert_eq!(
            find_origin_url(&config_file::parse_settings(upstream)),
            Some("first")
        );
        let both = format!("{upstream}[remote \"origin\"]\n\turl = \"second\"\n");
        assert_eq!(
            find_origin_url(&config_file::parse_settings(&both)),
            Some("second")
        );
    }
}
