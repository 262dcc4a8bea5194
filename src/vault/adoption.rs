//! Takes the dimensions and values that imported notes use into the vault's vocabulary.

use foldhash::HashSet;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use toml_edit::{Array, DocumentMut, Table, value};

use super::schema_edit::checked_value;
use super::vocabulary::SCHEMA_FILE;
use super::{Client, State};
use crate::error::{Kind, Result};
use crate::note::{Audience, Source, read_tag_values};
use crate::schema::{self, Dimension, Schema};
use crate::spelling::fold;

/// The vocabulary that comes with some notes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Offer {
    pub dimensions: Vec<OfferedDimension>,
    /// It is another vault's whole schema, which an empty vault takes instead of the default.
    pub is_whole: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct OfferedDimension {
    pub name: String,
    /// As they were typed.
    pub values: Vec<String>,
    pub any_value: bool,
    pub required: bool,
    pub multiple: bool,
    pub description: Option<String>,
}

/// For each dimension that is new or has grown, its new values.
pub type Additions = IndexMap<String, Vec<String>>;

impl OfferedDimension {
    pub fn like(dimension: &Dimension) -> OfferedDimension {
        OfferedDimension {
            name: dimension.name.clone(),
            values: dimension.vocabulary().map(str::to_owned).collect(),
            any_value: dimension.values.is_none(),
            required: dimension.required,
            multiple: dimension.multiple,
            description: dimension.description.clone(),
        }
    }

    /// Without its values. A dimension that became required would put every older note in the wrong.
    fn added_to(&self, text: &str, may_require: bool) -> Option<String> {
        let mut table = Table::new();
        table.extend(self.description.iter().map(|description| ("description", value(description))));
        let flags = [("required", self.required && may_require), ("multiple", self.multiple)];
        table.extend(flags.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| (key, value(true))));
        table.extend((!self.any_value).then(|| ("values", value(Array::new()))));
        let mut document: DocumentMut = text.parse().ok()?;
        document.get_mut("dimensions")?.as_table_like_mut()?.insert(&self.name, table.into());
        Some(document.to_string())
    }
}

impl Offer {
    /// The text of `schema.toml` with all of the offer that a schema can hold. `text` is `None` without a file.
    pub(super) fn merged_into(&self, text: Option<&str>) -> Result<(String, Schema, Additions)> {
        let is_replacing = self.is_whole && text.is_none();
        let mut text = text.unwrap_or(if is_replacing { "[dimensions]\n" } else { schema::DEFAULT_TEXT }).to_owned();
        let mut schema = Schema::parse(&text).map_err(|fault| {
            Kind::InvalidTag.because(format!("{SCHEMA_FILE}, line {}: {}", fault.line, fault.message))
        })?;
        let mut additions = Additions::new();
        let valid = |text: String| Some((Schema::parse(&text).ok()?, text));
        for offered in &self.dimensions {
            if schema.dimension(&offered.name).is_none() {
                let Some(grown) = offered.added_to(&text, is_replacing).and_then(valid) else { continue };
                (schema, text) = grown;
                additions.insert(offered.name.clone(), Vec::new());
            }
            let Some((_, dimension)) = schema.dimension(&offered.name) else { continue };
            let (name, values) = (dimension.name.clone(), lacking(dimension, &offered.values));
            if let Some(grown) =
                schema::with_values(&text, &name, &[], &values).filter(|_| !values.is_empty()).and_then(valid)
            {
                (schema, text) = grown;
                additions.entry(name).or_default().extend(values);
            }
        }
        Ok((text, schema, additions))
    }
}

/// A value that no vocabulary can hold stays in its note, where it is listed as a problem.
fn lacking(dimension: &Dimension, typed: &[String]) -> Vec<String> {
    let mut seen = HashSet::default();
    let values = read_tag_values(dimension, typed.iter().map(String::as_str));
    let unknown = values.iter().filter(|value| !dimension.allows(value));
    let fit = unknown.filter_map(|value| checked_value(dimension, value).ok());
    fit.filter(|value| seen.insert(fold(value).into_owned())).collect()
}

impl Client {
    /// The schema that the vault would have with this offer. It changes nothing.
    pub fn schema_with(&self, offer: &Offer) -> Result<Schema> {
        Ok(self.adoption(&*self.vault.current()?, offer)?.1)
    }

    /// The offer as far as it applies here, the schema after it, and what that adds.
    pub(super) fn adoption(&self, state: &State, offer: &Offer) -> Result<(Offer, Schema, Additions)> {
        state.check_vocabulary()?;
        let offer = Offer { is_whole: offer.is_whole && state.catalog.has_no_notes(), ..offer.clone() };
        let file = self.vault.contents(&SCHEMA_FILE)?.map(|contents| Source::decode(contents.bytes, Audience::Owner));
        let (_, schema, additions) = offer.merged_into(file.as_ref().map(Source::text))?;
        Ok((offer, schema, additions))
    }
}
