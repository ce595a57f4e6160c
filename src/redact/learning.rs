//! Remembering secret values, so that they are redacted where nothing marks them as secrets.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::env_files::{self, EnvFiles};
use super::known_secrets::{Confidence, KnownSecrets};
use super::unescaped::{EscapeLayers, UnescapedView, list_unescaped_forms};
use super::{
    CREDENTIAL_KIND, PASSWORD_KIND, Redactor, SecretMatch, USER_PATTERN_KIND, bytes,
    distinctiveness, environment, private_key, prose, scan, values,
};
use crate::project::Project;

impl Redactor {
    /// Returns the project's redactor: it has the configured patterns, the secrets that the project
    /// has seen, and those of its env files.
    pub(crate) fn for_project(
        project: &Project,
        environment: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Result<Self> {
        Self::load_with_depth(project, environment, env_files::MAX_DEPTH)
    }

    /// Like [`Redactor::for_project`], for a hook that runs often. It reads only the env files in
    /// the root, and knows the others once [`Redactor::read_nested_env_files`] has stored them.
    pub(crate) fn for_hook(
        project: &Project,
        environment: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Result<Self> {
        Self::load_with_depth(project, environment, 0)
    }

    /// Returns a redactor with only the built-in rules and the project's stored secrets.
    pub(crate) fn from_stored_secrets(project: &Project) -> Result<Self> {
        Ok(Self {
            known_secrets: KnownSecrets::load(project)?,
            ..Self::default()
        })
    }

    pub(crate) fn read_nested_env_files(&mut self, project: &Project) {
        self.read_env_files(project, env_files::MAX_DEPTH);
    }

    /// Remembers a value that its origin declares to be secret. Returns `true` if it is new and
    /// distinctive enough to be replaced everywhere.
    pub(crate) fn learn_value(&mut self, value: &str) -> bool {
        distinctiveness::is_distinctive(value.as_bytes())
            && self.remember_value(value.as_bytes(), Confidence::Certain)
    }

    /// Returns a copy that also replaces those of `values` that are not distinctive enough to be
    /// remembered. Use it for the one line or file that is known to contain them.
    #[must_use]
    pub(crate) fn with_local_values(&self, values: &[String]) -> Self {
        let values = values.iter().map(String::as_bytes);
        let local = values.filter(|value| {
            !self.public_values.contains(*value) && self.find_probable_secrets(value).is_empty()
        });
        Self {
            local_values: local.flat_map(list_unescaped_forms).collect(),
            ..self.clone()
        }
    }

    /// Remembers the secrets that their context in `raw` reveals. Returns `true` if any is new.
    pub(crate) fn learn_from_text(&mut self, raw: &[u8]) -> bool {
        self.learn_with_confidence(raw, Confidence::Probable)
    }

    /// Whether a remembered value occurs in `raw`.
    pub(crate) fn contains_known_secret(&self, raw: &[u8]) -> bool {
        let view = UnescapedView::new(raw, EscapeLayers::All);
        !self
            .known_secrets
            .find_matches(view.text(), Confidence::Probable)
            .is_empty()
    }

    /// Returns the salted hashes of the remembered values that occur in `raw`.
    pub(crate) fn hash_known_secrets(&self, raw: &[u8]) -> BTreeSet<u64> {
        let view = UnescapedView::new(raw, EscapeLayers::All);
        let secrets = self
            .known_secrets
            .find_matches(view.text(), Confidence::Probable);
        let hash = |secret: SecretMatch| self.known_secrets.hash(&view.text()[secret.range]);
        secrets.into_iter().map(hash).collect()
    }

    /// Adds the secrets that are stored in the user directory `source` to those in `destination`.
    pub(crate) fn import_secrets(source: &Path, destination: &Path) -> Result<()> {
        KnownSecrets::import(source, destination)
    }

    pub(crate) fn has_unsaved_secrets(&self) -> bool {
        self.known_secrets.has_unsaved()
    }

    /// Stores the hashes of the remembered values, and loads those that others have stored since.
    pub(crate) fn save_secrets(&mut self, project: &Project) -> Result<()> {
        self.known_secrets.save(project)
    }

    /// Loads the secrets that other processes have stored, and keeps the unsaved ones.
    pub(crate) fn reload_secrets(&mut self, project: &Project) -> Result<()> {
        self.known_secrets.reload_stored(project)
    }

    /// Returns a number that identifies the set of stored secrets as it was loaded; 0 if empty.
    pub(crate) fn get_secrets_version(&self) -> u64 {
        self.known_secrets.get_version()
    }

    fn load_with_depth(
        project: &Project,
        environment: impl IntoIterator<Item = (OsString, OsString)>,
        env_file_depth: usize,
    ) -> Result<Self> {
        let mut redactor = Self::new(&project.get_config()?.redact.patterns, environment)?;
        redactor.known_secrets = KnownSecrets::load(project)?;
        redactor.read_env_files(project, env_file_depth);
        Ok(redactor)
    }

    fn read_env_files(&mut self, project: &Project, max_depth: usize) {
        let mut files = EnvFiles::default();
        let cache_file = project.get_tree_state_directory().join("env-files.json");
        files.read_directory(project.root(), max_depth, &cache_file);
        // Git does not copy ignored files into a linked work tree.
        let main_root = project.get_main_root();
        if main_root != project.root() {
            let cache_file = cache_file.with_file_name("main-env-files.json");
            files.read_directory(&main_root, max_depth, &cache_file);
        }
        self.public_values.extend(files.public_values);
        for value in &files.secrets {
            self.learn_value(value);
        }
        for content in &files.contents {
            self.learn_with_confidence(content.as_bytes(), Confidence::Certain);
        }
    }

    fn learn_with_confidence(&mut self, raw: &[u8], min_confidence: Confidence) -> bool {
        let view = UnescapedView::new(raw, EscapeLayers::All);
        let text = view.text();
        let mut secrets = self.find_in_view(&view);
        // A pattern without the group matches its secrets everywhere already.
        for pattern in &self.patterns {
            let groups = pattern.captures_iter(text);
            secrets.extend(groups.filter_map(|groups| {
                let range = groups.name("secret")?.range();
                Some(SecretMatch {
                    range,
                    kind: USER_PATTERN_KIND,
                })
            }));
        }
        let mut is_new = false;
        for secret in secrets {
            for value in select_distinctive_values(text, &secret) {
                let is_certain = values::is_random_looking(value)
                    || secret.kind == environment::ENVIRONMENT_VALUE_KIND;
                let confidence = if is_certain {
                    Confidence::Certain
                } else {
                    min_confidence
                };
                is_new |= self.remember_value(value, confidence);
            }
        }
        is_new
    }

    fn remember_value(&mut self, value: &[u8], confidence: Confidence) -> bool {
        !self.public_values.contains(value)
            && !is_vendor_token(value)
            && self.known_secrets.insert_value(value, confidence)
    }
}

/// Returns the parts of `secret` in `text` that are worth remembering.
fn select_distinctive_values<'a>(text: &'a [u8], secret: &SecretMatch) -> Vec<&'a [u8]> {
    let value = &text[secret.range.clone()];
    let is_distinctive = match secret.kind {
        private_key::PRIVATE_KEY_KIND => return private_key::list_full_lines(value),
        PASSWORD_KIND | CREDENTIAL_KIND => {
            distinctiveness::is_distinctive_literal(value, secret.kind == PASSWORD_KIND)
                && !is_variable_reference(text, secret)
                && (prose::has_secret_form(value) || !prose::follows_label(text, &secret.range))
        }
        USER_PATTERN_KIND | environment::ENVIRONMENT_VALUE_KIND => {
            distinctiveness::is_distinctive(value)
        }
        _ => false,
    };
    Vec::from_iter(is_distinctive.then_some(value))
}

/// Matches the unquoted value in `password: newPassword2`.
fn is_variable_reference(text: &[u8], secret: &SecretMatch) -> bool {
    let value = &text[secret.range.clone()];
    let is_compound = value
        .iter()
        .any(|byte| byte.is_ascii_uppercase() || b"_.".contains(byte));
    bytes::get_previous_byte(text, secret.range.start) == b' '
        && value[0].is_ascii_lowercase()
        && is_compound
        && values::is_identifier(value)
        && values::has_secret_keyword(value)
}

/// Whether `value` is a vendor's token, which the rules find without any context.
fn is_vendor_token(value: &[u8]) -> bool {
    let secrets = scan::scan_for_secrets(&UnescapedView::new(value, EscapeLayers::None));
    secrets
        .iter()
        .any(|secret| secret.range == (0..value.len()))
}
