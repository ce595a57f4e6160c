//! The files of a repository through which a headless client would run commands or contact hosts.
//! An interactive client asks about them first, but a headless one does not.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::de::IgnoredAny;

use crate::claude::headless;
use crate::project::Project;
use crate::project::trust::{MAX_FILE_BYTES, TrustRequest, TrustStore};
use crate::util::files;

/// The directories in `.claude/` that define skills, slash commands and subagents.
const DEFINITION_DIRECTORIES: [&str; 3] = ["skills", "commands", "agents"];
/// The front matter keys that run commands or skip a permission prompt, in lower case and without
/// separators.
const PRIVILEGED_KEYS: [&str; 4] = ["hooks", "allowedtools", "mcpservers", "permissionmode"];
/// The files with which a skill's directory declares commands as a plugin.
const PLUGIN_FILES: [&str; 5] = [
    "plugin.json",
    "hooks.json",
    "monitors.json",
    ".mcp.json",
    ".lsp.json",
];

/// Returns a trust request for the current content of each file that can run commands.
pub(crate) fn list_trust_requests(project: &Project) -> Result<Vec<TrustRequest>> {
    let mut paths = BTreeSet::from(headless::PROJECT_SETTINGS_FILES.map(String::from));
    if is_local_file_tracked(project) {
        paths.insert(headless::LOCAL_SETTINGS_FILE.to_owned());
    }
    paths.extend(list_definition_files(project)?);
    let mut requests = Vec::new();
    for path in paths {
        if let Some(content) = files::read_bytes(&project.root().join(&path), MAX_FILE_BYTES)?
            && (!is_markdown(path.as_ref()) || has_privileged_key(&content))
        {
            requests.push(TrustRequest::from_file(&path, &content));
        }
    }
    Ok(requests)
}

/// Fails with the path of the first file in [`list_trust_requests`] that the user has not trusted.
pub(super) fn ensure_trusted(project: &Project) -> Result<()> {
    let trust = TrustStore::load(project)?;
    for request in list_trust_requests(project)? {
        if let TrustRequest::File { path, .. } = &request
            && !trust.is_granted(&request)
        {
            bail!(
                "agents load {}, which can run commands and is not trusted; read it, then run \
                 `vibe-hooks trust`",
                path.escape_debug()
            );
        }
    }
    Ok(())
}

/// Runs `rewrite`, which modifies the files of `project`, and trusts the new content of each file
/// that was trusted before. If `project` is `None`, only runs `rewrite`.
pub(crate) fn preserve_trust<T>(
    project: Option<&Project>,
    rewrite: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let Some(project) = project else {
        return rewrite();
    };
    // An unreadable file must not prevent a repair. Nothing counts as trusted then.
    let trusted = list_trusted_requests(project).unwrap_or_default();
    let result = rewrite();
    if trusted.is_empty() {
        return result;
    }
    for request in list_trust_requests(project)? {
        let is_rewritten = |previous: &TrustRequest| {
            get_file_path(previous) == get_file_path(&request) && *previous != request
        };
        if trusted.iter().any(is_rewritten) {
            TrustStore::add_grant(project, request)?;
        }
    }
    result
}

fn list_trusted_requests(project: &Project) -> Result<Vec<TrustRequest>> {
    let trust = TrustStore::load(project)?;
    let mut trusted = list_trust_requests(project)?;
    trusted.retain(|request| trust.is_granted(request));
    Ok(trusted)
}

fn get_file_path(request: &TrustRequest) -> Option<&str> {
    match request {
        TrustRequest::File { path, .. } => Some(path),
        TrustRequest::Command(_) | TrustRequest::Setting(_) => None,
    }
}

fn is_local_file_tracked(project: &Project) -> bool {
    let path = project
        .get_path_in_checkout()
        .join(headless::LOCAL_SETTINGS_FILE);
    let path = path.to_string_lossy().replace('\\', "/");
    project.root().join(headless::LOCAL_SETTINGS_FILE).exists()
        && project
            .checkout()
            .is_some_and(|checkout| checkout.read_file_at_revision("", &path).is_some())
}

