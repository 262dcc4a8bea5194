//! The way between a file's bytes and the clean text that everything else works on.
//!
//! The clean text has no BOM, LF line ends, and none of the blocks that its audience may not see. Splices are made
//! on it and carried back to the file, so every byte outside them stays as it was.

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use super::private::{self, Audience, HiddenBlock};
use crate::error::{Problem, Result, refuse};

const BOM: &str = "\u{feff}";

/// After this long a diff settles for a coarser answer, so that no text makes it quadratic.
const DIFF_PATIENCE: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

impl Splice {
    pub fn new(range: Range<usize>, text: impl Into<String>) -> Splice {
        Splice { range, text: text.into() }
    }

    pub fn insert(at: usize, text: impl Into<String>) -> Splice {
        Splice::new(at..at, text)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Utf8,
    Utf16,
    /// Anything else. The line is where it first shows.
    Unknown(u32),
}

#[derive(Debug)]
pub struct Source {
    file: String,
    /// `None` where the file is clean already.
    clean: Option<String>,
    encoding: Encoding,
    audience: Audience,
    hidden: Vec<HiddenBlock>,
    /// From which line of the clean text on, and by how much, the file's lines are further down.
    line_shifts: Vec<(u32, u32)>,
    size: usize,
}

impl Source {
    pub fn decode(bytes: Vec<u8>, audience: Audience) -> Source {
        let size = bytes.len();
        let (mut file, mut encoding) = match String::from_utf8(bytes) {
            Ok(file) => (file, Encoding::Utf8),
            Err(error) => match encoding_rs::UTF_8.decode(error.as_bytes()) {
                (text, _, false) => (text.into_owned(), Encoding::Utf16),
                (text, _, true) => {
                    let line = LineCounter::new(&text).line_at(text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
                    (text.into_owned(), Encoding::Unknown(line))
                }
            },
        };
        // UTF-16 without a BOM passes for UTF-8, with a NUL beside each letter of a private marker.
        if file.bytes().take(2).any(|byte| byte == 0) {
            (file, encoding) = (file.replace('\0', ""), Encoding::Unknown(1));
        }
        let hidden = if audience == Audience::Client { private::blocks(&file) } else { Vec::new() };
        let is_clean = hidden.is_empty() && !file.starts_with(BOM) && !file.contains('\r');
        let clean = (!is_clean).then(|| clean_text(&file, &hidden));
        Source { line_shifts: line_shifts(&file, &hidden), file, clean, encoding, audience, hidden, size }
    }

    pub fn text(&self) -> &str {
        self.clean.as_deref().unwrap_or(&self.file)
    }

    /// The file as it is on disk, hidden text and all, if it is one that may be written back.
    pub fn bytes(&self) -> Result<&[u8]> {
        if self.encoding != Encoding::Utf8 {
            refuse!(
                Unreadable,
                "The file is not UTF-8, and writing it would change other text. Save it as UTF-8 in an editor first."
            );
        }
        Ok(self.file.as_bytes())
    }

    pub(super) fn audience(&self) -> Audience {
        self.audience
    }

    pub(super) fn uncovered(&self) -> String {
        clean_text(&self.file, &[])
    }

    pub(super) fn hidden_blocks(&self) -> usize {
        self.hidden.len()
    }

    pub(super) fn has_private_blocks(&self) -> bool {
        !self.hidden.is_empty() || self.audience == Audience::Owner && !private::blocks(&self.file).is_empty()
    }

    pub(super) fn visible_size(&self) -> usize {
        self.size.saturating_sub(self.hidden.iter().map(|block| block.end - block.text.start).sum())
    }

    /// The line that an editor shows for a line of the clean text.
    pub fn file_line(&self, line: u32) -> u32 {
        line + self.line_shifts[..self.line_shifts.partition_point(|(from, _)| *from <= line)]
            .last()
            .map_or(0, |(_, shift)| *shift)
    }

    pub fn hides_the_same_as(&self, other: &Source) -> bool {
        fn texts(source: &Source) -> impl Iterator<Item = &str> {
            source.hidden.iter().map(|block| &source.file[block.text.clone()])
        }
        texts(self).eq(texts(other))
    }

    pub(super) fn encoding_problem(&self) -> Option<Problem> {
        let Encoding::Unknown(line) = self.encoding else { return None };
        Some(Problem::new(
            line,
            "The file is not UTF-8, so some characters are shown wrongly and it cannot be edited here. Save it as UTF-8.",
        ))
    }

    /// Splices that turn `range` into `new`. Where one big splice would lose hidden blocks or other line ends, they
    /// touch only the lines that differ.
    pub fn replacement(&self, range: Range<usize>, new: &str) -> Vec<Splice> {
        if self.clean.is_none() {
            return vec![Splice::new(range, new)];
        }
        let diff = similar::TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(&self.text()[range.clone()], new);
        let (mut old_at, mut new_at) = (range.start, 0);
        let mut splices = Vec::new();
        for op in diff.ops() {
            let old_end = old_at + op.old_range().filter_map(|line| diff.old_slice(line)).map(str::len).sum::<usize>();
            let new_end = new_at + op.new_range().filter_map(|line| diff.new_slice(line)).map(str::len).sum::<usize>();
            if op.tag() != similar::DiffTag::Equal {
                splices.push(narrowed(self.text(), old_at..old_end, &new[new_at..new_end]));
            }
            (old_at, new_at) = (old_end, new_end);
        }
        splices
    }

    /// The file's bytes after `splices`, which must be in order and apart.
    pub fn spliced(&self, splices: &[Splice]) -> Result<Vec<u8>> {
        let file = self.bytes()?;
        let line_end = match memchr::memchr2(b'\r', b'\n', file).map(|at| &file[at..]) {
            Some([b'\r', b'\n', ..]) => "\r\n",
            Some([b'\r', ..]) if !file.contains(&b'\n') => "\r",
            _ => "\n",
        };
        let mut out = Vec::with_capacity(file.len() + splices.iter().map(|splice| splice.text.len()).sum::<usize>());
        let mut walk = Walk { source: self, hidden: &self.hidden, file_at: bom_length(&self.file), clean_at: 0 };
        let mut copied = 0;
        for splice in splices {
            walk.advance_to(splice.range.start);
            // Text goes after a hidden block at its place, unless that would hide it or displace new frontmatter.
            while splice.range.end > 0 && walk.hidden.first().is_some_and(|block| block.closed) && walk.skip_hidden() {}
            out.extend_from_slice(&file[copied..walk.file_at]);
            let text =
                if line_end == "\n" { Cow::from(&splice.text) } else { splice.text.replace('\n', line_end).into() };
            out.extend_from_slice(text.as_bytes());
            walk.advance_to(splice.range.end);
            copied = walk.file_at;
        }
        out.extend_from_slice(&file[copied..]);
        Ok(out)
    }
}

/// The same change without the characters that it leaves as they are at either end.
fn narrowed(text: &str, range: Range<usize>, new: &str) -> Splice {
    let equal = |(a, b): (char, char)| (a == b).then_some(a.len_utf8());
    let old = &text[range.clone()];
    let head: usize = old.chars().zip(new.chars()).map_while(equal).sum();
    let tail: usize = old[head..].chars().rev().zip(new[head..].chars().rev()).map_while(equal).sum();
    Splice::new(range.start + head..range.end - tail, &new[head..new.len() - tail])
}

fn line_shifts(file: &str, hidden: &[HiddenBlock]) -> Vec<(u32, u32)> {
    let (mut counter, mut shift) = (LineCounter::new(file), 0);
    let shifts = hidden.iter().map(|block| {
        let (first, last) = (counter.line_at(block.text.start), counter.line_at(block.end));
        let from = first - shift + u32::from(block.text.start > 0 && !file[..block.text.start].ends_with('\n'));
        shift += last - first;
        (from, shift)
    });
    shifts.collect()
}

fn bom_length(file: &str) -> usize {
    file.len() - file.trim_start_matches(BOM).len()
}

fn clean_text(file: &str, hidden: &[HiddenBlock]) -> String {
    let starts = [bom_length(file)].into_iter().chain(hidden.iter().map(|block| block.end));
    let ends = hidden.iter().map(|block| block.text.start).chain([file.len()]);
    starts.zip(ends).map(|(start, end)| with_lf(&file[start..end])).collect()
}

pub(super) fn with_lf(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}

/// Moves through the file and its clean text together.
struct Walk<'a> {
    source: &'a Source,
    hidden: &'a [HiddenBlock],
    file_at: usize,
    clean_at: usize,
}

impl Walk<'_> {
    fn skip_hidden(&mut self) -> bool {
        let Some((block, rest)) = self.hidden.split_first().filter(|(block, _)| block.text.start == self.file_at)
        else {
            return false;
        };
        (self.file_at, self.hidden) = (block.end, rest);
        true
    }

