//! `notefold init`.

use std::ffi::OsString;

use clap::{Args, ValueHint};

use super::change::DryRun;
use super::context::Context;
use super::terminal::{self, FAINT, GOOD, Line, PATH, PLAIN};
use crate::error::{Error, Result};
use crate::note::Audience;
use crate::schema::DEFAULT_TEXT;
use crate::spelling::counted;
use crate::vault::Started;

#[derive(Args)]
pub(super) struct Init {
    /// The folder, which is made if it is missing [default: the one that other commands would use]
    #[arg(value_hint = ValueHint::DirPath)]
    dir: Option<OsString>,
    #[command(flatten)]
    dry_run: DryRun,
}

impl Init {
    pub fn run(self, context: &Context) -> Result<()> {
        let named = self.dir.as_deref().or(context.named_vault());
        // Assistants read the vocabulary, so no value may come into it from a private note.
        let client = Context::at(named.map(OsString::from)).client_for(Audience::Client)?;
        let (root, dry_run) = (client.vault().root(), self.dry_run.dry_run);
        if !dry_run {
            std::fs::create_dir_all(root)
                .map_err(|error| Error::io(format_args!("make {}", root.display()), &error))?;
        }
        let started = if root.exists() {
            terminal::waiting("Reading notes", || client.start_vocabulary(&self.dry_run.options()))?
        } else {
            Started { vault: root.into(), notes: 0, schema: Some(DEFAULT_TEXT.into()), dry_run }
        };
        context.report(&started, lines)?;
        if named.is_none() && started.notes == 0 {
            context.hint("For notes that you have already, name their folder: `notefold init .` for this one.");
        }
        Ok(())
    }
}

fn lines(Started { vault, notes, schema, dry_run }: &Started) -> Vec<Line> {
    let place = Line::of(PATH, vault.display());
    let Some(schema) = schema else {
        return vec![place.and(PLAIN, format_args!(" is a vault already, with {}.", counted(notes, "note")))];
    };
    let text = schema.lines().map(|line| Line::of(if line.starts_with('#') { FAINT } else { PLAIN }, line));
    if *dry_run {
        return text.collect();
    }
    let mut lines = vec![Line::of(GOOD, "Started a vault in ").then(place)];
    if *notes > 0 {
        let read = counted(notes, "note");
        lines.push(
            format!("No note was changed. This schema.toml is proposed from {read}. Edit it as you like:\n").into(),
        );
        lines.extend(text.skip_while(|line| line.width() > 0).skip(1));
    }
    lines.push("\nNext, in that folder: `notefold setup CLIENT` connects an assistant, and `notefold new --help` writes a note.".into());
    lines
}
