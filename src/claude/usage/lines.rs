//! Extracts usage from transcript lines.
//!
//! Most bytes of a transcript are tool output, so a substring search selects the few lines to
//! parse. The search is only a prefilter: usage counts only at its expected position in a parsed
//! line.

use std::io::{self, BufRead};
use std::path::Path;

use memchr::{memchr, memmem, memrchr};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::boundaries::{ReplyBoundaries, ReplyLine};
use super::wire::{RawUsage, UsageLine, UsageMessage};
use super::{ReplyKey, ReplyUsage, UsageRecord, files};
use crate::claude::transcript;
use crate::util::time::DateTime;

/// The end of a key such as `input_tokens` or `inputTokens`. Inside a string the quote is escaped,
/// so quoted usage does not match.
const TOKENS_KEY_SUFFIX: &[u8] = b"okens\"";
/// A line that contains usage is at most a few megabytes. A line above this limit is skipped.
const MAX_LINE_BYTES: usize = 64 << 20;
const MAX_OPEN_CALLS: usize = 16;
const UNKNOWN_MODEL: &str = "unknown";

/// Scans one file incrementally. Its state can be serialized between scans.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct UsageScanner {
    /// The session to which the file belongs.
    owner: String,
    /// Only in a file of model calls: for each recent call, its latest line and its model. The
    /// line with a call's usage does not name the model.
    calls: Option<Vec<(String, String)>>,
    /// The time of the last reply, for a line that has none.
    last_time: i64,
    boundaries: ReplyBoundaries,
}

/// The progress of one scan.
#[derive(Default)]
pub(crate) struct ScanProgress {
    /// The number of bytes up to the last line break. The remainder may still be being written.
    pub byte_count: u64,
    /// The number of complete lines that mention tokens but cannot be parsed.
    pub corrupt_line_count: usize,
}

type RecordSink<'s> = &'s mut dyn FnMut(UsageRecord);

impl UsageScanner {
    /// `now` is the timestamp for usage that precedes the first timestamp in `file`.
    pub(crate) fn new(owner: &str, file: &Path, now: i64) -> Self {
        Self {
            owner: owner.to_owned(),
            calls: files::is_model_call_file(file).then(Vec::new),
            last_time: now,
            boundaries: ReplyBoundaries::default(),
        }
    }

    /// Passes all usage in `input` to `sink`. `input` must begin at the start of a line.
    pub(crate) fn scan_input(
        &mut self,
        input: &mut dyn BufRead,
        sink: RecordSink,
    ) -> io::Result<ScanProgress> {
        let mut progress = ScanProgress::default();
        let mut position = 0;
        let mut partial_line = Vec::new();
        loop {
            let chunk = input.fill_buf()?;
            let length = match (memchr(b'\n', chunk), memrchr(b'\n', chunk)) {
                _ if chunk.is_empty() => break,
                (Some(_), Some(last)) if partial_line.is_empty() => {
                    progress.corrupt_line_count += self.scan_lines(&chunk[..last], sink);
                    progress.byte_count = position + last as u64 + 1;
                    last + 1
                }
                (Some(first), _) => {
                    partial_line.extend_from_slice(&chunk[..first]);
                    progress.corrupt_line_count += self.scan_lines(&partial_line, sink);
                    partial_line.clear();
                    progress.byte_count = position + first as u64 + 1;
                    first + 1
                }
                (None, _) => {
                    if partial_line.len() < MAX_LINE_BYTES {
                        partial_line.extend_from_slice(chunk);
                    }
                    chunk.len()
                }
            };
            input.consume(length);
            position += length as u64;
        }
        self.scan_lines(&partial_line, sink);
        Ok(progress)
    }

    /// Scans the lines in `bytes`, and returns the number of corrupt lines.
    fn scan_lines(&mut self, mut bytes: &[u8], sink: RecordSink) -> usize {
        let needle = if self.calls.is_some() {
            b"{"
        } else {
            TOKENS_KEY_SUFFIX
        };
        let finder = memmem::Finder::new(needle);
        let mut corrupt_count = 0;
        while let Some(match_offset) = finder.find(bytes) {
            let start = memrchr(b'\n', &bytes[..match_offset]).map_or(0, |index| index + 1);
            let end = memchr(b'\n', &bytes[match_offset..])
                .map_or(bytes.len(), |index| match_offset + index);
            let line = &bytes[start..end];
            let line = line.trim_prefix("\u{feff}".as_bytes());
            match serde_json::from_slice(line) {
                Ok(parsed) => self.process_line(parsed, line, sink),
                // Well formed, but of a kind whose fields have other shapes.
                Err(error) if error.is_data() && memmem::find(line, b"\"assistant\"").is_none() => {
                }
                Err(_) => corrupt_count += usize::from(!self.scan_joined_records(line, sink)),
            }
            bytes = &bytes[end..];
        }
        corrupt_count
    }

