//! Measures the detection rates that docs/shell.md reports. Run with `--nocapture` to print them.

use serde::Deserialize;

use super::fixture::create_shell_fixture;
use super::get_decision;
use crate::support::get_data_path;

#[derive(Deserialize)]
struct LabelledCommand {
    command: String,
    changes_locked: bool,
    visible: bool,
}

#[test]
fn denies_visible_writes_and_allows_harmless_commands() {
    assert_detection_rate("shell-commands.jsonl");
}

#[test]
fn meets_detection_rate_on_second_corpus() {
    assert_detection_rate("shell-commands-more.jsonl");
}

fn assert_detection_rate(file: &str) {
    let fixture = create_shell_fixture();
    let text = std::fs::read_to_string(get_data_path(file)).unwrap();
    let cases = text
        .lines()
        .map(|line| serde_json::from_str::<LabelledCommand>(line).unwrap());
    let decisions: Vec<_> = cases
        .map(|case| (get_decision(&fixture, &case.command), case))
        .collect();
    // Returns the number of cases in a group, and the group's commands whose decision is not
    // `expected`.
    let evaluate_group = |is_member: fn(&LabelledCommand) -> bool, expected: &str| {
        let members = decisions.iter().filter(|(_, case)| is_member(case));
        let mismatches = members.clone().filter(|(decision, _)| decision != expected);
        (
            members.count(),
            mismatches
                .map(|(_, case)| &case.command)
                .collect::<Vec<_>>(),
        )
    };
    let (visible_count, missed) = evaluate_group(|case| case.visible, "deny");
    let (hidden_count, missed_hidden) =
        evaluate_group(|case| case.changes_locked && !case.visible, "deny");
    let (harmless_count, false_positives) = evaluate_group(|case| !case.changes_locked, "none");
    println!(
        "{file}: refused {} of {visible_count} visible and {} of {hidden_count} hidden writes; \
         stopped {} of {harmless_count} harmless commands\nmissed: {missed:#?}",
        visible_count - missed.len(),
        hidden_count - missed_hidden.len(),
        false_positives.len(),
    );
    assert!(
        false_positives.is_empty(),
        "harmless, but stopped: {false_positives:#?}"
    );
    assert!(
        missed.len() * 20 <= visible_count,
        "more than 5% were missed"
    );
}
