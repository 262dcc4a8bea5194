//! The vocabulary in force, and how much each value is used.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use indexmap::IndexMap;
use serde::Serialize;

use super::{Client, HASHTAGS, Preview, State, Vault};
use crate::error::{Error, Problem, Result, refuse};
use crate::path::VaultPath;
use crate::schema::{self, Schema};

pub(super) const SCHEMA_FILE: VaultPath = VaultPath::fixed(schema::FILE_NAME);

/// The standing of `schema.toml`. The schema itself is the catalog's.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Vocabulary {
    pub has_file: bool,
    /// The schema in force came from the vault, so tags outside it are problems.
    pub is_chosen: bool,
    /// Why the file is not in force.
    pub fault: Option<Problem>,
}

#[derive(Debug, Serialize)]
pub struct TagSchema {
    pub tag_schema: IndexMap<String, Vec<String>>,
    pub rules: IndexMap<String, Rule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notes_updated: Option<usize>,
    #[serde(flatten)]
    pub preview: Preview,
}

#[derive(Debug, Serialize)]
pub struct Rule {
    pub required: bool,
    pub multiple: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub any_value: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

/// For each dimension, and for `hashtags` if there are any, the values in use with the most used first.
pub type TagCounts = IndexMap<String, IndexMap<String, u64>>;

impl Vault {
    /// Whether the schema in force has changed. A broken file leaves the last good one in force.
    pub(super) fn reload_vocabulary(&self) -> bool {
        let read =
            self.store.check_no_symlink(&SCHEMA_FILE).map_err(|error| Problem::new(1, error.message)).and_then(|()| {
                match self.store.read(&SCHEMA_FILE) {
                    Ok(contents) => Schema::from_bytes(&contents.bytes).map(Some),
                    Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
                    Err(error) => Err(Problem::new(1, Error::io("read the file", &error).message)),
                }
            });
        let mut state = self.state.write();
        let schema = match read {
            Ok(schema) => schema,
            Err(fault) => {
                state.vocabulary = Vocabulary { has_file: true, fault: Some(fault), ..state.vocabulary };
                return false;
            }
        };
        state.vocabulary = Vocabulary { has_file: schema.is_some(), is_chosen: schema.is_some(), fault: None };
        let schema = schema.unwrap_or_else(|| Schema::built_in().clone());
        let has_changed = **state.catalog.schema() != schema;
        if has_changed {
            state.catalog.set_schema(Arc::new(schema));
        }
        has_changed
    }

    /// The schema in force, without waiting for the notes to be read.
    pub fn schema(&self) -> Arc<Schema> {
        if self.has_scanned.load(Ordering::Acquire) {
            // Trouble with the folder is the answer to the call that this schema is for.
            let _ = self.refresh(&[]);
            return Arc::clone(self.state.read().catalog.schema());
        }
        let from_file =
            self.store.read(&SCHEMA_FILE).ok().and_then(|contents| Schema::from_bytes(&contents.bytes).ok());
        Arc::new(from_file.unwrap_or_else(|| Schema::built_in().clone()))
    }
}

impl State {
    /// For someone's own folder of notes, where the built-in vocabulary may not be wanted.
    pub(super) fn vocabulary_hint(&self) -> Option<&'static str> {
        (!self.vocabulary.has_file && !self.catalog.visible().is_empty()).then_some(
            "This folder has no schema.toml, so the built-in vocabulary applies, and any change to it would hold every \
             note to it. `notefold init` in a terminal proposes one from the tags in use instead.",
        )
    }

    fn vocabulary_fault(&self) -> Option<String> {
        self.vocabulary.fault.as_ref().map(|fault| format!("{SCHEMA_FILE}, line {}: {}", fault.line, fault.message))
    }

    pub(super) fn check_vocabulary(&self) -> Result<()> {
        match self.vocabulary_fault() {
            Some(fault) => refuse!(InvalidTag, "Tags cannot be written until the vocabulary is mended. {fault}"),
            None => Ok(()),
        }
    }
}

impl TagSchema {
    pub fn of(schema: &Schema) -> TagSchema {
        let dimensions = || schema.dimensions.iter();
        let rules = dimensions().map(|dimension| {
            let (required, multiple, description) =
                (dimension.required, dimension.multiple, dimension.description.clone());
            (dimension.name.clone(), Rule { required, multiple, any_value: dimension.values.is_none(), description })
        });
        let values =
            dimensions().map(|dimension| (dimension.name.clone(), dimension.values.clone().unwrap_or_default()));
        TagSchema {
            tag_schema: values.collect(),
            rules: rules.collect(),
            problem: None,
            hint: None,
            notes_updated: None,
            preview: Preview::default(),
        }
    }
}

impl Client {
    pub fn tag_schema(&self) -> Result<TagSchema> {
        let state = self.vault.current()?;
        Ok(TagSchema {
            problem: state.vocabulary_fault(),
            hint: state.vocabulary_hint(),
            ..TagSchema::of(state.catalog.schema())
        })
    }

    pub fn tag_counts(&self) -> Result<TagCounts> {
        let catalog = &self.vault.current()?.catalog;
        let dimensions = catalog.schema().names().enumerate().map(|(place, name)| (name, catalog.tags(place).counts()));
        let hashtags = Some((HASHTAGS, catalog.hashtags().counts())).filter(|(_, counts)| !counts.is_empty());
        let owned =
            |counts: Vec<(&str, u64)>| counts.into_iter().map(|(value, count)| (value.to_owned(), count)).collect();
        Ok(dimensions.chain(hashtags).map(|(name, counts)| (name.to_owned(), owned(counts))).collect())
    }
}