    /// Scans each record on a line that has lost a line break, as after a killed or concurrent
    /// write. Returns `false` if a part of the line that mentions tokens cannot be parsed.
    fn scan_joined_records(&mut self, line: &[u8], sink: RecordSink) -> bool {
        let count_token_keys = |bytes: &[u8]| memmem::find_iter(bytes, TOKENS_KEY_SUFFIX).count();
        let mut parsed_key_count = 0;
        for record in transcript::split_records(line) {
            if let Ok(parsed) = serde_json::from_slice(record) {
                self.process_line(parsed, record, sink);
                parsed_key_count += count_token_keys(record);
            }
        }
        parsed_key_count == count_token_keys(line)
    }

    fn process_line<'a>(&mut self, mut line: UsageLine<'a>, source: &'a [u8], sink: RecordSink) {
        let mut agent_id = None;
        if line.kind.as_deref() == Some("progress")
            && let Some(progress) = line.data.take()
            && let Some(nested) = progress.message
        {
            agent_id = progress.agent_id;
            line = UsageLine {
                uuid: nested.uuid.or(line.uuid),
                timestamp: nested.timestamp.or(line.timestamp),
                cwd: line.cwd,
                session_id: line.session_id,
                request_session_id: line.request_session_id,
                forked_from: line.forked_from,
                is_sidechain: Some(true),
                ..nested
            };
        }
        line.source = source;
        let called_model = self.track_model_call(&line);
        let response = line
            .attachment
            .as_ref()
            .and_then(|attachment| attachment.response.as_ref());
        match (line.kind.as_deref(), &line.message, response) {
            (Some("assistant"), Some(message), _) => {
                let id = message.id.as_deref().or(line.request_id.as_deref());
                let model = message.model.as_deref();
                self.emit_reply(&line, message, id, model, agent_id.as_deref(), sink);
            }
            (Some("attachment"), _, Some(response)) => {
                let id = response.request_id.as_deref();
                self.emit_reply(&line, response, id, called_model.as_deref(), None, sink);
            }
            // With a model that it does not know, the client guesses the price.
            (Some("cost-state"), ..) if line.has_unknown_model_cost != Some(true) => {
                let charges = line.model_usage.into_iter().flatten();
                let charges = charges.filter_map(|(model, usage)| usage.into_model_cost(model));
                sink(UsageRecord::ReportedCost(charges.collect()));
            }
            _ => {}
        }
    }

    /// Returns the model of the call to which `line` belongs. Calls can overlap, but the lines of
    /// each call form a chain.
    fn track_model_call(&mut self, line: &UsageLine) -> Option<String> {
        let calls = self.calls.as_mut()?;
        let uuid = line.uuid.as_deref().unwrap_or_default().to_owned();
        let request = line
            .attachment
            .as_ref()
            .and_then(|attachment| attachment.request.as_ref());
        if let Some(model) = request.and_then(|message| message.model.as_deref()) {
            calls.insert(0, (uuid, model.to_owned()));
            calls.truncate(MAX_OPEN_CALLS);
            return None;
        }
        let parent = line.parent_uuid.as_deref();
        if let Some((latest, model)) = calls
            .iter_mut()
            .find(|(line_id, _)| Some(&**line_id) == parent)
        {
            *latest = uuid;
            return Some(model.clone());
        }
        calls.first().map(|(_, model)| model.clone())
    }

    fn emit_reply(
        &mut self,
        line: &UsageLine,
        message: &UsageMessage,
        id: Option<&str>,
        model: Option<&str>,
        agent_id: Option<&str>,
        sink: RecordSink,
    ) {
        let Some(usage) = &message.usage else {
            return;
        };
        let Some(id) = id.or(line.uuid.as_deref()) else {
            return;
        };
        let counts = usage.to_token_counts();
        let key = self.boundaries.assign_key(&ReplyLine {
            message_id: id,
            request_id: line.request_id.as_deref(),
            uuid: line.uuid.as_deref(),
            parent_uuid: line.parent_uuid.as_deref(),
            agent_id,
            prompt_tokens: counts.get_prompt_length(),
            output_tokens: counts.output,
            block_index: line.api_block_index,
            source: line.source,
            is_final: message.stop_reason.is_some(),
            is_sidechain: line.is_sidechain == Some(true),
        });
        let time = line.timestamp.as_deref().map(DateTime::parse_from_rfc3339);
        if let Some(Ok(time)) = time {
            self.last_time = time.timestamp_millis();
        }
        let (session, is_copy) = attribute_line(line, &self.owner);
        let mut emit = |key: ReplyKey, model: Option<&str>, part: &RawUsage| {
            let tokens = part.to_token_counts();
            if tokens.get_total() > 0 || tokens.web_searches > 0 {
                sink(UsageRecord::Reply(ReplyUsage {
                    key,
                    timestamp: self.last_time,
                    model: model.unwrap_or(UNKNOWN_MODEL),
                    session,
                    is_copy,
                    cwd: line.cwd.as_deref(),
                    tokens,
                    is_fast: part.speed.as_deref() == Some("fast"),
                    is_us_only: usage.inference_geo.as_deref() == Some("us"),
                }));
            }
        };
        emit(key, model, usage);
        // The other iterations are already part of the reply's own counts.
        let iterations = usage.iterations.iter().flatten();
        let advisor_iterations =
            iterations.filter(|iteration| iteration.kind.as_deref() == Some("advisor_message"));
        for (number, iteration) in (1..).zip(advisor_iterations) {
            let id = xxh3_64_with_seed(id.as_bytes(), number);
            emit(
                ReplyKey { id, ..key },
                iteration.model.as_deref(),
                iteration,
            );
        }
    }
}

