//! Picks the passage of a note that shows best why it matched.

use std::collections::VecDeque;
use std::ops::Range;

use compact_str::CompactString;
use foldhash::HashMap;
use tantivy::tokenizer::TokenStream;

use super::query::Phrase;
use super::tokens::{Kind, Tokens};

const SNIPPET_CHARS: usize = 200;
/// The matches of a passage lie within this many bytes, which leaves room around them.
const WINDOW_BYTES: usize = 170;
/// How far an edge may move to avoid cutting a word.
const MAX_TRIM_BYTES: usize = 20;
/// A longer body is read in blocks of about this size, so that most can be skipped.
const BLOCK_BYTES: usize = 16 << 10;
/// Past this many terms, reading a block is quicker than looking for each.
const MAX_TERMS_TRIED: usize = 48;

/// A passage of a body. All offsets are bytes of that body, between characters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Snippet {
    pub range: Range<usize>,
    /// Where its first match begins, or where it begins itself if it has none.
    pub at: usize,
    /// The matched words within `range`, in order and apart from each other.
    pub marks: Vec<Range<usize>>,
}

/// Knows the words that a search matched, and finds them again in a body.
#[derive(Default)]
pub struct Highlighter {
    /// By clause.
    worths: Vec<f32>,
    /// Each term of interest, with the clauses that it completes.
    terms: HashMap<CompactString, Vec<Ending>>,
    /// Clauses that end in a character of an unspaced script, wherever in a run that stands.
    open_ends: Vec<(String, Ending)>,
    /// A bit for the [`shape`] of each term, which spares most tokens a look into `terms`.
    shapes: [u64; 32],
}

struct Ending {
    clause: usize,
    /// The terms that must come before, and by how many positions.
    before: Vec<(u32, String)>,
}

#[derive(Clone)]
struct Found {
    clause: usize,
    range: Range<usize>,
}

/// A token that may turn out to be part of a phrase.
struct Seen<'a> {
    position: u32,
    term: &'a str,
    start: usize,
}

impl Highlighter {
    pub(super) fn add_word<'a>(&mut self, forms: impl Iterator<Item = &'a str>, worth: f32) {
        let Some(clause) = self.add_clause(worth) else {
            return;
        };
        for form in forms {
            let endings = self.watch(form);
            if endings.last().is_none_or(|ending| ending.clause != clause) {
                endings.push(Ending { clause, before: Vec::new() });
            }
        }
    }

    pub(super) fn add_phrase(&mut self, phrase: &Phrase, worth: f32) {
        let Some(((span, last), head)) = phrase.terms.split_last() else {
            return;
        };
        let Some(clause) = self.add_clause(worth) else {
            return;
        };
        let mut before = Vec::new();
        for (offset, term) in head {
            self.watch(term);
            before.push((span - offset, term.clone()));
        }
        if phrase.open_ended {
            self.open_ends.push((last.clone(), Ending { clause, before }));
        } else {
            self.watch(last).push(Ending { clause, before });
        }
    }

    /// A clause that no note has is left out, so that a passage can have all the others.
    fn add_clause(&mut self, worth: f32) -> Option<usize> {
        (worth > 0.0).then(|| {
            self.worths.push(worth);
            self.worths.len() - 1
        })
    }

    fn watch(&mut self, term: &str) -> &mut Vec<Ending> {
        let (index, bit) = shape(term);
        self.shapes[index] |= bit;
        self.terms.entry(term.into()).or_default()
    }

    /// The first passage with the most telling set of matches, or else the start of the body.
    pub fn snippet(&self, body: &str) -> Snippet {
        let mut window = Window::new(&self.worths);
        let mut start = 0;
        while start < body.len() && !window.is_finished(start) {
            let end = block_end(body, start);
            if body.len() <= BLOCK_BYTES || self.may_improve(&body[start..end], &window) {
                self.scan(&body[start..end], start, &mut window);
            }
            start = end;
        }
        cut(body, window.best.into_iter().map(|found| found.range).collect())
    }

    /// A better passage must have a clause that the best one lacks. Looking for the terms of those
    /// is far quicker than cutting a block into tokens, but only ASCII is sure to look like its terms.
    fn may_improve(&self, block: &str, window: &Window) -> bool {
        if !block.is_ascii() {
            return true;
        }
        let lacking = |ending: &Ending| window.best.iter().all(|found| found.clause != ending.clause);
        let wanted = self.terms.iter().filter(|(_, endings)| endings.iter().any(lacking));
        let block = block.to_ascii_lowercase();
        wanted.enumerate().any(|(tried, (term, _))| {
            tried == MAX_TERMS_TRIED || memchr::memmem::find(block.as_bytes(), term.as_bytes()).is_some()
        })
    }

    fn scan(&self, block: &str, base: usize, window: &mut Window) {
        let (mut tokens, mut seen) = (Tokens::new(block), Vec::new());
        while tokens.advance() && !window.is_finished(base + tokens.range().start) {
            let (term, position, range) = (tokens.term(), tokens.position(), tokens.range());
            let mut complete = |ending: &Ending, seen: &[Seen], end: usize| {
                if let Some(start) = ending.start(seen, position, range.start) {
                    window.push(Found { clause: ending.clause, range: base + start..base + end });
                }
            };
            if matches!(tokens.kind(), Kind::Pair | Kind::Character) {
                for (character, ending) in &self.open_ends {
                    if term.starts_with(character) {
                        complete(ending, &seen, block.ceil_char_boundary(range.start + character.len()));
                    }
                }
            }
            let (index, bit) = shape(term);
            if self.shapes[index] & bit != 0
                && let Some((term, endings)) = self.terms.get_key_value(term)
            {
                endings.iter().for_each(|ending| complete(ending, &seen, range.end));
                seen.push(Seen { position, term, start: range.start });
            }
        }
    }
}

