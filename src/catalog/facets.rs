//! Which notes have which value, for one dimension or for hashtags.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Bound;

use compact_str::CompactString;
use roaring::RoaringBitmap;

use super::Slot;
use crate::spelling::fold;

#[derive(Default)]
pub struct Facets(BTreeMap<CompactString, Facet>);

#[derive(Default)]
struct Facet {
    notes: RoaringBitmap,
    /// How often each spelling is used, since `Rust` and `rust` are one value.
    spellings: BTreeMap<CompactString, u32>,
}

impl Facets {
    pub(super) fn insert(&mut self, value: &str, slot: Slot) {
        let facet = self.0.entry(fold(value).into()).or_default();
        facet.notes.insert(slot);
        *facet.spellings.entry(value.into()).or_default() += 1;
    }

    pub(super) fn remove(&mut self, value: &str, slot: Slot) {
        let key = fold(value);
        let Some(facet) = self.0.get_mut(&*key) else { return };
        facet.notes.remove(slot);
        if let Some(uses) = facet.spellings.get_mut(value) {
            *uses -= 1;
        }
        if facet.notes.is_empty() {
            self.0.remove(&*key);
        }
    }

    pub fn notes_with(&self, value: &str) -> Option<&RoaringBitmap> {
        self.0.get(&*fold(value)).map(|facet| &facet.notes)
    }

    /// The notes with `a`, `a/b` or anything else below `a`.
    pub fn notes_at_or_below(&self, value: &str) -> RoaringBitmap {
        let prefix = format!("{}/", fold(value));
        let below = self
            .0
            .range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded))
            .take_while(|(key, _)| key.starts_with(&prefix));
        below
            .map(|(_, facet)| &facet.notes)
            .chain(self.notes_with(value))
            .fold(RoaringBitmap::new(), |all, notes| all | notes)
    }

    /// Each value in its commonest spelling, most used first.
    pub fn counts(&self) -> Vec<(&str, u64)> {
        let count = |facet: &'_ Facet| facet.notes.len();
        let mut counts: Vec<(&str, u64)> = (self.0.values())
            .filter_map(|facet| Some((facet.spellings.iter().max_by_key(|(_, uses)| **uses)?.0.as_str(), count(facet))))
            .collect();
        counts.sort_by_key(|(_, count)| Reverse(*count));
        counts
    }
}
