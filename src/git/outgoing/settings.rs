//! The part of git's config that decides where a push goes.

use anyhow::Result;

use crate::git::Checkout;

/// Git's config, with keys in the form of `git config --list`.
pub(crate) struct GitSettings(Vec<(String, String)>);

impl GitSettings {
    /// Loads the config of `checkout`. `overrides` are `key=value` pairs, as for `git -c`.
    pub(crate) fn load(checkout: &Checkout, overrides: &[String]) -> Result<Self> {
        let output = checkout.query_text(["config", "--list", "-z"])?;
        let stored = output
            .split('\0')
            .filter_map(|entry| entry.split_once('\n'));
        let override_pairs = overrides.iter().filter_map(|entry| entry.split_once('='));
        let pairs = stored.chain(override_pairs);
        Ok(Self(
            pairs
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
        ))
    }

    pub(crate) fn get_value(&self, key: &str) -> Option<&str> {
        self.get_all_values(key).pop()
    }

    /// Returns `true` if the boolean `key` is set to true.
    pub(crate) fn is_enabled(&self, key: &str) -> bool {
        let value = self.get_value(key).unwrap_or_default().to_ascii_lowercase();
        matches!(value.as_str(), "true" | "yes" | "on" | "1")
    }

    pub(super) fn get_all_values(&self, key: &str) -> Vec<&str> {
        let pairs = self
            .0
            .iter()
            .filter(|(name, _)| name.eq_ignore_ascii_case(key));
        pairs.map(|(_, value)| value.as_str()).collect()
    }

    /// Returns each remote's name and URL.
    pub(super) fn list_remotes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|(key, url)| {
            let name = key.strip_circumfix("remote.", ".url")?;
            Some((name, url.as_str()))
        })
    }

    pub(super) fn get_default_remote(&self, branch: Option<&str>) -> &str {
        let get_branch_value = |key: &str| self.get_value(&format!("branch.{}.{key}", branch?));
        let remotes: Vec<_> = self.list_remotes().collect();
        let fallback = match remotes[..] {
            [(name, _)] => name,
            _ => "origin",
        };
        get_branch_value("pushremote")
            .or_else(|| self.get_value("remote.pushdefault"))
            .or_else(|| get_branch_value("remote"))
            .unwrap_or(fallback)
    }
}