impl Ending {
    /// Where the clause begins, if the terms before its last are all there.
    fn start(&self, seen: &[Seen], position: u32, last_start: usize) -> Option<usize> {
        self.before.iter().try_fold(last_start, |start, (distance, term)| {
            let wanted = position.checked_sub(*distance)?;
            let mut recent = seen.iter().rev().take_while(|seen| seen.position >= wanted);
            let found = recent.find(|seen| seen.position == wanted && seen.term == term)?;
            Some(start.min(found.start))
        })
    }
}

/// Slides over the matches and remembers where the distinct clauses in it were worth the most.
struct Window<'a> {
    worths: &'a [f32],
    matches: VecDeque<Found>,
    /// By clause: how many of `matches` are of it.
    counts: Vec<u32>,
    best: Vec<Found>,
    best_worth: f32,
    /// Once the best passage has every clause, only the rest of its own matches are of interest.
    stop_at: usize,
}

impl<'a> Window<'a> {
    fn new(worths: &'a [f32]) -> Self {
        Self {
            worths,
            matches: VecDeque::new(),
            counts: vec![0; worths.len()],
            best: Vec::new(),
            best_worth: 0.0,
            stop_at: if worths.is_empty() { 0 } else { usize::MAX },
        }
    }

    fn is_finished(&self, at: usize) -> bool {
        at >= self.stop_at
    }

    fn push(&mut self, found: Found) {
        let end = found.range.end;
        while let Some(old) = self.matches.pop_front_if(|old| end > old.range.start + WINDOW_BYTES) {
            self.counts[old.clause] -= 1;
        }
        self.counts[found.clause] += 1;
        self.matches.push_back(found.clone());
        let present = self.worths.iter().zip(&self.counts).filter(|(_, count)| **count > 0);
        let worth: f32 = present.map(|(worth, _)| worth).sum();
        if worth > self.best_worth {
            self.best_worth = worth;
            self.best = self.matches.iter().cloned().collect();
            if !self.counts.contains(&0) {
                self.stop_at = end + SNIPPET_CHARS;
            }
        } else if self.best.first().is_some_and(|first| end <= first.range.start + SNIPPET_CHARS) {
            self.best.push(found);
        }
    }
}

/// A place in a table of bits, from a term's first byte and length.
fn shape(term: &str) -> (usize, u64) {
    (usize::from(term.bytes().next().unwrap_or(0)) % 32, 1 << (term.len() % 64))
}

/// Blocks end at line ends, so that none cuts a word and few cut a phrase.
fn block_end(body: &str, start: usize) -> usize {
    let from = body.len().min(start + BLOCK_BYTES);
    memchr::memchr(b'\n', &body.as_bytes()[from..]).map_or(body.len(), |offset| from + offset + 1)
}

/// Widens the matches to a passage, which begins no earlier than the line of the first.
fn cut(body: &str, mut matches: Vec<Range<usize>>) -> Snippet {
    matches.sort_unstable_by_key(|range| range.start);
    let at = matches.first().map_or(body.len() - body.trim_start().len(), |first| first.start);
    let last = matches.iter().map(|range| range.end).max().unwrap_or(at);
    let lead = SNIPPET_CHARS.saturating_sub(body[at..last].chars().count()) / 3;
    let mut start = body[..at].char_indices().rev().take(lead).last().map_or(at, |(start, _)| start);
    if let Some(line_end) = body[start..at].rfind('\n') {
        start += line_end + 1;
    } else if start > 0 {
        start += body[start..at].find(' ').filter(|&cut| cut < MAX_TRIM_BYTES).map_or(0, |cut| cut + 1);
    }
    let mut end = body[start..].char_indices().nth(SNIPPET_CHARS).map_or(body.len(), |(end, _)| start + end);
    if end < body.len() && last < end {
        let space = body[last..end].rfind([' ', '\n']).map(|offset| last + offset);
        end = space.filter(|space| end - space < MAX_TRIM_BYTES).unwrap_or(end);
    }
    let end = (start + body[start..end].trim_end().len()).max(at);
    let mut marks = Vec::<Range<usize>>::new();
    for found in matches.into_iter().filter(|found| found.start < end) {
        match marks.last_mut() {
            Some(mark) if found.start <= mark.end => mark.end = mark.end.max(found.end.min(end)),
            _ => marks.push(found.start..found.end.min(end)),
        }
    }
    Snippet { range: start..end, at, marks }
}
