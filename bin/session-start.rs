use vibe_hooks::hooks;
use vibe_hooks::project::Hook;

fn main() -> std::process::ExitCode {
    hooks::run_hook(Hook::SessionStart, hooks::session_start::handle_event)
}
