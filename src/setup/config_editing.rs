//! Reads and edits the vibe-hooks config. An edit preserves the file's comments and line endings,
//! and is written only if the hooks can parse the result.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::Value as Json;
use toml_edit::{Document, DocumentMut, Item, Key, Table, TableLike, Value};

use crate::claude::ConfigDirectory;
use crate::memory::records::Transaction;
use crate::project::Project;
use crate::project::config::{Config, ConfigLayer, USER_ONLY_TABLES};
use crate::redact::Redactor;
use crate::sessions::usage::ReportTimeZone;
use crate::util::files::{self, FileLock, UnreadableFile};
use crate::util::time::Utc;

const MAX_BYTES: u64 = 256 << 10;

/// The effective settings, after all config files are merged.
#[derive(Debug, Serialize)]
pub(crate) struct EffectiveConfig {
    pub user_file: PathBuf,
    pub project_file: Option<PathBuf>,
    pub settings: Vec<ConfigSetting>,
    /// A warning for each key that has no effect.
    pub ignored: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ConfigSetting {
    pub key: String,
    pub value: Json,
    /// `default`, `user` or `project`; both files for a list to which each adds items.
    pub sources: Vec<&'static str>,
}

/// One config file.
pub(crate) struct ConfigFile {
    pub path: PathBuf,
    lock_path: PathBuf,
    /// The project whose undo history records each edit; `None` for the user's file.
    project: Option<Project>,
}

/// Loads the user's settings, overlaid with those of `project` if it is set.
pub(crate) fn load_effective_config(
    config_directory: &ConfigDirectory,
    project: Option<&Project>,
) -> Result<EffectiveConfig> {
    let project_file = project.map(Project::get_config_file);
    let config = Config::load(config_directory, project_file.as_deref())?;
    let user = ConfigFile::from_user_config(config_directory).load_document()?;
    let project_document = project
        .map(|project| ConfigFile::from_project(project).load_document())
        .transpose()?;
    let mut leaves = Vec::new();
    collect_leaves(Vec::new(), serde_json::to_value(&config)?, &mut leaves);
    let build_setting = |(path, value): (Vec<Key>, Json)| {
        let has_key = |document: &DocumentMut| find_item(document.as_table(), &path).is_some();
        let in_project = project_document.as_ref().is_some_and(has_key) && !is_user_only(&path[0]);
        let sources = match (has_key(&user), in_project) {
            (true, true) if value.is_array() => vec!["user", "project"],
            (_, true) => vec!["project"],
            (true, false) => vec!["user"],
            (false, false) => vec!["default"],
        };
        ConfigSetting {
            key: format_dotted_key(&path),
            value,
            sources,
        }
    };
    Ok(EffectiveConfig {
        user_file: config_directory.get_user_config_file(),
        project_file,
        settings: leaves.into_iter().map(build_setting).collect(),
        ignored: config.ignored_key_warnings,
    })
}

impl EffectiveConfig {
    pub(crate) fn get_setting(&self, key: &str) -> Result<&ConfigSetting> {
        let key = format_dotted_key(&parse_key(key)?);
        let setting = self.settings.iter().find(|setting| setting.key == key);
        setting.with_context(|| format!("`{key}` is not a setting; `vibe-hooks config` lists them"))
    }
}

impl ConfigFile {
    pub(crate) fn from_user_config(config_directory: &ConfigDirectory) -> Self {
        Self {
            path: config_directory.get_user_config_file(),
            lock_path: config_directory.get_data_directory().join("config.lock"),
            project: None,
        }
    }

    pub(crate) fn from_project(project: &Project) -> Self {
        Self {
            path: project.get_config_file(),
            lock_path: project.get_state_directory().join("config.lock"),
            project: Some(project.clone()),
        }
    }

    /// Sets `key` to the first valid interpretation of `words`: a TOML value, a string, or a list.
    pub(crate) fn set_value(&self, key: &str, words: &[String]) -> Result<()> {
        let path = parse_key(key)?;
        let value = self.infer_value(&path, words);
        let value = value.with_context(|| format!("cannot set `{}`", format_dotted_key(&path)))?;
        let change = |text: &str| {
            let mut document = self.parse_document(text)?;
            insert_value(document.as_table_mut(), &path, value)?;
            let text = document.to_string();
            Config::parse(&[(self.get_layer(), &text)])
                .with_context(|| UnreadableFile(self.path.clone()))?;
            Ok(text)
        };
        self.rewrite_text(&format!("set {}", format_dotted_key(&path)), change)?;
        Ok(())
    }

