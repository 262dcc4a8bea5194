//! What a Markdown body holds: links, hashtags and headings, with code left out as a renderer leaves it out.

use std::ops::Range;

use compact_str::CompactString;
use foldhash::HashSet;
use pulldown_cmark::{CowStr, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd};
use unicode_normalization::char::is_combining_mark;

use super::source::{LineCounter, line_start, next_line};
use super::{Field, Link};

pub fn markdown_options() -> Options {
    Options::ENABLE_WIKILINKS
        | Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
}

/// Whether the words before this event and after it are apart, when Markdown is read as plain text.
pub fn parts_words(event: &Event) -> bool {
    let is_block =
        |tag: &TagEnd| !matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link);
    match event {
        Event::Start(tag) => is_block(&tag.to_end()),
        Event::End(tag) => is_block(tag),
        Event::Text(_) | Event::Code(_) | Event::Html(_) | Event::InlineHtml(_) => false,
        _ => true,
    }
}

#[derive(Default)]
pub(super) struct Scan {
    pub title: Option<CompactString>,
    pub links: Vec<Link>,
    pub hashtags: Vec<CompactString>,
}

#[derive(Debug, Clone)]
pub struct Heading {
    pub level: u8,
    /// Without markup.
    pub text: String,
    pub line: u32,
    /// Its line, or both of them for an underlined heading, with the line end.
    pub range: Range<usize>,
    /// Its text as it was typed.
    pub(super) typed: Range<usize>,
}

/// An inline link whose text is still being read. Its destination follows the text.
struct OpenLink<'a> {
    destination: Option<CowStr<'a>>,
    text_end: usize,
}

/// Dendron gives every note an id, and its time in milliseconds.
pub(super) fn is_from_dendron(fields: &[Field]) -> bool {
    let text = |key: &str| fields.iter().find(|field| field.key == key)?.node.value.as_text();
    text("id").is_some() && text("created").is_some_and(|time| time.len() == 13 && time.parse::<u64>().is_ok())
}

pub(super) fn scan(text: &str, range: Range<usize>, label_first: bool) -> Scan {
    let (body, base) = (&text[range.clone()], range.start);
    let mut scan = Scan::default();
    let mut events = Parser::new_ext(body, markdown_options()).into_offset_iter();
    let mut open: Vec<OpenLink> = Vec::new();
    let mut used_definitions = HashSet::default();
    let (mut in_code, mut in_title) = (false, false);
    let definition_target =
        |span: &Range<usize>| body[span.clone()].find("]:").map(|at| base + span.start + at + "]:".len());
    while let Some((event, span)) = events.next() {
        match event {
            Event::Start(Tag::Link { link_type, dest_url, id, .. } | Tag::Image { link_type, dest_url, id, .. }) => {
                if let LinkType::WikiLink { .. } = link_type {
                    scan.links.extend(Link::wiki(text, base + span.start..base + span.end, label_first));
                } else if let Some(definition) = events.reference_definitions().get(&id).filter(|_| !id.is_empty()) {
                    used_definitions.insert(definition.span.start);
                    scan.links.extend(
                        definition_target(&definition.span)
                            .and_then(|from| Link::markdown(text, from, &dest_url, base + span.start)),
                    );
                }
                open.push(OpenLink {
                    destination: (link_type == LinkType::Inline).then_some(dest_url),
                    text_end: span.start,
                });
                continue;
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                if let Some(OpenLink { destination: Some(destination), text_end }) = open.pop() {
                    let from = body
                        .get(text_end..span.end)
                        .and_then(|rest| rest.find("]("))
                        .map(|at| base + text_end + at + "](".len());
                    scan.links
                        .extend(from.and_then(|from| Link::markdown(text, from, &destination, base + span.start)));
                }
            }
            Event::Start(Tag::Heading { level: HeadingLevel::H1, .. })
                if body[..span.start].trim_start().is_empty() =>
            {
                in_title = true
            }
            Event::End(TagEnd::Heading(_)) => in_title = false,
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(_) if !in_code && open.is_empty() => scan.hashtags.extend(hashtags(body, span.clone())),
            _ => {}
        }
        if let Some(words) = words(&event).filter(|_| in_title) {
            scan.title.get_or_insert_default().push_str(words);
        }
        if let Some(link) = open.last_mut() {
            link.text_end = link.text_end.max(span.end);
        }
    }
    let mut unused: Vec<_> = events.reference_definitions().iter().map(|(_, definition)| definition).collect();
    unused.retain(|definition| !used_definitions.contains(&definition.span.start));
    unused.sort_by_key(|definition| definition.span.start);
    scan.links.extend(unused.into_iter().filter_map(|definition| {
        Link::markdown(text, definition_target(&definition.span)?, &definition.dest, Link::UNUSED)
    }));
    scan.title = scan.title.map(|title| CompactString::from(title.trim())).filter(|title| !title.is_empty());
    scan
}

