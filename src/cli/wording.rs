//! The pieces that several commands print alike.

use jiff::tz::TimeZone;

use super::terminal::{BAD, FAINT, GOOD, Line, NOTICE, PATH, PLAIN, STRONG};
use crate::error::Problem;
use crate::note::Moment;
use crate::spelling::counted;
use crate::vault::{NotePage, NoteView, TagValue};

pub(super) fn local_day(moment: Moment) -> String {
    TimeZone::system().to_datetime(moment.at).date().to_string()
}

pub(super) fn local_time(moment: Moment) -> String {
    TimeZone::system().to_datetime(moment.at).strftime("%Y-%m-%d %H:%M").to_string()
}

/// The dimensions that a note has values of, each with those values.
pub(super) fn tags(note: &NoteView) -> impl Iterator<Item = (&str, String)> {
    let joined = note.tags.iter().map(|(name, value)| match value {
        TagValue::One(value) => (name.as_str(), value.to_string()),
        TagValue::Many(values) => (name.as_str(), values.join(", ")),
    });
    joined.filter(|(_, values)| !values.is_empty())
}

/// A note's title, unless its file name says the same.
pub(super) fn telling_title(note: &NoteView) -> &str {
    if note.title == note.path.stem() { "" } else { &note.title }
}

pub(super) fn page_size(page: &NotePage) -> String {
    match page.notes.len() {
        0 => "No note matches.".into(),
        shown if page.next_cursor.is_some() => {
            format!("{shown} of {}. --limit shows more.", counted(page.total, "note"))
        }
        shown => counted(shown, "note"),
    }
}

/// In the form that editors jump from.
pub(super) fn problem(path: impl std::fmt::Display, Problem { line, message }: &Problem) -> Line {
    Line::of(PATH, path).and(FAINT, ':').and(NOTICE, line).and(FAINT, ": ").and(PLAIN, message)
}

pub(super) fn diff(diff: &str) -> Vec<Line> {
    let style = |line: &str| match line.as_bytes() {
        [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', b' ', ..] => STRONG,
        [b'+', ..] => GOOD,
        [b'-', ..] => BAD,
        [b'@', ..] => PATH,
        _ => PLAIN,
    };
    diff.lines().map(|line| Line::block(style(line), line)).collect()
}
