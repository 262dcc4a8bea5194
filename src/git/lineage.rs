//! The commits of a file, and what a commit did that may have been a rename.
//!
//! `git log --follow` is not used: it loses its way at merges, follows copies, and knows nothing of ids.

use jiff::Timestamp;

use super::objects::is_regular;
use super::{Repository, StoredFile, items};
use crate::error::Result;
use crate::path::VaultPath;

/// A commit that changed a file.
#[derive(Debug, Clone)]
pub struct Snapshot {
    pub commit: String,
    pub time: Timestamp,
    pub author: String,
    pub path: VaultPath,
    /// `None` where the commit left no regular file there.
    pub blob: Option<String>,
    /// Each parent, with the blob that it has at that path.
    pub parents: Vec<(String, Option<String>)>,
}

/// The blobs of a `--raw` line, the parents' and then the commit's, and its status.
fn read_raw(line: &str) -> Option<(Vec<Option<String>>, &str)> {
    let words: Vec<&str> = line.trim_start_matches(':').split(' ').collect();
    let (status, rest) = words.split_last()?;
    let (modes, blobs) = rest.split_at(rest.len() / 2);
    Some((modes.iter().zip(blobs).map(|(mode, &blob)| is_regular(mode).then(|| blob.into())).collect(), status))
}

impl Repository {
    /// From `starts` back to where the file got this name. No commit comes before one that descends from it.
    pub fn commits_of(&self, starts: &[&str], path: &VaultPath) -> Result<Vec<Snapshot>> {
        // Each tree is the base of the next and then done with, so git's usual 96 MB only cost the time to fill them.
        let cache = ["-c", "core.deltaBaseCacheLimit=16m"];
        let walk = ["log", "--date-order", "--remove-empty", "--no-follow", "--format=%ct %H %P%n%an"];
        let changes = ["-z", "--raw", "-c", "--root", "--no-abbrev", "--no-renames"];
        let plain = ["--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-color", "--encoding=UTF-8"];
        let output = self
            .reading(&[&cache[..], &walk, &changes, &plain, starts, &["--", &self.pathspec(path)]].concat())
            .run()?;
        let (mut items, mut header, mut snapshots) = (items(&output), String::new(), Vec::new());
        while let Some(item) = items.next() {
            let item = String::from_utf8_lossy(item);
            let item = item.trim_start_matches('\n');
            if !item.starts_with(':') {
                item.clone_into(&mut header);
            } else if items.next().and_then(|name| self.in_vault(name)).as_ref() == Some(path) {
                snapshots.extend(snapshot(&header, item, path));
            }
        }
        Ok(snapshots)
    }

    /// The vault's files that `from` has and `to` has not, each with whether git takes `path` for its new name.
    pub fn gone_between(&self, from: &str, to: &str, path: &VaultPath) -> Result<Vec<(StoredFile, bool)>> {
        let vault = self.pathspec(&VaultPath::default());
        let output = self
            .reading(&["diff-tree", "-r", "-z", "-M", "--no-textconv", "--diff-filter=DR", from, to, "--", &vault])
            .run()?;
        let (mut items, mut gone) = (items(&output), Vec::new());
        while let Some((blobs, status)) = items.next().and_then(|item| read_raw(str::from_utf8(item).ok()?)) {
            let mut name = || items.next().and_then(|name| self.in_vault(name));
            let (old, new) = (name(), status.starts_with('R').then(name).flatten());
            if let Some((old, blob)) = old.zip(blobs.into_iter().next().flatten()) {
                gone.push((StoredFile { path: old, blob }, new.as_ref() == Some(path)));
            }
        }
        Ok(gone)
    }
}

fn snapshot(header: &str, raw: &str, path: &VaultPath) -> Option<Snapshot> {
    let (facts, author) = header.split_once('\n')?;
    let mut facts = facts.split_whitespace();
    let time = Timestamp::from_second(facts.next()?.parse().ok()?).ok()?;
    let (commit, (mut blobs, _)) = (facts.next()?.into(), read_raw(raw)?);
    let blob = blobs.pop()?;
    let parents = facts.map(String::from).zip(blobs).collect();
    Some(Snapshot { commit, time, author: author.into(), path: path.clone(), blob, parents })
}
