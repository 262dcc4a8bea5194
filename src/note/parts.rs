//! Cuts long Markdown into parts that each read as they do in the whole.

use std::ops::Range;

use foldhash::HashSet;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::markdown_options;
use super::source::line_start;
use crate::spelling::fold;

/// Mostly only one part is parsed, so a long note costs no more to show than a short one.
const PART_BYTES: usize = 200 << 10;
const PART_BLOCKS: usize = 2_000;

fn outermost<'a>(parser: Parser<'a>) -> impl Iterator<Item = (Event<'a>, Range<usize>)> {
    let mut depth = 0;
    parser.into_offset_iter().filter(move |(event, _)| {
        let is_outermost = depth == 0;
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
        is_outermost
    })
}

/// Ends before a block, unless a single block is too long. Fenced code stays whole, or its rest would pass for prose.
pub fn first_part(text: &str) -> &str {
    let blocks = |text| outermost(Parser::new_ext(text, markdown_options()));
    let window = &text[..text.floor_char_boundary(PART_BYTES)];
    let end = match blocks(window).take(PART_BLOCKS + 1).enumerate().last() {
        Some((PART_BLOCKS, (_, span))) => line_start(window, span.start),
        _ if window.len() == text.len() => text.len(),
        Some((0, (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))), _))) => {
            blocks(text).nth(1).map_or(text.len(), |(_, next)| line_start(text, next.start))
        }
        last => {
            let ends = [last.map_or(0, |(_, (_, span))| span.start), window.len()].map(|at| line_start(window, at));
            ends.into_iter().find(|&end| end > 0).unwrap_or(window.len())
        }
    };
    &text[..end]
}

/// The part at `place`, with the reference links and footnotes that it uses and that another part defines.
pub fn with_definitions(whole: &str, place: Range<usize>) -> String {
    let part = &whole[place.clone()];
    if memchr::memmem::find(whole.as_bytes(), b"]:").is_none() {
        return part.into();
    }
    let labels: HashSet<_> = part.split('[').skip(1).filter_map(|rest| Some(fold(rest.split_once(']')?.0))).collect();
    let lacked = |label: &str, span: &Range<usize>| {
        let is_lacked = labels.contains(&fold(label)) && !place.contains(&span.start);
        is_lacked.then(|| &whole[span.clone()])
    };
    let parser = Parser::new_ext(whole, markdown_options());
    let links = parser.reference_definitions().iter().filter_map(|(label, definition)| lacked(label, &definition.span));
    let mut pieces: Vec<&str> = links.chain([part]).collect();
    pieces.extend(outermost(parser).filter_map(|(event, span)| match event {
        Event::Start(Tag::FootnoteDefinition(label)) => lacked(&format!("^{label}"), &span),
        _ => None,
    }));
    pieces.join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fenced_code_is_never_cut() {
        let code = format!("```sh\n{}```\n\n", "# comment\n".repeat(PART_BYTES / 5));
        let text = format!("Before.\n\n{code}After.\n");
        assert_eq!(first_part(&text), "Before.\n\n");
        assert_eq!(first_part(&text["Before.\n\n".len()..]), code);
    }

    #[test]
    fn a_part_gets_the_definitions_that_it_uses() {
        let filler = "Filler.\n\n".repeat(PART_BLOCKS - 1);
        let whole =
            format!("See [a][Site][^1].\n\n{filler}End.\n\n[site]: https://a.example\n[b]: b\n\n[^1]: Aside.\n");
        let part = first_part(&whole);
        assert_eq!(part, format!("See [a][Site][^1].\n\n{filler}"));
        assert_eq!(
            with_definitions(&whole, 0..part.len()),
            format!("[site]: https://a.example\n\n{part}\n\n[^1]: Aside.\n")
        );
    }
}
