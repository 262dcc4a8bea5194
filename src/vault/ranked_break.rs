//! Where a page of ranked hits ended.
//!
//! Every write shifts every score a little, so a stored score marks the place poorly. A note beside the break that has
//! not changed since marks it well, with the score that it has now.

use serde::{Deserialize, Serialize};

use super::note_find::{Rank, in_order};
use crate::catalog::{Catalog, Entry, Slot};
use crate::meaning::note_key;
use crate::note::Revision;
use crate::path::VaultPath;

#[derive(Serialize, Deserialize)]
pub(super) struct RankedBreak {
    /// Of the page's last note.
    place: (Rank, VaultPath),
    revision: Revision,
    /// The note after it, which the client has not seen and so is unlikely to edit.
    next: u64,
}

/// Short whatever the path is, and the same in every process.
fn fingerprint(entry: &Entry) -> u64 {
    note_key(&entry.path, entry.revision) as u64
}

impl RankedBreak {
    pub fn between(rank: Rank, last: &Entry, next: &Entry) -> RankedBreak {
        RankedBreak { place: (rank, last.path.clone()), revision: last.revision, next: fingerprint(next) }
    }
}

/// The first `count` hits after a break, in order.
pub(super) fn following(
    catalog: &Catalog,
    hits: &[(Slot, f32)],
    after: Option<RankedBreak>,
    count: usize,
) -> Vec<(Rank, Slot)> {
    let ranked = hits.iter().map(|&(slot, score)| (Rank::of_score(score), slot));
    let Some(RankedBreak { place, revision, next }) = after else { return in_order(catalog, ranked, None, count) };
    let find = |is_it: &dyn Fn(&Entry) -> bool| {
        ranked.clone().find_map(|(rank, slot)| {
            catalog.get(slot).filter(|entry| is_it(entry)).map(|entry| ((rank, entry.path.clone()), slot))
        })
    };
    if let Some((last, _)) = find(&|entry| entry.revision == revision && entry.path == place.1) {
        return in_order(catalog, ranked, Some(&last), count);
    }
    let Some((next, slot)) = find(&|entry| fingerprint(entry) == next) else {
        return in_order(catalog, ranked, Some(&place), count);
    };
    let rest = in_order(catalog, ranked, Some(&next), count - 1);
    std::iter::once((next.0, slot)).chain(rest).collect()
}
