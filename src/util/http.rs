//! HTTP requests, retried with backoff. Only commands that the user asked for may use this.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{ErrorKind, Read, Seek, Write};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail};
use serde::Serialize;
use ureq::http::{Response, StatusCode, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::util::retry::{self, RetryBudget};
use crate::util::text;
use crate::util::time::{DateTime, Utc};

const MAX_ATTEMPTS: u32 = 4;
const POST_BACKOFF: Backoff = Backoff {
    initial_delay: Duration::from_millis(250),
    max_delay: Duration::from_secs(30),
};
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const MAX_RESPONSE_BYTES: u64 = 1 << 20;
/// A shorter header value is not a credential, and masking it would garble a message.
const MIN_CREDENTIAL_LENGTH: usize = 8;
const MAX_ERROR_MESSAGE_LENGTH: usize = 200;
/// The statuses after which a request is repeated.
const RETRYABLE_STATUSES: &[u16] = &[408, 429, 500, 502, 503, 504];

pub(crate) struct HttpClient(Agent);

/// A response whose status is not 2xx.
#[derive(Debug, thiserror::Error)]
#[error("the server responded with {status}{}", format_explanation(.message.as_deref()))]
pub(crate) struct StatusError {
    pub status: StatusCode,
    /// The server's explanation, on one line.
    message: Option<String>,
}

fn format_explanation(message: Option<&str>) -> String {
    message
        .map(|message| format!(": {message}"))
        .unwrap_or_default()
}

/// The bounds of the exponential backoff between attempts.
#[derive(Clone, Copy)]
pub(crate) struct Backoff {
    pub initial_delay: Duration,
    /// If a server requests a longer delay, the request fails instead.
    pub max_delay: Duration,
}

/// A GET request for a public resource.
pub(crate) struct DownloadRequest<'a> {
    pub url: &'a str,
    pub accept: &'a str,
    pub max_bytes: u64,
    pub backoff: Backoff,
}

/// A progress event of a download.
pub(crate) enum DownloadProgress<'a> {
    Received { bytes: u64, total: Option<u64> },
    Retrying(Duration, &'a Error),
}

enum RequestError {
    /// The request can be retried, after the delay that the server requested, if any.
    Transient(Error, Option<Duration>),
    Permanent(Error),
}

impl HttpClient {
    pub(crate) fn new() -> Self {
        #[expect(
            deprecated,
            reason = "unlike its successor, ring builds with only a C compiler"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
        let config = Agent::config_builder()
            .tls_config(tls.root_certs(load_root_certificates()).build())
            .timeout_global(Some(REQUEST_TIMEOUT))
            .http_status_as_error(false)
            // A redirect would take the credentials to a host that the user did not name.
            .max_redirects(0)
            .user_agent(concat!("vibe-hooks/", env!("CARGO_PKG_VERSION")));
        Self(config.build().into())
    }

    /// Posts `body` and returns the response body. The request must be idempotent. Errors name only
    /// the host, because the rest of a URL may contain a credential.
    pub(crate) fn post_json(
        &self,
        url: &str,
        headers: &BTreeMap<String, String>,
        body: &impl Serialize,
    ) -> Result<String> {
        self.post_json_with_retry_on(url, headers, body, RETRYABLE_STATUSES)
    }

    /// Like [`HttpClient::post_json`], for a protocol that defines its own `retryable_statuses`.
    pub(crate) fn post_json_with_retry_on(
        &self,
        url: &str,
        headers: &BTreeMap<String, String>,
        body: &impl Serialize,
        retryable_statuses: &[u16],
    ) -> Result<String> {
        let uri = parse_http_uri(url)
            .context("the endpoint is not a URL that starts with https:// or http://")?;
        let body = serde_json::to_vec(body)?;
        let post = || {
            let mut request = self.0.post(&uri).content_type("application/json");
            for (name, value) in headers {
                request = request.header(name, value);
            }
            let response_body =
                classify_response(request.send(&body[..]), retryable_statuses, headers)?
                    .into_body();
            let response_body = response_body.into_with_config().limit(MAX_RESPONSE_BYTES);
            let response_body = response_body.lossy_utf8(true).read_to_string();
            response_body.map_err(|error| RequestError::Transient(error.into(), None))
        };
        retry_with_backoff(POST_BACKOFF, &|_| {}, post)
            .with_context(|| format!("cannot post to {}", uri.host().unwrap_or_default()))
    }

