//! A synchronous MCP client over HTTP, on one connection that stays open.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use ureq::http::Response;
use ureq::{Agent, Body};

const WITH_SESSIONS: &str = "2025-11-25";
const STATELESS: &str = "2026-07-28";
const ANSWER_LIMIT: Duration = Duration::from_secs(120);

pub struct HttpClient {
    agent: Agent,
    url: String,
    authorization: String,
    session: Option<String>,
    last_id: u64,
}

impl HttpClient {
    pub fn connect(url: &str, token: &str, with_session: bool) -> Result<Self> {
        let agent = Agent::config_builder().proxy(None).timeout_recv_response(Some(ANSWER_LIMIT)).build().into();
        let authorization = format!("Bearer {token}");
        let mut client = Self { agent, url: url.into(), authorization, session: None, last_id: 0 };
        if with_session {
            let info = json!({"name": "benchmark", "version": "1"});
            let hello = json!({"protocolVersion": WITH_SESSIONS, "capabilities": {}, "clientInfo": info});
            let mut answer = client.post(&[], json!({"id": 0, "method": "initialize", "params": hello}))?;
            answer.body_mut().read_to_vec()?;
            let session = answer.headers().get("mcp-session-id").context("no session")?.to_str()?;
            client.post(&[("mcp-session-id", session)], json!({"method": "notifications/initialized"}))?;
            client.session = Some(session.into());
        }
        Ok(client)
    }

    /// The tool's result, and the time until its last byte. A refusal is an error.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<(Value, Duration)> {
        self.last_id += 1;
        let mut params = json!({"name": tool, "arguments": arguments});
        let headers = match &self.session {
            Some(session) => vec![("mcp-protocol-version", WITH_SESSIONS), ("mcp-session-id", session)],
            None => {
                params["_meta"] = json!({
                    "io.modelcontextprotocol/protocolVersion": STATELESS,
                    "io.modelcontextprotocol/clientCapabilities": {},
                });
                vec![("mcp-protocol-version", STATELESS), ("mcp-method", "tools/call"), ("mcp-name", tool)]
            }
        };
        let sent = Instant::now();
        let mut answer = self.post(&headers, json!({"id": self.last_id, "method": "tools/call", "params": params}))?;
        let body = answer.body_mut().read_to_string()?;
        let elapsed = sent.elapsed();
        let message = body.lines().find_map(|line| line.strip_prefix("data: ")).unwrap_or(&body);
        let message: Value = serde_json::from_str(message).with_context(|| format!("{tool}: {body}"))?;
        ensure!(message["id"] == self.last_id && message["result"]["isError"] != true, "{tool}: {message}");
        let text = message["result"]["content"][0]["text"].as_str().with_context(|| format!("{tool}: {message}"))?;
        Ok((serde_json::from_str(text)?, elapsed))
    }

    fn post(&self, headers: &[(&str, &str)], mut message: Value) -> Result<Response<Body>> {
        message["jsonrpc"] = "2.0".into();
        let always = [("authorization", &*self.authorization), ("accept", "application/json, text/event-stream")];
        let request = self.agent.post(&self.url).content_type("application/json");
        let request = always.iter().chain(headers).fold(request, |request, &(name, value)| request.header(name, value));
        Ok(request.send(message.to_string())?)
    }
}