    fn advance_to(&mut self, clean_offset: usize) {
        if self.source.clean.is_none() {
            self.file_at = clean_offset;
            return;
        }
        while self.clean_at < clean_offset {
            if !self.skip_hidden() {
                self.file_at += if self.source.file.as_bytes()[self.file_at..].starts_with(b"\r\n") { 2 } else { 1 };
                self.clean_at += 1;
            }
        }
    }
}

/// Line numbers for offsets, in time that grows with the distance between one offset and the next.
pub struct LineCounter<'a> {
    text: &'a [u8],
    offset: usize,
    line: u32,
}

impl<'a> LineCounter<'a> {
    pub fn new(text: &'a str) -> Self {
        LineCounter { text: text.as_bytes(), offset: 0, line: 1 }
    }

    pub fn line_at(&mut self, offset: usize) -> u32 {
        let between = &self.text[self.offset.min(offset)..self.offset.max(offset)];
        let lines = memchr::memchr_iter(b'\n', between).count() as u32;
        self.line = if offset < self.offset { self.line - lines } else { self.line + lines };
        self.offset = offset;
        self.line
    }
}

pub fn line_start(text: &str, offset: usize) -> usize {
    memchr::memrchr(b'\n', &text.as_bytes()[..offset]).map_or(0, |at| at + 1)
}

/// The offset of the line end at or after `offset`, or of the end of the text.
pub fn line_end(text: &str, offset: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[offset..]).map_or(text.len(), |at| offset + at)
}

pub(super) fn next_line(text: &str, offset: usize) -> usize {
    (line_end(text, offset) + 1).min(text.len())
}

/// A unified diff. A missing side is a file that does not exist.
pub fn unified_diff(old: Option<(&str, &str)>, new: Option<(&str, &str)>) -> String {
    let [(old_name, old), (new_name, new)] = [old, new].map(|side| side.unwrap_or(("/dev/null", "")));
    let diff = similar::TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(old, new);
    let text = diff.unified_diff().context_radius(2).header(old_name, new_name).to_string();
    if text.is_empty() && old_name != new_name { format!("--- {old_name}\n+++ {new_name}\n") } else { text }
}
