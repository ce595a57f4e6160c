//! Renders a recorded week as one HTML page that needs no network and runs no script.

use html_escape::encode_text as escaped;

use super::{ScoredRetro, TrackedProblem};

const STYLE: &str = "\
:root { color-scheme: light dark; --line: #8884; --alarm: light-dark(#b3261e, #ffb4ab) }
body { font: 1rem/1.55 system-ui, sans-serif; max-width: 48rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
th, td { border-top: 1px solid var(--line); padding: .5rem; text-align: left; vertical-align: top }
td:nth-child(2) { white-space: nowrap }
li { margin: .5rem 0 }
.escalated strong { color: var(--alarm) }";

pub(crate) fn render_html(scored: &ScoredRetro) -> String {
    let ScoredRetro { retro, .. } = scored;
    let assessment = &retro.assessment;
    let title = match &retro.author {
        Some(author) => format!("Retro of {}: {}", retro.week, escaped(author)),
        None => format!("Retro of {}", retro.week),
    };
    let problems = |escalated| {
        let problems = scored.problems.iter();
        problems
            .filter(move |tracked| tracked.is_escalated == escalated)
            .map(render_problem)
    };
    let scores = assessment.scores.iter().map(|(dimension, score)| {
        let name = dimension.to_string().replace('_', " ");
        let value = scored.format_score(*dimension);
        let evidence = escaped(&score.evidence);
        format!("<tr><th scope=\"row\">{name}</th><td>{value}</td><td>{evidence}</td></tr>\n")
    });
    let checks = retro.checks.iter().map(ToString::to_string);
    let sources = assessment.coverage.iter();
    let sources = sources.map(|(source, coverage)| format!("{source}: {coverage}"));
    let facts = [retro.totals.to_string()]
        .into_iter()
        .chain(checks)
        .chain(sources);
    let body = [
        render_list("Keeps coming back", problems(true)),
        format!(
            "<h2>Verdict</h2>\n<p>{}</p>\n",
            escaped(&assessment.conclusion)
        ),
        render_list("To fix", problems(false)),
        render_list(
            "Resolved",
            scored.resolved.iter().map(|key| render_item(key)),
        ),
        format!(
            "<h2>Scores</h2>\n<table>\n{}</table>\n",
            scores.collect::<String>()
        ),
        render_list("Facts", facts.map(|fact| render_item(&fact))),
    ];
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>\n{STYLE}\n</style>\n<h1>{title}</h1>\n{}</html>",
        body.concat()
    )
}

fn render_problem(tracked: &TrackedProblem) -> String {
    let class = if tracked.is_escalated {
        "escalated"
    } else {
        "open"
    };
    let [summary, action] = [&tracked.problem.summary, &tracked.problem.action].map(escaped);
    let recurrence = tracked.describe_recurrence();
    format!("<li class=\"{class}\"><strong>{summary}</strong> ({recurrence})<br>{action}</li>\n")
}

fn render_item(text: &str) -> String {
    format!("<li>{}</li>\n", escaped(text))
}

/// Renders `items` under `heading`, or an empty string if there are none.
fn render_list(heading: &str, items: impl Iterator<Item = String>) -> String {
    match items.collect::<String>() {
        items if items.is_empty() => items,
        items => format!("<h2>{heading}</h2>\n<ul>\n{items}</ul>\n"),
    }
}
