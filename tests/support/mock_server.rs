//! A mock of a third-party web service, on the loopback interface.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use tiny_http::{Header, Response, Server};

pub struct MockServer {
    pub url: String,
    server: Arc<Server>,
    responses: Arc<Mutex<BTreeMap<String, VecDeque<MockResponse>>>>,
    requests: mpsc::Receiver<RecordedRequest>,
}

#[derive(Clone)]
pub struct MockResponse(u16, Option<Header>, Vec<u8>);

pub struct RecordedRequest {
    pub path: String,
    /// Header values, keyed by lowercase name.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl MockServer {
    /// Starts the server. It responds with 404 to any path that has no configured response.
    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let (sender, requests) = mpsc::channel();
        let mock = Self {
            url: format!("http://{}", server.server_addr()),
            server: Arc::clone(&server),
            responses: Arc::default(),
            requests,
        };
        let responses = Arc::clone(&mock.responses);
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let path = request.url().to_owned();
                let MockResponse(status, header, body) =
                    match responses.lock().unwrap().get_mut(&path) {
                        Some(queue) if queue.len() > 1 => queue.pop_front().unwrap(),
                        Some(queue) => queue[0].clone(),
                        None => MockResponse::from_status(404),
                    };
                let to_pair = |header: &Header| {
                    (
                        header.field.to_string().to_lowercase(),
                        header.value.to_string(),
                    )
                };
                let _ = sender.send(RecordedRequest {
                    path,
                    headers: request.headers().iter().map(to_pair).collect(),
                    body: std::io::read_to_string(request.as_reader()).unwrap(),
                });
                let mut response = Response::from_data(body).with_status_code(status);
                header
                    .into_iter()
                    .for_each(|header| response.add_header(header));
                let _ = request.respond(response);
            }
        });
        mock
    }

    /// Configures `path` to return `responses` in order. The last response repeats indefinitely.
    pub fn set_responses(&self, path: &str, responses: impl Into<VecDeque<MockResponse>>) {
        self.responses
            .lock()
            .unwrap()
            .insert(path.to_owned(), responses.into());
    }

    /// Removes and returns the requests received since the last call.
    pub fn take_requests(&self) -> Vec<RecordedRequest> {
        self.requests.try_iter().collect()
    }

    pub fn wait_for_request(&self) -> RecordedRequest {
        self.requests
            .recv_timeout(Duration::from_secs(120))
            .unwrap()
    }
}

impl MockResponse {
    pub fn from_body(body: impl Into<Vec<u8>>) -> Self {
        Self(200, None, body.into())
    }

    pub fn from_status(from_status: u16) -> Self {
        Self(from_status, None, Vec::new())
    }

    pub fn with_header(self, name: &str, value: &str) -> Self {
        Self(self.0, Header::from_bytes(name, value).ok(), self.2)
    }
}

impl Drop for MockServer {
    fn drop(&mut self) {
        self.server.unblock();
    }
}
