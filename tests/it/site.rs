//! A server over HTTP on a free loopback port, and clients for it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Output, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use ureq::http::{Request, Response};
use ureq::{Agent, Body};

use crate::sandbox::{BINARY, Sandbox};

/// Turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);
pub const WITH_SESSIONS: &str = "2025-11-25";
pub const STATELESS: &str = "2026-07-28";

pub type Headers<'a> = &'a [(&'a str, &'a str)];

/// The URL of a server, such as `http://127.0.0.1:7070`.
#[derive(Clone)]
pub struct Site(pub String);

/// Dropping it kills the server.
pub struct Process {
    pub child: Child,
    pub log: BufReader<ChildStderr>,
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Process {
    /// The next line of the log that contains `text`.
    pub fn line_with(&mut self, text: &str) -> String {
        let line = (&mut self.log).lines().map(Result::unwrap).find(|line| line.contains(text));
        line.unwrap_or_else(|| panic!("no {text} in the log"))
    }

    #[cfg(unix)]
    pub fn terminate(&self) {
        use rustix::process::{Pid, Signal, kill_process};
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }
}

impl Sandbox {
    pub fn run_token(&self, words: &[&str]) -> Output {
        self.isolated(BINARY).arg("token").args(words).output().unwrap()
    }

    /// Runs `notefold token`, and returns its standard output without the line end.
    #[track_caller]
    pub fn token(&self, words: &[&str]) -> String {
        let output = self.run_token(words);
        assert!(output.status.success(), "token {words:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    pub fn serve_http(&self, flags: &[&str]) -> (Process, Site) {
        let mut child = self.command(flags).args(["--http", "0"]).stderr(Stdio::piped()).spawn().unwrap();
        let mut process = Process { log: BufReader::new(child.stderr.take().unwrap()), child };
        let line = process.line_with("/mcp");
        (process, Site(line[line.find("http:").unwrap()..].trim_end_matches("/mcp").into()))
    }
}

impl Site {
    /// `request` is a method and a path. Redirects are not followed.
    pub fn ask(&self, request: &str, headers: Headers, body: &str) -> Response<Body> {
        let (method, path) = request.split_once(' ').unwrap();
        let config = Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0);
        let agent: Agent = config.timeout_global(Some(PATIENCE)).build().into();
        let request = Request::builder().method(method).uri(format!("{}{path}", self.0));
        let request = headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        let answer =
            if body.is_empty() { agent.run(request.body(()).unwrap()) } else { agent.run(request.body(body).unwrap()) };
        answer.unwrap()
    }

    pub fn status(&self, request: &str, headers: Headers) -> u16 {
        self.ask(request, headers, "").status().as_u16()
    }

    pub fn post_sign_in(&self, token: &str, headers: Headers) -> Response<Body> {
        let headers = [headers, &[("content-type", "application/x-www-form-urlencoded")]].concat();
        self.ask("POST /ui/sign-in", &headers, &format!("token={token}"))
    }

    /// A connection that has sent these bytes.
    pub fn raw(&self, sent: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.0.trim_start_matches("http://")).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(sent.as_bytes()).unwrap();
        stream
    }

    pub fn connect(&self, token: &str, revision: &'static str) -> Mcp {
        let mut mcp = Mcp { site: self.clone(), token: token.into(), revision, session: None };
        if revision == WITH_SESSIONS {
            let hello = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
            let answer = mcp.send("initialize", hello);
            mcp.session = Some(header(&answer, "mcp-session-id").into());
            assert_eq!(result(answer)["protocolVersion"], revision);
            assert_eq!(mcp.send("notifications/initialized", json!({})).status(), 202);
        }
        mcp
    }
}

#[derive(Clone)]
pub struct Mcp {
    site: Site,
    pub token: String,
    revision: &'static str,
    session: Option<String>,
}

impl Mcp {
    pub fn ask(&self, request: &str, more: Headers, body: &str) -> Response<Body> {
        let authorization = format!("Bearer {}", self.token);
        let mut headers = vec![
            ("authorization", &*authorization),
            ("accept", "application/json, text/event-stream"),
            ("content-type", "application/json"),
            ("mcp-protocol-version", self.revision),
        ];
        headers.extend(self.session.as_deref().map(|session| ("mcp-session-id", session)));
        self.site.ask(request, &[&headers, more].concat(), body)
    }

    pub fn send(&self, method: &str, mut params: Value) -> Response<Body> {
        if self.revision == STATELESS {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": STATELESS,
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        if !method.starts_with("notifications/") {
            message["id"] = uuid::Uuid::new_v4().to_string().into();
        }
        let mut headers = vec![("mcp-method", method)];
        headers.extend(params["name"].as_str().map(|name| ("mcp-name", name)));
        self.ask("POST /mcp", &headers, &message.to_string())
    }

    pub fn start_call(&self, tool: &str, arguments: Value) -> Response<Body> {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// A tool's result, which for a refusal is `{"error": ...}`.
    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        tool_result(self.start_call(tool, arguments))
    }

    /// Opens the stream of notices, and gives its lines until the server ends it.
    pub fn listen(&self) -> impl Iterator<Item = String> + use<> {
        let answer = match self.session {
            Some(_) => self.ask("GET /mcp", &[], ""),
            None => self.send("subscriptions/listen", json!({"notifications": {"resourcesListChanged": true}})),
        };
        assert_eq!(header(&answer, "content-type"), "text/event-stream");
        BufReader::new(answer.into_body().into_reader()).lines().map(Result::unwrap)
    }
}

#[track_caller]
pub fn header<'a>(answer: &'a Response<Body>, name: &str) -> &'a str {
    answer.headers().get(name).unwrap_or_else(|| panic!("no {name} in {answer:?}")).to_str().unwrap()
}

/// What a browser would send back.
pub fn cookie(answer: &Response<Body>) -> String {
    header(answer, "set-cookie").split(';').next().unwrap().into()
}

pub fn body(answer: Response<Body>) -> String {
    answer.into_body().read_to_string().unwrap()
}

/// The result in a JSON answer or in an event stream.
pub fn result(answer: Response<Body>) -> Value {
    let body = body(answer);
    let event = body.lines().filter_map(|line| line.strip_prefix("data: ")).next_back();
    let mut message: Value = serde_json::from_str(event.unwrap_or(&body)).expect(&body);
    message.get_mut("result").expect(&body).take()
}

pub fn tool_result(answer: Response<Body>) -> Value {
    serde_json::from_str(result(answer)["content"][0]["text"].as_str().unwrap()).unwrap()
}

/// All that arrives until the server closes the connection.
pub fn until_closed(mut stream: TcpStream) -> String {
    let mut text = String::new();
    if let Err(error) = stream.read_to_string(&mut text) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
    text
}
