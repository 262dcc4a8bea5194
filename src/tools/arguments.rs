//! A call's arguments, checked once against the tool's parameters and trusted after that.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};

use super::parameter::{Need, Parameter, Type};
use crate::error::{Result, refuse};
use crate::note::Revision;
use crate::spelling::{listed, quoted, suggestion};
use crate::vault::{Filter, Paging, TagArguments, WriteOptions};

pub(super) struct Arguments {
    values: Map<String, Json>,
    tags: TagArguments,
}

impl Arguments {
    pub fn read(parameters: &[Parameter], mut given: Map<String, Json>) -> Result<Arguments> {
        let names = || parameters.iter().map(|parameter| &*parameter.name);
        if let Some(unknown) = given.keys().find(|key| !names().any(|name| name == *key)) {
            let known = if parameters.is_empty() { "none".into() } else { listed(names()) };
            refuse!(
                InvalidArgument,
                "There is no argument {}.{} This tool takes: {known}.",
                quoted(unknown),
                suggestion(unknown, names())
            );
        }
        let mut arguments = Arguments { values: Map::new(), tags: Vec::new() };
        for parameter in parameters {
            // Some clients fill in every argument.
            let is_given = |value: &Json| !value.is_null() && (parameter.need == Need::Required || value != "");
            let Some(value) = given.remove(&*parameter.name).filter(is_given) else {
                if parameter.need == Need::Required {
                    refuse!(InvalidArgument, "The argument {} is missing.", parameter.name);
                }
                continue;
            };
            let (name, value) = (parameter.name.to_string(), parameter.read(value)?);
            match parameter.kind {
                Type::Tags { .. } => arguments.tags.push((name, serde_json::from_value(value).unwrap_or_default())),
                _ => drop(arguments.values.insert(name, value)),
            }
        }
        Ok(arguments)
    }

    /// The argument, or the default of its type. `T` must fit the parameter's declared type.
    pub fn take<T: DeserializeOwned + Default>(&mut self, name: &str) -> T {
        self.values.remove(name).and_then(|value| serde_json::from_value(value).ok()).unwrap_or_default()
    }

    pub fn tags(&mut self) -> TagArguments {
        std::mem::take(&mut self.tags)
    }

    pub fn revision(&mut self, name: &str) -> Result<Option<Revision>> {
        self.take::<Option<String>>(name).map(|text| text.trim().parse()).transpose()
    }

    pub fn filter(&mut self) -> Filter {
        Filter {
            tags: self.tags(),
            hashtags: self.take("hashtags"),
            folder: self.take("folder"),
            conditions: self.take("where"),
        }
    }

    pub fn paging(&mut self) -> Paging {
        Paging { limit: self.take("limit"), cursor: self.take("cursor") }
    }

    pub fn write_options(&mut self) -> WriteOptions {
        // Text that is no revision at all is not the current one either.
        let expected_revision = self.revision("expected_revision").unwrap_or(Some(Revision::default()));
        WriteOptions {
            dry_run: self.take("dry_run"),
            expected_revision,
            model: self.take("model"),
            confirm: self.take("confirm"),
        }
    }
}
