//! Finds notes by their words, ranked, by their meaning as well, or by an exact piece of text.

use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use regex::{Regex, RegexBuilder};
use unicode_normalization::UnicodeNormalization;

use super::meaning_index::Meaning;
use super::nearness::{Nearness, Target};
use super::note_find::{Rank, cursor_after, in_order};
use super::page::{Room, read_cursor, write_cursor};
use super::ranked_break::{self, RankedBreak};
use super::view::MatchingLine;
use super::{Client, Filter, NotePage, NoteView, Paging, State};
use crate::catalog::{Entry, Slot};
use crate::error::{Error, Kind, Result, refuse};
use crate::meaning::{fuse, is_verbatim};
use crate::note::{Text, line_end, line_start};
use crate::search::{Highlighter, Query};
use crate::spelling::cut;

pub const MAX_QUERY_CHARS: usize = 2_000;
const DEFAULT_LIMIT: usize = 10;
const MAX_MATCHING_LINES: usize = 20;
/// How much of a long line is shown on each side of a match, in bytes.
const CONTEXT: usize = 120;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SearchMode {
    /// Hybrid where that is turned on, else ranked.
    #[default]
    #[serde(skip)]
    Best,
    Ranked,
    Hybrid,
    Literal,
}

#[derive(Debug, Clone, Default)]
pub struct Search {
    pub query: String,
    pub mode: SearchMode,
    pub filter: Filter,
    pub paging: Paging,
}

impl Rank {
    pub(super) fn of_score(score: f32) -> Rank {
        Rank::highest_first(score.max(0.0).to_bits().into())
    }
}

impl Client {
    pub fn search_notes(&self, search: &Search) -> Result<NotePage> {
        if cut(&search.query, MAX_QUERY_CHARS).len() < search.query.len() {
            refuse!(InvalidArgument, "The query is over {MAX_QUERY_CHARS} characters. Keep its most telling words.");
        }
        let limit = search.paging.limit_or(DEFAULT_LIMIT)?;
        match search.mode {
            SearchMode::Ranked => self.search_ranked(search, limit, Ok(None)),
            SearchMode::Best | SearchMode::Hybrid => {
                let meaning = self.vault.meaning();
                if search.mode == SearchMode::Hybrid && matches!(meaning, Ok(None)) {
                    refuse!(
                        InvalidArgument,
                        "Search by meaning is off. To turn it on, run `notefold embed` for this vault in a terminal. \
                         Until then, use the mode ranked."
                    );
                }
                self.search_ranked(search, limit, meaning)
            }
            SearchMode::Literal => self.search_literal(search, limit),
        }
    }

    /// Whatever is wrong with the model or the vectors, the words still find notes.
    fn search_ranked(&self, search: &Search, limit: usize, meaning: Result<Option<Arc<Meaning>>>) -> Result<NotePage> {
        let target = Target::of_query(meaning, &search.query);
        let (index, state) = self.vault.searchable()?;
        let notes = state.select(&search.filter)?;
        let filter = (notes.len() < state.catalog.visible().len()).then_some(&notes);
        let mut matches =
            index.search(&Query::parse(&search.query), filter).map_err(|error| Error::io("search", &error))?;
        drop(index);
        let Nearness { notes: near, waiting, notice } = self.vault.nearness(target, &state, &notes);
        if !near.is_empty() {
            let is_verbatim = is_verbatim(&search.query);
            matches.hits = fuse(&matches.hits, |slot| is_verbatim || matches.exact.contains(slot), &near);
        }
        let after: Option<RankedBreak> = read_cursor("ranked", search.paging.cursor.as_deref())?;
        let ordered = ranked_break::following(&state.catalog, &matches.hits, after, limit + 1);
        let cursor = |rank, last: &Entry, next: &Entry| write_cursor("ranked", &RankedBreak::between(rank, last, next));
        let page = self.fill_page(&state, ordered, limit, cursor, |entry, room| {
            let closest = state.catalog.slot(&entry.path).and_then(|slot| Some(near.get(&slot)?.line));
            self.glimpse(&state, entry, room, |view, text| add_snippet(view, text, &matches.highlighter, closest))
        });
        let notice = notice.or_else(|| state.doubt(&search.filter, &notes));
        Ok(NotePage { total: matches.hits.len() as u64, waiting_for_vectors: NonZero::new(waiting), notice, ..page })
    }

