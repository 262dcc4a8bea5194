//! A link as it was written, and the splice that points it elsewhere in the same style.

use std::ops::Range;

use compact_str::CompactString;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::source::{LineCounter, Splice};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum LinkStyle {
    Wiki,
    Markdown,
    /// A Markdown destination in `<angle brackets>`.
    Bracketed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// Decoded, and without any `#heading`.
    pub target: CompactString,
    pub style: LinkStyle,
    /// Where it is used. 0 for a reference definition that nothing uses, which is kept whole but not listed.
    pub line: u32,
    /// Dendron writes `[[label|target]]`. In its notes, this is the link read the usual way round, to fall back on.
    pub reversed: Option<Box<Link>>,
    start: u32,
    end: u32,
    in_single_quotes: bool,
}

impl Link {
    /// `range` is the whole `[[…]]` or `![[…]]`.
    pub(crate) fn wiki(text: &str, range: Range<usize>, label_first: bool) -> Option<Link> {
        let inner = text[range.clone()].trim_start_matches('!').strip_prefix("[[")?.strip_suffix("]]")?;
        let start = range.end - "]]".len() - inner.len();
        let side = |offset: usize, typed: &str| {
            // In a table the bar is escaped.
            let name = typed.split('#').next()?.trim_end_matches('\\').trim();
            let end = start + offset + typed.len() - typed.trim_start().len() + name.len();
            let name = name
                .strip_prefix("dendron://")
                .and_then(|rest| rest.split_once('/'))
                .map_or(name, |(_vault, name)| name);
            Link::new(name, LinkStyle::Wiki, end - name.len()..end, range.start)
        };
        let (left, right) = inner.split_once('|').unwrap_or((inner, ""));
        match side(left.len() + 1, right).filter(|_| label_first) {
            Some(link) => Some(Link { reversed: side(0, left).map(Box::new), ..link }),
            None => side(0, left),
        }
    }

    /// `parsed` is the destination that starts at or after `from`, with its escapes undone.
    pub(crate) fn markdown(text: &str, from: usize, parsed: &str, used_at: usize) -> Option<Link> {
        let scheme = parsed.split_once(':').map(|(scheme, _)| scheme);
        if parsed.starts_with("//")
            || scheme
                .is_some_and(|scheme| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)))
        {
            return None;
        }
        let rest = text.get(from..)?.trim_start();
        let (style, rest) =
            rest.strip_prefix('<').map_or((LinkStyle::Markdown, rest), |rest| (LinkStyle::Bracketed, rest));
        let (mut depth, mut escaped) = (0, false);
        let length = rest.find(|c: char| {
            let was_escaped = std::mem::take(&mut escaped);
            match (c, style) {
                ('#' | '\n', _) => return true,
                _ if was_escaped => {}
                ('\\', _) => escaped = true,
                (_, LinkStyle::Bracketed) => return c == '>',
                ('(', _) => depth += 1,
                (')', _) if depth > 0 => depth -= 1,
                _ => return c == ')' || c.is_ascii_whitespace(),
            }
            false
        });
        let start = text.len() - rest.len();
        let target = percent_decode_str(parsed.split('#').next()?).decode_utf8_lossy();
        Link::new(&target, style, start..start + length.unwrap_or(rest.len()), used_at)
    }

    /// `line` holds the offset of the use until [`number_lines`] has run.
    fn new(target: &str, style: LinkStyle, span: Range<usize>, used_at: usize) -> Option<Link> {
        let (start, end, line) = (span.start as u32, span.end as u32, used_at as u32);
        (!target.is_empty()).then(|| Link {
            target: target.into(),
            style,
            line,
            reversed: None,
            start,
            end,
            in_single_quotes: false,
        })
    }

    pub(super) const UNUSED: usize = u32::MAX as usize;

    pub(super) fn inside_single_quotes(self) -> Link {
        let reversed = self.reversed.map(|link| Box::new(link.inside_single_quotes()));
        Link { target: self.target.replace("''", "'").into(), in_single_quotes: true, reversed, ..self }
    }

    /// This link, and the same read the other way round.
    pub fn sides(&self) -> impl Iterator<Item = &Link> {
        [self].into_iter().chain(self.reversed.as_deref())
    }

    /// Where the target stands in the note's text.
    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Whether a link of this style can hold `target` at all.
    pub fn can_point_to(&self, target: &str) -> bool {
        self.style != LinkStyle::Wiki || !target.contains(['#', '|', '[', ']'])
    }

    pub fn pointed_to(&self, target: &str) -> Splice {
        const BRACKETED: &AsciiSet = &CONTROLS.add(b'<').add(b'>').add(b'#').add(b'%').add(b'\\').add(b'|').add(b'"');
        const BARE: &AsciiSet = &BRACKETED.add(b' ').add(b'(').add(b')');
        // Letters outside ASCII stay as they are, unless the link had them encoded.
        let had_encoded_letters = !self.target.is_ascii()
            && self.span().len() > self.target.len() + 2 * self.target.matches([' ', '(', ')']).count();
        let encode = |set: &'static AsciiSet| {
            let pieces = target.char_indices().map(|(at, c)| (c, &target[at..at + c.len_utf8()]));
            pieces
                .map(|(c, piece)| {
                    if c.is_ascii() || had_encoded_letters {
                        utf8_percent_encode(piece, set).to_string()
                    } else {
                        piece.into()
                    }
                })
                .collect()
        };
        let text: String = match self.style {
            LinkStyle::Wiki => target.into(),
            LinkStyle::Markdown => encode(BARE),
            LinkStyle::Bracketed => encode(BRACKETED),
        };
        Splice::new(self.span(), if self.in_single_quotes { text.replace('\'', "''") } else { text })
    }
}

pub(super) fn number_lines(text: &str, links: &mut [Link]) {
    let mut counter = LineCounter::new(text);
    for link in links {
        link.line = if link.line as usize == Link::UNUSED { 0 } else { counter.line_at(link.line as usize) };
        if let Some(reversed) = &mut link.reversed {
            reversed.line = link.line;
        }
    }
}
