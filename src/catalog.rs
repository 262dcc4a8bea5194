//! What is in the vault, in memory: each note's metadata, and the indexes over tags, names and links.
//!
//! A note that is hidden from clients has a place here, so that its name stays taken, and is in no answer.

mod entry;
mod facets;
mod links;
mod snapshot;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock, OnceLock};

use jiff::tz::TimeZone;
use rayon::prelude::*;
use roaring::RoaringBitmap;

pub use entry::{Entry, Parsed};
pub use facets::Facets;
pub use links::{Relocation, Resolution, Resolver, Way};
pub use snapshot::{read_snapshot, write_snapshot};

use crate::note::{Link, derived_id_family};
use crate::path::{VaultPath, without_note_extension};
use crate::schema::Schema;
use crate::spelling::{fold, same};

/// A small number for a note, used again once the note is gone.
pub type Slot = u32;

/// For fewer, waking another thread takes longer than the work.
pub const MIN_NOTES_TO_SHARE_OUT: usize = 500;

/// Something in the vault that is not a note.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Other {
    Folder,
    Attachment,
    Stray(String),
}

pub struct Catalog {
    schema: Arc<Schema>,
    /// Finding it takes longer than the rest of a handshake.
    zone: LazyLock<TimeZone>,
    entries: Vec<Option<Arc<Entry>>>,
    /// Beside `entries`, so that the default order touches no entry.
    modified: Vec<i64>,
    free: Vec<Slot>,
    paths: BTreeMap<VaultPath, Slot>,
    others: BTreeMap<VaultPath, Other>,
    visible: RoaringBitmap,
    with_secrets: RoaringBitmap,
    /// By dimension. Like the other indexes in a cell, it is built when it is first asked for.
    tags: OnceLock<Vec<Facets>>,
    hashtags: OnceLock<Facets>,
    /// Keys of each note's file name, title, aliases and id. A key is a hash, so a hit is a candidate.
    names: BTreeSet<(u64, Slot)>,
    /// Keys of the targets of each note's links.
    mentions: OnceLock<BTreeSet<(u64, Slot)>>,
    other_names: BTreeSet<(u64, VaultPath)>,
}

/// Equal for a name and for every link target that could mean it.
fn key(name: &str) -> u64 {
    let name = name.trim_end_matches('/');
    let last = memchr::memrchr(b'/', name.as_bytes()).map_or(name, |at| &name[at + 1..]);
    xxhash_rust::xxh3::xxh3_64(fold(without_note_extension(last).trim()).as_bytes())
}

fn id_key(id: &str) -> u64 {
    key(derived_id_family(id).unwrap_or(id))
}

fn slots(index: &BTreeSet<(u64, Slot)>, key: u64) -> impl Iterator<Item = Slot> {
    index.range((key, Slot::MIN)..=(key, Slot::MAX)).map(|(_, slot)| *slot)
}

/// Building a tree in one go is several times faster than growing it.
fn grow<C, T>(tree: &mut C, items: impl Iterator<Item = T>)
where
    C: FromIterator<T> + Extend<T>,
    for<'a> &'a C: IntoIterator,
{
    if tree.into_iter().next().is_none() { *tree = items.collect() } else { tree.extend(items) }
}

fn within<'a, T>(
    map: &'a BTreeMap<VaultPath, T>,
    scope: &'a VaultPath,
) -> impl Iterator<Item = (&'a VaultPath, &'a T)> {
    let below = map.range(scope.lower_bound()..).take_while(|(path, _)| path.is_within(scope));
    map.get_key_value(scope).filter(|_| !scope.is_root()).into_iter().chain(below)
}

impl Catalog {
    pub fn new(schema: Arc<Schema>) -> Catalog {
        Catalog {
            tags: OnceLock::new(),
            schema,
            zone: LazyLock::new(TimeZone::system),
            entries: Vec::new(),
            modified: Vec::new(),
            free: Vec::new(),
            paths: BTreeMap::new(),
            others: BTreeMap::new(),
            visible: RoaringBitmap::new(),
            with_secrets: RoaringBitmap::new(),
            hashtags: OnceLock::new(),
            names: BTreeSet::new(),
            mentions: OnceLock::new(),
            other_names: BTreeSet::new(),
        }
    }

    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// Every note's tags will be read anew, without going to the disk.
    pub fn set_schema(&mut self, schema: Arc<Schema>) {
        self.entries.iter_mut().flatten().for_each(|entry| Arc::make_mut(entry).forget_schema());
        (self.schema, self.tags) = (schema, OnceLock::new());
    }

    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// Adds or replaces notes, and gives their slots.
    pub fn insert(&mut self, entries: Vec<Arc<Entry>>) -> Vec<Slot> {
        if !(self.paths.is_empty() && self.others.is_empty()) {
            entries.iter().for_each(|entry| _ = self.remove(&entry.path));
        }
        let slots: Vec<Slot> = entries.iter().map(|entry| self.place(entry)).collect();
        let added = || entries.iter().zip(slots.iter().copied());
        let Catalog { schema, paths, names, mentions, tags, hashtags, .. } = self;
        let mut by_path = || grow(paths, added().map(|(entry, slot)| (entry.path.clone(), slot)));
        let mut by_name =
            || grow(names, added().flat_map(|(entry, slot)| entry.name_keys.iter().map(move |&key| (key, slot))));
        if entries.len() < MIN_NOTES_TO_SHARE_OUT {
            by_path();
            by_name();
        } else {
            rayon::join(by_path, by_name);
        }
        for (entry, slot) in added().filter(|(entry, _)| !entry.meta.hidden) {
            tags.get_mut().into_iter().for_each(|tags| entry.add_tags(slot, schema, tags));
            hashtags.get_mut().into_iter().for_each(|hashtags| entry.add_hashtags(slot, hashtags));
        }
        if let Some(mentions) = mentions.get_mut() {
            mentions.extend(added().flat_map(|(entry, slot)| entry.mentions(slot)));
        }
        slots
    }

