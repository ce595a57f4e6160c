//! Edits the client's JSON files while preserving the bytes and order of all unmanaged content.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};

use super::node::{BOM, JsonNode};
use super::{HookHandler, ProgramInvocation, SettingsScope};

/// A settings file or a file of MCP servers, open for editing.
pub(crate) struct SettingsDocument {
    has_bom: bool,
    tree: CstRootNode,
}

impl SettingsDocument {
    /// Parses `text`. Fails unless it is plain JSON that contains an object.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        JsonNode::parse_root(text)?;
        let json = text.strip_prefix(BOM);
        Ok(Self {
            has_bom: json.is_some(),
            tree: CstRootNode::parse(json.unwrap_or(text), &ParseOptions::default())?,
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        let root = self.tree.object_value();
        root.is_none_or(|root| root.properties().is_empty())
    }

    /// Appends `handlers` after the user's handlers, in separate groups.
    pub(crate) fn add_handlers(&self, handlers: &[HookHandler]) -> Result<()> {
        let hooks = self.get_or_create_object(&["hooks"])?;
        for group in handlers
            .chunk_by(|left, right| (&left.event, &left.matcher) == (&right.event, &right.matcher))
        {
            let HookHandler { event, matcher, .. } = &group[0];
            let append_empty = || hooks.append(event, CstInputValue::Array(Vec::new()));
            let groups = find_member(&hooks, event)
                .unwrap_or_else(append_empty)
                .array_value();
            let groups = groups.with_context(|| format!("`hooks.{event}` must be a list"))?;
            let handlers = CstInputValue::Array(group.iter().map(build_handler_value).collect());
            let matcher = matcher
                .as_deref()
                .map(|pattern| ("matcher", pattern.into()));
            groups.append(build_object(
                matcher.into_iter().chain([("hooks", handlers)]),
            ));
        }
        Ok(())
    }

    /// Removes the handlers for which `matches` returns `true`, and each group, event and `hooks`
    /// that becomes empty.
    pub(crate) fn remove_handlers(&self, matches: impl Fn(&ProgramInvocation) -> bool) {
        let Some(hooks) = self.find_object(&["hooks"]) else {
            return;
        };
        let is_match =
            |handler: &CstNode| parse_program(handler).is_some_and(|program| matches(&program));
        let empties_group = |group: &CstNode| {
            let handlers = group
                .as_object()
                .and_then(|object| find_member(&object, "hooks")?.array_value());
            handlers.is_some_and(|handlers| remove_matching_items(&handlers, is_match))
        };
        for event in hooks.properties() {
            if event
                .array_value()
                .is_some_and(|groups| remove_matching_items(&groups, empties_group))
            {
                remove_with_empty_ancestors(event);
            }
        }
    }

    pub(crate) fn set_status_line(&self, command: &str) -> Result<()> {
        let status_line = self.get_or_create_object(&["statusLine"])?;
        set_member(&status_line, "type", "command".into());
        set_member(&status_line, "command", command.into());
        Ok(())
    }

    /// Removes the status line if its command matches.
    pub(crate) fn remove_status_line(&self, matches: impl Fn(&str) -> bool) {
        let find_match = || {
            let status_line = find_member(&self.tree.object_value()?, "statusLine")?;
            let is_match = matches(status_line.to_serde_value()?["command"].as_str()?);
            is_match.then_some(status_line)
        };
        if let Some(status_line) = find_match() {
            status_line.remove();
        }
    }

    /// Returns the MCP server `name`. A server that is not a program with arguments has an empty
    /// command.
    pub(crate) fn get_server(
        &self,
        scope: SettingsScope,
        directory: &Path,
        name: &str,
    ) -> Option<ProgramInvocation> {
        let server = find_member(
            &self.find_object(&get_servers_path(scope, directory))?,
            name,
        )?;
        Some(
            parse_program(&server.value()?).unwrap_or(ProgramInvocation {
                command: String::new(),
                args: Vec::new(),
            }),
        )
    }

    pub(crate) fn set_server(
        &self,
        scope: SettingsScope,
        directory: &Path,
        name: &str,
        program: &ProgramInvocation,
    ) -> Result<()> {
        let mut path = get_servers_path(scope, directory);
        path.push(name.to_owned());
        let server = self.get_or_create_object(&path)?;
        for (key, value) in build_program_members("stdio", program) {
            set_member(&server, key, value);
        }
        Ok(())
    }

    pub(crate) fn remove_server(&self, scope: SettingsScope, directory: &Path, name: &str) {
        let servers = self.find_object(&get_servers_path(scope, directory));
        if let Some(server) = servers.and_then(|servers| find_member(&servers, name)) {
            remove_with_empty_ancestors(server);
        }
    }

    /// Accepts the trust dialog that the client shows before it first works in `directory`.
    pub(crate) fn trust_directory(&self, directory: &Path) -> Result<()> {
        let project =
            self.get_or_create_object(&get_servers_path(SettingsScope::Local, directory)[..2])?;
        set_member(&project, "hasTrustDialogAccepted", true.into());
        Ok(())
    }

    fn find_object<K: AsRef<str>>(&self, path: &[K]) -> Option<CstObject> {
        let step = |object, key: &K| find_member(&object, key.as_ref())?.object_value();
        path.iter().try_fold(self.tree.object_value()?, step)
    }

    fn get_or_create_object<K: AsRef<str>>(&self, path: &[K]) -> Result<CstObject> {
        let step = |parent: CstObject, key: &K| {
            let key = key.as_ref();
            let child =
                find_member(&parent, key).unwrap_or_else(|| parent.append(key, build_object([])));
            let child = child.object_value();
            child.with_context(|| format!("`{key}` must be an object"))
        };
        path.iter().try_fold(self.tree.object_value_or_set(), step)
    }
}

impl fmt::Display for SettingsDocument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.has_bom {
            write!(f, "{BOM}")?;
        }
        write!(f, "{}", self.tree)
    }
}

