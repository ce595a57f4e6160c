//! Seeded, synthetic transcripts with known token totals.
//!
//! They contain the cases that make a naive count wrong: a response has one line per content block,
//! early lines may have a partial output count, a subagent's last usage is repeated in its parent's
//! tool result, tool output quotes usage, and API errors appear as responses of a synthetic model.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use fastrand::Rng;
use serde_json::{Value, json};

const MODELS: [&str; 2] = ["claude-opus-4-5-20251101", "claude-sonnet-4-5-20250929"];
const SUBAGENT_MODEL: &str = "claude-haiku-4-5-20251001";
const PROJECTS: [&str; 3] = ["/home/dev/shop", "/home/dev/site", "/home/dev/tools"];
const WORDS: &str = "ledger parcel route basket thread socket buffer render commit branch review \
    compile the a with after before fails works 결제 迁移 設定 café";
const POOL_BYTES: usize = 500_000;

/// Input, output, cache-write and cache-read tokens.
pub type TokenTotals = [u64; 4];

/// The token totals of everything generated so far, with each response counted once.
#[derive(Debug, Default)]
pub struct ExpectedUsage {
    pub totals: TokenTotals,
    /// Keyed by UTC date.
    pub by_day: BTreeMap<String, TokenTotals>,
    pub by_model: BTreeMap<String, TokenTotals>,
    pub by_session: BTreeMap<String, TokenTotals>,
}

pub struct TranscriptGenerator {
    pub expected_usage: ExpectedUsage,
    /// The timestamp of the last generated line.
    pub clock: DateTime<Utc>,
    rng: Rng,
    /// Text from which substrings are sampled. It is already JSON-escaped, so that writing a
    /// gigabyte is fast.
    prose_pool: String,
    code_pool: String,
}

/// The state of one transcript file during generation.
struct TranscriptBuffer<'a> {
    session_id: &'a str,
    cwd: &'a str,
    model: &'a str,
    is_subagent: bool,
    lines: String,
    last_usage: Value,
}

impl TranscriptGenerator {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let words: Vec<_> = WORDS.split_whitespace().collect();
        let mut prose_pool = String::new();
        let mut code_pool = String::new();
        while prose_pool.len() < POOL_BYTES / 10 {
            prose_pool.extend([words[rng.usize(..words.len())], " "]);
        }
        while code_pool.len() < POOL_BYTES {
            let [a, b, c] = [(); 3].map(|()| words[rng.usize(..words.len())]);
            code_pool += &match rng.u16(..2000) {
                0 => r#"{\"type\":\"assistant\",\"usage\":{\"input_tokens\":999}}\n"#.to_owned(),
                1..700 => format!(r#"    let {a} = {b}.find(\"{c}\")?;\n"#),
                700..1400 => format!(r"fn {a}_{b}({c}: &str) -> bool {{\n"),
                _ => format!(r"\t// {a} {b} {c} {a}\n}}\n"),
            };
        }
        Self {
            expected_usage: ExpectedUsage::default(),
            clock: "2026-03-02T09:00:00Z".parse().unwrap(),
            rng,
            prose_pool,
            code_pool,
        }
    }

    /// Generates a few kilobytes of lines: a prompt, one tool call with its result, and the final
    /// response.
    pub fn generate_turn(&mut self, session_id: &str, cwd: &str) -> String {
        let mut transcript = TranscriptBuffer::new(session_id, cwd, MODELS[0]);
        self.append_prompt(&mut transcript);
        self.append_bash_exchange(&mut transcript, 2000);
        self.append_response(&mut transcript, None);
        transcript.lines
    }

    /// Generates a main transcript of about `byte_count` bytes.
    pub fn generate_session(&mut self, session_id: &str, cwd: &str, byte_count: usize) -> String {
        let mut transcript = TranscriptBuffer::new(session_id, cwd, MODELS[0]);
        self.append_conversation(&mut transcript, byte_count, None);
        transcript.lines
    }

    /// Writes `session_count` sessions with subagents, about `byte_count` bytes in total, into
    /// `config_directory`.
    pub fn write_corpus(
        &mut self,
        config_directory: &Path,
        byte_count: usize,
        session_count: usize,
    ) {
        let weights: Vec<_> = (0..session_count)
            .map(|_| self.sample_log_normal(0.0, 1.0))
            .collect();
        let first_day = self.clock;
        let total_weight = weights.iter().sum::<f64>();
        for weight in weights {
            self.clock = first_day + TimeDelta::seconds(self.rng.i64(..).rem_euclid(14 * 86_400));
            let session_id = self.generate_uuid();
            let cwd = self.rng.choice(PROJECTS).unwrap();
            let directory = config_directory
                .join("projects")
                .join(cwd.replace('/', "-"));
            let mut transcript =
                TranscriptBuffer::new(&session_id, cwd, self.rng.choice(MODELS).unwrap());
            let session_bytes = (byte_count as f64 * weight / total_weight) as usize;
            let subagent_directory = directory.join(&session_id).join("subagents");
            self.append_conversation(&mut transcript, session_bytes, Some(&subagent_directory));
            fs::create_dir_all(&directory).unwrap();
            fs::write(
                directory.join(format!("{session_id}.jsonl")),
                transcript.lines,
            )
            .unwrap();
        }
    }

