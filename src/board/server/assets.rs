//! The page's files. A release build embeds them; a debug build reads them from the source tree.

use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};

use super::error::ApiError;

#[derive(rust_embed::Embed)]
#[folder = "src/board/assets"]
#[allow_missing = true]
pub(super) struct Assets;

pub(super) const INDEX_PAGE: &str = "index.html";

pub(super) async fn serve_asset(uri: Uri) -> Result<Response, ApiError> {
    let name = match uri.path() {
        "/" | "/kanban" => INDEX_PAGE,
        path => get_asset_name(path),
    };
    let is_safe_segment = |part: &str| !part.is_empty() && !part.starts_with('.');
    let file = name
        .split(['/', '\\'])
        .all(is_safe_segment)
        .then(|| Assets::get(name));
    let file = file
        .flatten()
        .ok_or_else(|| ApiError::new(StatusCode::NOT_FOUND, "there is no such route"))?;
    Ok(([(header::CONTENT_TYPE, get_media_type(name))], file.data).into_response())
}

/// Returns the name of the asset that the page references as `path`.
fn get_asset_name(path: &str) -> &str {
    let path = path.trim_start_matches("./").trim_start_matches('/');
    path.trim_prefix("assets/")
}

pub(super) fn get_media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html;charset=utf-8",
        Some("js") => "text/javascript;charset=utf-8",
        Some("css") => "text/css;charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        _ => "application/octet-stream",
    }
}
