//! What search knows of English: which words say little, and which are forms of one another.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashSet;
use frostem::{Algorithm, Stemmer};

/// Articles, pronouns, auxiliaries, question words, the commonest prepositions and conjunctions,
/// and the pieces that contractions fall into.
const STOP_WORDS: &str = "a about also am an and any anybody anyone anything are aren as at be \
    because been being both but by can could couldn d did didn do does doesn doing don each \
    either else for from had has have having he her here hers him his how i if in into is isn it \
    its itself just ll m may me might must my myself no nor not of on onto or our ours re s shall \
    she should shouldn so some someone something such t than that the their theirs them \
    themselves then there these they this those to too upon us ve very was wasn we were what when \
    where whether which while who whom whose why will with would wouldn you your yours";

pub fn is_stop_word(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split(' ').collect());
    WORDS.contains(word)
}

/// The words that share a stem. The index holds words as they were written, so a family is found
/// by looking through the dictionary near its stem.
pub struct Family<'a> {
    word: &'a str,
    stem: Option<Cow<'a, str>>,
}

impl<'a> Family<'a> {
    pub fn of(word: &'a str) -> Self {
        Self { word, stem: stem(word) }
    }

    /// Every member, and every longer word that begins with the word itself, begins with one of
    /// these. None of them begins with another.
    pub fn beginnings(&self) -> Vec<String> {
        // A stem may end in a letter that some members lack: happi(ness) and happy, use and
        // using, die and dying, possibl(e) and possibility.
        const RESPELLINGS: [(&str, &str); 4] = [("i", "y"), ("ie", "ying"), ("e", "ing"), ("bl", "bil")];
        let mut all = vec![self.word.to_owned()];
        if let Some(stem) = &self.stem {
            let respell = |(end, other)| Some(format!("{}{other}", stem.strip_suffix(end)?));
            all.extend(RESPELLINGS.into_iter().find_map(respell));
            all.push(stem.to_string());
        }
        all.sort_unstable();
        all.dedup_by(|longer, shorter| longer.starts_with(shorter.as_str()));
        all
    }

    pub fn has(&self, other: &str) -> bool {
        other == self.word
            || self.stem.as_ref().is_some_and(|own| may_end_in_suffix(other, own) && stem(other).as_ref() == Some(own))
    }
}

/// Spares the stemmer most words: the suffixes that it removes end in one of a few letters.
fn may_end_in_suffix(word: &str, stem: &str) -> bool {
    word == stem || word.ends_with(['s', 'd', 'g', 'y', 'e', 'l', 'n', 'r', 't', 'c', 'm', 'i'])
}

fn stem(word: &str) -> Option<Cow<'_, str>> {
    let english = word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_lowercase());
    english.then(|| Stemmer::new(Algorithm::English).stem(word))
}
