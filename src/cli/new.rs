//! `notefold new`.

use std::io::{self, IsTerminal};

use clap::{Args, ValueEnum};

use super::change::{self, DryRun};
use super::context::Context;
use super::filter_flags::{TagFlags, assignment};
use super::{edit, input, terminal};
use crate::error::Result;
use crate::vault::{IfExists, NewNote};

#[derive(Args)]
pub(super) struct New {
    /// The title, which also names the file
    title: String,
    /// The text, or - for standard input [default: whatever is piped in]
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    content: Option<String>,
    #[command(flatten)]
    tags: TagFlags,
    /// Put the note in this folder of the vault
    #[arg(long)]
    folder: Option<String>,
    /// Give the file this path in the vault
    #[arg(long, conflicts_with = "folder")]
    path: Option<String>,
    /// Set another frontmatter key (repeatable)
    #[arg(long, short, value_name = "KEY=VALUE", value_parser = assignment)]
    property: Vec<(String, String)>,
    /// What to do if there is such a note
    #[arg(long, value_enum, value_name = "ACTION", default_value_t)]
    if_exists: WhenTaken,
    /// Then open the note in your editor
    #[arg(long, short, conflicts_with = "dry_run")]
    edit: bool,
    #[command(flatten)]
    dry_run: DryRun,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum WhenTaken {
    #[default]
    #[value(alias = "keep_both")]
    KeepBoth,
    Append,
    Error,
}

impl New {
    pub fn run(self, context: &Context) -> Result<()> {
        let unnamed = if self.edit || io::stdin().is_terminal() { "" } else { "-" };
        let new = NewNote {
            title: self.title,
            content: input::text(self.content.as_deref().unwrap_or(unnamed))?,
            tags: self.tags.0,
            folder: self.folder,
            path: self.path,
            properties: input::properties(self.property),
            if_exists: match self.if_exists {
                WhenTaken::KeepBoth => IfExists::KeepBoth,
                WhenTaken::Append => IfExists::Append,
                WhenTaken::Error => IfExists::Error,
            },
        };
        let client = context.client()?;
        let mut note = terminal::waiting("Reading notes", || client.create_note(&new, &self.dry_run.options()))?;
        if self.edit {
            note = edit::in_editor(context, &client.note_file(note.path.as_str())?)?;
        }
        change::report(context, if new.if_exists == IfExists::Append { "Saved" } else { "Created" }, &note)
    }
}
