//! Snapshots of the names that users and their programs depend on: commands, flags, JSON keys,
//! MCP tools and stored keys. Serialized keys come from Rust field names, so a rename that the
//! compiler accepts can change them.

mod fixture;
mod key_paths;

use std::collections::BTreeMap;
use std::fmt::Write;

use clap::Command;
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::support::board::BoardProcess;
use crate::support::mcp::McpClient;
use crate::support::{SESSION_ID, Sandbox};
use fixture::create_used_project;
use key_paths::KeyPaths;

#[test]
fn help_of_every_command() {
    let mut help = String::new();
    append_help(
        &Sandbox::create_empty(),
        &vibe_hooks::cli::build_command_tree(),
        &[],
        &mut help,
    );
    assert_snapshot!(help);
}

fn append_help(sandbox: &Sandbox, command: &Command, words: &[&str], help: &mut String) {
    let run = sandbox.run_cli(words.iter().chain(&["--help"]));
    writeln!(
        help,
        "$ vibe-hooks {}\n{}",
        words.join(" "),
        run.expect_success()
    )
    .unwrap();
    for subcommand in command.get_subcommands() {
        append_help(
            sandbox,
            subcommand,
            &[words, &[subcommand.get_name()]].concat(),
            help,
        );
    }
}

#[test]
fn keys_of_json_output() {
    let sandbox = create_used_project();
    let mut keys = KeyPaths::default();
    for line in include_str!("json_commands.txt").lines() {
        let mut arguments = shlex::split(&line.replace("SESSION", SESSION_ID)).unwrap();
        arguments.push("--json".to_owned());
        let run = sandbox.run_cli(arguments);
        let output: Value = serde_json::from_str(&run.stdout)
            .unwrap_or_else(|error| panic!("{line}: {error}: {run:#?}"));
        keys.add_value(line, &output);
    }
    assert_snapshot!(keys.render());
}

#[test]
fn keys_of_api_responses() {
    let sandbox = create_used_project();
    let board = BoardProcess::start(&sandbox);
    let mut keys = KeyPaths::default();
    for line in include_str!("api_requests.txt").lines() {
        let mut fields = line.splitn(3, ' ');
        let method = fields.next().unwrap();
        let route = fields.next().unwrap().replace("SESSION", SESSION_ID);
        let (status, text) = board.send_request(method, &route, fields.next().unwrap_or_default());
        let response: Value = serde_json::from_str(&text).expect(line);
        keys.add_value(&format!("{line} -> {status}"), &response);
    }
    assert_snapshot!(keys.render());
}

#[test]
fn schemas_of_mcp_tools() {
    let sandbox = Sandbox::create_empty();
    let tools = McpClient::start(&mut sandbox.build_product_command("vibe-hooks"))
        .send_request("tools/list", json!({}));
    assert_snapshot!(format!("{tools:#}"));
}

#[test]
fn keys_of_mcp_results() {
    let sandbox = create_used_project();
    let mut mcp = McpClient::start(&mut sandbox.build_product_command("vibe-hooks"));
    let mut keys = KeyPaths::default();
    for line in include_str!("mcp_calls.txt").lines() {
        let (tool, arguments) = line.split_once(' ').unwrap();
        keys.add_value(line, &mcp.call_tool(tool, arguments.parse().unwrap()));
    }
    assert_snapshot!(keys.render());
}

#[test]
fn keys_of_stored_json() {
    let sandbox = create_used_project();
    let mut values_by_path: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for (path, content) in sandbox.snapshot_files() {
        let path = path.strip_prefix(&sandbox.base).unwrap().to_str().unwrap();
        if !path.contains("vibe-hooks") || !path.contains(".json") {
            continue;
        }
        let values = serde_json::Deserializer::from_slice(&content).into_iter();
        let values: Vec<Value> = values.map(Result::unwrap).collect();
        let masked_path = key_paths::mask_generated_names(path);
        values_by_path
            .entry(masked_path)
            .or_default()
            .extend(values);
    }
    let mut keys = KeyPaths::default();
    for (path, values) in &values_by_path {
        for value in values {
            keys.add_value(path, value);
        }
    }
    assert_snapshot!(keys.render());
}
