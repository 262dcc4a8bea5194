//! Finds the text under a heading, and lists the candidates rather than guess.

use std::ops::Range;

use super::{Heading, Text, body, markdown};
use crate::error::{Result, refuse};
use crate::spelling::{listed, quoted, same, suggestion};

#[derive(Debug, Clone)]
pub struct Section {
    pub heading: Heading,
    /// Its heading below those of its parents: `Plan > Log`.
    pub trail: String,
    /// The text under the heading, subsections included, trimmed as content is.
    pub content: Range<usize>,
}

impl Text {
    pub fn sections(&self) -> Vec<Section> {
        let mut sections: Vec<Section> = Vec::new();
        let mut parents: Vec<usize> = Vec::new();
        for heading in self.headings() {
            while let Some(closed) = parents.pop_if(|parent| sections[*parent].heading.level >= heading.level) {
                sections[closed].content.end = heading.range.start;
            }
            let trail = parents
                .last()
                .map_or(String::new(), |&parent| format!("{} > ", crate::spelling::cut(&sections[parent].trail, 400)))
                + heading.text.trim();
            parents.push(sections.len());
            sections.push(Section { content: heading.range.end..self.text().len(), heading, trail });
        }
        for section in &mut sections {
            section.content = body::trim(self.text(), section.content.clone());
        }
        sections
    }

    /// `name` is a heading with or without its markup, `Parent > Child`, or either with `@line` after it.
    pub fn section(&self, name: &str) -> Result<Section> {
        let mut sections = self.sections();
        let mut found = self.matching(&sections, name);
        if let Some((name, Ok(line))) =
            name.rsplit_once('@').map(|(name, line)| (name, line.parse::<u32>())).filter(|_| found.is_empty())
        {
            found = self.matching(&sections, name);
            found.retain(|&place| sections[place].heading.line == line);
        }
        match found[..] {
            [place] => Ok(sections.swap_remove(place)),
            [] if sections.is_empty() => refuse!(
                NotFound,
                "The note has no headings, so there is no section {}. Leave section out.",
                quoted(name)
            ),
            [] => {
                let names = || sections.iter().map(|section| section.heading.text.trim());
                refuse!(
                    NotFound,
                    "The note has no section {}.{} Its headings: {}. To add it, append its heading to the note.",
                    quoted(name),
                    suggestion(name, names()),
                    listed(names().map(quoted))
                )
            }
            _ => {
                let named = found
                    .iter()
                    .map(|&place| quoted(&format!("{} @{}", sections[place].trail, sections[place].heading.line)));
                refuse!(
                    Ambiguous,
                    "{} sections are called {}. Give one of these: {}.",
                    found.len(),
                    quoted(name),
                    listed(named)
                )
            }
        }
    }

    fn matching(&self, sections: &[Section], name: &str) -> Vec<usize> {
        let whole = [Wanted::new(name)];
        let steps: Vec<Wanted> = name.split('>').map(Wanted::new).collect();
        let search = |steps: &[Wanted]| {
            let (last, ancestors) = steps.split_last()?;
            let mut parents: Vec<&Heading> = Vec::new();
            let mut found = Vec::new();
            for (place, Section { heading, .. }) in sections.iter().enumerate() {
                parents.retain(|parent| parent.level < heading.level);
                let mut above = parents.iter();
                if last.is(self, heading) && ancestors.iter().all(|step| above.any(|parent| step.is(self, parent))) {
                    found.push(place);
                }
                parents.push(heading);
            }
            // Level and letter case only decide between several.
            let exact: Vec<usize> =
                found.iter().copied().filter(|&place| last.is_exactly(&sections[place].heading)).collect();
            Some(if exact.is_empty() { found } else { exact }).filter(|found| !found.is_empty())
        };
        search(&whole).or_else(|| search(&steps)).unwrap_or_default()
    }
}

struct Wanted<'a> {
    level: Option<u8>,
    typed: &'a str,
    plain: String,
}

impl<'a> Wanted<'a> {
    fn new(name: &'a str) -> Self {
        let name = name.trim();
        let bare = name.trim_start_matches('#');
        let level = (name.len() > bare.len() && bare.starts_with(' ')).then(|| (name.len() - bare.len()) as u8);
        let typed = if level.is_some() { bare.trim() } else { name };
        let line = format!("# {typed}");
        let plain = markdown::headings(&line, 0..line.len()).pop().map(|heading| heading.text).unwrap_or_default();
        Wanted { level, typed, plain }
    }

    fn is(&self, note: &Text, heading: &Heading) -> bool {
        same(self.plain.trim(), heading.text.trim())
            || same(self.typed, heading.text.trim())
            || same(self.typed, &note.text()[heading.typed.clone()])
    }

    fn is_exactly(&self, heading: &Heading) -> bool {
        self.level.is_none_or(|level| level == heading.level) && self.plain.trim() == heading.text.trim()
    }
}
