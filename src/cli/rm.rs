//! `notefold rm`.

use clap::Args;

use super::change::{self, ChangeFlags};
use super::context::Context;
use super::note_name::NoteName;
use crate::error::Result;

#[derive(Args)]
#[command(mut_arg("note", |note| note.help("The note's path or id")))]
pub(super) struct Rm {
    #[command(flatten)]
    name: NoteName,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Rm {
    pub fn run(self, context: &Context) -> Result<()> {
        let gone = context.work(|client| client.delete_note(&self.name.resolved(client), &self.change.options()))?;
        context.report(&gone, |gone| change::outcome(&gone.preview, change::done("Deleted", &gone.path)))?;
        if let Some(path) = shlex::try_quote(gone.path.as_str()).ok().filter(|_| gone.deleted) {
            context.hint(format!("To bring it back: notefold restore {path}"));
        }
        Ok(())
    }
}