    fn search_literal(&self, search: &Search, limit: usize) -> Result<NotePage> {
        let wanted = search.query.replace("\r\n", "\n");
        let forms = [wanted.nfc().collect::<String>(), wanted.nfd().collect(), wanted].map(|form| regex::escape(&form));
        let pattern = if forms[0] == forms[1] { forms[2].clone() } else { forms.join("|") };
        let pattern = RegexBuilder::new(&pattern)
            .case_insensitive(true)
            .build()
            .map_err(|_| Kind::TooLarge.because("The query is too long."))?;
        let after = read_cursor("literal", search.paging.cursor.as_deref())?;
        let state = self.vault.current()?;
        let notes = state.select(&search.filter)?;
        let has_match = |pattern: &mut Regex, entry: &Entry| {
            pattern.is_match(entry.path.as_str())
                || self.open(&state, entry).is_ok_and(|(_, text)| pattern.is_match(text.text()))
        };
        let hits = Vec::from_iter(&notes)
            .into_par_iter()
            .map_with(pattern.clone(), |pattern, slot| has_match(pattern, state.catalog.get(slot)?).then_some(slot));
        let hits: Vec<Slot> = hits.flatten_iter().collect();
        let ranked = hits.iter().map(|&slot| (Rank::highest_first(state.catalog.modified(slot)), slot));
        let ordered = in_order(&state.catalog, ranked, after.as_ref(), limit + 1);
        let page = self.fill_page(&state, ordered, limit, cursor_after("literal"), |entry, room| {
            self.glimpse(&state, entry, room, |view, text| add_matching_lines(view, text, &pattern))
        });
        Ok(NotePage { total: hits.len() as u64, notice: state.doubt(&search.filter, &notes), ..page })
    }

    /// A summary with a little of the text. `add` gives the bytes of the text that it showed in one piece.
    fn glimpse(
        &self,
        state: &State,
        entry: &Entry,
        room: &mut Room,
        add: impl Fn(&mut NoteView, &Text) -> Range<usize>,
    ) -> Option<NoteView> {
        let Ok((entry, text)) = self.open(state, entry) else {
            return Some(self.summary(state, entry)).filter(|view| room.admits(view));
        };
        let mut view = self.summary(state, &entry);
        let (seen, content) = (add(&mut view, &text), text.content_range());
        room.admits(&view).then(|| {
            let is_all = seen.start <= content.start && content.end <= seen.end;
            self.remember(|shown| shown.record(&view.id, &text, 0..if is_all { content.len() } else { 0 }, &[]));
            view
        })
    }
}

fn set_place(view: &mut NoteView, text: &Text, at: usize) {
    view.line = Some(text.lines()(at));
    view.section = text.heading_above(at).map(|heading| cut(heading.text.trim(), 200).into());
}

/// Where no word matches, it shows the passage that is closest in meaning, which starts on the line `closest`.
fn add_snippet(view: &mut NoteView, text: &Text, highlighter: &Highlighter, closest: Option<u32>) -> Range<usize> {
    let (mut snippet, Range { start: mut base, end: content_end }) =
        (highlighter.snippet(text.content()), text.content_range());
    if let Some(line) = closest.filter(|_| snippet.marks.is_empty()) {
        let (first, mut line_at) = (base, text.lines());
        let later_lines = text.content().match_indices('\n').map(|(at, _)| first + at + 1);
        base = std::iter::once(first).chain(later_lines).find(|&at| line_at(at) >= line).unwrap_or(first);
        snippet = highlighter.snippet(&text.text()[base..content_end]);
    }
    let Range { start, end } = snippet.range;
    view.snippet = Some(text.text()[base + start..base + end].into());
    view.marks = snippet
        .marks
        .iter()
        .map(|mark| mark.start.clamp(start, end) - start..mark.end.clamp(start, end) - start)
        .collect();
    set_place(view, text, base + snippet.at);
    base + start..base + end
}

fn add_matching_lines(view: &mut NoteView, text: &Text, pattern: &Regex) -> Range<usize> {
    let (all, mut line_at) = (text.text(), text.lines());
    let next = |from: usize| (from < all.len()).then(|| pattern.find_at(all, from)).flatten();
    let mut found = std::iter::successors(next(0), |last| next(line_end(all, last.end()) + 1));
    let mut lines = Vec::new();
    let mut first = 0..0;
    for hit in found.by_ref().take(MAX_MATCHING_LINES) {
        let start = line_start(all, hit.start()).max(all.floor_char_boundary(hit.start().saturating_sub(CONTEXT)));
        let end =
            line_end(all, hit.end()).min(all.floor_char_boundary(hit.end().min(hit.start() + 2 * CONTEXT) + CONTEXT));
        if lines.is_empty() {
            (view.snippet, first) = (Some(all[start..end].into()), start..end);
            view.marks = std::iter::once(hit.start() - start..hit.end().min(end) - start).collect();
            set_place(view, text, hit.start());
        }
        lines.push(MatchingLine { line: line_at(hit.start()), text: all[start..end].into() });
    }
    view.truncated |= found.next().is_some();
    view.matches = Some(lines);
    first
}
