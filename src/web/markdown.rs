//! A note's Markdown as HTML. Raw HTML becomes text, and every address is either ours or has a safe scheme.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashMap;
use maud::{Markup, PreEscaped, html};
use percent_encoding::percent_decode_str;
use pulldown_cmark::{Alignment, CowStr, Event, LinkType, Parser, Tag, TagEnd, TextMergeWithOffset};
use regex::Regex;

use super::address::{self, slug};
use crate::note::markdown_options;
use crate::spelling::{same, shortened};
use crate::vault::{Anchor, Prose, Target, TargetKind};

const SAFE_SCHEMES: [&str; 4] = ["http", "https", "mailto", "tel"];

pub struct Body<'a> {
    pub html: Markup,
    pub outline: Vec<Place<'a>>,
    /// The id of an opening heading that was left out, since it only repeats the title.
    pub title_id: Option<String>,
}

pub struct Place<'a> {
    pub id: String,
    pub anchor: &'a Anchor,
}

pub fn body<'a>(prose: &'a Prose, anchors: &'a [Anchor], title: &'a str) -> Body<'a> {
    let mut writer = Writer::new(prose, anchors, title);
    let html = writer.write(|_| true);
    Body { html, outline: writer.outline, title_id: writer.title_id }
}

/// A property's value is plain text, unless it holds a link.
pub fn value(prose: &Prose) -> Markup {
    if !["[[", "](", "://"].iter().any(|sign| prose.markdown.contains(sign)) {
        return html! { (prose.markdown) };
    }
    Writer::new(prose, &[], "")
        .write(|event| !matches!(event, Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph)))
}

/// With no script there is no button that copies, but a field is selected whole when Tab reaches it.
pub fn reference(heading: &str, reference: &str) -> Markup {
    html! {
        details.reference name="reference" {
            summary aria-label={ "Reference to " (shortened(heading, 80)) } title="Reference for an assistant" { "§" }
            label { "Copy this, and paste it to an assistant" input readonly value=(reference); }
        }
    }
}

/// Rewrites the parser's events for pulldown-cmark's own HTML writer, which escapes all but `Event::Html`.
struct Writer<'a> {
    prose: &'a Prose,
    title: &'a str,
    input: TextMergeWithOffset<'a, pulldown_cmark::OffsetIter<'a>>,
    output: Vec<Event<'a>>,
    /// For each element that is open, the HTML that closes it, unless the parser's own event does.
    open: Vec<Option<String>>,
    anchors: std::slice::Iter<'a, Anchor>,
    outline: Vec<Place<'a>>,
    title_id: Option<String>,
    id_uses: HashMap<String, usize>,
    alignments: Vec<Alignment>,
    column: usize,
    in_table_head: bool,
    /// How many links and blocks of code are open. No link is made inside one.
    verbatim: usize,
}

impl<'a> Writer<'a> {
    fn new(prose: &'a Prose, anchors: &'a [Anchor], title: &'a str) -> Self {
        Writer {
            prose,
            title,
            input: TextMergeWithOffset::new(Parser::new_ext(&prose.markdown, markdown_options()).into_offset_iter()),
            output: Vec::new(),
            open: Vec::new(),
            anchors: anchors.iter(),
            outline: Vec::new(),
            title_id: None,
            id_uses: HashMap::default(),
            alignments: Vec::new(),
            column: 0,
            in_table_head: false,
            verbatim: 0,
        }
    }

    fn write(&mut self, is_kept: fn(&Event) -> bool) -> Markup {
        while let Some((event, span)) = self.input.next() {
            match event {
                Event::Start(tag) => self.start(tag, span),
                Event::End(end) => {
                    self.verbatim -= usize::from(matches!(end, TagEnd::Link | TagEnd::CodeBlock));
                    let closing = self.open.pop().flatten();
                    self.output.push(closing.map_or(Event::End(end), |html| Event::Html(html.into())));
                }
                Event::Html(raw) | Event::InlineHtml(raw) => self.output.push(Event::Text(raw)),
                Event::Text(text) if self.verbatim == 0 => self.text(&text),
                Event::FootnoteReference(name) => self.output.push(Event::FootnoteReference(footnote_id(&name))),
                Event::TaskListMarker(is_done) => self.markup(html! {
                    input type="checkbox" disabled checked[is_done] aria-label=(if is_done { "Done" } else { "To do" });
                }),
                other => self.output.push(other),
            }
        }
        let mut html = String::new();
        pulldown_cmark::html::push_html(&mut html, self.output.drain(..).filter(is_kept));
        PreEscaped(html)
    }

