//! The vocabulary: which dimensions a note has, and which values each allows.

mod edit;
mod merge;
mod parse;

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::spelling::{fold, listed, quoted, same, suggestion};

pub use edit::with_values;
pub use merge::merge;

pub const FILE_NAME: &str = "schema.toml";
pub const DEFAULT_TEXT: &str = include_str!("../schema.toml");

/// Frontmatter keys with a meaning of their own.
pub const FIXED_KEYS: [&str; 5] = ["id", "title", "created", "updated", "private"];

/// The arguments of tools that also take one argument per dimension, and the fields that can be sorted on.
pub const ARGUMENT_NAMES: [&str; 17] = [
    "content",
    "cursor",
    "detail",
    "dry_run",
    "expected_revision",
    "folder",
    "hashtags",
    "if_exists",
    "limit",
    "mode",
    "model",
    "modified",
    "path",
    "properties",
    "query",
    "sort",
    "where",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Schema {
    pub dimensions: Vec<Dimension>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Dimension {
    pub name: String,
    pub description: Option<String>,
    pub required: bool,
    pub multiple: bool,
    /// `None` allows any value.
    pub values: Option<Vec<String>>,
    /// The other key that people type for this dimension: `topic` for `topics`.
    singular: Option<String>,
    ranks: HashMap<String, usize>,
}

impl Schema {
    pub fn built_in() -> &'static Schema {
        static SCHEMA: LazyLock<Schema> =
            LazyLock::new(|| Schema::parse(DEFAULT_TEXT).expect("the built-in schema is valid"));
        &SCHEMA
    }

    /// The dimension that a frontmatter key or an argument stands for, and its place in the schema.
    pub fn dimension(&self, key: &str) -> Option<(usize, &Dimension)> {
        self.dimensions.iter().enumerate().find(|(_, dimension)| dimension.has_key(key))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.dimensions.iter().map(|dimension| dimension.name.as_str())
    }
}

impl Dimension {
    pub fn has_key(&self, key: &str) -> bool {
        same(key, &self.name) || self.singular.as_ref().is_some_and(|singular| same(key, singular))
    }

    /// The place of a value in the vocabulary, however its letters are cased.
    pub fn rank(&self, value: &str) -> Option<usize> {
        self.ranks.get(&*fold(value)).copied()
    }

    /// The vocabulary's own spelling of a value.
    pub fn spelling(&self, value: &str) -> Option<&str> {
        Some(self.values.as_ref()?[self.rank(value)?].as_str())
    }

    pub fn allows(&self, value: &str) -> bool {
        self.values.is_none() || self.rank(value).is_some()
    }

    pub fn vocabulary(&self) -> impl Iterator<Item = &str> {
        self.values.iter().flatten().map(String::as_str)
    }

    pub fn describe_unknown(&self, value: &str) -> String {
        format!("{} is not a value of {}.{}", quoted(value), self.name, suggestion(value, self.vocabulary()))
    }

    pub fn describe_allowed(&self) -> String {
        match self.values.as_deref() {
            None => format!("{} takes any value.", self.name),
            Some([]) => format!("{} has no values yet.", self.name),
            Some(values) => format!("Values of {}: {}.", self.name, listed(values)),
        }
    }
}
