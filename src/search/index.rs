//! The stack of layers: how notes enter and leave it, and when layers are merged.

use std::collections::BTreeMap;
use std::io;

use foldhash::HashMap;
use parking_lot::Mutex;
use rayon::prelude::*;
use tantivy::DocId;
use tantivy::index::SegmentId;

use super::layer::{Built, Layer, TEXT};
use super::scoreboard::Scoreboard;
use super::{Key, Load, Slot};

/// A batch is not split into parts smaller than this.
const MIN_NOTES_PER_LAYER: usize = 256;
/// Every layer costs each query a little, so a machine with many cores does not use them all.
const MAX_PARTS: usize = 8;
/// This many small layers of like size become one.
const MERGE_WIDTH: usize = 4;
/// A layer with more than this share of the text is left alone: there can be only so many.
const LARGE_SHARE: u64 = 16;

/// Merging holds up every search, so it is left to the caller until this many layers have piled up.
const MAX_UNTIDY_LAYERS: usize = 64;
const MAX_TOKENS_MERGED_IN_PASSING: u64 = 50_000;

/// Layers as they were when their merge fell due.
pub struct Merge(Vec<Layer>);

pub struct Merged(Built);

impl Merge {
    pub fn run(self) -> io::Result<Merged> {
        Layer::merge(&self.0).map(Merged).map_err(io::Error::other)
    }
}

/// The searchable text of all live notes.
#[derive(Default)]
pub struct TextIndex {
    pub(super) layers: Vec<Layer>,
    /// By slot: the lengths of the note's fields, where scoring can reach them quickly.
    pub(super) length_ids: Vec<[u8; 2]>,
    /// Kept between queries, since clearing what one touched is cheaper than a new allocation.
    pub(super) spare_board: Mutex<Scoreboard>,
    /// By slot.
    homes: Vec<Option<(SegmentId, DocId)>>,
}

impl TextIndex {
    pub(super) fn with_layers(layers: Vec<Layer>) -> Self {
        Self { layers, ..Self::default() }
    }

    /// Applies `removed`, then `added`, which replaces whatever its slots held.
    ///
    /// `load` is called only for slots in `added` whose key no layer holds. Layers that are partly
    /// dead afterwards may be dropped or rewritten, so adopt a snapshot's notes in a single call.
    pub fn update(&mut self, removed: &[Slot], added: &[(Slot, Key)], load: &Load) -> io::Result<()> {
        if removed.is_empty() && added.is_empty() {
            return Ok(());
        }
        for &slot in removed.iter().chain(added.iter().map(|(slot, _)| slot)) {
            self.detach(slot);
        }
        let unknown = self.adopt(added);
        for built in build(&unknown, load).map_err(io::Error::other)? {
            self.push(built);
        }
        self.layers.retain(|layer| layer.live() > 0);
        while self.layers.len() > MAX_UNTIDY_LAYERS
            && let Some(merge) = self.due_merge(MAX_TOKENS_MERGED_IN_PASSING)
        {
            self.take_in(merge.run()?);
        }
        Ok(())
    }

    /// The next layers of up to this many tokens that should become one. Running that needs no hold on the index.
    pub fn due_merge(&self, max_tokens: u64) -> Option<Merge> {
        let total: u64 = self.layers.iter().map(size).sum();
        // Merging only equals keeps an edit from paying for a huge note that happens to lie in the layer below.
        let mut tiers = BTreeMap::<u32, Vec<&Layer>>::new();
        for layer in self.layers.iter().filter(|layer| size(layer) * LARGE_SHARE <= total) {
            tiers.entry(size(layer).max(1).ilog(MERGE_WIDTH as u64)).or_default().push(layer);
        }
        let wasteful = self.layers.iter().filter(|layer| layer.is_wasteful()).map(|layer| vec![layer]);
        let mut groups = wasteful.chain(tiers.into_values().filter(|tier| tier.len() >= MERGE_WIDTH));
        let group = groups.find(|group| group.iter().map(|layer| size(layer)).sum::<u64>() <= max_tokens)?;
        Some(Merge(group.into_iter().cloned().collect()))
    }

