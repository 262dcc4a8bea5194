//! Edits to a note's content, as splices.

use std::ops::Range;

use super::source::{Splice, line_end, line_start, next_line, with_lf};
use super::{Note, Section};
use crate::error::{Result, refuse};
use crate::spelling::{listed, quoted};

/// What to do with some text, in the whole content or in one section.
#[derive(Debug, Clone, Copy)]
pub enum BodyEdit<'a> {
    Append,
    Prepend,
    /// Put it in place of this text, which must occur once.
    Replace(&'a str),
    /// Put it in place of everything.
    Overwrite,
}

/// The range without the blank lines at its start and the line ends at its end.
pub(super) fn trim(text: &str, range: Range<usize>) -> Range<usize> {
    let slice = &text[range.clone()];
    let words = slice.trim_start_matches([' ', '\t', '\n']);
    if words.is_empty() {
        return range.start..range.start;
    }
    range.start + line_start(slice, slice.len() - words.len())..range.start + slice.trim_end_matches('\n').len()
}

/// The text as it would read back as a note's content.
pub fn normalize_content(text: &str) -> String {
    let text = with_lf(text);
    text[trim(&text, 0..text.len())].to_owned()
}

impl Note {
    pub fn body_splices(&self, edit: BodyEdit, text: &str, section: Option<&Section>) -> Result<Vec<Splice>> {
        let range = section.map_or(self.content.clone(), |section| section.content.clone());
        let text = with_lf(text);
        let lines = text.trim_end_matches('\n');
        Ok(match edit {
            BodyEdit::Replace(old) => vec![self.replacing(range, &with_lf(old), &text)?],
            _ if range.is_empty() => self.filling(section, &normalize_content(lines)).into_iter().collect(),
            BodyEdit::Append => vec![Splice::insert(range.end, format!("\n{lines}{}", self.gap(range.end, section)))],
            // One line end after the text is its own; more are blank lines that the caller wants.
            BodyEdit::Prepend => {
                let text = text.trim_start_matches('\n');
                vec![Splice::insert(
                    self.prepend_point(section, range.start),
                    format!("{}\n", text.strip_suffix('\n').unwrap_or(text)),
                )]
            }
            BodyEdit::Overwrite => match normalize_content(lines) {
                new if new.is_empty() => vec![Splice::new(range.start..next_line(self.text(), range.end), "")],
                new => self.source.replacement(range.clone(), &(new + self.gap(range.end, section))),
            },
        })
    }

    /// An underlined heading would take a paragraph right above it for its own first lines.
    fn gap(&self, end: usize, section: Option<&Section>) -> &'static str {
        let next = &self.text()[next_line(self.text(), end)..];
        if section.is_some() && next.starts_with(|c: char| c != '\n' && c != '#') { "\n" } else { "" }
    }

    /// Text put above the heading that gives a note its title would take the title away.
    fn prepend_point(&self, section: Option<&Section>, start: usize) -> usize {
        let has_title_key = self.meta.field("title").is_some();
        if section.is_some() || has_title_key || self.meta.heading.is_none() {
            return start;
        }
        let below =
            self.headings().first().map(|heading| trim(self.text(), heading.range.end..self.text().len()).start);
        below.filter(|&below| self.text()[..below].ends_with('\n')).unwrap_or(start)
    }

    /// The first text in a place that has none.
    fn filling(&self, section: Option<&Section>, lines: &str) -> Option<Splice> {
        let at = section.map_or(self.text().len(), |section| section.heading.range.end);
        let before = &self.text()[..at];
        let lead = match () {
            () if before.is_empty() || before.ends_with("\n\n") => "",
            () if section.is_some() || self.block.is_none() => ["\n", ""][usize::from(before.ends_with('\n'))],
            () => ["\n\n", "\n"][usize::from(before.ends_with('\n'))],
        };
        (!lines.is_empty()).then(|| {
            Splice::insert(
                at,
                format!(
                    "{lead}{lines}\n{}",
                    self.gap(at.saturating_sub(1), section.filter(|_| before.ends_with('\n')))
                ),
            )
        })
    }

    fn replacing(&self, range: Range<usize>, old: &str, new: &str) -> Result<Splice> {
        let text = self.text();
        // With the line end after it, which a caller cannot tell is not part of the content.
        let scope = &text[..next_line(text, range.end).max(range.start)];
        let finder = memchr::memmem::Finder::new(old);
        let find = |from: usize| Some(from + finder.find(scope.as_bytes().get(from..)?)?);
        let places: Vec<usize> = std::iter::successors(find(range.start), |at| find(at + 1)).take(11).collect();
        let mut line_at = self.lines();
        let mut describe =
            |at: usize| format!("line {} {}", line_at(at), quoted(&text[line_start(text, at)..line_end(text, at)]));
        match places[..] {
            [at] => {
                let end = at + old.len();
                let removes_lines =
                    new.is_empty() && at == line_start(text, at) && !old.ends_with('\n') && end == line_end(text, end);
                Ok(Splice::new(at..if removes_lines { next_line(text, end) } else { end }, new))
            }
            [] => {
                let hint = self
                    .nearest_line(range, old)
                    .map(|at| format!(" The nearest is {}.", describe(at)))
                    .unwrap_or_default();
                refuse!(NotFound, "old_text is not in the content. Copy it exactly, with its spaces and markup.{hint}")
            }
            _ => {
                let places = listed(places.iter().take(10).map(|&at| describe(at)));
                refuse!(
                    Ambiguous,
                    "old_text occurs more than once: {places}. Include more of the text around it, or give a section."
                )
            }
        }
    }

    fn nearest_line(&self, range: Range<usize>, old: &str) -> Option<usize> {
        let wanted = crate::spelling::cut(old.trim().lines().next()?, 200).to_lowercase();
        let mut start = range.start;
        let scored = self.text()[range].split_inclusive('\n').take(5000).map(|line| {
            let at = start;
            start += line.len();
            (strsim::sorensen_dice(&wanted, &crate::spelling::cut(line, 400).to_lowercase()), at)
        });
        scored.filter(|(score, _)| *score > 0.5).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, at)| at)
    }
}
