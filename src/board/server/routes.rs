//! The routes of `docs/api.md`. Each parses its request and calls one operation.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::routing::{MethodRouter, get, post};
use axum::{Router, middleware};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::request::{
    ApiResult, IdParameter, JsonBody, ProjectRequest, run_blocking, with_created_status,
};
use super::{ServerState, assets, events, security};
use crate::board::api::{ActionRequest, Board, RequestFields};
use crate::memory::records::values::{parse_keyword, split_commas};
use crate::memory::search;
use crate::memory::tasks::MoveRequest;
use crate::project::registry::ProjectLabel;
use crate::sessions::usage::{DateBound, Grouping};

const MAX_BODY_BYTES: usize = 1 << 20;
const BULK_BODY_LIMIT: DefaultBodyLimit = DefaultBodyLimit::max(32 << 20);

pub(super) fn build_router(state: &Arc<ServerState>) -> Router {
    let project_routes = build_task_routes()
        .merge(build_note_routes())
        .merge(build_project_routes());
    Router::new()
        .route("/api/projects", get(list_projects).post(register_project))
        .route("/api/events", get(events::stream_events))
        .nest("/api/{key}", project_routes)
        .route("/open/{ticket}", get(security::redeem_ticket))
        .fallback(get(assets::serve_asset))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(
            Arc::clone(state),
            security::enforce_security,
        ))
        .with_state(Arc::clone(state))
}

fn build_task_routes() -> Router<Arc<ServerState>> {
    let task = get(get_task)
        .put(edit_task)
        .patch(edit_task)
        .delete(delete_task);
    Router::new()
        .route("/cards", create_view_route(|board| board.list_cards()))
        .route(
            "/tasks",
            create_view_route(|board| board.list_task_details()).post(add_task),
        )
        .route("/tasks/bulk", post(add_tasks).layer(BULK_BODY_LIMIT))
        .route("/tasks/{id}", task)
        .route("/tasks/{id}/move", post(move_task))
        .route("/archive", post(archive_tasks))
        .route("/stats", create_view_route(|board| board.get_stats()))
        .route("/graph", create_view_route(|board| board.get_graph()))
        .route("/velocity", create_view_route(|board| board.get_velocity()))
}

fn build_note_routes() -> Router<Arc<ServerState>> {
    let note = get(get_note)
        .put(edit_note)
        .patch(edit_note)
        .delete(delete_note);
    Router::new()
        .route(
            "/notes",
            create_view_route(|board| board.list_notes()).post(add_note),
        )
        .route("/notes/{id}", note.clone())
        .route(
            "/decisions",
            create_view_route(|board| board.list_decisions()).post(add_note),
        )
        .route("/decisions/{id}", note)
}

/// Returns the routes that concern a project as a whole.
fn build_project_routes() -> Router<Arc<ServerState>> {
    Router::new()
        .route("/undo", post(undo_step))
        .route(
            "/undo/next",
            create_view_route(|board| board.get_latest_change()),
        )
        .route("/export", create_view_route(|board| board.export_records()))
        .route("/import", post(import_records).layer(BULK_BODY_LIMIT))
        .route(
            "/schema",
            create_view_route(|board| Ok(board.read_schema())),
        )
        .route("/phase", create_view_route(|board| board.get_phase()))
        .route("/feed", get(get_feed))
        .route(
            "/context",
            create_view_route(|board| board.get_agent_context()),
        )
        .route("/search", get(search_project))
        .route(
            "/sessions",
            create_view_route(|board| board.list_sessions()),
        )
        .route("/sessions/refresh", post(refresh_sessions))
        .route("/sessions/{id}", get(get_session))
        .route(
            "/runtime",
            create_view_route(|board| Ok(board.get_runtime())),
        )
        .route("/runtime/action", post(apply_action))
        .route("/usage", get(get_usage))
}

/// Returns a GET route that takes no parameters.
fn create_view_route<T: Serialize + 'static>(
    handler: fn(&Board) -> Result<T>,
) -> MethodRouter<Arc<ServerState>> {
    get(move |request: ProjectRequest| request.run_read(handler))
}