    fn markup(&mut self, markup: Markup) {
        self.output.push(Event::Html(markup.into_string().into()));
    }

    /// Opens markup of ours, with the element's content going where the first element to end would have its own.
    fn wrap(&mut self, markup: Markup) {
        let mut opening = markup.into_string();
        let closing = opening.split_off(opening.find("</").unwrap_or(opening.len()));
        self.markup(PreEscaped(opening));
        self.open.push(Some(closing));
    }

    fn keep(&mut self, tag: Tag<'a>) {
        self.output.push(Event::Start(tag));
        self.open.push(None);
    }

    /// Reads past the element that has just started, and gives its words.
    fn take_words(&mut self) -> String {
        let (mut words, mut depth) = (String::new(), 0);
        for (event, _) in self.input.by_ref() {
            match event {
                Event::Start(_) => depth += 1,
                Event::End(_) if depth == 0 => break,
                Event::End(_) => depth -= 1,
                Event::Text(text) | Event::Code(text) | Event::InlineHtml(text) => words.push_str(&text),
                _ => words.push(' '),
            }
        }
        words
    }

    fn start(&mut self, tag: Tag<'a>, span: Range<usize>) {
        match tag {
            Tag::Link { link_type, dest_url, .. } => self.link(link_type, &dest_url, span),
            Tag::Image { dest_url, .. } => self.image(&dest_url, span),
            Tag::Heading { .. } if self.open.is_empty() => self.heading(tag, span),
            Tag::HtmlBlock => self.wrap(html! { pre.raw {} }),
            Tag::CodeBlock(_) => {
                self.verbatim += 1;
                self.wrap(html! { pre { code {} } });
            }
            Tag::FootnoteDefinition(name) => self.keep(Tag::FootnoteDefinition(footnote_id(&name))),
            // The usual writer aligns cells with style attributes, which the policy forbids.
            Tag::Table(alignments) => {
                self.alignments = alignments;
                self.wrap(html! { .table { table {} } });
            }
            Tag::TableHead | Tag::TableRow => {
                (self.column, self.in_table_head) = (0, tag == Tag::TableHead);
                self.wrap(html! { tr {} });
            }
            Tag::TableCell => {
                let class = match self.alignments.get(self.column) {
                    Some(Alignment::Center) => Some("centre"),
                    Some(Alignment::Right) => Some("right"),
                    _ => None,
                };
                self.column += 1;
                self.wrap(
                    html! { @if self.in_table_head { th scope="col" class=[class] {} } @else { td class=[class] {} } },
                );
            }
            other => self.keep(other),
        }
    }

