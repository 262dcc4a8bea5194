//! One `where` condition, such as `due < 2027-02-01`, over any field or frontmatter key.

use std::borrow::Cow;
use std::cmp::Ordering;

use foldhash::HashSet;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::State;
use crate::catalog::{Catalog, Entry};
use crate::error::{Result, refuse};
use crate::note::{Field, Moment, Value};
use crate::schema::Dimension;
use crate::spelling::{fold, quoted, same, suggestion};

/// Longer ones first, so that `<=` is not taken for `<`.
const OPERATORS: [(&str, Operator); 8] = [
    ("!=", Operator::Differs),
    ("==", Operator::Equals),
    ("<=", Operator::Order(Ordering::is_le)),
    (">=", Operator::Order(Ordering::is_ge)),
    ("=", Operator::Equals),
    ("<", Operator::Order(Ordering::is_lt)),
    (">", Operator::Order(Ordering::is_gt)),
    ("~", Operator::Contains),
];

/// The fields that a note can lack.
const LISTS: [&str; 3] = ["hashtags", "problems", "broken_links"];

#[derive(Clone, Copy)]
enum Operator {
    Equals,
    /// Holds only between values of one kind.
    Order(fn(Ordering) -> bool),
    Differs,
    Contains,
    Exists,
    Missing,
}

enum Operand {
    Text,
    Number(f64),
    Day(Date),
    Instant(Timestamp),
    /// A place in a dimension's vocabulary.
    Rank(usize),
}

