//! A scrap of Markdown as one run of plain words, with some of them marked.

use std::ops::Range;

use maud::{Markup, html};
use pulldown_cmark::{Event, Parser};

use crate::note::{markdown_options, parts_words};

/// `marks` are in bytes of `markdown`, and in order.
pub fn excerpt(markdown: &str, marks: &[Range<usize>]) -> Markup {
    // `None` parts two blocks or lines.
    let words =
        Parser::new_ext(markdown, markdown_options()).into_offset_iter().filter_map(|(event, span)| match event {
            Event::Text(_) | Event::Html(_) | Event::InlineHtml(_) => Some(Some(span)),
            Event::Code(_) => {
                let ticks = span.len() - markdown[span.clone()].trim_start_matches('`').len();
                Some(Some(span.start + ticks..span.end - ticks))
            }
            other => parts_words(&other).then_some(None),
        });
    let kept = without_cut_links(markdown, marks);
    let mut words: Vec<_> =
        words.map(|span| span.map(|span| span.start.max(kept.start)..span.end.min(kept.end))).collect();
    words.dedup_by(|next, last| next.is_none() && last.is_none());
    html! { @for span in words { @if let Some(span) = span { (marked(markdown, span, marks)) } @else { " " } } }
}

/// Half of a link at either end would show as brackets and an address. It stays only if it holds a mark.
fn without_cut_links(markdown: &str, marks: &[Range<usize>]) -> Range<usize> {
    let is_unopened = |end: &usize| !markdown[..*end].contains('[');
    let after = |end: usize| match markdown[end..].strip_prefix("](") {
        Some(address) => end + "](".len() + address.find(')').map_or(0, |at| at + 1),
        None => markdown.len() - markdown[end..].trim_start_matches(']').len(),
    };
    let start = markdown.find(']').filter(is_unopened).map_or(0, after);
    let is_unclosed = |start: &usize| match markdown[*start..].split_once(']') {
        Some((_, rest)) => rest.starts_with('(') && !rest.contains(')'),
        None => true,
    };
    let end =
        markdown.rfind('[').filter(is_unclosed).map_or(markdown.len(), |at| markdown[..at].trim_end_matches('[').len());
    let (first, last) = (marks.first().map_or(start, |mark| mark.start), marks.last().map_or(end, |mark| mark.end));
    (if first < start { 0 } else { start })..(if last > end { markdown.len() } else { end })
}

fn marked(text: &str, span: Range<usize>, marks: &[Range<usize>]) -> Markup {
    let piece = |range: Range<usize>| text.get(range).unwrap_or_default();
    let mut done = span.start;
    html! {
        @for mark in marks {
            @let inside = mark.start.max(done)..mark.end.min(span.end);
            @if !inside.is_empty() { (piece(std::mem::replace(&mut done, inside.end)..inside.start)) mark { (piece(inside)) } }
        }
        (piece(done..span.end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_goes_and_marks_stay() {
        for (markdown, expected) in [
            ("## A\n- **the** word", "A the <mark>word</mark>"),
            ("- Veg\n  - word\n\n  b", "Veg <mark>word</mark> b"),
            ("- Veg\n  - word", "Veg <mark>word</mark>"),
            ("see [[Other|a word]], `x`", "see a <mark>word</mark>, x"),
            ("ts|name]] word [paper](https://a.b/c", "<mark>word</mark>"),
            ("me](a.md) word [[Oth", "<mark>word</mark>"),
            ("a [[word", "a [[<mark>word</mark>"),
            ("`<b>word` <i>", "&lt;b&gt;<mark>word</mark> &lt;i&gt;"),
        ] {
            let marks: Vec<_> = markdown.match_indices("word").map(|(at, word)| at..at + word.len()).collect();
            assert_eq!(excerpt(markdown, &marks).into_string().trim(), expected);
        }
    }
}
