//! The home page: the notes that changed last, and how many have each tag.

use maud::html;

use super::pieces::{hue, note_list, tag_label};
use super::{Page, Request, address};
use crate::error::Result;
use crate::spelling::{counted, number};
use crate::vault::{Detail, Filter, Find, Paging};

const RECENT: usize = 12;
const VALUES_EACH: usize = 8;

pub fn page(Request { client, .. }: &Request) -> Result<Page> {
    let paging = Paging { limit: Some(RECENT), cursor: None };
    let recent = client.find_notes(&Find { detail: Detail::Summary, paging, ..Find::default() })?;
    let mut counts = client.tag_counts_within(None, &Filter::default())?;
    counts.retain(|_, values| !values.is_empty());
    let name = client.vault().root().file_name().map_or("Notes".into(), |name| name.to_string_lossy());
    let main = html! {
        header.heading { h1 { (name) } p.quiet { (counted(recent.total, "note")) } }
        @if recent.total == 0 {
            .empty { h2 { "No notes yet" } p { "Put a Markdown file in the vault, or ask an assistant to create a note." } }
        } @else {
            .with-aside {
                section {
                    .line.label { h2 { "Recently changed" } a href=(address::SEARCH) { "All notes" } }
                    (note_list(&recent.notes))
                }
                aside {
                    @for (dimension, values) in &counts {
                        @let board = address::Parameters::default().with("by", dimension).at(address::BOARD);
                        section.(hue(dimension)) {
                            .line.label { h2 { (dimension) } a href=(board) aria-label={ "Board by " (dimension) } { "Board" } }
                            .counts.card {
                                @for (value, count) in values.iter().take(VALUES_EACH) {
                                    a href=(address::search(dimension, value)) {
                                        span { (tag_label(dimension, value)) }
                                        progress value=(count) max=(values[0]) aria-hidden="true" {}
                                        span.count { (number(count)) }
                                    }
                                }
                                @if values.len() > VALUES_EACH {
                                    a.quiet href=(board) { (number(values.len() - VALUES_EACH)) " more" }
                                }
                            }
                        }
                    }
                    @if counts.is_empty() { .line.label { h2 { "Tags" } } p.quiet { "No note has a tag yet." } }
                }
            }
        }
    };
    Ok(Page { title: name.into(), tab: address::HOME, main })
}
