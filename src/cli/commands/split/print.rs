//! The human-readable output of `vibe-hooks split`.

use anstream::println;

use crate::agents::split::assess::{Assessment, SplitDecision};
use crate::agents::split::{CleanupReport, CreatedSplit, ReunifyReport, SplitState, SplitStatus};
use crate::cli::output;
use crate::util::text;

pub(super) fn print_assessment(print_assessment: &Assessment) {
    match print_assessment.decision {
        SplitDecision::Execute => println!("execute: nothing in its wording calls for a split"),
        SplitDecision::Split => {
            println!("split: divide this in two or three with `vibe-hooks split init`")
        }
    }
    print_assessment
        .explanation
        .iter()
        .for_each(|step| println!("  {step}"));
    if !print_assessment.stack.is_empty() {
        println!("\nStack: {}", print_assessment.stack.join(", "));
    }
    if !print_assessment.files.is_empty() {
        println!();
        let files = print_assessment.files.iter();
        output::print_table(
            ["LIKELY FILE", "WHY"],
            files.map(|file| [file.path.clone(), file.reason.clone()]),
        );
    }
    println!();
    let rows = print_assessment.permissions.iter().map(|permission| {
        let granted = if permission.is_granted { "yes" } else { "no" };
        [
            permission.rule.clone(),
            granted.to_owned(),
            permission.reason.clone(),
        ]
    });
    output::print_table(["PERMISSION", "GRANTED", "WHY"], rows);
}

pub(super) fn print_created_split(CreatedSplit { split, warnings }: &CreatedSplit) {
    warnings
        .iter()
        .for_each(|warning| output::print_warning(text::to_single_line(warning)));
    println!("Made the split {}, for {}.", split.name, split.target);
    for child in &split.children {
        println!();
        output::print_fields([
            ("Child", child.label.clone()),
            ("Task", child.task_id.to_string()),
            ("Branch", child.branch.clone()),
            ("Worktree", child.worktree.display().to_string()),
            ("Claim", output::join_items(&child.claims)),
        ]);
    }
    println!("\nStart an agent on each task in its worktree, then run `vibe-hooks split reunify`.");
}

pub(super) fn print_splits(print_splits: &[SplitStatus]) {
    if print_splits.is_empty() {
        println!("No split is open.");
    }
    for (
        index,
        SplitStatus {
            split, children, ..
        },
    ) in print_splits.iter().enumerate()
    {
        let parent_suffix = split
            .parent
            .as_ref()
            .map(|parent| format!(", within {} of {}", parent.label, parent.split));
        let readiness = if split.state == SplitState::Open {
            split.readiness.as_ref()
        } else {
            None
        };
        let readiness_suffix = readiness.map(|readiness| {
            if readiness.is_ready {
                ", ready at the last reunify"
            } else {
                ", not ready at the last reunify"
            }
        });
        println!(
            "{}{} ({}, for {}{}{}): {}",
            if index == 0 { "" } else { "\n" },
            split.name,
            split.state,
            split.target,
            parent_suffix.unwrap_or_default(),
            readiness_suffix.unwrap_or_default(),
            text::truncate_with_ellipsis(&text::to_single_line(&split.directive), 100)
        );
        if split.state != SplitState::Open {
            continue;
        }
        let rows = children.iter().map(|entry| {
            [
                entry.child.label.clone(),
                entry.child.task_id.to_string(),
                entry
                    .status
                    .map_or("gone".to_owned(), |status| status.to_string()),
                entry.commit_count.to_string(),
                entry.changed_files.len().to_string(),
                entry.uncommitted_files.len().to_string(),
                entry.sessions.len().to_string(),
                output::join_items(&entry.child.claims),
                entry.child.worktree.display().to_string(),
            ]
        });
        let header = [
            "CHILD",
            "TASK",
            "STATUS",
            "COMMITS",
            "FILES",
            "UNCOMMITTED",
            "SESSIONS",
            "CLAIM",
            "WORKTREE",
        ];
        output::print_table(header, rows);
    }
}

pub(super) fn print_reunify_report(result: &ReunifyReport) {
    let ReunifyReport {
        split,
        target,
        branch,
        readiness,
        ..
    } = result;
    let passed = text::format_count(result.checks.len(), "check");
    match (result.is_merged, readiness.is_ready) {
        (true, _) => println!("Merged {split} into {target}; {passed} passed."),
        (false, true) => println!(
            "{split} is ready on {branch}; {passed} passed.\nHave it reviewed, then run \
             `vibe-hooks split reunify {split} --merge`."
        ),
        (false, false) => println!("{split} is not ready:"),
    }
    readiness
        .blockers
        .iter()
        .for_each(|blocker| println!("- {}", text::to_single_line(blocker)));
    if result
        .conflicts
        .iter()
        .any(|conflict| conflict.is_acceptable && !conflict.is_accepted)
    {
        println!(
            "The user can declare a conflict harmless with `vibe-hooks split reunify --accept ID`."
        );
    }
    result
        .checks
        .iter()
        .for_each(|check| output::print_paragraph("", &check.output));
    println!();
    output::print_fields([
        ("Report", result.report_path.display().to_string()),
        ("Review brief", result.review_path.display().to_string()),
    ]);
    print_cleanup(&result.cleanup);
}

pub(super) fn print_cleanup(print_cleanup: &CleanupReport) {
    output::print_fields([("Removed", output::join_items(&print_cleanup.removed))]);
    output::print_fields(
        print_cleanup
            .retained
            .iter()
            .map(|reason| ("Kept", reason.clone())),
    );
}
