//! The registry of running board servers, and their access tokens.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::claude::ConfigDirectory;
use crate::util::process;
use crate::util::state_file::{self, StoredState};

/// How long a browser may take to start, in milliseconds.
const TICKET_LIFETIME_MILLIS: i64 = 120_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BoardInstance {
    pub port: u16,
    pid: u32,
    token: String,
}

#[derive(Default, Serialize, Deserialize)]
struct InstanceRegistry {
    /// Oldest first.
    boards: Vec<BoardInstance>,
}

impl StoredState for InstanceRegistry {
    const VERSION: u32 = 1;
    const IS_DISPOSABLE: bool = true;
}

impl BoardInstance {
    /// Creates the instance for this process on `port`, with a new token.
    pub(crate) fn new(port: u16) -> Result<Self> {
        let mut secret = [0; 24];
        getrandom::fill(&mut secret)
            .map_err(std::io::Error::other)
            .context("cannot make a token")?;
        Ok(Self {
            port,
            pid: std::process::id(),
            token: encode_hex(&secret),
        })
    }

    /// Returns the running board on `port`, or the most recently started one if `port` is `None`.
    pub(crate) fn find_running(
        config_directory: &ConfigDirectory,
        port: Option<u16>,
    ) -> Result<Option<Self>> {
        let boards =
            state_file::load_state::<InstanceRegistry>(&get_registry_path(config_directory))?
                .boards;
        let is_match = |board: &Self| {
            port.is_none_or(|port| port == board.port) && process::is_alive(board.pid)
        };
        Ok(boards.into_iter().rfind(is_match))
    }

    pub(crate) fn register_instance(&self, config_directory: &ConfigDirectory) -> Result<()> {
        state_file::update_state(
            &get_registry_path(config_directory),
            |InstanceRegistry { boards }| {
                boards.retain(|board| board.port != self.port && process::is_alive(board.pid));
                boards.push(self.clone());
                Ok(())
            },
        )
    }

    pub(crate) fn unregister_instance(&self, config_directory: &ConfigDirectory) -> Result<()> {
        state_file::update_state(
            &get_registry_path(config_directory),
            |InstanceRegistry { boards }| {
                boards.retain(|board| board.pid != self.pid);
                Ok(())
            },
        )
    }

    pub(crate) fn get_url(&self) -> String {
        format!("http://127.0.0.1:{}{}", self.port, self.get_page_path())
    }

    /// Returns the page's path, with the token.
    pub(crate) fn get_page_path(&self) -> String {
        format!("/?token={}", self.token)
    }

    /// Returns a single-use URL for the page, which expires soon after `now` (in milliseconds). A
    /// browser is started with this URL and not the token, because other users can read its command
    /// line.
    pub(crate) fn create_ticket_url(&self, now: i64) -> String {
        format!(
            "http://127.0.0.1:{}/open/{}",
            self.port,
            self.create_ticket(now)
        )
    }

    pub(crate) fn is_valid_token(&self, input: &str) -> bool {
        input.as_bytes().ct_eq(self.token.as_bytes()).into()
    }

    pub(crate) fn is_valid_ticket(&self, input: &str, now: i64) -> bool {
        let issued = input
            .split('-')
            .next()
            .and_then(|prefix| prefix.parse().ok());
        let issued =
            issued.filter(|timestamp| (now - TICKET_LIFETIME_MILLIS..=now).contains(timestamp));
        issued.is_some_and(|timestamp| {
            input
                .as_bytes()
                .ct_eq(self.create_ticket(timestamp).as_bytes())
                .into()
        })
    }

    fn create_ticket(&self, issued_at: i64) -> String {
        let signature = Sha256::digest(format!("{issued_at}-{}", self.token));
        format!("{issued_at}-{}", encode_hex(&signature[..16]))
    }
}

fn encode_hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

fn get_registry_path(config_directory: &ConfigDirectory) -> PathBuf {
    config_directory.get_data_directory().join("boards.json")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rejects_expired_forged_or_foreign_ticket() {
        let board = BoardInstance::new(1).unwrap();
        let other = BoardInstance::new(1).unwrap();
        let ticket = board.create_ticket(5000);
        assert!(board.is_valid_ticket(&ticket, 6000));
        assert!(!board.is_valid_ticket(&ticket, 5001 + TICKET_LIFETIME_MILLIS));
        assert!(!board.is_valid_ticket(&ticket.replacen("5000", "6000", 1), 6000));
        assert!(!other.is_valid_ticket(&ticket, 6000));
    }
}
