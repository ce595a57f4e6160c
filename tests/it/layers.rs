//! Tests that each library module imports only modules that `src/lib.rs` lists after it.

use std::fs;
use std::path::Path;

use regex::bytes::Regex;

const FRONT_ENDS: [&str; 4] = ["cli", "hooks", "mcp", "board"];

/// Returns each source file's top-level module, path and code, without comments and unit tests.
fn read_sources() -> impl Iterator<Item = (String, String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter();
    let files = files.map(|entry| entry.unwrap().into_path());
    files.filter_map(move |file| {
        let path = file.strip_prefix(&root).unwrap().to_str().unwrap();
        let module = path.strip_suffix(".rs")?.split(['/', '\\']).next()?;
        let text = fs::read_to_string(&file).unwrap();
        let lines = text.split("#[cfg(test)]\nmod tests {").next()?.lines();
        let code = lines.filter(|line| !line.trim_start().starts_with("//"));
        Some((module.to_owned(), path.to_owned(), code.collect()))
    })
}

#[test]
fn forbids_imports_from_higher_layers() {
    let lines = include_str!("../../src/lib.rs").lines();
    let modules = lines.filter_map(|line| line.strip_circumfix("pub mod ", ';'));
    let modules: Vec<_> = modules.collect();
    let imports = Regex::new(r"(?-u)\bcrate::(\w+|\{[^;]*)").unwrap();
    let mut violations = Vec::new();
    for (module, path, code) in read_sources().filter(|source| source.0 != "lib") {
        let higher_layers = &modules[..modules.iter().position(|name| *name == module).unwrap()];
        for import in imports.captures_iter(code.as_bytes()) {
            let names = str::from_utf8(&import[1]).unwrap().split(['{', '}', ',']);
            let upward_imports = names.filter(|name| higher_layers.contains(&name.trim()));
            violations.extend(upward_imports.map(|name| format!("{path} imports {name}")));
        }
    }
    assert_eq!(violations, [""; 0]);
}

#[test]
fn restricts_printing_to_front_ends_and_git_access_to_git_module() {
    for (module, path, code) in read_sources() {
        let has_print = code.contains("println!");
        assert!(!has_print || FRONT_ENDS.contains(&&*module), "{path}");
        let uses_git = code.contains("git2::") || code.contains(r#"Command::new("git")"#);
        assert!(!uses_git || module == "git", "{path}");
    }
}
