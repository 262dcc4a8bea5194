//! Lists the notes that fit a filter, in order, a page at a time.

use std::fmt::Write;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::page::{Room, read_cursor, write_cursor};
use super::{Client, Filter, MAX_LIMIT, NoteView, Paging, State, TagValue};
use crate::catalog::{Catalog, Entry, Slot};
use crate::error::{Result, refuse};
use crate::note::Moment;
use crate::path::VaultPath;
use crate::spelling::{counted, cut, fold, listed, quoted, suggestion};

const FIELD_ORDERS: [&str; 5] = ["modified", "updated", "created", "title", "path"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Detail {
    #[default]
    Full,
    Summary,
}

#[derive(Debug, Clone, Default)]
pub struct Find {
    pub filter: Filter,
    pub sort: Option<String>,
    pub detail: Detail,
    pub paging: Paging,
}

#[derive(Debug, Default, Serialize)]
pub struct NotePage {
    pub notes: Vec<NoteView>,
    pub total: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    /// Notes that a hybrid search could find only by their words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_for_vectors: Option<std::num::NonZeroUsize>,
    /// A key that no note has, or what is wrong with search by meaning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
}

/// Notes go by this, smallest first, and then by path.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Rank(pub i64, pub CompactString);

impl Rank {
    pub fn highest_first(number: i64) -> Rank {
        Rank(number.saturating_neg(), CompactString::default())
    }
}

/// The first `count` notes after the cursor, in order.
pub(super) fn in_order(
    catalog: &Catalog,
    ranked: impl Iterator<Item = (Rank, Slot)>,
    after: Option<&(Rank, VaultPath)>,
    count: usize,
) -> Vec<(Rank, Slot)> {
    let path = |slot: Slot| catalog.get(slot).map(|entry| &entry.path);
    let order = |a: &(Rank, Slot), b: &(Rank, Slot)| a.0.cmp(&b.0).then_with(|| path(a.1).cmp(&path(b.1)));
    let is_after = |(rank, slot): &(Rank, Slot)| {
        after.is_none_or(|(last, last_path)| rank.cmp(last).then_with(|| path(*slot).cmp(&Some(last_path))).is_gt())
    };
    // Most notes lose against the worst of the best so far, and are never stored.
    let (mut best, mut worst) = (Vec::new(), None);
    for note in ranked.filter(is_after) {
        if worst.as_ref().is_none_or(|worst| order(&note, worst).is_lt()) {
            best.push(note);
        }
        if best.len() > count.saturating_mul(2) {
            worst = Some(best.select_nth_unstable_by(count, order).1.clone());
            best.truncate(count);
        }
    }
    best.sort_unstable_by(order);
    best.truncate(count);
    best
}

/// For [`in_order`], where a note's rank changes only with the note.
pub(super) fn cursor_after(list: &str) -> impl Fn(Rank, &Entry, &Entry) -> String {
    move |rank, last, _| write_cursor(list, &(rank, &last.path))
}

fn ranking<'a>(state: &'a State, sort: &str) -> Result<Box<dyn Fn(Slot) -> Rank + 'a>> {
    let catalog = &state.catalog;
    let by_entry = |rank: Box<dyn Fn(&Entry) -> Rank + 'a>| {
        Box::new(move |slot| catalog.get(slot).map_or(Rank::highest_first(0), |entry| rank(entry)))
    };
    let by_time = |time: fn(&State, &Entry) -> Moment| {
        by_entry(Box::new(move |entry| Rank::highest_first(time(state, entry).at.as_microsecond())))
    };
    let text = |text: &str| CompactString::from(cut(&fold(text), 200));
    Ok(match (sort, catalog.schema().dimension(sort)) {
        ("modified", _) => Box::new(|slot| Rank::highest_first(catalog.modified(slot))),
        ("updated", _) => by_time(|state, entry| entry.updated(state.catalog.zone())),
        ("created", _) => by_time(State::created),
        ("title", _) => by_entry(Box::new(move |entry| Rank(0, text(entry.title())))),
        ("path", _) => Box::new(|_| Rank::highest_first(0)),
        // Values outside the vocabulary come after it, and notes without one last.
        (_, Some((place, dimension))) => by_entry(Box::new(move |entry| {
            let rank = |value| {
                dimension
                    .rank(value)
                    .map_or_else(|| Rank(i64::MAX - 1, text(value)), |rank| Rank(rank as i64, text("")))
            };
            entry.tags(catalog.schema()).of(place).map(rank).min().unwrap_or_else(|| Rank(i64::MAX, text("")))
        })),
        (_, None) => {
            let orders = || FIELD_ORDERS.into_iter().chain(catalog.schema().names());
            refuse!(
                InvalidArgument,
                "Notes cannot be sorted by {}.{} Use one of: {}.",
                quoted(sort),
                suggestion(sort, orders()),
                listed(orders())
            )
        }
    })
}

