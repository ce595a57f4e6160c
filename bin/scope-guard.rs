use vibe_hooks::project::Hook;
use vibe_hooks::{cli, hooks};

fn main() -> std::process::ExitCode {
    hooks::run_hook(Hook::ScopeGuard, cli::run_scope_guard)
}