pub(super) struct Condition<'a> {
    key: String,
    dimension: Option<(usize, &'a Dimension)>,
    operator: Operator,
    text: String,
    operand: Operand,
    zone: &'a TimeZone,
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

fn unlinked(text: &str) -> &str {
    text.strip_prefix("[[").and_then(|rest| rest.strip_suffix("]]")).unwrap_or(text)
}

fn split(typed: &str) -> Option<(&str, Operator, &str)> {
    if let Some(at) = typed.find(['!', '=', '<', '>', '~']) {
        let (sign, operator) = OPERATORS.into_iter().find(|(sign, _)| typed[at..].starts_with(sign))?;
        let value = typed[at + sign.len()..].trim();
        return (!value.is_empty() && !value.starts_with(['=', '<', '>', '~'])).then_some((
            &typed[..at],
            operator,
            value,
        ));
    }
    [("exists", Operator::Exists), ("missing", Operator::Missing)].into_iter().find_map(|(word, operator)| {
        let before = typed.strip_suffix(word).filter(|key| key.ends_with(' '));
        Some((before.or_else(|| typed.strip_prefix(word).filter(|key| key.starts_with(' ')))?, operator, ""))
    })
}

impl<'a> Condition<'a> {
    pub fn parse(typed: &str, catalog: &'a Catalog) -> Result<Condition<'a>> {
        let Some((key, operator, value)) =
            split(typed.trim()).filter(|(key, ..)| !unquoted(key).is_empty() && typed.len() <= 4_000)
        else {
            refuse!(
                InvalidArgument,
                "{} is not a condition. Write `key OP value` with one of = != < <= > >= ~, or `key exists` or `key missing`.",
                quoted(typed)
            );
        };
        let (key, value, zone) = (fold(unquoted(key)).into_owned(), unquoted(value), catalog.zone());
        let dimension = catalog.schema().dimension(&key);
        let is_time = ["created", "updated", "modified"].contains(&key.as_str());
        let day = |at: Timestamp| Operand::Day(zone.to_datetime(at).date());
        let operand = match (
            dimension.and_then(|(_, dimension)| dimension.rank(value)),
            number(value).filter(|_| !is_time),
            Moment::parse(value, zone),
        ) {
            (Some(rank), ..) => Operand::Rank(rank),
            (_, Some(number), _) => Operand::Number(number),
            (.., Ok(moment)) if value.contains(':') || number(value).is_some() => Operand::Instant(moment.at),
            (.., Ok(moment)) => day(moment.at),
            _ if value == "today" => day(Timestamp::now()),
            (.., Err(cause)) if cause.contains("ambiguous") || is_time && matches!(operator, Operator::Order(_)) => {
                refuse!(InvalidArgument, "{} {cause}. Write it as YYYY-MM-DD.", quoted(value))
            }
            _ => Operand::Text,
        };
        Ok(Condition { dimension, operator, text: fold(unlinked(value)).into_owned(), operand, zone, key })
    }

    /// A list fits if any item does, and differs if none is equal. A missing key differs from everything.
    pub fn holds(&self, state: &State, entry: &Entry) -> bool {
        let values = self.values(state, entry);
        let is_equal =
            |value: &str| self.compare(value).is_some_and(Ordering::is_eq) || fold(unlinked(value)) == self.text;
        match self.operator {
            Operator::Exists => !values.is_empty(),
            Operator::Missing => values.is_empty(),
            Operator::Contains => values.iter().any(|value| fold(value).contains(&self.text)),
            Operator::Differs => !values.iter().any(|value| is_equal(value)),
            Operator::Equals => values.iter().any(|value| is_equal(value)),
            Operator::Order(fits) => values.iter().any(|value| self.compare(value).is_some_and(fits)),
        }
    }

    /// Says so if no note has the key, since an empty list would pass for an answer.
    pub fn unknown_key(&self, state: &State) -> Option<String> {
        let entries = || state.catalog.entries();
        let is_known = self.dimension.is_some()
            || LISTS.contains(&self.key.as_str())
            || entries().any(|entry| !self.values(state, entry).is_empty());
        (!is_known).then(|| {
            let keys = entries().flat_map(|entry| entry.meta.fields.iter()).map(|field| field.key.as_str());
            let keys: HashSet<&str> = keys.filter(|key| !same(key, &self.key)).collect();
            format!("No note has a value for {}.{}", quoted(&self.key), suggestion(&self.key, keys))
        })
    }

    fn compare(&self, value: &str) -> Option<Ordering> {
        let instant = || Moment::parse(value, self.zone).ok().map(|moment| moment.at);
        match &self.operand {
            Operand::Text => Some(fold(unlinked(value)).as_ref().cmp(&self.text)),
            Operand::Number(wanted) => number(value)?.partial_cmp(wanted),
            Operand::Day(wanted) => Some(self.zone.to_datetime(instant()?).date().cmp(wanted)),
            Operand::Instant(wanted) => Some(instant()?.cmp(wanted)),
            Operand::Rank(wanted) => Some(self.dimension?.1.rank(value)?.cmp(wanted)),
        }
    }

    fn values<'e>(&self, state: &State, entry: &'e Entry) -> Vec<Cow<'e, str>> {
        if let Some((place, _)) = self.dimension {
            return entry.tags(state.catalog.schema()).of(place).map(Cow::from).collect();
        }
        let own: Cow<str> = match self.key.as_str() {
            "id" => state.id_of(entry).into(),
            "title" => entry.title().into(),
            "path" => entry.path.as_str().into(),
            "created" => state.created(entry).to_string().into(),
            "updated" => entry.updated(state.catalog.zone()).to_string().into(),
            "modified" => entry.modified().to_string().into(),
            "size" => entry.meta.size.to_string().into(),
            "revision" => entry.revision.to_string().into(),
            "hashtags" => return entry.meta.hashtags.iter().map(|hashtag| hashtag.as_str().into()).collect(),
            "problems" => return state.problems_of(entry).into_iter().map(|problem| problem.message.into()).collect(),
            key => match (nested_field(&entry.meta.fields, key), key) {
                (None, "backlinks") => state.backlinks(entry).count().to_string().into(),
                (None, "broken_links") => {
                    return state.outgoing(entry).filter_map(|(_, link)| link.target).map(Cow::from).collect();
                }
                (field, _) => {
                    let texts = field.map(|field| field.node.texts()).unwrap_or_default();
                    return texts.into_iter().map(str::trim).filter(|text| !text.is_empty()).map(Cow::from).collect();
                }
            },
        };
        vec![own]
    }
}

/// `a.b` is the key of that name, or else `b` under `a`.
fn nested_field<'a>(fields: &'a [Field], key: &str) -> Option<&'a Field> {
    let named = |key: &str| fields.iter().rfind(|field| same(&field.key, key));
    named(key).or_else(|| {
        let (outer, inner) = key.split_once('.')?;
        let Value::Map(fields) = &named(outer)?.node.value else { return None };
        nested_field(fields, inner)
    })
}
