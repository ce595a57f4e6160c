//! Generates a populated project: code, documents, tasks, notes and saved sessions.

use std::time::Duration;

use crate::support::transcripts::TranscriptGenerator;
use crate::support::{PHASE, Sandbox};
use crate::tasks::fixture::{self, SampleTask};

#[derive(Clone, Copy)]
pub struct ProjectSize {
    pub file_count: usize,
    task_count: usize,
    session_count: usize,
    session_bytes: usize,
}

impl ProjectSize {
    pub const SMALL: Self = Self::new(100, 100, 10, 200_000);
    pub const MEDIUM: Self = Self::new(5_000, 1_000, 100, 5_000_000);
    pub const LARGE: Self = Self::new(50_000, 10_000, 1_000, 5_000_000);

    const fn new(
        file_count: usize,
        task_count: usize,
        session_count: usize,
        session_bytes: usize,
    ) -> Self {
        Self {
            file_count,
            task_count,
            session_count,
            session_bytes,
        }
    }
}

pub fn format_session_id(number: usize) -> String {
    format!("{number:08}-0000-4000-8000-000000000000")
}

const USER_CONFIG: &str = "usage.endpoint = 'http://127.0.0.1:9'
agents.default = 'quick'
agents.profiles.quick.command = ['true']
agents.profiles.writer.command = ['touch', '{run_id}.txt']
";

/// Adds a task that is ready for a worker.
pub fn add_task(sandbox: &Sandbox, id: &str) {
    sandbox.write_file(
        format!(".vibe-hooks/tasks/{id}.md"),
        "---\ntitle: Write it\n---\n",
    );
}

/// Writes the user config, with `extra_config` appended.
pub fn write_user_config(sandbox: &Sandbox, extra_config: &str) {
    let file = sandbox
        .get_config_directory()
        .join("vibe-hooks/config.toml");
    sandbox.write_file(file, [USER_CONFIG, extra_config].concat());
}

/// Creates a project of the given `size`. 2% of the files are locked, 1% are Markdown, and 30% of
/// the tasks are not archived.
pub fn create_project(size: ProjectSize) -> Sandbox {
    eprintln!("making a project of {} files", size.file_count);
    let sandbox = Sandbox::create_project(PHASE);
    write_user_config(&sandbox, "");
    for index in 0..size.file_count {
        let area = if index % 50 == 0 {
            "billing".to_owned()
        } else {
            format!("area{}", index % 50)
        };
        let extension = if index % 100 == 1 { "md" } else { "py" };
        let text = format!(
            "# {}\n\n{}\n",
            SampleTask(index).format_title(),
            SampleTask(index).format_description()
        );
        sandbox.write_file(
            format!("src/{area}/part{}/file{index}.{extension}", index / 500),
            text,
        );
    }
    for index in 0..size.file_count / 100 {
        let table = format!("CREATE TABLE t{index} (id int PRIMARY KEY, up int REFERENCES t0);");
        sandbox.write_file(format!("db/migrations/{index}.sql"), table);
    }
    for index in 0..size.task_count / 20 {
        let note = format!(
            "---\ntitle: {}\nfiles: [src/area3/file{index}.py]\n---\n",
            SampleTask(index).format_title()
        );
        sandbox.write_file(format!(".vibe-hooks/notes/n{index:06}.md"), note);
    }
    let open_count = size.task_count * 3 / 10;
    fixture::write_tasks(&sandbox, open_count, size.task_count - open_count);
    sandbox.write_file(".vibe-hooks/config.toml", "checks.commands = ['true']\n");
    // Git rereads every file whose modification time is not older than its index.
    std::thread::sleep(Duration::from_secs(1));
    sandbox.run_git(["config", "gc.auto", "0"]);
    sandbox.commit_all("Start");

    let mut generator = TranscriptGenerator::new(1);
    let root = sandbox.root.to_str().unwrap();
    for id in (0..size.session_count).map(format_session_id) {
        let lines = generator.generate_session(&id, root, size.session_bytes);
        sandbox.write_file(sandbox.get_transcript_path(&id), lines);
    }
    for line in ["trust", "sessions import", "usage", "search login"] {
        sandbox.run_cli(line.split(' ')).expect_success();
    }
    sandbox
}
