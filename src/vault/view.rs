//! A note as callers get it.

use std::ops::Range;

use compact_str::CompactString;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Map, Value as Json};

use super::page::{fitting, wire_size};
use super::{Client, Preview, State};
use crate::catalog::Entry;
use crate::error::Problem;
use crate::note::{Moment, Revision};
use crate::path::VaultPath;
use crate::spelling::{cut, listed};

#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum TagValue {
    One(CompactString),
    Many(Vec<CompactString>),
}

/// Past `revision`, a key is there only when it has something to say.
#[serde_with::apply(
    Option => #[serde(skip_serializing_if = "Option::is_none")],
    Vec => #[serde(skip_serializing_if = "Vec::is_empty")],
    bool => #[serde(skip_serializing_if = "std::ops::Not::not")],
)]
#[derive(Debug, Clone, Serialize)]
pub struct NoteView {
    pub id: String,
    pub title: String,
    pub content: Option<String>,
    #[serde(serialize_with = "as_map")]
    #[serde_with(skip_apply)]
    pub tags: Vec<(CompactString, TagValue)>,
    pub created: Moment,
    pub updated: Moment,
    pub modified: Moment,
    pub path: VaultPath,
    pub size: u64,
    pub revision: Revision,
    pub hashtags: Vec<CompactString>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub properties: Map<String, Json>,
    pub problems: Vec<Problem>,
    pub hidden_blocks: Option<u32>,
    pub next_offset: Option<usize>,
    pub updated_by: Option<CompactString>,
    pub truncated: bool,
    pub url: Option<String>,
    pub outline: Option<Vec<OutlineEntry>>,
    pub snippet: Option<String>,
    /// The words of the snippet that matched, in bytes.
    #[serde(skip)]
    pub marks: Box<[Range<usize>]>,
    pub line: Option<u32>,
    pub section: Option<String>,
    pub matches: Option<Vec<MatchingLine>>,
    pub changed: Option<Vec<String>>,
    pub links_updated: Option<usize>,
    #[serde(flatten)]
    pub preview: Preview,
}

