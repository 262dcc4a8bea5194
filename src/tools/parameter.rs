//! One argument of a tool: its declared type, and how a value that a client sends is read as that type.

use std::borrow::Cow;

use serde_json::{Value as Json, json};

use crate::error::{Result, refuse};
use crate::spelling::{quoted, suggestion};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Text,
    Choice(&'static [&'static str]),
    Count,
    Flag,
    List,
    Object,
    /// A dimension. It is read as a list either way, so that `[]` clears one that takes a single value.
    Tags {
        declared_as_list: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Optional,
    Required,
    /// Declared as required, and checked by the operation, which has more to say.
    Usual,
}

#[derive(Debug, Clone)]
pub(super) struct Parameter {
    pub name: Cow<'static, str>,
    pub kind: Type,
    pub need: Need,
    pub description: Cow<'static, str>,
}

pub(super) fn optional(name: &'static str, kind: Type, description: &'static str) -> Parameter {
    Parameter { name: name.into(), kind, need: Need::Optional, description: description.into() }
}

pub(super) fn required(name: &'static str, kind: Type, description: &'static str) -> Parameter {
    Parameter { need: Need::Required, ..optional(name, kind, description) }
}

impl Parameter {
    pub fn is_listed_as_required(&self) -> bool {
        self.need != Need::Optional
    }

    pub fn type_name(&self) -> &'static str {
        match self.kind {
            Type::Text | Type::Choice(_) | Type::Tags { declared_as_list: false } => "string",
            Type::Count => "integer",
            Type::Flag => "boolean",
            Type::List | Type::Tags { declared_as_list: true } => "array",
            Type::Object => "object",
        }
    }

    pub fn schema(&self) -> Json {
        let mut schema = json!({"type": self.type_name()});
        if self.type_name() == "array" {
            schema["items"] = json!({"type": "string"});
        }
        if let Type::Choice(choices) = self.kind {
            schema["enum"] = json!(choices);
        }
        if !self.description.is_empty() {
            schema["description"] = json!(self.description);
        }
        schema
    }

    /// Clients and models send `"5"` for 5, a list as its JSON text, and one value for a list.
    pub fn read(&self, value: Json) -> Result<Json> {
        let parsed = |value: Json, fits: fn(&Json) -> bool| {
            value.as_str().and_then(|text| serde_json::from_str(text).ok()).filter(fits).unwrap_or(value)
        };
        let (read, expected) = match self.kind {
            Type::Text => (text(value).map(Json::from), "text"),
            Type::Choice(choices) => {
                let typed = text(value).unwrap_or_default().trim().to_lowercase();
                if !choices.contains(&typed.as_str()) {
                    refuse!(
                        InvalidArgument,
                        "{} cannot be {}.{} Use one of: {}.",
                        self.name,
                        quoted(&typed),
                        suggestion(&typed, choices.iter().copied()),
                        choices.join(", ")
                    );
                }
                return Ok(typed.into());
            }
            Type::Count => {
                let number =
                    parsed(value, Json::is_number).as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0);
                (number.map(|number| (number as u64).into()), "a whole number, not below 0")
            }
            Type::Flag => (
                text(value).and_then(|text| text.trim().to_lowercase().parse::<bool>().ok()).map(Json::from),
                "true or false",
            ),
            Type::Object => (
                Some(parsed(value, Json::is_object)).filter(Json::is_object),
                "an object, such as {\"due\": \"2027-02-01\"}",
            ),
            Type::List | Type::Tags { .. } => {
                // `[[2025]]` is a wikilink, not a list in a list.
                let items = match parsed(value, |json| {
                    json.as_array().is_some_and(|items| !items.iter().any(Json::is_array))
                }) {
                    Json::Array(items) => items,
                    single => vec![single],
                };
                (
                    items.into_iter().filter(|item| !item.is_null() && item != "").map(text).collect::<Option<Json>>(),
                    "text, or a list of texts",
                )
            }
        };
        match read {
            Some(value) => Ok(value),
            None => refuse!(InvalidArgument, "{} must be {expected}.", self.name),
        }
    }
}

fn text(value: Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text),
        Json::Number(_) | Json::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