/// Returns the JSON path of the scope's MCP servers. The local scope's servers are in the user's
/// file, keyed by the project's path with `/` separators.
fn get_servers_path(scope: SettingsScope, directory: &Path) -> Vec<String> {
    let project = directory
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/");
    let mut path = match scope {
        SettingsScope::Local => vec!["projects".to_owned(), project],
        SettingsScope::User | SettingsScope::Project => Vec::new(),
    };
    path.push("mcpServers".to_owned());
    path
}

/// Returns the last member named `name`, which is the one that the client reads.
fn find_member(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    let mut members = object.properties().into_iter();
    members.rfind(|member| member.decoded_name().as_deref() == Some(name))
}

fn set_member(object: &CstObject, name: &str, value: CstInputValue) {
    match find_member(object, name) {
        Some(existing) => existing.set_value(value),
        None => {
            object.append(name, value);
        }
    }
}

/// Removes the matching items from `array`. Returns `true` if that made it empty.
fn remove_matching_items(array: &CstArray, matches: impl Fn(&CstNode) -> bool) -> bool {
    let (matching, others): (Vec<_>, Vec<_>) = array.elements().into_iter().partition(matches);
    let is_emptied = !matching.is_empty() && others.is_empty();
    matching.into_iter().for_each(CstNode::remove);
    is_emptied
}

/// Removes `member`, and then each ancestor that becomes empty.
fn remove_with_empty_ancestors(member: CstObjectProp) {
    let parent = member.parent().and_then(|node| node.as_object());
    member.remove();
    let empty_parent = parent.filter(|parent| parent.properties().is_empty());
    if let Some(ancestor) = empty_parent.and_then(|object| object.parent()?.as_object_prop()) {
        remove_with_empty_ancestors(ancestor);
    }
}

fn parse_program(node: &CstNode) -> Option<ProgramInvocation> {
    serde_json::from_value(node.to_serde_value()?).ok()
}

fn build_program_members(
    kind: &str,
    program: &ProgramInvocation,
) -> Vec<(&'static str, CstInputValue)> {
    let mut members = vec![
        ("type", kind.into()),
        ("command", program.command.as_str().into()),
    ];
    if !program.args.is_empty() {
        members.push(("args", program.args.clone().into()));
    }
    members
}

fn build_handler_value(handler: &HookHandler) -> CstInputValue {
    let mut members = build_program_members("command", &handler.program);
    if let Some(seconds) = handler.timeout_seconds {
        members.push(("timeout", seconds.into()));
    }
    if let Some(on_failure) = handler.on_failure {
        members.push(("onFailure", <&str>::from(on_failure).into()));
    }
    build_object(members)
}

fn build_object(members: impl IntoIterator<Item = (&'static str, CstInputValue)>) -> CstInputValue {
    let members = members.into_iter();
    CstInputValue::Object(
        members
            .map(|(key, value)| (key.to_owned(), value))
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;
    use crate::claude::settings::ClientSettings;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn round_trips_and_removes_any_command(
            command: String,
            other: String,
            is_pretty: bool,
        ) {
            prop_assume!(command != other);
            let user_group = json!({"hooks": [{"type": "command", "command": other}]});
            let before = json!({"note": other, "hooks": {"Stop": [user_group]}});
            let text = if is_pretty { format!("{before:#}") } else { before.to_string() };
            let handlers = ["SessionEnd", "Stop"].map(|event| HookHandler {
                event: event.to_owned(),
                matcher: None,
                program: ProgramInvocation { command: command.clone(), args: Vec::new() },
                timeout_seconds: Some(1),
                on_failure: Some(crate::claude::settings::OnFailure::Block),
                is_partial: false,
            });
            let document = SettingsDocument::parse(&text).unwrap();
            document.add_handlers(&handlers).unwrap();
            let mut added_handlers = ClientSettings::parse(&document.to_string()).unwrap().list_handlers();
            added_handlers.retain(|handler| handler.program.command != other);
            prop_assert_eq!(added_handlers, handlers);
            document.remove_handlers(|program| program.command == command);
            prop_assert_eq!(serde_json::from_str::<Value>(&document.to_string()).unwrap(), before);
        }
    }
}