fn as_map<S: serde::Serializer>(tags: &[(CompactString, TagValue)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(tags.iter().map(|(name, value)| (name, value)))
}

#[derive(Debug, Clone, Serialize)]
pub struct OutlineEntry {
    pub level: u8,
    pub heading: String,
    pub line: u32,
}

#[derive(Debug, Clone, Serialize)]
pub struct MatchingLine {
    pub line: u32,
    pub text: String,
}

impl NoteView {
    /// Adds as much of `text` as fits, from the byte `start` on, and gives the bytes that were added.
    pub(super) fn add_content(
        &mut self,
        text: &str,
        start: usize,
        max_chars: Option<usize>,
        room: usize,
    ) -> Range<usize> {
        const KEYS: usize = 64;
        let rest = max_chars.map_or(&text[start..], |chars| cut(&text[start..], chars));
        let fitted = fitting(rest, room.saturating_sub(wire_size(self) + KEYS).max(KEYS));
        let end = start + fitted.len();
        self.content = Some(fitted.into());
        self.next_offset = (end < text.len()).then(|| text[..end].chars().count());
        start..end
    }

    /// Leaves room for content, however much a file has in its frontmatter.
    fn trim_to(&mut self, room: usize) {
        fn keep_within<T: Serialize>(items: &mut Vec<T>, mut room: usize) {
            items.retain(|item| room.checked_sub(wire_size(item) + 1).map(|left| room = left).is_some());
        }
        if wire_size(self) <= room {
            return;
        }
        let (share, before) = (room / 5, wire_size(self));
        keep_within(&mut self.hashtags, share);
        keep_within(&mut self.problems, share);
        let mut properties: Vec<_> = std::mem::take(&mut self.properties).into_iter().collect();
        keep_within(&mut properties, 2 * share);
        self.properties = properties.into_iter().collect();
        let each = share / self.tags.len().max(1);
        for (_, value) in &mut self.tags {
            match value {
                TagValue::One(value) => *value = fitting(value, each).into(),
                TagValue::Many(values) => keep_within(values, each),
            }
        }
        self.truncated = wire_size(self) < before;
    }
}

impl Client {
    /// The note without content.
    pub(super) fn summary(&self, state: &State, entry: &Entry) -> NoteView {
        let schema = state.catalog.schema();
        let id = state.id_of(entry);
        let tags = schema.dimensions.iter().enumerate().filter_map(|(place, dimension)| {
            let values = || entry.tags(schema).of(place).map(CompactString::from);
            let is_list = dimension.multiple || values().nth(1).is_some();
            let value = if is_list { TagValue::Many(values().collect()) } else { TagValue::One(values().next()?) };
            Some((dimension.name.as_str().into(), value))
        });
        let last = state.record_of(&id, entry.revision);
        let mut view = NoteView {
            title: entry.title().into(),
            content: None,
            tags: tags.collect(),
            created: state.created(entry),
            updated: entry.updated(state.catalog.zone()),
            modified: entry.modified(),
            path: entry.path.clone(),
            size: entry.meta.size,
            revision: entry.revision,
            hashtags: entry.meta.hashtags.to_vec(),
            properties: entry.meta.properties(schema),
            problems: state.problems_of(entry),
            hidden_blocks: Some(entry.meta.hidden_blocks).filter(|&blocks| blocks > 0),
            next_offset: None,
            updated_by: last.map(|last| last.actor.clone()),
            truncated: false,
            url: None,
            outline: None,
            snippet: None,
            marks: Box::default(),
            line: None,
            section: None,
            matches: None,
            changed: None,
            links_updated: None,
            preview: Preview::default(),
            id,
        };
        // Measuring every summary would cost as much as making it.
        let hashtags: usize = view.hashtags.iter().map(|hashtag| hashtag.len() + 1).sum();
        if !view.problems.is_empty() || entry.meta.bytes_before_content() + hashtags > self.budget / 64 {
            view.trim_to(self.budget / 3);
        }
        view
    }

    /// A note that is the whole result, without content.
    pub(super) fn single(&self, state: &State, entry: &Entry) -> NoteView {
        if let Some(url_of) = &self.url_of {
            return NoteView { url: Some(url_of(&entry.path)), ..self.summary(state, entry) };
        }
        const KEPT: &AsciiSet =
            &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b':');
        let on_disk = entry.path.on_disk(self.vault.root());
        let slashed = on_disk.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let url = format!(
            "file://{}{}",
            if slashed.starts_with('/') { "" } else { "/" },
            utf8_percent_encode(&slashed, KEPT)
        );
        NoteView { url: Some(url), ..self.summary(state, entry) }
    }
}

impl State {
    /// A write replaces the file, and Linux cannot give the new one the old one's age. History knows it.
    pub(super) fn created(&self, entry: &Entry) -> Moment {
        entry.created(self.catalog.zone(), || {
            let id = (!self.log.is_empty()).then(|| self.id_of(entry))?;
            self.log.trail(&id)?.first_saved
        })
    }

    /// What is wrong within the note and between it and others.
    pub(super) fn problems_of(&self, entry: &Entry) -> Vec<Problem> {
        let catalog = &self.catalog;
        let mut problems = entry.problems(catalog.schema(), self.vocabulary.is_chosen, catalog.zone());
        if let Some((id, field)) = entry.meta.id().zip(entry.meta.id_field()) {
            let others = catalog.storing(id).filter(|other| other.path != entry.path && !other.meta.hidden).take(40);
            let mut others: Vec<&str> = others.map(|other| other.path.as_str()).collect();
            if !others.is_empty() {
                others.sort_unstable();
                problems.push(Problem::new(
                    field.line,
                    format!(
                        "{} has the same id as {}. Delete the id line in the copy.",
                        entry.path,
                        listed(others.into_iter().take(5))
                    ),
                ));
            }
        }
        if let Some(original) = conflict_original(&entry.path) {
            problems.push(Problem::new(1, format!("{} is a sync tool's conflicting copy of {original}. Merge what you need into that, and delete this.", entry.path)));
        }
        problems
    }
}

/// Syncthing, Dropbox, Nextcloud and Obsidian Sync name the copy after the original.
fn conflict_original(path: &VaultPath) -> Option<VaultPath> {
    let stem = path.stem();
    if !stem.contains("onflict") {
        return None;
    }
    let bracketed = || stem.rfind(" (").filter(|&at| stem[at..].to_lowercase().contains("conflicted copy"));
    let end = stem.find(".sync-conflict-").or_else(bracketed)?;
    Some(path.folder().join(&format!("{}{}", &stem[..end], path.extension())))
}
