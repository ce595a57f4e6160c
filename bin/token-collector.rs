use vibe_hooks::hooks;
use vibe_hooks::project::Hook;

fn main() -> std::process::ExitCode {
    hooks::run_hook(Hook::TokenCollector, hooks::token_collector::handle_event)
}
