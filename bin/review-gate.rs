use vibe_hooks::hooks;
use vibe_hooks::project::Hook;

fn main() -> std::process::ExitCode {
    hooks::run_hook(Hook::ReviewGate, hooks::review_gate::handle_event)
}
