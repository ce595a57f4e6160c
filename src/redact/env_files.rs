//! The secret values in a project's env files.

use std::collections::BTreeSet;
use std::path::Path;

use super::env_search::find_env_files;
use super::origin::{self, TextOrigin};
use super::values;
use crate::util::files;

/// How many levels below the root a full search goes, as in `apps/web/config/.env`.
pub(super) const MAX_DEPTH: usize = 3;
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct EnvFiles {
    /// The contents of the files that contain real values.
    pub contents: Vec<String>,
    pub secrets: Vec<String>,
    /// Values that the project also uses publicly: those of its example files and of non-secret
    /// variables, and its own name.
    pub public_values: BTreeSet<Vec<u8>>,
}

impl EnvFiles {
    /// Reads the env files up to `max_depth` levels below `root`. An unreadable one is skipped.
    pub(super) fn read_directory(&mut self, root: &Path, max_depth: usize, cache_file: &Path) {
        let name = root.file_name().unwrap_or_default();
        self.public_values.insert(name.as_encoded_bytes().to_vec());
        for path in find_env_files(root, max_depth, cache_file) {
            let Ok(Some(bytes)) = files::read_bytes(&path, MAX_FILE_BYTES) else {
                continue;
            };
            let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let is_example = origin::is_example_file(&name);
            for (name, value) in origin::parse_entries(&text) {
                let is_public = is_example || !origin::is_secret_entry(name, &value);
                if is_public && !values::is_random_looking(value.as_bytes()) {
                    self.public_values.insert(value.into_bytes());
                }
            }
            if !is_example {
                let secrets = TextOrigin::from_path(&name).extract_secrets(&text, false);
                self.secrets.extend(secrets);
                self.contents.push(text.into_owned());
            }
        }
    }
}
