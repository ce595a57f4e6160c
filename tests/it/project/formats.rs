//! Tests the stored formats in Claude Code's config directory that no feature's own tests cover.

use std::fs;

use serde_json::Value;
use vibe_hooks::claude::ConfigDirectory;
use vibe_hooks::project::config::{Config, ConfigLayer};
use vibe_hooks::project::registry;

use crate::support::{PHASE, Sandbox, get_data_path};

fn read_sample(name: &str) -> String {
    fs::read_to_string(get_data_path(&format!("formats/{name}"))).unwrap()
}

/// Writes the sample `name` to `path` in the vibe-hooks user directory, substituting this sandbox's
/// project root.
fn install_sample(sandbox: &Sandbox, path: &str, name: &str) {
    let root = Value::from(sandbox.root.to_str().unwrap()).to_string();
    let file = sandbox.get_config_directory().join("vibe-hooks").join(path);
    sandbox.write_file(file, read_sample(name).replace(r#""ROOT""#, &root));
}

#[test]
fn accepts_every_setting_of_format_v1() {
    let config = Config::parse(&[(ConfigLayer::User, &read_sample("config-1.toml"))]).unwrap();
    assert_eq!(config.ignored_key_warnings, [""; 0]);
    assert_eq!(config.checks.timeout.as_secs(), 120);
}

#[test]
fn documents_every_setting_in_reference() {
    let reference = include_str!("../../../docs/config.md");
    let defaults = serde_json::to_value(Config::default()).unwrap();
    for (table, keys) in defaults.as_object().unwrap() {
        for key in keys
            .as_object()
            .into_iter()
            .flat_map(|object| object.keys())
        {
            assert!(
                reference.contains(&format!("`{table}.{key}`")),
                "{table}.{key}"
            );
        }
    }
}

#[test]
fn reads_trust_store_format_v1() {
    let sandbox = Sandbox::create_project(PHASE);
    let config = "checks.commands = ['cargo test']\nsessions.store = 'branch'";
    sandbox.write_file(".vibe-hooks/config.toml", config);
    let list_trust = || sandbox.run_cli(["trust", "--list"]).stdout;
    assert!(list_trust().contains("not trusted"), "{}", list_trust());
    let key = vibe_hooks::util::text::hash_to_hex(sandbox.root.to_str().unwrap());
    install_sample(&sandbox, &format!("trust/{key}.json"), "trust-1.json");
    assert!(!list_trust().contains("not trusted"), "{}", list_trust());
}

#[test]
fn reads_project_registry_and_pushed_counters_format_v1() {
    let sandbox = Sandbox::create_project(PHASE);
    install_sample(&sandbox, "projects.json", "projects-1.json");
    let projects =
        registry::list_labeled_projects(&ConfigDirectory::new(sandbox.get_config_directory()))
            .unwrap();
    assert_eq!(projects[0].1.name.as_deref(), Some("The shop"));

    install_sample(&sandbox, "usage/pushed.json", "pushed-1.json");
    install_sample(&sandbox, "config.toml", "config-1.toml");
    assert!(sandbox.run_cli(["usage"]).stderr.contains("answered 503"));
}
