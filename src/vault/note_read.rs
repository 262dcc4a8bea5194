//! Reads one note: whole, a page or a section at a time, as an outline, or as it once was.

use super::locate::By;
use super::page::Room;
use super::reference::Reference;
use super::shown::place_in_content;
use super::view::OutlineEntry;
use super::{Client, NoteView, State};
use crate::error::{Kind, Problem, Result, refuse};
use crate::note::{Revision, Section, Text};
use crate::spelling::cut;

/// Sections of a longer note are remembered only when they are asked for, so that paging does not parse it each time.
const MAX_BYTES_FOR_ALL_SECTIONS: usize = 64 << 10;

#[derive(Debug, Clone, Default)]
pub struct Read {
    /// An id, a path, a title, or a reference from the web view.
    pub id: String,
    pub section: Option<String>,
    pub outline: bool,
    /// In characters of the content or the section; with `outline`, in headings.
    pub offset: usize,
    pub max_chars: Option<usize>,
    pub revision: Option<Revision>,
}

impl Client {
    pub fn read_note(&self, read: &Read) -> Result<NoteView> {
        if read.max_chars == Some(0) {
            refuse!(InvalidArgument, "max_chars must be at least 1.");
        }
        let state = self.vault.current()?;
        let reference = Reference::parse(&read.id).filter(|_| self.locate(&state, &read.id, By::IdOrPath).is_err());
        let (mut view, text) = match (&reference, read.revision) {
            (Some(reference), None) => self.read_referred(&state, reference)?,
            (Some(reference), revision) => self.read_at(&state, reference.path, revision)?,
            (None, revision) => self.read_at(&state, &read.id, revision)?,
        };
        drop(state);
        let section = read.section.as_deref().or(reference.and_then(|reference| reference.section));
        let section = section.map(|name| text.section(name)).transpose()?;
        if read.outline {
            self.add_outline(&mut view, &text, section.as_ref(), read.offset);
        } else {
            self.add_page(&mut view, &text, section, read)?;
        }
        Ok(view)
    }

    /// Without a revision, the note as it is now.
    pub(super) fn read_at(&self, state: &State, name: &str, revision: Option<Revision>) -> Result<(NoteView, Text)> {
        if let Some(revision) = revision {
            return self.read_version(state, name, revision);
        }
        let (entry, text) = self.open(state, &*self.locate(state, name, By::AnyName)?)?;
        let mut view = self.single(state, &entry);
        // The note can be read without its history.
        view.problems.extend(self.late_writes(state, &entry, 20).unwrap_or_default());
        Ok((view, text))
    }

    /// The text that the person saw if it can be had, and otherwise the present one. Either way it says which.
    fn read_referred(&self, state: &State, reference: &Reference) -> Result<(NoteView, Text)> {
        let Reference { path, revision, .. } = *reference;
        let moved = || state.catalog.entries().find(|entry| entry.revision == revision).cloned();
        let now = self.locate(state, path, By::IdOrPath).ok().or_else(moved);
        let path = now.as_ref().map_or(path, |entry| entry.path.as_str());
        if now.as_ref().is_some_and(|entry| entry.revision == revision) {
            return self.read_at(state, path, None);
        }
        let ((mut view, text), which) = match self.read_version(state, path, revision) {
            Ok(earlier) => (earlier, "This is the text as it was then. Read it by its path for the present one."),
            Err(error) if error.kind == Kind::NotFound && now.is_some() => {
                (self.read_at(state, path, None)?, "History does not have that text, so this is the present one.")
            }
            Err(error) => return Err(error),
        };
        view.problems.push(Problem::new(1, format!("The note has changed since the reference was made. {which}")));
        Ok((view, text))
    }

    /// Adds content to a note that is the whole result, and remembers that it was shown.
    pub(super) fn add_page(
        &self,
        view: &mut NoteView,
        text: &Text,
        section: Option<Section>,
        read: &Read,
    ) -> Result<()> {
        let place = place_in_content(text, section.as_ref());
        let content = &text.content()[place.clone()];
        let start = cut(content, read.offset).len();
        if start == content.len() && read.offset > content.chars().count() {
            refuse!(
                InvalidArgument,
                "offset {} is past the end: there are {} characters.",
                read.offset,
                content.chars().count()
            );
        }
        view.line = section.as_ref().map(|section| section.heading.line);
        view.section = section.as_ref().map(|section| cut(&section.trail, 500).into());
        let added = view.add_content(content, start, read.max_chars, self.budget);
        self.remember(|shown| {
            let has_few = text.content().len() <= MAX_BYTES_FOR_ALL_SECTIONS && self.voice != super::Voice::CoreTools;
            let sections = if has_few { text.sections() } else { section.into_iter().collect() };
            shown.record(&view.id, text, place.start + added.start..place.start + added.end, &sections)
        });
        Ok(())
    }

    fn add_outline(&self, view: &mut NoteView, text: &Text, section: Option<&Section>, offset: usize) {
        let is_wanted = |start: usize| {
            section.is_none_or(|section| (section.heading.range.start..section.content.end).contains(&start))
        };
        let headings = text.headings().into_iter().filter(|heading| is_wanted(heading.range.start));
        let entries = headings.map(|heading| OutlineEntry {
            level: heading.level,
            heading: cut(heading.text.trim(), 500).into(),
            line: heading.line,
        });
        let mut room = Room::new(self.budget);
        room.admits(view);
        let (outline, last) = room.fill(entries.enumerate().skip(offset), usize::MAX);
        (view.outline, view.next_offset) = (Some(outline), last.map(|last| last + 1));
        self.remember(|shown| shown.record(&view.id, text, 0..0, &[]));
    }
}
