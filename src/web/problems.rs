//! What is wrong in the vault, file by file.

use maud::{Markup, html};

use super::pieces::{cursor_pager, message};
use super::{Page, Request, address};
use crate::error::{Problem, Result};
use crate::spelling::counted;

/// About a hundred problems.
const PAGE_BYTES: usize = 24_000;

pub fn page(Request { client, parameters, .. }: &Request) -> Result<Page> {
    let status = client.clone().within(PAGE_BYTES).status(parameters.get("cursor"))?;
    let main = html! {
        .narrow {
            header.heading {
                h1 { "Problems" }
                p.quiet { (counted(status.problem_count, "problem")) " · " (counted(status.notes, "note")) " checked" }
            }
            @if let Some(hint) = status.hint { p.notice.calm { (message(hint)) } }
            @if status.problems.is_empty() {
                .empty.card { h2 { "All is in order" } p { "Broken frontmatter, unknown tags and sync conflicts would show here." } }
            } @else {
                ul.rows.card {
                    @for problems in status.problems.chunk_by(|a, b| a.path == b.path) {
                        @let path = &problems[0].path;
                        li {
                            @if path.is_note() { a.title href=(address::note(path)) { (path) } } @else { span.title { (path) } }
                            @for located in problems { (problem(&located.problem)) }
                        }
                    }
                }
            }
            (cursor_pager(address::PROBLEMS, parameters, status.next_cursor.as_deref()))
        }
    };
    Ok(Page { title: "Problems".into(), tab: address::PROBLEMS, main })
}

pub fn problem(problem: &Problem) -> Markup {
    html! { p.problem { span.count { "Line " (problem.line) } span { (message(&problem.message)) } } }
}
