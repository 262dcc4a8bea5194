//! The folder tree, beside what is in one folder.

use maud::{Markup, html};

use super::pieces::{note_list, pager, trail};
use super::{Page, Request, address};
use crate::error::Result;
use crate::path::VaultPath;
use crate::spelling::{counted, number};
use crate::vault::Folder;

const ITEMS: usize = 50;
/// A larger tree holds only the branches that lead to the open folder.
const MAX_WHOLE_TREE: usize = 500;
const MAX_SIBLINGS: usize = 100;
const MAX_DEPTH: usize = 24;

pub fn page(Request { client, path, parameters }: &Request) -> Result<Page> {
    let window = parameters.window(ITEMS)?;
    let folder = client.folder(path, window.clone())?;
    let inner = folders_in(&folder, path);
    let title = if path.is_root() { "Folders" } else { path.name() };
    let is_whole = folder.tree.values().map(Vec::len).sum::<usize>() <= MAX_WHOLE_TREE;
    let main = html! {
        .with-tree {
            section {
                header.heading {
                    @if !path.is_root() { (trail(&path.folder())) }
                    h1 { (title) }
                    p.quiet {
                        @if !inner.is_empty() { (counted(inner.len(), "folder")) " · " }
                        (counted(folder.total, "note"))
                        @if !path.is_root() { " · " a href=(address::search("folder", path.as_str())) { "Search in this folder" } }
                    }
                }
                .folders {
                    @for (path, count) in inner.iter().take(window.end).skip(window.start) {
                        a.card href=(address::folder(path)) { span.title { (path.name()) } span.quiet { (counted(count, "note")) } }
                    }
                }
                (note_list(&folder.notes))
                (pager(&address::folder(path), "", parameters, &window, folder.total.max(inner.len())))
            }
            nav.tree aria-label="Folder tree" {
                a href=(address::FOLDERS) aria-current=[path.is_root().then_some("page")] { span { "Vault" } }
                (branch(&folder, &VaultPath::default(), path, is_whole))
            }
        }
    };
    Ok(Page { title: title.into(), tab: address::FOLDERS, main })
}

fn folders_in<'a>(folder: &'a Folder, path: &VaultPath) -> &'a [(VaultPath, u64)] {
    folder.tree.get(path).map_or(&[], Vec::as_slice)
}

fn branch(folder: &Folder, top: &VaultPath, open: &VaultPath, is_whole: bool) -> Markup {
    let all = folders_in(folder, top);
    let shown = all.iter().enumerate().filter(|(place, (path, _))| *place < MAX_SIBLINGS || open.is_within(path));
    html! {
        ul {
            @for (_, (path, count)) in shown {
                li {
                    a href=(address::folder(path)) aria-current=[(path == open).then_some("page")] {
                        span { (path.name()) } span.count { (number(count)) }
                    }
                    @if folder.tree.contains_key(path) && (is_whole || open.is_within(path)) && path.parts().count() < MAX_DEPTH {
                        details open[open.is_within(path)] {
                            summary aria-label={ "Folders in " (path.name()) } {}
                            (branch(folder, path, open, is_whole))
                        }
                    }
                }
            }
            @if all.len() > MAX_SIBLINGS { li { a.quiet href=(address::folder(top)) { "All " (number(all.len())) } } }
        }
    }
}
