//! A note made ready to show: a part of its Markdown, where each link leads, and a reference for each heading.

use std::ops::Range;

use foldhash::HashMap;
use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Parser, Tag};
use serde_json::Value as Json;

use super::image::media_type;
use super::reference::Reference;
use super::{Client, NoteView};
use crate::catalog::{Catalog, Other};
use crate::error::{Result, refuse};
use crate::note::{Heading, Link, Revision, first_part, markdown_options, with_definitions};
use crate::path::VaultPath;
use crate::spelling::fold;

#[derive(Debug)]
pub struct Displayed {
    /// Without content.
    pub view: NoteView,
    pub is_current: bool,
    pub reference: String,
    /// Each with its values.
    pub properties: Vec<(String, Vec<Prose>)>,
    pub part: Prose,
    /// One for each heading of the part that is in no quote or list.
    pub anchors: Vec<Anchor>,
    /// Where the next part starts.
    pub next: Option<usize>,
    pub content_bytes: usize,
}

#[derive(Debug)]
pub struct Prose {
    pub markdown: String,
    /// By the offset at which a link or an image starts. One that leads to nothing in the vault is not here.
    pub targets: HashMap<usize, Target>,
}

#[derive(Debug)]
pub struct Target {
    pub path: VaultPath,
    pub kind: TargetKind,
    pub heading: Option<String>,
    /// For a link written label first, where the parser takes the target for the label.
    pub label: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TargetKind {
    Note,
    Folder,
    Image,
    File,
}

#[derive(Debug)]
pub struct Anchor {
    pub level: u8,
    pub heading: String,
    /// What `read_note` takes as an id.
    pub reference: String,
}

impl Client {
    /// `start` is 0, or the `next` of the part before.
    pub fn display(&self, id: &str, revision: Option<Revision>, start: usize) -> Result<Displayed> {
        let state = self.vault.current()?;
        let (view, text) = self.read_at(&state, id, revision)?;
        let Some(rest) = text.content().get(start..) else {
            refuse!(NotFound, "{} has no such part any more. Read it from the start.", view.path)
        };
        let part = first_part(rest);
        let (base, next) = (text.content_range().start + start, start + part.len());
        let prose = |markdown: String| Prose { targets: targets(&state.catalog, &view.path, &markdown), markdown };
        let properties =
            view.properties.iter().map(|(key, value)| (key.clone(), texts(value).into_iter().map(prose).collect()));
        let is_whole = part.len() == text.content().len();
        Ok(Displayed {
            is_current: state.catalog.at(&view.path).is_some_and(|entry| entry.revision == view.revision),
            reference: reference(&view, None),
            properties: properties.collect(),
            part: prose(if is_whole { part.into() } else { with_definitions(text.content(), start..next) }),
            anchors: anchors(&view, &text.headings_in(base..base + part.len()), is_whole),
            next: (next < text.content().len()).then_some(next),
            content_bytes: text.content().len(),
            view,
        })
    }
}

fn reference(view: &NoteView, section: Option<&str>) -> String {
    Reference { path: view.path.as_str(), revision: view.revision, section }.to_string()
}

/// A heading that may repeat is told apart by its line.
fn anchors(view: &NoteView, headings: &[Heading], is_whole: bool) -> Vec<Anchor> {
    let mut uses: HashMap<_, usize> = HashMap::default();
    headings.iter().for_each(|heading| *uses.entry(fold(heading.text.trim())).or_default() += 1);
    let anchor = |heading: &Heading| {
        let name = heading.text.trim();
        let is_alone = is_whole && !name.is_empty() && uses[&*fold(name)] == 1;
        let section = if is_alone { name.into() } else { format!("{name} @{}", heading.line) };
        Anchor { level: heading.level, heading: name.into(), reference: reference(view, Some(&section)) }
    };
    headings.iter().map(anchor).collect()
}

fn texts(value: &Json) -> Vec<String> {
    match value {
        Json::Null => Vec::new(),
        Json::String(text) => vec![text.clone()],
        Json::Array(items) => items.iter().flat_map(texts).collect(),
        other => vec![other.to_string()],
    }
}

fn targets(catalog: &Catalog, from: &VaultPath, markdown: &str) -> HashMap<usize, Target> {
    let label_first = catalog.at(from).is_some_and(|entry| entry.meta.puts_labels_first());
    let wiki = |span: Range<usize>| {
        let link = Link::wiki(markdown, span.clone(), label_first)?;
        let (side, found) = catalog.resolver().link(from, &link)?;
        let heading = markdown[side.span().end..span.end].trim_start().strip_prefix('#');
        let heading = heading.and_then(|rest| rest.split(['|', ']']).next()?.rsplit('#').next());
        let label = markdown[span.start..side.span().start].split_once('|').map(|(label, _)| label);
        let label = label.map(|label| label.trim_start_matches(['!', '[']).trim_end_matches('\\').to_owned());
        Some((found.path, heading.map(String::from), label))
    };
    let usual = |destination: &str| {
        let (_, found) = catalog.resolver().link(from, &Link::markdown(destination, 0, destination, 0)?)?;
        let heading = destination.split_once('#').map(|(_, heading)| percent_decode_str(heading).decode_utf8_lossy());
        Some((found.path, heading.map(String::from), None))
    };
    let links = Parser::new_ext(markdown, markdown_options()).into_offset_iter().filter_map(|(event, span)| {
        let Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) = event else {
            return None;
        };
        let (path, heading, label) =
            if let LinkType::WikiLink { .. } = link_type { wiki(span.clone()) } else { usual(&dest_url) }?;
        let kind = match catalog.other(path) {
            None => TargetKind::Note,
            Some(Other::Folder) => TargetKind::Folder,
            Some(Other::Attachment) if media_type(path).is_some() => TargetKind::Image,
            Some(_) => TargetKind::File,
        };
        Some((span.start, Target { path: path.clone(), kind, heading, label }))
    });
    links.collect()
}
