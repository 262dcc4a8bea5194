//! Finds text that an editor wrote to a version after we had replaced it, and that is now only in history.

use foldhash::HashSet;

use super::{Client, State};
use crate::catalog::Entry;
use crate::error::{Problem, Result};
use crate::note::{Audience, Revision, Source};

impl Client {
    /// In the note's last `depth` versions.
    pub(super) fn late_writes(&self, state: &State, entry: &Entry, depth: usize) -> Result<Vec<Problem>> {
        if state.log.is_empty() {
            return Ok(Vec::new());
        }
        let (id, mut late) = (state.id_of(entry), Vec::new());
        for record in state.log.of(&id).rev().take(depth).chain(state.log.withdrawals(&id).rev().take(depth)) {
            let record = record?;
            late.extend(record.was.and_then(|was| Some((self.vault.store.written_late(&was, record.time)?, was))));
        }
        let Some((_, current)) = late.first().and_then(|_| self.open(state, entry).ok()) else { return Ok(Vec::new()) };
        let present: HashSet<&str> = current.text().lines().collect();
        let missing = late.into_iter().filter_map(|(contents, was)| {
            let appended = contents
                .bytes
                .split_at_checked(was.size as usize)
                .filter(|(start, _)| Revision::of(start) == was.revision);
            let text = Source::decode(appended.map_or(&contents.bytes[..], |(_, rest)| rest).into(), Audience::Owner);
            was.file.filter(|_| text.text().lines().any(|line| !line.trim().is_empty() && !present.contains(line)))
        });
        let advice = "Copy what you need from there, then delete that file.";
        let problem =
            |file| format!("An editor saved at the same moment as a change, and that text is only in {file}. {advice}");
        Ok(missing.map(|file| Problem::new(1, problem(file))).collect())
    }
}
