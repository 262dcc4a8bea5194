//! Merges the ranking by words with the ranking by meaning.
//!
//! Each note's place in a ranking is its score on a scale that ends at 1 for the best, and the two count equally.
//! Unlike a sum of reciprocal ranks, this keeps the lead of a note that is far ahead in one of them.

use foldhash::HashMap;

use crate::search::Slot;

/// Every note is somewhat close to any query, so only this many are found by meaning alone.
const MAX_BY_MEANING: usize = 50;
/// Unrelated texts come this close by chance.
const MIN_COSINE: f32 = 0.2;
/// More than a note can get from both rankings.
const LEAD: f32 = 3.0;

/// Of a note's closest passage.
#[derive(Debug, Clone, Copy)]
pub struct Closeness {
    pub cosine: f32,
    pub line: u32,
}

/// Whether a query asks for its very text: a quoted phrase, or a name such as `ERR_42` or `getUser`.
pub fn is_verbatim(query: &str) -> bool {
    let (query, quotes) = (query.trim(), ['"', '“', '”']);
    let is_phrase = query.starts_with(quotes) && query.ends_with(quotes) && query.matches(quotes).count() == 2;
    let is_telling = |(place, c): (usize, char)| c.is_ascii_digit() || c == '_' || place > 0 && c.is_uppercase();
    is_phrase || !query.contains(char::is_whitespace) && query.char_indices().any(is_telling)
}

/// Those of some notes that are hits whatever their words.
pub fn found_by_meaning<'a>(
    notes: impl Iterator<Item = (&'a Slot, &'a Closeness)>,
) -> impl Iterator<Item = (&'a Slot, &'a Closeness)> {
    let mut nearest: Vec<_> = notes.filter(|(_, closeness)| closeness.cosine >= MIN_COSINE).collect();
    if nearest.len() > MAX_BY_MEANING {
        nearest.select_nth_unstable_by(MAX_BY_MEANING, |a, b| b.1.cosine.total_cmp(&a.1.cosine).then(a.0.cmp(b.0)));
    }
    nearest.into_iter().take(MAX_BY_MEANING)
}

/// The notes found either way, with positive scores. Those that are `exact` come first, in their order by words.
pub fn fuse(
    by_words: &[(Slot, f32)],
    is_exact: impl Fn(Slot) -> bool,
    by_meaning: &HashMap<Slot, Closeness>,
) -> Vec<(Slot, f32)> {
    let ordinary = by_words.iter().filter(|(slot, _)| !is_exact(*slot));
    let best_words = ordinary.fold(f32::MIN_POSITIVE, |best, (_, score)| best.max(*score));
    let cosines = || by_meaning.values().map(|closeness| closeness.cosine);
    // Models differ in the cosine that they give to unrelated texts, so the scale starts at the least one.
    let (least, most) = (cosines().fold(1.0, f32::min), cosines().fold(MIN_COSINE, f32::max));
    let scaled = |closeness: &Closeness| (closeness.cosine - least) / (most - least).max(f32::EPSILON);

    let mut nearest: HashMap<Slot, f32> =
        found_by_meaning(by_meaning.iter()).map(|(slot, close)| (*slot, scaled(close))).collect();
    let fused = by_words.iter().map(|&(slot, score)| {
        nearest.remove(&slot);
        let words = score / best_words;
        // A note that waits for its vector has its words count for both.
        (slot, if is_exact(slot) { LEAD + score } else { words + by_meaning.get(&slot).map_or(words, scaled) })
    });
    let mut fused: Vec<_> = fused.collect();
    fused.extend(nearest);
    fused
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(by_words: &[(Slot, f32)], exact: &[Slot], cosines: &[(Slot, f32)], expected: &[Slot]) {
        let by_meaning = cosines.iter().map(|&(slot, cosine)| (slot, Closeness { cosine, line: 1 })).collect();
        let mut fused = fuse(by_words, |slot| exact.contains(&slot), &by_meaning);
        fused.sort_by(|a, b| b.1.total_cmp(&a.1));
        assert_eq!(fused.iter().map(|(slot, _)| *slot).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn both_rankings_count() {
        check(&[], &[], &[], &[]);
        check(&[], &[], &[(1, 0.3), (2, 0.6), (3, 0.1)], &[2, 1]);
        check(&[(1, 9.0), (2, 8.0)], &[], &[(1, 0.2), (2, 0.6), (3, 0.5), (4, 0.0)], &[2, 1, 3]);
        check(&[(1, 0.1), (2, 8.0)], &[1], &[(1, 0.0), (2, 0.9)], &[1, 2]);
        check(&[(1, 9.0), (2, 8.0)], &[], &[(2, 0.9), (3, 0.0)], &[1, 2]);
    }

    #[test]
    fn phrases_and_identifiers_are_verbatim() {
        for query in ["\"two words\"", "ERR42", "getUser", "max_len"] {
            assert!(is_verbatim(query), "{query}");
        }
        for query in ["Docker", "\"a\" or \"b\"", "room 101", "\"", ""] {
            assert!(!is_verbatim(query), "{query}");
        }
    }
}