fn words<'a>(event: &'a Event) -> Option<&'a str> {
    match event {
        Event::Text(text) | Event::Code(text) => Some(text),
        Event::SoftBreak | Event::HardBreak => Some(" "),
        _ => None,
    }
}

/// A hashtag starts a word and is not just a number.
fn hashtags(body: &str, span: Range<usize>) -> impl Iterator<Item = CompactString> {
    let is_emoji = |c: char| matches!(c, '\u{2600}'..='\u{27bf}' | '\u{1f000}'..='\u{1faff}' | '\u{200d}');
    let is_part = move |c: char| {
        c.is_alphanumeric() || "_-/".contains(c) || !c.is_ascii() && (is_combining_mark(c) || is_emoji(c))
    };
    memchr::memchr_iter(b'#', &body.as_bytes()[span.clone()]).filter_map(move |offset| {
        let (before, after) = (&body[..span.start + offset], &body[span.start + offset + 1..]);
        let after_markup = offset == 0 && before.ends_with(['*', '_', '~', '|', '>']);
        if !(before.is_empty() || after_markup || before.ends_with(|c: char| c.is_whitespace() || "，。、".contains(c)))
        {
            return None;
        }
        let tag = after[..after.find(|c| !is_part(c)).unwrap_or(after.len())].trim_end_matches(['_', '-', '/']);
        tag.contains(|c: char| c.is_alphabetic() || is_emoji(c)).then(|| tag.into())
    })
}

pub(super) fn frontmatter_links(text: &str, fields: &[Field]) -> Vec<Link> {
    let mut links = Vec::new();
    // The values in an alias have the places of their anchor.
    let mut scanned_to = 0;
    for field in fields {
        field.node.each_scalar(&mut |node, value| {
            let span = node.span();
            if span.start < scanned_to || !value.contains("[[") && !value.contains("](") {
                return;
            }
            scanned_to = span.end;
            let single_quoted = text[span.clone()].starts_with('\'');
            let mut start = span.start;
            // Line by line, so that an indented value is not taken for code.
            for line in text[span].split_inclusive('\n') {
                let found = scan(text, start + line.len() - line.trim_start().len()..start + line.len(), false).links;
                links.extend(
                    found.into_iter().map(|link| if single_quoted { link.inside_single_quotes() } else { link }),
                );
                start += line.len();
            }
        });
    }
    links
}

/// The headings that divide the note, so not those inside quotes and lists.
pub(super) fn headings(text: &str, range: Range<usize>) -> Vec<Heading> {
    let mut headings: Vec<Heading> = Vec::new();
    let mut counter = LineCounter::new(text);
    let (mut depth, mut in_heading) = (0, false);
    for (event, span) in Parser::new_ext(&text[range.clone()], markdown_options()).into_offset_iter() {
        let span = range.start + span.start..range.start + span.end;
        match &event {
            Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                let last_byte = span.start + text[span.clone()].trim_end_matches('\n').len();
                let lines = line_start(text, span.start)..next_line(text, last_byte);
                headings.push(Heading {
                    level: *level as u8,
                    text: String::new(),
                    line: counter.line_at(span.start),
                    range: lines,
                    typed: 0..0,
                });
                in_heading = true;
            }
            Event::End(TagEnd::Heading(_)) => in_heading = false,
            _ => {
                if let Some(heading) = headings.last_mut().filter(|_| in_heading) {
                    heading.text.push_str(words(&event).unwrap_or_default());
                    let start = if heading.typed.is_empty() { span.start } else { heading.typed.start };
                    heading.typed = start..heading.typed.end.max(span.end);
                }
            }
        }
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
    }
    headings
}
