//! Formatters and fixers, which rewrite their file operands and the files in their directory
//! operands.

use std::path::Path;

use crate::guard::shell::options::ParsedOptions;
use crate::guard::shell::overlay::PathKind;
use crate::guard::shell::simulator::ShellSimulator;
use crate::guard::shell::{Invocation, UNKNOWN};

#[derive(Clone, Copy)]
pub(super) struct Formatter {
    /// The options that enable writing. Empty if the program always writes.
    pub write_options: &'static [&'static str],
    /// The options that prevent writing.
    pub check_options: &'static [&'static str],
    pub value_options: &'static [&'static str],
    /// The extensions of the files that the program rewrites in a directory.
    pub extensions: &'static [&'static str],
}

impl Formatter {
    pub(crate) fn record_writes(self, shell: &mut ShellSimulator, call: &Invocation) {
        let options = ParsedOptions::parse(&call.args, self.value_options);
        let has_option = |names: &[&str]| options.has_any(names) || call.has_any_argument(names);
        let is_write_enabled = self.write_options.is_empty() || has_option(self.write_options);
        if is_write_enabled && !has_option(self.check_options) {
            for operand in &options.operands {
                self.record_operand_write(shell, operand);
            }
        }
    }

    fn record_operand_write(self, shell: &mut ShellSimulator, operand: &str) {
        let name = operand
            .split_once("/**")
            .map_or(operand, |(directory, _)| directory);
        match shell.get_path_kind(name) {
            Some(PathKind::File) => shell.overwrite_file(name),
            Some(PathKind::Directory) => self.record_directory_write(shell, name),
            _ => {}
        }
    }

    /// Which files are unformatted is unknown, so the directory `name` is recorded as getting a new
    /// file with one of `extensions`, which matters only if the directory itself is locked.
    fn record_directory_write(self, shell: &mut ShellSimulator, name: &str) {
        if shell
            .to_absolute_path(name)
            .is_none_or(|path| path == shell.environment.cwd)
        {
            return;
        }
        let Some(directory) = shell.resolve_path(name) else {
            return;
        };
        let entries = shell.file_system.list_tree(&directory);
        let extension = entries
            .iter()
            .filter_map(|(path, _)| Path::new(path).extension()?.to_str())
            .find(|extension| self.extensions.contains(extension));
        if let Some(extension) = extension {
            shell.overwrite_file(&format!("{name}/{UNKNOWN}.{extension}"));
        }
    }
}
