//! Distinguishes supplied material from the project's own source. An ambiguous entry counts as
//! source and is not moved.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;
use anyhow::Result;

use super::{PathsByEntry, secrets};
use crate::git::Checkout;
use crate::guard::scope::Scope;
use crate::project::Project;
use crate::util::files;
use crate::util::time::{DateTime, Utc};

/// The documents and directories of this tool and similar ones, in lower case.
#[rustfmt::skip]
const RESERVED_NAMES: &[&str] = &[
    "claude.md", "claude.local.md", "agents.md", "readme.md", "intent.md", "current_phase.md",
    "phases.md", "data_lake", "scratch", "sessions", "private", "research", "queue.md", "todo.md",
    "devlog.md", "!runclaude.bat", "vibe-harness", "paper.json", "findings.md",
    "replication_target", "thumbs.db", "desktop.ini",
];
/// Directories in which projects keep their own files.
#[rustfmt::skip]
const SOURCE_DIRECTORIES: &[&str] = &[
    "src", "source", "lib", "libs", "app", "apps", "pkg", "packages", "crates", "cmd", "internal",
    "bin", "include", "test", "tests", "spec", "benches", "examples", "scripts", "tools", "docs",
    "doc", "public", "static", "assets", "templates", "config", "migrations", "styles", "vendor",
    "node_modules", "target", "build", "dist", "venv",
];
/// Files that build or describe a project, by their name up to the first dot.
#[rustfmt::skip]
const SOURCE_STEMS: &[&str] = &[
    "makefile", "gnumakefile", "dockerfile", "containerfile", "justfile", "rakefile", "gemfile",
    "procfile", "pipfile", "vagrantfile", "jenkinsfile", "cmakelists", "cargo", "pyproject",
    "tsconfig", "jsconfig", "package-lock", "pnpm-lock", "pnpm-workspace", "docker-compose",
    "composer", "pubspec", "mkdocs", "gradlew", "mvnw", "license", "licence", "copying", "notice",
    "changelog", "contributing", "readme",
];
#[rustfmt::skip]
const SOURCE_NAMES: &[&str] = &[
    "package.json", "deno.json", "go.mod", "go.sum", "go.work", "pom.xml", "setup.cfg",
    "requirements.txt", "requirements-dev.txt", "environment.yml", "compose.yml", "compose.yaml",
    "index.html", "meson.build", "manifest.json", "vercel.json", "_config.yml",
];
const SOURCE_EXTENSIONS: &[&str] = &[
    "rs", "py", "pyi", "js", "mjs", "cjs", "jsx", "ts", "mts", "tsx", "vue", "svelte", "astro",
    "go", "rb", "php", "java", "kt", "kts", "scala", "swift", "m", "mm", "c", "h", "cc", "cpp",
    "cxx", "hpp", "cs", "fs", "csproj", "sln", "zig", "nim", "dart", "lua", "pl", "r", "jl", "ex",
    "exs", "erl", "hs", "ml", "clj", "elm", "lean", "sh", "bash", "zsh", "fish", "ps1", "bat",
    "cmd", "sql", "css", "scss", "less", "proto", "graphql", "tf", "nix", "gradle", "cmake", "mk",
    "toml", "lock", "ini", "gd", "godot", "sol", "asm", "f90", "cu",
];

/// The `SOURCE_STEMS` that indicate source only at the top level.
#[rustfmt::skip]
const METADATA_STEMS: &[&str] = &[
    "readme", "license", "licence", "copying", "notice", "changelog",
];

/// Larger source files are generated, and are not searched for the names of other files.
const MAX_SOURCE_BYTES: u64 = 1 << 20;

pub(super) struct ClassifiedEntries {
    pub material: Vec<String>,
    /// The new entries that are not moved.
    pub source: Vec<String>,
    pub has_source: bool,
    /// The user has edited `README.md` or `INTENT.md`.
    pub has_brief: bool,
}