    /// Removes `key`, even if it is misspelled. Returns `true` if the file contained it.
    pub(crate) fn unset_key(&self, key: &str) -> Result<bool> {
        let path = parse_key(key)?;
        self.rewrite_text(&format!("unset {}", format_dotted_key(&path)), |text| {
            let unreadable = || UnreadableFile(self.path.clone());
            let new_text = remove_key(text, &path).with_context(unreadable)?;
            // A file with several invalid values can be repaired one key at a time, but only if its
            // format version is supported.
            let mut retained = self.parse_document(&new_text)?;
            if Config::parse(&[(self.get_layer(), text)]).is_err() {
                retained.retain(|key, _| normalize_key(key, 0) == "version");
            }
            Config::parse(&[(self.get_layer(), &retained.to_string())]).with_context(unreadable)?;
            Ok(new_text)
        })
    }

    fn get_layer(&self) -> ConfigLayer {
        match self.project {
            Some(_) => ConfigLayer::Project,
            None => ConfigLayer::User,
        }
    }

    fn infer_value(&self, path: &[Key], words: &[String]) -> Result<Value> {
        let mut candidates = Vec::new();
        if let [word] = words {
            let literals = [word.trim().to_owned(), word.trim().to_lowercase()];
            candidates.extend(
                literals
                    .iter()
                    .find_map(|literal| literal.parse::<Value>().ok()),
            );
            candidates.push(word.into());
        }
        candidates.push(words.iter().collect());
        let mut first_error = None;
        for candidate in candidates {
            let mut probe_document = DocumentMut::new();
            insert_value(probe_document.as_table_mut(), path, candidate.clone())?;
            match Config::parse(&[(self.get_layer(), &probe_document.to_string())]) {
                Ok(config) if config.ignored_key_warnings.is_empty() => {
                    Redactor::new(&config.redact.patterns, [])?;
                    ReportTimeZone::from_config(&config.usage)?;
                    return Ok(candidate);
                }
                Ok(config)
                    if self.get_layer() == ConfigLayer::Project && is_user_only(&path[0]) =>
                {
                    bail!("{}; add --user", config.ignored_key_warnings[0])
                }
                Ok(config) => bail!(
                    "{}; `vibe-hooks config` lists them",
                    config.ignored_key_warnings[0]
                ),
                Err(error) => {
                    first_error.get_or_insert(error);
                }
            }
        }
        let error = first_error.expect("the list is always a candidate");
        if let [table @ .., _] = path
            && error.to_string().contains("missing field")
        {
            bail!(
                "{error}; set `{}` as a whole, to '{{ key = value, ... }}'",
                format_dotted_key(table)
            );
        }
        Err(error)
    }

    /// Applies `change` to the file's text under the lock. Returns `true` if the text changed.
    fn rewrite_text(
        &self,
        description: &str,
        change: impl FnOnce(&str) -> Result<String>,
    ) -> Result<bool> {
        let _lock = FileLock::acquire(&self.lock_path)?;
        let original = self.read_text()?;
        let before = original.replace("\r\n", "\n");
        let mut after = change(&before)?;
        if after == before {
            return Ok(false);
        }
        if original.contains("\r\n") {
            after = after.replace('\n', "\r\n");
        }
        match &self.project {
            Some(project) => {
                let mut transaction = Transaction::begin(project)?;
                transaction.write_file(&self.path, after)?;
                transaction.commit(description, Utc::now())?;
            }
            None if self.path.symlink_metadata().is_err() => {
                files::write_private_atomic(&self.path, after.as_bytes())?;
            }
            None => files::write_atomic(&self.path, after.as_bytes())?,
        }
        Ok(true)
    }

    fn read_text(&self) -> Result<String> {
        Ok(files::read_text(&self.path, MAX_BYTES)?.unwrap_or_default())
    }

    fn load_document(&self) -> Result<DocumentMut> {
        self.parse_document(&self.read_text()?)
    }

