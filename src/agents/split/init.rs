//! Creates a split, with a task, a branch, a worktree and a claim for each child.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::assess::validate_text;
use super::model::{INTEGRATION_LABEL, open_worktree_project, require_checkout, to_slug};
use super::record_sync::copy_task_to_child;
use super::{Split, SplitChild, SplitIntent, SplitParent, SplitState, claims, instructions};
use crate::agents::record_paths::is_record_of_any_project;
use crate::agents::runner;
use crate::git::Checkout;
use crate::memory::tasks::{self, Actor, TaskEdit, TaskId, TaskStore};
use crate::project::Project;
use crate::util::text;
use crate::util::time::{DateTime, Utc};

/// The upper bound on `split.max_depth`.
const MAX_DEPTH: u32 = 10;

#[derive(Clone, Debug, Default)]
pub(crate) struct SplitPlan {
    /// The `goal` of the intent is the directive.
    pub intent: SplitIntent,
    pub name: Option<String>,
    pub parts: Vec<ChildSpec>,
    /// If `None`, inherited from the enclosing split, or else from the config.
    pub tdd: Option<bool>,
}

/// The specification of one child.
#[derive(Clone, Debug)]
pub(crate) struct ChildSpec {
    pub label: String,
    pub claims: Vec<String>,
    pub mission: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct CreatedSplit {
    #[serde(flatten)]
    pub split: Split,
    pub warnings: Vec<String>,
}

/// Creates the split described by `plan`. On an error, rolls back everything it created.
pub(crate) fn create_split(
    project: &Project,
    plan: SplitPlan,
    now: DateTime<Utc>,
) -> Result<CreatedSplit> {
    let checkout = require_checkout(project)?;
    runner::ensure_agents_supported(project)?;
    let _lock = Split::lock_names(project)?;
    let mut split = resolve_plan(project, checkout, plan, now)?;
    let mut warnings = claims::list_claim_overlaps(&split);
    let unsaved = checkout.get_status()?.into_iter().map(|entry| entry.path);
    let unsaved: Vec<_> = unsaved
        .filter(|path| !is_record_of_any_project(path))
        .collect();
    if !unsaved.is_empty() {
        let files = text::format_list(&unsaved, 5);
        warnings.push(format!(
            "the children start from the last commit, without the changes to {files}"
        ));
    }
    if let Err(error) = create_children(project, checkout, &mut split, now) {
        roll_back_split(project, checkout, &split, now);
        return Err(error);
    }
    Ok(CreatedSplit { split, warnings })
}

/// Validates `plan` and assigns all names. The returned children have no tasks yet.
fn resolve_plan(
    project: &Project,
    checkout: &Checkout,
    plan: SplitPlan,
    now: DateTime<Utc>,
) -> Result<Split> {
    let directive = validate_text(&plan.intent.goal, "the directive")?;
    let child_count = plan.parts.len();
    ensure!(
        (2..=3).contains(&child_count),
        "a split has two or three children, not {child_count}; a child that is too large can split again"
    );
    let base = checkout
        .resolve_commit("HEAD")
        .context("the repository has no commit yet; commit first")?;
    let target = checkout.get_current_branch();
    let target = target.context("HEAD is detached; check out the branch that the result is for")?;

    let config = &project.get_config()?.split;
    let (splits, _) = Split::load_all(project);
    let enclosing = find_enclosing_child(&splits, checkout);
    let depth = enclosing.map_or(1, |parent| parent.0.depth + 1);
    // A child's own copy of the config cannot raise the limit that its ancestors were given.
    let max_depth = config
        .max_depth
        .min(enclosing.map_or(MAX_DEPTH, |parent| parent.0.max_depth));
    ensure!(
        depth <= max_depth,
        "splits may lie only {max_depth} deep (split.max_depth); do this part without splitting it"
    );

    let mut split = Split {
        name: to_slug(plan.name.as_deref().unwrap_or(&directive)).unwrap_or("split".to_owned()),
        intent: plan
            .intent
            .inherit_from(enclosing.map(|parent| &parent.0.intent))?,
        tdd: plan
            .tdd
            .or(enclosing.map(|parent| parent.0.tdd))
            .unwrap_or(config.tdd),
        parent: enclosing.map(|(split, child)| SplitParent {
            split: split.name.clone(),
            label: child.label.clone(),
        }),
        origin_root: project.root().to_owned(),
        created_at: now,
        directive,
        depth,
        max_depth,
        target,
        base,
        ..Split::default()
    };
    let parts = normalize_labels(plan.parts)?;
    let stem = split.name.clone();
    let mut number = 1;
    while is_name_taken(project, checkout, &split, &parts) {
        number += 1;
        split.name = format!("{stem}-{number}");
    }
    for spec in parts {
        let child = build_child(checkout, &split, spec, enclosing.map(|(_, child)| child))?;
        split.children.push(child);
    }
    Ok(split)
}

/// Returns the child of an open split whose worktree is `checkout`.
fn find_enclosing_child<'a>(
    splits: &'a [Split],
    checkout: &Checkout,
) -> Option<(&'a Split, &'a SplitChild)> {
    splits
        .iter()
        .filter(|split| split.state == SplitState::Open)
        .flat_map(|split| split.children.iter().map(move |child| (split, child)))
        .find(|(_, child)| child.worktree == checkout.root)
}