/// Returns the Markdown and plugin files of the definitions, relative to the root.
fn list_definition_files(project: &Project) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for parent in list_client_directories(project)? {
        for name in DEFINITION_DIRECTORIES {
            let directory = project.root().join(&parent).join(name);
            let entries = walkdir::WalkDir::new(&directory)
                .follow_links(true)
                .into_iter();
            let entries = entries.filter(|entry| {
                !entry
                    .as_ref()
                    .is_err_and(|error| error.loop_ancestor().is_some())
            });
            for entry in files::skip_inaccessible_entries(entries) {
                let entry = entry?;
                let is_plugin_file = PLUGIN_FILES
                    .iter()
                    .any(|name| entry.file_name().eq_ignore_ascii_case(name));
                if entry.file_type().is_file() && (is_plugin_file || is_markdown(entry.path())) {
                    paths.extend(project.to_relative_path(entry.path()));
                }
            }
        }
    }
    Ok(paths)
}

/// Returns each `.claude` directory from which the client loads definitions, relative to the root:
/// the root's, those above it in the work tree, and the tracked ones below it.
fn list_client_directories(project: &Project) -> Result<BTreeSet<PathBuf>> {
    let mut directory = PathBuf::from(".claude");
    let mut directories = BTreeSet::from([directory.clone()]);
    for _ in project.get_path_in_checkout() {
        directory = Path::new("..").join(directory);
        directories.insert(directory.clone());
    }
    let Some(checkout) = project.checkout() else {
        return Ok(directories);
    };
    for file in checkout.list_tracked_files()? {
        let Some(path) = project.strip_checkout_prefix(&file) else {
            continue;
        };
        let ancestors = Path::new(path).ancestors();
        let matches = ancestors.filter(|ancestor| ancestor.ends_with(".claude"));
        directories.extend(matches.map(Path::to_owned));
    }
    Ok(directories)
}

fn is_markdown(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}

/// Returns `true` if the front matter of the Markdown text `content` has a privileged key.
fn has_privileged_key(content: &[u8]) -> bool {
    let text = encoding_rs::UTF_8.decode(content).0;
    let Some(rest) = text.trim_start().strip_prefix("---") else {
        return false;
    };
    let front_matter = rest
        .split_once("\n---")
        .map_or(rest, |(front_matter, _)| front_matter);
    let is_privileged = |key: &str| {
        let key = key.replace(['-', '_', '"', '\''], "").to_lowercase();
        PRIVILEGED_KEYS.contains(&key.trim_start_matches(['{', '?', ' ']).trim())
    };
    match serde_saphyr::from_str::<BTreeMap<String, IgnoredAny>>(front_matter) {
        Ok(fields) => fields.keys().any(|key| is_privileged(key)),
        // The client repairs invalid YAML, such as a description that contains a colon.
        Err(_) => front_matter.split(['\n', ',']).any(|line| {
            let key = line.split(':').next().unwrap_or(line);
            is_privileged(key) || line.contains(':') && key.contains('\\')
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn detects_privileged_front_matter_keys() {
        for (text, expected) in [
            ("---\nname: a\nallowed-tools: Bash\n---\n", true),
            ("\u{feff}---\r\nhooks:\r\n  Stop: []\r\n---\r\n", true),
            ("---\n{name: a, \"\\x68ooks\": {}}\n---\n", true),
            ("---\ndescription: Use: now\nmcpServers: []\n---\n", true),
            ("---\ndescription: Use: vibe-hooks: now\n---\n", false),
            (
                "---\ndescription: Explains hooks\n---\nhooks: text\n",
                false,
            ),
            ("hooks: text\n", false),
        ] {
            assert_eq!(has_privileged_key(text.as_bytes()), expected, "{text}");
        }
    }
}
