//! Validates a profile before the agent starts, so that a configuration error consumes no attempt
//! and sends no API key to the wrong host.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::client::ClientAgent;
use super::program::ProgramAgent;
use super::{Agent, AgentKind};
use crate::claude::headless::ApprovalPolicy;
use crate::claude::{self, headless};
use crate::project::Project;
use crate::project::config::agents::AgentProfile;
use crate::util::{files, paths};

/// The name of the profile that needs no configuration.
const BUILT_IN_PROFILE: &str = "claude";
const MAX_SETTINGS_BYTES: u64 = 4 << 20;

/// Command-line options that take precedence over the profile.
#[derive(Clone, Debug, Default)]
pub(crate) struct AgentOverrides {
    pub agent: Option<String>,
    pub approval: Option<ApprovalPolicy>,
    pub max_turns: Option<NonZeroU32>,
    pub timeout: Option<Duration>,
}

impl Agent {
    /// Resolves and validates the selected profile. `default_approval` applies if neither
    /// `overrides` nor the profile sets a policy.
    pub(crate) fn resolve_profile(
        project: &Project,
        overrides: &AgentOverrides,
        default_approval: ApprovalPolicy,
    ) -> Result<Self> {
        let config = project.get_config()?;
        let name = overrides.agent.as_ref().or(config.agents.default.as_ref());
        let name = name.map_or(BUILT_IN_PROFILE, |name| name.trim());
        let profiles = &config.agents.profiles;
        let (name, mut profile) = match profiles
            .iter()
            .find(|entry| entry.0.eq_ignore_ascii_case(name))
        {
            Some((name, profile)) => (name.as_str(), profile.clone()),
            None if name.eq_ignore_ascii_case(BUILT_IN_PROFILE) => {
                (BUILT_IN_PROFILE, AgentProfile::default())
            }
            None => bail!(
                "there is no agent `{name}`; add [agents.profiles.{name}] to {}",
                project.config_directory().get_user_config_file().display()
            ),
        };
        profile.approval = overrides.approval.or(profile.approval);
        profile.max_turns = overrides.max_turns.or(profile.max_turns);
        let kind = build_agent_kind(project, name, &profile);
        Ok(Self {
            kind: kind.with_context(|| format!("cannot use the agent `{name}`"))?,
            name: name.to_owned(),
            approval: profile.approval.unwrap_or(default_approval),
            max_turns: profile.max_turns,
            timeout: overrides.timeout.unwrap_or(profile.timeout),
        })
    }

    /// Resolves the profile again for an agent's worktree, because the client loads the settings
    /// there.
    pub(crate) fn resolve_profile_in_worktree(
        project: &Project,
        overrides: &AgentOverrides,
        default_approval: ApprovalPolicy,
    ) -> Result<Self> {
        Self::resolve_profile(project, overrides, default_approval).context(
            "the worktree has the committed settings, so commit or undo your changes to them",
        )
    }
}

fn build_agent_kind(project: &Project, name: &str, profile: &AgentProfile) -> Result<AgentKind> {
    let key_prefix = format!("`agents.profiles.{name}.");
    if let Some(unknown_key) = project
        .get_config()?
        .ignored_key_warnings
        .iter()
        .find(|warning| warning.starts_with(&key_prefix))
    {
        bail!("{unknown_key}; correct or remove it");
    }
    let Some((program, arguments)) = profile.command.split_first() else {
        return build_client_agent(project, profile).map(AgentKind::Client);
    };
    let client_options = [&profile.model, &profile.base_url, &profile.key_env];
    ensure!(
        client_options.iter().all(|option| option.is_none())
            && profile.executable.is_none()
            && profile.args.is_empty(),
        "`command` does not go with `executable`, `args`, `model`, `base_url` or `key_env`"
    );
    let program = ProgramAgent {
        executable: resolve_executable(program.as_ref())?,
        arguments: arguments.to_vec(),
    };
    let is_restricted = profile
        .approval
        .is_some_and(|approval| approval != ApprovalPolicy::Allow);
    for (is_set, name) in [
        (is_restricted, "approval"),
        (profile.max_turns.is_some(), "max_turns"),
    ] {
        ensure!(
            !is_set || program.has_placeholder(name),
            "its `command` has no {{{name}}}, so that limit would not hold"
        );
    }
    Ok(AgentKind::Program(program))
}

