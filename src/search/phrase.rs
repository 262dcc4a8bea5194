//! Counts where terms stand at given distances from each other in one layer.

use std::io;

use tantivy::postings::{Postings, SegmentPostings};
use tantivy::schema::IndexRecordOption;
use tantivy::{DocSet, TERMINATED};

use super::Slot;
use super::layer::{Layer, TEXT};

/// Visits each live note that has the phrase, with the number of its occurrences.
pub fn each_match(layer: &Layer, terms: &[(u32, String)], mut visit: impl FnMut(Slot, u32)) -> io::Result<()> {
    let text = &layer.fields[TEXT];
    let span = terms.last().map_or(0, |(offset, _)| *offset);
    let mut cursors = Vec::new();
    for (offset, term) in terms {
        let Some(info) = text.terms().get(term)? else {
            return Ok(());
        };
        let postings = text.read_postings_from_terminfo(&info, IndexRecordOption::WithFreqsAndPositions)?;
        // Shifted by this much, the positions of one occurrence are all equal.
        cursors.push((span - offset, postings));
    }
    cursors.sort_by_key(|(_, postings)| postings.doc_freq());
    let Some(((shift, rarest), others)) = cursors.split_first_mut() else {
        return Ok(());
    };
    let (mut ends, mut positions) = (Vec::new(), Vec::new());
    while rarest.doc() != TERMINATED {
        let doc = rarest.doc();
        let reaches = |postings: &mut SegmentPostings| postings.doc() <= doc && postings.seek(doc) == doc;
        if let Some(slot) = layer.slot(doc)
            && others.iter_mut().all(|(_, postings)| reaches(postings))
        {
            rarest.positions_with_offset(*shift, &mut ends);
            for (shift, postings) in others.iter_mut() {
                if ends.is_empty() {
                    break;
                }
                postings.positions_with_offset(*shift, &mut positions);
                ends.retain(|end| positions.binary_search(end).is_ok());
            }
            if !ends.is_empty() {
                visit(slot, ends.len() as u32);
            }
        }
        rarest.advance();
    }
    Ok(())
}
