//! How the vault stands: its size, everything that is wrong in it, and how it is kept current.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use super::page::{Room, read_cursor, write_cursor};
use super::vocabulary::SCHEMA_FILE;
use super::{Client, State};
use crate::catalog::{MIN_NOTES_TO_SHARE_OUT, Other};
use crate::error::{Problem, Result};
use crate::path::VaultPath;
use crate::store::{IGNORE_FILE, OWN_FOLDER};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct LocatedProblem {
    pub path: VaultPath,
    #[serde(flatten)]
    pub problem: Problem,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Serialize)]
pub struct Status {
    pub notes: u64,
    /// The notes directly in each folder that has any. The top folder is `.`.
    pub folders: BTreeMap<String, u64>,
    pub problem_count: usize,
    pub problems: Vec<LocatedProblem>,
    /// `events`, or `polling` where every call scans the vault.
    pub watcher: &'static str,
    pub read_only: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub writable: Vec<VaultPath>,
    /// The model, while search by meaning is on.
    pub embedding_model: Option<String>,
    pub hint: Option<&'static str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    pub next_cursor: Option<String>,
}

impl State {
    fn folders(&self) -> BTreeMap<String, u64> {
        let mut folders = BTreeMap::new();
        for folder in self.catalog.entries().map(|entry| entry.path.folder()) {
            *folders.entry(if folder.is_root() { ".".into() } else { folder.to_string() }).or_default() += 1;
        }
        folders
    }
}

impl Client {
    /// As in [`Status::folders`].
    pub fn folders(&self) -> Result<BTreeMap<String, u64>> {
        Ok(self.vault.current()?.folders())
    }

    pub fn status(&self, cursor: Option<&str>) -> Result<Status> {
        let after: Option<(VaultPath, usize)> = read_cursor("problems", cursor)?;
        let state = self.vault.current()?;
        let mut folders = state.folders();
        let (all_folders, mut share) = (folders.len(), Room::new(self.budget / 3));
        folders.retain(|name, count| share.admits(&(name, count)));
        let mut room = Room::new(self.budget);
        room.admits(&folders);
        let problems = self.problems(&state)?;
        let numbered = problems.chunk_by(|a, b| a.path == b.path).flat_map(|same_file| same_file.iter().enumerate());
        let keyed = numbered.map(|(place, problem)| ((problem.path.clone(), place), problem));
        let (page, last) =
            room.fill(keyed.filter(|(key, _)| after.as_ref().is_none_or(|after| key > after)), usize::MAX);
        Ok(Status {
            notes: state.catalog.visible().len(),
            truncated: folders.len() < all_folders,
            folders,
            problem_count: problems.len(),
            problems: page.into_iter().cloned().collect(),
            watcher: if self.vault.watcher.is_polling() { "polling" } else { "events" },
            read_only: self.access.read_only,
            writable: self.access.writable.clone(),
            embedding_model: self.vault.meaning_setting().ok().flatten().map(|setting| setting.model),
            hint: state.vocabulary_hint(),
            next_cursor: last.map(|last| write_cursor("problems", &last)),
        })
    }

    /// In the order of their paths and lines.
    pub(super) fn problems(&self, state: &State) -> Result<Vec<LocatedProblem>> {
        let mut all = Vec::new();
        let mut add = |path: &VaultPath, problems: Vec<Problem>| {
            all.extend(problems.into_iter().map(|problem| LocatedProblem { path: path.clone(), problem }))
        };
        let entries: Vec<_> = state.catalog.entries().collect();
        let of_notes = entries
            .par_iter()
            .with_min_len(MIN_NOTES_TO_SHARE_OUT)
            .map(|entry| Ok([state.problems_of(entry), self.late_writes(state, entry, usize::MAX)?].concat()));
        let of_notes: Vec<_> = of_notes.collect::<Result<_>>()?;
        entries.iter().zip(of_notes).for_each(|(entry, problems)| add(&entry.path, problems));
        for (path, other) in state.catalog.others().filter(|(path, _)| **path != SCHEMA_FILE) {
            if let Other::Stray(cause) = other {
                add(path, vec![Problem::new(1, cause.clone())]);
            }
        }
        add(&SCHEMA_FILE, state.vocabulary.fault.iter().cloned().collect());
        add(&IGNORE_FILE, state.skips.problems.clone());
        if self.vault.store.has_journal() {
            add(
                &OWN_FOLDER,
                vec![Problem::new(1, "A change to many files is not finished. The next write finishes it.")],
            );
        }
        add(&VaultPath::fixed(".git"), self.vault.commits.problem().into_iter().collect());
        all.sort();
        Ok(all)
    }
}
