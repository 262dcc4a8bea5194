//! `notefold schema`.

use clap::{Args, Subcommand};

use super::change::{self, DryRun};
use super::context::Context;
use super::table::uncut_table;
use super::terminal::{self, FAINT, GOOD, Line, NOTICE, PLAIN, STRONG};
use crate::error::Result;
use crate::spelling::counted;
use crate::vault::{Client, SchemaAction, SchemaEdit, TagSchema};

#[derive(Args)]
pub(super) struct Schema {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Add values to a dimension
    Add(Values),
    /// Rename values in the vocabulary and in every note, or merge them into one that exists
    Rename {
        #[command(flatten)]
        values: Values,
        /// What they become
        new_value: String,
    },
    /// Remove values that no note has
    Remove(Values),
}

#[derive(Args)]
struct Values {
    /// The dimension's name
    dimension: String,
    /// One or more of its values
    #[arg(required = true)]
    values: Vec<String>,
    #[command(flatten)]
    dry_run: DryRun,
}

impl Schema {
    pub fn run(self, context: &Context) -> Result<()> {
        let (action, Values { dimension, values, dry_run }, new_value) = match self.action {
            None => return list(context),
            Some(Action::Add(values)) => (SchemaAction::Add, values, None),
            Some(Action::Rename { values, new_value }) => (SchemaAction::Rename, values, Some(new_value)),
            Some(Action::Remove(values)) => (SchemaAction::Remove, values, None),
        };
        let edit = SchemaEdit { action, dimension, values, new_value };
        let schema = context.work(|client| client.edit_tag_schema(&edit, &dry_run.options()))?;
        let (dimension, values) = (&edit.dimension, edit.values.join(", "));
        let done = match &edit.new_value {
            Some(new) => {
                let notes = counted(schema.notes_updated.unwrap_or(0), "note");
                Line::of(GOOD, "Renamed").and(PLAIN, format_args!(" {values} to {new} in {dimension} and in {notes}"))
            }
            None if action == SchemaAction::Add => {
                Line::of(GOOD, "Added").and(PLAIN, format_args!(" {values} to {dimension}"))
            }
            None => Line::of(GOOD, "Removed").and(PLAIN, format_args!(" {values} from {dimension}")),
        };
        context.report(&schema, |schema| change::outcome(&schema.preview, done))
    }
}

fn list(context: &Context) -> Result<()> {
    let schema = context.work(Client::tag_schema)?;
    context.report(&schema, lines)?;
    if let Some(problem) = schema.problem.filter(|_| !context.json) {
        terminal::remark(Line::of(NOTICE, problem).and(PLAIN, " Until it is mended, this is the built-in vocabulary."));
    }
    Ok(())
}

fn lines(schema: &TagSchema) -> Vec<Line> {
    uncut_table(schema.rules.iter().zip(schema.tag_schema.values()).map(|((name, rule), values)| {
        let number = match (rule.required, rule.multiple) {
            (true, false) => "exactly one",
            (true, true) => "one or more",
            (false, false) => "at most one",
            (false, true) => "any number",
        };
        let values = if rule.any_value { Line::of(FAINT, "(any value)") } else { Line::of(PLAIN, values.join(", ")) };
        vec![Line::of(STRONG, name), Line::of(FAINT, number), values]
    }))
}
