//! `notefold check`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use serde::Serialize;

use super::context::Context;
use super::note_name::in_vault;
use super::terminal::{self, BAD, GOOD, Line, PLAIN};
use super::wording::{self};
use crate::error::{Problem, Result, refuse};
use crate::path::VaultPath;
use crate::spelling::counted;
use crate::vault::{Findings, LocatedProblem, Repairs, WriteOptions};

#[derive(Args)]
pub(super) struct Check {
    /// Only these files and folders [default: the whole vault]
    paths: Vec<PathBuf>,
    /// First make the repairs that are certain. `notefold restore` undoes each
    #[arg(long)]
    fix: bool,
    /// Show what --fix would change, and change nothing
    #[arg(long, requires = "fix")]
    dry_run: bool,
    /// Pass over broken links, for those who link to notes before they write them
    #[arg(long)]
    no_links: bool,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    findings: Findings,
    #[serde(flatten)]
    repairs: Option<Repairs>,
}

impl Check {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let root = context.root()?;
        let report = context.work(|client| {
            let scope: Vec<VaultPath> = self.paths.iter().map(|path| existing(&root, path)).collect::<Result<_>>()?;
            let options = WriteOptions { dry_run: self.dry_run, ..WriteOptions::default() };
            let repairs = self.fix.then(|| client.repair(&scope, &options)).transpose()?;
            Ok(Report { findings: client.check(&scope, !self.no_links)?, repairs })
        })?;
        context.report(&report, |report| lines(report, &root))?;
        let Findings { notes, problems } = &report.findings;
        if !context.json {
            let found = match problems.len() {
                0 => Line::of(GOOD, "No problems"),
                number => Line::of(BAD, counted(number, "problem")),
            };
            terminal::remark(found.and(PLAIN, format_args!(" in {} of {}", counted(notes, "note"), root.display())));
        }
        Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// A mistyped path must not pass as a clean one.
fn existing(root: &Path, typed: &Path) -> Result<VaultPath> {
    let readings = [in_vault(root, typed), VaultPath::parse(&typed.to_string_lossy()).ok()];
    match readings.into_iter().flatten().find(|path| path.on_disk(root).symlink_metadata().is_ok()) {
        Some(path) => Ok(path),
        None => refuse!(NotFound, "{} is not in the vault {}.", typed.display(), root.display()),
    }
}

fn lines(Report { findings, repairs }: &Report, root: &Path) -> Vec<Line> {
    // Editors open each path from the folder that they ran the command in.
    let here = std::env::current_dir().and_then(|here| here.canonicalize()).unwrap_or_default();
    let below = root.canonicalize().ok().and_then(|root| Some(root.strip_prefix(&here).ok()?.to_owned()));
    let line = |path: &VaultPath, problem: &Problem| {
        let file = path.on_disk(below.as_deref().unwrap_or(root));
        wording::problem(file.strip_prefix(&here).unwrap_or(&file).display(), problem)
    };
    let mut lines = match repairs {
        Some(Repairs { preview, .. }) if preview.dry_run => wording::diff(preview.diff.as_deref().unwrap_or_default()),
        Some(Repairs { fixed, .. }) => (fixed.iter())
            .map(|LocatedProblem { path, problem }| {
                line(path, &Problem::new(problem.line, format!("fixed: {}", problem.message)))
            })
            .collect(),
        None => Vec::new(),
    };
    lines.extend(findings.problems.iter().map(|LocatedProblem { path, problem }| line(path, problem)));
    lines
}
