//! Remembers, by hash, what a client has been shown, so that it cannot replace text that it never saw.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use lru::LruCache;
use roaring::RoaringBitmap;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Result, refuse};
use crate::note::{Section, Text};

/// Older sights add nothing: one is enough to make a text doubtful.
const MAX_SIGHTS: usize = 8;
/// Several clients share this many notes between them, so that a server's memory does not grow with their product.
const SHARED_NOTES: usize = 20_000;
/// More than one page can show.
const MIN_NOTES: usize = 400;

/// Counts the clients of one vault that have been shown anything.
#[derive(Default)]
pub(super) struct Crowd(Arc<()>);

pub(super) struct Shown {
    /// By the hash of the id.
    notes: LruCache<u64, Memory, RandomState>,
    /// Short hashes of the ids that had to make room. A false hit costs only a second read.
    faded: RoaringBitmap,
    crowd: std::sync::Weak<()>,
    membership: Option<Arc<()>>,
}

/// Of one note.
#[derive(Default)]
struct Memory {
    sights: Vec<Sight>,
    /// Something more was shown, and nobody knows what.
    has_faded: bool,
}

/// What was seen of one content.
#[derive(Clone)]
struct Sight {
    content: u64,
    length: usize,
    /// Bytes of the content, in order and apart. None at all for a snippet or an outline.
    ranges: Box<[Range<usize>]>,
    /// Hashes of the name and the text of each section that was seen whole, so that it stays known while others change.
    sections: Box<[(u64, u64)]>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Seen {
    Whole,
    Part,
    Other,
    PartOfOther,
}

fn hash(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

/// A section's place within the content.
pub(super) fn place_in_content(text: &Text, section: Option<&Section>) -> Range<usize> {
    let content = text.content_range();
    let range = section.map_or(content.clone(), |section| section.content.clone());
    range.start.min(content.end) - content.start..range.end.min(content.end) - content.start
}

impl Sight {
    fn covers(&self, range: &Range<usize>) -> bool {
        range.is_empty() || self.ranges.iter().any(|seen| seen.start <= range.start && range.end <= seen.end)
    }

    fn add(&mut self, mut range: Range<usize>) {
        let (touching, mut apart): (Vec<_>, Vec<_>) =
            self.ranges.iter().cloned().partition(|seen| seen.start <= range.end && range.start <= seen.end);
        for seen in touching {
            range = range.start.min(seen.start)..range.end.max(seen.end);
        }
        apart.push(range);
        self.ranges = apart.as_slice().into();
    }

    /// `None` if this sight says nothing about the target.
    fn of(&self, text: &Text, content: u64, section: Option<&Section>) -> Option<Seen> {
        let place = place_in_content(text, section);
        let is_whole = self.covers(&(0..self.length));
        if self.content == content {
            return Some(if self.covers(&place) { Seen::Whole } else { Seen::Part });
        }
        let name = section.map(|section| hash(&section.trail));
        match name.map(|name| self.sections.iter().find(|(other, _)| *other == name)) {
            Some(Some(&(_, seen))) => {
                Some(if seen == hash(&text.content()[place]) { Seen::Whole } else { Seen::Other })
            }
            Some(None) if !is_whole => None,
            _ => Some(if is_whole { Seen::Other } else { Seen::PartOfOther }),
        }
    }
}

fn short(key: u64) -> u32 {
    (key >> 40) as u32
}

impl Shown {
    pub fn among(crowd: &Crowd) -> Shown {
        let notes = LruCache::unbounded_with_hasher(RandomState::default());
        Shown { notes, faded: RoaringBitmap::new(), crowd: Arc::downgrade(&crowd.0), membership: None }
    }

    fn take(&mut self, id: &str) -> Memory {
        let key = hash(id);
        self.notes
            .pop(&key)
            .unwrap_or_else(|| Memory { sights: Vec::new(), has_faded: self.faded.contains(short(key)) })
    }

    /// A client that is alone remembers every note. One that is idle keeps what it has until its next call.
    fn put(&mut self, id: &str, memory: Memory) {
        self.notes.put(hash(id), memory);
        if self.membership.is_none() {
            self.membership = self.crowd.upgrade();
        }
        let clients = self.crowd.strong_count().saturating_sub(1);
        while clients > 1
            && self.notes.len() > MIN_NOTES.max(SHARED_NOTES / clients)
            && let Some((key, _)) = self.notes.pop_lru()
        {
            self.faded.insert(short(key));
        }
    }

    /// Notes that these bytes of the content were shown. An empty range is a glimpse, such as a snippet.
    pub fn record(&mut self, id: &str, text: &Text, range: Range<usize>, sections: &[Section]) {
        let content = hash(text.content());
        let Memory { mut sights, has_faded } = self.take(id);
        let earlier = sights.iter().position(|sight| sight.content == content).map(|place| sights.remove(place));
        let mut sight = earlier.unwrap_or_else(|| Sight {
            content,
            length: text.content().len(),
            ranges: Box::default(),
            sections: Box::default(),
        });
        if !range.is_empty() {
            sight.add(range);
        }
        if !sections.is_empty() {
            let places = sections.iter().map(|section| (section, place_in_content(text, Some(section))));
            let whole = places.filter(|(_, place)| sight.covers(place));
            let whole = whole.map(|(section, place)| (hash(&section.trail), hash(&text.content()[place])));
            sight.sections =
                sight.sections.iter().copied().chain(whole).collect::<HashMap<_, _>>().into_iter().collect();
        }
        if sights.len() >= MAX_SIGHTS {
            sights.remove(1);
        }
        sights.reserve_exact(1);
        sights.push(sight);
        self.put(id, Memory { sights, has_faded });
    }

    /// Starts afresh after the client's own replacement of the content.
    pub fn forget(&mut self, id: &str) {
        self.put(id, Memory::default());
    }

    /// After replacing a section, a client knows what it wrote and whatever it knew of the rest.
    pub fn replaced(&mut self, id: &str, old: &Text, new: &Text, section: &Section) {
        let Memory { sights, has_faded } = self.take(id);
        let (sections, content) = (new.sections(), hash(old.content()));
        if !sights.is_empty() && sights.iter().all(|sight| sight.of(old, content, None) == Some(Seen::Whole)) {
            self.put(id, Memory { sights: Vec::new(), has_faded });
            return self.record(id, new, 0..new.content().len(), &sections);
        }
        // Its sights of other sections stand, and are judged by their text.
        let name = hash(&section.trail);
        let others = sights.into_iter().map(|sight| {
            let sections = sight.sections.iter().copied().filter(|(other, _)| *other != name).collect();
            Sight { length: usize::MAX, sections, ..sight }
        });
        self.put(id, Memory { sights: others.collect(), has_faded });
        let written = sections.iter().find(|written| written.heading.line == section.heading.line);
        self.record(id, new, written.map_or(0..0, |written| place_in_content(new, Some(written))), &sections);
    }

    pub fn renamed(&mut self, old_id: &str, new_id: &str) {
        let memory = self.take(old_id);
        if memory.has_faded || !memory.sights.is_empty() {
            self.put(new_id, memory);
        }
    }

    /// Refuses to replace the content or a section, unless the client has seen what that would erase.
    pub fn check(
        &self,
        id: &str,
        text: &Text,
        section: Option<&Section>,
        has_revision: bool,
        is_ours: bool,
    ) -> Result<()> {
        let content = hash(text.content());
        let memory = self.notes.peek(&hash(id));
        let has_faded = memory.map_or_else(|| self.faded.contains(short(hash(id))), |memory| memory.has_faded);
        let sights = memory.into_iter().flat_map(|memory| &memory.sights);
        let seen: Vec<Seen> = sights.filter_map(|sight| sight.of(text, content, section)).collect();
        let has = |wanted: Seen| seen.contains(&wanted);
        let (what, how) = if section.is_some() { ("section", "that section") } else { ("content", "the note") };
        let is_empty = place_in_content(text, section).is_empty();
        if !has(Seen::Whole) && !is_empty && (has(Seen::Part) || seen.last() == Some(&Seen::PartOfOther)) {
            refuse!(
                Conflict,
                "You have seen only part of the {what}, and replacing it would erase the rest. Read all of {how} with read_note, following next_offset, and pass its revision as expected_revision."
            );
        }
        if has_faded && !is_empty && !(has(Seen::Whole) && has_revision) {
            refuse!(
                Conflict,
                "The {what} was shown here too long ago to tell how much of it you have seen. Read {how} again with read_note, and pass its revision as expected_revision."
            );
        }
        if has_revision {
            return Ok(());
        }
        if has(Seen::Other) || has(Seen::PartOfOther) {
            refuse!(
                Conflict,
                "The {what} has changed since it was shown here. Read {how} again with read_note, keep what is new in it, and pass its revision as expected_revision."
            );
        }
        if !has(Seen::Whole) && !is_empty && !is_ours {
            refuse!(
                Conflict,
                "The {what} has text that you have not seen. Read {how} with read_note first, and pass its revision as expected_revision."
            );
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::note::{Audience, Note};

    #[test]
    fn a_crowd_shares_a_bounded_memory_and_forgets_safely() {
        let note = Note::parse(b"Text".into(), Audience::Client);
        let (crowd, whole) = (Crowd::default(), 0..4);
        let show_many = |shown: &mut Shown| {
            (0..SHARED_NOTES).for_each(|number| shown.record(&number.to_string(), &note, whole.clone(), &[]))
        };
        let allows = |shown: &Shown, has_revision| shown.check("first", &note, None, has_revision, true).is_ok();
        let (mut one, mut other) = (Shown::among(&crowd), Shown::among(&crowd));
        one.record("first", &note, whole.clone(), &[]);
        show_many(&mut one);
        assert!(allows(&one, false), "a client that is alone forgets nothing");

        other.record("first", &note, 0..0, &[]);
        show_many(&mut other);
        show_many(&mut one);
        assert_eq!(one.notes.len() + other.notes.len(), SHARED_NOTES);
        assert!(!allows(&other, true) && !allows(&other, false), "a snippet that is forgotten is still not enough");
        other.record("first", &note, whole.clone(), &[]);
        assert!(allows(&other, true) && !allows(&other, false));
        other.forget("first");
        assert!(allows(&other, false));
    }
}
