//! What is known about a note without its text. None of it depends on the schema, so it can be cached.

use std::borrow::Cow;
use std::ops::Range;

use compact_str::CompactString;
use foldhash::HashMap;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::packed::Packed;
use super::{Field, Link, MAX_TITLE_CHARS, Moment, Value, tags};
use crate::error::Problem;
use crate::path::VaultPath;
use crate::schema::{FIXED_KEYS, Schema};
use crate::spelling::{cut, fold, quoted, same};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Meta {
    pub fields: Packed<Field>,
    /// The level-one heading that opens the body.
    pub heading: Option<CompactString>,
    pub hashtags: Box<[CompactString]>,
    pub links: Packed<Link>,
    pub problems: Box<[Problem]>,
    pub hidden_blocks: u32,
    /// Bytes, less those that are hidden.
    pub size: u64,
    pub(super) content: Range<u32>,
    /// The file is private or has private blocks, whoever it was parsed for.
    pub has_secrets: bool,
    /// The file is private and was parsed for a client, so nothing else but the id is filled in.
    pub hidden: bool,
}

impl Meta {
    /// For a file whose text cannot be had. `head` is what was read of its start.
    pub fn of_unread(head: Option<Meta>, size: u64, problem: Problem) -> Meta {
        let head = head.unwrap_or_default();
        let known = Meta {
            fields: head.fields,
            heading: head.heading,
            has_secrets: head.has_secrets,
            hidden: head.hidden,
            ..Meta::default()
        };
        Meta { size, problems: [problem].into(), ..known }
    }

    /// For one that may not be looked at for a long time.
    pub fn pack(&mut self) {
        self.fields.pack();
    }

    /// For one look, after which this is as small as it was.
    pub fn in_passing(&self) -> Cow<'_, Meta> {
        if self.fields.is_packed() { Cow::Owned(self.clone()) } else { Cow::Borrowed(self) }
    }

    pub fn fields_named<'a>(&'a self, key: &str) -> impl DoubleEndedIterator<Item = &'a Field> {
        self.fields.iter().filter(move |field| same(&field.key, key))
    }

    /// Of two fields with one key the later counts, as in most YAML readers.
    pub fn field(&self, key: &str) -> Option<&Field> {
        self.fields_named(key).next_back()
    }

    fn text(&self, key: &str) -> Option<&str> {
        Some(self.field(key)?.node.value.as_text()?.trim()).filter(|text| !text.is_empty())
    }

    /// For a file that was not read, all of them.
    pub fn bytes_before_content(&self) -> usize {
        if self.content == (0..0) { self.size as usize } else { self.content.start as usize }
    }

    pub fn id_field(&self) -> Option<&Field> {
        self.field("id")
    }

    pub fn id(&self) -> Option<&str> {
        self.text("id").filter(|id| id.len() <= MAX_TITLE_CHARS)
    }

    /// The title that the file states, if it states one.
    pub fn title(&self) -> Option<&str> {
        self.text("title").or(self.heading.as_deref()).map(|title| cut(title, MAX_TITLE_CHARS))
    }

    pub fn title_at<'a>(&'a self, path: &'a VaultPath) -> &'a str {
        self.title().unwrap_or_else(|| path.stem())
    }

    pub fn aliases(&self) -> Vec<&str> {
        let fields = self.fields.iter().filter(|field| same(&field.key, "aliases") || same(&field.key, "alias"));
        let typed = fields.flat_map(|field| match &field.node.value {
            Value::Plain(text) => text.split(',').collect(),
            _ => field.node.texts(),
        });
        typed.map(str::trim).filter(|alias| !alias.is_empty()).collect()
    }

    /// Whether its wikilinks are `[[label|target]]`.
    pub fn puts_labels_first(&self) -> bool {
        super::markdown::is_from_dendron(&self.fields)
    }

    /// `None` where the file states no time.
    fn time(&self, key: &str, zone: &TimeZone) -> Option<Result<Moment, Problem>> {
        let field = self.field(if key == "created" && self.text(key).is_none() { "date" } else { key })?;
        let text = field.node.value.as_text().filter(|text| !text.trim().is_empty())?;
        Some(Moment::parse(text, zone).map_err(|cause| {
            Problem::new(
                field.line,
                format!("{}: {} {cause}, so the file's time is used. Write it as YYYY-MM-DD.", field.key, quoted(text)),
            )
        }))
    }

    pub fn created(&self, zone: &TimeZone) -> Option<Moment> {
        self.time("created", zone)?.ok()
    }

    pub fn updated(&self, zone: &TimeZone) -> Option<Moment> {
        self.time("updated", zone)?.ok()
    }

    /// The keys that are neither fixed nor a dimension.
    pub fn properties(&self, schema: &Schema) -> Map<String, Json> {
        let is_other = |field: &&Field| {
            !FIXED_KEYS.iter().any(|key| same(key, &field.key)) && schema.dimension(&field.key).is_none()
        };
        let property = |field: &Field| (field.key.to_string(), field.node.value.to_json());
        let unnested = |field: &Field| match tags::nested(field) {
            [] => Some(property(field)),
            nested => {
                let others: Map<String, Json> =
                    nested.iter().filter(|inner| schema.dimension(&inner.key).is_none()).map(property).collect();
                (!others.is_empty()).then(|| (field.key.to_string(), others.into()))
            }
        };
        self.fields.iter().filter(is_other).filter_map(unnested).collect()
    }

    /// Everything that is wrong within the file. `strict` is for a vault that has chosen its vocabulary.
    pub fn all_problems(&self, schema: &Schema, strict: bool, zone: &TimeZone) -> Vec<Problem> {
        let mut problems = self.problems.to_vec();
        let is_reported = |problem: &Problem| self.problems.iter().any(|earlier| earlier.line == problem.line);
        problems.extend(
            ["created", "updated"]
                .into_iter()
                .filter_map(|key| self.time(key, zone)?.err())
                .filter(|problem| !is_reported(problem)),
        );
        for field in ["id", "title"].into_iter().filter_map(|key| self.field(key)) {
            match &field.node.value {
                Value::List(_) | Value::Map(_) => {
                    problems.push(Problem::new(field.line, format!("{} is not text. Put it in quotes.", field.key)))
                }
                value if value.as_text().is_some_and(|text| cut(text, MAX_TITLE_CHARS).len() < text.len()) => {
                    problems.push(Problem::new(
                        field.line,
                        format!("{} is over {MAX_TITLE_CHARS} characters. Shorten it.", field.key),
                    ));
                }
                _ => {}
            }
        }
        let mut lines = HashMap::default();
        for field in self.fields.iter().filter(|field| schema.dimension(&field.key).is_none()) {
            if let Some(earlier) = lines.insert(fold(&field.key), field.line) {
                problems.push(repeated(&field.key, earlier, field.line));
            }
        }
        problems.extend(tags::problems(self, schema, strict));
        problems.sort_by_key(|problem| problem.line);
        problems
    }
}

pub(super) fn repeated(key: &str, earlier: u32, later: u32) -> Problem {
    Problem::new(
        later,
        format!("{} is set on line {earlier} and again on line {later}. Delete one of them.", quoted(key)),
    )
}
