//! Signs browsers in. A token, or a link that works once, is exchanged for a cookie that opens only the pages.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::Form;
use axum::extract::{FromRequest, Query, Request, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use indexmap::IndexMap;
use parking_lot::Mutex;
use serde::Deserialize;

use super::Site;
use super::callers::Reader;
use super::routes::{CHALLENGE, text, whole_body};
use super::secret::{self, Digest};
use crate::error::Result;
use crate::web;

pub(super) const PATH: &str = "/ui/sign-in";
pub(super) const HOME: &str = "/ui/";
const LINK_LIFE: Duration = Duration::from_secs(5 * 60);
const COOKIE_LIFE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const MAX_PASSES: usize = 1_000;
const MAX_FORM_BYTES: usize = 4 << 10;

pub(super) struct SignIns {
    /// Has the port in it, since browsers share a host's cookies between its ports.
    cookie_name: String,
    links: Passes,
    cookies: Passes,
}

/// Secrets that stand for a reader until a time, the oldest first.
#[derive(Default)]
struct Passes(Mutex<IndexMap<Digest, (Reader, SystemTime)>>);

impl Passes {
    fn issue(&self, reader: Reader, life: Duration) -> Result<String> {
        let secret = secret::random()?;
        let mut passes = self.0.lock();
        passes.retain(|_, pass| is_valid(pass));
        if passes.len() >= MAX_PASSES {
            passes.shift_remove_index(0);
        }
        passes.insert(Digest::of(&secret), (reader, SystemTime::now() + life));
        Ok(secret)
    }

    fn show(&self, secret: &str) -> Option<Reader> {
        self.0.lock().get(&Digest::of(secret)).filter(|pass| is_valid(pass)).map(|(reader, _)| reader.clone())
    }

    fn spend(&self, secret: &str) -> Option<Reader> {
        self.0.lock().shift_remove(&Digest::of(secret)).filter(is_valid).map(|(reader, _)| reader)
    }
}

fn is_valid((reader, end): &(Reader, SystemTime)) -> bool {
    !reader.revoked.is_cancelled() && SystemTime::now() < *end
}

impl SignIns {
    pub fn new(port: u16) -> SignIns {
        SignIns { cookie_name: format!("notefold_{port}"), links: Passes::default(), cookies: Passes::default() }
    }

    /// The path and query of a link that signs one browser in.
    pub fn invite(&self, reader: Reader) -> Result<String> {
        Ok(format!("{PATH}?code={}", self.links.issue(reader, LINK_LIFE)?))
    }
}

pub(super) fn signed_in(site: &Site, headers: &HeaderMap) -> Option<Reader> {
    site.callers.refresh();
    // Bytes, since another program on this host may have set a cookie that is not ASCII.
    let pairs = headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    pairs
        .filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='))
        .filter(|(name, _)| *name == site.sign_ins.cookie_name)
        .find_map(|(_, secret)| site.sign_ins.cookies.show(secret))
}

pub(super) fn page(site: &Site, message: Option<&str>) -> Response {
    const BY_LINK: &str = "This view opens only through the link from `notefold ui`, which works once and for five \
                           minutes. Run that command again.";
    let message = if site.callers.takes_tokens() { message } else { Some(BY_LINK) };
    (StatusCode::UNAUTHORIZED, CHALLENGE, Html(web::sign_in_page(message))).into_response()
}

#[derive(Deserialize)]
struct Link {
    code: String,
}

pub(super) async fn by_link(State(site): State<Arc<Site>>, uri: Uri, headers: HeaderMap) -> Response {
    let link = Query::<Link>::try_from_uri(&uri).ok();
    match link.and_then(|link| site.sign_ins.links.spend(&link.code)) {
        Some(reader) => welcome(&site, reader, &headers),
        None if signed_in(&site, &headers).is_some() => Redirect::to(HOME).into_response(),
        None => page(&site, None),
    }
}

#[derive(Deserialize)]
struct Fields {
    token: String,
}

pub(super) async fn by_form(State(site): State<Arc<Site>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let headers = head.headers.clone();
    let form = match whole_body(&site, body, MAX_FORM_BYTES).await {
        Ok(bytes) => Form::<Fields>::from_request(Request::from_parts(head, bytes.into()), &()).await.ok(),
        Err(refusal) => return refusal.into_response(),
    };
    match form.and_then(|form| site.callers.find(form.token.trim())) {
        Some(caller) => welcome(&site, caller.reader.clone(), &headers),
        None => page(&site, Some("That token is not valid. It may have been revoked.")),
    }
}

/// Sets the cookie, and leads back to the page that asked for the sign-in.
fn welcome(site: &Site, reader: Reader, headers: &HeaderMap) -> Response {
    let secret = match site.sign_ins.cookies.issue(reader, COOKIE_LIFE) {
        Ok(secret) => secret,
        Err(error) => return (StatusCode::INTERNAL_SERVER_ERROR, error.message).into_response(),
    };
    let secure =
        if text(headers, "origin").is_some_and(|origin| origin.starts_with("https:")) { "; Secure" } else { "" };
    // Not `Strict`: a note's link must open from a chat on another site, and no page changes anything.
    let cookie = format!(
        "{}={secret}; Path=/ui; Max-Age={}; HttpOnly; SameSite=Lax{secure}",
        site.sign_ins.cookie_name,
        COOKIE_LIFE.as_secs()
    );
    let asked = text(headers, "referer").and_then(|referer| referer.parse::<Uri>().ok());
    let asked = asked.filter(|uri| uri.path().starts_with(HOME) && uri.path() != PATH);
    let next = asked.as_ref().and_then(Uri::path_and_query).map_or(HOME, |page| page.as_str());
    ([(header::SET_COOKIE, cookie)], Redirect::to(next)).into_response()
}
