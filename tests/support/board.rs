//! Starts a board server and sends HTTP requests to it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::Value;
use ureq::Agent;
use ureq::http::{Request, Response};

use super::Sandbox;

pub struct BoardProcess {
    pub process: Child,
    pub port: u16,
    pub token: String,
    agent: Agent,
}

impl BoardProcess {
    /// Starts a board on a free port in the sandbox's project, whose key is `project`.
    pub fn start(sandbox: &Sandbox) -> Self {
        let mut command = sandbox.build_product_command("vibe-hooks");
        Self::from_command(command.args(["board", "--port", "0", "--no-open"]))
    }

    pub fn from_command(command: &mut std::process::Command) -> Self {
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut url = String::new();
        BufReader::new(process.stdout.as_mut().unwrap())
            .read_line(&mut url)
            .unwrap();
        let url_suffix = url.trim().strip_prefix("http://127.0.0.1:");
        let (port, token) = url_suffix
            .and_then(|suffix| suffix.split_once("/?token="))
            .expect(&url);
        let config = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_global(Some(Duration::from_secs(120)));
        Self {
            process,
            port: port.parse().unwrap(),
            token: token.to_owned(),
            agent: config.build().into(),
        }
    }

    /// Sends a request with exactly `headers`. The token is sent only if `headers` contains it.
    pub fn send_raw_request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> Response<ureq::Body> {
        let url = format!("http://127.0.0.1:{}{path}", self.port);
        let request = Request::builder().method(method).uri(url);
        let request = headers.iter().fold(request, |request, header| {
            request.header(header.0, header.1)
        });
        match method {
            "GET" | "DELETE" | "OPTIONS" => self.agent.run(request.body(()).unwrap()),
            _ => self.agent.run(request.body(body).unwrap()),
        }
        .unwrap()
    }

    /// Sends an authenticated request and returns the response status and body. A `route` without a
    /// leading `/` is relative to `/api/project/`.
    pub fn send_request(&self, method: &str, route: &str, body: &str) -> (u16, String) {
        let prefix = if route.starts_with('/') {
            ""
        } else {
            "/api/project/"
        };
        let bearer = format!("Bearer {}", self.token);
        let mut response = self.send_raw_request(
            method,
            &format!("{prefix}{route}"),
            &[("authorization", &bearer)],
            body,
        );
        let text = response.body_mut().with_config().read_to_string().unwrap();
        (response.status().as_u16(), text)
    }

    /// Sends a request, asserts that the response has `expected_status`, and returns its JSON body.
    #[track_caller]
    pub fn expect_status(
        &self,
        expected_status: u16,
        method: &str,
        route: &str,
        body: Value,
    ) -> Value {
        let (actual_status, text) = self.send_request(method, route, &body.to_string());
        assert_eq!(actual_status, expected_status, "{method} {route}: {text}");
        serde_json::from_str(&text).unwrap()
    }

    #[track_caller]
    pub fn get_json(&self, route: &str) -> Value {
        self.expect_status(200, "GET", route, Value::Null)
    }

    /// Adds a task and returns its id.
    #[track_caller]
    pub fn add_task(&self, fields: Value) -> String {
        self.expect_status(201, "POST", "tasks", fields)["id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// Subscribes to the event stream and returns the change events from now on.
    pub fn subscribe_to_events(&self) -> impl Iterator<Item = Value> + use<> {
        let response =
            self.send_raw_request("GET", &format!("/api/events?token={}", self.token), &[], "");
        let lines = BufReader::new(response.into_body().into_reader())
            .lines()
            .map(Result::unwrap);
        let mut events =
            lines.filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok());
        events.next().expect("the stream opens with a message");
        events
    }
}

impl Drop for BoardProcess {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
