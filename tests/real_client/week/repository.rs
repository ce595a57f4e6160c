//! Creates the scenario's repositories: this project's own history, a teammate's clone and a
//! library.

use std::path::PathBuf;
use std::process::Command;

use crate::support::{ProcessOutput, Sandbox};

/// The first release. Its history never changes, so neither do the messages about it.
const RELEASE_COMMIT: &str = "b2d3fb6c0cf81a68e9ca28ccad89a8a08c99d7c6";
pub const TEAMMATE_CLONE: &str = "../teammate";

/// Creates `origin.git`, the teammate's clone and the user's, with `vendor/library` as a submodule
/// and `release-0.0` as a branch that is 40 commits behind.
pub fn create_clones() -> Sandbox {
    let sandbox = Sandbox::create_empty();
    let source = env!("CARGO_MANIFEST_DIR");
    run_script(
        &sandbox,
        &format!(
            "git config --global protocol.file.allow always
            git config --global init.defaultBranch main
            git config --global core.editor true
            git config --global safe.directory '*'
            cd ..
            git init -q --bare origin.git
            git -C origin.git fetch -q {source} {RELEASE_COMMIT}:refs/heads/main
            git -C origin.git branch release-0.0 main~40
            git -C origin.git tag v0.0.1 main~80
            git init -q library
            echo 'version 1' > library/library.txt
            git -C library add library.txt
            git -C library commit -qm 'Release version 1'
            git clone -q origin.git teammate
            git -C teammate submodule add -q ../library vendor/library
            git -C teammate commit -qm 'Add the library'
            git -C teammate push -q
            git clone -q --recurse-submodules origin.git project",
            source = shlex::try_quote(source).unwrap()
        ),
    );
    sandbox
}

/// Has the teammate run `script` in an up-to-date clone, then commit and push the result.
pub fn push_as_teammate(sandbox: &Sandbox, subject: &str, script: &str) {
    run_script(
        sandbox,
        &format!(
            "cd {TEAMMATE_CLONE}
            git pull -q
            {script}
            git -c user.name=Teammate -c user.email=teammate@example.invalid commit -qam '{subject}'
            git push -q"
        ),
    );
}

pub fn run_script(sandbox: &Sandbox, script: &str) {
    ProcessOutput::run_command(sandbox.build_command("sh").args(["-ec", script])).expect_success();
}

/// Returns the toolchain's own rustfmt, since rustup's proxy does not work in a temporary home.
pub fn find_rustfmt() -> PathBuf {
    let sysroot = ProcessOutput::run_command(Command::new("rustc").args(["--print", "sysroot"]));
    PathBuf::from(sysroot.expect_success().trim()).join("bin/rustfmt")
}