/// Converts each label to a slug. Fails if one is empty, reserved or repeated.
fn normalize_labels(mut parts: Vec<ChildSpec>) -> Result<Vec<ChildSpec>> {
    for index in 0..parts.len() {
        let label =
            to_slug(&parts[index].label).context("a child's label needs a letter or a digit")?;
        ensure!(
            label != INTEGRATION_LABEL,
            "`{label}` names the merged branch; choose another label"
        );
        ensure!(
            parts[..index].iter().all(|part| part.label != label),
            "two children are labelled `{label}`"
        );
        parts[index].label = label;
    }
    Ok(parts)
}

/// Returns `true` if the directory of `split`, or one of its branches or worktrees, already exists.
fn is_name_taken(
    project: &Project,
    checkout: &Checkout,
    split: &Split,
    parts: &[ChildSpec],
) -> bool {
    let is_label_taken = |label: &str| {
        let branch = split.format_branch_name(label);
        checkout.get_branch_tip(&branch).is_some()
            || split.get_worktree_path(checkout, label).exists()
    };
    split.get_directory(project).exists()
        || parts.iter().any(|part| is_label_taken(&part.label))
        || is_label_taken(INTEGRATION_LABEL)
}

fn build_child(
    checkout: &Checkout,
    split: &Split,
    spec: ChildSpec,
    enclosing: Option<&SplitChild>,
) -> Result<SplitChild> {
    let mission = match &spec.mission {
        Some(mission) => validate_text(mission, "a mission")?,
        None => split.directive.clone(),
    };
    Ok(SplitChild {
        mission,
        task_id: TaskId::default(),
        branch: split.format_branch_name(&spec.label),
        worktree: split.get_worktree_path(checkout, &spec.label),
        claims: claims::validate_claims(&spec.label, &spec.claims, enclosing)?,
        label: spec.label,
    })
}

fn create_children(
    project: &Project,
    checkout: &Checkout,
    split: &mut Split,
    now: DateTime<Utc>,
) -> Result<()> {
    let build_task_edit = |child: &SplitChild| TaskEdit {
        title: Some(
            text::truncate_with_ellipsis(&format!("{}: {}", child.label, child.mission), 120)
                .into_owned(),
        ),
        description: Some(instructions::build_task_description(split, child)),
        files: Some(child.claims.clone()),
        tags: Some(vec!["split".to_owned()]),
        // The parent's copy must not be ready, or a worker would lease it too.
        status: Some(tasks::TaskStatus::Backlog),
        ..TaskEdit::default()
    };
    let edits = split.children.iter().map(build_task_edit).collect();
    let added = TaskStore::new(project, Actor::default(), now).add_tasks(edits)?;
    for (child, view) in split.children.iter_mut().zip(&added) {
        child.task_id = view.task.id.clone();
    }
    // From here on, `split close` can clean up after a crash.
    split.save(project)?;
    for child in &mut split.children {
        child.worktree = checkout
            .add_worktree(&child.worktree, &child.branch, Some(&split.base))?
            .root;
    }
    for (child, view) in split.children.iter().zip(&added) {
        let child_project =
            open_worktree_project(project, &child.worktree).context("git made no worktree")?;
        copy_task_to_child(
            project,
            &child_project,
            (split, child),
            &view.task.path,
            now,
        )?;
    }
    split.save(project)?;
    claims::enforce_claims(project)
}

/// Removes what [`create_children`] created. Ignores errors, so that the caller reports the
/// original one.
fn roll_back_split(project: &Project, checkout: &Checkout, split: &Split, now: DateTime<Utc>) {
    for child in split
        .children
        .iter()
        .filter(|child| !child.task_id.is_empty())
    {
        runner::roll_back_worktree(checkout, &child.worktree, &child.branch, &split.base);
        let _ = TaskStore::new(project, Actor::default(), now).delete_task(&child.task_id, true);
    }
    let _ = fs::remove_dir_all(split.get_directory(project));
}

impl SplitIntent {
    /// Combines this intent with `outer`, the enclosing split's, whose goal and lists are
    /// inherited.
    fn inherit_from(self, outer: Option<&Self>) -> Result<Self> {
        let mut intent = match outer {
            Some(outer) => outer.clone(),
            None => Self {
                goal: validate_text(&self.goal, "the directive")?,
                ..Self::default()
            },
        };
        for (list, additions, description) in [
            (&mut intent.criteria, self.criteria, "a criterion"),
            (&mut intent.constraints, self.constraints, "a constraint"),
            (
                &mut intent.out_of_scope,
                self.out_of_scope,
                "what is out of scope",
            ),
        ] {
            for item in additions {
                list.push(validate_text(&item, description)?);
            }
        }
        Ok(intent)
    }
}
