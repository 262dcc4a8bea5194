//! The read-only web view: pages rendered here, with no script, and nothing loaded from outside.

mod address;
mod board;
mod excerpt;
mod folders;
mod history;
mod home;
mod layout;
mod link_picture;
mod markdown;
mod note;
mod pieces;
mod problems;
mod search;

use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Query};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get};
use axum::{Extension, Router};
use compact_str::CompactString;

pub use address::note_url;
pub use layout::{CONTENT_SECURITY_POLICY, sign_in_page};

use crate::error::{Kind, Result};
use crate::lanes::Lane;
use crate::path::VaultPath;
use crate::vault::{Client, Voice};
use address::Parameters;
use layout::Page;

/// Keeps one note's frontmatter from filling a page.
const BUDGET: usize = 512 << 10;

/// What a page is made from.
struct Request {
    client: Client,
    /// What follows the route's own name. Empty where it takes none.
    path: VaultPath,
    parameters: Parameters,
}

/// Every route under `/ui`. Each expects the signed-in caller as an `Extension<vault::Client>`.
pub fn routes() -> Router {
    Router::new()
        .route("/ui", get(Redirect::to(address::HOME)))
        .route(address::HOME, blocking(home::page))
        .route(address::SEARCH, blocking(search::page))
        .route(address::BOARD, blocking(board::page))
        .route(address::PROBLEMS, blocking(problems::page))
        .route(address::FOLDERS, blocking(folders::page))
        .route("/ui/folder/{*path}", blocking(folders::page))
        .route("/ui/note/{*path}", blocking(note::page))
        .route("/ui/history/{*path}", blocking(history::page))
        .route("/ui/image/{*path}", blocking(image))
        .route("/ui/{*path}", blocking(|_| Err::<Page, _>(Kind::NotFound.because("There is no such page."))))
}

fn blocking<T: IntoResponse + 'static>(answer: fn(&Request) -> Result<T>) -> MethodRouter {
    type Captured = Result<Option<Path<CompactString>>, PathRejection>;
    get(move |Extension(caller): Extension<Client>, path: Captured, Query(parameters): Query<Parameters>| async move {
        // With a memory of its own, since what a person has looked at is not what their assistant has read.
        let client = Client::new(Arc::clone(caller.vault()), caller.access().clone(), Voice::Commands).within(BUDGET);
        let respond = move || {
            let path = path.map_err(|_| Kind::InvalidArgument.because("The address is not UTF-8."))?;
            let path = path.map(|Path(path)| path).unwrap_or_default().try_into()?;
            answer(&Request { client, path, parameters }).map(T::into_response)
        };
        Lane::Slow("pages").run(respond).await.unwrap_or_else(|error| {
            let (status, title) = match error.kind {
                Kind::NotFound => (StatusCode::NOT_FOUND, "Not found"),
                Kind::Forbidden => (StatusCode::FORBIDDEN, "Not allowed"),
                Kind::Conflict => (StatusCode::CONFLICT, "Just changed"),
                Kind::Io => (StatusCode::INTERNAL_SERVER_ERROR, "Something went wrong"),
                Kind::TooLarge | Kind::Unreadable => (StatusCode::UNPROCESSABLE_ENTITY, "Cannot be shown"),
                Kind::InvalidArgument | Kind::InvalidTag | Kind::Ambiguous => {
                    (StatusCode::BAD_REQUEST, "Not understood")
                }
            };
            (status, Page::refusal(title, &error.message)).into_response()
        })
    })
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        Html(self.into_html()).into_response()
    }
}

/// In an `img` an SVG runs no script and loads nothing. Opened by itself it would be a page, so it is a download.
fn image(Request { client, path, .. }: &Request) -> Result<Response> {
    let (media_type, bytes) = client.image(path)?;
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_DISPOSITION, if media_type.contains("svg") { "attachment" } else { "inline" }),
    ];
    Ok((headers, bytes).into_response())
}
