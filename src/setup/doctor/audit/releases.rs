//! Finds versions missing from the changelog, and tests that no CI workflow runs.

use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;
use serde_json::Value;

use super::{AuditContext, AuditReport, FindingKind};
use crate::project::test_files::is_test_file;
use crate::util::files::UnreadableFile;
use crate::util::text::format_list;

const CHANGELOG_NAMES: [&str; 8] = [
    "changelog",
    "changes",
    "devlog",
    "history",
    "news",
    "release-notes",
    "release_notes",
    "releases",
];

/// Each manifest, and the JSON pointers at which its version can be.
const MANIFESTS: [(&str, &[&str]); 3] = [
    (
        "Cargo.toml",
        &["/package/version", "/workspace/package/version"],
    ),
    ("package.json", &["/version"]),
    (
        "pyproject.toml",
        &["/project/version", "/tool/poetry/version"],
    ),
];

/// The configuration paths of CI services, relative to the repository's root.
const CI_CONFIG_PATHS: [&str; 13] = [
    ".buildkite",
    ".ci",
    ".circleci",
    ".drone.yml",
    ".forgejo/workflows",
    ".gitea/workflows",
    ".github/workflows",
    ".gitlab-ci.yml",
    ".travis.yml",
    ".woodpecker.yml",
    "Jenkinsfile",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
];

static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    let suffix = r"(?:-?(?:alpha|beta|dev|pre|rc|a|b)\.?[0-9]+|-[a-z]+)?";
    Regex::new(&format!(r"[0-9]+(?:\.[0-9]+)+{suffix}")).expect("the pattern is valid")
});

pub(super) fn check_versions(context: &AuditContext, audit: &mut AuditReport) -> Result<()> {
    let logs: Vec<_> = context
        .files
        .iter()
        .filter(|file| is_changelog(file))
        .collect();
    let texts = logs.iter().map(|file| context.read_file(file));
    let log = texts.collect::<Result<Vec<_>>>()?.join("\n").to_lowercase();
    let logged: HashSet<_> = VERSION
        .find_iter(&log)
        .map(|version| version.as_str())
        .collect();
    let is_logged = |version: &str| logged.contains(version);
    let log_name = logs.first().map_or("CHANGELOG.md", |file| file.as_str());

    let tags = list_release_tags(context)?;
    let is_new_tag = |tag: &str| {
        context
            .baseline
            .is_none_or(|baseline| baseline.precedes_tag(tag))
    };
    let (mut unlogged, inherited): (Vec<_>, Vec<_>) = tags
        .iter()
        .filter(|(_, version)| !is_logged(version))
        .partition(|(tag, _)| is_new_tag(tag));
    audit.inherited_count += inherited.len();
    if context.reads_baseline {
        unlogged.clear();
    }
    if logs.is_empty() && !unlogged.is_empty() {
        let names: Vec<_> = unlogged.iter().map(|(tag, _)| tag).collect();
        let problem = format!("no log has an entry for {}", format_list(&names, 5));
        let fix = format!("write a {log_name} with an entry for each release");
        audit.add_finding(FindingKind::UnloggedVersion, problem, fix);
    } else {
        for (tag, version) in unlogged {
            let problem = format!("the tag {tag} has no entry in {log_name}");
            let fix = format!("add an entry for {version} there");
            audit.add_finding(FindingKind::UnloggedVersion, problem, fix);
        }
    }

    let declared = list_declared_versions(context)?;
    // Before its first release, a project's version has not been shipped and needs no entry.
    let has_released = !tags.is_empty() || !log.contains("unreleased") || !logged.is_empty();
    for (manifest, version) in &declared {
        let needs_entry = !version.contains(char::is_alphabetic) && version != "0.0.0";
        let is_tagged = tags
            .iter()
            .any(|(_, tagged_version)| tagged_version == version);
        if !logs.is_empty() && has_released && needs_entry && !is_tagged && !is_logged(version) {
            let problem = format!("version {version} in {manifest} has no entry in {log_name}");
            let fix = format!("add an entry for {version} there");
            audit.add_finding(FindingKind::UnloggedVersion, problem, fix);
        }
    }
    check_stated_version(context, &declared, audit)
}

