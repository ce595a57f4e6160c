//! The `transfer` tool.

use std::collections::hash_map::{Entry, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::guard::scope::Scope;
use crate::mcp::context::ToolContext;
use crate::mcp::pagination;
use crate::mcp::tool::{InputSchema, McpTool, ToolArguments};
use crate::memory::import_export::{self, ImportOptions, ImportSource};
use crate::memory::notes;
use crate::memory::records::WithWarnings;
use crate::project::{PHASE_FILE, Project};
use crate::util::paths;

pub(super) const TOOL: McpTool = McpTool {
    name: "transfer",
    description: "import: add all or none of yaml (tasks: [{title, depends_on: [title], ...task_save's \
        fields}]), of the file at path, or with neither of other tools' stores. export: \
        all tasks and notes to a new JSON file at path. export_notes: notes as Markdown and ADRs.",
    is_read_only: false,
    input_schema: || InputSchema::from_type::<TransferArguments>(),
    handler: run_transfer,
};

const MAX_REPORTED_RECORDS: usize = 40;
const MAX_REPORTED_WARNINGS: usize = 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TransferArguments {
    action: TransferAction,
    yaml: Option<String>,
    path: Option<String>,
    #[serde(default)]
    dry_run: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum TransferAction {
    Import,
    Export,
    ExportNotes,
}

#[derive(Serialize)]
struct ExportResult {
    #[serde(rename = "tasks")]
    task_count: usize,
    #[serde(rename = "notes")]
    note_count: usize,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct NoteExportResult {
    #[serde(rename = "folder")]
    output_directory: PathBuf,
    #[serde(rename = "files")]
    file_count: usize,
}

fn run_transfer(context: &ToolContext, arguments: ToolArguments) -> Result<String> {
    let arguments: TransferArguments = arguments.parse_remaining()?;
    match arguments.action {
        TransferAction::Import => import_records(context, arguments),
        TransferAction::Export => export_records(context, arguments),
        TransferAction::ExportNotes => export_notes(context, arguments),
    }
}

fn import_records(context: &ToolContext, arguments: TransferArguments) -> Result<String> {
    let source = match arguments.yaml {
        Some(yaml) => ImportSource::parse("yaml", &yaml)?,
        None => {
            let path = arguments.path.unwrap_or_default();
            ImportSource::from_path(&resolve_project_path(context, &path)?)?
        }
    };
    let options = ImportOptions {
        dry_run: arguments.dry_run,
        replace: false,
    };
    let mut report = import_export::import_source(&context.project, source, options, context.now)?;
    report.records.truncate(MAX_REPORTED_RECORDS);
    report.warnings.truncate(MAX_REPORTED_WARNINGS);
    pagination::format_value(&report, 0)
}

fn export_records(context: &ToolContext, arguments: TransferArguments) -> Result<String> {
    let path = arguments
        .path
        .context("give the `path` of the file to write")?;
    let file = resolve_project_path(context, &path)?;
    ensure_writable(context, &file, &mut HashMap::new())?;
    ensure!(
        !file.exists(),
        "{} exists; give another path",
        file.display()
    );
    let WithWarnings { value, warnings } =
        import_export::export_project(&context.project, context.now)?;
    if !arguments.dry_run {
        value.write_file(&file)?;
    }
    let result = ExportResult {
        task_count: value.tasks.len(),
        note_count: value.notes.len(),
        warnings,
    };
    pagination::format_value(&result, 0)
}

fn export_notes(context: &ToolContext, arguments: TransferArguments) -> Result<String> {
    ensure!(!arguments.dry_run, "export_notes has no dry run");
    let path = arguments.path.as_deref().unwrap_or(notes::EXPORT_DIRECTORY);
    let output_directory = resolve_project_path(context, path)?;
    let mut scopes = HashMap::new();
    let authorize = |page: &Path| ensure_writable(context, page, &mut scopes);
    let store = context.open_notes()?;
    let files = store.export_pages(&output_directory, None, authorize)?;
    let result = NoteExportResult {
        output_directory,
        file_count: files.len(),
    };
    pagination::format_value(&result, 0)
}

/// Resolves the agent-supplied `path`. Fails if it is outside the project, where no guard
/// applies.
fn resolve_project_path(context: &ToolContext, path: &str) -> Result<PathBuf> {
    let resolved = paths::resolve_path(&context.project.root().join(path));
    ensure!(
        resolved.starts_with(context.project.root()),
        "{path} is outside the project"
    );
    Ok(resolved)
}

/// Fails if the scope rules forbid writing `file`, which the guard cannot infer from the call.
/// `scopes` caches the rules of each project, by its root.
fn ensure_writable(
    context: &ToolContext,
    file: &Path,
    scopes: &mut HashMap<PathBuf, Scope>,
) -> Result<()> {
    let name = file.file_name().unwrap_or_default();
    ensure!(
        !name.eq_ignore_ascii_case(PHASE_FILE),
        "{} would be read as a phase file; give another path",
        file.display()
    );
    let project = Project::find_containing_resolved(context.project.config_directory(), file);
    let project = project.as_ref().unwrap_or(&context.project);
    let scope = match scopes.entry(project.root().to_owned()) {
        Entry::Occupied(occupied) => occupied.into_mut(),
        Entry::Vacant(vacant) => vacant.insert(Scope::load(
            project,
            context.actor.session.as_ref(),
            context.now.into(),
        )?),
    };
    match scope.find_lock(&project.to_relative_path(file).unwrap_or_default()) {
        Some(lock) if !project.is_paused() => bail!(
            "{} is locked by {}; give another path",
            lock.path,
            lock.format_citation()
        ),
        _ => Ok(()),
    }
}
