//! Answers a query: which notes each clause matches, and what that is worth.

use std::io;

use compact_str::CompactString;
use foldhash::HashMap;
use roaring::RoaringBitmap;
use tantivy::tokenizer::TokenStream;

use super::english::is_stop_word;
use super::expand::{self, Expansion, Form};
use super::layer::{NAMES, TEXT};
use super::names::Likeness;
use super::query::{Clause, Phrase};
use super::scoreboard::Scoreboard;
use super::tokens::{Kind, Tokens};
use super::{Document, Highlighter, Matches, Query, Slot, TextIndex, phrase};

/// What a completion or a correction is worth beside the word itself.
const GUESS_WEIGHT: f32 = 0.4;
/// What an occurrence of another form counts for, so that the form asked for wins a tie.
const OTHER_FORM_COUNT: f32 = 0.9;
/// What two words side by side add to their own scores.
const PAIR_WEIGHT: f32 = 0.25;
/// Looking for a typo walks much of the dictionary, so a query gets only so many tries.
const MAX_CORRECTED_WORDS: usize = 16;
/// Of a document, its first tokens are read, the most frequent of them weighed, and the most
/// telling of those searched for.
const SIMILAR_TOKENS_READ: usize = 20_000;
const SIMILAR_TERMS_WEIGHED: usize = 300;
const SIMILAR_TERMS_USED: usize = 30;

/// The exact text of a compound outranks a title that merely has its words, but not the title
/// that is that text.
const COMPOUND_STEPS: u8 = 2;

fn steps(likeness: Likeness) -> u8 {
    match likeness {
        Likeness::AnyCase => 4,
        Likeness::Verbatim | Likeness::SameWords => 1,
    }
}

impl TextIndex {
    /// Every live match within `filter`. The filter has no effect on scores.
    pub fn search(&self, query: &Query, filter: Option<&RoaringBitmap>) -> io::Result<Matches> {
        let mut ranking = Ranking::new(self);
        let mut highlighter = Highlighter::default();
        let mut promotions = Vec::new();
        let mut corrections_left = MAX_CORRECTED_WORDS;
        for (clause, &weight) in &query.clauses {
            match clause {
                Clause::Word(word) => {
                    let mut expansion = expand::word(&self.layers, word, query.is_prose)?;
                    if expansion.is_empty() && corrections_left > 0 {
                        corrections_left -= 1;
                        expansion.guessed = expand::corrections(&self.layers, word)?;
                    }
                    let worth = ranking.score_word(word, &expansion, weight)?;
                    let forms = expansion.whole.iter().chain(&expansion.guessed);
                    highlighter.add_word(forms.map(|form| form.term.as_str()), worth);
                }
                Clause::Exact(phrase) => {
                    ranking.count_phrase(phrase)?;
                    if query.compound.as_ref() == Some(clause) {
                        let matched = ranking.board.counted().iter();
                        promotions.extend(matched.map(|&slot| (slot, COMPOUND_STEPS)));
                    }
                    highlighter.add_phrase(phrase, ranking.settle(0, weight));
                }
            }
        }
        for pair in &query.pairs {
            ranking.count_phrase(pair)?;
            ranking.settle(0, PAIR_WEIGHT);
        }
        for (word, &weight) in &query.stop_words {
            ranking.score_stop_word(word, weight)?;
        }
        for &(likeness, fingerprint) in &query.names {
            let named = self.layers.iter().flat_map(|layer| layer.named(fingerprint));
            promotions.extend(named.map(|slot| (slot, steps(likeness))));
        }
        ranking.board.promote(&promotions);
        let exact = promotions.iter().map(|(slot, _)| slot).collect();
        Ok(Matches { hits: ranking.finish(filter), exact, highlighter })
    }

    /// The live notes most like `document`, best first. If it is indexed, it is among them.
    pub fn similar(&self, document: &Document, limit: usize) -> io::Result<Vec<(Slot, f32)>> {
        let mut ranking = Ranking::new(self);
        let mut telling = Vec::new();
        for (term, count) in frequent_terms(document) {
            let forms = expand::exact(&self.layers, &term)?;
            let (notes, weight) = (live_count(&forms)?, 1.0 + (count as f32).ln());
            // A word of one note alone is usually this note's own, and would only use up a place.
            let worth = if notes > 1 { weight * ranking.board.rarity(notes) } else { 0.0 };
            if notes > 0 {
                telling.push((worth, weight, term, forms));
            }
        }
        telling.sort_by(|left, right| right.0.total_cmp(&left.0));
        for (_, weight, term, forms) in telling.into_iter().take(SIMILAR_TERMS_USED) {
            ranking.score_word(&term, &Expansion::only(forms), weight)?;
        }
        let mut hits = ranking.finish(None);
        hits.sort_unstable_by(|left, right| right.1.total_cmp(&left.1).then(left.0.cmp(&right.0)));
        hits.truncate(limit);
        Ok(hits)
    }
}

