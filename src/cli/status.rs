//! `notefold status`.

use clap::Args;

use super::context::Context;
use super::table::uncut_table;
use super::terminal::{FAINT, GOOD, Line, NOTICE, PATH, PLAIN};
use crate::error::Result;

#[derive(Args)]
pub(super) struct Status {}

impl Status {
    pub fn run(self, context: &Context) -> Result<()> {
        let (root, status) = (context.root()?, context.work(|client| client.status(None))?);
        context.report(&status, |status| {
            let facts = [
                ("vault", Line::of(PATH, root.display())),
                ("notes", Line::of(PLAIN, status.notes)),
                ("folders", Line::of(PLAIN, status.folders.len())),
                ("problems", Line::of(if status.problem_count == 0 { GOOD } else { NOTICE }, status.problem_count)),
            ];
            let facts = facts
                .into_iter()
                .chain(status.embedding_model.as_ref().map(|model| ("meaning", model.into())))
                .chain(status.hint.map(|hint| ("hint", hint.into())));
            uncut_table(facts.map(|(name, value)| vec![Line::of(FAINT, name), value]))
        })?;
        if status.problem_count > 0 {
            context.hint("`notefold check` lists the problems, and any broken links.");
        }
        Ok(())
    }
}