impl Client {
    pub fn find_notes(&self, find: &Find) -> Result<NotePage> {
        let limit = find.paging.limit_or(if self.budget == usize::MAX { usize::MAX } else { MAX_LIMIT })?;
        let state = self.vault.current()?;
        let sort = fold(find.sort.as_deref().unwrap_or("modified").trim());
        let rank = ranking(&state, &sort)?;
        let notes = state.select(&find.filter)?;
        let after = read_cursor(&sort, find.paging.cursor.as_deref())?;
        let ordered = in_order(
            &state.catalog,
            notes.iter().map(|slot| (rank(slot), slot)),
            after.as_ref(),
            limit.saturating_add(1),
        );
        let page = self.fill_page(&state, ordered, limit, cursor_after(&sort), |entry, room| match find.detail {
            Detail::Summary => Some(self.summary(&state, entry)).filter(|view| room.admits(view)),
            Detail::Full => self.full_view(&state, entry, room),
        });
        Ok(NotePage { total: notes.len(), notice: state.doubt(&find.filter, &notes), ..page })
    }

    /// `view` gives `None` for a note that must wait for the next page. `cursor` gets the notes on both sides of the break.
    pub(super) fn fill_page(
        &self,
        state: &State,
        ordered: Vec<(Rank, Slot)>,
        limit: usize,
        cursor: impl Fn(Rank, &Entry, &Entry) -> String,
        view: impl Fn(&Entry, &mut Room) -> Option<NoteView>,
    ) -> NotePage {
        let (mut page, mut room, mut last) = (NotePage::default(), Room::new(self.budget), None);
        for (rank, entry) in ordered.into_iter().filter_map(|(rank, slot)| Some((rank, state.catalog.get(slot)?))) {
            let Some(view) = (page.notes.len() < limit).then(|| view(entry, &mut room)).flatten() else {
                page.next_cursor = last.map(|(rank, last)| cursor(rank, last, entry));
                break;
            };
            page.notes.push(view);
            last = Some((rank, &**entry));
        }
        page
    }

    /// Only a note that has a page to itself is cut short.
    fn full_view(&self, state: &State, entry: &Entry, room: &mut Room) -> Option<NoteView> {
        if !room.is_empty() && entry.meta.size > 2 * room.left().min(usize::MAX / 2) as u64 {
            return None;
        }
        let Ok((entry, text)) = self.open(state, entry) else {
            return Some(self.summary(state, entry)).filter(|view| room.admits(view));
        };
        let mut view = self.summary(state, &entry);
        let added = view.add_content(text.content(), 0, None, room.left());
        if view.next_offset.is_some() && !room.is_empty() || !room.admits(&view) {
            return None;
        }
        self.remember(|shown| shown.record(&view.id, &text, added, &[]));
        Some(view)
    }
}

impl NotePage {
    /// What a person should know beside the notes.
    pub fn caveats(&self) -> impl Iterator<Item = String> + use<> {
        let waiting = (self.waiting_for_vectors).map(|notes| {
            format!("{} could be found only by words. `notefold embed` catches up.", counted(notes, "note"))
        });
        self.notice.clone().into_iter().chain(waiting)
    }

    /// The page as one document. It takes no more room than the page does as JSON.
    pub fn to_markdown(&self) -> String {
        self.notes.iter().map(NoteView::to_markdown).collect::<Vec<_>>().join("\n---\n\n")
    }
}

impl NoteView {
    pub fn to_markdown(&self) -> String {
        let mut facts = format!("path: {} | id: {} | revision: {}", self.path, self.id, self.revision);
        for (name, value) in &self.tags {
            let _ = match value {
                TagValue::One(value) => write!(facts, " | {name}: {value}"),
                TagValue::Many(values) if values.is_empty() => Ok(()),
                TagValue::Many(values) => write!(facts, " | {name}: {}", values.join(", ")),
            };
        }
        let more = self.next_offset.map(|offset| format!("\n\n(Continues at offset {offset}.)")).unwrap_or_default();
        format!(
            "# {}\n\n{facts}\n\n{}{more}\n",
            self.title.replace('\n', " "),
            self.content.as_deref().unwrap_or_default()
        )
    }
}
