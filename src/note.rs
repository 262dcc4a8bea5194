//! One note as text: bytes in, values and problems out, and changes as splices. No files and no clocks.

mod body;
mod change;
mod fence;
mod identity;
mod link;
mod markdown;
mod merge;
mod merge_keys;
mod meta;
mod packed;
mod parts;
mod private;
mod section;
mod source;
mod tags;
#[cfg(test)]
mod tests;
mod time;
mod yaml;
mod yaml_splice;
mod yaml_write;

use std::ops::{Deref, Range};

pub use body::{BodyEdit, normalize_content};
pub use change::{Change, Setting};
pub use identity::{Revision, derived_id, derived_id_family};
pub use link::{Link, LinkStyle};
pub use markdown::{Heading, markdown_options, parts_words};
pub use merge::merge;
pub use meta::Meta;
pub use parts::{first_part, with_definitions};
pub use private::Audience;
pub use section::Section;
pub use source::{Source, Splice, line_end, line_start, unified_diff};
pub use tags::{Tags, read_tag_values};
pub use time::Moment;
pub use yaml::{Field, Node, Value};

use crate::error::Problem;
use fence::{Block, Frontmatter};
use source::LineCounter;

pub const MAX_NOTE_BYTES: usize = 16 << 20;
pub const MAX_FRONTMATTER_BYTES: usize = 256 << 10;
pub const MAX_TITLE_CHARS: usize = 500;

/// A file's text as its audience may see it. All offsets are into [`Text::text`].
#[derive(Debug)]
pub struct Text {
    source: Source,
    content: Range<usize>,
}

/// A text, and all that was parsed from it.
#[derive(Debug)]
pub struct Note {
    text: Text,
    block: Option<Block>,
    /// Why the frontmatter cannot be changed.
    damage: Option<Problem>,
    pub meta: Meta,
    pub revision: Revision,
    /// It has the flag, whoever it was parsed for.
    pub is_private: bool,
}

impl Text {
    /// Skips parsing, for bytes that gave `meta` before.
    pub fn reopen(bytes: Vec<u8>, audience: Audience, meta: &Meta) -> Option<Text> {
        let source = Source::decode(bytes, audience);
        let content = meta.content.start as usize..meta.content.end as usize;
        source.text().get(content.clone()).is_some().then_some(Text { source, content })
    }

    /// The whole file with LF line ends, and without what its audience may not see.
    pub fn text(&self) -> &str {
        self.source.text()
    }

    pub fn content(&self) -> &str {
        &self.text()[self.content.clone()]
    }

    pub fn content_range(&self) -> Range<usize> {
        self.content.clone()
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn headings(&self) -> Vec<Heading> {
        self.headings_in(self.content.clone())
    }

    /// `range` must start where a block does.
    pub fn headings_in(&self, range: Range<usize>) -> Vec<Heading> {
        let mut headings = markdown::headings(self.text(), range);
        headings.iter_mut().for_each(|heading| heading.line = self.source.file_line(heading.line));
        headings
    }

    /// Gives the line in the file for each offset, fastest for offsets in order.
    pub fn lines(&self) -> impl FnMut(usize) -> u32 {
        let mut counter = LineCounter::new(self.text());
        move |offset| self.source.file_line(counter.line_at(offset))
    }

    /// The heading of the section that an offset is in.
    pub fn heading_above(&self, offset: usize) -> Option<Heading> {
        // One line more, in case the offset is in an underlined heading.
        let end =
            line_end(self.text(), source::next_line(self.text(), offset)).clamp(self.content.start, self.content.end);
        markdown::headings(self.text(), self.content.start..end)
            .into_iter()
            .rfind(|heading| heading.range.start <= offset)
    }
}

impl Deref for Note {
    type Target = Text;

    fn deref(&self) -> &Text {
        &self.text
    }
}

impl Note {
    pub fn parse(bytes: Vec<u8>, audience: Audience) -> Note {
        let revision = Revision::of(&bytes);
        let source = Source::decode(bytes, audience);
        let text = source.text();
        let Frontmatter { block, mut fields, mut problems, private } = fence::read(text);
        let damage = problems.first().cloned();
        let body = block.as_ref().map_or(0, |block| block.end);
        let content = body::trim(text, body..text.len());
        let mut scan = markdown::scan(text, content.clone(), markdown::is_from_dendron(&fields));
        scan.links.splice(..0, markdown::frontmatter_links(text, &fields));
        link::number_lines(text, &mut scan.links);
        if let Some(markers) = merge_markers(text) {
            // Among the keys they are bad YAML too, which quotes would not mend.
            problems.retain(|problem| problem.line < markers.line);
            problems.push(markers);
        }
        let lines =
            fields.iter_mut().map(|field| &mut field.line).chain(scan.links.iter_mut().map(|link| &mut link.line));
        lines
            .chain(problems.iter_mut().map(|problem| &mut problem.line))
            .for_each(|line| *line = source.file_line(*line));
        problems.extend(source.encoding_problem());
        // A hidden block may have swallowed the flag.
        let private = private || source.hidden_blocks() > 0 && fence::read(&source.uncovered()).private;
        let mut meta = Meta {
            hashtags: tags::hashtags(&fields, scan.hashtags),
            fields: fields.into(),
            heading: scan.title,
            links: scan.links.into(),
            problems: problems.into(),
            hidden_blocks: source.hidden_blocks() as u32,
            size: source.visible_size() as u64,
            content: content.start as u32..content.end as u32,
            has_secrets: private || source.has_private_blocks(),
            hidden: false,
        };
        if private && audience == Audience::Client {
            meta = Meta {
                has_secrets: true,
                hidden: true,
                fields: Vec::from_iter(meta.id_field().cloned()).into(),
                ..Meta::default()
            };
        }
        Note { text: Text { source, content }, block, damage, meta, revision, is_private: private }
    }

    pub fn into_parts(self) -> (Text, Meta) {
        (self.text, self.meta)
    }

    fn body_start(&self) -> usize {
        self.block.as_ref().map_or(0, |block| block.end)
    }
}

fn merge_markers(text: &str) -> Option<Problem> {
    let starts_line = |at: &usize| *at == 0 || text.as_bytes()[at - 1] == b'\n';
    let start = memchr::memmem::find_iter(text.as_bytes(), "<<<<<<< ").find(starts_line)?;
    let line = LineCounter::new(text).line_at(start);
    text[start..].contains("\n>>>>>>> ").then(|| {
        Problem::new(line, "A merge left conflict markers here. Keep the text you want and delete the markers.")
    })
}
