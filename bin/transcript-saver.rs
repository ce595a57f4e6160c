use vibe_hooks::hooks;
use vibe_hooks::project::Hook;

fn main() -> std::process::ExitCode {
    hooks::run_hook(Hook::TranscriptSaver, hooks::transcript_saver::handle_event)
}
