//! `vibe-hooks scope allow`

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anstream::println;
use anyhow::{Context as _, Result, ensure};

use crate::claude::{self, SessionId};
use crate::cli::{CliOutcome, CommandContext, output};
use crate::guard::concurrent_sessions;
use crate::guard::scope::{ScopeOverride, grant};
use crate::project::Project;
use crate::util::{paths, text};

#[derive(clap::Args)]
pub(super) struct ScopeAllowArgs {
    /// The files, folders or quoted globs on which to lift the locks
    #[arg(required_unless_present = "revoke")]
    paths: Vec<PathBuf>,
    /// For how long, such as 20m or 2h [default: 1h, or 7 days with --session]
    #[arg(long = "for", value_name = "TIME", value_parser = parse_override_duration)]
    duration: Option<Duration>,
    /// Only for this session (its id, or the start of it); without an id, the one this runs in
    #[arg(long, value_name = "ID", num_args = 0..=1, default_missing_value = "")]
    session: Option<String>,
    /// Put the locks back: on these paths, or on all
    #[arg(long, conflicts_with_all = ["duration", "session"])]
    revoke: bool,
}

pub(super) fn run_scope_allow(
    mut args: ScopeAllowArgs,
    context: &CommandContext,
) -> Result<CliOutcome> {
    let now = SystemTime::now();
    let current_session = claude::env::get_session_id();
    let session = match &args.session {
        Some(id) => Some(resolve_session(id, current_session.as_ref())?),
        None => None,
    };
    let expires_at = grant::compute_expiry(now, args.duration, session.as_ref());
    if args.paths.is_empty() {
        args.paths
            .push(context.require_project()?.root().to_owned());
    }
    for path in &args.paths {
        let (project, path) = resolve_project_path(path, context)?;
        if args.revoke {
            let revoked =
                ScopeOverride::revoke_below(&project, &path, current_session.as_ref(), now)?;
            ensure!(
                !revoked.is_empty() || path.is_empty(),
                "no lock is lifted on {path}; `vibe-hooks scope show` lists the lifts"
            );
            println!("Revoked {}.", text::format_count(revoked.len(), "lift"));
            continue;
        }
        if grant::is_override_redundant(&project, &path)? {
            output::print_warning(format_args!("nothing at {path} is locked now"));
        }
        if session != current_session
            && let Some(id) = &session
        {
            warn_if_not_live(&project, id);
        }
        let scope_override = ScopeOverride {
            path,
            expires_at,
            session: session.clone(),
        };
        scope_override.grant_override(&project, current_session.as_ref(), now)?;
        println!(
            "Lifted the locks on {scope_override}. `vibe-hooks scope allow --revoke` puts them back."
        );
    }
    Ok(CliOutcome::Success)
}

/// Returns the session named by `id`, or `current_session` if `id` is empty.
fn resolve_session(id: &str, current_session: Option<&SessionId>) -> Result<SessionId> {
    let session = SessionId::new(id.trim()).or_else(|| current_session.cloned());
    session
        .context("this is not running in a session; give --session an id from `vibe-hooks status`")
}

fn warn_if_not_live(project: &Project, id: &SessionId) {
    let live = concurrent_sessions::list_session_changes(project).unwrap_or_default();
    let is_live = live
        .iter()
        .any(|entry| entry.session.as_str().starts_with(id.as_str()));
    if !is_live {
        output::print_warning(format_args!(
            "no session {id} is live here; `vibe-hooks status` lists them"
        ));
    }
}

/// Returns the project whose locks apply to `path`, and the path relative to that project.
fn resolve_project_path(path: &Path, context: &CommandContext) -> Result<(Project, String)> {
    let path = paths::normalize_separators(path);
    let mut real_path = paths::resolve_path(&context.cwd.join(&path));
    // A denial prints its path relative to the root, and the user may paste it in a subdirectory.
    if let Ok(project) = context.require_project()
        && !real_path.exists()
        && project.root().join(&path).exists()
    {
        real_path = paths::resolve_path(&project.root().join(&path));
    }
    let project = Project::find_containing_resolved(&context.config_directory, &real_path)
        .map_or_else(|| context.require_project(), Ok)?;
    let relative = project
        .to_relative_path(&real_path)
        .unwrap_or_else(|| real_path.display().to_string());
    Ok((project, relative))
}

fn parse_override_duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(&text.trim().to_lowercase()).ok();
    let duration =
        duration.filter(|duration| !duration.is_zero() && *duration <= grant::MAX_DURATION);
    duration.ok_or_else(|| {
        "expected a time of up to a year with its unit, such as 20m or 2h".to_owned()
    })
}
