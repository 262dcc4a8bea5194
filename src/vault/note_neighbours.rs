//! The notes one link away from a note, each once.

use std::ops::Range;

use foldhash::HashSet;

use super::locate::By;
use super::{Client, State};
use crate::catalog::Entry;
use crate::error::Result;
use crate::note::{Link, line_end, line_start};
use crate::path::VaultPath;

/// A larger note is not opened for one line.
const MAX_BYTES_FOR_CONTEXT: u64 = 512 << 10;
/// On each side of a link, in bytes.
const CONTEXT: usize = 160;

#[derive(Debug, Clone)]
pub struct Neighbour {
    pub path: VaultPath,
    pub title: String,
    /// The Markdown around a backlink, and where its target stands in that.
    pub context: Option<(String, Range<usize>)>,
}

#[derive(Debug)]
pub struct Neighbours {
    pub outgoing: Vec<Neighbour>,
    pub outgoing_total: usize,
    pub backlinks: Vec<Neighbour>,
    pub backlinks_total: usize,
}

impl Client {
    /// The backlinks at the places `wanted`, in the order of their paths, and as many of the first outgoing links.
    pub fn neighbours(&self, id: &str, wanted: Range<usize>) -> Result<Neighbours> {
        let state = self.vault.current()?;
        let entry = self.locate(&state, id, By::AnyName)?;
        let mut seen = HashSet::from_iter([entry.path.clone()]);
        let mut outgoing: Vec<Neighbour> = (state.outgoing(&entry))
            .filter_map(|(_, link)| Some(Neighbour { path: link.path?, title: link.title?, context: None }))
            .filter(|neighbour| seen.insert(neighbour.path.clone()))
            .collect();
        let outgoing_total = outgoing.len();
        outgoing.truncate(wanted.len());
        let mut sources: Vec<_> = state.backlinks(&entry).collect();
        sources.dedup_by_key(|(source, ..)| &source.path);
        let backlinks = sources.iter().take(wanted.end).skip(wanted.start).map(|(source, _, link)| Neighbour {
            path: source.path.clone(),
            title: source.title().into(),
            context: self.context(&state, source, link),
        });
        Ok(Neighbours { outgoing, outgoing_total, backlinks: backlinks.collect(), backlinks_total: sources.len() })
    }

    fn context(&self, state: &State, source: &Entry, link: &Link) -> Option<(String, Range<usize>)> {
        let (opened, text) = (source.meta.size <= MAX_BYTES_FOR_CONTEXT).then(|| self.open(state, source).ok())??;
        let (all, span) = (text.text(), link.span());
        // The target of a reference-style link stands in its definition, which says nothing.
        if opened.revision != source.revision || text.lines()(span.start) != link.line {
            return None;
        }
        let start = line_start(all, span.start).max(all.floor_char_boundary(span.start.saturating_sub(CONTEXT)));
        let end = line_end(all, span.end).min(all.floor_char_boundary(span.end + CONTEXT));
        Some((all[start..end].into(), span.start - start..span.end - start))
    }
}
