//! One line that points an assistant at a passage: `Projects/Plan.md@9c1f0a7e52b4#Next steps`.

use std::fmt;

use crate::note::Revision;
use crate::path::without_note_extension;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reference<'a> {
    pub path: &'a str,
    pub revision: Revision,
    /// As [`crate::note::Text::section`] takes it.
    pub section: Option<&'a str>,
}

impl<'a> Reference<'a> {
    /// Paths and headings may hold `@` and `#` too, so the revision is the first that follows a note's extension.
    pub fn parse(line: &'a str) -> Option<Self> {
        let line = line.trim();
        line.match_indices('@').find_map(|(at, _)| {
            let (revision, rest) = line[at + 1..].split_at_checked(12)?;
            let section = if rest.is_empty() { None } else { Some(rest.strip_prefix('#')?) };
            let (path, revision) = (&line[..at], revision.parse().ok()?);
            (without_note_extension(path) != path).then_some(Reference { path, revision, section })
        })
    }
}

impl fmt::Display for Reference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.path, self.revision)?;
        self.section.map_or(Ok(()), |section| write!(f, "#{section}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_reads_back_as_written() {
        for (line, expected) in [
            ("a/Plan.md@0123456789ab#Next steps", Some(("a/Plan.md", Some("Next steps")))),
            ("Plan.MD@0123456789ab", Some(("Plan.MD", None))),
            ("C# @home.md@0123456789ab#b.md@0123456789ab#c", Some(("C# @home.md", Some("b.md@0123456789ab#c")))),
            ("Plan@0123456789ab", None),
            ("Plan.md@0123456789abc", None),
            ("Plan.md@0123456789aé", None),
            ("Plan.md", None),
        ] {
            let reference = Reference::parse(line);
            assert_eq!(reference.map(|reference| (reference.path, reference.section)), expected, "{line}");
            assert!(reference.is_none_or(|reference| reference.to_string() == line));
        }
    }
}
