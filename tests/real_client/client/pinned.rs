//! Installs the pinned Claude Code build that the suite runs. A `claude` on PATH is never used.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use vibe_hooks::util::files::{self, FileLock};

use crate::support::ProcessOutput;

const VERSION: &str = "2.1.361";

/// Returns the path of the pinned executable. The first call on a machine installs it from npm.
pub fn get_client_path() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(install_client);
    &PATH
}

fn install_client() -> PathBuf {
    let os = match OS {
        "macos" => "darwin",
        "windows" => "win32",
        other => other,
    };
    let arch = if ARCH == "aarch64" { "arm64" } else { "x64" };
    let package = format!("@anthropic-ai/claude-code-{os}-{arch}");
    let directory = get_private_directory();
    let lock = FileLock::acquire_with_timeout(&directory.join("lock"), Duration::from_secs(900));
    let _lock = lock.unwrap().expect("another run is still installing");

    // The marker is written last, so that an interrupted download is repeated.
    let completion_marker = directory.join("complete");
    let client = directory.join(format!("node_modules/{package}/claude{EXE_SUFFIX}"));
    if !(completion_marker.exists() && client.exists()) {
        let mut npm = Command::new(which::which("npm").expect("this suite needs npm on PATH"));
        npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund"])
            .arg("--prefix")
            .arg(&directory)
            .arg(format!("{package}@{VERSION}"));
        ProcessOutput::run_command(&mut npm).expect_success();
        std::fs::write(completion_marker, "").unwrap();
    }
    client
}

/// Returns a directory in the system temporary directory to which no other user can have written.
#[cfg(unix)]
fn get_private_directory() -> PathBuf {
    use std::os::unix::fs::MetadataExt;

    let user_id = rustix::process::getuid().as_raw();
    let directory = std::env::temp_dir().join(format!("vibe-hooks-client-{VERSION}-{user_id}"));
    files::create_private_directory(&directory).unwrap();
    let owner_id = directory.symlink_metadata().unwrap().uid();
    assert_eq!(
        owner_id,
        user_id,
        "{} is another user's",
        directory.display()
    );
    directory
}

/// On Windows, the temporary directory is already private to the user.
#[cfg(not(unix))]
fn get_private_directory() -> PathBuf {
    std::env::temp_dir().join(format!("vibe-hooks-client-{VERSION}"))
}
