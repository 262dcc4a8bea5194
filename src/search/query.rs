//! Reads a query into clauses. Any text is a query.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use tantivy::tokenizer::TokenStream;

use super::english::is_stop_word;
use super::names::Likeness;
use super::tokens::{Kind, Tokens};

/// With more words than this a query is prose, not a choice of keywords.
const MAX_KEYWORDS: usize = 6;
/// A longer run of joined tokens is a sentence without spaces, or an address.
const MAX_COMPOUND_TOKENS: usize = 12;
/// Each costs a walk through positions.
const MAX_PAIRS: usize = 16;
const STOP_WORD_WEIGHT: f32 = 0.2;
/// Writers hyphenate the same words or not as they please, so a hyphen is weak evidence.
const HYPHENATED_WEIGHT: f32 = 0.1;

/// Terms that must lie at these distances from the first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Phrase {
    pub terms: Vec<(u32, String)>,
    /// The last term is one character of an unspaced script, which may begin a longer token.
    pub open_ended: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Clause {
    /// Matches by stem and by prefix, or else with a typo.
    Word(String),
    Exact(Phrase),
}

/// A parsed search query.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Each with its weight, which grows with every repetition.
    pub(super) clauses: IndexMap<Clause, f32>,
    /// These order the notes that the clauses found, and find none themselves.
    pub(super) stop_words: IndexMap<String, f32>,
    /// Neighbouring words of the query. They too only order the notes, by lifting those that have them side by side.
    pub(super) pairs: IndexSet<Phrase>,
    pub(super) names: Vec<(Likeness, u64)>,
    /// The clause that is the whole query, if that is a single compound such as `src/main.rs`.
    pub(super) compound: Option<Clause>,
    pub(super) is_prose: bool,
}

struct Piece {
    term: String,
    kind: Kind,
    position: u32,
    range: Range<usize>,
    /// Written as `IT`, `WHO` or the `D` of a vitamin, which are not the stop words that they fold to.
    is_acronym: bool,
}

impl Piece {
    fn is_punctuation(&self) -> bool {
        matches!(self.kind, Kind::Joiner | Kind::Suffix)
    }
}

impl Query {
    /// Never fails: whatever is not a word or a pair of quotes only separates words.
    pub fn parse(text: &str) -> Self {
        let parts: Vec<&str> = text.split(['"', '“', '”']).collect();
        let (mut loose, mut quoted) = (Vec::new(), Vec::new());
        for (number, part) in parts.iter().enumerate() {
            let is_quoted = number % 2 == 1 && number + 1 < parts.len();
            if is_quoted { &mut quoted } else { &mut loose }.push(pieces(part));
        }
        let words = loose.iter().flatten().filter(|piece| !piece.is_punctuation()).count();
        let name = |likeness: Likeness| Some((likeness, likeness.fingerprint(text)?));
        let mut query = Self {
            names: Likeness::ALL.into_iter().filter_map(name).collect(),
            is_prose: words > MAX_KEYWORDS,
            ..Self::default()
        };
        for pieces in quoted.iter().filter(|pieces| !pieces.is_empty()) {
            query.add(exact(pieces), 1.0);
        }
        let nothing_quoted = query.clauses.is_empty();
        if query.is_prose {
            // Prose quotes what somebody said, and those words are part of its subject.
            loose.append(&mut quoted);
        }
        let touching = |left: &Piece, right: &Piece| right.range.start <= left.range.end;
        let runs: Vec<_> = loose.iter().flat_map(|pieces| pieces.chunk_by(touching)).collect();
        for run in &runs {
            query.add_run(run, nothing_quoted && runs.len() == 1);
        }
        let is_telling = |piece: &Piece| piece.kind == Kind::Word && !is_stop_word(&piece.term);
        let pairs = loose.iter().flat_map(|pieces| pieces.windows(2)).filter(|pair| pair.iter().all(is_telling));
        query.pairs = pairs.map(phrase).take(MAX_PAIRS).collect();
        if query.clauses.is_empty() {
            for (word, weight) in std::mem::take(&mut query.stop_words) {
                query.add(Clause::Word(word), weight / STOP_WORD_WEIGHT);
            }
        } else if query.is_prose {
            query.stop_words.clear();
        }
        query
    }

    fn add(&mut self, clause: Clause, weight: f32) {
        *self.clauses.entry(clause).or_default() += weight;
    }

    /// Adds tokens that touch each other, one by one and as a whole.
    fn add_run(&mut self, run: &[Piece], is_whole_query: bool) {
        for piece in run.iter().filter(|piece| !piece.is_punctuation()) {
            let term = piece.term.clone();
            if piece.kind != Kind::Word {
                self.add(exact(std::slice::from_ref(piece)), 1.0);
            } else if is_stop_word(&term) && !piece.is_acronym && !is_whole_query {
                *self.stop_words.entry(term).or_default() += STOP_WORD_WEIGHT;
            } else {
                self.add(Clause::Word(term), 1.0);
            }
        }
        if run.len() > 1 && (is_whole_query || run.len() <= MAX_COMPOUND_TOKENS) {
            let hyphenated = run.iter().all(|piece| piece.kind == Kind::Word || piece.term == "-");
            self.add(exact(run), if hyphenated { HYPHENATED_WEIGHT } else { 1.0 });
            self.compound = is_whole_query.then(|| exact(run));
        }
    }
}

fn pieces(text: &str) -> Vec<Piece> {
    let (mut tokens, mut pieces) = (Tokens::new(text), Vec::<Piece>::new());
    while tokens.advance() {
        let (kind, range) = (tokens.kind(), tokens.range());
        // The pair before it holds this character, and in a note the run may go on.
        if kind == Kind::Character && pieces.last().is_some_and(|last| last.range.end == range.end) {
            continue;
        }
        let written = &text[range.clone()];
        let is_acronym = written.bytes().all(|byte| byte.is_ascii_uppercase())
            && !matches!(written, "AND" | "OR" | "NOT" | "I")
            && (written != "A" || text[..range.start].trim_end().ends_with(char::is_alphanumeric));
        let (term, position) = (tokens.term().to_owned(), tokens.position());
        pieces.push(Piece { term, kind, position, range, is_acronym });
    }
    pieces
}

fn exact(pieces: &[Piece]) -> Clause {
    Clause::Exact(phrase(pieces))
}

fn phrase(pieces: &[Piece]) -> Phrase {
    let first = pieces.first().map_or(0, |piece| piece.position);
    Phrase {
        terms: pieces.iter().map(|piece| (piece.position - first, piece.term.clone())).collect(),
        open_ended: pieces.last().is_some_and(|piece| piece.kind == Kind::Character),
    }
}
