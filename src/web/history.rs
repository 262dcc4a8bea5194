//! A note's versions, beside what one of them changed.

use maud::{Markup, html};

use super::address::{self, Parameters};
use super::pieces::{cursor_pager, pager, time, trail};
use super::{Page, Request};
use crate::error::{Result, refuse};
use crate::vault::{DiffLine, Paging, Version};

const VERSIONS: usize = 25;
const DIFF_LINES: usize = 1_000;

pub fn page(request @ Request { client, path, parameters }: &Request) -> Result<Page> {
    let list = |limit, cursor: Option<&str>| {
        client.history(Some(path.as_str()), &Paging { limit: Some(limit), cursor: cursor.map(String::from) })
    };
    let history = list(VERSIONS, parameters.get("cursor"))?;
    let (here, chosen) = (address::history(path), parameters.number("version")?);
    let same_page = parameters.keeping(|name, _| name == "cursor");
    let change = match history.versions.get(chosen) {
        Some(version) => {
            let before = match (history.versions.get(chosen + 1), &history.next_cursor) {
                (None, Some(cursor)) => list(1, Some(cursor))?.versions.pop(),
                (before, _) => before.cloned(),
            };
            Some(change(request, version, before.as_ref())?)
        }
        None if chosen == 0 => None,
        None => refuse!(NotFound, "History has no such version of {path}."),
    };
    let main = html! {
        header.heading {
            (trail(&path.folder()))
            h1 { "History of " a href=(address::note(path)) { (path.stem()) } }
        }
        @if let Some(change) = change {
            .with-tree {
                section { (change) }
                nav.versions aria-label="Versions" {
                    @for (place, version) in history.versions.iter().enumerate() {
                        a href=(same_page.with("version", place).at(&here)) aria-current=[(place == chosen).then_some("true")] {
                            span.title { (deed(version)) } (time(version.time))
                        }
                    }
                    (cursor_pager(&here, &same_page, history.next_cursor.as_deref()))
                }
            }
        } @else {
            .empty.card {
                h2 { "No earlier versions" }
                p { "History starts with the first change made through Notefold. A note with private text shows none." }
            }
        }
    };
    Ok(Page { title: format!("History of {}", path.stem()), tab: "", main })
}

fn deed(version: &Version) -> String {
    let verb = match version.action.as_str() {
        "outside" => return "Saved outside Notefold".into(),
        "create" => "Created",
        "delete" => "Deleted",
        "move" => "Moved",
        "restore" => "Restored",
        _ => "Changed",
    };
    format!("{verb} by {}", version.actor)
}

fn change(
    Request { client, path, parameters }: &Request,
    version: &Version,
    before: Option<&Version>,
) -> Result<Markup> {
    let window = parameters.window(DIFF_LINES)?;
    let diff = client.diff(path.as_str(), before.map(|before| before.revision), version.revision, window.clone())?;
    let whole = Parameters::default().with("revision", version.revision).at(&address::note(path));
    Ok(html! {
        .card.diff {
            header.line {
                div {
                    h2.title { (deed(version)) }
                    span.quiet {
                        (time(version.time)) " · " (version.revision)
                        @if let Some(model) = &version.model { " · " (model) }
                        @if before.is_none() { " · the earliest version kept" }
                    }
                }
                a.button href=(whole) { "Read this version" }
            }
            @if let Some(before) = before.filter(|before| before.path != version.path) {
                p { "From " code { (before.path) } " to " code { (version.path) } }
            }
            @if diff.total == 0 { p.quiet { "The text did not change." } }
            @for line in &diff.lines {
                @match line {
                    DiffLine::Gap => { hr; },
                    DiffLine::Same(text) => samp { (text) },
                    DiffLine::Removed(text) => del { (text) },
                    DiffLine::Added(text) => ins { (text) },
                }
            }
        }
        (pager(&address::history(path), "", parameters, &window, diff.total))
    })
}
