//! Erases old versions for good, on their owner's word.

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use serde::Serialize;

use super::locate::By;
use super::{Client, State};
use crate::error::{Error, Result, refuse};
use crate::note::{Audience, derived_id};
use crate::store::{Action, Fate, Pruning, Record};

#[derive(Debug, Serialize)]
pub struct Pruned {
    pub versions: usize,
    pub bytes: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
}

impl Client {
    /// Erases the versions of one note, or of all, that were replaced or deleted before a time. Changes made since
    /// then can still be undone.
    pub fn prune_history(&self, note: Option<&str>, before: Timestamp, dry_run: bool) -> Result<Pruned> {
        self.check_may_write()?;
        if self.vault.audience != Audience::Owner {
            refuse!(Forbidden, "Only the vault's owner can prune history.");
        }
        let store = &self.vault.store;
        let mut writer = (!dry_run && store.is_set_up()).then(|| store.lock()).transpose()?;
        // An unfinished change finds out from the log how far it got.
        writer.iter_mut().try_for_each(|writer| self.resume(writer))?;
        let pruning = self.plan_pruning(&*self.vault.current()?, note, before)?;
        writer
            .iter_mut()
            .try_for_each(|writer| writer.erase(&pruning))
            .map_err(|error| Error::io("prune history", &error))?;
        if !dry_run {
            self.vault.discard_snapshots();
        }
        Ok(Pruned { versions: pruning.files.len(), bytes: pruning.bytes, dry_run })
    }

    fn plan_pruning(&self, state: &State, note: Option<&str>, before: Timestamp) -> Result<Pruning> {
        let past = note.map(|name| self.past(state, name, By::IdOrPath)).transpose()?;
        let ids: Vec<&str> = match &past {
            Some(past) => vec![&past.id],
            None => state.log.trails().map(|(id, _)| id).collect(),
        };
        let reserved = state.reserved_ids();
        let mut fates = HashMap::default();
        for id in ids {
            // Text that an editor left only in history is nobody's old version.
            let late = state.holders(id).map(|entry| self.late_writes(state, entry, usize::MAX));
            if !late.collect::<Result<Vec<_>>>()?.concat().is_empty() {
                continue;
            }
            // A copy that shares the id has records of its own.
            let records = match &past {
                Some(past) => past.records.clone(),
                None => state.log.of(id).collect::<Result<_>>()?,
            };
            let (old, recent) = records.split_at(records.iter().take_while(|record| record.time < before).count());
            let withdrawn = state.log.withdrawals(id).collect::<Result<Vec<_>>>()?;
            let withdrawn = withdrawn.iter().filter(|record| record.time < before);
            fates.extend(old.iter().chain(withdrawn).map(|record| (key(record), Fate::Erased)));
            // This one keeps the older versions in git from clients.
            fates.extend(old.iter().rfind(|record| record.private).map(|record| (key(record), Fate::Emptied)));
            match old.last() {
                Some(last) if state.lasted_until(id, last, recent.first()) >= before => {
                    fates.insert(key(last), Fate::Oldest)
                }
                Some(last) if recent.is_empty() && reserved.contains(id) => fates.insert(key(last), Fate::Emptied),
                _ => None,
            };
        }
        let fate = |record: &Record| match record.action {
            Action::Vocabulary if note.is_none() && record.time < before => Fate::Erased,
            _ => fates.get(&key(record)).copied().unwrap_or(Fate::Kept),
        };
        self.vault.store.plan_pruning(fate).map_err(|error| Error::io("read the change log", &error))
    }
}

fn key(record: &Record) -> (Timestamp, Action, compact_str::CompactString) {
    (record.time, record.action, record.id.clone())
}

impl State {
    /// When the version that `record` wrote stopped being the note, as far as that is known.
    fn lasted_until(&self, id: &str, record: &Record, next: Option<&Record>) -> Timestamp {
        if let Some(next) = next {
            return next.was.as_ref().and_then(|was| was.outside).unwrap_or(next.time);
        }
        let holders = self.holders(id).filter(|_| record.action != Action::Delete);
        let ends = holders
            .map(|entry| if entry.revision == record.revision { Timestamp::MAX } else { entry.stat.modified_at() });
        ends.max().unwrap_or(record.time)
    }

    /// A note that stores no id gets the first that history does not hold, so forgetting these would change its id.
    fn reserved_ids(&self) -> HashSet<String> {
        let mut reserved = HashSet::default();
        for entry in self.catalog.entries().filter(|entry| entry.meta.id().is_none()) {
            let own = self.id_of(entry);
            let earlier: Vec<_> = (0..).map(|salt| derived_id(&entry.path, salt)).take_while(|id| *id != own).collect();
            reserved.extend((!earlier.is_empty()).then_some(own).into_iter().chain(earlier));
        }
        reserved
    }
}