fn build_client_agent(project: &Project, profile: &AgentProfile) -> Result<ClientAgent> {
    super::trust::ensure_trusted(project)?;
    if let Some(url) = &profile.base_url {
        validate_base_url(url.trim())?;
        let user_settings_path = project.config_directory().as_path().join("settings.json");
        let project_settings_paths = [
            headless::PROJECT_SETTINGS_FILES[0],
            headless::LOCAL_SETTINGS_FILE,
        ];
        for file in project_settings_paths
            .map(|path| project.root().join(path))
            .iter()
            .chain([&user_settings_path])
        {
            let settings = files::read_text(file, MAX_SETTINGS_BYTES)?.unwrap_or_default();
            ensure!(
                !headless::has_auth_token(&settings),
                "{} sets a token, which would be sent to {url}; move it to the environment",
                file.display()
            );
        }
    }
    Ok(ClientAgent {
        executable: match &profile.executable {
            Some(path) => resolve_executable(path)?,
            None => claude::client::find_executable()?,
        },
        arguments: profile.args.clone(),
        model: profile.model.clone(),
        base_url: profile.base_url.as_ref().map(|url| url.trim().to_owned()),
        api_key: profile.key_env.as_deref().map(read_api_key).transpose()?,
    })
}

/// Resolves `program` to an executable. Rejects a relative path, because the repository would
/// control that file.
fn resolve_executable(program: &Path) -> Result<PathBuf> {
    let program = paths::expand_tilde(program).unwrap_or_else(|| program.to_owned());
    let displayed = program.display();
    ensure!(
        program.is_absolute() || program.components().count() == 1,
        "`{displayed}` is a relative path; give a name on PATH or an absolute path"
    );
    let resolved = which::which(&program).ok();
    resolved.with_context(|| format!("cannot find the program `{displayed}`"))
}

fn read_api_key(variable: &str) -> Result<String> {
    let variable = variable.trim().trim_start_matches('$');
    // The message must not repeat what may be a pasted key.
    ensure!(
        variable
            .chars()
            .all(|character| character.is_ascii_uppercase()
                || character.is_ascii_digit()
                || character == '_'),
        "`key_env` takes the name of a variable, such as DEEPSEEK_API_KEY, not the key"
    );
    let value = std::env::var(variable).unwrap_or_default();
    let key = value.trim().trim_start_matches("Bearer ").trim_start();
    ensure!(
        !key.is_empty(),
        "the variable {variable} is not set; put the key in it"
    );
    Ok(key.to_owned())
}

/// Validates `url`. Plain HTTP exposes the key and the code, so it is allowed only for local and
/// private hosts.
fn validate_base_url(url: &str) -> Result<()> {
    let uri: ureq::http::Uri = url.parse().context("`base_url` is not a URL")?;
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = match host.parse() {
        Ok(IpAddr::V4(address)) => address.is_loopback() || address.is_private(),
        Ok(IpAddr::V6(address)) => address.is_loopback() || address.is_unique_local(),
        Err(_) => !host.contains('.') || host.ends_with(".local"),
    };
    ensure!(
        uri.scheme_str() == Some("https") || uri.scheme_str() == Some("http") && is_local,
        "`base_url` must start with https://, or with http:// for a server on this machine or network"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allows_plain_http_only_for_local_hosts() {
        for (url, is_valid) in [
            ("https://provider.invalid/anthropic", true),
            ("http://localhost:11434", true),
            ("http://[::1]:8080", true),
            ("http://provider.invalid", false),
            ("provider.invalid", false),
        ] {
            assert_eq!(validate_base_url(url).is_ok(), is_valid, "{url}");
        }
    }
}
