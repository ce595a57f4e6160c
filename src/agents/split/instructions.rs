//! Builds the description of a child's task, which is self-contained for an agent with no other
//! context.

use super::{Split, SplitChild, SplitIntent};
use crate::util::markdown::compose::{format_list_section, join_paragraphs};
use crate::util::text;

const TEST_FIRST: &str = "Work test first: write a test for the next piece of behaviour, see it fail \
    for the right reason, make it pass, then tidy up. Say in your report which tests you saw fail.";

pub(super) fn build_task_description(split: &Split, child: &SplitChild) -> String {
    let context = format!("This is the part `{}` of: {}", child.label, split.directive);
    let mut parts = vec![
        if child.mission == split.directive {
            context
        } else {
            format!("{}\n\n{context}", child.mission)
        },
        format_intent(&split.intent),
        format_list_section(
            "### Your files",
            child.claims.iter().map(|pattern| format!("`{pattern}`")),
        ),
    ];
    let siblings = split
        .children
        .iter()
        .filter(|other| other.label != child.label);
    let format_sibling = |sibling: &SplitChild| {
        let mission = text::truncate_with_ellipsis(&sibling.mission, 300);
        format!(
            "{} ({}): {mission}",
            sibling.label,
            text::format_list(&sibling.claims, 10)
        )
    };
    parts.push(format_list_section(
        "### The other parts",
        siblings.map(format_sibling),
    ));
    let steps = [
        format!(
            "Work on the branch `{}`, in its worktree. Edits outside your files are refused; if you \
             need one, say so in your report.",
            child.branch
        ),
        "Record each choice that another part could contradict with `vibe-hooks note add TEXT`, and \
         add `--tag assumption` for what you take for granted about another part. Put the signatures \
         that you provide or call in backticks."
            .to_owned(),
        "Commit your work, then finish with `vibe-hooks task done ID --report TEXT`: what you built, \
         what you ran and what is left. Do not merge."
            .to_owned(),
    ];
    let test_first = split.tdd.then(|| TEST_FIRST.to_owned());
    parts.push(format_list_section(
        "### How to work",
        test_first.into_iter().chain(steps),
    ));
    join_paragraphs(parts)
}

/// Formats `intent` as Markdown.
pub(super) fn format_intent(format_intent: &SplitIntent) -> String {
    join_paragraphs([
        format!("### The goal of the whole\n\n{}", format_intent.goal),
        format_list_section("### Done when", &format_intent.criteria),
        format_list_section("### Constraints", &format_intent.constraints),
        format_list_section("### Out of scope", &format_intent.out_of_scope),
    ])
}
