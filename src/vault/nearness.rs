//! Tells how close notes come to a query or to another note, by the vectors that there are.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::meaning_index::{DAMAGED, Meaning, cache_error, key, mend};
use super::{State, Vault};
use crate::catalog::{Entry, Slot};
use crate::error::{Error, Result};
use crate::meaning::Closeness;

/// A vector to compare notes with.
pub(super) struct Target {
    meaning: Arc<Meaning>,
    vector: Vec<f32>,
}

/// Empty while search by meaning is off or out of order.
#[derive(Default)]
pub(super) struct Nearness {
    pub notes: HashMap<Slot, Closeness>,
    pub waiting: usize,
    pub notice: Option<String>,
}

impl Target {
    pub fn of(
        meaning: Result<Option<Arc<Meaning>>>,
        vector: impl FnOnce(&Meaning) -> Result<Option<Vec<f32>>>,
    ) -> Result<Option<Target>> {
        let Some(meaning) = meaning? else { return Ok(None) };
        Ok(vector(&meaning)?.map(|vector| Target { meaning, vector }))
    }

    pub fn of_query(meaning: Result<Option<Arc<Meaning>>>, query: &str) -> Result<Option<Target>> {
        let has_words = query.contains(|c: char| !c.is_whitespace() && !c.is_ascii_punctuation());
        let meaning = meaning.map(|meaning| meaning.filter(|_| has_words));
        Target::of(meaning, |meaning| meaning.model.embed_query(query).map(Some).map_err(mend))
    }
}

impl Meaning {
    /// `None` for one that waits or is private.
    pub fn vector_of_note(&self, entry: &Entry) -> Result<Option<Vec<f32>>> {
        Ok(self.vectors.current().map_err(cache_error)?.centre(key(entry)))
    }
}

impl Vault {
    pub(super) fn nearness(
        self: &Arc<Self>,
        target: Result<Option<Target>>,
        state: &State,
        notes: &RoaringBitmap,
    ) -> Nearness {
        let measured = target.and_then(|target| target.map(|target| self.measure(&target, state, notes)).transpose());
        let failed = |error: Error| Nearness { notice: Some(error.message), ..Nearness::default() };
        let nearness = measured.map_or_else(failed, Option::unwrap_or_default);
        // No change in the vault tells a server that it was turned on, or that the cache has gone.
        if (nearness.waiting > 0 || nearness.notice.is_some()) && self.meaning.is_served.load(Ordering::Relaxed) {
            self.embed_in_background();
        }
        nearness
    }

    fn measure(&self, Target { meaning, vector }: &Target, state: &State, notes: &RoaringBitmap) -> Result<Nearness> {
        let trouble = meaning.trouble.lock().as_ref().map(Error::to_string);
        let table = meaning.vectors.current().map_err(cache_error)?;
        let closeness = table.closeness_to(vector);
        let notice = trouble.or_else(|| table.is_damaged().then(|| DAMAGED.into()));
        let mut nearness = Nearness { notice, ..Nearness::default() };
        nearness.notes.reserve(notes.len() as usize);
        for (slot, entry) in notes.iter().filter_map(|slot| Some((slot, state.catalog.get(slot)?))) {
            match closeness(key(entry)) {
                Some(closeness) => _ = nearness.notes.insert(slot, closeness),
                None => nearness.waiting += usize::from(self.is_embeddable(entry)),
            }
        }
        Ok(nearness)
    }
}
