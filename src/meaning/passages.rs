//! Cuts a note into passages that follow its sections and fit the model.

use std::ops::Range;

use pulldown_cmark::{Event, Parser};
use xxhash_rust::xxh3::xxh3_64;

use crate::note::{Audience, Note, markdown_options, parts_words};
use crate::path::VaultPath;
use crate::spelling::{cut, same};

/// A model may read more, but one vector for a longer text blurs it.
const MAX_TOKENS: usize = 256;
/// A longer note is a log or a data dump, which would hold up the rest for minutes.
const MAX_BYTES: usize = 512 << 10;
/// A text with more bytes than this for each token that fits is cut without counting.
const MAX_BYTES_PER_TOKEN: usize = 16;
const MAX_LABEL_CHARS: usize = 300;

/// A note as a client sees it, whoever is asking.
pub struct PublicNote {
    note: Note,
    title: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Passage {
    /// Without markup, under the title and the headings above it.
    pub text: String,
    /// Where it starts in the file.
    pub line: u32,
}

impl PublicNote {
    /// `None` for a private note.
    pub fn parse(path: &VaultPath, bytes: Vec<u8>) -> Option<PublicNote> {
        let note = Note::parse(bytes, Audience::Client);
        let title = note.meta.title_at(path).to_owned();
        (!note.meta.hidden).then_some(PublicNote { note, title })
    }

    /// At least one. By `count`, each has fewer than `max_tokens`.
    pub fn passages(&self, max_tokens: usize, count: &dyn Fn(&str) -> usize) -> Vec<Passage> {
        let cutter = Cutter { text: self.note.text(), max_tokens: max_tokens.min(MAX_TOKENS), count };
        let content = self.note.content_range();
        let end = content.end.min(cutter.text.floor_char_boundary(content.start + MAX_BYTES));
        let mut sections = self.note.sections();
        sections.retain(|section| section.heading.range.start < end);
        let start_of = |place: usize| sections.get(place).map_or(end, |next| next.heading.range.start);
        let mut found = Vec::new();
        cutter.cut(&cutter.label(&self.title), content.start..start_of(0).max(content.start), &mut found);
        for (place, section) in sections.iter().enumerate() {
            let steps = section.trail.split(" > ").filter(|step| !same(step, &self.title));
            let label = cutter.label(&[self.title.as_str()].into_iter().chain(steps).collect::<Vec<_>>().join(". "));
            let (heading, before) = (&section.heading, found.len());
            cutter.cut(&label, heading.range.end..start_of(place + 1).max(heading.range.end), &mut found);
            let has_subsections = sections.get(place + 1).is_some_and(|next| next.heading.level > heading.level);
            if found.len() == before && !has_subsections {
                found.push((heading.range.start, label));
            }
        }
        if found.is_empty() {
            found.push((content.start, cutter.label(&self.title)));
        }
        let mut line_at = self.note.lines();
        found.into_iter().map(|(start, text)| Passage { text, line: line_at(start) }).collect()
    }
}

struct Cutter<'a> {
    text: &'a str,
    max_tokens: usize,
    count: &'a dyn Fn(&str) -> usize,
}

impl Cutter<'_> {
    /// Shortened to leave most of a passage to its text.
    fn label(&self, label: &str) -> String {
        let mut label = cut(label, MAX_LABEL_CHARS);
        while !label.is_empty() && (self.count)(label) > self.max_tokens / 3 {
            label = &label[..label.floor_char_boundary(label.len() * 3 / 4)];
        }
        label.to_owned()
    }

    fn cut(&self, label: &str, range: Range<usize>, found: &mut Vec<(usize, String)>) {
        let part = &self.text[range.clone()];
        let seam = || Some(seam(part)).filter(|seam| *seam > 0);
        let at = if part.len() > self.max_tokens * MAX_BYTES_PER_TOKEN {
            seam()
        } else {
            let words = plain(part);
            let passage = format!("{label}\n{words}");
            let at = ((self.count)(&passage) >= self.max_tokens).then(seam).flatten();
            if at.is_none() && !words.is_empty() {
                found.push((range.end - part.trim_start().len(), passage));
            }
            at
        };
        if let Some(at) = at {
            self.cut(label, range.start..range.start + at, found);
            self.cut(label, range.start + at..range.end, found);
        }
    }
}

