//! What the commands that write have in common: their flags, and how they tell what they did.

use clap::Args;

use super::context::Context;
use super::terminal::{self, GOOD, Line, PATH, PLAIN};
use super::wording;
use crate::error::Result;
use crate::note::Revision;
use crate::path::VaultPath;
use crate::spelling::counted;
use crate::vault::{NoteView, Preview, WriteOptions};

#[derive(Args, Clone, Copy)]
pub(super) struct DryRun {
    /// Show what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args, Clone, Copy)]
pub(super) struct ChangeFlags {
    #[command(flatten)]
    dry_run: DryRun,
    /// Refuse unless the note is still at this revision
    #[arg(long, value_name = "REVISION")]
    expected_revision: Option<Revision>,
}

impl DryRun {
    pub fn options(self) -> WriteOptions {
        WriteOptions { dry_run: self.dry_run, ..WriteOptions::default() }
    }
}

impl ChangeFlags {
    pub fn options(self) -> WriteOptions {
        WriteOptions { expected_revision: self.expected_revision, ..self.dry_run.options() }
    }
}

/// A dry run's diff, or else the line that says what was done.
pub(super) fn outcome(preview: &Preview, done: Line) -> Vec<Line> {
    match preview.diff.as_deref().filter(|_| preview.dry_run) {
        Some("") => vec!["Nothing would change.".into()],
        Some(diff) => wording::diff(diff),
        None => vec![done],
    }
}

pub(super) fn done(verb: &str, path: &VaultPath) -> Line {
    Line::of(GOOD, verb).and(PLAIN, ' ').and(PATH, path)
}

/// Also warns of whatever is wrong in the note now.
pub(super) fn report(context: &Context, verb: &str, note: &NoteView) -> Result<()> {
    context.report(note, |note| {
        let links = note.links_updated.filter(|links| *links > 0).map(|links| counted(links, "link"));
        let details: Vec<String> = note.changed.iter().flatten().cloned().chain(links).collect();
        let details = if details.is_empty() { String::new() } else { format!(" ({})", details.join(", ")) };
        outcome(&note.preview, done(verb, &note.path).and(PLAIN, details))
    })?;
    if !context.json && !note.preview.dry_run {
        note.problems.iter().for_each(|problem| terminal::remark(wording::problem(&note.path, problem)));
    }
    Ok(())
}
