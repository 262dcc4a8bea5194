//! Turns a caller's tags and properties into settings, so that no note gets a tag outside the vocabulary.

use serde_json::{Map, Value as Json};

use super::{Client, State, TagArguments, Voice};
use crate::error::{Result, refuse};
use crate::note::{Audience, MAX_FRONTMATTER_BYTES, MAX_TITLE_CHARS, Setting, Tags, read_tag_values};
use crate::schema::{Dimension, FIXED_KEYS, Schema};
use crate::spelling::{cut, fold, listed, quoted, same, suggestion};

const MAX_PROPERTY_DEPTH: usize = 30;
const MAX_PROPERTIES: usize = 1_000;

pub(super) fn dimension_named<'a>(schema: &'a Schema, name: &str) -> Result<(usize, &'a Dimension)> {
    match schema.dimension(name) {
        Some(found) => Ok(found),
        None => refuse!(
            InvalidArgument,
            "{} is not a dimension.{} There are: {}.",
            quoted(name),
            suggestion(name, schema.names()),
            listed(schema.names())
        ),
    }
}

impl Client {
    /// `old` is `None` for a new note, which needs every required dimension. Reports all wrong tags at once.
    pub(super) fn tag_settings(&self, state: &State, given: &TagArguments, old: Option<&Tags>) -> Result<Vec<Setting>> {
        if !given.is_empty() || old.is_none() {
            state.check_vocabulary()?;
        }
        let schema = state.catalog.schema();
        let mut wanted = vec![None; schema.dimensions.len()];
        for (name, typed) in given {
            let (place, dimension) = dimension_named(schema, name)?;
            if typed.iter().map(String::len).sum::<usize>() > MAX_FRONTMATTER_BYTES {
                refuse!(TooLarge, "The values of {name} are over 256 KiB.");
            }
            wanted[place] = Some(read_tag_values(dimension, typed.iter().map(String::as_str)));
        }
        let (flag, gap) = if self.voice == Voice::Commands { ("--", "\n") } else { ("", " ") };
        let (mut settings, mut faults, mut has_unknown) = (Vec::new(), Vec::new(), false);
        for ((place, dimension), values) in schema.dimensions.iter().enumerate().zip(wanted) {
            let Some(values) = values.or_else(|| old.is_none().then(Vec::new)) else { continue };
            let had = |value: &str| old.is_some_and(|old| old.of(place).any(|other| same(other, value)));
            let unknown = values
                .iter()
                .filter(|value| !had(value) && (!dimension.allows(value) || value.contains(char::is_control)));
            let mut found: Vec<String> = unknown.take(20).map(|value| dimension.describe_unknown(value)).collect();
            has_unknown |= !found.is_empty();
            if values.is_empty() && dimension.required && old.is_none_or(|old| old.of(place).next().is_some()) {
                found.push(format!("{flag}{} is required.", dimension.name));
            }
            if values.len() > 1 && !dimension.multiple {
                found.push(format!("{} takes one value, not {}.", dimension.name, values.len()));
            }
            if !found.is_empty() {
                faults.push(format!("{} {}", found.join(" "), dimension.describe_allowed()));
            }
            settings.push(Setting::Tags(place, values));
        }
        if !faults.is_empty() {
            let advice = if has_unknown { self.how_to_add_a_value() } else { "" };
            let hint = state.vocabulary_hint().map(|hint| format!(" {hint}")).unwrap_or_default();
            refuse!(InvalidTag, "{}{advice}{hint}", faults.join(gap));
        }
        Ok(settings)
    }

    fn how_to_add_a_value(&self) -> &'static str {
        match self.voice {
            Voice::AllTools if self.access.writable.is_empty() => {
                " If none fits, add one with edit_tag_schema (action \"add\")."
            }
            Voice::AllTools | Voice::CoreTools => " If none fits, ask the user to add one to schema.toml.",
            Voice::Commands => " If none fits, add one with `notefold schema add DIMENSION VALUE`.",
        }
    }
}

pub(super) fn checked_title(title: &str) -> Result<&str> {
    let title = title.trim();
    if cut(title, MAX_TITLE_CHARS).len() < title.len() {
        refuse!(InvalidArgument, "The title is over {MAX_TITLE_CHARS} characters. Shorten it.");
    }
    if title.is_empty() || title.contains(|c: char| c.is_control() && c != '\t' || matches!(c, '\u{2028}' | '\u{2029}'))
    {
        refuse!(InvalidArgument, "The title must be one line of text.");
    }
    Ok(title)
}

pub(super) fn property_settings(
    schema: &Schema,
    properties: &Map<String, Json>,
    audience: Audience,
) -> Result<Vec<Setting>> {
    if properties.len() > MAX_PROPERTIES || super::wire_size(properties) > 4 * MAX_FRONTMATTER_BYTES {
        refuse!(
            TooLarge,
            "Set at most {MAX_PROPERTIES} properties at once, within 256 KiB. Put long text in the content."
        );
    }
    let mut seen = foldhash::HashSet::default();
    let mut settings = Vec::new();
    for (key, value) in properties {
        let key = key.trim();
        let nested =
            value.as_object().filter(|_| same(key, "tags")).into_iter().flat_map(Map::keys).map(|key| key.trim());
        for name in [key].into_iter().chain(nested) {
            if let Some((_, dimension)) = schema.dimension(name) {
                refuse!(
                    InvalidArgument,
                    "{} is a tag, not a property. Give it as the argument {}.",
                    quoted(name),
                    dimension.name
                );
            }
            let is_owners = audience == Audience::Owner && key == "private";
            if !is_owners && FIXED_KEYS.iter().any(|fixed| same(fixed, name)) {
                refuse!(
                    InvalidArgument,
                    "{} cannot be set as a property. Of {}, only title can be changed, by its own argument.",
                    quoted(name),
                    FIXED_KEYS.join(", ")
                );
            }
        }
        if key.is_empty()
            || key.len() > MAX_TITLE_CHARS
            || key.contains(char::is_control)
            || key == "<<"
            || !seen.insert(fold(key))
        {
            refuse!(InvalidArgument, "{} cannot be a property's name. Give each a short name of its own.", quoted(key));
        }
        if depth(value) > MAX_PROPERTY_DEPTH {
            refuse!(TooLarge, "The property {} is nested more than {MAX_PROPERTY_DEPTH} levels deep.", quoted(key));
        }
        settings.push(Setting::Key(key.into(), value.clone()));
    }
    Ok(settings)
}

fn depth(value: &Json) -> usize {
    match value {
        Json::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Json::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
