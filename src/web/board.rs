//! The board: a column for each value of one dimension.

use maud::{Markup, html};

use super::address::{self, BOARD, Parameters};
use super::pieces::{hue, pager, tag_label, tags, time};
use super::{Page, Request};
use crate::error::Result;
use crate::spelling::{number, shortened};
use crate::vault::{Column, HASHTAGS};

const COLUMNS: usize = 16;
const NOTES_EACH: usize = 15;

pub fn page(Request { client, parameters, .. }: &Request) -> Result<Page> {
    let (counts, window) = (client.tag_counts()?, parameters.window(COLUMNS)?);
    let in_use = || counts.iter().find(|(_, values)| !values.is_empty()).or(counts.first());
    let by = parameters.get("by").or_else(|| in_use().map(|(name, _)| name.as_str())).unwrap_or(HASHTAGS);
    let board = client.board(by, window.clone(), NOTES_EACH)?;
    let main = html! {
        header.heading.line {
            h1 { "Board" }
            nav.choices aria-label="Columns by" {
                @for name in counts.keys() {
                    a href=(Parameters::default().with("by", name).at(BOARD)) aria-current=[(name == by).then_some("true")] { (name) }
                }
            }
        }
        (pager(BOARD, "", parameters, &window, board.total))
        .board.(hue(by)) tabindex="0" role="group" aria-label={ "Notes by " (by) } {
            @for each in &board.columns { (column(by, each)) }
        }
    };
    Ok(Page { title: format!("Board by {by}"), tab: BOARD, main })
}

fn column(by: &str, Column { value, notes, total }: &Column) -> Markup {
    let (label, all) = match value {
        Some(value) => (tag_label(by, value), address::search(by, value)),
        None => (format!("No {by}"), address::search("where", &format!("{by} missing"))),
    };
    html! {
        section.plain[value.is_none()] {
            h2.line { a href=(all) { (label) } span.count { (number(total)) } }
            @for note in notes {
                article.card {
                    a.title href=(address::note(&note.path)) { (shortened(&note.title, 120)) }
                    (tags(note, Some(by), 4))
                    (time(note.modified))
                }
            }
            @if notes.is_empty() { p.quiet { "No notes" } }
            @if *total > notes.len() as u64 { a.button href=(all) { "Show all " (number(total)) } }
        }
    }
}
