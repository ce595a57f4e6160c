//! Detects invocations of Claude Code that disable the hooks, which only the user may run.

use super::Invocation;
use super::options::ParsedOptions;

impl Invocation {
    /// Returns `true` if this invocation runs `claude` without the hooks, or removes them from its
    /// settings.
    pub(crate) fn disables_client_hooks(&self) -> bool {
        let package = self.program.split('@').next().unwrap_or_default();
        if !matches!(package, "claude" | "claude-code") {
            return false;
        }
        let options = ParsedOptions::parse(&self.args, &["--settings", "--setting-sources"]);
        !options.has_any(&["-h", "--help", "--dry-run"])
            && self.has_hook_disabling_arguments(&options)
    }

    fn has_hook_disabling_arguments(&self, options: &ParsedOptions) -> bool {
        let is_disabling_setting =
            |text: &str| text.contains("disableAllHooks") && !text.contains("false");
        let is_vibe_hooks_plugin = |name: &&str| name.starts_with("vibe-hooks");
        options.has_any(&["--bare", "--safe-mode"])
            || options
                .get_value(&["--settings"])
                .is_some_and(is_disabling_setting)
            || options
                .get_value(&["--setting-sources"])
                .is_some_and(|sources| !sources.contains("user"))
            || match options.operands[..] {
                [
                    "plugin" | "plugins",
                    "disable" | "uninstall" | "remove",
                    ref names @ ..,
                ]
                | [
                    "plugin" | "plugins",
                    "marketplace",
                    "remove" | "rm",
                    ref names @ ..,
                ] => options.has_any(&["-a", "--all"]) || names.iter().any(is_vibe_hooks_plugin),
                ["config", "set", ref setting @ ..] => is_disabling_setting(&setting.join(" ")),
                ["config", "remove" | "rm", "hooks", ..] => true,
                _ => false,
            }
    }
}
