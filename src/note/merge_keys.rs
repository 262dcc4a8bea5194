//! Merges frontmatter one key at a time. A key that one side changed is copied as that side typed it.

use std::ops::Range;

use foldhash::HashMap;
use indexmap::IndexMap;
use jiff::tz::TimeZone;
use serde_json::Value as Json;

use super::source::{line_start, next_line};
use super::yaml_splice::Mapping;
use super::{Field, Moment, Node, Value, read_tag_values, tags};
use crate::schema::Schema;
use crate::spelling::fold;
use crate::three_way::{Merged, Sides};

/// A mapping, and the whole lines of `text` that it takes.
pub(super) struct Region<'a> {
    pub text: &'a str,
    pub lines: Range<usize>,
    pub fields: &'a [Field],
}

struct Key<'a> {
    region: &'a Region<'a>,
    field: &'a Field,
    lines: Range<usize>,
    /// The comments and blank lines above it.
    above: &'a str,
}

/// The keys by name, and the lines after the last.
type Layout<'a> = (IndexMap<String, Key<'a>>, &'a str);

impl Region<'_> {
    /// `None` unless each key occurs once and starts a line.
    fn layout(&self, schema: &Schema) -> Option<Layout<'_>> {
        let (mut keys, mut at) = (IndexMap::new(), self.lines.start);
        for field in self.fields {
            let start = line_start(self.text, field.start as usize);
            let lines = start..next_line(self.text, field.node.span().end.max(field.colon as usize));
            let name = fold(schema.dimension(&field.key).map_or(&*field.key, |(_, dimension)| &dimension.name));
            let above = self.text.get(std::mem::replace(&mut at, lines.end)..start)?;
            if !self.text[start..field.start as usize].trim().is_empty()
                || keys.insert(name.into_owned(), Key { region: self, field, lines, above }).is_some()
            {
                return None;
            }
        }
        Some((keys, self.text.get(at..self.lines.end)?))
    }
}

impl<'a> Key<'a> {
    fn text(&self) -> &'a str {
        &self.region.text[self.lines.clone()]
    }

    /// Its own line, and the mapping on the lines below.
    fn nested(&self) -> Option<(&'a str, Region<'a>)> {
        let (text, below) = (self.region.text, next_line(self.region.text, self.lines.start));
        let Value::Map(fields) = &self.field.node.value else { return None };
        Some((&text[self.lines.start..below], Region { text, lines: below..self.lines.end, fields }))
    }

    /// Its lines with another value, in the style that they have.
    fn with_value(&self, value: &Json, meaning: &dyn Fn(&Node) -> Json) -> Option<String> {
        let Region { text, fields, .. } = *self.region;
        let mut splices = Mapping { text, fields }.set(self.field, value, true, meaning);
        splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        let (mut lines, mut copied) = (String::new(), self.lines.start);
        for splice in &splices {
            lines.extend([text.get(copied..splice.range.start)?, &splice.text]);
            copied = splice.range.end;
        }
        Some(lines + text.get(copied..self.lines.end)?)
    }
}

/// `None` for mappings that cannot be taken apart by lines.
pub(super) fn merge_keys(regions: &Sides<Region>, schema: &Schema) -> Option<Merged> {
    let layouts = regions.try_map(|region| region.layout(schema))?;
    // A key that only they have goes after the one that it follows on their side.
    let mut followers: HashMap<Option<&String>, Vec<&String>> = HashMap::default();
    let mut shared = None;
    for name in layouts.theirs.0.keys() {
        if layouts.ours.0.contains_key(name) {
            shared = Some(name)
        } else {
            followers.entry(shared).or_default().push(name)
        }
    }
    let ours = [None].into_iter().chain(layouts.ours.0.keys().map(Some));
    let names = ours.flat_map(|name| name.into_iter().chain(followers.remove(&name).unwrap_or_default()));
    let keys = names.flat_map(|name| {
        let keys = layouts.map(|(keys, _)| keys.get(name));
        [keys.map(|key| key.map_or("", |key| key.above)).merge_lines(), merge_key(name, keys, schema)]
    });
    Some(keys.chain([layouts.map(|(_, rest)| *rest).merge_lines()]).collect())
}

