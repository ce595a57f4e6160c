fn main() -> std::process::ExitCode {
    vibe_hooks::cli::run_cli()
}
