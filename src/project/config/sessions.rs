//! `[sessions]`: where transcripts are stored.

use serde::{Deserialize, Serialize};

use crate::project::trust::{TrustRequest, TrustedSetting};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionsConfig {
    #[serde(deserialize_with = "super::deserialize_keyword")]
    pub store: SessionStoreKind,
    /// Sign the commits of the branch store with the user's key.
    pub sign: bool,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SessionStoreKind {
    /// A separate owner-only repository.
    #[default]
    Private,
    /// Files under `sessions/`, committed on the current branch.
    Branch,
}

impl SessionsConfig {
    /// Returns the settings that take effect only after the user has trusted them.
    pub(crate) fn list_trust_requests(&self) -> Vec<TrustRequest> {
        let on_branch = self.store == SessionStoreKind::Branch;
        let settings = [
            (on_branch, TrustedSetting::BranchStore),
            (on_branch && self.sign, TrustedSetting::SignSessions),
        ];
        let enabled_settings = settings.into_iter().filter(|(is_set, _)| *is_set);
        enabled_settings
            .map(|(_, setting)| TrustRequest::Setting(setting))
            .collect()
    }
}
