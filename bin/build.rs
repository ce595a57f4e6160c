//! Passes a hash of the sources to the build, and links the hooks so that they start fast.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const HOOKS: [&str; 6] = [
    "scope-guard",
    "session-start",
    "stop-gate",
    "transcript-saver",
    "token-collector",
    "review-gate",
];

const LINK_ORDER_PATH: &str = "bin/link-order.ld";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rerun-if-changed={LINK_ORDER_PATH}");
    // Caches store the output of this code's parsers, so a source change must invalidate them.
    let mut sources = DefaultHasher::new();
    hash_tree(Path::new("src"), &mut sources)?;
    println!("cargo::rustc-env=VIBE_HOOKS_SOURCES={}", sources.finish());
    link_hooks()
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        return fs::read(path).map(|bytes| bytes.hash(hasher));
    }
    let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<PathBuf>>>()?;
    paths.sort();
    paths.iter().try_for_each(|path| hash_tree(path, hasher))
}

/// A hook runs for about a millisecond, of which Linux's dynamic loader would take a third. A hook
/// is therefore linked at a fixed address and, if the system has a static C library, statically.
/// The CLI, which listens on a port and reads downloads, keeps address randomization and the
/// system's C library.
fn link_hooks() -> io::Result<()> {
    const UNWINDER: &str = "-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive";
    let cfg = |name: &str| get_env_variable(&format!("CARGO_CFG_TARGET_{name}"));
    if cfg("OS") != "linux" || cfg("ENV") != "gnu" || cfg("FEATURE").contains("crt-static") {
        return Ok(());
    }
    let output_directory = PathBuf::from(get_env_variable("OUT_DIR"));
    let mut hook_args = prepare_static_link_args(&output_directory.join("static"))?;
    if !probe_link_args(&hook_args, &output_directory)? {
        hook_args = vec![UNWINDER.to_owned(), "-no-pie".to_owned()];
    }
    let mut cli_args = vec![UNWINDER.to_owned()];
    if get_env_variable("OPT_LEVEL") != "0" {
        // A page fault costs as much as thousands of instructions, so hot functions share pages.
        let link_order = format!(
            "-T{}/{LINK_ORDER_PATH}",
            get_env_variable("CARGO_MANIFEST_DIR")
        );
        add_if_supported(&mut hook_args, &link_order, &output_directory)?;
        add_if_supported(&mut cli_args, &link_order, &output_directory)?;
        add_if_supported(
            &mut cli_args,
            "-Wl,-z,pack-relative-relocs",
            &output_directory,
        )?;
    }
    for arg in &cli_args {
        println!("cargo::rustc-link-arg-bin=vibe-hooks={arg}");
    }
    for hook in HOOKS {
        for arg in &hook_args {
            println!("cargo::rustc-link-arg-bin={hook}={arg}");
        }
    }
    // The benchmark links its empty program with the same arguments.
    println!(
        "cargo::rustc-env=VIBE_HOOKS_LINK_ARGS={}",
        hook_args.join("\x1f")
    );
    Ok(())
}

/// Appends `arg` to `args` unless this system's linker or C library rejects it.
fn add_if_supported(args: &mut Vec<String>, arg: &str, output_directory: &Path) -> io::Result<()> {
    args.push(arg.to_owned());
    if !probe_link_args(args, output_directory)? {
        args.pop();
    }
    Ok(())
}

/// Returns linker arguments equivalent to `-C target-feature=+crt-static`, which a package cannot
/// request. rustc still names the shared libraries, so `directory` gets a linker script for each
/// that redirects to the static library.
fn prepare_static_link_args(directory: &Path) -> io::Result<Vec<String>> {
    fs::create_dir_all(directory)?;
    for name in ["gcc_s", "util", "rt", "pthread", "m", "dl", "c"] {
        let archive = if name == "gcc_s" { "gcc_eh" } else { name };
        let script = format!("GROUP(-l:lib{archive}.a -l:libgcc_eh.a -l:libgcc.a)");
        fs::write(directory.join(format!("lib{name}.so")), script)?;
    }
    let search_path_argument = format!("-L{}", directory.display());
    Ok(vec![
        search_path_argument,
        "-static".to_owned(),
        "-no-pie".to_owned(),
    ])
}

/// Returns `true` if an empty program runs when it is linked like this build, with `args` added.
fn probe_link_args(args: &[String], output_directory: &Path) -> io::Result<bool> {
    let source = output_directory.join("probe.rs");
    let program = output_directory.join("probe");
    fs::write(&source, "fn main() {}")?;
    let linker = env::var("RUSTC_LINKER").map(|path| format!("-Clinker={path}"));
    let mut rustc = Command::new(get_env_variable("RUSTC"));
    rustc
        .args(["--target", &get_env_variable("TARGET")])
        .args(get_env_variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'))
        .args(linker)
        .args(args.iter().map(|argument| format!("-Clink-arg={argument}")))
        .arg("-o")
        .args([&program, &source]);
    let run_succeeds =
        |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    Ok(run_succeeds(&mut rustc) && run_succeeds(&mut Command::new(&program)))
}

fn get_env_variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}
