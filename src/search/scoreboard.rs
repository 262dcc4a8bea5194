//! Adds up BM25 scores, one clause at a time.

use roaring::RoaringBitmap;
use tantivy::fieldnorm::FieldNormReader;

use super::layer::{NAMES, TEXT};
use super::{Slot, TextIndex};

/// BM25's `k1`: how long repetitions keep adding to a score.
const SATURATION: f32 = 1.5;
/// BM25's `b`: how far a long text is discounted.
const LENGTH_EFFECT: f32 = 0.75;
/// A word of the title is scored once as text, and again by this much as a name.
const NAME_WEIGHT: f32 = 0.5;

#[derive(Default)]
pub struct Scoreboard {
    /// By slot: the current clause's occurrences in each field.
    counts: Vec<[f32; 2]>,
    /// The slots with any, in the order of their first.
    counted: Vec<Slot>,
    /// By slot.
    scores: Vec<f32>,
    scored: Vec<Slot>,
    /// By field and length id: the count that earns half of the highest score.
    half_counts: [Vec<f32>; 2],
    notes: usize,
}

impl Scoreboard {
    pub fn prepare(&mut self, index: &TextIndex) {
        self.counts.resize(index.length_ids.len(), [0.0; 2]);
        self.scores.resize(index.length_ids.len(), 0.0);
        self.notes = index.live();
        for field in [TEXT, NAMES] {
            let mean = index.live_tokens(field).max(1) as f32 / self.notes.max(1) as f32;
            let relative = (0..=u8::MAX).map(|id| FieldNormReader::id_to_fieldnorm(id) as f32 / mean);
            let half_count = |length| SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * length);
            self.half_counts[field] = relative.map(half_count).collect();
        }
    }

    /// How much it says of a note that it is one of `matching`.
    pub fn rarity(&self, matching: usize) -> f32 {
        ((self.notes as f32 + 1.0) / (matching as f32 + 0.5)).ln()
    }

    pub fn count(&mut self, slot: Slot, field: usize, occurrences: f32) {
        let counts = &mut self.counts[slot as usize];
        if counts[TEXT] + counts[NAMES] == 0.0 {
            self.counted.push(slot);
        }
        counts[field] += occurrences;
    }

    /// The notes that the current clause has matched so far.
    pub fn counted(&self) -> &[Slot] {
        &self.counted
    }

    pub fn has_score(&self, slot: Slot) -> bool {
        self.scores[slot as usize] > 0.0
    }

    /// Turns the counts of the notes from `first` on in [`Self::counted`] into scores.
    pub fn settle(&mut self, index: &TextIndex, first: usize, weight: f32) {
        for slot in self.counted.drain(first..) {
            let counts = std::mem::take(&mut self.counts[slot as usize]);
            let lengths = index.length_ids[slot as usize];
            let saturated =
                |field: usize| counts[field] / (counts[field] + self.half_counts[field][usize::from(lengths[field])]);
            let score = weight * (saturated(TEXT) + NAME_WEIGHT * saturated(NAMES));
            add(&mut self.scores, &mut self.scored, slot, score);
        }
    }

    /// Raises each note by a number of steps, where one step is more than any score so far.
    pub fn promote(&mut self, promotions: &[(Slot, u8)]) {
        if promotions.is_empty() {
            return;
        }
        let step = 1.0 + self.scored.iter().map(|&slot| self.scores[slot as usize]).fold(0.0, f32::max);
        for &(slot, steps) in promotions {
            add(&mut self.scores, &mut self.scored, slot, step * f32::from(steps));
        }
    }

    /// Empties the board.
    pub fn take_hits(&mut self, filter: Option<&RoaringBitmap>) -> Vec<(Slot, f32)> {
        let take = |slot| (slot, std::mem::take(&mut self.scores[slot as usize]));
        let mut hits: Vec<_> = self.scored.drain(..).map(take).collect();
        if let Some(filter) = filter {
            hits.retain(|&(slot, _)| filter.contains(slot));
        }
        hits
    }
}

fn add(scores: &mut [f32], scored: &mut Vec<Slot>, slot: Slot, score: f32) {
    let total = &mut scores[slot as usize];
    if *total == 0.0 && score > 0.0 {
        scored.push(slot);
    }
    *total += score;
}