    fn heading(&mut self, tag: Tag<'a>, span: Range<usize>) {
        let Some(anchor) = self.anchors.next() else { return self.keep(tag) };
        let base = slug(&anchor.heading);
        let mut id = base.clone();
        while id.is_empty() || self.id_uses.contains_key(&id) {
            let uses = self.id_uses.entry(base.clone()).or_default();
            id = format!("{base}-{uses}");
            *uses += 1;
        }
        self.id_uses.insert(id.clone(), 1);
        let is_title = self.output.is_empty() && anchor.level == 1 && same(&anchor.heading, self.title);
        if is_title && !self.prose.markdown[span].contains('[') {
            self.take_words();
            self.title_id = Some(id);
            return;
        }
        let (level, escaped_id) = (anchor.level, html! { (id) }.into_string());
        let reference = reference(&anchor.heading, &anchor.reference).into_string();
        self.markup(PreEscaped(format!(r#"<div class="titled"><h{level} id="{escaped_id}">"#)));
        self.open.push(Some(format!("</h{level}>{reference}</div>")));
        self.outline.push(Place { id, anchor });
    }

    fn link(&mut self, link_type: LinkType, destination: &str, span: Range<usize>) {
        let destination = if link_type == LinkType::Email { &format!("mailto:{destination}") } else { destination };
        let target = self.prose.targets.get(&span.start);
        let element = link_to(target, destination);
        match target.and_then(|target| target.label.as_deref()) {
            Some(label) => {
                self.take_words();
                self.markup(element(label));
            }
            None => {
                self.verbatim += 1;
                self.wrap(element(""));
            }
        }
    }

    /// Only the vault's own images are loaded. Any other embed is a link.
    fn image(&mut self, destination: &str, span: Range<usize>) {
        let (words, target) = (self.take_words(), self.prose.targets.get(&span.start));
        let label = shortened(if words.trim().is_empty() { destination } else { &words }, 200);
        let label = target.and_then(|target| target.label.clone()).unwrap_or(label);
        self.markup(html! {
            @match target {
                Some(Target { kind: TargetKind::Image, path, .. }) => { img src=(address::image(path)) alt=(words) loading="lazy"; },
                _ => span.embed {
                    @if is_safe(destination) { span.quiet { "Outside image: " } }
                    @if self.verbatim > 0 { (label) } @else { (link_to(target, destination)(&label)) }
                },
            }
        });
    }

    /// Makes links of bare web addresses, and a label of the `[!note]` that opens a callout.
    fn text(&mut self, mut text: &str) {
        static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"https?://(?:[^\s<>"()]|\([^\s<>"()]*\))*(?:[^\s<>"().,;:!?'\]]|\([^\s<>"()]*\))"#)
                .expect("the pattern is valid")
        });
        if let [.., Event::Start(Tag::BlockQuote(_)), Event::Start(Tag::Paragraph)] = self.output[..]
            && let Some((kind, title)) = text.strip_prefix("[!").and_then(|rest| rest.split_once(']'))
        {
            let title = title.trim_start_matches(['+', '-']);
            self.markup(html! { strong.callout { (kind) } });
            text = title;
        }
        let mut done = 0;
        for found in ADDRESS.find_iter(text) {
            self.markup(html! { (text[done..found.start()]) (link_to(None, found.as_str())(found.as_str())) });
            done = found.end();
        }
        self.output.push(Event::Text(text[done..].to_owned().into()));
    }
}

fn footnote_id(name: &str) -> CowStr<'static> {
    format!("Footnote-{}", name.to_lowercase()).into()
}

fn is_safe(destination: &str) -> bool {
    let scheme = destination.split_once(':').map(|(scheme, _)| scheme);
    scheme.is_some_and(|scheme| SAFE_SCHEMES.iter().any(|safe| scheme.eq_ignore_ascii_case(safe)))
}

/// The element for a link, given its label. One that leads nowhere safe is not a link.
fn link_to(target: Option<&Target>, destination: &str) -> impl Fn(&str) -> Markup {
    let inside = match target {
        Some(Target { kind: TargetKind::Note, path, heading, .. }) => Some(address::section(path, heading.as_deref())),
        Some(Target { kind: TargetKind::Folder, path, .. }) => Some(address::folder(path)),
        Some(Target { kind: TargetKind::Image, path, .. }) => Some(address::image(path)),
        Some(Target { kind: TargetKind::File, .. }) => None,
        None => (destination.strip_prefix('#'))
            .map(|heading| format!("#{}", slug(&percent_decode_str(heading).decode_utf8_lossy()))),
    };
    move |label| {
        html! {
            @if let Some(address) = &inside { a href=(address) { (label) } }
            @else if let Some(file) = target { span.unlinked title={ "A file in the vault: " (file.path) } { (label) } }
            @else if is_safe(destination) { a.outside href=(destination) rel="noreferrer" { (label) } }
            @else { span.unlinked title={ "Leads to no note: " (shortened(destination, 200)) } { (label) } }
        }
    }
}
