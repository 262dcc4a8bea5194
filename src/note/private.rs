//! Finds what a note's owner marked as private. In doubt, hide: markers count inside code too.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::yaml::{Field, Value};
use crate::spelling::same;

/// Who a file is read for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// An assistant or a browser, for whom private notes and blocks do not exist.
    Client,
    /// The person at the command line, and the changes that keep private text's links and tags whole.
    Owner,
}

#[derive(Debug)]
pub(super) struct HiddenBlock {
    /// From marker to marker.
    pub text: Range<usize>,
    /// Past the line end too, where the block has its lines to itself.
    pub end: usize,
    pub closed: bool,
}

/// A marker that starts at `at`: whether it closes, and where it ends.
fn marker(text: &str, at: usize) -> Option<(bool, usize)> {
    let rest = text[at + "<!--".len()..].trim_start_matches('-').trim_start();
    let (closes, rest) = rest.strip_prefix('/').map_or((false, rest), |rest| (true, rest.trim_start()));
    let rest = rest.split_at_checked("private".len()).filter(|(word, _)| word.eq_ignore_ascii_case("private"))?.1;
    let rest = rest.trim_start().strip_prefix("--")?.trim_start_matches('-').strip_prefix('>')?;
    Some((closes, text.len() - rest.len()))
}

/// Blocks nest, so that an inner closing marker uncovers nothing.
pub(super) fn blocks(text: &str) -> Vec<HiddenBlock> {
    let mut blocks = Vec::new();
    let (mut start, mut depth) = (0, 0);
    for at in memchr::memmem::find_iter(text.as_bytes(), "<!--") {
        match marker(text, at) {
            Some((false, _)) => {
                start = if depth == 0 { at } else { start };
                depth += 1;
            }
            Some((true, end)) if depth == 1 => {
                depth = 0;
                let starts_line = start == 0 || text[..start].ends_with(['\n', '\r']);
                let line_end =
                    ["\r\n", "\n"].into_iter().find(|line_end| starts_line && text[end..].starts_with(line_end));
                blocks.push(HiddenBlock { text: start..end, end: end + line_end.map_or(0, str::len), closed: true });
            }
            Some((true, _)) if depth > 1 => depth -= 1,
            _ => {}
        }
    }
    if depth > 0 {
        blocks.push(HiddenBlock { text: start..text.len(), end: text.len(), closed: false });
    }
    blocks
}

fn means_no(word: &str) -> bool {
    ["false", "no", "n", "off", "0", "null", ""].iter().any(|no| word.eq_ignore_ascii_case(no))
}

/// The flag in frontmatter that could be read. Any value but a clear no hides the note.
pub(super) fn flag_in_fields(fields: &[Field]) -> bool {
    fields.iter().any(|field| match &field.node.value {
        Value::Map(nested) if same(&field.key, "tags") => flag_in_fields(nested),
        Value::Null => false,
        value => same(field.key.trim(), "private") && !value.as_text().is_some_and(|word| means_no(word.trim())),
    })
}

/// The flag in frontmatter that could not be read.
pub(super) fn flag_in_text(text: &str) -> bool {
    static FLAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?im)(?:^|[{,])[\s"'-]*private["'\s]*[:=：][\s"'“\[]*([a-z0-9]*)"#).expect("the pattern is valid")
    });
    // Compiling the pattern takes longer than reading a small vault.
    let mentioned = memchr::memchr2_iter(b'p', b'P', text.as_bytes())
        .any(|at| text.get(at..at + "private".len()).is_some_and(|word| word.eq_ignore_ascii_case("private")));
    mentioned && FLAG.captures_iter(text).any(|found| !means_no(&found[1]))
}
