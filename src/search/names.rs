//! Recognises a query that is a note's whole title or alias, by comparing fingerprints.

use tantivy::tokenizer::TokenStream;
use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Document;
use super::tokens::{Kind, Tokens};

/// How closely a query repeats a name.
#[derive(Clone, Copy, Debug)]
pub enum Likeness {
    Verbatim,
    AnyCase,
    /// The same words, whatever the accents and the punctuation between them.
    SameWords,
}

impl Likeness {
    pub const ALL: [Self; 3] = [Self::Verbatim, Self::AnyCase, Self::SameWords];

    /// `None` where nothing of the text is left to compare.
    pub fn fingerprint(self, text: &str) -> Option<u64> {
        let text = text.trim();
        let form = match self {
            Self::Verbatim => text.to_owned(),
            Self::AnyCase if text.is_ascii() => text.to_ascii_lowercase(),
            Self::AnyCase => text.to_lowercase().nfc().collect(),
            Self::SameWords => words(text),
        };
        (!form.is_empty()).then(|| xxh3_64_with_seed(form.as_bytes(), self as u64))
    }
}

/// An alias has only the loosest fingerprint, so that it yields to another note's title.
pub fn fingerprints(document: &Document) -> impl Iterator<Item = u64> {
    let title = Likeness::ALL.map(|likeness| likeness.fingerprint(&document.title));
    let aliases = document.aliases.iter().map(|alias| Likeness::SameWords.fingerprint(alias));
    title.into_iter().chain(aliases).flatten()
}

fn words(text: &str) -> String {
    let (mut tokens, mut words) = (Tokens::new(text), String::new());
    while tokens.advance() {
        if tokens.kind() != Kind::Joiner {
            words.extend([tokens.term(), " "]);
        }
    }
    words
}
