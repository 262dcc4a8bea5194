//! Everything that is wrong in a vault, broken links among it.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::Serialize;

use super::{Client, LocatedProblem, State};
use crate::error::{Problem, Result};
use crate::path::{VaultPath, without_note_extension};
use crate::spelling::{quoted, suggestion};

/// Each suggestion compares a target with every name, so a vault with very many broken links gets only some.
const MAX_COMPARISONS: usize = 2_000_000;

#[derive(Debug, Serialize)]
pub struct Findings {
    pub notes: u64,
    pub problems: Vec<LocatedProblem>,
}

/// Files and folders. None at all means the whole vault.
pub(super) fn is_in(scope: &[VaultPath], path: &VaultPath) -> bool {
    scope.is_empty() || scope.iter().any(|part| path.is_within(part))
}

impl Client {
    /// In the order of their paths and lines.
    pub fn check(&self, scope: &[VaultPath], with_links: bool) -> Result<Findings> {
        let state = self.vault.current()?;
        let mut problems = self.problems(&state)?;
        problems.retain(|problem| is_in(scope, &problem.path));
        if with_links {
            problems.extend(state.broken_links(scope));
        }
        problems.sort();
        problems.dedup();
        Ok(Findings {
            notes: state.catalog.entries().filter(|entry| is_in(scope, &entry.path)).count() as u64,
            problems,
        })
    }
}

impl State {
    fn broken_links(&self, scope: &[VaultPath]) -> Vec<LocatedProblem> {
        let entries: Vec<_> = self.catalog.entries().filter(|entry| is_in(scope, &entry.path)).collect();
        let broken: Vec<(&VaultPath, u32, String)> = entries
            .into_par_iter()
            .flat_map_iter(|entry| {
                self.outgoing(entry).filter_map(|(_, link)| Some((&entry.path, link.line?, link.target?)))
            })
            .collect();
        let names: HashSet<&str> = self.catalog.entries().map(|entry| entry.path.stem()).collect();
        let files: HashSet<&str> = self.catalog.others().map(|(path, _)| path.name()).collect();
        let mut seen = HashSet::default();
        let targets = broken.iter().map(|(.., target)| target.as_str()).filter(|target| seen.insert(*target));
        let hints: HashMap<&str, String> = (targets.take(MAX_COMPARISONS / (names.len() + files.len()).max(1)))
            .map(|target| {
                let name = without_note_extension(target.rsplit('/').next().unwrap_or(target));
                let is_extension =
                    |end: &str| (2..=4).contains(&end.len()) && end.bytes().all(|c| c.is_ascii_alphanumeric());
                let Some((_, extension)) = name.rsplit_once('.').filter(|(_, end)| is_extension(end)) else {
                    return (target, suggestion(name, names.iter().copied()));
                };
                // A missing picture is not a misspelt note.
                (target, suggestion(name, files.iter().chain(&names).copied().filter(|it| it.ends_with(extension))))
            })
            .collect();
        let problem = |(path, line, target): &(&VaultPath, u32, String)| {
            let hint = hints.get(target.as_str()).map_or("", String::as_str);
            let message = format!("The link to {} is broken.{hint} Correct it, or add that file.", quoted(target));
            LocatedProblem { path: (*path).clone(), problem: Problem::new(*line, message) }
        };
        broken.iter().map(problem).collect()
    }
}
