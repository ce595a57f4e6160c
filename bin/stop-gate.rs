use vibe_hooks::hooks;
use vibe_hooks::project::Hook;

fn main() -> std::process::ExitCode {
    hooks::run_hook(Hook::StopGate, hooks::stop_gate::handle_event)
}
