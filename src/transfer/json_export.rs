//! Writes the JSON store that other note servers read, with what it takes to make the same files again.

use indexmap::IndexMap;
use serde_json::{Map, Value as Json, json};

use crate::vault::{Gathered, TagSchema, WholeNote};

pub fn to_json(gathered: &Gathered) -> String {
    let TagSchema { tag_schema, rules, .. } = TagSchema::of(&gathered.schema);
    // This form lists the values of `topics` under `topic`.
    let key = |name: String| match gathered.schema.dimension("topic") {
        Some((_, dimension)) if dimension.name == name => "topic".into(),
        _ => name,
    };
    let tag_schema: Map<String, Json> =
        tag_schema.into_iter().map(|(name, values)| (key(name), values.into())).collect();
    let mut store = json!({ "tag_schema": tag_schema });
    if gathered.has_own_schema {
        store["rules"] = json!(rules);
    }
    store["notes"] = gathered.notes.iter().map(record).collect();
    format!("{store:#}\n")
}

fn record(WholeNote { view, text, .. }: &WholeNote) -> Json {
    let mut record = json!({
        "id": view.id,
        "title": view.title,
        "content": text.content(),
        "tags": view.tags.iter().cloned().collect::<IndexMap<_, _>>(),
        "created": view.created,
        "updated": view.updated,
        "modified": view.modified,
        "path": view.path,
        "frontmatter": text.text()[..text.content_range().start],
    });
    if !view.properties.is_empty() {
        record["properties"] = view.properties.clone().into();
    }
    record
}
