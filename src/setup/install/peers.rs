//! Detects the hooks of tools that vibe-hooks replaces. They belong to the user and are never
//! removed.

use super::InstallTarget;

struct PeerTool {
    name: &'static str,
    /// Substrings of its hook commands. Its `_id` keys are unreliable, because the client drops
    /// them when it rewrites the file.
    command_markers: &'static [&'static str],
    /// What happens while both tools run, and how to migrate the data.
    advice: &'static str,
}

const PEERS: [PeerTool; 2] = [
    PeerTool {
        name: "Vibe Engineering",
        command_markers: &["vibe-harness-", "vibe-harness/", "vibe-harness\\"],
        advice: "With both, each session is briefed twice. To move over, run `vibe-hooks import` \
                 in each project (the phase file works as it is), remove its ss, qq and cc \
                 skills so that `vibe-hooks install` can add ours",
    },
    PeerTool {
        name: "cleanvibe",
        command_markers: &["save_session_log.py", "intent_staleness.py"],
        advice: "Its hook commits and pushes transcripts without redacting them. To move over, \
                 run `vibe-hooks init` and `vibe-hooks sessions import sessions` in the project",
    },
];

/// Returns a notice for each peer tool whose hooks a client started at `location` would run.
pub(crate) fn list_peer_notices(location: &InstallTarget) -> Vec<String> {
    let mut notices = Vec::new();
    for target in location.iter_scopes() {
        let commands = target
            .query_settings(|settings| settings.list_hook_commands())
            .unwrap_or_default();
        for peer in &PEERS {
            let is_used =
                |marker: &&&str| commands.iter().any(|command| command.contains(**marker));
            let markers: Vec<_> = peer
                .command_markers
                .iter()
                .filter(is_used)
                .copied()
                .collect();
            if !markers.is_empty() {
                notices.push(format!(
                    "{}'s hooks are in {}. {}, then delete the hooks whose command holds `{}`",
                    peer.name,
                    target.get_settings_path().display(),
                    peer.advice,
                    markers.join("` or `")
                ));
            }
        }
    }
    notices
}
