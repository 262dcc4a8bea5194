//! Ranked keyword search over the text of notes.
//!
//! The index is a stack of immutable layers, each one tantivy segment. An edit adds a small layer
//! and marks the old document dead, so nothing is committed to disk and a snapshot can be shared
//! between processes. Scores and word expansion count live documents only: an index answers the
//! same whatever sequence of updates led to it.

mod english;
mod expand;
mod files;
mod index;
mod layer;
mod names;
mod phrase;
mod query;
mod rank;
mod scoreboard;
mod snapshot;
mod snippet;
#[cfg(test)]
mod tests;
mod tokens;

pub use index::TextIndex;
pub use query::Query;
pub use snippet::{Highlighter, Snippet};

/// The caller's small, dense number for a live note. It may be reused after a removal.
pub type Slot = u32;

/// The caller's hash of a note. The same key always stands for the same [`Document`].
pub type Key = u128;

/// Fetches a note's text, or `None` if the note has gone or changed since its key was made.
pub type Load<'a> = dyn Fn(Slot) -> Option<Document> + Sync + 'a;

/// What is searched of a note. It has LF line ends and never holds private text.
#[derive(Clone, Debug, Default)]
pub struct Document {
    pub title: String,
    pub aliases: Vec<String>,
    pub tags: Vec<String>,
    /// These are in the body too, so their words count twice.
    pub headings: Vec<String>,
    pub body: String,
}

impl Document {
    fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.title).chain(&self.aliases)
    }

    fn texts(&self) -> impl Iterator<Item = &String> {
        let labels = self.tags.iter().chain(&self.headings);
        self.names().chain(labels).chain([&self.body])
    }
}

/// The answer to a query.
pub struct Matches {
    /// Every match with its score, in no particular order. A higher score is better.
    pub hits: Vec<(Slot, f32)>,
    /// Those that lead because the query is their title, or a compound in their text.
    pub exact: roaring::RoaringBitmap,
    pub highlighter: Highlighter,
}