fn merge_key(name: &str, keys: Sides<Option<&Key>>, schema: &Schema) -> Merged {
    let texts = keys.map(|key| key.map_or("", Key::text));
    // Git takes a deleted note and a similar new one for a rename, and would carry an edit from one to the other.
    let ids = keys.try_map(|key| key.filter(|_| name == "id")?.field.node.value.as_text());
    if ids.is_some_and(|ids| ids.ours != ids.theirs) {
        return texts.clash();
    }
    if let Some(text) = texts.agreed() {
        return Merged::clean(text);
    }
    if let Some(nested) = keys.try_map(|key| (*key)?.nested())
        && let Some(line) = nested.map(|(line, _)| *line).agreed()
        && let regions = nested.map(|(_, region)| Region { lines: region.lines.clone(), ..*region })
        && let Some(below) = merge_keys(&regions, schema)
    {
        return [Merged::clean(line), below].into_iter().collect();
    }
    let Some(value) = merge_values(name, keys.map(|key| key.map(|key| key.field)), schema) else {
        return texts.clash();
    };
    let item_meaning = |item: &Node| match tag_values(name, item, schema).as_deref() {
        Some([value]) => value.as_str().into(),
        _ => item.value.to_json(),
    };
    let carriers = [keys.ours, keys.theirs].into_iter().flatten();
    let (right, others): (Vec<&Key>, Vec<&Key>) = carriers.partition(|key| meaning(name, key.field, schema) == value);
    let rewritten = others.into_iter().filter_map(|key| key.with_value(&value, &item_meaning));
    let mut candidates = right.into_iter().map(|key| key.text().to_owned()).chain(rewritten);
    candidates.find(|text| texts.comments_survive_in(text)).map_or_else(|| texts.clash(), Merged::clean)
}

/// `None` where the two sides disagree, or one took the key away.
fn merge_values(name: &str, fields: Sides<Option<&Field>>, schema: &Schema) -> Option<Json> {
    let is_set = schema.dimension(name).map_or(matches!(name, "tags" | "aliases"), |(_, dimension)| dimension.multiple);
    if is_set {
        let sets =
            fields.try_map(|field| field.map_or(Some(Vec::new()), |field| tag_values(name, &field.node, schema)));
        return Some(sets?.merge_sets().into());
    }
    let agreed = fields.map(|field| field.map(|field| meaning(name, field, schema))).agreed();
    if agreed.is_some() || !matches!(name, "created" | "updated") {
        return agreed.flatten();
    }
    // Any one zone orders two times alike on every machine.
    let timed = |field: &Field| {
        Some((Moment::parse(field.node.value.as_text()?, &TimeZone::UTC).ok()?.at, field.node.value.to_json()))
    };
    let (ours, theirs) = (timed(fields.ours?)?, timed(fields.theirs?)?);
    Some(if (theirs.0 > ours.0) == (name == "updated") { theirs.1 } else { ours.1 })
}

fn meaning(name: &str, field: &Field, schema: &Schema) -> Json {
    let is_single = schema.dimension(name).is_some_and(|(_, dimension)| !dimension.multiple);
    match tag_values(name, &field.node, schema) {
        Some(values) if is_single && values.len() == 1 => values.concat().into(),
        Some(values) => values.into(),
        None => field.node.value.to_json(),
    }
}

/// The values of a dimension, of `tags` or of `aliases`, as they are read everywhere else.
fn tag_values(name: &str, node: &Node, schema: &Schema) -> Option<Vec<String>> {
    let is_nested = |node: &Node| matches!(node.value, Value::List(_) | Value::Map(_));
    match &node.value {
        Value::Map(_) => return None,
        Value::List(items) if items.iter().any(is_nested) => return None,
        _ => {}
    }
    let field = || Field { key: name.into(), node: node.clone(), line: 0, start: 0, colon: 0 };
    Some(match (schema.dimension(name), name) {
        (Some((_, dimension)), _) => read_tag_values(dimension, node.texts()).into_iter().map(Into::into).collect(),
        (None, "tags") => tags::hashtags(&[field()], Vec::new()).into_iter().map(Into::into).collect(),
        (None, "aliases") => {
            let meta = super::Meta { fields: vec![field()].into(), ..super::Meta::default() };
            meta.aliases().into_iter().map(Into::into).collect()
        }
        _ => return None,
    })
}
