//! Runs each registered command with a payload for its event, in a temporary project with a
//! temporary config directory, and verifies its response.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::Diagnosis;
use super::settings::Installation;
use crate::claude::settings::{
    HookHandler, ProbeSession, ProbeToolCall, ProgramInvocation, SettingsScope,
};
use crate::claude::{
    ConfigDirectory, HookDecision, HookResponse, SKILL_COMMAND_EVENT, hook_registration,
};
use crate::git::Checkout;
use crate::project::{Hook, PHASE_FILE};
use crate::setup::install::{self, InstallTarget, format_install_step};
use crate::util::{files, paths, process, text};

const PROBE_PHASE: &str = "## Now: PHASE_TRIAL\n## Do NOT touch:\n- `locked/`\n";
const LOCKED_FILE: &str = "locked/file.txt";
const UNLOCKED_FILE: &str = "free.txt";
const HOOK_TIMEOUT: Duration = Duration::from_secs(20);

pub(super) fn probe_installation(installation: &Installation, diagnosis: &mut Diagnosis) {
    if let Err(error) = probe_handlers(installation, diagnosis) {
        let problem = format!("cannot set up a project in which to try the hooks: {error:#}");
        let fix = "put git on PATH and make the temporary directory writable";
        diagnosis.add_finding("no-trial", problem, fix);
    }
}

fn probe_handlers(
    Installation { target, handlers }: &Installation,
    diagnosis: &mut Diagnosis,
) -> Result<()> {
    let scope = target.scope;
    let directory = tempfile::tempdir()?;
    let base = paths::resolve_path(directory.path());
    let root = base.join("project");
    for (file, content) in [
        (PHASE_FILE, PROBE_PHASE),
        (LOCKED_FILE, "a\n"),
        (UNLOCKED_FILE, "a\n"),
    ] {
        files::write_private_atomic(&root.join(file), content.as_bytes())?;
    }
    Checkout::init_repository(&root)?;
    let probe =
        ProbeSession::create_with_transcript(&ConfigDirectory::new(base.join("config")), &root)?;

    let mut results = BTreeMap::new();
    for handler in handlers {
        let Some(hook) = hook_registration::identify_hook(&handler.program) else {
            continue;
        };
        let is_working = results.entry(hook).or_insert(true);
        if !check_program(target, hook, &handler.program, diagnosis) {
            *is_working = false;
        } else if *is_working && let Err(error) = verify_hook(&probe, hook, handler) {
            *is_working = false;
            let event = &handler.event;
            let cause = text::to_single_line(&format!("{error:#}"));
            let cause = text::truncate_with_ellipsis(&cause, 300);
            let problem = format!("{hook} of the {scope} scope fails at {event}: {cause}");
            diagnosis.add_finding("hook-fails", problem, format_install_step(scope));
        }
    }
    results.retain(|_, is_working| *is_working);
    for &hook in results.keys() {
        let message = format!("{hook} {}", describe_verified_behavior(hook));
        if !diagnosis.passed.contains(&message) {
            diagnosis.passed.push(message);
        }
    }
    Ok(())
}

fn check_program(
    target: &InstallTarget,
    hook: Hook,
    program: &ProgramInvocation,
    diagnosis: &mut Diagnosis,
) -> bool {
    let scope = target.scope;
    let command = Path::new(&program.command);
    // It has already been reported as outdated, and a repository could have changed its `command`.
    if hook_registration::is_unsafe(program) {
        return false;
    }
    if program.args.is_empty() {
        return check_hook_on_path(scope, hook, diagnosis);
    }
    if which::which(command).is_err() {
        let problem = format!(
            "dead path: {} is missing or not executable",
            program.command
        );
        diagnosis.add_finding("dead-path", problem, format_install_step(scope));
        return false;
    }
    // A repository can commit either of its settings files, and must not control what the doctor
    // runs.
    let is_trusted = scope == SettingsScope::User
        || install::is_trusted_executable(&target.config_directory, hook, command);
    if !is_trusted {
        let problem = format!(
            "{} was not run, because {} names it and it is not part of this vibe-hooks",
            program.command,
            target.get_settings_path().display()
        );
        diagnosis.add_finding("unknown-program", problem, format_install_step(scope));
    }
    is_trusted
}