struct Ranking<'a> {
    index: &'a TextIndex,
    board: Scoreboard,
}

impl<'a> Ranking<'a> {
    fn new(index: &'a TextIndex) -> Self {
        let mut board = std::mem::take(&mut *index.spare_board.lock());
        board.prepare(index);
        Self { index, board }
    }

    fn finish(mut self, filter: Option<&RoaringBitmap>) -> Vec<(Slot, f32)> {
        let hits = self.board.take_hits(filter);
        *self.index.spare_board.lock() = self.board;
        hits
    }

    /// Scores the counted notes from `first` on, and returns what a match was worth.
    fn settle(&mut self, first: usize, weight: f32) -> f32 {
        let matching = self.board.counted().len();
        let worth = if matching > first { weight * self.board.rarity(matching) } else { 0.0 };
        self.board.settle(self.index, first, worth);
        worth
    }

    fn count_form(&mut self, form: &Form, each: f32) -> io::Result<()> {
        let name = form.layer.fields[NAMES].terms().get(&form.term)?;
        for (field, info) in [(TEXT, Some(&form.info)), (NAMES, name.as_ref())] {
            let Some(info) = info else { continue };
            let count = |slot, count| self.board.count(slot, field, each * count as f32);
            form.layer.each_posting(field, info, count)?;
        }
        Ok(())
    }

    /// All forms count as one term, so a rare form of a common word is not taken for a rare word.
    fn score_word(&mut self, word: &str, expansion: &Expansion, weight: f32) -> io::Result<f32> {
        for form in &expansion.whole {
            self.count_form(form, if form.term == word { 1.0 } else { OTHER_FORM_COUNT })?;
        }
        let certain = self.board.counted().len();
        for form in &expansion.guessed {
            self.count_form(form, GUESS_WEIGHT)?;
        }
        // Where the word itself is unknown, the guesses are all there is to go on.
        let guess_weight = if certain == 0 { weight } else { weight * GUESS_WEIGHT };
        let guessed = self.settle(certain, guess_weight);
        Ok(self.settle(0, weight).max(guessed))
    }

    fn score_stop_word(&mut self, word: &str, weight: f32) -> io::Result<()> {
        let mut notes = 0;
        for form in expand::exact(&self.index.layers, word)? {
            form.layer.each_posting(TEXT, &form.info, |slot, count| {
                notes += 1;
                if self.board.has_score(slot) {
                    self.board.count(slot, TEXT, count as f32);
                }
            })?;
        }
        self.board.settle(self.index, 0, weight * self.board.rarity(notes));
        Ok(())
    }

    fn count_phrase(&mut self, phrase: &Phrase) -> io::Result<()> {
        let Some(((offset, last), head)) = phrase.terms.split_last() else {
            return Ok(());
        };
        let find = if phrase.open_ended { expand::beginning_with } else { expand::exact };
        for form in find(&self.index.layers, last)? {
            if head.is_empty() {
                self.count_form(&form, 1.0)?;
            } else {
                let terms = [head, &[(*offset, form.term.to_string())]].concat();
                let count = |slot, count| self.board.count(slot, TEXT, count as f32);
                phrase::each_match(form.layer, &terms, count)?;
            }
        }
        Ok(())
    }
}

fn live_count(forms: &[Form]) -> io::Result<usize> {
    forms.iter().map(|form| form.layer.live_count(&form.info)).sum()
}

fn frequent_terms(document: &Document) -> Vec<(CompactString, u32)> {
    let mut counts = HashMap::<CompactString, u32>::default();
    let mut left = SIMILAR_TOKENS_READ;
    for mut tokens in document.texts().map(|text| Tokens::new(text)) {
        while left > 0 && tokens.advance() {
            left -= 1;
            if matches!(tokens.kind(), Kind::Word | Kind::Pair) && !is_stop_word(tokens.term()) {
                *counts.entry(tokens.term().into()).or_default() += 1;
            }
        }
    }
    let mut terms: Vec<_> = counts.into_iter().collect();
    terms.sort_unstable_by(|left, right| right.1.cmp(&left.1).then_with(|| left.0.cmp(&right.0)));
    terms.truncate(SIMILAR_TERMS_WEIGHED);
    terms
}
