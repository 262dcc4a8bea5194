//! Counts where terms stand at given distances from each other in one layer.

use std::io;

use indexmap::IndexMap;
use tantivy::postings::{Postings, SegmentPostings};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocSet, TERMINATED};

use super::Slot;
use super::layer::{Layer, TEXT};

/// More occurrences add nothing to a score, and each costs a step for every repeat of a term.
const MAX_COUNT: usize = 256;

/// A term, read once however often the phrase repeats it.
struct Word {
    postings: SegmentPostings,
    shifts: Vec<u32>,
    /// In the document at hand.
    positions: Vec<u32>,
}

impl Word {
    fn fits(&self, end: u32, shift: u32) -> bool {
        end.checked_sub(shift).is_some_and(|position| self.positions.binary_search(&position).is_ok())
    }
}

/// Visits each live note that has the phrase, with the number of its occurrences.
pub fn each_match(layer: &Layer, terms: &[(u32, String)], mut visit: impl FnMut(Slot, u32)) -> io::Result<()> {
    let text = &layer.fields[TEXT];
    let span = terms.last().map_or(0, |(offset, _)| *offset);
    // Shifted by these, the positions of one occurrence are all equal.
    let mut shifts = IndexMap::<&str, Vec<u32>>::new();
    terms.iter().for_each(|(offset, term)| shifts.entry(term).or_default().push(span - offset));
    let mut words = Vec::new();
    for (term, shifts) in shifts {
        let Some(info) = text.terms().get(term)? else {
            return Ok(());
        };
        let postings = text.read_postings_from_terminfo(&info, IndexRecordOption::WithFreqsAndPositions)?;
        words.push(Word { postings, shifts, positions: Vec::new() });
    }
    words.sort_by_key(|word| word.postings.doc_freq());
    let mut ends = Vec::new();
    while let Some(doc) = words.first().map(|rarest| rarest.postings.doc()).filter(|&doc| doc != TERMINATED) {
        let reaches = |word: &mut Word| word.postings.doc() <= doc && word.postings.seek(doc) == doc;
        if let Some(slot) = layer.slot(doc)
            && words[1..].iter_mut().all(reaches)
        {
            for (number, word) in words.iter_mut().enumerate() {
                word.postings.positions(&mut word.positions);
                if number == 0 {
                    ends.clear();
                    ends.extend(word.positions.iter().map(|position| position + word.shifts[0]));
                } else {
                    ends.retain(|&end| word.fits(end, word.shifts[0]));
                }
                if ends.is_empty() {
                    break;
                }
            }
            let fits_repeats =
                |&&end: &&u32| words.iter().all(|word| word.shifts[1..].iter().all(|&shift| word.fits(end, shift)));
            match ends.iter().filter(fits_repeats).take(MAX_COUNT).count() {
                0 => {}
                count => visit(slot, count as u32),
            }
        }
        words[0].postings.advance();
    }
    Ok(())
}