    /// Downloads the response body to an anonymous temporary file. Follows redirects, because the
    /// request has no credentials.
    pub(crate) fn download_file(
        &self,
        download: &DownloadRequest,
        on_progress: &dyn Fn(DownloadProgress),
    ) -> Result<File> {
        let uri = parse_http_uri(download.url)
            .context("the address is not a URL that starts with https:// or http://")?;
        let send_request = || {
            let request = self.0.get(&uri).header("accept", download.accept).config();
            let request = request
                .max_redirects(10)
                .timeout_global(Some(DOWNLOAD_TIMEOUT))
                .timeout_connect(Some(REQUEST_TIMEOUT))
                .timeout_recv_response(Some(4 * REQUEST_TIMEOUT));
            save_to_temporary_file(
                classify_response(request.build().call(), RETRYABLE_STATUSES, &BTreeMap::new())?
                    .into_body(),
                download.max_bytes,
                on_progress,
            )
        };
        retry_with_backoff(download.backoff, on_progress, send_request)
            .with_context(|| format!("cannot fetch from {}", uri.host().unwrap_or_default()))
    }
}

impl Default for HttpClient {
    fn default() -> Self {
        Self::new()
    }
}

/// Returns `headers` plus a bearer token read from the environment variable `variable`. `table` is
/// the config table whose `token_env` names the variable.
pub(crate) fn add_bearer_token(
    headers: &BTreeMap<String, String>,
    table: &str,
    variable: Option<&str>,
) -> Result<BTreeMap<String, String>> {
    let mut headers = headers.clone();
    if let Some(name) = variable {
        let Ok(token) = std::env::var(name) else {
            bail!("the variable {name}, which `{table}.token_env` names, is not set")
        };
        headers.insert("authorization".into(), format!("Bearer {token}"));
    }
    Ok(headers)
}

pub(crate) fn parse_http_uri(url: &str) -> Option<Uri> {
    let is_http = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https"));
    url.parse().ok().filter(is_http)
}

fn retry_with_backoff<T>(
    backoff: Backoff,
    on_progress: &dyn Fn(DownloadProgress),
    request: impl Fn() -> Result<T, RequestError>,
) -> Result<T> {
    let schedule = retry::Backoff::exponential(backoff.initial_delay).with_jitter(1.0..1.25);
    let mut retries = RetryBudget::new(MAX_ATTEMPTS, schedule);
    loop {
        let (error, requested_delay) = match request() {
            Ok(response) => return Ok(response),
            Err(RequestError::Permanent(error)) => return Err(error),
            Err(RequestError::Transient(error, requested_delay)) => (error, requested_delay),
        };
        if let Some(delay) = requested_delay
            && delay > backoff.max_delay
        {
            return Err(error.context(format!(
                "the server asks for a wait of {} s; try again then",
                delay.as_secs()
            )));
        }
        let Some(scheduled_delay) = retries.record_failure() else {
            return Err(error.context(format!("gave up after {MAX_ATTEMPTS} attempts")));
        };
        let delay = requested_delay.unwrap_or(scheduled_delay.min(backoff.max_delay));
        on_progress(DownloadProgress::Retrying(delay, &error));
        thread::sleep(delay);
    }
}

/// Loads the system's trust store, or the one that `SSL_CERT_FILE` or `SSL_CERT_DIR` names. Falls
/// back to the bundled Mozilla roots if there is none, as in a minimal container.
fn load_root_certificates() -> RootCerts {
    let certificates = rustls_native_certs::load_native_certs().certs;
    if certificates.is_empty() {
        return RootCerts::WebPki;
    }
    certificates
        .iter()
        .map(|der| Certificate::from_der(der).to_owned())
        .into()
}

