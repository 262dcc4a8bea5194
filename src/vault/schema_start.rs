//! Writes a vault's first `schema.toml`: the built-in one, or one that describes the frontmatter already in use.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value as Json;

use super::plan::{Plan, Write};
use super::vocabulary::SCHEMA_FILE;
use super::{Client, WriteOptions};
use crate::catalog::Catalog;
use crate::error::{Result, refuse};
use crate::note::{Moment, Tags};
use crate::schema::{DEFAULT_TEXT, Schema};
use crate::spelling::fold;
use crate::store::Action;

/// Keys that are tags however few notes have them.
const USUAL_NAMES: [&str; 8] = ["category", "categories", "type", "priority", "topic", "topics", "tags", "status"];
/// Keys that other programs give a meaning, and whose values repeat without being tags.
const NOT_TAGS: [&str; 10] =
    ["alias", "aliases", "cssclass", "cssclasses", "date", "desc", "description", "layout", "summary", "template"];
/// Each dimension is an argument of four tools, and takes room in every conversation.
const MAX_DIMENSIONS: usize = 8;
const MAX_LISTED_VALUES: usize = 60;
const MAX_VALUE_CHARS: usize = 60;

#[derive(Debug, Serialize)]
pub struct Started {
    pub vault: PathBuf,
    pub notes: u64,
    /// The text of the new `schema.toml`. `None` if there was one already.
    pub schema: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
}

/// How the notes use one key.
#[derive(Default)]
struct Usage {
    name: String,
    notes: u64,
    is_multiple: bool,
    /// By folded value: the first spelling met, and the number of notes.
    values: BTreeMap<String, (String, u64)>,
}

impl Client {
    /// Changes no note, and leaves a `schema.toml` that is there alone.
    pub fn start_vocabulary(&self, options: &WriteOptions) -> Result<Started> {
        let written = self.write(options, |state| {
            if let Some(fault) = &state.vocabulary.fault {
                refuse!(
                    Conflict,
                    "{SCHEMA_FILE} is there already and is broken. Line {}: {}",
                    fault.line,
                    fault.message
                );
            }
            let text = (!state.vocabulary.has_file).then(|| proposal(&state.catalog));
            let file =
                |text: &String| Write::create(Action::Vocabulary, SCHEMA_FILE, String::new(), text.clone().into());
            let plan = Plan { writes: text.iter().map(file).collect(), ..Plan::default() };
            Ok((plan, (state.catalog.visible().len(), text)))
        })?;
        let (notes, schema) = written.findings;
        Ok(Started { vault: self.vault.root().into(), notes, schema, dry_run: options.dry_run })
    }
}

/// No note that it was made from has a problem with it.
fn proposal(catalog: &Catalog) -> String {
    if catalog.has_no_notes() {
        return DEFAULT_TEXT.into();
    }
    let mut usages = usages(catalog);
    usages.retain(|usage| usage.is_tag_like(catalog));
    usages.sort_by_key(|usage| (!USUAL_NAMES.contains(&usage.name.as_str()), Reverse(usage.notes)));
    if usages.is_empty() {
        return DEFAULT_TEXT
            .lines()
            .filter(|line| *line != "required = true")
            .map(|line| format!("{line}\n"))
            .collect();
    }
    let comment = DEFAULT_TEXT.lines().take_while(|line| line.starts_with('#')).map(|line| format!("{line}\n"));
    comment.chain(usages.iter().take(MAX_DIMENSIONS).map(|usage| usage.table(catalog.visible().len()))).collect()
}

/// The keys that could name a dimension, with their values as a dimension would read them.
fn usages(catalog: &Catalog) -> Vec<Usage> {
    let entries: Vec<_> = catalog.entries().collect();
    let mut counts = BTreeMap::<String, u64>::new();
    for entry in &entries {
        for (key, value) in entry.meta.properties(&Schema { dimensions: Vec::new() }) {
            let keys = match value {
                Json::Object(nested) if fold(&key) == "tags" => nested.into_iter().map(|(key, _)| key).collect(),
                Json::Object(_) => Vec::new(),
                _ => vec![key],
            };
            keys.iter().for_each(|key| *counts.entry(fold(key).into()).or_default() += 1);
        }
    }
    counts.retain(|key, notes| (*notes > 1 || USUAL_NAMES.contains(&&**key)) && !NOT_TAGS.contains(&&**key));
    let alone =
        |key: &String| Schema::parse(&format!("[dimensions.{}]\nmultiple = true", toml_edit::Key::new(key))).ok();
    let mut dimensions: Vec<_> = counts.keys().filter_map(alone).flat_map(|schema| schema.dimensions).collect();
    // `topics` reads `topic` too.
    let all = dimensions.clone();
    dimensions.retain(|one| !all.iter().any(|other| other.name != one.name && other.has_key(&one.name)));
    let schema = Schema { dimensions };
    let mut usages: Vec<Usage> = schema.names().map(|name| Usage { name: name.into(), ..Usage::default() }).collect();
    for entry in entries {
        let tags = Tags::read(&entry.meta, &schema);
        for values in tags.iter().collect::<Vec<_>>().chunk_by(|a, b| a.0 == b.0) {
            let usage = &mut usages[values[0].0];
            usage.notes += 1;
            usage.is_multiple |= values.len() > 1 || usage.name == "tags" || usage.name == "topics";
            for (_, value) in values {
                usage.values.entry(fold(value).into()).or_insert_with(|| ((*value).into(), 0)).1 += 1;
            }
        }
    }
    usages
}

impl Usage {
    /// Tags are words that recur, which dates, numbers, switches, addresses and sentences are not.
    fn is_tag_like(&self, catalog: &Catalog) -> bool {
        let is_word = |value: &str| {
            is_listable(value)
                && value.contains(char::is_alphabetic)
                && !["true", "false", "yes", "no"].contains(&value)
                && !value.contains("://")
                && Moment::parse(value, catalog.zone()).is_err()
        };
        let uses: u64 = self.values.values().map(|(_, notes)| notes).sum();
        let words = self.values.keys().filter(|value| is_word(value)).count();
        let is_usual = USUAL_NAMES.contains(&self.name.as_str());
        let is_common = self.notes * 50 >= catalog.visible().len();
        let recurs = self.values.len() > 1 && uses >= 2 * self.values.len() as u64;
        uses > 0 && (is_usual || is_common && recurs && words * 10 >= self.values.len() * 9)
    }

    fn table(&self, all_notes: u64) -> String {
        let mut table = format!("\n# In {} of {all_notes} notes.\n[dimensions.{}]\n", self.notes, self.name);
        for (setting, is_on) in [("required", self.notes == all_notes), ("multiple", self.is_multiple)] {
            if is_on {
                let _ = writeln!(table, "{setting} = true");
            }
        }
        let mut values: Vec<_> = self.values.values().collect();
        values.sort_by_key(|(_, notes)| Reverse(*notes));
        if values.len() > MAX_LISTED_VALUES || !values.iter().all(|(value, _)| is_listable(value)) {
            return table + &format!("# {} values are in use, and any is allowed.\n", values.len());
        }
        let values: Vec<String> = values.iter().map(|(value, _)| toml_edit::Value::from(value).to_string()).collect();
        match values.join(", ") {
            line if line.len() <= 100 => table + &format!("values = [{line}]\n"),
            _ => table + &format!("values = [\n  {},\n]\n", values.join(",\n  ")),
        }
    }
}

fn is_listable(value: &str) -> bool {
    value.chars().count() <= MAX_VALUE_CHARS && !value.contains(char::is_control)
}