/// The most natural break in the middle half of a text. A hash of what follows decides between equals, not their
/// places, so that an edit elsewhere leaves the break, and the passages beside it, as they were.
fn seam(text: &str) -> usize {
    let strength = |at: usize| {
        let before = &text[..at];
        let last = before.chars().next_back()?;
        let ends_sentence = || before[..at - last.len_utf8()].ends_with(['.', '?', '!']);
        match last {
            '\n' if before.ends_with("\n\n") => Some(3),
            '。' | '？' | '！' => Some(2),
            ' ' | '\n' if ends_sentence() => Some(2),
            '\n' => Some(1),
            ' ' => Some(0),
            _ => None,
        }
    };
    let draw = |at: usize| xxh3_64(&text.as_bytes()[at..text.len().min(at + 32)]);
    let places = (text.len() / 4..text.len() * 3 / 4).filter(|&at| text.is_char_boundary(at));
    let best = places.filter_map(|at| Some((strength(at)?, draw(at), at))).max();
    best.map_or(text.floor_char_boundary(text.len() / 2), |(.., at)| at)
}

/// Addresses and markup would cost tokens and say little.
fn plain(markdown: &str) -> String {
    let mut words = String::new();
    for event in Parser::new_ext(markdown, markdown_options()) {
        match event {
            Event::Text(text) | Event::Code(text) => words += &text,
            Event::Html(html) => {
                let between_tags = html.split('<').map(|part| part.split_once('>').map_or(part, |(_, after)| after));
                between_tags.for_each(|text| words.extend([text, " "]));
            }
            Event::InlineHtml(_) => words.push(' '),
            other => words.extend(parts_words(&other).then_some(' ')),
        }
    }
    words.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn count(text: &str) -> usize {
        text.split_whitespace().count()
    }

    #[test]
    fn markup_goes_and_words_stay_apart() {
        assert_eq!(plain("- Veg\n  - le**ek**<br>[two](x.md)\n\n|a|b|\n|-|-|"), "Veg leek two a b");
    }

    fn passages(file: &str) -> Vec<(u32, String)> {
        let note = PublicNote::parse(&VaultPath::parse("Name.md").unwrap(), file.into());
        note.iter().flat_map(|note| note.passages(30, &count)).map(|passage| (passage.line, passage.text)).collect()
    }

    #[test]
    fn passages_follow_sections_and_hold_nothing_private() {
        let cases: &[(&str, &[(u32, &str)])] = &[
            ("", &[(1, "Name")]),
            ("See [the *site*](https://example.com).\n\n- `one`\n- two", &[(1, "Name\nSee the site. one two")]),
            ("<div class=\"x\">\nboxed\n</div>", &[(1, "Name\nboxed")]),
            (
                "# Plan\n\nfirst\n## A\n### B\ndeep\n## C\n",
                &[(3, "Plan\nfirst"), (6, "Plan. A. B\ndeep"), (7, "Plan. C")],
            ),
            ("---\ntitle: T\n---\nintro\n\n## A\ntext", &[(4, "T\nintro"), (7, "T. A\ntext")]),
            ("---\nprivate: true\n---\nsecret", &[]),
            (
                "a\n<!-- private -->\n## secret\nsecret\n<!-- /private -->\n## B\nb",
                &[(1, "Name\na"), (7, "Name. B\nb")],
            ),
        ];
        for (file, expected) in cases {
            let expected: Vec<_> = expected.iter().map(|(line, text)| (*line, text.to_string())).collect();
            assert_eq!(passages(file), expected, "{file:?}");
        }
    }

    #[test]
    fn an_edit_at_the_top_of_a_long_section_leaves_most_passages() {
        let body: String = (0..200).map(|number| format!("Sentence {number} has five words.\n\n")).collect();
        let (before, after) = (passages(&body), passages(&format!("A new first sentence.\n\n{body}")));
        let changed = after.iter().filter(|(_, text)| before.iter().all(|(_, old)| old != text)).count();
        assert!(before.len() > 30 && (1..=3).contains(&changed), "{changed} of {}", before.len());
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_word_is_in_one_passage_that_fits(file in "(xé|語。| | |\\. |\n|\n\n|\n\n## h\n){0,400}") {
            let found = passages(&format!("start\n\n{file}"));
            prop_assert!(found.iter().all(|(_, text)| count(text) < 30));
            let kept: usize = found.iter().map(|(_, text)| text.matches(['é', '語']).count()).sum();
            prop_assert_eq!(kept, file.matches(['é', '語']).count());
        }
    }
}
