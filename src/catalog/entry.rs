//! One note in the catalog.

use std::ops::Deref;
use std::sync::OnceLock;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::{id_key, key};
use crate::error::{Error, Problem};
use crate::note::{Meta, Moment, Revision, Tags, derived_id};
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
    /// Kept, so that a start need not unpack `meta` for them.
    pub(super) name_keys: Box<[u64]>,
    /// Why there is no text.
    #[serde(skip)]
    pub failure: Option<Box<Error>>,
}

impl Parsed {
    pub fn new(path: VaultPath, stat: Stat, settled: bool, revision: Revision, meta: Meta) -> Parsed {
        let id = meta.id().map_or_else(|| id_key(&derived_id(&path, 0)), id_key);
        let names = [path.name()].into_iter().chain(meta.title()).chain(meta.aliases());
        let name_keys = names.map(key).chain([id]).collect();
        Parsed { path, stat, settled, revision, meta, name_keys, failure: None }
    }
}

/// What depends on the schema or the time zone is worked out when it is first asked for. Most commands ask few notes.
#[derive(Debug, Clone)]
pub struct Entry {
    pub parsed: Parsed,
    tags: OnceLock<Tags>,
    /// `created` and `updated`, as the file states them.
    times: OnceLock<[Option<Moment>; 2]>,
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
    pub fn new(parsed: Parsed) -> Entry {
        Entry { parsed, tags: OnceLock::new(), times: OnceLock::new(), is_sound: Default::default() }
    }

    pub(super) fn forget_schema(&mut self) {
        (self.tags, self.is_sound) = Default::default();
    }

    /// `schema` is that of the catalog which holds it.
    pub fn tags(&self, schema: &Schema) -> &Tags {
        self.tags.get_or_init(|| Tags::read(&self.meta.in_passing(), schema))
    }

    fn times(&self, zone: &TimeZone) -> &[Option<Moment>; 2] {
        self.times.get_or_init(|| [self.meta.created(zone), self.meta.updated(zone)])
    }

    /// What is wrong within the file. `schema` is as for [`Entry::tags`].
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
        self.meta.title_at(&self.path)
    }

    /// `earlier` is asked only where the file states no time, for one that it is known to have existed at.
    pub fn created(&self, zone: &TimeZone, earlier: impl FnOnce() -> Option<Timestamp>) -> Moment {
        self.times(zone)[0]
            .unwrap_or_else(|| Moment::utc(earlier().unwrap_or(Timestamp::MAX).min(self.stat.created_at())))
    }

    pub fn updated(&self, zone: &TimeZone) -> Moment {
        self.times(zone)[1].unwrap_or_else(|| self.modified())
    }

    pub fn modified(&self) -> Moment {
        Moment::utc(self.stat.modified_at())
    }
}
