//! Tags and hashtags from frontmatter as people type it.

use compact_str::CompactString;
use foldhash::HashSet;

use super::meta::repeated;
use super::{Field, Meta, Value};
use crate::error::Problem;
use crate::schema::{Dimension, Schema};
use crate::spelling::{fold, same};

const SEPARATORS: [char; 4] = [',', ';', '，', '、'];

/// A note's values, each with the place of its dimension in the schema.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tags(Box<[(usize, CompactString)]>);

impl Tags {
    pub fn read(meta: &Meta, schema: &Schema) -> Tags {
        let dimensions = schema.dimensions.iter().enumerate();
        Tags(
            dimensions
                .flat_map(|(place, dimension)| values(meta, dimension).into_iter().map(move |value| (place, value)))
                .collect(),
        )
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, &str)> {
        self.0.iter().map(|(place, value)| (*place, value.as_str()))
    }

    pub fn of(&self, dimension: usize) -> impl Iterator<Item = &str> {
        self.iter().filter(move |(place, _)| *place == dimension).map(|(_, value)| value)
    }
}

/// The fields under `tags:`, where some people keep their dimensions.
pub(super) fn nested(field: &Field) -> &[Field] {
    match &field.node.value {
        Value::Map(fields) if same(&field.key, "tags") => fields,
        _ => &[],
    }
}

/// The field itself, or those under it if it is such a `tags:`.
pub(super) fn unnested(field: &Field) -> &[Field] {
    match nested(field) {
        [] => std::slice::from_ref(field),
        nested => nested,
    }
}

pub(super) fn fields<'a>(meta: &'a Meta, dimension: &'a Dimension) -> impl Iterator<Item = &'a Field> {
    meta.fields.iter().flat_map(unnested).filter(|field| dimension.has_key(&field.key))
}

fn values(meta: &Meta, dimension: &Dimension) -> Vec<CompactString> {
    let mut found = Vec::new();
    for field in fields(meta, dimension) {
        if !dimension.multiple {
            found.clear();
        }
        field.node.each_scalar(&mut |_, text| split(dimension, text, &mut found));
    }
    distinct(found)
}

/// The values in some typed texts, in the vocabulary's spelling. Arguments are read just as files are.
pub fn read_tag_values<'a>(dimension: &Dimension, texts: impl IntoIterator<Item = &'a str>) -> Vec<CompactString> {
    let mut found = Vec::new();
    texts.into_iter().for_each(|text| split(dimension, text, &mut found));
    distinct(found)
}

fn split(dimension: &Dimension, text: &str, found: &mut Vec<CompactString>) {
    let text = text.trim();
    if let Some(value) = dimension.spelling(text) {
        return found.push(value.into());
    }
    let is_one_link = text.starts_with("[[") && text.find("]]") == Some(text.len() - 2);
    let is_free_text = !dimension.multiple && dimension.values.is_none();
    let pieces: Vec<&str> = match () {
        () if is_one_link || is_free_text => vec![text],
        () if text.starts_with('#') => text.split(SEPARATORS).flat_map(|piece| piece.split(" #")).collect(),
        () => text.split(SEPARATORS).collect(),
    };
    for piece in pieces.into_iter().map(str::trim) {
        let value = [piece, undecorated(piece)]
            .into_iter()
            .find_map(|form| dimension.spelling(form))
            .unwrap_or(undecorated(piece));
        if !value.is_empty() {
            found.push(value.into());
        }
    }
}

/// Without the `#`, link brackets or typographic quotes that people put on a tag.
fn undecorated(tag: &str) -> &str {
    let tag = [("“", "”"), ("‘", "’"), ("„", "“")]
        .into_iter()
        .find_map(|(open, close)| tag.strip_prefix(open)?.strip_suffix(close))
        .unwrap_or(tag);
    let link =
        tag.strip_prefix("[[").and_then(|rest| rest.strip_suffix("]]")).and_then(|inner| inner.split('|').next());
    link.unwrap_or(tag).trim_start_matches('#').trim()
}

fn distinct(mut values: Vec<CompactString>) -> Vec<CompactString> {
    if values.len() > 1 {
        let mut seen = HashSet::default();
        values.retain(|value| seen.insert(CompactString::from(fold(value))));
    }
    values
}

pub(super) fn hashtags(fields: &[Field], inline: Vec<CompactString>) -> Box<[CompactString]> {
    let mut found = Vec::new();
    for field in fields.iter().filter(|field| same(&field.key, "tags") && nested(field).is_empty()) {
        // In a list each item is one tag. On one line, editors also take spaces as separators.
        let on_one_line =
            field.node.value.as_text().is_some_and(|text| !text.contains(SEPARATORS) && !text.contains("[["));
        field.node.each_scalar(&mut |_, text| {
            let pieces = text.split(|c: char| SEPARATORS.contains(&c) || on_one_line && c.is_whitespace());
            found.extend(
                pieces.map(|piece| undecorated(piece.trim())).filter(|tag| !tag.is_empty()).map(CompactString::from),
            );
        });
    }
    found.extend(inline);
    distinct(found).into()
}

pub(super) fn problems(meta: &Meta, schema: &Schema, strict: bool) -> Vec<Problem> {
    let mut problems = Vec::new();
    for dimension in &schema.dimensions {
        let fields: Vec<&Field> = fields(meta, dimension).collect();
        problems.extend(fields.windows(2).map(|pair| repeated(&dimension.name, pair[0].line, pair[1].line)));
        if !strict {
            continue;
        }
        let line = fields.last().map_or(1, |field| field.line);
        let values = values(meta, dimension);
        if values.is_empty() && dimension.required {
            problems.push(Problem::new(line, format!("{} is missing. Add it to the frontmatter.", dimension.name)));
        }
        if values.len() > 1 && !dimension.multiple {
            problems.push(Problem::new(
                line,
                format!("{} takes one value, and has {}. Keep one.", dimension.name, values.len()),
            ));
        }
        let unknown = values.iter().filter(|value| !dimension.allows(value)).take(10);
        problems.extend(unknown.map(|value| {
            Problem::new(line, format!("{} Change it, or add it to schema.toml.", dimension.describe_unknown(value)))
        }));
    }
    problems
}
