//! `notefold import`.

use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::Style;
use clap::Args;

use super::context::Context;
use super::terminal::{self, BAD, GOOD, Line, NOTICE, PATH, PLAIN};
use crate::error::Result;
use crate::path::VaultPath;
use crate::spelling::counted;
use crate::transfer;
use crate::vault::{Imported, Remark, WriteOptions};

#[derive(Args)]
pub(super) struct Import {
    /// A folder of Markdown, or a JSON file from an export or another note server
    source: PathBuf,
    /// Put everything in this folder of the vault
    #[arg(long, value_name = "FOLDER", value_parser = VaultPath::parse)]
    into: Option<VaultPath>,
    /// List what would be added, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Import {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (client, options) = (context.client()?, WriteOptions { dry_run: self.dry_run, ..WriteOptions::default() });
        let report = terminal::watching("Importing", client.vault().progress(), || {
            let shipment = transfer::read_source(&client, &self.source)?;
            client.import(&shipment, &self.into.unwrap_or_default(), &options)
        })?;
        if context.json {
            terminal::print_json(&report)?
        } else {
            terminal::print_lines(lines(&report))?
        }
        Ok(status(&report.left_out))
    }
}

fn lines(report: &Imported) -> Vec<Line> {
    let listed = report.added.iter().chain(&report.attachments).filter(|_| report.dry_run);
    let mut lines: Vec<Line> = listed.map(|path| Line::of(GOOD, "add  ").and(PATH, path)).collect();
    lines.extend(remark_lines(NOTICE, "notice", &report.remarks).chain(remark_lines(
        BAD,
        "left out",
        &report.left_out,
    )));
    let added = if report.dry_run { "Would add" } else { "Added" };
    for (dimension, values) in &report.vocabulary_added {
        let values = if values.is_empty() { String::new() } else { format!(": {}", values.join(", ")) };
        lines.push(Line::of(PLAIN, format!("{added} to the vocabulary, {dimension}{values}")));
    }
    let mut summary = format!("{added} {}", counted(report.added.len(), "note"));
    if !report.attachments.is_empty() {
        summary += &format!(" and {}", counted(report.attachments.len(), "attachment"));
    }
    for (count, state) in [(report.already_there, "already there"), (report.left_out.len(), "left out")] {
        summary.extend((count > 0).then(|| format!(", {count} {state}")));
    }
    lines.push(format!("{summary}.").into());
    if report.missing_tags > 0 {
        let notes = counted(report.missing_tags, "note");
        lines.push(format!("Required tags are missing in {notes}. `notefold check` lists them.").into());
    }
    lines
}

pub(super) fn remark_lines(style: Style, word: &str, remarks: &[Remark]) -> impl Iterator<Item = Line> {
    remarks.iter().map(move |Remark { about, message }| {
        Line::of(style, format!("{word}  ")).and(PATH, about).and(PLAIN, format!(": {message}"))
    })
}

/// A script must be able to tell that the source is not yet safe to delete.
pub(super) fn status(left_out: &[Remark]) -> ExitCode {
    if left_out.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
