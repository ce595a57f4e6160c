//! Converts a request into an operation on one project, and its result into a response.

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::body::Bytes;
use axum::extract::rejection::PathRejection;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::ServerState;
use super::error::ApiError;
use crate::board::api::Board;
use crate::util::time::Utc;

pub(super) type ApiResult = Result<Response, ApiError>;

/// A request to a route under `/api/{key}/`.
pub(super) struct ProjectRequest {
    state: Arc<ServerState>,
    key: String,
}

/// The `{id}` of a route.
#[derive(Deserialize)]
pub(super) struct IdParameter {
    pub id: String,
}

/// A JSON body, regardless of its declared content type. The token prevents cross-site form posts.
pub(super) struct JsonBody<T>(pub T);

impl ProjectRequest {
    pub(crate) async fn run_read<T: Serialize>(
        self,
        operation: impl FnOnce(&Board) -> Result<T> + Send + 'static,
    ) -> ApiResult {
        let Self { state, key } = self;
        run_blocking(move || {
            state.warm_cache();
            operation(&Board::new(
                &state.projects.find_tab(&key)?.project,
                Utc::now(),
            ))
        })
        .await
    }

    pub(crate) async fn run_write<T: Serialize>(
        self,
        operation: impl FnOnce(&Board) -> Result<T> + Send + 'static,
    ) -> ApiResult {
        let state = Arc::clone(&self.state);
        let _guard = state.write_lock.lock().await;
        self.run_read(operation).await
    }
}

/// Runs `operation` on a blocking thread, and responds with its result as JSON.
pub(super) async fn run_blocking<T: Serialize>(
    operation: impl FnOnce() -> Result<T> + Send + 'static,
) -> ApiResult {
    let task = tokio::task::spawn_blocking(|| Ok(axum::Json(operation()?).into_response()));
    let on_panic = |_| {
        ApiError::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "the request ran into a bug in vibe-hooks",
        )
    };
    task.await.map_err(on_panic)?
}

pub(super) fn with_created_status(result: ApiResult) -> ApiResult {
    Ok((StatusCode::CREATED, result?).into_response())
}

impl FromRequestParts<Arc<ServerState>> for ProjectRequest {
    type Rejection = PathRejection;

    async fn from_request_parts(
        parts: &mut Parts,
        state: &Arc<ServerState>,
    ) -> Result<Self, PathRejection> {
        #[derive(Deserialize)]
        struct KeyParameter {
            key: String,
        }
        let Path(KeyParameter { key }) = Path::from_request_parts(parts, state).await?;
        let state = Arc::clone(state);
        Ok(Self { state, key })
    }
}

impl<T: DeserializeOwned> FromRequest<Arc<ServerState>> for JsonBody<T> {
    type Rejection = Response;

    async fn from_request(request: Request, state: &Arc<ServerState>) -> Result<Self, Response> {
        let bytes = Bytes::from_request(request, state)
            .await
            .map_err(IntoResponse::into_response)?;
        let json = bytes.trim_prefix("\u{feff}".as_bytes());
        let value = serde_json::from_slice(json).context("cannot read the body as JSON");
        value
            .map(Self)
            .map_err(|error| ApiError::from(error).into_response())
    }
}