/// Returns `true` if a handler that resolves `hook` through PATH finds it. Otherwise adds a
/// finding.
fn check_hook_on_path(scope: SettingsScope, hook: Hook, diagnosis: &mut Diagnosis) -> bool {
    let Ok(cli) = which::which(hook_registration::CLI_NAME) else {
        let problem = format!("the {scope} scope's hooks do nothing: vibe-hooks is not on PATH");
        diagnosis.add_finding("not-on-path", problem, "add its directory to PATH");
        return false;
    };
    let path = hook_registration::get_executable_path(&cli.with_file_name(""), hook.as_str());
    let is_present = path.is_file();
    if !is_present {
        let problem = format!(
            "the {scope} scope cannot run {hook}: {} is missing",
            path.display()
        );
        let fix = "put the directory that has all the executables first on PATH";
        diagnosis.add_finding("not-on-path", problem, fix);
    }
    is_present
}

fn verify_hook(probe: &ProbeSession, hook: Hook, handler: &HookHandler) -> Result<()> {
    let is_skill_command = handler.event == SKILL_COMMAND_EVENT;
    let harmless_call = if hook == Hook::ReviewGate || is_skill_command {
        ProbeToolCall::Shell("git status")
    } else {
        ProbeToolCall::Edit(UNLOCKED_FILE)
    };
    let baseline = invoke_handler(probe, handler, harmless_call)?;
    if let Some(decision) = &baseline.decision {
        bail!("the hook blocks a harmless call: {}", decision.get_reason());
    }
    // A hook that fails still exits with 0, and prefixes the user message with its name.
    let is_failure = |message: &String| message.starts_with(&format!("vibe-hooks {hook}:"));
    if let Some(message) = baseline.user_message.filter(is_failure) {
        bail!(message);
    }
    match hook {
        Hook::ScopeGuard
            if handler.event == hook_registration::PRE_TOOL_USE_EVENT || is_skill_command =>
        {
            let command = format!("echo b > {LOCKED_FILE}");
            let locked_write = if is_skill_command {
                ProbeToolCall::Shell(&command)
            } else {
                ProbeToolCall::Edit(LOCKED_FILE)
            };
            let decision = invoke_handler(probe, handler, locked_write)?.decision;
            let is_refused = matches!(decision, Some(HookDecision::Deny(_)));
            ensure!(is_refused, "the hook does not refuse a locked edit");
        }
        Hook::SessionStart => {
            let is_briefed = baseline
                .model_context
                .is_some_and(|message| message.contains("locked/"));
            ensure!(is_briefed, "the briefing does not list the locks");
        }
        _ => {}
    }
    Ok(())
}

fn describe_verified_behavior(hook: Hook) -> &'static str {
    match hook {
        Hook::ScopeGuard => "refused a locked edit and let a free one through",
        Hook::SessionStart => "told the agent of the locks",
        _ => "ran without a fault",
    }
}

fn invoke_handler(
    probe: &ProbeSession,
    handler: &HookHandler,
    call: ProbeToolCall,
) -> Result<HookResponse> {
    let mut payload = tempfile::tempfile()?;
    payload.write_all(probe.build_payload(&handler.event, call).as_bytes())?;
    payload.rewind()?;
    let process_output =
        process::run_with_stdin(probe.build_command(&handler.program), payload, HOOK_TIMEOUT)?;
    let status = process_output
        .status
        .with_context(|| format!("timed out after {} seconds", HOOK_TIMEOUT.as_secs()))?;
    ensure!(status.success(), "{status} {}", process_output.output);
    ProbeSession::parse_response(&handler.event, &process_output.output)
}
