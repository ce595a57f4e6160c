//! The documents and the tasks that a replication starts with.

use anyhow::Result;

use super::paper::FINDINGS_FILE;
use super::{Paper, TARGET_DIRECTORY};
use crate::bootstrap::ProjectOrigin;
use crate::bootstrap::scaffold::{Scaffold, escape_markdown, intent};
use crate::memory::tasks::{Actor, CONSENT_EVENT, TaskEdit, TaskStore};
use crate::project::{PHASE_FILE, Project};
use crate::util::time::{DateTime, Utc};
use crate::util::{state_file, text};

/// A task of the replication plan. Each step depends on the previous one.
struct ReplicationStep {
    title: &'static str,
    description: &'static str,
    runs_untrusted_code: bool,
}

pub(super) fn build_scaffold(paper: &Paper, now: DateTime<Utc>) -> Result<Scaffold> {
    let authors = Some(text::format_list(&paper.authors, 12)).filter(|names| !names.is_empty());
    let date = paper
        .published
        .as_ref()
        .map(|date| date.chars().take(10).collect());
    let facts = [authors, date]
        .into_iter()
        .flatten()
        .map(|fact| escape_markdown(&fact));
    let link = paper
        .url
        .as_ref()
        .map(|url| format!("<{}>", url.replace('<', "%3C").replace('>', "%3E")));
    let title = escape_markdown(&paper.title);
    let citation =
        Vec::from_iter([format!("*{title}*")].into_iter().chain(facts).chain(link)).join(". ");
    let fill_template = |template| {
        text::render_template(
            template,
            &[("{{title}}", &title), ("{{citation}}", &citation)],
        )
    };
    // No intake is needed, because the goal is known.
    let origin = ProjectOrigin::new(true, now).with_intake_completed(now);
    Ok(Scaffold::new(&paper.title, &origin)?
        .with_file(
            "README.md",
            fill_template(include_str!("templates/readme.md")),
        )
        .with_file(
            FINDINGS_FILE,
            fill_template(include_str!("templates/findings.md")),
        )
        .with_file(
            intent::INTENT_FILE,
            include_str!("templates/intent.md").to_owned(),
        )
        .with_file(PHASE_FILE, include_str!("templates/phase.md").to_owned())
        .with_file(Paper::FILE, state_file::to_pretty_json(paper)?)
        .with_file(
            ".github/workflows/report.yml",
            include_str!("templates/report.yml").to_owned(),
        )
        .with_file(
            ".github/report.css",
            include_str!("templates/report.css").to_owned(),
        )
        .with_appended_text("CLAUDE.md", include_str!("templates/rules.md"))
        .with_appended_text(".gitignore", &format!("/{TARGET_DIRECTORY}/\n/site/\n")))
}

/// Adds the tasks, and excludes `supplied_papers` from commits.
pub(super) fn populate_project(
    project: &Project,
    supplied_papers: &[String],
    now: DateTime<Utc>,
) -> Result<()> {
    if let Some(checkout) = project.checkout() {
        checkout.exclude_paths(supplied_papers)?;
    }
    let tasks = TaskStore::new(project, Actor::default(), now);
    let mut previous_id = None;
    for (step, position) in STEPS.iter().zip(1..) {
        let added = tasks.add_task(TaskEdit {
            title: Some(step.title.to_owned()),
            description: Some(step.description.to_owned()),
            position: Some(position),
            depends_on: previous_id.map(|id| vec![id]),
            waits_for: step
                .runs_untrusted_code
                .then(|| vec![CONSENT_EVENT.to_owned()]),
            ..TaskEdit::default()
        })?;
        previous_id = Some(added.view.task.id.to_string());
    }
    Ok(())
}

const STEPS: [ReplicationStep; 7] = [
    ReplicationStep {
        title: "Read the paper and choose the results to test",
        description: "The paper is in `replication_target/`, or at the top of this folder if the user \
            supplied it; `vibe-hooks replicate fetch` brings it back. Prefer the LaTeX in `source/` to \
            the PDF. Before you run anything, write into FINDINGS.md which results you will test and \
            how close counts as the same.",
        runs_untrusted_code: false,
    },
    ReplicationStep {
        title: "Find the authors' recipe",
        description: "Look for `replication_target/recipe.md`, scripts in the source, and links in the \
            paper and in paper.json. Clone their repository into `replication_target/code/` and note \
            the commit. Read it; run and install none of it. If there is none, say where you looked.",
        runs_untrusted_code: false,
    },
    ReplicationStep {
        title: "Ask the user before running foreign code",
        description: "Run `vibe-hooks replicate scan` and read the places that it names. Tell the user \
            what the code would install, download, contact and cost, and ask whether to run it. Only \
            after they have agreed in their own words, run `vibe-hooks task resolve consent`. A clean \
            scan, a scheduled prompt and silence are no consent. If they decline or there is no \
            recipe, record that in FINDINGS.md and remove the next task with `vibe-hooks task delete \
            ID --force`.",
        runs_untrusted_code: false,
    },
    ReplicationStep {
        title: "Run the authors' recipe as it is",
        description: "Use an environment of its own, with no credentials in it. Record each change \
            that the recipe turns out to need, and keep its results.",
        runs_untrusted_code: true,
    },
    ReplicationStep {
        title: "Reimplement what the recipe leaves out",
        description: "Work from the paper's text, and only on the results that are still untested. \
            Commit your scripts and small result files. Any further code from outside needs the \
            user's consent too.",
        runs_untrusted_code: false,
    },
    ReplicationStep {
        title: "Compare the results and write the findings",
        description: "Fill in FINDINGS.md with numbers that you measured, then set the outcome with \
            `vibe-hooks replicate status STATUS`.",
        runs_untrusted_code: false,
    },
    ReplicationStep {
        title: "Ask the user whether to publish the report",
        description: "Once the project is pushed to GitHub, `.github/workflows/report.yml` builds the \
            report as a page, a PDF and a ZIP package, and puts them on GitHub Pages if the repository \
            is public. Creating a remote and pushing are the user's decisions.",
        runs_untrusted_code: false,
    },
];
