//! Classifies a changed file by its path. A task's category is only a label, so a merge without
//! review also depends on the categories of the changed files.

use std::sync::LazyLock;

use crate::util::glob::{GlobSet, compile_path_globs};

/// The categories that name a kind of file, so that a task in one should change no other kind.
pub(super) const FILE_KINDS: [&str; 2] = ["docs", "test"];

/// Each rule is a category and its globs. The first rule that matches decides; `None` is source
/// code or configuration that a later rule would otherwise match.
const RULES: [(Option<&str>, &[&str]); 9] = [
    (
        None,
        &[
            "**/{claude,claude.local,agents,gemini,skill,current_phase,phases}.md",
            "**/.{claude,cursor,husky,vibe-hooks}/**",
            "**/*{requirements,constraints}*.txt",
            "**/{cmakelists,robots,runtime}.txt",
            "**/package.json",
        ],
    ),
    (
        Some("deploy"),
        &[
            ".github/{workflows,actions}/**",
            ".circleci/**",
            ".gitlab-ci.yml",
            "jenkinsfile",
        ],
    ),
    (
        Some("docs"),
        &["**/{readme,changelog,contributing,license}{,.md,.rst,.adoc,.txt}"],
    ),
    (
        Some("test"),
        &[
            "**/{test,tests,spec,__tests__,__snapshots__,testdata,e2e}/**",
            "**/{test_*,conftest}.py",
            "**/*_test.{go,py,rb,exs,dart,c,cc,cpp}",
            "**/*_spec.rb",
            "**/*.{test,spec}.{js,jsx,mjs,cjs,ts,tsx,mts}",
            "**/*.tests/**",
        ],
    ),
    (
        None,
        &["**/{src,lib,app,templates,prompts}/**/*.{md,mdx,rst,adoc}"],
    ),
    (
        Some("docs"),
        &[
            "**/*.{md,rst,adoc}",
            "*.txt",
            "**/{doc,docs}/**/*.{mdx,txt,png,jpg,jpeg,gif,svg,webp,pdf}",
        ],
    ),
    (
        Some("database"),
        &[
            "**/{migrations,migrate}/**",
            "**/*.{sql,prisma}",
            "**/db/schema.rb",
        ],
    ),
    (
        Some("deploy"),
        &[
            "**/{deploy,helm,k8s,terraform}/**",
            "**/dockerfile*",
            "**/{docker-,}compose*.{yml,yaml}",
            "**/*.tf",
        ],
    ),
    (
        Some("security"),
        &[
            "**/{auth,security}/**",
            "**/{auth,security}.*",
            "**/codeowners",
        ],
    ),
];

static MATCHERS: LazyLock<[GlobSet; RULES.len()]> =
    LazyLock::new(|| RULES.map(|(_, patterns)| compile_path_globs(patterns)));

/// The category of `path`, which is relative to the project's root; `None` for source code and
/// configuration.
pub(super) fn classify_path(path: &str) -> Option<&'static str> {
    let path = path.to_lowercase();
    let index = MATCHERS.iter().position(|globs| globs.is_match(&path))?;
    RULES[index].0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classifies_paths_by_convention() {
        for (expected, paths) in [
            (
                Some("docs"),
                "README LICENSE.txt notes.txt guide/a.md src/README.md docs/img/a.png docs/auth.md",
            ),
            (
                Some("test"),
                "tests/data/a.sql src/test/java/A.java pkg/a_test.go web/a.spec.ts Shop.Tests/A.cs",
            ),
            (Some("database"), "db/migrate/1_a.rb app/migrations/0001.py"),
            (Some("deploy"), ".github/workflows/test.yml Dockerfile"),
            (Some("security"), "src/auth/token.rs src/auth.py"),
            (
                None,
                "src/a.rs src/contest.py src/prompts/a.md docs/conf.py CLAUDE.md CMakeLists.txt \
                 requirements-dev.txt requirements/base.txt .claude/skills/a/notes.md license.py",
            ),
        ] {
            for path in paths.split_whitespace() {
                assert_eq!(classify_path(path), expected, "{path}");
            }
        }
    }
}