#[derive(Serialize)]
struct ProjectResponse {
    key: String,
    name: String,
    #[serde(rename = "current")]
    is_current: bool,
    /// Always `true`. Vibe Engineering's clients expect the key.
    exists: bool,
    root: String,
    #[serde(rename = "kanban_dir")]
    data_directory: String,
}

async fn list_projects(State(state): State<Arc<ServerState>>) -> ApiResult {
    run_blocking(move || {
        let tabs = state
            .projects
            .list_tabs()?
            .into_iter()
            .map(|tab| ProjectResponse {
                key: tab.key,
                name: tab.name,
                is_current: tab.is_current,
                exists: true,
                root: tab.project.root().to_string_lossy().into_owned(),
                data_directory: tab
                    .project
                    .get_data_directory()
                    .to_string_lossy()
                    .into_owned(),
            });
        Ok(Vec::from_iter(tabs))
    })
    .await
}

#[derive(Deserialize)]
struct RegistrationBody {
    #[serde(alias = "kanban_dir")]
    root: PathBuf,
    #[serde(flatten)]
    label: ProjectLabel,
}

#[derive(Serialize)]
struct RegistrationResponse {
    #[serde(rename = "registered")]
    key: String,
    #[serde(rename = "total")]
    project_count: usize,
}

async fn register_project(
    State(state): State<Arc<ServerState>>,
    JsonBody(registration): JsonBody<RegistrationBody>,
) -> ApiResult {
    let register = move || {
        let key = state
            .projects
            .register_project(&registration.root, registration.label)?;
        Ok(RegistrationResponse {
            key,
            project_count: state.projects.list_tabs()?.len(),
        })
    };
    with_created_status(run_blocking(register).await)
}

async fn get_task(
    request: ProjectRequest,
    Path(IdParameter { id }): Path<IdParameter>,
) -> ApiResult {
    request.run_read(move |board| board.get_task(&id)).await
}

async fn add_task(request: ProjectRequest, JsonBody(fields): JsonBody<RequestFields>) -> ApiResult {
    with_created_status(request.run_write(|board| board.add_task(fields)).await)
}

#[derive(Deserialize)]
struct BulkBody {
    tasks: Vec<RequestFields>,
}

async fn add_tasks(request: ProjectRequest, JsonBody(bulk): JsonBody<BulkBody>) -> ApiResult {
    with_created_status(request.run_write(|board| board.add_tasks(bulk.tasks)).await)
}

async fn edit_task(
    request: ProjectRequest,
    Path(IdParameter { id }): Path<IdParameter>,
    JsonBody(fields): JsonBody<RequestFields>,
) -> ApiResult {
    request
        .run_write(move |board| board.edit_task(&id, fields))
        .await
}

async fn move_task(
    request: ProjectRequest,
    Path(IdParameter { id }): Path<IdParameter>,
    JsonBody(move_request): JsonBody<MoveRequest>,
) -> ApiResult {
    request
        .run_write(move |board| board.move_task(&id, &move_request))
        .await
}

#[derive(Deserialize)]
struct DeleteQuery {
    #[serde(default)]
    force: bool,
}

#[derive(Serialize)]
struct DeletionResponse {
    #[serde(rename = "deleted")]
    id: String,
}

async fn delete_task(
    request: ProjectRequest,
    Path(IdParameter { id }): Path<IdParameter>,
    Query(query): Query<DeleteQuery>,
) -> ApiResult {
    request
        .run_write(move |board| {
            let task = board.open_tasks().delete_task(&id, query.force)?;
            Ok(DeletionResponse { id: task.id.into() })
        })
        .await
}

#[derive(Serialize)]
struct ArchiveResponse {
    #[serde(rename = "archived")]
    task_count: usize,
}