    fn place(&mut self, entry: &Arc<Entry>) -> Slot {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.entries.push(None);
            self.modified.push(0);
            self.entries.len() as Slot - 1
        });
        if entry.meta.has_secrets {
            self.with_secrets.insert(slot);
        }
        if !entry.meta.hidden {
            self.visible.insert(slot);
        }
        self.modified[slot as usize] = entry.stat.modified;
        self.entries[slot as usize] = Some(Arc::clone(entry));
        slot
    }

    /// Takes in a new stat for a file whose bytes are the same.
    pub fn touch(&mut self, path: &VaultPath, stat: crate::store::Stat, settled: bool) {
        let Some(&slot) = self.paths.get(path) else { return };
        if let Some(entry) = self.entries[slot as usize].as_mut().map(Arc::make_mut) {
            (entry.parsed.stat, entry.parsed.settled) = (stat, settled);
            self.modified[slot as usize] = stat.modified;
        }
    }

    /// Removes whatever is at this very path, and gives its slot if it was a note.
    pub fn remove(&mut self, path: &VaultPath) -> Option<Slot> {
        if self.others.remove(path).is_some() {
            self.other_names.remove(&(key(path.name()), path.clone()));
        }
        let slot = self.paths.remove(path)?;
        let entry = self.entries[slot as usize].take()?;
        for &key in &entry.name_keys {
            self.names.remove(&(key, slot));
        }
        if let Some(mentions) = self.mentions.get_mut() {
            entry.mentions(slot).for_each(|mention| _ = mentions.remove(&mention));
        }
        self.with_secrets.remove(slot);
        if self.visible.remove(slot) {
            if let Some(tags) = self.tags.get_mut() {
                entry.tags(&self.schema).iter().for_each(|(dimension, value)| tags[dimension].remove(value, slot));
            }
            if let Some(hashtags) = self.hashtags.get_mut() {
                entry.meta.hashtags.iter().for_each(|hashtag| hashtags.remove(hashtag, slot));
            }
        }
        self.free.push(slot);
        Some(slot)
    }

    /// The path must not be a note's.
    pub fn insert_other(&mut self, path: VaultPath, other: Other) {
        self.other_names.insert((key(path.name()), path.clone()));
        self.others.insert(path, other);
    }

    pub fn other(&self, path: &VaultPath) -> Option<&Other> {
        self.others.get(path)
    }

    pub fn others(&self) -> impl Iterator<Item = (&VaultPath, &Other)> {
        self.others.iter()
    }

    /// Everything at and below a path, hidden or not, each with its entry if it is a note.
    pub fn all_within<'a>(
        &'a self,
        scope: &'a VaultPath,
    ) -> impl Iterator<Item = (&'a VaultPath, Option<&'a Arc<Entry>>)> {
        let notes = within(&self.paths, scope).map(|(path, &slot)| (path, self.get_even_hidden(slot)));
        notes.chain(within(&self.others, scope).map(|(path, _)| (path, None)))
    }

    pub fn slots_within(&self, folder: &VaultPath) -> RoaringBitmap {
        within(&self.paths, folder).map(|(_, slot)| *slot).collect::<RoaringBitmap>() & &self.visible
    }

    pub fn visible(&self) -> &RoaringBitmap {
        &self.visible
    }

    pub fn has_no_notes(&self) -> bool {
        self.paths.is_empty()
    }

    pub fn get(&self, slot: Slot) -> Option<&Arc<Entry>> {
        self.get_even_hidden(slot).filter(|entry| !entry.meta.hidden)
    }

    fn get_even_hidden(&self, slot: Slot) -> Option<&Arc<Entry>> {
        self.entries.get(slot as usize)?.as_ref()
    }

    pub fn modified(&self, slot: Slot) -> i64 {
        self.modified[slot as usize]
    }

    pub fn slot(&self, path: &VaultPath) -> Option<Slot> {
        self.paths.get(path).copied()
    }

    pub fn at(&self, path: &VaultPath) -> Option<&Arc<Entry>> {
        self.get(self.slot(path)?)
    }

    pub fn at_even_hidden(&self, path: &VaultPath) -> Option<&Arc<Entry>> {
        self.get_even_hidden(self.slot(path)?)
    }

    /// The visible notes, in the order of their paths.
    pub fn entries(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.paths.values().filter_map(|&slot| self.get(slot))
    }

    /// The notes that are private or have private blocks, hidden or not.
    pub fn with_secrets(&self) -> impl Iterator<Item = &Arc<Entry>> {
        self.with_secrets.iter().filter_map(|slot| self.get_even_hidden(slot))
    }

    pub fn tags(&self, dimension: usize) -> &Facets {
        &self.all_tags()[dimension]
    }

    fn all_tags(&self) -> &[Facets] {
        let build = || {
            let unread = self.entries.par_iter().with_min_len(MIN_NOTES_TO_SHARE_OUT);
            unread.for_each(|entry| entry.iter().for_each(|entry| _ = entry.tags(&self.schema)));
            let mut tags: Vec<_> = self.schema.dimensions.iter().map(|_| Facets::default()).collect();
            self.in_slot_order().for_each(|(entry, slot)| entry.add_tags(slot, &self.schema, &mut tags));
            tags
        };
        self.tags.get_or_init(build)
    }

    pub fn hashtags(&self) -> &Facets {
        self.hashtags.get_or_init(|| {
            let mut hashtags = Facets::default();
            self.in_slot_order().for_each(|(entry, slot)| entry.add_hashtags(slot, &mut hashtags));
            hashtags
        })
    }

    /// So that the first call to need one does not wait for it.
    pub fn build_indexes(&self) {
        self.hashtags();
        self.all_tags();
    }

    fn in_slot_order(&self) -> impl Iterator<Item = (&Arc<Entry>, Slot)> {
        self.visible.iter().filter_map(|slot| Some((self.get_even_hidden(slot)?, slot)))
    }

    /// Notes, hidden or not, whose file name, title or alias may be `name`.
    pub fn maybe_named(&self, name: &str) -> impl Iterator<Item = &Arc<Entry>> + use<'_> {
        slots(&self.names, key(name)).filter_map(|slot| self.get_even_hidden(slot))
    }

    /// Notes, hidden or not, that store this id or whose path could give it.
    pub fn maybe_identified(&self, id: &str) -> impl Iterator<Item = &Arc<Entry>> + use<'_> {
        slots(&self.names, id_key(id)).filter_map(|slot| self.get_even_hidden(slot))
    }

    /// Notes, hidden or not, that store this id.
    pub fn storing<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a Arc<Entry>> {
        self.maybe_identified(id).filter(move |entry| entry.meta.id() == Some(id))
    }

    /// The path of whatever, hidden or not, is at `path` without regard to case.
    pub fn occupant(&self, path: &VaultPath) -> Option<&VaultPath> {
        let notes = self.maybe_named(path.name()).map(|entry| &entry.path);
        let exact = self
            .paths
            .get_key_value(path)
            .map(|(path, _)| path)
            .or_else(|| self.others.get_key_value(path).map(|(path, _)| path));
        exact.or_else(|| {
            notes.chain(self.others_named(path.name())).filter(|other| same(other.as_str(), path.as_str())).min()
        })
    }

    fn others_named(&self, name: &str) -> impl Iterator<Item = &VaultPath> + use<'_> {
        let key = key(name);
        self.other_names
            .range((key, VaultPath::default())..)
            .take_while(move |(other, _)| *other == key)
            .map(|(_, path)| path)
    }

    /// Notes with a link that may mean one of these names.
    pub fn maybe_linking_to(&self, names: &LinkNames) -> RoaringBitmap {
        let mentions = self.mentions.get_or_init(|| {
            let entries = self.entries.par_iter().with_min_len(MIN_NOTES_TO_SHARE_OUT).enumerate();
            entries
                .flat_map_iter(|(slot, entry)| entry.iter().flat_map(move |entry| entry.mentions(slot as Slot)))
                .collect()
        });
        names.0.iter().flat_map(|&key| slots(mentions, key)).collect()
    }
}

/// The names by which a link can mean one note, for ruling out most links without resolving them.
#[derive(Default)]
pub struct LinkNames(Vec<u64>);

impl LinkNames {
    pub fn and(mut self, name: &str) -> LinkNames {
        self.0.push(key(name));
        self
    }

    pub fn may_be_meant_by(&self, link: &Link) -> bool {
        link.sides().any(|side| self.0.contains(&key(&side.target)))
    }
}

impl Entry {
    pub fn link_names(&self) -> LinkNames {
        LinkNames(self.name_keys.iter().copied().chain(self.meta.id().map(key)).collect())
    }

    fn add_tags(&self, slot: Slot, schema: &Schema, tags: &mut [Facets]) {
        self.tags(schema).iter().for_each(|(dimension, value)| tags[dimension].insert(value, slot));
    }

    fn add_hashtags(&self, slot: Slot, hashtags: &mut Facets) {
        self.meta.hashtags.iter().for_each(|hashtag| hashtags.insert(hashtag, slot));
    }

    fn mentions(&self, slot: Slot) -> impl Iterator<Item = (u64, Slot)> {
        self.meta.links.iter().flat_map(Link::sides).map(move |link| (key(&link.target), slot))
    }
}