/// Returns the session that made the request of `line`, which is in a file of the session `owner`,
/// and whether the line was copied from another session's transcript.
fn attribute_line<'a>(line: &'a UsageLine, owner: &'a str) -> (&'a str, bool) {
    let is_forked = line.forked_from.is_some();
    match (
        line.request_session_id.as_deref(),
        line.session_id.as_deref(),
    ) {
        (Some(requester), _) if requester != owner => (requester, true),
        // Older clients kept a subagent's file beside its parent's.
        (_, Some(parent)) if owner.starts_with("agent-") => (parent, is_forked),
        (_, Some(writer)) if writer != owner => (owner, true),
        _ => (owner, is_forked),
    }
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const REPLY: &str = r#"{"parentUuid":null,"type":"assistant","message":{"id":"m","model":"a","content":"TEXT","usage":{"output_tokens":7}}}"#;

    /// Returns the model and output tokens of each reply, and the number of corrupt lines.
    fn scan_bytes(file: &str, bytes: &[u8], buffer_size: usize) -> (String, usize) {
        let mut replies = Vec::new();
        let mut sink = |record: UsageRecord| {
            if let UsageRecord::Reply(reply) = record {
                replies.push(format!("{}:{}", reply.model, reply.tokens.output));
            }
        };
        let mut input = BufReader::with_capacity(buffer_size, bytes);
        let progress = UsageScanner::new("s", file.as_ref(), 0).scan_input(&mut input, &mut sink);
        (replies.join(" "), progress.unwrap().corrupt_line_count)
    }

    #[test]
    fn counts_only_usage_at_expected_position() {
        let quoted = serde_json::json!({"type": "user", "message": {"content": REPLY}});
        let nested = format!(r#"{{"type":"user","toolUseResult":{REPLY}}}"#);
        let with_advisor = REPLY.replace(
            "7}",
            r#"7,"iterations":[{"type":"message","output_tokens":7},{"type":"advisor_message","model":"b","output_tokens":9}]}"#,
        );
        for (text, replies, corrupt_count) in [
            (format!("{REPLY}\n"), "a:7", 0),
            (REPLY.to_owned(), "a:7", 0),
            (format!("\u{feff}{REPLY}\r\n"), "a:7", 0),
            (REPLY.replace("\":", "\" : "), "a:7", 0),
            (REPLY.replace("TEXT", r"\ud83d"), "a:7", 0),
            (REPLY.replace(":7", ":null"), "", 0),
            (format!("{quoted}\n{nested}\n"), "", 0),
            (with_advisor, "a:7 b:9", 0),
            (format!("{REPLY}\n{}", &REPLY[..REPLY.len() - 2]), "a:7", 0),
            (
                format!("{}\n{REPLY}\n", &REPLY[..REPLY.len() - 2]),
                "a:7",
                1,
            ),
            (format!("{}{REPLY}\n", &REPLY[..REPLY.len() - 4]), "a:7", 1),
            (format!("{REPLY}{REPLY}\n"), "a:7 a:7", 0),
            (REPLY.replace(":7", ":-7") + "\n", "", 1),
        ] {
            let actual = scan_bytes("s.jsonl", text.as_bytes(), 4096);
            assert_eq!(actual, (replies.to_owned(), corrupt_count), "{text}");
        }
    }

    #[test]
    fn attributes_models_to_overlapping_calls() {
        let text = r#"{"type":"attachment","uuid":"1","attachment":{"sent":{"model":"a"}}}
{"type":"attachment","uuid":"2","attachment":{"sent":{"model":"b"}}}
{"type":"user","uuid":"3","parentUuid":"1"}
{"type":"attachment","uuid":"4","parentUuid":"3","attachment":{"came":{"usage":{"output_tokens":1}}}}
{"type":"attachment","uuid":"5","parentUuid":"2","attachment":{"came":{"usage":{"output_tokens":2}}}}"#;
        assert_eq!(
            scan_bytes("calls.jsonl.record", text.as_bytes(), 64).0,
            "a:1 b:2"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn finds_every_reply_for_any_noise_and_buffer_size(
            noise in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..80), 0..6),
            buffer_size in 1..400usize,
        ) {
            let line = |noise: &Vec<u8>| [noise, REPLY.as_bytes(), b"\n"].concat();
            let bytes: Vec<u8> = noise.iter().flat_map(line).collect();
            prop_assert_eq!(scan_bytes("s.jsonl", &bytes, buffer_size).0, vec!["a:7"; noise.len()].join(" "));
        }
    }
}
