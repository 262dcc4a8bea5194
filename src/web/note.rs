//! One note, now or as it once was, with its outline and links.

use maud::{Markup, html};

use super::excerpt::excerpt;
use super::link_picture::link_picture;
use super::markdown::{self, Place};
use super::pieces::{pager, tags, time, trail};
use super::problems::problem;
use super::{Page, Request, address};
use crate::error::Result;
use crate::spelling::{counted, shortened};
use crate::vault::{Displayed, Neighbours};

const BACKLINKS: usize = 20;
const MAX_TAGS: usize = 60;
const MAX_OUTLINE: usize = 100;
const MAX_PROBLEMS: usize = 10;
/// More properties than this start folded away.
const OPEN_PROPERTIES: usize = 8;

pub fn page(Request { client, path, parameters }: &Request) -> Result<Page> {
    let (offset, window) = (parameters.number("offset")?, parameters.window(BACKLINKS)?);
    let note = client.display(path.as_str(), parameters.revision("revision")?, offset)?;
    let view = &note.view;
    let links = note.is_current.then(|| client.neighbours(view.path.as_str(), window.clone())).transpose()?;
    let here = address::note(&view.path);
    let body = markdown::body(&note.part, &note.anchors, &view.title);
    let main = html! {
        .with-aside.note {
            div {
                article {
                    (header(&note, body.title_id.as_deref()))
                    .prose dir="auto" { (body.html) }
                    @if note.content_bytes == 0 { p.quiet { "This note has no text." } }
                    @if offset > 0 || note.next.is_some() {
                        nav.pager aria-label="Parts of the note" {
                            @if offset > 0 { a.button href=(parameters.without("offset").at(&here)) { "Back to the start" } }
                            @if let Some(next) = note.next {
                                span.quiet { (next as u64 * 100 / note.content_bytes as u64) "% of a long note" }
                                a.button rel="next" href=(parameters.with("offset", next).at(&here)) { "Read on" }
                            }
                        }
                    }
                }
                @if let Some(links) = links.as_ref().filter(|links| links.backlinks_total > 0) {
                    section #Backlinks {
                        (backlinks(links))
                        (pager(&here, "#Backlinks", parameters, &window, links.backlinks_total))
                    }
                }
            }
            aside {
                @if let Some(links) = links.as_ref().filter(|links| links.backlinks_total + links.outgoing_total > 0) {
                    section { .line.label { h2 { "Links" } } (link_picture(&view.title, links)) }
                }
                @if body.outline.len() > 1 { (outline(&body.outline)) }
            }
        }
    };
    Ok(Page { title: shortened(&view.title, 200), tab: "", main })
}

fn header(note: &Displayed, title_id: Option<&str>) -> Markup {
    let view = &note.view;
    let properties: Vec<_> =
        note.properties.iter().filter(|(_, values)| values.iter().any(|value| !value.markdown.is_empty())).collect();
    html! {
        header {
            (trail(&view.path.folder()))
            .titled { h1 id=[title_id] dir="auto" { (view.title) } (markdown::reference(&view.title, &note.reference)) }
            p.quiet {
                "Created " (time(view.created)) " · Changed " (time(view.modified))
                @if let Some(actor) = &view.updated_by { " by " (actor) }
                " · " a href=(address::history(&view.path)) { "History" }
            }
            (tags(view, None, MAX_TAGS))
            @if !note.is_current {
                p.notice { "This is an earlier version. " a href=(address::note(&view.path)) { "Read the present one" } }
            }
            @if let Some(blocks) = view.hidden_blocks { p.notice.calm { "Not shown here: " (counted(blocks, "private passage")) "." } }
            @if !view.problems.is_empty() {
                .notice { @for each in view.problems.iter().take(MAX_PROBLEMS) { (problem(each)) } }
            }
            @if !properties.is_empty() {
                details.properties open[properties.len() <= OPEN_PROPERTIES] {
                    summary { "Properties" }
                    dl {
                        @for (key, values) in properties {
                            dt { (key) }
                            dd { @for (place, value) in values.iter().enumerate() { @if place > 0 { ", " } (markdown::value(value)) } }
                        }
                    }
                }
            }
        }
    }
}

fn outline(places: &[Place]) -> Markup {
    let top = places.iter().map(|place| place.anchor.level).min().unwrap_or_default();
    html! {
        nav.outline aria-label="On this page" {
            .line.label { h2 { "On this page" } }
            @for Place { id, anchor } in places.iter().filter(|place| place.anchor.level <= top + 1).take(MAX_OUTLINE) {
                a.inner[anchor.level > top] href={ "#" (id) } { (shortened(&anchor.heading, 80)) }
            }
        }
    }
}

fn backlinks(links: &Neighbours) -> Markup {
    html! {
        .line.label { h2 { "Linked from " (counted(links.backlinks_total, "note")) } }
        ul.rows.card {
            @for source in &links.backlinks {
                li {
                    .line {
                        a.title href=(address::note(&source.path)) { (shortened(&source.title, 200)) }
                        span.path { (source.path.folder()) }
                    }
                    @if let Some((markdown, link)) = &source.context {
                        p.excerpt { (excerpt(markdown, std::slice::from_ref(link))) }
                    }
                }
            }
        }
    }
}
