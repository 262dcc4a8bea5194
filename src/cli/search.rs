//! `notefold search`.

use clap::Args;

use super::context::Context;
use super::filter_flags::{FilterFlags, PagingFlags};
use super::input::not_a_flag;
use super::terminal::{self, FAINT, Line, NOTICE, PATH, PLAIN, STRONG};
use super::wording;
use crate::error::Result;
use crate::vault::{self, NoteView, SearchMode};

#[derive(Args)]
pub(super) struct Search {
    /// Words or a whole question. "Double quotes" make a phrase
    #[arg(allow_hyphen_values = true, value_parser = not_a_flag)]
    query: String,
    /// More of them
    #[arg(value_name = "WORDS")]
    more: Vec<String>,
    /// Find this exact text, in any letter case, and list the lines that have it
    #[arg(long, short)]
    literal: bool,
    #[command(flatten)]
    filter: FilterFlags,
    #[command(flatten)]
    paging: PagingFlags,
}

impl Search {
    pub fn run(self, context: &Context) -> Result<()> {
        let search = vault::Search {
            query: [&[self.query][..], &self.more].concat().join(" "),
            mode: if self.literal { SearchMode::Literal } else { SearchMode::Best },
            filter: self.filter.into(),
            paging: self.paging.into(),
        };
        let page = context.work(|client| client.search_notes(&search))?;
        let width = terminal::width();
        context.report(&page, |page| page.notes.iter().flat_map(|note| lines(note, width)).collect())?;
        // A program that reads the lines must not take ten notes for all of them either.
        if page.next_cursor.is_some() && width.is_none() && !context.json {
            terminal::remark(wording::page_size(&page));
        }
        page.caveats().filter(|_| !context.json).for_each(terminal::remark);
        context.hint(wording::page_size(&page));
        Ok(())
    }
}

/// Under a heading on a terminal, and in a pipe as `path:line: text`.
fn lines(note: &NoteView, width: Option<usize>) -> Vec<Line> {
    let more = note.matches.iter().flatten().skip(1).map(|found| (found.line, Line::of(PLAIN, squeezed(&found.text))));
    let hits = std::iter::once((note.line.unwrap_or(1), marked_snippet(note))).chain(more);
    let Some(width) = width else {
        return hits
            .map(|(line, text)| Line::of(PATH, &note.path).and(PLAIN, format_args!(":{line}: ")).then(text))
            .collect();
    };
    let places =
        [wording::telling_title(note), note.section.as_deref().filter(|name| *name != note.title).unwrap_or("")];
    let places: Vec<&str> = places.into_iter().filter(|place| !place.is_empty()).collect();
    let heading = Line::of(PATH, &note.path).and(FAINT, format_args!("  {}", places.join(" > ")));
    let hits = hits.filter(|(_, text)| text.width() > 0);
    let hits = hits.flat_map(|(line, text)| {
        let margins = std::iter::once(line.to_string()).chain(std::iter::repeat(String::new()));
        let rows = text.wrapped(width.saturating_sub(7)).into_iter().zip(margins);
        rows.map(|(row, margin)| Line::of(FAINT, format_args!("{margin:>5}  ")).then(row))
    });
    std::iter::once(heading).chain(hits).chain([Line::default()]).collect()
}

fn marked_snippet(note: &NoteView) -> Line {
    let snippet = note.snippet.as_deref().unwrap_or_default();
    let (mut line, mut copied) = (Line::default(), 0);
    for mark in &note.marks {
        let Some((before, word)) = snippet.get(copied..mark.start).zip(snippet.get(mark.clone())) else { continue };
        line = line.and(PLAIN, squeezed(before)).and(NOTICE.effects(STRONG.get_effects()), squeezed(word));
        copied = mark.end;
    }
    line.and(PLAIN, squeezed(&snippet[copied..]))
}

/// With one space for each run of white space.
fn squeezed(text: &str) -> String {
    let mut chars: Vec<char> = text.chars().map(|c| if c.is_ascii_whitespace() { ' ' } else { c }).collect();
    chars.dedup_by(|a, b| *a == ' ' && *b == ' ');
    chars.into_iter().collect()
}
