//! Reads a JSON store: an object with `tag_schema` and `notes`, a list of notes, or one note to a line.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use jiff::tz::TimeZone;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::record::{Record, key_of, label, texts};
use crate::error::{Error, Kind, Result, refuse};
use crate::schema::Schema;
use crate::spelling::{listed, quoted, same};
use crate::vault::{Client, Offer, OfferedDimension, Remark, Shipment};

const FORMS: &str = "Give a list of notes, or an object with a list of them in \"notes\".";

/// Records stay unparsed, so that one which cannot be read costs no other.
#[derive(Default)]
struct Store<'a> {
    records: Vec<&'a RawValue>,
    vocabulary: Offer,
    unknown_keys: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rule {
    required: bool,
    multiple: bool,
    any_value: bool,
    description: Option<String>,
}

pub(super) fn read(client: &Client, bytes: &[u8]) -> Result<Shipment> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        refuse!(Unreadable, "The file is not UTF-8 text. Save it as UTF-8, or unpack it if it is an archive.");
    }
    let Store { records, mut vocabulary, unknown_keys } = Store::parse(&text)?;
    let mut shipment = Shipment::default();
    let zone = TimeZone::system();
    let read = |(place, raw): (usize, &&RawValue)| {
        let json = serde_json::from_str::<Json>(raw.get());
        let label = label(place, json.as_ref().ok());
        let json = json.map_err(|error| Kind::Unreadable.because(format!("It cannot be read: {error} of the record.")));
        (label, json.and_then(|json| Record::read(json, &zone)))
    };
    let mut records: Vec<(String, Result<Record>)> = records.iter().enumerate().map(read).collect();

    let known = client.schema_with(&vocabulary)?;
    for record in records.iter_mut().filter_map(|(_, record)| record.as_mut().ok()) {
        record.sort_into(&known);
        // Assistants read the vocabulary.
        let is_private = record.is_private();
        for (name, values) in &record.tags {
            offer(&mut vocabulary, name, if is_private { &[] } else { &values.texts }, values.is_list);
        }
    }
    let schema = client.schema_with(&vocabulary)?;
    let others: BTreeSet<&String> =
        records.iter().flat_map(|(_, record)| record).flat_map(|record| &record.other_keys).collect();
    for (keys, message) in [
        (others.into_iter().collect::<Vec<_>>(), "Kept in the frontmatter as properties."),
        (unknown_keys.iter().collect(), "Not part of any note, so not imported."),
    ] {
        let about = format!("keys {}", listed(keys.iter().map(|key| quoted(key))));
        shipment.remarks.extend((!keys.is_empty()).then(|| Remark::new(about, message)));
    }

    let built = records.into_par_iter().map(|(label, record)| {
        record
            .and_then(|record| record.arrival(label.clone(), &schema, &zone))
            .map_err(|error| Remark::new(label, error.message))
    });
    for arrival in built.collect::<Vec<_>>() {
        match arrival {
            Ok(arrival) => shipment.notes.push(arrival),
            Err(remark) => shipment.left_out.push(remark),
        }
    }
    Ok(Shipment { vocabulary, ..shipment })
}

/// `topic` in the schema and `topics` in the notes are one dimension, which goes by the longer name.
fn offer(vocabulary: &mut Offer, name: &str, values: &[String], is_list: bool) {
    let is_plural = |long: &str, short: &str| long.strip_suffix('s').is_some_and(|stem| same(stem, short));
    let dimensions = &mut vocabulary.dimensions;
    let exact = dimensions.iter().position(|known| same(&known.name, name));
    let near = || dimensions.iter().position(|known| is_plural(name, &known.name) || is_plural(&known.name, name));
    let place = exact.or_else(near).unwrap_or(dimensions.len());
    dimensions.resize_with(dimensions.len().max(place + 1), OfferedDimension::default);
    let dimension = &mut dimensions[place];
    if !vocabulary.is_whole || dimension.name.is_empty() {
        dimension.multiple |= is_list;
        if name.len() > dimension.name.len() {
            dimension.name = name.into();
        }
    }
    dimension.values.extend_from_slice(values);
}

fn invalid(error: serde_json::Error) -> Error {
    Kind::Unreadable.because(format!("This is not valid JSON: {error}. Nothing was imported."))
}

impl<'a> Store<'a> {
    fn parse(text: &'a str) -> Result<Store<'a>> {
        let mut store = Store::default();
        let documents = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
        let documents = documents.collect::<Result<Vec<_>, _>>().map_err(invalid)?;
        if documents.is_empty() {
            refuse!(Unreadable, "The file is empty. {FORMS}");
        }
        for &document in &documents {
            if let Ok(records) = serde_json::from_str::<Vec<&RawValue>>(document.get()) {
                store.records.extend(records);
                continue;
            }
            let fields: IndexMap<String, &RawValue> = serde_json::from_str(document.get()).unwrap_or_default();
            let has = |wanted: &str| fields.keys().any(|key| key_of(key) == wanted);
            match (has("title") || has("content"), has("notes")) {
                (is_note, true) if !is_note || has("tagschema") => store.take_in(fields)?,
                (false, false) if documents.len() == 1 => refuse!(Unreadable, "There are no notes in it. {FORMS}"),
                _ => store.records.push(document),
            }
        }
        Ok(store)
    }

    fn take_in(&mut self, fields: IndexMap<String, &'a RawValue>) -> Result<()> {
        fn parsed<'a, T: Deserialize<'a> + Default>(key: &str, raw: &'a RawValue, shape: &str) -> Result<T> {
            let read = serde_json::from_str::<Option<T>>(raw.get()).map(Option::unwrap_or_default);
            read.map_err(|_| {
                Kind::Unreadable.because(format!("{} must be {shape}. Nothing was imported.", quoted(key)))
            })
        }
        let (mut values, mut rules) = (IndexMap::<String, Json>::new(), IndexMap::<String, Rule>::new());
        for (key, raw) in fields {
            match key_of(&key).as_str() {
                "notes" => self.records.extend(parsed::<Vec<&RawValue>>(&key, raw, "a list of notes")?),
                "tagschema" => values = parsed(&key, raw, "an object with a list of values for each dimension")?,
                "rules" => rules = parsed(&key, raw, "an object with the settings of each dimension")?,
                _ => self.unknown_keys.push(key),
            }
        }
        self.vocabulary.is_whole |= !rules.is_empty();
        for (name, Rule { required, multiple, any_value, description }) in rules {
            let dimension = OfferedDimension { name, required, multiple, any_value, description, values: Vec::new() };
            self.vocabulary.dimensions.push(dimension);
        }
        for (name, values) in values {
            let values =
                texts(&values).map_err(|error| error.kind.because(format!("In tag_schema, {name}: {error}")))?;
            let is_list = Schema::built_in().dimension(&name).is_some_and(|(_, dimension)| dimension.multiple);
            offer(&mut self.vocabulary, &name, &values, is_list);
        }
        Ok(())
    }
}
