//! `notefold mv`.

use clap::{Args, ValueHint};

use super::change::{self, ChangeFlags};
use super::context::Context;
use super::note_name::{NoteName, in_vault};
use crate::error::Result;

#[derive(Args)]
pub(super) struct Mv {
    #[command(flatten)]
    name: NoteName,
    /// A path that ends in .md, or a folder
    #[arg(value_hint = ValueHint::AnyPath)]
    to: String,
    #[command(flatten)]
    change: ChangeFlags,
}

impl Mv {
    pub fn run(self, context: &Context) -> Result<()> {
        let note = context.work(|client| {
            // As with the shell's mv, a note that is named from the current folder also moves from there.
            let is_from_here = self.to.starts_with(['.', '/']) || self.name.seen_from_here(client).is_some();
            let to = in_vault(client.vault().root(), self.to.as_ref()).filter(|_| is_from_here);
            let to = to.as_ref().map_or(self.to.as_str(), |path| path.as_str());
            client.move_note(&self.name.path(client)?, to, &self.change.options())
        })?;
        change::report(context, "Moved to", &note)
    }
}
