//! Adds, renames, merges and removes values of the vocabulary.

use super::plan::Plan;
use super::steps::Step;
use super::tag_check::dimension_named;
use super::{Client, State, TagSchema, WriteOptions};
use crate::error::{Result, refuse};
use crate::note::{Tags, read_tag_values};
use crate::schema::Dimension;
use crate::spelling::{counted, cut, quoted, same};

const MAX_VALUE_CHARS: usize = 100;
const MAX_VALUES: usize = 1_000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SchemaAction {
    #[default]
    Add,
    /// Retags every note, and merges into `new_value` if that exists.
    Rename,
    Remove,
}

#[derive(Debug, Clone)]
pub struct SchemaEdit {
    pub action: SchemaAction,
    pub dimension: String,
    pub values: Vec<String>,
    pub new_value: Option<String>,
}

impl Client {
    pub fn edit_tag_schema(&self, edit: &SchemaEdit, options: &WriteOptions) -> Result<TagSchema> {
        if edit.values.len() > MAX_VALUES {
            refuse!(InvalidArgument, "Give at most {MAX_VALUES} values at once.");
        }
        let written = self.write(options, |state| self.plan_schema_edit(state, edit))?;
        Ok(TagSchema { notes_updated: Some(written.findings), preview: written.preview, ..self.tag_schema()? })
    }

    /// Also gives the number of visible notes that change.
    fn plan_schema_edit(&self, state: &State, edit: &SchemaEdit) -> Result<(Plan, usize)> {
        state.check_vocabulary()?;
        let (place, dimension) = dimension_named(state.catalog.schema(), &edit.dimension)?;
        let values: Vec<String> =
            read_tag_values(dimension, edit.values.iter().map(String::as_str)).into_iter().map(String::from).collect();
        let uses = |value: &str| state.catalog.tags(place).notes_with(value).map_or(0, roaring::RoaringBitmap::len);
        if values.is_empty() {
            refuse!(InvalidArgument, "Give at least one value in values.");
        }
        if edit.new_value.is_some() != (edit.action == SchemaAction::Rename) {
            refuse!(InvalidArgument, "new_value goes with the action rename, and only with that.");
        }
        if dimension.values.is_none() && edit.action != SchemaAction::Rename {
            refuse!(InvalidArgument, "{} There is no list to change.", dimension.describe_allowed());
        }
        if let Some(unknown) = values
            .iter()
            .find(|value| edit.action != SchemaAction::Add && dimension.rank(value).is_none() && uses(value) == 0)
        {
            refuse!(InvalidTag, "{} {}", dimension.describe_unknown(unknown), dimension.describe_allowed());
        }
        let (mut steps, mut count) = (Vec::new(), 0);
        let (removed, added) = match (edit.action, &edit.new_value) {
            (SchemaAction::Rename, Some(new_value)) => {
                let typed = checked_value(dimension, new_value)?;
                let to = dimension
                    .spelling(&typed)
                    .filter(|_| !values.iter().any(|value| same(value, &typed)))
                    .map_or(typed, str::to_owned);
                let from: Vec<String> = values.iter().filter(|value| **value != to).cloned().collect();
                (steps, count) = self.retag_steps(state, place, &from, &to)?;
                // A value that stays is merged into. One that is only spelled anew is replaced.
                let stays = dimension.rank(&to).is_some() && !from.iter().any(|value| same(value, &to));
                (from, if stays { Vec::new() } else { vec![to] })
            }
            (SchemaAction::Remove, _) => {
                if let Some(used) = values.iter().find(|value| uses(value) > 0) {
                    refuse!(
                        Conflict,
                        "{} is in use in {}. Rename it to another value, or retag them first.",
                        quoted(used),
                        counted(uses(used), "note")
                    );
                }
                (values, Vec::new())
            }
            _ => (
                Vec::new(),
                values
                    .iter()
                    .filter(|value| dimension.rank(value).is_none())
                    .map(|value| checked_value(dimension, value))
                    .collect::<Result<_>>()?,
            ),
        };
        let mut plan = Plan { steps, ..Plan::default() };
        if dimension.values.is_some() && !(removed.is_empty() && added.is_empty()) {
            let step = Step::Vocabulary { dimension: dimension.name.clone(), removed, added };
            if plan.steps.is_empty() {
                plan.writes.extend(self.prepare(state, &step, None)?)
            } else {
                plan.steps.push(step)
            }
        }
        Ok((plan, count))
    }

    fn retag_steps(&self, state: &State, place: usize, from: &[String], to: &str) -> Result<(Vec<Step>, usize)> {
        state.check_no_gaps()?;
        let (catalog, schema) = (&state.catalog, state.catalog.schema());
        // A listed value reads as the vocabulary spells it, so a new spelling needs no note to change.
        let is_listed = schema.dimensions[place].values.is_some();
        let has_old = |tags: &Tags| {
            tags.of(place)
                .any(|value| value != to && !(is_listed && same(value, to)) && from.iter().any(|old| same(old, value)))
        };
        let mut paths: Vec<_> = catalog
            .entries()
            .filter(|entry| has_old(entry.tags(catalog.schema())))
            .map(|entry| entry.path.clone())
            .collect();
        let count = paths.len();
        for entry in catalog.with_secrets().filter(|entry| entry.meta.hidden || !has_old(entry.tags(catalog.schema())))
        {
            paths.extend(
                self.uncovered(state, entry)?
                    .filter(|note| has_old(&Tags::read(&note.meta, schema)))
                    .map(|_| entry.path.clone()),
            );
        }
        let step = |path| Step::Retag {
            path,
            dimension: schema.dimensions[place].name.clone(),
            from: from.into(),
            to: to.into(),
        };
        Ok((paths.into_iter().map(step).collect(), count))
    }
}

/// A value as it will be spelled, if a note can hold it and read it back.
pub(super) fn checked_value(dimension: &Dimension, typed: &str) -> Result<String> {
    let typed = typed.trim();
    let is_fit = cut(typed, MAX_VALUE_CHARS) == typed && !typed.contains(char::is_control);
    match &read_tag_values(dimension, [typed])[..] {
        [value] if is_fit => Ok(if same(value, typed) { typed.into() } else { value.to_string() }),
        _ => refuse!(
            InvalidArgument,
            "{} cannot be a value. Use one line of up to {MAX_VALUE_CHARS} characters, without commas.",
            quoted(typed)
        ),
    }
}
