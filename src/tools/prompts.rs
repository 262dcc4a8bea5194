//! The prompts that a client offers its user, and completion for their arguments.
//!
//! A prompt tells the model which calls to make and holds no note text, since it speaks with the user's voice.

use serde_json::{Map, Value as Json, json};

use super::arguments::Arguments;
use super::parameter::{Parameter, Type, optional};
use crate::error::{Result, refuse};
use crate::schema::Schema;
use crate::spelling::{fold, quoted};
use crate::vault::{Client, Detail, Find, Paging};

pub struct Prompt {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    takes_tags: bool,
    text: fn(&Schema, Map<String, Json>) -> String,
}

pub static PROMPTS: [Prompt; 2] = [
    Prompt {
        name: "review_notes",
        title: "Review notes",
        description: "Go through a set of notes: what is open, stale or due.",
        takes_tags: true,
        text: review,
    },
    Prompt {
        name: "triage_untagged",
        title: "Tag untagged notes",
        description: "Propose tags for notes that lack them.",
        takes_tags: false,
        text: triage,
    },
];

impl Prompt {
    pub fn named(name: &str) -> Result<&'static Prompt> {
        match PROMPTS.iter().find(|prompt| prompt.name == name) {
            Some(prompt) => Ok(prompt),
            None => refuse!(NotFound, "There is no prompt {}.", quoted(name)),
        }
    }

    fn parameters(&self, schema: &Schema) -> Vec<Parameter> {
        let tag = |name: &str| Parameter {
            name: name.to_owned().into(),
            ..optional("", Type::Tags { declared_as_list: false }, "Only notes with this tag")
        };
        schema
            .names()
            .filter(|_| self.takes_tags)
            .map(tag)
            .chain([optional("folder", Type::Text, "Only notes in this folder")])
            .collect()
    }

    /// Names and descriptions. All are optional.
    pub fn arguments(&self, schema: &Schema) -> Vec<(String, String)> {
        self.parameters(schema)
            .into_iter()
            .map(|parameter| (parameter.name.into(), parameter.description.into()))
            .collect()
    }

    pub fn text(&self, client: &Client, given: Map<String, Json>) -> Result<String> {
        let schema = client.vault().schema();
        let filter = Arguments::read(&self.parameters(&schema), given)?.filter();
        let paging = Paging { limit: Some(1), cursor: None };
        client.find_notes(&Find { filter: filter.clone(), detail: Detail::Summary, paging, sort: None })?;
        let tags = filter.tags.into_iter().map(|(name, values)| (name, json!(values)));
        Ok((self.text)(&schema, tags.chain(filter.folder.map(|folder| ("folder".into(), json!(folder)))).collect()))
    }
}

fn review(_: &Schema, filter: Map<String, Json>) -> String {
    format!(
        "Help me review my notes. Call find_notes_by_tags with {}, following next_cursor as far as is useful. Tell me briefly what is \
         open or due, what looks stale or finished, and what overlaps. Propose changes of tags, and make none until I agree.",
        Json::from(filter)
    )
}

fn triage(schema: &Schema, filter: Map<String, Json>) -> String {
    let has_required = schema.dimensions.iter().any(|dimension| dimension.required);
    let calls = schema.dimensions.iter().filter(|dimension| dimension.required || !has_required).map(|dimension| {
        let mut arguments = filter.clone();
        arguments
            .extend([("where".into(), json!([format!("{} missing", dimension.name)])), ("limit".into(), json!(20))]);
        format!("\n- {}", Json::from(arguments))
    });
    format!(
        "Help me tag my untagged notes. Get the vocabulary with get_tag_schema, then call find_notes_by_tags with each of:{}\n\n\
         Show me a table of the notes with the tags that you propose, from the vocabulary only. When I agree, set them with \
         update_note and change nothing else.",
        calls.collect::<String>()
    )
}

/// Values for an argument of a prompt or of the note template, given what has been typed of it.
pub fn complete(client: &Client, argument: &str, typed: &str) -> Result<Vec<String>> {
    let typed = fold(typed);
    let schema = client.vault().schema();
    let mut values = match (argument, schema.dimension(argument)) {
        ("id", _) => return client.names_like(&typed),
        ("folder", _) => client.folders()?.into_keys().collect(),
        (_, Some((_, dimension))) if dimension.values.is_some() => dimension.vocabulary().map(str::to_owned).collect(),
        (_, Some((_, dimension))) => {
            client.tag_counts()?.swap_remove(&dimension.name).unwrap_or_default().into_keys().collect()
        }
        _ => Vec::new(),
    };
    values.retain(|value| fold(value).starts_with(&*typed));
    Ok(values)
}
