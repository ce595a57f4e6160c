//! The checks on every request, and the headers on every response.
//!
//! The Host check blocks DNS rebinding, the Origin check blocks other sites, and the token blocks
//! other users and programs on this machine. There is no cookie, so a browser never sends the token
//! automatically.

use std::sync::{Arc, PoisonError};

use axum::extract::{Path, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

use super::ServerState;
use super::error::ApiError;
use crate::util::time::Utc;

const LOOPBACK_HOSTS: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const SECURITY_HEADERS: [(&str, &str); 7] = [
    ("content-security-policy", CONTENT_SECURITY_POLICY),
    ("cache-control", "no-store"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

pub(super) async fn enforce_security(
    State(state): State<Arc<ServerState>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match authorize_request(&state, &request) {
        Ok(()) => convert_error_to_json(next.run(request).await).await,
        Err(error) => error.into_response(),
    };
    for (name, value) in SECURITY_HEADERS {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Redirects the browser that `board` started to the page. If `ticket` is invalid, the redirect has
/// no token, and the page shows instructions.
pub(super) async fn redeem_ticket(
    State(state): State<Arc<ServerState>>,
    Path(ticket): Path<String>,
) -> Redirect {
    let mut used = state
        .used_tickets
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    let is_valid = state
        .instance
        .is_valid_ticket(&ticket, Utc::now().timestamp_millis());
    if is_valid && used.insert(ticket) {
        Redirect::to(&state.instance.get_page_path())
    } else {
        Redirect::to("/")
    }
}

fn authorize_request(state: &ServerState, request: &Request) -> Result<(), ApiError> {
    let header = |name| {
        request
            .headers()
            .get(name)
            .map(|value| value.to_str().unwrap_or_default())
    };
    let host = header(header::HOST)
        .unwrap_or_default()
        .to_ascii_lowercase();
    if !is_loopback(&host) {
        return Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "the board answers only as 127.0.0.1 or localhost",
        ));
    }
    if header(header::ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(&host)) {
        return Err(ApiError::new(
            StatusCode::FORBIDDEN,
            "the board answers only its own page",
        ));
    }
    let bearer = header(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let bearer = bearer
        .filter(|parts| parts.0.eq_ignore_ascii_case("bearer"))
        .map(|parts| parts.1.trim());
    let query = if request.method() == Method::GET {
        request.uri().query()
    } else {
        None
    };
    let token = bearer.or_else(|| {
        query?
            .split('&')
            .find_map(|parameter| parameter.strip_prefix("token="))
    });
    if request.uri().path().starts_with("/api/")
        && !token.is_some_and(|token| state.instance.is_valid_token(token))
    {
        let message =
            "the token is missing or wrong; `vibe-hooks board open` prints the current URL";
        return Err(ApiError::new(StatusCode::UNAUTHORIZED, message));
    }
    Ok(())
}

/// Returns whether `host` is a loopback host. Any port is allowed, so that port forwarding works.
fn is_loopback(host: &str) -> bool {
    let is_port = |rest: &str| {
        rest.strip_prefix(':')
            .is_some_and(|port| port.parse::<u16>().is_ok())
    };
    let mut suffixes = LOOPBACK_HOSTS
        .iter()
        .filter_map(|name| host.strip_prefix(name));
    suffixes.any(|rest| rest.is_empty() || is_port(rest))
}

/// Converts the error responses of the router and the extractors to the API's JSON format.
async fn convert_error_to_json(response: Response) -> Response {
    let status = response.status();
    let kind = response.headers().get(header::CONTENT_TYPE);
    if status.as_u16() < 400 || kind.is_some_and(|content_type| content_type == "application/json")
    {
        return response;
    }
    let (mut parts, body) = response.into_parts();
    let body = axum::body::to_bytes(body, 64 << 10)
        .await
        .unwrap_or_default();
    let message = match status {
        StatusCode::METHOD_NOT_ALLOWED => "this route does not take that method".into(),
        StatusCode::PAYLOAD_TOO_LARGE => "the request is larger than this route's limit".into(),
        _ => String::from_utf8_lossy(&body),
    };
    let mut response = ApiError::new(status, message).into_response();
    if let Some(methods) = parts.headers.remove(header::ALLOW) {
        response.headers_mut().insert(header::ALLOW, methods);
    }
    response
}
