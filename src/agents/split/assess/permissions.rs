//! Detects a project's technology stack, and the permissions that work on it will require.

use anyhow::Result;
use serde::Serialize;

use super::SplitDecision;
use crate::agents::runner;
use crate::agents::split::words::TokenizedText;
use crate::claude::settings::Permissions;
use crate::project::Project;
use crate::util::files;

/// Each entry has a manifest's file name, the stack's name, and the program that builds or tests
/// it.
const MANIFESTS: [(&str, &str, &str); 19] = [
    ("Cargo.toml", "Rust", "cargo"),
    ("package.json", "Node.js", "npm"),
    ("tsconfig.json", "TypeScript", "npx"),
    ("pnpm-lock.yaml", "pnpm", "pnpm"),
    ("yarn.lock", "Yarn", "yarn"),
    ("pyproject.toml", "Python", "python"),
    ("requirements.txt", "Python", "python"),
    ("setup.py", "Python", "python"),
    ("uv.lock", "uv", "uv"),
    ("poetry.lock", "Poetry", "poetry"),
    ("go.mod", "Go", "go"),
    ("Gemfile", "Ruby", "bundle"),
    ("pom.xml", "Maven", "mvn"),
    ("build.gradle", "Gradle", "./gradlew"),
    ("build.gradle.kts", "Gradle", "./gradlew"),
    ("composer.json", "PHP", "composer"),
    ("mix.exs", "Elixir", "mix"),
    ("Makefile", "Make", "make"),
    ("Dockerfile", "Docker", ""),
];
/// The framework dependencies that are detected in manifests.
const FRAMEWORKS: &[&str] = &[
    "react",
    "vue",
    "svelte",
    "angular",
    "express",
    "prisma",
    "jest",
    "vitest",
    "django",
    "flask",
    "fastapi",
    "sqlalchemy",
    "pytest",
    "rails",
    "rspec",
    "axum",
    "actix",
    "tokio",
    "diesel",
    "sqlx",
    "laravel",
    "phoenix",
    "spring-boot",
    "redis",
];
/// Keywords of a directive, and the program that they require.
const PROGRAMS: [(&[&str], &str); 9] = [
    (&["docker", "dockerfile"], "docker"),
    (&["kubernetes", "k8s"], "kubectl"),
    (&["terraform"], "terraform"),
    (&["postgres", "postgresql"], "psql"),
    (&["mysql"], "mysql"),
    (&["sqlite"], "sqlite3"),
    (&["redis"], "redis-cli"),
    (&["aws", "s3"], "aws"),
    (&["pull-request"], "gh pr"),
];
/// The maximum depth of a manifest, as in `packages/web/package.json`.
const MAX_DEPTH: usize = 2;
const MAX_MANIFESTS: usize = 50;

#[derive(Default)]
pub(super) struct TechnologyStack {
    pub names: Vec<&'static str>,
    /// Each program, with the name of its stack.
    programs: Vec<(&'static str, &'static str)>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct RequiredPermission {
    /// The rule in the syntax of the client's settings.
    pub rule: String,
    #[serde(rename = "why")]
    pub reason: String,
    /// Whether the client's settings already allow it.
    #[serde(rename = "granted")]
    pub is_granted: bool,
}

impl TechnologyStack {
    pub(crate) fn detect_from_files(project: &Project, project_files: &[String]) -> Self {
        let shallow_files = project_files
            .iter()
            .filter(|path| path.matches('/').count() <= MAX_DEPTH);
        let manifests = shallow_files.filter_map(|path| {
            let name = path.rsplit('/').next()?;
            Some((path, MANIFESTS.iter().find(|manifest| manifest.0 == name)?))
        });
        let mut stack = Self::default();
        for (path, (file, name, program)) in manifests.take(MAX_MANIFESTS) {
            let mut names = vec![*name];
            // A lock file also lists transitive dependencies.
            if !file.contains("lock")
                && let Ok(Some(text)) = files::read_text(&project.root().join(path), 256 << 10)
            {
                names.extend(TokenizedText::from_text(&text).find_terms(FRAMEWORKS));
            }
            names.retain(|name| !stack.names.contains(name));
            stack.names.extend(names);
            stack
                .programs
                .extend((!program.is_empty()).then_some((*program, *name)));
        }
        stack
    }
}

pub(super) fn list_required_permissions(
    project: &Project,
    stack: &TechnologyStack,
    words: &TokenizedText,
    decision: SplitDecision,
) -> Result<Vec<RequiredPermission>> {
    let allowed = Permissions::load(project.config_directory(), project.root());
    let mut required = Vec::<RequiredPermission>::new();
    let mut add_permission = |(rule, is_granted): (String, bool), reason: &str| {
        if !required.iter().any(|permission| permission.rule == rule) {
            let reason = reason.to_owned();
            required.push(RequiredPermission {
                rule,
                reason,
                is_granted,
            });
        }
    };
    add_permission(allowed.check_edit(), "to change files");
    for (program, name) in &stack.programs {
        add_permission(
            allowed.check_command_prefix(program),
            &format!("to build and test {name}"),
        );
    }
    for check in crate::guard::checks::list_required_checks(project)? {
        add_permission(
            allowed.check_exact_command(&check.command),
            "it is one of the project's checks",
        );
    }
    for (list, program) in PROGRAMS {
        if let Some(word) = words.find_terms(list).first() {
            add_permission(
                allowed.check_command_prefix(program),
                &format!("the directive says \"{word}\""),
            );
        }
    }
    if matches!(decision, SplitDecision::Split)
        && let Some(checkout) = project.checkout()
    {
        for command in ["git add", "git commit"] {
            add_permission(
                allowed.check_command_prefix(command),
                "each child commits its work",
            );
        }
        for command in ["vibe-hooks task", "vibe-hooks note"] {
            add_permission(
                allowed.check_command_prefix(command),
                "each child reports on its work",
            );
        }
        let worktrees = runner::get_worktree_directory(checkout, "");
        add_permission(
            allowed.check_directory(worktrees.components().as_path()),
            "the children's worktrees are there",
        );
    }
    Ok(required)
}
