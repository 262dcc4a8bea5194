//! `notefold export`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use serde_json::json;

use super::context::Context;
use super::filter_flags::FilterFlags;
use super::import::{remark_lines, status};
use super::terminal::{self, BAD, GOOD, Line, NOTICE, PATH};
use crate::error::{Error, Result, refuse};
use crate::note::Audience;
use crate::progress::Progress;
use crate::spelling::counted;
use crate::transfer::{self, FolderExport};
use crate::vault::{Find, Gathered};
use crate::whole_file::{self, Readers};

#[derive(Args)]
pub(super) struct Export {
    /// A folder, a .json file, a .md file, or - for standard output
    target: PathBuf,
    /// What to write [default: by the target's name, and JSON for -]
    #[arg(long, value_enum)]
    format: Option<Format>,
    #[command(flatten)]
    filter: FilterFlags,
    /// The order in a single file: path, title, created, updated, modified or a dimension
    #[arg(long, value_name = "ORDER", default_value = "path")]
    sort: String,
    /// Also export private notes and private blocks
    #[arg(long, visible_alias = "private")]
    include_private: bool,
    /// Replace the .json or .md file if it exists
    #[arg(long)]
    force: bool,
    /// List what would be written or removed, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Folder,
    Json,
    /// One document
    Markdown,
}

impl Export {
    fn is_to_stdout(&self) -> bool {
        self.target == Path::new("-")
    }

    fn format(&self) -> Format {
        let extension = self.target.extension().filter(|_| !self.target.is_dir()).map(|text| text.to_ascii_lowercase());
        self.format.unwrap_or(match extension.as_ref().and_then(|extension| extension.to_str()) {
            Some("json") => Format::Json,
            Some("md" | "markdown") => Format::Markdown,
            _ if self.is_to_stdout() => Format::Json,
            _ => Format::Folder,
        })
    }

    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let client = context.client_for(if self.include_private { Audience::Owner } else { Audience::Client })?;
        let (format, vault) = (self.format(), client.vault().root());
        if self.is_to_stdout() && format == Format::Folder {
            refuse!(InvalidArgument, "A folder cannot go to standard output. Give its name.");
        }
        let is_plain_json = format == Format::Json && self.target.extension().is_some_and(|end| end == "json");
        if !self.is_to_stdout() && !is_plain_json && transfer::is_inside(&self.target, vault) {
            let target = self.target.display();
            refuse!(
                InvalidArgument,
                "{target} is in the vault, where the export would count as notes. Choose a place outside it."
            );
        }
        let find = Find { filter: self.filter.clone().into(), sort: Some(self.sort.clone()), ..Find::default() };
        let gathered = terminal::waiting("Reading", || client.gather(&find))?;
        if gathered.withheld > 0 && !context.json {
            let notes = counted(gathered.withheld, "note");
            terminal::remark(format!("The vault has private text in {notes}, which only --include-private exports."));
        }
        let document = match format {
            Format::Json => transfer::to_json(&gathered),
            Format::Markdown => transfer::to_markdown(&gathered),
            Format::Folder => {
                let progress = Progress::default();
                let report = terminal::watching("Exporting", &progress, || {
                    transfer::export_folder(&gathered, vault, &self.target, self.dry_run, &progress)
                })?;
                if context.json {
                    terminal::print_json(&report)?
                } else {
                    terminal::print_lines(self.lines(&report))?
                }
                return Ok(status(&report.left_out));
            }
        };
        remark_lines(BAD, "left out", &gathered.unread).for_each(terminal::remark);
        if self.is_to_stdout() {
            terminal::print_document(&document)?
        } else {
            self.save(&document, &gathered, context)?
        }
        Ok(status(&gathered.unread))
    }

    fn save(&self, document: &str, gathered: &Gathered, context: &Context) -> Result<()> {
        let target = self.target.display();
        if !self.force
            && self.target.exists()
            && whole_file::digest_of(&self.target).ok() != whole_file::digest(document.as_bytes()).ok()
        {
            refuse!(Conflict, "{target} exists already. Give --force to replace it.");
        }
        if !self.dry_run {
            let readers = if self.include_private { Readers::Owner } else { Readers::Usual };
            whole_file::replace(&self.target, document.as_bytes(), readers)
                .map_err(|error| Error::io(format_args!("write {target}"), &error))?;
        }
        if context.json {
            return terminal::print_json(&json!({ "notes": gathered.notes.len(), "left_out": gathered.unread }));
        }
        let wrote = if self.dry_run { "Would write" } else { "Wrote" };
        terminal::print(format!("{wrote} {} to {target}.", counted(gathered.notes.len(), "note")))?;
        if !gathered.attachments.is_empty() {
            let files = counted(gathered.attachments.len(), "attachment");
            terminal::print(format!("They link to {files}, which only an export to a folder brings along."))?;
        }
        Ok(())
    }

    fn lines(&self, report: &FolderExport) -> Vec<Line> {
        let written =
            report.written.iter().filter(|_| self.dry_run).map(|path| Line::of(GOOD, "write  ").and(PATH, path));
        let removed = report.removed.iter().map(|path| Line::of(NOTICE, "remove  ").and(PATH, path));
        let summary = format!(
            "{} {} in {}: {} removed, {} unchanged, {} left alone.",
            if self.dry_run { "Would write" } else { "Wrote" },
            counted(report.written.len(), "file"),
            self.target.display(),
            report.removed.len(),
            report.unchanged,
            report.left_alone.len()
        );
        let remarks = remark_lines(NOTICE, "left alone", &report.left_alone).chain(remark_lines(
            BAD,
            "left out",
            &report.left_out,
        ));
        written.chain(removed).chain(remarks).chain([summary.into()]).collect()
    }
}
