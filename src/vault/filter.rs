//! Which notes a call is about.

use roaring::RoaringBitmap;

use super::State;
use super::condition::Condition;
use super::tag_check::dimension_named;
use crate::error::{Result, refuse};
use crate::note::read_tag_values;
use crate::path::VaultPath;

/// Dimensions by name, each with its values as they were typed.
pub type TagArguments = Vec<(String, Vec<String>)>;

const MAX_CONDITIONS: usize = 100;

/// The parts combine with AND, and several values of one with OR.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub tags: TagArguments,
    pub hashtags: Vec<String>,
    pub folder: Option<String>,
    /// Each such as `due < 2027-02-01`.
    pub conditions: Vec<String>,
}

impl State {
    pub(super) fn select(&self, filter: &Filter) -> Result<RoaringBitmap> {
        let catalog = &self.catalog;
        let mut notes = match &filter.folder {
            Some(folder) => catalog.slots_within(&self.as_spelled(&VaultPath::parse(folder)?)),
            None => catalog.visible().clone(),
        };
        let mut faults = Vec::new();
        for (name, typed) in &filter.tags {
            let (place, dimension) = dimension_named(catalog.schema(), name)?;
            let values = read_tag_values(dimension, typed.iter().map(String::as_str));
            let unknown = values
                .iter()
                .filter(|value| !dimension.allows(value) && catalog.tags(place).notes_with(value).is_none());
            let found: Vec<String> = unknown.take(20).map(|value| dimension.describe_unknown(value)).collect();
            if !found.is_empty() {
                faults.extend(found.into_iter().chain([dimension.describe_allowed()]));
            }
            if !values.is_empty() {
                notes &= values
                    .iter()
                    .filter_map(|value| catalog.tags(place).notes_with(value))
                    .fold(RoaringBitmap::new(), |all, more| all | more);
            }
        }
        if !faults.is_empty() {
            refuse!(InvalidTag, "{}", faults.join(" "));
        }
        if !filter.hashtags.is_empty() {
            let hashtags = filter
                .hashtags
                .iter()
                .flat_map(|typed| typed.split(','))
                .map(|hashtag| hashtag.trim().trim_start_matches('#'));
            notes &=
                hashtags.fold(RoaringBitmap::new(), |all, hashtag| all | catalog.hashtags().notes_at_or_below(hashtag));
        }
        if filter.conditions.len() > MAX_CONDITIONS {
            refuse!(InvalidArgument, "Give at most {MAX_CONDITIONS} conditions.");
        }
        for typed in &filter.conditions {
            let condition = Condition::parse(typed, catalog)?;
            notes = notes
                .iter()
                .filter(|&slot| catalog.get(slot).is_some_and(|entry| condition.holds(self, entry)))
                .collect();
        }
        Ok(notes)
    }

    /// What may be why a filter found nothing.
    pub(super) fn doubt(&self, filter: &Filter, found: &RoaringBitmap) -> Option<String> {
        let conditions = filter.conditions.iter().filter(|_| found.is_empty());
        conditions.filter_map(|typed| Condition::parse(typed, &self.catalog).ok()).find_map(|it| it.unknown_key(self))
    }
}