    fn parse_document(&self, text: &str) -> Result<DocumentMut> {
        text.parse()
            .with_context(|| UnreadableFile(self.path.clone()))
    }
}

fn is_user_only(section: &Key) -> bool {
    USER_ONLY_TABLES.contains(&section.get())
}

fn parse_key(key: &str) -> Result<Vec<Key>> {
    let path = Key::parse(key.trim()).ok();
    let path = path.with_context(|| format!("`{key}` is not a key, such as `hooks.stop_gate`"))?;
    let path = path.iter().enumerate();
    Ok(path
        .map(|(depth, key)| Key::new(normalize_key(key, depth)))
        .collect())
}

/// Returns the canonical spelling of `key`. Below the second level, keys are data such as model
/// ids, and are unchanged.
fn normalize_key(key: &str, depth: usize) -> String {
    match depth {
        0 | 1 => key.to_ascii_lowercase().replace('-', "_"),
        _ => key.to_owned(),
    }
}

fn format_dotted_key(path: &[Key]) -> String {
    let keys: Vec<_> = path.iter().map(Key::to_string).collect();
    keys.join(".")
}

fn collect_leaves(path: Vec<Key>, value: Json, leaves: &mut Vec<(Vec<Key>, Json)>) {
    match value {
        Json::Object(members) if path.len() < 2 || !members.is_empty() => {
            for (key, value) in members {
                collect_leaves([&path[..], &[Key::new(key)]].concat(), value, leaves);
            }
        }
        leaf => leaves.push((path, leaf)),
    }
}

/// Returns `key` as spelled in `table`, or its canonical spelling if `table` lacks it.
fn resolve_key_spelling(table: &dyn TableLike, key: &Key, depth: usize) -> String {
    let mut names = table.iter().map(|(name, _)| name);
    let name = names.find(|name| normalize_key(name, depth) == key.get());
    name.unwrap_or(key.get()).to_owned()
}

fn find_item<'a>(root: &'a Table, path: &[Key]) -> Option<(&'a Key, &'a Item)> {
    let mut table = Some(root as &dyn TableLike);
    let mut entry = None;
    for (depth, key) in path.iter().enumerate() {
        let (key, item) = table?.get_key_value(&resolve_key_spelling(table?, key, depth))?;
        table = item.as_table_like();
        entry = Some((key, item));
    }
    entry
}

/// Returns the table for the last key of `path`, created if necessary, and that key as spelled in
/// the table.
fn ensure_parent_table<'a>(
    root: &'a mut Table,
    path: &[Key],
) -> Result<(&'a mut dyn TableLike, String)> {
    let (last, sections) = path.split_last().context("the key is empty")?;
    let mut table: &mut dyn TableLike = root;
    for (depth, key) in sections.iter().enumerate() {
        let name = resolve_key_spelling(table, key, depth);
        if !table.contains_key(&name) {
            let mut section = Table::new();
            section.set_implicit(true);
            table.insert(&name, section.into());
        }
        let inner = table.get_mut(&name).and_then(Item::as_table_like_mut);
        table = inner.with_context(|| format!("`{name}` is not a table"))?;
    }
    let name = resolve_key_spelling(table, last, sections.len());
    Ok((table, name))
}

fn insert_value(root: &mut Table, path: &[Key], mut value: Value) -> Result<()> {
    let (table, name) = ensure_parent_table(root, path)?;
    match table.get_mut(&name) {
        Some(existing) => {
            let old = existing.as_value_mut();
            let old = old.with_context(|| format!("`{name}` is a table; set one of its keys"))?;
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => {
            table.insert(&name, value.into());
        }
    }
    Ok(())
}

/// Returns `text` without the key `path`. `toml_edit` would also remove the comments above it, so a
/// key on its own lines is cut from the text instead.
fn remove_key(text: &str, path: &[Key]) -> Result<String> {
    let document = Document::parse(text)?;
    let Some((key, item)) = find_item(document.as_table(), path) else {
        return Ok(text.to_owned());
    };
    ensure!(
        item.is_value(),
        "`{}` is a table; unset its keys",
        key.get()
    );
    let mut ancestors =
        (1..path.len()).filter_map(|depth| find_item(document.as_table(), &path[..depth]));
    if let Some(key) = key.span()
        && let Some(value) = item.span()
        && !ancestors.any(|(_, item)| item.is_inline_table())
    {
        let start = text[..key.start].rfind('\n').map_or(0, |index| index + 1);
        let rest = text[value.end..].trim_start_matches([' ', '\t']);
        return Ok([&text[..start], rest.trim_prefix('\n')].concat());
    }
    let mut document = document.into_mut();
    let (table, name) = ensure_parent_table(document.as_table_mut(), path)?;
    table.remove(&name);
    Ok(document.to_string())
}
