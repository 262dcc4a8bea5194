//! `notefold set`.

use clap::Args;
use serde_json::Value as Json;

use super::change::{self, ChangeFlags};
use super::context::Context;
use super::filter_flags::{TagFlags, assignment};
use super::input;
use super::note_name::NoteName;
use crate::error::{Result, refuse};
use crate::vault::{Read, Update};

#[derive(Args)]
pub(super) struct Set {
    #[command(flatten)]
    name: NoteName,
    /// A new title. A file that is named after its title is renamed too
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    tags: TagFlags,
    /// Set another frontmatter key (repeatable)
    #[arg(long, short, value_name = "KEY=VALUE", value_parser = assignment)]
    property: Vec<(String, String)>,
    /// Remove a frontmatter key, or clear a dimension (repeatable)
    #[arg(long, value_name = "KEY")]
    unset: Vec<String>,
    /// Replace all of the text, with - for standard input
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    content: Option<String>,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Set {
    pub fn run(self, context: &Context) -> Result<()> {
        let content = self.content.as_deref().map(input::text).transpose()?;
        if self.content.as_deref() == Some("-") && content.as_ref().is_some_and(|text| text.trim().is_empty()) {
            refuse!(InvalidArgument, "Standard input is empty. To empty the note, give --content \"\".");
        }
        let properties = input::properties(self.property);
        let mut update = Update { id: String::new(), title: self.title, content, tags: self.tags.0, properties };
        let note = context.work(|client| {
            for key in self.unset {
                match client.vault().schema().dimension(&key) {
                    Some(_) => update.tags.push((key, Vec::new())),
                    None => drop(update.properties.insert(key, Json::Null)),
                }
            }
            update.id = self.name.path(client)?;
            let mut options = self.change.options();
            // Models must read a text before they replace it. A person's word is enough, so it is read for them.
            if update.content.is_some() {
                let current = client.read_note(&Read { id: update.id.clone(), ..Read::default() })?;
                options.expected_revision.get_or_insert(current.revision);
            }
            client.update_note(&update, &options)
        })?;
        let is_changed = note.changed.as_ref().is_some_and(|changed| !changed.is_empty());
        change::report(context, if is_changed { "Updated" } else { "Unchanged" }, &note)
    }
}
