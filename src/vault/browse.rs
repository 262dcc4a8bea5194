//! Overviews of many notes: by folder, by the values of one dimension, and as counts within a search.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use roaring::RoaringBitmap;

use super::nearness::Target;
use super::note_find::{Rank, in_order};
use super::tag_check::dimension_named;
use super::{Client, Filter, NoteView, TagCounts};
use crate::catalog::Catalog;
use crate::error::{Error, Result, refuse};
use crate::meaning::found_by_meaning;
use crate::path::VaultPath;
use crate::search::Query;
use crate::spelling::{quoted, same};

/// The name under which hashtags stand beside the dimensions.
pub const HASHTAGS: &str = "hashtags";

#[derive(Debug)]
pub struct Folder {
    /// For each folder of the vault that has any, the folders directly in it, with the notes at and below each.
    pub tree: BTreeMap<VaultPath, Vec<(VaultPath, u64)>>,
    /// Those directly in this folder.
    pub notes: Vec<NoteView>,
    pub total: usize,
}

#[derive(Debug)]
pub struct Board {
    pub columns: Vec<Column>,
    pub total: usize,
}

#[derive(Debug)]
pub struct Column {
    /// `None` for the notes that have no value.
    pub value: Option<String>,
    /// The latest changed.
    pub notes: Vec<NoteView>,
    pub total: u64,
}

/// The notes that a filter for this value finds. No place means hashtags.
fn notes_with(catalog: &Catalog, place: Option<usize>, value: &str) -> RoaringBitmap {
    match place {
        Some(place) => catalog.tags(place).notes_with(value).cloned().unwrap_or_default(),
        None => catalog.hashtags().notes_at_or_below(value),
    }
}

fn values_in_use(catalog: &Catalog, place: Option<usize>) -> impl Iterator<Item = &str> {
    place.map_or(catalog.hashtags(), |place| catalog.tags(place)).counts().into_iter().map(|(value, _)| value)
}

impl Client {
    /// With the notes at the places `wanted`, in the order of their paths.
    pub fn folder(&self, path: &VaultPath, wanted: Range<usize>) -> Result<Folder> {
        let state = self.vault.current()?;
        let mut direct: BTreeMap<VaultPath, u64> = BTreeMap::new();
        let mut own = Vec::new();
        for entry in state.catalog.entries() {
            let folder = entry.path.folder();
            own.extend((folder == *path).then_some(entry));
            *direct.entry(folder).or_default() += 1;
        }
        let mut counts: BTreeMap<VaultPath, u64> = BTreeMap::new();
        for (folder, count) in &direct {
            folder.steps().for_each(|step| *counts.entry(step).or_default() += count);
        }
        if !path.is_root() && !counts.contains_key(path) {
            refuse!(NotFound, "No notes are in a folder {}.", quoted(path.as_str()));
        }
        let mut tree: BTreeMap<_, Vec<_>> = BTreeMap::new();
        counts.into_iter().for_each(|(folder, count)| tree.entry(folder.folder()).or_default().push((folder, count)));
        let notes = own.iter().take(wanted.end).skip(wanted.start).map(|entry| self.summary(&state, entry));
        Ok(Folder { tree, notes: notes.collect(), total: own.len() })
    }

    /// The columns at the places `wanted`: the vocabulary in its order, other values by use, and notes without one.
    pub fn board(&self, name: &str, wanted: Range<usize>, notes_each: usize) -> Result<Board> {
        let state = self.vault.current()?;
        let catalog = &state.catalog;
        let dimension = (name != HASHTAGS).then(|| dimension_named(catalog.schema(), name)).transpose()?;
        let (place, dimension) = dimension.unzip();
        let others = values_in_use(catalog, place).filter(|value| dimension.is_none_or(|it| it.rank(value).is_none()));
        let mut values: Vec<_> = dimension.iter().flat_map(|it| it.vocabulary()).chain(others).map(Some).collect();
        let mut without = catalog.visible().clone();
        values_in_use(catalog, place).for_each(|value| without -= notes_with(catalog, place, value));
        values.extend((!without.is_empty()).then_some(None));
        let columns = values.iter().take(wanted.end).skip(wanted.start).map(|value| {
            let slots = value.map_or_else(|| without.clone(), |value| notes_with(catalog, place, value));
            let ranked = slots.iter().map(|slot| (Rank::highest_first(catalog.modified(slot)), slot));
            let latest = in_order(catalog, ranked, None, notes_each).into_iter();
            let notes = latest.filter_map(|(_, slot)| catalog.get(slot)).map(|entry| self.summary(&state, entry));
            Column { value: value.map(String::from), notes: notes.collect(), total: slots.len() }
        });
        Ok(Board { columns: columns.collect(), total: values.len() })
    }

    /// How many notes each value has among those that fit a query and the rest of a filter. A dimension's own
    /// part of the filter is left out, since another value of it finds more notes, not fewer.
    pub fn tag_counts_within(&self, query: Option<&str>, filter: &Filter) -> Result<TagCounts> {
        let (state, hits) = match query {
            Some(query) => {
                let target = Target::of_query(self.vault.meaning(), query);
                let (index, state) = self.vault.searchable()?;
                let found = index.search(&Query::parse(query), None).map_err(|error| Error::io("search", &error))?;
                let by_words: RoaringBitmap = found.hits.iter().map(|(slot, _)| *slot).collect();
                let near = self.vault.nearness(target, &state, state.catalog.visible()).notes;
                (state, Some((by_words, near)))
            }
            None => (self.vault.current()?, None),
        };
        let hits_among = |notes: RoaringBitmap| {
            let Some((by_words, near)) = &hits else { return notes.len() };
            let measured = notes.iter().take_while(|_| !near.is_empty()).filter_map(|slot| near.get_key_value(&slot));
            let others = found_by_meaning(measured).filter(|(slot, _)| !by_words.contains(**slot));
            notes.intersection_len(by_words) + others.count() as u64
        };
        let catalog = &state.catalog;
        let dimensions = catalog.schema().names().enumerate().map(|(place, name)| (Some(place), name));
        let counted = dimensions.chain([(None, HASHTAGS)]).map(|(place, name)| {
            let mut rest = filter.clone();
            rest.tags.retain(|(other, _)| !same(other, name));
            rest.hashtags.retain(|_| place.is_some());
            let notes = state.select(&rest)?;
            let count = |value| (String::from(value), hits_among(notes_with(catalog, place, value) & &notes));
            let mut counts: Vec<_> = values_in_use(catalog, place).map(count).filter(|(_, count)| *count > 0).collect();
            counts.sort_by_key(|(_, count)| Reverse(*count));
            Ok((name.to_owned(), counts.into_iter().collect()))
        });
        counted.collect()
    }
}
