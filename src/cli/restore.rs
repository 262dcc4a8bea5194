//! `notefold restore`.

use clap::Args;

use super::change::{self, ChangeFlags};
use super::context::Context;
use super::note_name::NoteName;
use crate::error::Result;
use crate::note::Revision;

#[derive(Args)]
#[command(mut_arg("note", |note| note.help("The note's path or id").index(1)))]
pub(super) struct Restore {
    #[command(flatten)]
    name: NoteName,
    /// A version that `notefold history` lists [default: the one before the last change]
    #[arg(index = 2)]
    revision: Option<Revision>,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Restore {
    pub fn run(self, context: &Context) -> Result<()> {
        let options = self.change.options();
        let note = context.work(|client| client.restore_note(&self.name.resolved(client), self.revision, &options))?;
        change::report(context, "Restored", &note)
    }
}