/// Classifies the top-level `entries` in which git tracks nothing. `agent_files` are the files that
/// an agent wrote.
pub(super) fn classify_entries(
    project: &Project,
    checkout: &Checkout,
    entries: &PathsByEntry,
    agent_files: &BTreeSet<PathBuf>,
    now: DateTime<Utc>,
) -> Result<ClassifiedEntries> {
    let root = project.root();
    let tracked = checkout.list_tracked_files()?;
    let tracked_entries: BTreeSet<_> = tracked
        .iter()
        .filter_map(|path| path.split('/').next())
        .collect();
    let scope = Scope::load(project, None, now.into())?;
    let must_stay = |path: &String| {
        let file = root.join(path);
        is_source(path)
            || agent_files.contains(&file)
            || scope.find_lock(path).is_some()
            // Do not move a symlink (it would break), a nested repository, or a file whose name is
            // not UTF-8.
            || !file.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
    };
    let mut material = Vec::new();
    let mut source = Vec::new();
    for (top_level, paths) in entries {
        if tracked_entries.contains(top_level.as_str())
            || is_reserved_name(top_level)
            || secrets::is_secret_file_name(top_level)
        {
            continue;
        }
        let is_directory = paths.iter().any(|path| path != top_level);
        // A browser saves a page's scripts and images in a sibling directory.
        let page = top_level
            .strip_suffix("_files")
            .map(|stem| format!("{stem}.html"));
        let is_saved_page =
            page.is_some_and(|page| entries.contains_key(&page) && !must_stay(&page));
        let is_source_entry = (is_directory && contains_word(SOURCE_DIRECTORIES, top_level))
            || paths.iter().any(must_stay);
        if is_source_entry && !is_saved_page {
            source.push(top_level.clone());
        } else {
            material.push(top_level.clone());
        }
    }
    let all_paths = tracked.iter().chain(entries.values().flatten());
    let code = all_paths.filter(|path| {
        is_source(path) && !is_reserved_name(path.split('/').next().unwrap_or(path))
    });
    let code: Vec<_> = code.collect();
    let referenced = find_referenced_entries(root, &code, &material)?;
    source.extend(material.extract_if(.., |entry| referenced.contains(entry)));
    source.sort();
    let is_edited_by_user = |file: &&str| {
        tracked_entries.contains(file)
            && entries.contains_key(*file)
            && !agent_files.contains(&root.join(file))
    };
    Ok(ClassifiedEntries {
        has_source: !code.is_empty() || !source.is_empty(),
        has_brief: ["README.md", "INTENT.md"].iter().any(is_edited_by_user),
        material,
        source,
    })
}

/// Returns the `entries` that the files in `code` reference, such as a data file. Moving them would
/// break the code.
fn find_referenced_entries(
    root: &Path,
    code: &[&String],
    entries: &[String],
) -> Result<BTreeSet<String>> {
    let mut referenced = BTreeSet::new();
    if entries.is_empty() {
        return Ok(referenced);
    }
    let names = AhoCorasick::new(entries)?;
    for path in code {
        let text = files::read_bytes(&root.join(path), MAX_SOURCE_BYTES);
        let text = text.ok().flatten().unwrap_or_default();
        for occurrence in names.find_overlapping_iter(&text) {
            let name = &entries[occurrence.pattern()];
            let before = text[..occurrence.start()].last();
            let after = text.get(occurrence.end());
            let is_word_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
            let is_whole_word =
                !before.is_some_and(is_word_byte) && !after.is_some_and(is_word_byte);
            // A name without a dot may be an ordinary word, so it must be written as a path.
            let is_path = name.contains('.') || after.is_some_and(|byte| b"/\\\"'`".contains(byte));
            if is_whole_word && is_path {
                referenced.insert(name.clone());
            }
        }
    }
    Ok(referenced)
}

fn is_reserved_name(top_level: &str) -> bool {
    top_level.starts_with('.') || contains_word(RESERVED_NAMES, top_level)
}

fn is_source(path: &str) -> bool {
    let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = name.split('.').next().unwrap_or(name);
    // A directory of material may have its own README or license.
    let is_metadata_file = contains_word(METADATA_STEMS, stem);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    contains_word(SOURCE_NAMES, name)
        || contains_word(SOURCE_EXTENSIONS, extension)
        || (contains_word(SOURCE_STEMS, stem) && (directory.is_empty() || !is_metadata_file))
}

fn contains_word(words: &[&str], word: &str) -> bool {
    words
        .iter()
        .any(|candidate| candidate.eq_ignore_ascii_case(word))
}