async fn archive_tasks(request: ProjectRequest) -> ApiResult {
    request
        .run_write(|board| {
            let task_count = board.open_tasks().archive_done_tasks()?.len();
            Ok(ArchiveResponse { task_count })
        })
        .await
}

#[derive(Deserialize)]
struct UndoQuery {
    step: Option<u64>,
}

async fn undo_step(request: ProjectRequest, Query(query): Query<UndoQuery>) -> ApiResult {
    request
        .run_write(move |board| board.open_tasks().undo_step(query.step))
        .await
}

async fn import_records(request: ProjectRequest, JsonBody(input): JsonBody<Value>) -> ApiResult {
    request.run_write(|board| board.import_records(input)).await
}

async fn apply_action(
    request: ProjectRequest,
    JsonBody(action): JsonBody<ActionRequest>,
) -> ApiResult {
    // The queue has its own lock, and a slow remote must not block edits.
    request
        .run_read(move |board| board.apply_action(&action))
        .await
}

async fn get_note(
    request: ProjectRequest,
    Path(IdParameter { id }): Path<IdParameter>,
) -> ApiResult {
    request.run_read(move |board| board.get_note(&id)).await
}

async fn add_note(request: ProjectRequest, JsonBody(fields): JsonBody<RequestFields>) -> ApiResult {
    with_created_status(request.run_write(|board| board.add_note(fields)).await)
}

async fn edit_note(
    request: ProjectRequest,
    Path(IdParameter { id }): Path<IdParameter>,
    JsonBody(fields): JsonBody<RequestFields>,
) -> ApiResult {
    request
        .run_write(move |board| board.edit_note(&id, fields))
        .await
}

async fn delete_note(
    request: ProjectRequest,
    Path(IdParameter { id }): Path<IdParameter>,
) -> ApiResult {
    request
        .run_write(move |board| {
            let note = board.open_notes().delete_note(&id)?;
            Ok(DeletionResponse { id: note.id })
        })
        .await
}

#[derive(Deserialize)]
struct FeedQuery {
    limit: Option<usize>,
}

async fn get_feed(request: ProjectRequest, Query(query): Query<FeedQuery>) -> ApiResult {
    request
        .run_read(move |board| board.get_feed(query.limit))
        .await
}

#[derive(Deserialize)]
struct SearchParameters {
    q: String,
    #[serde(default)]
    kind: String,
    limit: Option<u32>,
    #[serde(default)]
    offset: u32,
}

async fn search_project(
    request: ProjectRequest,
    Query(parameters): Query<SearchParameters>,
) -> ApiResult {
    let kinds = split_commas(&parameters.kind);
    let kinds = kinds
        .iter()
        .map(|kind| parse_keyword(kind))
        .collect::<Result<_>>();
    let query = search::SearchQuery {
        query: parameters.q,
        kinds: kinds.context("bad `kind`")?,
        offset: parameters.offset,
        limit: parameters.limit,
    };
    request
        .run_read(move |board| board.search_project(&query))
        .await
}

async fn refresh_sessions(request: ProjectRequest) -> ApiResult {
    request.run_read(|board| board.refresh_sessions()).await
}

async fn get_session(
    request: ProjectRequest,
    Path(IdParameter { id }): Path<IdParameter>,
) -> ApiResult {
    request.run_read(move |board| board.get_session(&id)).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UsageParameters {
    by: String,
    since: String,
    until: String,
}

async fn get_usage(
    request: ProjectRequest,
    Query(parameters): Query<UsageParameters>,
) -> ApiResult {
    let by = match parameters.by.as_str() {
        "" => Some(Grouping::Day),
        by => clap::ValueEnum::from_str(by, true).ok(),
    };
    let by = by.context("`by` is one of day, month, session, model, task and phase")?;
    let parse_bound = |text: &str| {
        (!text.is_empty())
            .then(|| text.parse::<DateBound>())
            .transpose()
    };
    let since = parse_bound(&parameters.since)?;
    let until = parse_bound(&parameters.until)?;
    request
        .run_read(move |board| board.get_usage(by, since, until))
        .await
}