/// Reports a `Current version:` line that differs from the manifests.
fn check_stated_version(
    context: &AuditContext,
    declared: &[(&str, String)],
    audit: &mut AuditReport,
) -> Result<()> {
    let documents = ["CLAUDE.md", "README.md"].map(|name| context.find_file_ignoring_case(name));
    for file in documents.into_iter().flatten() {
        let text = context.read_file(file)?.to_lowercase();
        let line = text
            .lines()
            .find_map(|line| line.split_once("current version"));
        let stated = line.filter(|(_, rest)| rest.trim_start_matches('*').starts_with(':'));
        if let Some(stated) = stated.and_then(|(_, rest)| VERSION.find(rest))
            && let Some((manifest, version)) = declared.first()
            && declared
                .iter()
                .all(|(_, declared_version)| declared_version != stated.as_str())
        {
            let stated = stated.as_str();
            let problem = format!("{file} says version {stated}, and {manifest} says {version}");
            audit.add_finding(
                FindingKind::UnloggedVersion,
                problem,
                format!("correct {file}"),
            );
        }
    }
    Ok(())
}

fn is_changelog(file: &str) -> bool {
    let file = file.to_lowercase();
    let name = file.trim_prefix("docs/");
    let (stem, extension) = name.split_once('.').unwrap_or((name, "txt"));
    CHANGELOG_NAMES.contains(&stem) && ["md", "rst", "txt"].contains(&extension)
}

/// Returns the tags such as `v1.2.0`, each with its version. Returns none for a project in a
/// subdirectory, because the repository's tags are not its own.
fn list_release_tags(context: &AuditContext) -> Result<Vec<(String, String)>> {
    let project = context.project;
    let Some(checkout) = project
        .checkout()
        .filter(|checkout| checkout.root == project.root())
    else {
        return Ok(Vec::new());
    };
    let parse_release = |tag: String| {
        let name = tag.to_lowercase();
        let version = VERSION.find(name.trim_prefix('v'))?;
        let version = (version.start() == 0).then(|| version.as_str().to_owned())?;
        Some((tag, version))
    };
    Ok(checkout
        .list_tags()?
        .into_iter()
        .filter_map(parse_release)
        .collect())
}

fn list_declared_versions(context: &AuditContext) -> Result<Vec<(&'static str, String)>> {
    let mut declared = Vec::new();
    for (file, pointers) in MANIFESTS {
        if context.find_file_ignoring_case(file) != Some(file) {
            continue;
        }
        let text = context.read_file(file)?;
        let manifest: Result<Value> = if file.ends_with(".json") {
            serde_json::from_str(&text).map_err(Into::into)
        } else {
            toml::from_str(&text).map_err(Into::into)
        };
        let manifest = manifest.with_context(|| UnreadableFile(file.into()))?;
        let version = pointers
            .iter()
            .find_map(|pointer| manifest.pointer(pointer)?.as_str());
        declared.extend(version.map(|version| (file, version.to_lowercase())));
    }
    Ok(declared)
}

pub(super) fn check_ci_workflow(context: &AuditContext, audit: &mut AuditReport) -> Result<()> {
    let project = context.project;
    let repository_root = project
        .checkout()
        .map_or(project.root(), |checkout| &checkout.root);
    let is_present = |path: &&str| {
        if let Some(baseline) = context.get_active_baseline() {
            return baseline.contains_path(path);
        }
        match repository_root.join(path).read_dir() {
            Ok(mut entries) => entries.next().is_some(),
            Err(_) => repository_root.join(path).is_file(),
        }
    };
    if !CI_CONFIG_PATHS.iter().any(is_present)
        && let Some(test) = context.files.iter().find(|file| is_test_file(file))
    {
        audit.add_finding(
            FindingKind::NoWorkflow,
            format!("there are tests, such as {test}, and no CI workflow to run them"),
            "add one, such as .github/workflows/ci.yml",
        );
    }
    Ok(())
}
