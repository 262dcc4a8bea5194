//! What changed between two versions of a note, as far as the caller may see them.

use std::ops::Range;

use super::Client;
use crate::error::Result;
use crate::note::{Revision, Text, unified_diff};
use crate::spelling::shortened;

const MAX_LINE_CHARS: usize = 4_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DiffLine {
    /// Lines are left out before the next one.
    Gap,
    Same(String),
    Removed(String),
    Added(String),
}

#[derive(Debug)]
pub struct Diff {
    pub lines: Vec<DiffLine>,
    pub total: usize,
}

impl Client {
    /// The lines at the places `wanted`. Without `old`, all of `new` is added.
    pub fn diff(&self, id: &str, old: Option<Revision>, new: Revision, wanted: Range<usize>) -> Result<Diff> {
        let state = self.vault.current()?;
        let text = |revision| self.read_version(&state, id, revision).map(|(_, text)| text);
        let (old, new) = (old.map(text).transpose()?, text(new)?);
        drop(state);
        let unified = unified_diff(Some(("", old.as_ref().map_or("", Text::text))), Some(("", new.text())));
        // Past the two names and the first hunk's header, and without the remark on a last line's end.
        let lines = || unified.lines().skip(3).filter(|line| !line.starts_with('\\'));
        let read = |line: &str| {
            let text = shortened(line.get(1..).unwrap_or_default(), MAX_LINE_CHARS);
            match line.bytes().next() {
                Some(b'@') => DiffLine::Gap,
                Some(b'-') => DiffLine::Removed(text),
                Some(b'+') => DiffLine::Added(text),
                _ => DiffLine::Same(text),
            }
        };
        Ok(Diff { lines: lines().take(wanted.end).skip(wanted.start).map(read).collect(), total: lines().count() })
    }
}
