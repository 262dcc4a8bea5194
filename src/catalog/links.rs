//! Which file a link means: by path, file name (the nearest first), title, alias or id.

use std::cmp::Reverse;

use super::{Catalog, Entry, Other};
use crate::note::{Link, LinkStyle};
use crate::path::{VaultPath, without_note_extension};
use crate::spelling::{fold, same};

/// How a target found its file, best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    /// A path from the linking note's folder.
    Relative,
    /// A path from the top of the vault.
    Rooted,
    /// A file name, or the end of a path.
    Name,
    Title,
    Alias,
    Id,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Resolution<'a> {
    pub path: &'a VaultPath,
    pub way: Way,
}

/// A note as it will be after a move or with a new title.
pub struct Relocation<'a> {
    pub entry: &'a Entry,
    pub to: &'a VaultPath,
    pub title: Option<&'a str>,
}

#[derive(Clone, Copy)]
pub struct Resolver<'a> {
    catalog: &'a Catalog,
    even_hidden: bool,
    relocation: Option<&'a Relocation<'a>>,
}

impl Catalog {
    pub fn resolver(&self) -> Resolver<'_> {
        Resolver { catalog: self, even_hidden: false, relocation: None }
    }
}

impl<'a> Resolver<'a> {
    /// Resolves as the vault's owner would see it, for keeping every link whole.
    pub fn even_hidden(self) -> Self {
        Resolver { even_hidden: true, ..self }
    }

    pub fn after(self, relocation: &'a Relocation<'a>) -> Self {
        Resolver { relocation: Some(relocation), ..self }
    }

    /// Also gives the side of the link that holds the target.
    pub fn link<'l>(&self, from: &VaultPath, link: &'l Link) -> Option<(&'l Link, Resolution<'a>)> {
        let resolve = |link: &'l Link| Some((link, self.target(from, &link.target, link.style)?));
        resolve(link).or_else(|| resolve(link.reversed.as_deref()?).filter(|(_, found)| found.way <= Way::Name))
    }

    pub fn target(&self, from: &VaultPath, target: &str, style: LinkStyle) -> Option<Resolution<'a>> {
        let folder = from.folder();
        let is_anchored = ["/", "./", "../"].iter().any(|start| target.starts_with(start));
        let relative = folder.follow(target);
        // Most links are exact, and a name such as `index` can have thousands of candidates.
        if let Some(path) = relative.as_ref().and_then(|path| self.exactly(path)) {
            return Some(Resolution { path, way: Way::Relative });
        }
        let rooted = VaultPath::default().follow(target).filter(|_| !is_anchored);
        let ending = (!is_anchored).then(|| format!("/{}", fold(target)));
        let by_file = |path: &VaultPath| {
            let forms = [path.as_str(), without_note_extension(path.as_str())];
            let is = |wanted: &Option<VaultPath>| {
                wanted.as_ref().is_some_and(|wanted| forms.iter().any(|form| same(form, wanted.as_str())))
            };
            let ends = || ending.as_ref().is_some_and(|ending| forms.iter().any(|form| fold(form).ends_with(ending)));
            [(is(&relative), Way::Relative), (is(&rooted), Way::Rooted), (ends(), Way::Name)]
                .into_iter()
                .find(|(fits, _)| *fits)
                .map(|(_, way)| way)
        };
        let notes = self.notes(target).filter_map(|(entry, path, title)| {
            let way = by_file(path)
                .or_else(|| title.is_some_and(|title| same(title, target)).then_some(Way::Title))
                .or_else(|| entry.meta.aliases().iter().any(|alias| same(alias, target)).then_some(Way::Alias))
                .or_else(|| (entry.meta.id() == Some(target)).then_some(Way::Id))?;
            Some(Resolution { path, way })
        });
        let is_folder = |path: &VaultPath| self.catalog.other(path) == Some(&Other::Folder);
        let others =
            self.catalog.others_named(target).filter_map(|path| Some(Resolution { path, way: by_file(path)? }));
        let others = others.filter(|found| !is_folder(found.path) || style != LinkStyle::Wiki && found.way < Way::Name);
        let spelled = without_note_extension(target.rsplit('/').next().unwrap_or_default());
        notes.chain(others).min_by_key(|&Resolution { path, way }| {
            (
                is_folder(path),
                way,
                Reverse(folder.shared_depth(&path.folder())),
                path.stem() != spelled,
                path.parts().count(),
                path,
            )
        })
    }

    fn exactly(&self, path: &VaultPath) -> Option<&'a VaultPath> {
        let entry = self
            .catalog
            .at_even_hidden(path)
            .or_else(|| self.catalog.at_even_hidden(&path.folder().join(&format!("{}.md", path.name()))))?;
        let stays = self.relocation.is_none_or(|relocation| relocation.entry.path != entry.path);
        (stays && (self.even_hidden || !entry.meta.hidden)).then_some(&entry.path)
    }

    /// The candidates, each with the path and the title that it has in this resolver's view.
    fn notes(&self, target: &str) -> impl Iterator<Item = (&'a Entry, &'a VaultPath, Option<&'a str>)> + use<'a> {
        let Resolver { catalog, even_hidden, relocation } = *self;
        let candidates = catalog.maybe_named(target).chain(catalog.maybe_identified(target));
        let staying = candidates.filter(move |entry| {
            (even_hidden || !entry.meta.hidden) && relocation.is_none_or(|moved| moved.entry.path != entry.path)
        });
        staying
            .map(|entry| (&**entry, &entry.path, entry.meta.title()))
            .chain(relocation.map(|moved| (moved.entry, moved.to, moved.title)))
    }
}
