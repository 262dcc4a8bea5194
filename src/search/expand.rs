//! Finds the terms of the index that a query word stands for: by stem, by prefix or with a typo.
//! A term that only dead documents have is never returned.

use std::io;

use compact_str::CompactString;
use tantivy::Term;
use tantivy::postings::TermInfo;
use tantivy::query::FuzzyTermQuery;

use super::english::Family;
use super::layer::{Layer, TEXT, field};

const MIN_PREFIX_CHARS: usize = 3;
const MIN_TYPO_CHARS: usize = 4;
/// How many longer words a word stands for, if it is itself a word of some note and if not.
const MAX_COMPLETIONS_OF_WORD: usize = 16;
const MAX_COMPLETIONS_OF_FRAGMENT: usize = 256;

/// A term as one layer holds it. Lists of these are sorted by term, so that scores add up in the
/// same order however the notes are spread over layers.
#[derive(Clone)]
pub struct Form<'a> {
    pub term: CompactString,
    pub layer: &'a Layer,
    pub info: TermInfo,
}

#[derive(Default)]
pub struct Expansion<'a> {
    /// The word itself and its other forms.
    pub whole: Vec<Form<'a>>,
    /// Longer words that begin with it, or corrections of it.
    pub guessed: Vec<Form<'a>>,
}

impl<'a> Expansion<'a> {
    pub fn only(whole: Vec<Form<'a>>) -> Self {
        Self { whole, guessed: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.whole.is_empty() && self.guessed.is_empty()
    }
}

pub fn exact<'a>(layers: &'a [Layer], term: &str) -> io::Result<Vec<Form<'a>>> {
    let mut forms = Vec::new();
    for layer in layers {
        if let Some(info) = layer.fields[TEXT].terms().get(term)? {
            keep_live(&mut forms, layer, term.as_bytes(), &info)?;
        }
    }
    Ok(forms)
}

pub fn beginning_with<'a>(layers: &'a [Layer], beginning: &str) -> io::Result<Vec<Form<'a>>> {
    // No UTF-8 text holds this byte, so it sorts after every continuation.
    let end = [beginning.as_bytes(), &[0xFF]].concat();
    let mut forms = Vec::new();
    for layer in layers {
        let mut terms = layer.fields[TEXT].terms().range().ge(beginning).lt(&end).into_stream()?;
        while let Some((term, info)) = terms.next() {
            keep_live(&mut forms, layer, term, info)?;
        }
    }
    forms.sort_by(|left, right| left.term.cmp(&right.term));
    Ok(forms)
}

/// In prose, words are complete as they stand, so only an unknown one is taken for a prefix.
pub fn word<'a>(layers: &'a [Layer], word: &str, is_prose: bool) -> io::Result<Expansion<'a>> {
    if !is_spelled(word, MIN_PREFIX_CHARS) {
        return exact(layers, word).map(Expansion::only);
    }
    let family = Family::of(word);
    let mut near = Vec::new();
    for beginning in family.beginnings() {
        near.append(&mut beginning_with(layers, &beginning)?);
    }
    let (mut whole, mut completions) = (Vec::new(), Vec::new());
    for forms in by_term(&near) {
        if family.has(&forms[0].term) {
            whole.extend_from_slice(forms);
        } else if forms[0].term.starts_with(word) {
            completions.push(forms);
        }
    }
    completions.sort_by_key(|forms| forms[0].term.len());
    completions.truncate(match (whole.is_empty(), is_prose) {
        (true, _) => MAX_COMPLETIONS_OF_FRAGMENT,
        (false, false) => MAX_COMPLETIONS_OF_WORD,
        (false, true) => 0,
    });
    Ok(Expansion { whole, guessed: completions.concat() })
}

/// The terms that are one added, dropped, changed or swapped letter away.
pub fn corrections<'a>(layers: &'a [Layer], word: &str) -> io::Result<Vec<Form<'a>>> {
    let mut forms = Vec::new();
    if !is_spelled(word, MIN_TYPO_CHARS) {
        return Ok(forms);
    }
    let fuzzy = FuzzyTermQuery::new(Term::from_field_text(field(TEXT), word), 1, true);
    let automaton = fuzzy.automaton().map_err(io::Error::other)?;
    for layer in layers {
        let mut terms = layer.fields[TEXT].terms().search(&automaton).into_stream()?;
        while let Some((term, info)) = terms.next() {
            keep_live(&mut forms, layer, term, info)?;
        }
    }
    forms.sort_by(|left, right| left.term.cmp(&right.term));
    Ok(forms)
}

pub fn by_term<'f, 'a>(forms: &'f [Form<'a>]) -> impl Iterator<Item = &'f [Form<'a>]> {
    forms.chunk_by(|left, right| left.term == right.term)
}

/// A number or a very short word has too many neighbours that mean something else.
fn is_spelled(word: &str, min_chars: usize) -> bool {
    word.chars().count() >= min_chars && !word.chars().all(char::is_numeric)
}

fn keep_live<'a>(forms: &mut Vec<Form<'a>>, layer: &'a Layer, term: &[u8], info: &TermInfo) -> io::Result<()> {
    if layer.is_live(info)? {
        let term = CompactString::from_utf8(term).map_err(io::Error::other)?;
        forms.push(Form { term, layer, info: info.clone() });
    }
    Ok(())
}
