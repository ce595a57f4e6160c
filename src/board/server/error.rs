//! Maps errors to HTTP statuses, each with an `{"error": ...}` body.

use std::io;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::board::api::{BoardError, EditConflict};
use crate::memory::records::RecordError;
use crate::util::files::UnreadableFile;

pub(super) struct ApiError {
    status: StatusCode,
    body: ErrorBody,
}

#[derive(Serialize)]
struct ErrorBody {
    #[serde(flatten)]
    conflict: Option<Box<EditConflict>>,
    error: String,
}

impl ApiError {
    pub(crate) fn new(status: StatusCode, message: impl ToString) -> Self {
        let body = ErrorBody {
            conflict: None,
            error: message.to_string(),
        };
        Self { status, body }
    }
}

impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> Self {
        let mut api_error = Self::new(get_status(&error), format!("{error:#}"));
        if let Some(BoardError::EditConflict(conflict)) = error.downcast_ref() {
            api_error.body.conflict = Some(Box::new(conflict.clone()));
        }
        api_error
    }
}

/// Returns the status for `error`. An error of no known type is treated as a rejected request.
fn get_status(error: &anyhow::Error) -> StatusCode {
    if let Some(board_error) = error.downcast_ref::<BoardError>() {
        return match board_error {
            BoardError::NotFound(_) => StatusCode::NOT_FOUND,
            BoardError::EditConflict(_) => StatusCode::CONFLICT,
        };
    }
    if let Some(record_error) = error.downcast_ref::<RecordError>() {
        return match record_error {
            RecordError::NotFound { .. } => StatusCode::NOT_FOUND,
            RecordError::StaleRevision { .. } => StatusCode::CONFLICT,
        };
    }
    if error.is::<UnreadableFile>() || error.is::<io::Error>() {
        return StatusCode::INTERNAL_SERVER_ERROR;
    }
    StatusCode::BAD_REQUEST
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status, Json(self.body)).into_response()
    }
}
