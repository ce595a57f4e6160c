//! Operations on a bare repository that use the `git` command: packing, pruning and remote access.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::{BareRepository, Id};
use crate::git::child::GIT_SPAWN_ERROR;
use crate::git::command::{build_git_command, capture_stdout, run_command};

/// Refs per `git push`, so that the command line stays within every system's limit.
const PUSH_BATCH_SIZE: usize = 80;

/// An update of a remote's ref, applied only if the ref still points to `expected_id`.
pub(crate) struct RefUpdate {
    pub name: String,
    pub expected_id: Option<Id>,
    /// `None` deletes the ref.
    pub new_id: Option<Id>,
}

impl BareRepository {
    /// Returns `true` if there are about 700 or more loose objects, estimated from one of their 256
    /// directories.
    pub(crate) fn needs_packing(&self) -> bool {
        fs::read_dir(self.directory.join("objects/17")).is_ok_and(|entries| entries.count() >= 3)
    }

    /// Packs the loose objects. Removes nothing that a concurrent writer needs, and merges only
    /// packs of similar size, so the pack count and the work per byte grow logarithmically.
    pub(crate) fn pack_objects(&self) -> Result<()> {
        run_command(&mut self.build_repack_command())
    }

    /// Like [`BareRepository::pack_objects`], in a process that outlives this one and keeps `lock`
    /// open.
    pub(crate) fn start_packing(&self, lock: &File) -> Result<()> {
        let mut command = self.build_repack_command();
        command.stdin(lock.try_clone()?);
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        child.context(GIT_SPAWN_ERROR)?;
        Ok(())
    }

    /// Removes every unreachable object. No other process may write concurrently.
    pub(crate) fn prune_unreachable_objects(&self) -> Result<()> {
        // `git prune` treats the leftovers of a killed `git repack` as neither packs nor temporary
        // files.
        for entry in fs::read_dir(self.directory.join("objects/pack"))?.flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(b".tmp-") {
                fs::remove_file(entry.path())?;
            }
        }
        run_command(
            self.build_command()
                .args(["repack", "-a", "-d", "-q", "-n"]),
        )?;
        run_command(self.build_command().args(["prune", "--expire=now"]))
    }

    /// Returns the total size of the repository's files in bytes.
    pub(crate) fn compute_size(&self) -> u64 {
        let entries = walkdir::WalkDir::new(&self.directory).into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        files
            .filter_map(|entry| Some(entry.metadata().ok()?.len()))
            .sum()
    }

    /// Returns the value of `key` in the repository's own config file.
    pub(crate) fn get_config_value(&self, key: &str) -> Option<String> {
        let config = git2::Config::open(&self.directory.join("config")).ok()?;
        config.get_string(key).ok()
    }

    pub(crate) fn set_config_value(&self, key: &str, value: &str) -> Result<()> {
        Ok(git2::Config::open(&self.directory.join("config"))?.set_str(key, value)?)
    }

    /// Adds `other` as an alternate object store, so that a fetch transfers only new objects.
    pub(crate) fn set_alternate(&self, other: &Self) -> Result<()> {
        let objects = other.directory.join("objects");
        self.write_file("objects/info/alternates", &objects.to_string_lossy())
    }

    /// Returns the refs of the remote at `url` whose names match one of `globs`.
    pub(crate) fn list_remote_refs(&self, url: &str, globs: &[&str]) -> Result<Vec<(String, Id)>> {
        let output = capture_stdout(
            self.build_network_command()
                .args(["ls-remote", "--", url])
                .args(globs),
        )?;
        let output = String::from_utf8_lossy(&output);
        let refs = output.lines().filter_map(|line| line.split_once('\t'));
        refs.map(|(id, name)| Ok((name.to_owned(), Id::from_str(id)?)))
            .collect()
    }

    /// Fetches the remote's refs `names` under the same names.
    pub(crate) fn fetch_refs<'a>(
        &self,
        url: &str,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<()> {
        let refspecs = names.into_iter().map(|name| format!("+{name}:{name}\n"));
        let mut input = tempfile::tempfile_in(&self.directory)?;
        input.write_all(refspecs.collect::<String>().as_bytes())?;
        input.rewind()?;
        let fetch = ["fetch", "-q", "--no-tags", "--stdin", "--", url];
        run_command(self.build_network_command().args(fetch).stdin(input))
    }

    pub(crate) fn push_refs(&self, url: &str, updates: &[RefUpdate]) -> Result<()> {
        let to_hex = |id: Option<Id>| id.map(|id| id.to_string()).unwrap_or_default();
        for batch in updates.chunks(PUSH_BATCH_SIZE) {
            let lease = |update: &RefUpdate| {
                format!(
                    "--force-with-lease={}:{}",
                    update.name,
                    to_hex(update.expected_id)
                )
            };
            let refspec = |update: &RefUpdate| format!("{}:{}", to_hex(update.new_id), update.name);
            let mut push = self.build_network_command();
            push.args(["push", "-q", "--no-signed", "--recurse-submodules=no"])
                .args(batch.iter().map(lease))
                .args(["--", url])
                .args(batch.iter().map(refspec));
            run_command(&mut push)?;
        }
        Ok(())
    }

    fn build_repack_command(&self) -> Command {
        let mut command = self.build_command();
        command.args(["repack", "--geometric=2", "-d", "-q", "-n"]);
        command
    }

    /// Builds a command for a network operation. The user started the operation, so git may prompt
    /// for a password.
    fn build_network_command(&self) -> Command {
        let mut command = self.build_command();
        match std::env::var_os("GIT_TERMINAL_PROMPT") {
            Some(value) => command.env("GIT_TERMINAL_PROMPT", value),
            None => command.env_remove("GIT_TERMINAL_PROMPT"),
        };
        command
    }

    fn build_command(&self) -> Command {
        let mut command = build_git_command(&self.directory);
        // By default git keeps every pack mapped, which makes its apparent memory use as large as
        // the packs.
        command.args([
            "-c",
            "core.packedGitWindowSize=8m",
            "-c",
            "core.packedGitLimit=32m",
        ]);
        command.arg("--git-dir=.");
        command
    }
}
