//! The usage-related fields of a transcript line, in the client's format.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{ModelCost, TokenCounts};

/// A string that is borrowed unless it contains an escape. Serde copies a bare `Option<Cow>`.
#[derive(Deserialize)]
pub(super) struct BorrowedText<'a>(#[serde(borrow)] Cow<'a, str>);

impl std::ops::Deref for BorrowedText<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct UsageLine<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Option<BorrowedText<'a>>,
    pub uuid: Option<BorrowedText<'a>>,
    pub parent_uuid: Option<BorrowedText<'a>>,
    pub timestamp: Option<BorrowedText<'a>>,
    pub cwd: Option<BorrowedText<'a>>,
    pub session_id: Option<BorrowedText<'a>>,
    pub request_session_id: Option<BorrowedText<'a>>,
    pub request_id: Option<BorrowedText<'a>>,
    pub is_sidechain: Option<bool>,
    pub api_block_index: Option<u64>,
    /// In a fork that gave the copied lines new uuids.
    pub forked_from: Option<IgnoredAny>,
    pub message: Option<UsageMessage<'a>>,
    pub data: Option<Box<SubagentProgress<'a>>>,
    pub attachment: Option<ModelCallAttachment<'a>>,
    pub model_usage: Option<BTreeMap<String, ModelUsage>>,
    pub has_unknown_model_cost: Option<bool>,
    /// The JSON text from which the line was parsed.
    #[serde(skip)]
    pub source: &'a [u8],
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct UsageMessage<'a> {
    #[serde(borrow)]
    pub id: Option<BorrowedText<'a>>,
    pub request_id: Option<BorrowedText<'a>>,
    pub model: Option<BorrowedText<'a>>,
    pub usage: Option<RawUsage<'a>>,
    #[serde(rename = "stop_reason")]
    pub stop_reason: Option<IgnoredAny>,
}

/// A subagent's line, which some clients wrote only into its parent's transcript.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SubagentProgress<'a> {
    #[serde(borrow)]
    pub agent_id: Option<BorrowedText<'a>>,
    pub message: Option<UsageLine<'a>>,
}

/// A model call that the client made for itself, such as a compaction.
#[derive(Deserialize)]
pub(super) struct ModelCallAttachment<'a> {
    #[serde(borrow)]
    #[serde(rename = "sent")]
    pub request: Option<Box<UsageMessage<'a>>>,
    #[serde(rename = "came")]
    pub response: Option<Box<UsageMessage<'a>>>,
}

#[derive(Deserialize)]
pub(super) struct RawUsage<'a> {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cache_creation_input_tokens: Option<u64>,
    pub cache_read_input_tokens: Option<u64>,
    pub cache_creation: Option<CacheCreation>,
    pub server_tool_use: Option<ServerToolUse>,
    #[serde(borrow)]
    pub speed: Option<BorrowedText<'a>>,
    pub inference_geo: Option<BorrowedText<'a>>,
    pub iterations: Option<Vec<RawUsage<'a>>>,
    /// Only in an iteration, like `model`.
    #[serde(rename = "type")]
    pub kind: Option<BorrowedText<'a>>,
    pub model: Option<BorrowedText<'a>>,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct CacheCreation {
    pub ephemeral_5m_input_tokens: Option<u64>,
    pub ephemeral_1h_input_tokens: Option<u64>,
}

#[derive(Clone, Copy, Deserialize)]
pub(super) struct ServerToolUse {
    pub web_search_requests: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ModelUsage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_creation_input_tokens: u64,
    pub cache_creation_ephemeral1h_input_tokens: u64,
    pub cache_read_input_tokens: u64,
    pub web_search_requests: u64,
    #[serde(rename = "costUSD")]
    pub cost_usd: Option<f64>,
}

impl RawUsage<'_> {
    pub(crate) fn to_token_counts(&self) -> TokenCounts {
        let tiers = self.cache_creation.unwrap_or_default();
        let [five_minute_tokens, one_hour_tokens] = [
            tiers.ephemeral_5m_input_tokens,
            tiers.ephemeral_1h_input_tokens,
        ]
        .map(Option::unwrap_or_default);
        // A fork zeroes the total of a preserved message but not its tiers, so the total decides.
        let cache_write = self.cache_creation_input_tokens;
        let cache_write = cache_write.unwrap_or(five_minute_tokens.saturating_add(one_hour_tokens));
        let searches = self
            .server_tool_use
            .and_then(|tool_use| tool_use.web_search_requests);
        TokenCounts {
            input: self.input_tokens.unwrap_or(0),
            output: self.output_tokens.unwrap_or(0),
            cache_write,
            cache_write_1h: one_hour_tokens.min(cache_write),
            cache_read: self.cache_read_input_tokens.unwrap_or(0),
            web_searches: searches.unwrap_or(0),
        }
    }
}

impl ModelUsage {
    pub(crate) fn into_model_cost(self, model: String) -> Option<ModelCost> {
        Some(ModelCost {
            model,
            usd: self.cost_usd.filter(|usd| *usd > 0.0)?,
            tokens: TokenCounts {
                input: self.input_tokens,
                output: self.output_tokens,
                cache_write: self.cache_creation_input_tokens,
                cache_write_1h: self.cache_creation_ephemeral1h_input_tokens,
                cache_read: self.cache_read_input_tokens,
                web_searches: self.web_search_requests,
            },
        })
    }
}
