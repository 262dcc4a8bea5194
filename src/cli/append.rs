//! `notefold append`.

use clap::Args;

use super::change::{self, ChangeFlags};
use super::context::Context;
use super::input;
use super::note_name::NoteName;
use crate::error::Result;
use crate::vault::{Edit, EditAction};

#[derive(Args)]
pub(super) struct Append {
    #[command(flatten)]
    name: NoteName,
    /// The text, or - for standard input
    #[arg(default_value = "-", allow_hyphen_values = true, value_parser = input::not_a_flag)]
    text: String,
    /// Add to the section under this heading
    #[arg(long, short, value_name = "HEADING")]
    section: Option<String>,
    /// Add at the start instead of the end
    #[arg(long)]
    prepend: bool,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Append {
    pub fn run(self, context: &Context) -> Result<()> {
        let text = input::text(&self.text)?;
        let action = if self.prepend { EditAction::Prepend } else { EditAction::Append };
        let note = context.work(|client| {
            let edit = Edit { id: self.name.resolved(client), action, text, old_text: None, section: self.section };
            client.edit_note(&edit, &self.change.options())
        })?;
        change::report(context, "Added to", &note)
    }
}
