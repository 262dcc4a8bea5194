//! MCP's Streamable HTTP for one token: its sessions, and one memory of what they have been shown.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::Response;
use indexmap::IndexSet;
use parking_lot::Mutex;
use rmcp::transport::common::http_header::HEADER_SESSION_ID;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{
    SessionId, SessionManager, StreamableHttpServerConfig, StreamableHttpService,
};
use tokio_util::sync::CancellationToken;

use super::Limits;
use crate::mcp::{Notices, Server};
use crate::vault::Client;

/// Chats pause for hours, and not every client opens a new session by itself.
const IDLE_SESSION: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct Endpoint {
    service: StreamableHttpService<Server, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    /// The least recently used first.
    by_use: Mutex<IndexSet<SessionId>>,
    max_sessions: usize,
}

impl Endpoint {
    pub fn new(client: Client, actor: String, notices: Notices, limits: Limits, end: CancellationToken) -> Endpoint {
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(IDLE_SESSION);
        // rmcp would keep every answer for a minute, in case its stream is resumed: memory that grows with the rate.
        sessions.session_config.completed_cache_ttl = Duration::ZERO;
        sessions.session_config.sse_retry = None;
        let config = StreamableHttpServerConfig::default()
            // Host and Origin are checked for every route, before this one.
            .disable_allowed_hosts()
            .with_json_response(true)
            .with_max_request_body_bytes(limits.body_bytes)
            .with_cancellation_token(end);
        let sessions = Arc::new(sessions);
        let server = move || Ok(Server::new(client.clone(), Some(actor.clone()), notices.clone()));
        Endpoint {
            service: StreamableHttpService::new(server, Arc::clone(&sessions), config),
            sessions,
            by_use: Mutex::default(),
            max_sessions: limits.sessions_per_token,
        }
    }

    pub async fn answer(&self, request: Request) -> Response {
        if let Some(used) = session_in(request.headers()) {
            let mut by_use = self.by_use.lock();
            if by_use.shift_remove(&used) {
                by_use.insert(used);
            }
        }
        let is_closing = request.method() == Method::DELETE;
        let mut response = self.service.handle(request).await;
        // The Python SDK reports rmcp's 202 as a failure.
        if is_closing && response.status() == StatusCode::ACCEPTED {
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
        if let Some(opened) = session_in(response.headers()) {
            self.make_room_for(opened).await;
        }
        response.map(Body::new)
    }

    /// Many clients never close a session, so a refusal at the limit would lock out the ones still at work.
    async fn make_room_for(&self, opened: SessionId) {
        let surplus: Vec<SessionId> = {
            let open = self.sessions.sessions.read().await;
            let mut by_use = self.by_use.lock();
            by_use.retain(|session| open.contains_key(session));
            // A client that hung up during its handshake has left a session that no answer named.
            for unnamed in open.keys().filter(|session| !by_use.contains(*session)).collect::<Vec<_>>() {
                by_use.insert(Arc::clone(unnamed));
            }
            by_use.shift_remove(&opened);
            by_use.insert(opened);
            let count = by_use.len().saturating_sub(self.max_sessions);
            by_use.drain(..count).collect()
        };
        for session in surplus {
            // It fails only for a session that has ended by itself.
            let _ = self.sessions.close_session(&session).await;
        }
    }
}

fn session_in(headers: &HeaderMap) -> Option<SessionId> {
    headers.get(HEADER_SESSION_ID)?.to_str().ok().map(SessionId::from)
}
