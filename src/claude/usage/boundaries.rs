//! Finding where one reply ends and the next begins.
//!
//! A reply has one line per content block, all with its `message.id`. The Anthropic API never
//! repeats an id, but some gateways give every reply the same one, or an empty one.

use memchr::memmem;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::claude::transcript::{TranscriptItem, TranscriptLine};

/// An id with fewer letters and digits may be a constant or a counter.
const MIN_RANDOM_ID_LENGTH: usize = 20;
/// The conversations of one file: the main one, and the subagents that report progress into it.
const MAX_CONVERSATIONS: usize = 16;

/// The fields that distinguish one reply from another. The ledger stores them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReplyKey {
    /// A hash of the message id.
    #[serde(with = "postcard::fixint::le")]
    pub id: u64,
    /// A hash of the `uuid` of the reply's first line; 0 if that is not known.
    #[serde(with = "postcard::fixint::le")]
    pub first_line: u64,
    pub id_kind: IdKind,
}

/// What one file shows about the uniqueness of a message id, from the most to the least unique.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum IdKind {
    Unique,
    /// Too short to be random. `request` is a hash of the request id, if the line has one.
    Short {
        request: Option<u64>,
    },
    /// Empty, or on more than one reply.
    Reused,
}

/// The fields of a line that show which reply it belongs to.
pub(super) struct ReplyLine<'a> {
    pub message_id: &'a str,
    pub request_id: Option<&'a str>,
    pub uuid: Option<&'a str>,
    pub parent_uuid: Option<&'a str>,
    /// The subagent, in a progress line.
    pub agent_id: Option<&'a str>,
    pub prompt_tokens: u64,
    pub output_tokens: u64,
    pub block_index: Option<u64>,
    /// The JSON text of the line.
    pub source: &'a [u8],
    /// The line has a stop reason, so its counts are final.
    pub is_final: bool,
    pub is_sidechain: bool,
}

/// The latest reply of each conversation in one file.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct ReplyBoundaries {
    latest_replies: Vec<LatestReply>,
}

#[derive(Debug, Serialize, Deserialize)]
struct LatestReply {
    agent: Option<u64>,
    key: ReplyKey,
    request: Option<u64>,
    last_line: Option<u64>,
    prompt_tokens: u64,
    output_tokens: u64,
    is_final: bool,
    /// Always `false` for a random id, which needs no such evidence.
    has_tool_call: bool,
    /// A hash of the id of the first tool call. Like `has_tool_call`, unset for a random id.
    first_tool_call: Option<u64>,
}

impl ReplyBoundaries {
    /// Returns the key of the reply that `line` belongs to. Lines must come in file order.
    pub(crate) fn assign_key(&mut self, line: &ReplyLine) -> ReplyKey {
        let id = xxh3_64(line.message_id.as_bytes());
        let agent = hash_id(line.agent_id);
        let request = hash_id(line.request_id);
        let uuid = hash_id(line.uuid);
        let index = self
            .latest_replies
            .iter()
            .position(|reply| reply.agent == agent);
        let previous = index.map(|index| self.latest_replies.remove(index));
        let create_key = |id_kind| ReplyKey {
            id,
            first_line: uuid.unwrap_or(0),
            id_kind,
        };
        let mut first_tool_call = None;
        let key = match previous.filter(|reply| reply.key.id == id) {
            Some(reply) if reply.is_continued_by(line) => {
                first_tool_call = reply.first_tool_call;
                reply.key
            }
            Some(_) => create_key(IdKind::Reused),
            None if line.message_id.is_empty() => create_key(IdKind::Reused),
            // A side question repeats its session's replies in a sidechain, as new lines.
            None if line.is_sidechain || is_random(line.message_id) => create_key(IdKind::Unique),
            None => create_key(IdKind::Short { request }),
        };
        self.latest_replies.truncate(MAX_CONVERSATIONS - 1);
        let has_tool_call = !is_random(line.message_id) && line.has_tool_call();
        if has_tool_call && first_tool_call.is_none() {
            first_tool_call = line.hash_tool_call_id();
        }
        let latest = LatestReply {
            agent,
            key,
            request,
            last_line: uuid,
            prompt_tokens: line.prompt_tokens,
            output_tokens: line.output_tokens,
            is_final: line.is_final,
            has_tool_call,
            first_tool_call,
        };
        self.latest_replies.insert(0, latest);
        key
    }
}

impl LatestReply {
    /// Whether `line`, which has this reply's message id, is another block of it.
    fn is_continued_by(&self, line: &ReplyLine) -> bool {
        let Some(uuid) = hash_id(line.uuid) else {
            return true;
        };
        let has_random_id = is_random(line.message_id);
        let requests = self.request.zip(hash_id(line.request_id));
        let is_same_request = requests.is_some_and(|(first, second)| first == second);
        let is_repeated_line = uuid == self.key.first_line || Some(uuid) == self.last_line;
        if is_repeated_line || (has_random_id && is_same_request) {
            return true;
        }
        let prompts = [self.prompt_tokens, line.prompt_tokens];
        if prompts[0] != prompts[1] && !prompts.contains(&0) {
            // A server-side tool adds to the prompt while one reply is streamed.
            let is_next_block = !self.is_final && hash_id(line.parent_uuid) == self.last_line;
            return is_next_block && (has_random_id || is_same_request);
        }
        if line.block_index == Some(0) {
            return false;
        }
        if has_random_id || is_same_request {
            return true;
        }
        requests.is_none() && (line.block_index.is_some() || !self.has_ended_before(line))
    }

    /// Whether another line lies between this reply and `line`, other than the result of one of
    /// several parallel tool calls, which can arrive while the reply is streamed.
    fn has_ended_before(&self, line: &ReplyLine) -> bool {
        let parent = hash_id(line.parent_uuid);
        if parent.is_none() || parent == self.last_line {
            return false;
        }
        // A gateway that numbers the tool calls starts again with each reply.
        if self.first_tool_call.is_some() && self.first_tool_call == line.hash_tool_call_id() {
            return true;
        }
        // All final lines of one reply have the same counts, unless a fork has zeroed them.
        let outputs = [self.output_tokens, line.output_tokens];
        if self.is_final && outputs[0] != outputs[1] && !outputs.contains(&0) {
            return true;
        }
        // An unchanged prompt length suggests one request, unless the gateway reports none.
        let may_be_streaming = !self.is_final || self.prompt_tokens > 0;
        !(may_be_streaming && self.has_tool_call && line.has_tool_call())
    }
}

impl ReplyLine<'_> {
    /// Only a tool call has the key `input`. Inside a string its quotes would be escaped.
    fn has_tool_call(&self) -> bool {
        memmem::find(self.source, b"\"input\"").is_some()
    }

    fn hash_tool_call_id(&self) -> Option<u64> {
        let items = TranscriptLine::parse(self.source)?.items;
        items.iter().find_map(|item| match item {
            TranscriptItem::ToolUse(call) => hash_id(Some(&call.id)),
            _ => None,
        })
    }
}

fn hash_id(id: Option<&str>) -> Option<u64> {
    let id = id.filter(|id| !id.is_empty())?;
    Some(xxh3_64(id.as_bytes()))
}

fn is_random(id: &str) -> bool {
    id.bytes().filter(u8::is_ascii_alphanumeric).count() >= MIN_RANDOM_ID_LENGTH
}
