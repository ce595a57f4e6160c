//! Writes the same synthetic tasks in the formats of vibe-hooks, clauxton and Backlog.md.

use std::fmt::Write;
use std::time::Duration;

use crate::support::Sandbox;

const VERBS: [&str; 7] = [
    "Add",
    "Fix",
    "Test",
    "Document",
    "Speed up",
    "Simplify",
    "Translate",
];
const NOUNS: [&str; 11] = [
    "login", "invoice", "export", "search", "webhook", "avatar", "session", "report", "upload",
    "calendar", "label",
];

/// A synthetic task, numbered from 1. Every tenth task is done, and every third depends on its
/// predecessor.
#[derive(Clone, Copy)]
pub struct SampleTask(pub usize);

impl SampleTask {
    pub fn format_title(self) -> String {
        format!(
            "{} {} part {}",
            VERBS[self.0 % 7],
            NOUNS[self.0 % 11],
            self.0
        )
    }

    pub fn format_description(self) -> String {
        let noun = NOUNS[self.0 % 11];
        let other_noun = NOUNS[self.0 / 11 % 11];
        format!(
            "The {noun} page is slow when a {other_noun} is missing. Cover both cases with a test."
        )
    }

    fn format_id(self) -> String {
        format!("t{:06}", self.0)
    }

    /// Returns the priority. Only task 5 has high priority, so that every tool selects the same
    /// next task.
    fn get_priority(self) -> &'static str {
        if self.0 == 5 {
            "high"
        } else {
            ["low", "medium"][self.0 % 2]
        }
    }

    /// Returns the task's status from `status_names`, a tool's names for todo, in progress and
    /// done.
    fn select_status(self, status_names: [&'static str; 3]) -> &'static str {
        match self.0 {
            2 | 4 => status_names[1],
            number if number.is_multiple_of(10) => status_names[2],
            _ => status_names[0],
        }
    }

    fn get_dependency(self) -> Option<Self> {
        self.0.is_multiple_of(3).then(|| Self(self.0 - 1))
    }

    fn format_file_path(self) -> String {
        format!("src/{}/part{}.rs", NOUNS[self.0 % 11], self.0 % 50)
    }

    fn to_markdown(self, status: &str) -> String {
        format!(
            "---\nversion: 1\nid: {}\ntitle: {}\nstatus: {status}\npriority: {}\nphase: PHASE_MVP02\n\
             files:\n  - {}\ndepends_on: [{}]\ncreated_by: Tester\n\
             created_at: 2026-01-02T10:00:00Z\nupdated_at: 2026-01-02T10:00:00Z\n---\n\n{}\n",
            self.format_id(),
            self.format_title(),
            self.get_priority(),
            self.format_file_path(),
            self.get_dependency()
                .map(Self::format_id)
                .unwrap_or_default(),
            self.format_description(),
        )
    }
}

pub fn write_tasks(sandbox: &Sandbox, open_count: usize, archived_count: usize) {
    for task in (1..=open_count).map(SampleTask) {
        let text = task.to_markdown(task.select_status(["todo", "in_progress", "done"]));
        sandbox.write_file(format!(".vibe-hooks/tasks/{}.md", task.format_id()), text);
    }
    for task in (open_count + 1..=open_count + archived_count).map(SampleTask) {
        let path = format!(
            ".vibe-hooks/archive/2026-{:02}/{}.md",
            task.0 % 12 + 1,
            task.format_id()
        );
        sandbox.write_file(path, task.to_markdown("done"));
    }
    // The cache does not trust a file with a very recent modification time.
    std::thread::sleep(Duration::from_millis(100));
}

/// Writes the tasks in clauxton's format. It accepts only three-digit ids, so the ids repeat after
/// 999 tasks.
pub fn write_clauxton_tasks(sandbox: &Sandbox, task_count: usize) {
    let format_id = |task: SampleTask| format!("TASK-{:03}", task.0 % 1000);
    let mut yaml = "version: '1.0'\nproject_name: bench\ntasks:\n".to_owned();
    for task in (1..=task_count).map(SampleTask) {
        writeln!(
            yaml,
            "- id: {}\n  name: {}\n  description: {}\n  status: {}\n  priority: {}\n  \
             depends_on: [{}]\n  files_to_edit:\n  - {}\n  created_at: '2026-01-02T10:00:00'",
            format_id(task),
            task.format_title(),
            task.format_description(),
            task.select_status(["pending", "in_progress", "completed"]),
            task.get_priority(),
            task.get_dependency().map(format_id).unwrap_or_default(),
            task.format_file_path(),
        )
        .unwrap();
    }
    sandbox.write_file(".clauxton/tasks.yml", yaml);
}

/// Writes the tasks in Backlog.md's format, with its scan of other branches and remotes disabled,
/// which is its fastest setting.
pub fn write_backlog_tasks(sandbox: &Sandbox, task_count: usize) {
    let config = "project_name: \"bench\"\nstatuses: [\"To Do\", \"In Progress\", \"Done\"]\n\
                  remote_operations: false\ncheck_active_branches: false\ntask_prefix: \"task\"\n";
    sandbox.write_file("backlog/config.yml", config);
    for task in (1..=task_count).map(SampleTask) {
        let text = format!(
            "---\nid: TASK-{}\ntitle: {}\nstatus: {}\nassignee: []\ncreated_date: '2026-01-02 10:00'\n\
             labels: []\ndependencies: [{}]\npriority: {}\n---\n\n## Description\n\n{}\n",
            task.0,
            task.format_title(),
            task.select_status(["To Do", "In Progress", "Done"]),
            task.get_dependency()
                .map(|dependency| format!("TASK-{}", dependency.0))
                .unwrap_or_default(),
            task.get_priority(),
            task.format_description(),
        );
        sandbox.write_file(format!("backlog/tasks/task-{} - part.md", task.0), text);
    }
}
