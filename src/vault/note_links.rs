//! The links from a note and to it, and notes like it that are not linked yet.

use std::sync::Arc;

use roaring::RoaringBitmap;
use serde::Serialize;

use super::locate::By;
use super::meaning_index::Meaning;
use super::nearness::Target;
use super::note_find::{Rank, in_order};
use super::page::{Room, read_cursor, write_cursor};
use super::text_index::document;
use super::{Client, State};
use crate::catalog::Entry;
use crate::error::{Error, Result};
use crate::meaning::fuse;
use crate::note::{Link, LinkStyle};
use crate::path::VaultPath;
use crate::search::TextIndex;
use crate::spelling::cut;

const RELATED: usize = 10;
/// More than are shown, since meaning can lift one from further down.
const RELATED_BY_WORDS: usize = 100;

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize)]
pub struct LinkView {
    pub path: Option<VaultPath>,
    /// Only a note has one.
    pub title: Option<String>,
    /// As it was written, for a link that leads nowhere.
    pub target: Option<String>,
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub broken: bool,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Default, Serialize)]
pub struct Links {
    pub outgoing: Vec<LinkView>,
    pub backlinks: Vec<LinkView>,
    pub related: Option<Vec<LinkView>>,
    pub next_cursor: Option<String>,
}

impl LinkView {
    fn of(entry: &Entry, line: Option<u32>) -> LinkView {
        LinkView { path: Some(entry.path.clone()), title: Some(entry.title().into()), line, ..LinkView::default() }
    }
}

fn listed_links(entry: &Entry) -> impl Iterator<Item = (usize, &Link)> {
    entry.meta.links.iter().enumerate().filter(|(_, link)| link.line > 0)
}

impl State {
    /// Each with its place among the note's links. A path that leads out of the vault is not ours to judge.
    pub(super) fn outgoing<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = (usize, LinkView)> {
        listed_links(entry).filter_map(|(place, link)| {
            let line = Some(link.line);
            let view = match self.catalog.resolver().link(&entry.path, link) {
                Some((_, found)) => match self.catalog.at(found.path) {
                    Some(target) => LinkView::of(target, line),
                    None => LinkView { path: Some(found.path.clone()), line, ..LinkView::default() },
                },
                None if link.style != LinkStyle::Wiki && entry.path.folder().follow(&link.target).is_none() => {
                    return None;
                }
                None => {
                    LinkView { target: Some(cut(&link.target, 500).into()), line, broken: true, ..LinkView::default() }
                }
            };
            Some((place, view))
        })
    }

    /// The links in other notes that lead here, by path and then by place.
    pub(super) fn backlinks<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = (&'a Entry, usize, &'a Link)> {
        let names = entry.link_names();
        let mut sources: Vec<&Entry> = self
            .catalog
            .maybe_linking_to(&names)
            .iter()
            .filter_map(|slot| self.catalog.get(slot))
            .map(|source| &**source)
            .collect();
        sources.retain(|source| source.path != entry.path);
        sources.sort_unstable_by_key(|source| &source.path);
        let links =
            sources.into_iter().flat_map(|source| listed_links(source).map(move |(place, link)| (source, place, link)));
        links.filter(move |(source, _, link)| {
            names.may_be_meant_by(link)
                && self.catalog.resolver().link(&source.path, link).is_some_and(|(_, found)| *found.path == entry.path)
        })
    }
}

impl Client {
    pub fn links(&self, id: &str, related: bool, cursor: Option<&str>) -> Result<Links> {
        // Outgoing links come first, and have no path in the cursor.
        let after: Option<(Option<VaultPath>, usize)> = read_cursor("links", cursor)?;
        let wants_related = related && after.is_none();
        let meaning = if wants_related { self.vault.meaning() } else { Ok(None) };
        let (index, state) = if wants_related {
            self.vault.searchable().map(|(index, state)| (Some(index), state))?
        } else {
            (None, self.vault.current()?)
        };
        let entry = self.locate(&state, id, By::AnyName)?;
        let (mut links, mut room) = (Links::default(), Room::new(self.budget));
        if let Some(index) = index {
            let others = self.related(&state, &index, meaning, &entry)?.into_iter();
            links.related = Some(others.filter(|link| room.admits(link)).collect());
        }
        let is_due = |path: Option<&VaultPath>, place: usize| {
            after.as_ref().is_none_or(|(last, last_place)| (path, place) > (last.as_ref(), *last_place))
        };
        let outgoing = state.outgoing(&entry).map(|(place, link)| ((None, place), link));
        let backlinks = state
            .backlinks(&entry)
            .map(|(source, place, link)| ((Some(&source.path), place), LinkView::of(source, Some(link.line))));
        let mut outgoing_count = 0;
        let due = outgoing
            .chain(backlinks)
            .filter(|((path, place), _)| is_due(*path, *place))
            .inspect(|((path, _), _)| outgoing_count += usize::from(path.is_none()));
        let (mut page, last) = room.fill(due, usize::MAX);
        links.backlinks = page.split_off(outgoing_count.min(page.len()));
        (links.outgoing, links.next_cursor) = (page, last.map(|last| write_cursor("links", &last)));
        Ok(links)
    }

    /// By shared words and, where the note has vectors, by meaning.
    fn related(
        &self,
        state: &State,
        index: &TextIndex,
        meaning: Result<Option<Arc<Meaning>>>,
        entry: &Entry,
    ) -> Result<Vec<LinkView>> {
        let outgoing = state.outgoing(entry).filter_map(|(_, link)| link.path);
        let linked = outgoing.chain(state.backlinks(entry).map(|(source, ..)| source.path.clone()));
        let known: RoaringBitmap =
            linked.chain([entry.path.clone()]).filter_map(|path| state.catalog.slot(&path)).collect();
        let (opened, text) = self.open(state, entry)?;
        let mut similar = index
            .similar(&document(&opened, &text), RELATED_BY_WORDS + known.len() as usize)
            .map_err(|error| Error::io("search", &error))?;
        similar.retain(|(slot, _)| !known.contains(*slot));
        let target = Target::of(meaning, |meaning| meaning.vector_of_note(entry));
        let near = self.vault.nearness(target, state, &(state.catalog.visible() - known)).notes;
        let ranked = fuse(&similar, |_| false, &near).into_iter().map(|(slot, score)| (Rank::of_score(score), slot));
        let best = in_order(&state.catalog, ranked, None, RELATED).into_iter();
        Ok(best.filter_map(|(_, slot)| Some(LinkView::of(state.catalog.get(slot)?, None))).collect())
    }
}
