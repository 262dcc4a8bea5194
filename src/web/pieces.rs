//! Parts that several pages show: tags, times, counts, lists of notes and the links between pages of a list.

use std::ops::Range;

use foldhash::HashSet;
use jiff::Timestamp;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use maud::{Markup, html};

use super::address::{self, Parameters};
use super::excerpt::excerpt;
use crate::note::Moment;
use crate::path::VaultPath;
use crate::spelling::{counted, fold, number, shortened};
use crate::vault::{HASHTAGS, NoteView, TagValue};

/// In the server's time zone.
pub fn time(moment: Moment) -> Markup {
    let local = moment.at.to_zoned_datetime(TimeZone::system());
    let written = |pattern: &str| strtime::format(pattern, &local).unwrap_or_default();
    let words = match (Timestamp::now().as_second() - moment.at.as_second()).div_euclid(60) {
        0 => "just now".into(),
        minutes @ 1..60 => counted(minutes, "minute") + " ago",
        minutes @ 60..1440 => counted(minutes / 60, "hour") + " ago",
        _ => written("%-d %b %Y"),
    };
    html! { time datetime=(moment.at) title=(written("%-d %B %Y, %H:%M")) { (words) } }
}

/// The class that gives a dimension the same colour on every page.
pub fn hue(dimension: &str) -> String {
    const HUES: usize = 11;
    let sum: usize = dimension.bytes().map(usize::from).sum();
    if dimension == HASHTAGS { "plain".into() } else { format!("hue{}", sum % HUES) }
}

pub fn tag_label(dimension: &str, value: &str) -> String {
    format!("{}{}", if dimension == HASHTAGS { "#" } else { "" }, shortened(value, 60))
}

/// The first `limit` of a note's tags and hashtags that are not in the dimension `except`.
pub fn tags(note: &NoteView, except: Option<&str>, limit: usize) -> Markup {
    let dimensions = note.tags.iter().map(|(name, value)| match value {
        TagValue::One(value) => (name.as_str(), std::slice::from_ref(value)),
        TagValue::Many(values) => (name.as_str(), &values[..]),
    });
    let dimensions = dimensions.chain([(HASHTAGS, &note.hashtags[..])]);
    let mut all: Vec<_> = dimensions.flat_map(|(name, values)| values.iter().map(move |value| (name, value))).collect();
    // Where `tags` is a dimension, its values are hashtags too.
    let mut seen = HashSet::default();
    all.retain(|(name, value)| (seen.insert(fold(value)) || *name != HASHTAGS) && Some(*name) != except);
    html! {
        @if !all.is_empty() {
            .tags {
                @for (name, value) in all.iter().take(limit) {
                    a.tag.(hue(name)) href=(address::search(name, value)) title=(name) { (tag_label(name, value)) }
                }
                @if all.len() > limit { span.quiet { "+" (number(all.len() - limit)) } }
            }
        }
    }
}

pub fn note_list(notes: &[NoteView]) -> Markup {
    html! {
        @if !notes.is_empty() {
            ul.rows.card {
                @for note in notes {
                    li {
                        .line {
                            a.title href=(address::section(&note.path, note.section.as_deref())) { (shortened(&note.title, 200)) }
                            (time(note.modified))
                        }
                        @if let Some(snippet) = &note.snippet { p.excerpt { (excerpt(snippet, &note.marks)) } }
                        .line {
                            span.path { (note.path) @if let Some(section) = &note.section { " › " (section) } }
                            (tags(note, None, 6))
                        }
                    }
                }
            }
        }
    }
}

/// The way from the top of the vault down to a folder.
pub fn trail(folder: &VaultPath) -> Markup {
    html! {
        nav.trail aria-label="Folders above" {
            a href=(address::FOLDERS) { "Vault" }
            @for step in folder.steps() { span aria-hidden="true" { "/" } a href=(address::folder(&step)) { (step.name()) } }
        }
    }
}

/// For a list that is paged by `start`. `fragment` is where on the page the list is.
pub fn pager(page: &str, fragment: &str, parameters: &Parameters, window: &Range<usize>, total: usize) -> Markup {
    let from = |start: usize| parameters.with("start", start).at(page) + fragment;
    html! {
        @if window.start > 0 || total > window.end {
            nav.pager aria-label="Pages of the list" {
                @if window.start > 0 { a.button rel="prev" href=(from(window.start.saturating_sub(window.len()))) { "Previous" } }
                span.quiet { (number(total.min(window.start + 1))) "–" (number(total.min(window.end))) " of " (number(total)) }
                @if total > window.end { a.button rel="next" href=(from(window.end)) { "Next" } }
            }
        }
    }
}

/// For a list that is paged by `cursor`, which only goes forwards.
pub fn cursor_pager(page: &str, parameters: &Parameters, next: Option<&str>) -> Markup {
    let is_first = parameters.get("cursor").is_none();
    html! {
        @if !is_first || next.is_some() {
            nav.pager aria-label="Pages of the list" {
                @if !is_first { a.button href=(parameters.without("cursor").at(page)) { "First page" } }
                @if let Some(next) = next { a.button rel="next" href=(parameters.with("cursor", next).at(page)) { "Next" } }
            }
        }
    }
}

/// Messages put commands in backticks.
pub fn message(text: &str) -> Markup {
    html! { @for (place, piece) in text.split('`').enumerate() { @if place % 2 == 1 { code { (piece) } } @else { (piece) } } }
}
