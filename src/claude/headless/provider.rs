//! The environment that directs the client to another provider of the Anthropic API.

use std::collections::BTreeMap;

/// Variables that select a provider or a model, or contain the user's own credentials. They are
/// listed because a settings file can set them when the environment does not.
const CLEARED_VARIABLES: [&str; 25] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_DEFAULT_MODEL",
    "ANTHROPIC_FEDERATION_RULE_ID",
    "ANTHROPIC_IDENTITY_TOKEN",
    "ANTHROPIC_IDENTITY_TOKEN_FILE",
    "ANTHROPIC_MODEL",
    "ANTHROPIC_ORGANIZATION_ID",
    "ANTHROPIC_PROFILE",
    "ANTHROPIC_SMALL_FAST_MODEL",
    "ANTHROPIC_UNIX_SOCKET",
    "CLAUDE_CODE_AUTO_MODE_MODEL",
    "CLAUDE_CODE_OAUTH_REFRESH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST",
    "CLAUDE_CODE_SUBAGENT_MODEL",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_GATEWAY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_WEB_SEARCH_MODEL",
    "CLAUDE_CODE_WORKFLOW_SUBAGENT_MODEL",
];

/// The variables that resolve the client's model aliases, which another provider does not have.
const ALIAS_VARIABLES: [&str; 4] = [
    "ANTHROPIC_DEFAULT_FABLE_MODEL",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
];

/// The variables that send every request to `base_url`, and with `model` to that model. The client
/// treats an empty value as unset.
pub(super) fn build_environment<'a>(
    base_url: &'a str,
    model: Option<&'a str>,
) -> BTreeMap<&'static str, &'a str> {
    let mut variables = BTreeMap::from(CLEARED_VARIABLES.map(|name| (name, "")));
    variables.extend(ALIAS_VARIABLES.map(|name| (name, model.unwrap_or_default())));
    variables.insert("ANTHROPIC_BASE_URL", base_url);
    variables
}
