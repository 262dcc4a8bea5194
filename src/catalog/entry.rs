//! One note in the catalog.

use std::ops::Deref;
use std::sync::OnceLock;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Problem};
use crate::note::{Meta, Moment, Revision, Tags};
use crate::path::VaultPath;
use crate::schema::Schema;
use crate::store::Stat;

/// What reading a file gave. It depends on neither the schema nor the time zone.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Parsed {
    pub path: VaultPath,
    pub stat: Stat,
    /// While the stat stays the same, so does the file.
    pub settled: bool,
    pub revision: Revision,
    pub meta: Meta,
    /// Why there is no text.
    #[serde(skip)]
    pub failure: Option<Box<Error>>,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub parsed: Parsed,
    pub tags: Tags,
    created: Option<Moment>,
    updated: Option<Moment>,
    /// Whether it has no problems, without and with a chosen vocabulary. Most have none, and finding out is slow.
    is_sound: [OnceLock<bool>; 2],
}

impl Deref for Entry {
    type Target = Parsed;

    fn deref(&self) -> &Parsed {
        &self.parsed
    }
}

impl Entry {
    pub fn new(parsed: Parsed, schema: &Schema, zone: &TimeZone) -> Entry {
        Entry {
            tags: Tags::read(&parsed.meta, schema),
            created: parsed.meta.created(zone),
            updated: parsed.meta.updated(zone),
            is_sound: Default::default(),
            parsed,
        }
    }

    pub(super) fn read_tags(&mut self, schema: &Schema) {
        (self.tags, self.is_sound) = (Tags::read(&self.meta, schema), Default::default());
    }

    /// What is wrong within the file. `schema` is the one that its tags were read with.
    pub fn problems(&self, schema: &Schema, strict: bool, zone: &TimeZone) -> Vec<Problem> {
        let is_sound = &self.is_sound[usize::from(strict)];
        let problems = match self.failure {
            Some(_) => self.meta.problems.to_vec(),
            None if is_sound.get() == Some(&true) => Vec::new(),
            None => self.meta.all_problems(schema, strict, zone),
        };
        is_sound.get_or_init(|| problems.is_empty());
        problems
    }

    pub fn title(&self) -> &str {
        self.meta.title().unwrap_or_else(|| self.path.stem())
    }

    /// `earlier` is asked only where the file states no time, for one that it is known to have existed at.
    pub fn created(&self, earlier: impl FnOnce() -> Option<Timestamp>) -> Moment {
        self.created.unwrap_or_else(|| Moment::utc(earlier().unwrap_or(Timestamp::MAX).min(self.stat.created_at())))
    }

    pub fn updated(&self) -> Moment {
        self.updated.unwrap_or_else(|| self.modified())
    }

    pub fn modified(&self) -> Moment {
        Moment::utc(self.stat.modified_at())
    }
}