    /// A note that has changed since the merge began stays where it is now.
    pub fn take_in(&mut self, Merged((layer, slots)): Merged) {
        self.layers.push(layer);
        let last = self.layers.len() - 1;
        for (doc, slot) in (0..).zip(slots) {
            if self.key_of(slot) == Some(self.layers[last].keys[doc as usize]) {
                self.attach(slot, last, doc);
            }
        }
        self.layers.retain(|layer| layer.live() > 0);
    }

    fn key_of(&self, slot: Slot) -> Option<Key> {
        let (id, doc) = (*self.homes.get(slot as usize)?)?;
        Some(self.layers.iter().find(|layer| layer.segment.id() == id)?.keys[doc as usize])
    }

    /// Drops every trace of the documents that are not live. Live ones are copied from layer to
    /// layer, so no note has to be loaded.
    pub fn purge(&mut self) -> io::Result<()> {
        self.layers.retain(|layer| layer.live() > 0);
        let rewritten =
            self.layers.par_iter().filter(|layer| layer.has_dead()).map(|layer| Merge(vec![layer.clone()]).run());
        apart(|| rewritten.collect::<io::Result<Vec<_>>>())??.into_iter().for_each(|merged| self.take_in(merged));
        Ok(())
    }

    pub(super) fn live(&self) -> usize {
        self.layers.iter().map(Layer::live).sum()
    }

    pub(super) fn live_tokens(&self, field: usize) -> u64 {
        self.layers.iter().map(|layer| layer.live_tokens(field)).sum()
    }

    fn detach(&mut self, slot: Slot) {
        if let Some((id, doc)) = self.homes.get_mut(slot as usize).and_then(Option::take)
            && let Some(layer) = self.layers.iter_mut().find(|layer| layer.segment.id() == id)
        {
            layer.retire(doc);
        }
    }

    fn attach(&mut self, slot: Slot, layer: usize, doc: DocId) {
        self.detach(slot);
        let (at, layer) = (slot as usize, &mut self.layers[layer]);
        if self.homes.len() <= at {
            self.homes.resize(at + 1, None);
            self.length_ids.resize(at + 1, [0; 2]);
        }
        layer.revive(doc, slot);
        self.homes[at] = Some((layer.segment.id(), doc));
        self.length_ids[at] = layer.length_ids(doc);
    }

    fn push(&mut self, (layer, slots): Built) {
        self.layers.push(layer);
        for (doc, slot) in (0..).zip(slots) {
            self.attach(slot, self.layers.len() - 1, doc);
        }
    }

    /// Revives the dead documents that have the right keys, and returns the rest of `added`.
    fn adopt(&mut self, added: &[(Slot, Key)]) -> Vec<(Slot, Key)> {
        let mut wanted: HashMap<Key, Slot> = added.iter().map(|&(slot, key)| (key, slot)).collect();
        for number in 0..self.layers.len() {
            if !self.layers[number].has_dead() {
                continue;
            }
            for doc in 0..self.layers[number].keys.len() as DocId {
                let layer = &self.layers[number];
                if layer.slot(doc).is_none()
                    && let Some(slot) = wanted.remove(&layer.keys[doc as usize])
                {
                    self.attach(slot, number, doc);
                }
            }
        }
        let homeless = |slot: Slot| self.homes.get(slot as usize).is_none_or(Option::is_none);
        added.iter().copied().filter(|&(slot, _)| homeless(slot)).collect()
    }
}

fn size(layer: &Layer) -> u64 {
    layer.live_tokens(TEXT) + layer.live() as u64
}

/// One part per core. More would not save memory, since the allocator keeps what each writer frees.
fn build(notes: &[(Slot, Key)], load: &Load) -> tantivy::Result<Vec<Built>> {
    if notes.len() <= MIN_NOTES_PER_LAYER {
        return Layer::build(notes, load);
    }
    let parts = rayon::current_num_threads().min(MAX_PARTS);
    let parts = notes.par_chunks(notes.len().div_ceil(parts).max(MIN_NOTES_PER_LAYER));
    let built: tantivy::Result<Vec<_>> = apart(|| parts.map(|part| Layer::build(part, load)).collect())?;
    Ok(built?.into_iter().flatten().collect())
}

/// On threads of its own. In the shared pool, seconds of indexing would hold up calls that need no index.
fn apart<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    let threads = rayon::current_num_threads().min(MAX_PARTS);
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(io::Error::other)?.install(work))
}