fn classify_response(
    outcome: Result<Response<Body>, ureq::Error>,
    retryable_statuses: &[u16],
    headers: &BTreeMap<String, String>,
) -> Result<Response<Body>, RequestError> {
    use ureq::Error::{ConnectionFailed, HostNotFound, Io, Timeout};
    let response = outcome.map_err(|error| match error {
        // A TLS failure, such as an untrusted certificate.
        Io(cause) if cause.kind() == ErrorKind::InvalidData => {
            RequestError::Permanent(cause.into())
        }
        Io(_) | Timeout(_) | HostNotFound | ConnectionFailed => {
            RequestError::Transient(error.into(), None)
        }
        _ => RequestError::Permanent(error.into()),
    })?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let requested_delay = parse_retry_after(&response);
    let message = read_error_message(response.into_body(), headers);
    let error = StatusError { status, message }.into();
    if retryable_statuses.contains(&status.as_u16()) {
        return Err(RequestError::Transient(error, requested_delay));
    }
    Err(RequestError::Permanent(error))
}

/// Returns the `message` of a JSON error body, or a plain-text body. A server may quote the
/// request's `headers`, so their values are masked.
fn read_error_message(body: Body, headers: &BTreeMap<String, String>) -> Option<String> {
    let is_plain_text = body.mime_type() == Some("text/plain");
    let body = body.into_with_config().limit(MAX_RESPONSE_BYTES);
    let body = body.lossy_utf8(true).read_to_string().ok()?;
    let mut message = match serde_json::from_str::<serde_json::Value>(&body) {
        Ok(json) => json["message"].as_str()?.to_owned(),
        Err(_) if is_plain_text => body,
        Err(_) => return None,
    };
    let values = headers
        .values()
        .filter_map(|value| value.split_whitespace().last());
    for credential in values.filter(|value| value.len() >= MIN_CREDENTIAL_LENGTH) {
        message = message.replace(credential, "(hidden)");
    }
    let message = text::to_single_line(&message);
    let message = text::truncate_with_ellipsis(&message, MAX_ERROR_MESSAGE_LENGTH);
    (!message.is_empty()).then(|| message.into_owned())
}

fn save_to_temporary_file(
    body: Body,
    max_bytes: u64,
    on_progress: &dyn Fn(DownloadProgress),
) -> Result<File, RequestError> {
    let to_write_error =
        |error| RequestError::Permanent(Error::new(error).context("cannot write a temporary file"));
    let total = body.content_length();
    let mut reader = body.into_reader();
    let mut file = tempfile::tempfile().map_err(to_write_error)?;
    let mut buffer = vec![0; 64 << 10];
    let mut bytes = 0;
    while total.unwrap_or(0).max(bytes) <= max_bytes {
        on_progress(DownloadProgress::Received { bytes, total });
        let count = reader
            .read(&mut buffer)
            .map_err(|error| RequestError::Transient(error.into(), None))?;
        if count == 0 {
            return file.rewind().map(|()| file).map_err(to_write_error);
        }
        file.write_all(&buffer[..count]).map_err(to_write_error)?;
        bytes += count as u64;
    }
    Err(RequestError::Permanent(anyhow!(
        "the response is larger than the limit of {} MiB",
        max_bytes >> 20
    )))
}

/// Parses the `Retry-After` header, which contains either seconds or a date.
fn parse_retry_after<T>(response: &Response<T>) -> Option<Duration> {
    let value = response.headers().get("retry-after")?.to_str().ok()?.trim();
    value.parse().map(Duration::from_secs).ok().or_else(|| {
        let time = DateTime::parse_from_rfc2822(value).ok()?;
        (time.to_utc() - Utc::now()).to_std().ok()
    })
}
