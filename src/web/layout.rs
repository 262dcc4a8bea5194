//! What every page shares: the document, its style, and the policy that allows that style and no script.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use super::address::{BOARD, FOLDERS, HOME, PROBLEMS, SEARCH};

/// Inline, since the sign-in page can load nothing. Browsers hash it with LF line ends, however it was checked out.
static STYLE: LazyLock<String> = LazyLock::new(|| {
    [include_str!("base.css"), include_str!("pages.css"), include_str!("note.css")].concat().replace('\r', "")
});

/// For every response.
pub static CONTENT_SECURITY_POLICY: LazyLock<String> = LazyLock::new(|| {
    let style = STANDARD.encode(Sha256::digest(STYLE.as_bytes()));
    format!(
        "default-src 'none'; style-src 'sha256-{style}'; img-src 'self' data:; form-action 'self'; \
         base-uri 'none'; frame-ancestors 'none'"
    )
});

const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'%3E\
    %3Cpath fill='%230f766e' d='M6 2h9l7 7v9a4 4 0 0 1-4 4H6a4 4 0 0 1-4-4V6a4 4 0 0 1 4-4z'/%3E\
    %3Cpath fill='%2399f6e4' d='M15 2l7 7h-5a2 2 0 0 1-2-2z'/%3E%3C/svg%3E";
const TABS: [(&str, &str); 5] =
    [(HOME, "Home"), (SEARCH, "Notes"), (FOLDERS, "Folders"), (BOARD, "Board"), (PROBLEMS, "Problems")];

pub struct Page {
    pub title: String,
    /// The address of the tab that it belongs under, if any.
    pub tab: &'static str,
    pub main: Markup,
}

impl Page {
    pub fn refusal(title: &str, message: &str) -> Page {
        let main = html! { .empty { h1 { (title) } p { (message) } a.button href=(HOME) { "Go to the home page" } } };
        Page { title: title.into(), tab: "", main }
    }

    pub fn into_html(self) -> String {
        let body = html! {
            a.skip href="#Main" { "Skip to the content" }
            header.top {
                a.brand href=(HOME) { img src=(ICON) alt=""; "Notefold" }
                nav aria-label="Pages" {
                    @for (address, name) in TABS {
                        a href=(address) aria-current=[(address == self.tab).then_some("page")] { (name) }
                    }
                }
                @if self.tab != SEARCH {
                    form role="search" action=(SEARCH) {
                        input type="search" name="query" placeholder="Search notes" aria-label="Search notes" accesskey="/";
                    }
                }
            }
            main #Main { (self.main) }
        };
        document(&self.title, body)
    }
}

fn document(title: &str, body: Markup) -> String {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="x-dns-prefetch-control" content="off";
                title { (title) " · Notefold" }
                link rel="icon" href=(ICON);
                style { (PreEscaped(&*STYLE)) }
            }
            body { (body) }
        }
    };
    document.into_string()
}

/// Its form posts the field `token` to `/ui/sign-in`.
pub fn sign_in_page(message: Option<&str>) -> String {
    let body = html! {
        main.sign-in.card {
            img src=(ICON) alt="";
            h1 { "Sign in to Notefold" }
            @if let Some(message) = message { p.notice role="alert" { (message) } }
            form method="post" action="/ui/sign-in" {
                label for="Token" { "Token" }
                input #Token name="token" type="password" autocomplete="current-password" required autofocus;
                button { "Sign in" }
            }
            p.quiet { "Make a token with " code { "notefold token add NAME" } ", or run " code { "notefold ui" } " to skip this step." }
        }
    };
    document("Sign in", body)
}
