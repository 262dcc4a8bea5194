//! The routes, and what every request passes on its way to one.

use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Extension, Router};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use rmcp::transport::common::http_header::HEADER_MCP_METHOD;

use super::callers::Caller;
use super::connections::Standing;
use super::{Site, address, sign_in};
use crate::web;

pub(super) const CHALLENGE: [(HeaderName, &str); 1] = [(header::WWW_AUTHENTICATE, "Bearer realm=\"Notefold\"")];
/// The same whether or not any token exists.
const NO_TOKEN: &str = "This server needs a valid token, in the header \"Authorization: Bearer TOKEN\". \
                        Its owner makes one with: notefold token add NAME\n";

const SECURITY_HEADERS: [(&str, &str); 5] = [
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    // Under `no-referrer`, a browser would post the sign-in form with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
];

/// Whatever is not named here, known or not, lies behind the check for a reader.
pub(super) fn all(site: Arc<Site>) -> Router {
    let pages = Router::new().fallback_service(web::routes()).layer(from_fn_with_state(Arc::clone(&site), as_reader));
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/mcp", any(mcp))
        .route(sign_in::PATH, get(sign_in::by_link).post(sign_in::by_form))
        .fallback_service(pages)
        .layer(from_fn_with_state(Arc::clone(&site), guarded))
        .with_state(site)
}

async fn guarded(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let only_listens = request.method() == Method::GET && request.uri().path() == "/mcp"
        || text(headers, HEADER_MCP_METHOD) == Some("subscriptions/listen");
    let call = (!only_listens).then(|| site.calls.subscribe());
    let (host, origin) = (text(headers, "host").unwrap_or_default(), text(headers, "origin"));
    let mut response = match address::check_names(host, origin, &site.public_urls) {
        Ok(()) => next.run(request).await,
        Err(refusal) => (StatusCode::FORBIDDEN, format!("{refusal}\n")).into_response(),
    };
    secure(response.headers_mut());
    // The body owns the closure, so the call counts as under way until all of its answer is sent.
    response.map(|body| {
        Body::new(body.map_err(move |error| {
            let _ = &call;
            error
        }))
    })
}

fn secure(headers: &mut HeaderMap) {
    for (name, value) in SECURITY_HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(&web::CONTENT_SECURITY_POLICY));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
}

/// A cookie never counts here, so no browser can be led to call a tool.
async fn mcp(
    State(site): State<Arc<Site>>,
    Extension(standing): Extension<Arc<Standing>>,
    request: Request,
) -> Response {
    let Some(caller) = bearer(&site, request.headers()) else { return no_token() };
    standing.admit();
    let (head, body) = request.into_parts();
    match whole_body(&site, body, site.limits.body_bytes).await {
        Err(refusal) => refusal.into_response(),
        Ok(_) if caller.reader.revoked.is_cancelled() => no_token(),
        Ok(bytes) => caller.mcp.answer(Request::from_parts(head, bytes.into())).await,
    }
}

async fn as_reader(
    State(site): State<Arc<Site>>,
    Extension(standing): Extension<Arc<Standing>>,
    mut request: Request,
    next: Next,
) -> Response {
    let by_token = bearer(&site, request.headers()).map(|caller| caller.reader.clone());
    let Some(reader) = by_token.or_else(|| sign_in::signed_in(&site, request.headers())) else {
        let is_page = matches!(request.uri().path().split('/').nth(1), Some("" | "ui"));
        return if is_page { sign_in::page(&site, None) } else { no_token() };
    };
    standing.admit();
    if request.uri().path() == "/" {
        return axum::response::Redirect::to(sign_in::HOME).into_response();
    }
    request.extensions_mut().insert(reader.client);
    next.run(request).await
}

fn bearer(site: &Site, headers: &HeaderMap) -> Option<Arc<Caller>> {
    let (scheme, secret) = text(headers, "authorization")?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| site.callers.find(secret.trim()))?
}

fn no_token() -> Response {
    (StatusCode::UNAUTHORIZED, CHALLENGE, NO_TOKEN).into_response()
}

/// A value that is not ASCII counts as present and empty.
pub(super) fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

pub(super) async fn whole_body(site: &Site, body: Body, limit: usize) -> Result<Bytes, (StatusCode, String)> {
    let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("A request here may have at most {limit} bytes.\n"));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(site.limits.body_time, Limited::new(body, limit).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(_)) => Err((StatusCode::BAD_REQUEST, "The request broke off.\n".into())),
        Err(_) => Err((StatusCode::REQUEST_TIMEOUT, "The request took too long to arrive.\n".into())),
    }
}
