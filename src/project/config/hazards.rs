//! `[hazards]`: which kinds of dangerous call the user is asked about. All are on by default.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct HazardsConfig {
    recursive_delete: bool,
    device_write: bool,
    download_to_shell: bool,
    sudo: bool,
    force_push: bool,
    discard_work: bool,
    git_internals: bool,
    private_keys: bool,
}

/// A kind of hazard, displayed as its key in `[hazards]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum HazardKind {
    RecursiveDelete,
    DeviceWrite,
    DownloadToShell,
    Sudo,
    ForcePush,
    DiscardWork,
    GitInternals,
    PrivateKeys,
}

impl Default for HazardsConfig {
    fn default() -> Self {
        Self {
            recursive_delete: true,
            device_write: true,
            download_to_shell: true,
            sudo: true,
            force_push: true,
            discard_work: true,
            git_internals: true,
            private_keys: true,
        }
    }
}

impl HazardsConfig {
    pub fn is_enabled(&self, kind: HazardKind) -> bool {
        match kind {
            HazardKind::RecursiveDelete => self.recursive_delete,
            HazardKind::DeviceWrite => self.device_write,
            HazardKind::DownloadToShell => self.download_to_shell,
            HazardKind::Sudo => self.sudo,
            HazardKind::ForcePush => self.force_push,
            HazardKind::DiscardWork => self.discard_work,
            HazardKind::GitInternals => self.git_internals,
            HazardKind::PrivateKeys => self.private_keys,
        }
    }
}