    fn append_conversation(
        &mut self,
        transcript: &mut TranscriptBuffer,
        mut byte_count: usize,
        subagent_directory: Option<&Path>,
    ) {
        while transcript.lines.len() < byte_count {
            self.append_prompt(transcript);
            for _ in 0..self.rng.u8(1..=12) {
                let remaining_bytes = byte_count.saturating_sub(transcript.lines.len());
                match subagent_directory.filter(|_| self.rng.u8(..50) == 0) {
                    _ if remaining_bytes == 0 => break,
                    Some(directory) => {
                        byte_count -= self
                            .append_subagent_exchange(transcript, remaining_bytes, directory)
                            .min(remaining_bytes)
                    }
                    None => self.append_bash_exchange(transcript, remaining_bytes / 2),
                }
            }
            if self.rng.u8(..50) == 0 {
                let usage = json!({"input_tokens": 0, "output_tokens": 0, "service_tier": null});
                let message =
                    json!({"id": self.generate_uuid(), "model": "<synthetic>", "usage": usage});
                self.append_line(transcript, "assistant", &format!(r#""message":{message}"#));
            }
            self.append_response(transcript, None);
        }
    }

    fn append_prompt(&mut self, transcript: &mut TranscriptBuffer) {
        self.clock += TimeDelta::seconds(self.rng.i64(5..300));
        let text = self.sample_prose(20..600);
        let message = format!(r#""message":{{"role":"user","content":"{text}"}}"#);
        self.append_line(transcript, "user", &message);
    }

    fn append_bash_exchange(&mut self, transcript: &mut TranscriptBuffer, max_bytes: usize) {
        let input = format!(
            r#"{{"command":"rg -n '{}' src"}}"#,
            self.sample_prose(10..200)
        );
        let tool_use_id = self.append_tool_call(transcript, "Bash", &input);
        // Most results are about a kilobyte, and the rare large results account for most of the
        // bytes.
        let length = (self.sample_log_normal(7.3, 1.6) as usize).min(max_bytes);
        let output = sample_substring(&mut self.rng, &self.code_pool, length.min(400_000));
        let detail = format!(r#"{{"stdout":"{output}","stderr":""}}"#);
        self.append_tool_result(transcript, &tool_use_id, &output, &detail);
    }

    /// Appends an Agent call and writes the subagent's transcript into `directory`. Returns that
    /// transcript's size.
    fn append_subagent_exchange(
        &mut self,
        transcript: &mut TranscriptBuffer,
        max_bytes: usize,
        directory: &Path,
    ) -> usize {
        let input = format!(r#"{{"prompt":"{}"}}"#, self.sample_prose(100..900));
        let tool_use_id = self.append_tool_call(transcript, "Agent", &input);
        let mut child =
            TranscriptBuffer::new(transcript.session_id, transcript.cwd, SUBAGENT_MODEL);
        child.is_subagent = true;
        let byte_count = self.rng.usize(30_000..400_000).min(max_bytes);
        self.append_conversation(&mut child, byte_count, None);
        let agent_id = format!("a{:016x}", self.rng.u64(..));
        fs::create_dir_all(directory).unwrap();
        fs::write(
            directory.join(format!("agent-{agent_id}.jsonl")),
            &child.lines,
        )
        .unwrap();
        let detail = json!({"agentId": agent_id, "usage": child.last_usage}).to_string();
        let report = self.sample_prose(200..3000);
        self.append_tool_result(transcript, &tool_use_id, &report, &detail);
        child.lines.len()
    }

    fn append_tool_call(
        &mut self,
        transcript: &mut TranscriptBuffer,
        tool: &str,
        input: &str,
    ) -> String {
        let id = self.generate_id("toolu_", 24);
        let block = format!(r#"{{"type":"tool_use","id":"{id}","name":"{tool}","input":{input}}}"#);
        self.append_response(transcript, Some(block));
        id
    }

    fn append_tool_result(
        &mut self,
        transcript: &mut TranscriptBuffer,
        tool_use_id: &str,
        content: &str,
        detail: &str,
    ) {
        self.clock += TimeDelta::milliseconds(self.rng.i64(20..4000));
        let block = format!(
            r#"{{"tool_use_id":"{tool_use_id}","type":"tool_result","content":"{content}"}}"#
        );
        let fields =
            format!(r#""message":{{"role":"user","content":[{block}]}},"toolUseResult":{detail}"#);
        self.append_line(transcript, "user", &fields);
    }

    fn append_response(
        &mut self,
        transcript: &mut TranscriptBuffer,
        tool_use_block: Option<String>,
    ) {
        let mut blocks = Vec::new();
        if self.rng.bool() {
            let text = self.sample_prose(80..2000);
            let signature = self.generate_id("", 200);
            blocks.push(format!(
                r#"{{"type":"thinking","thinking":"{text}","signature":"{signature}"}}"#
            ));
        }
        if tool_use_block.is_none() || self.rng.bool() {
            let text = self.sample_prose(30..1200);
            blocks.push(format!(r#"{{"type":"text","text":"{text}"}}"#));
        }
        blocks.extend(tool_use_block);

        self.clock += TimeDelta::milliseconds(self.rng.i64(800..15_000));
        let tokens = [1..40, 20..1500, 50..6000, 14_000..160_000].map(|range| self.rng.u64(range));
        let [input, output, cache_write, cache_read] = tokens;
        let one_hour_cache_write = if transcript.is_subagent {
            0
        } else {
            cache_write
        };
        let build_usage = |output: u64| {
            json!({
                "input_tokens": input,
                "cache_creation_input_tokens": cache_write,
                "cache_read_input_tokens": cache_read,
                "cache_creation": {
                    "ephemeral_5m_input_tokens": cache_write - one_hour_cache_write,
                    "ephemeral_1h_input_tokens": one_hour_cache_write,
                },
                "output_tokens": output,
                "service_tier": "standard",
            })
        };
        transcript.last_usage = build_usage(output);
        let final_usage = transcript.last_usage.to_string();
        let partial_usage = match self.rng.u8(..5) {
            0 => build_usage(3).to_string(),
            _ => final_usage.clone(),
        };
        let id = self.generate_id("msg_", 24);
        let request_id = self.generate_id("req_", 24);
        let model = transcript.model;
        for (index, block) in blocks.iter().enumerate() {
            let is_last = index + 1 == blocks.len();
            let usage = if is_last {
                &final_usage
            } else {
                &partial_usage
            };
            let fields = format!(
                r#""message":{{"model":"{model}","id":"{id}","type":"message","role":"assistant","content":[{block}],"stop_reason":null,"usage":{usage}}},"requestId":"{request_id}""#
            );
            self.append_line(transcript, "assistant", &fields);
        }
        let day = self.clock.date_naive().to_string();
        self.expected_usage
            .add_tokens(day, model, transcript.session_id, tokens);
    }

    fn append_line(&mut self, transcript: &mut TranscriptBuffer, kind: &str, fields: &str) {
        let parent = self.generate_uuid();
        let uuid = self.generate_uuid();
        let timestamp = self.clock.to_rfc3339_opts(SecondsFormat::Millis, true);
        let is_sidechain = transcript.is_subagent;
        let cwd = json!(transcript.cwd);
        let session_id = transcript.session_id;
        transcript.lines += &format!(
            r#"{{"parentUuid":"{parent}","isSidechain":{is_sidechain},"userType":"external","cwd":{cwd},"sessionId":"{session_id}","version":"2.1.63","gitBranch":"main","type":"{kind}",{fields},"uuid":"{uuid}","timestamp":"{timestamp}"}}"#
        );
        transcript.lines.push('\n');
    }

    fn sample_prose(&mut self, length_range: std::ops::Range<usize>) -> String {
        let length = self.rng.usize(length_range);
        sample_substring(&mut self.rng, &self.prose_pool, length)
    }

    fn generate_id(&mut self, prefix: &str, length: usize) -> String {
        let random = (0..length).map(|_| self.rng.alphanumeric());
        prefix.chars().chain(random).collect()
    }

    fn generate_uuid(&mut self) -> String {
        let hex = format!("{:032x}", self.rng.u128(..));
        let parts = [0..8, 8..12, 12..16, 16..20, 20..32];
        parts.map(|part| &hex[part]).join("-")
    }

    fn sample_log_normal(&mut self, mean: f64, deviation: f64) -> f64 {
        let normal = (0..12).map(|_| self.rng.f64()).sum::<f64>() - 6.0;
        (mean + deviation * normal).exp()
    }
}

impl ExpectedUsage {
    fn add_tokens(&mut self, day: String, model: &str, session_id: &str, tokens: TokenTotals) {
        for totals in [
            &mut self.totals,
            self.by_day.entry(day).or_default(),
            self.by_model.entry(model.to_owned()).or_default(),
            self.by_session.entry(session_id.to_owned()).or_default(),
        ] {
            *totals = std::array::from_fn(|index| totals[index] + tokens[index]);
        }
    }
}

impl<'a> TranscriptBuffer<'a> {
    fn new(session_id: &'a str, cwd: &'a str, model: &'a str) -> Self {
        Self {
            session_id,
            cwd,
            model,
            is_subagent: false,
            lines: String::new(),
            last_usage: Value::Null,
        }
    }
}

/// Returns a random substring of `pool` of about `length` bytes, cut at spaces so that no character
/// or escape is split.
fn sample_substring(rng: &mut Rng, pool: &str, length: usize) -> String {
    let find_next_space = |offset: usize| {
        let distance = pool.as_bytes()[offset..]
            .iter()
            .position(|byte| *byte == b' ');
        offset + distance.unwrap()
    };
    let start = rng.usize(..pool.len() - length - 200);
    pool[find_next_space(start)..find_next_space(start + length)].to_owned()
}
