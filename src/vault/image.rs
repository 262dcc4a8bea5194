//! The images that notes show. No other file of the vault is handed out as bytes.

use super::Client;
use crate::catalog::{LinkNames, Other};
use crate::error::{Kind, Result};
use crate::path::VaultPath;
use crate::spelling::quoted;

pub(super) fn media_type(path: &VaultPath) -> Option<&'static str> {
    Some(match path.name().rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        "avif" => "image/avif",
        "bmp" => "image/bmp",
        "svg" => "image/svg+xml",
        _ => return None,
    })
}

impl Client {
    /// Its media type and bytes. Visible text must link to it, so that one in private text alone is private too.
    pub fn image(&self, path: &VaultPath) -> Result<(&'static str, Vec<u8>)> {
        let missing = || Kind::NotFound.because(format!("No note shows an image {}.", quoted(path.as_str())));
        let state = self.vault.current()?;
        let (catalog, names) = (&state.catalog, LinkNames::default().and(path.name()));
        let is_attachment = catalog.other(path) == Some(&Other::Attachment);
        let media_type = media_type(path).filter(|_| is_attachment).ok_or_else(missing)?;
        let is_linked = catalog.maybe_linking_to(&names).iter().filter_map(|slot| catalog.get(slot)).any(|source| {
            let links = source.meta.links.iter().filter(|link| names.may_be_meant_by(link));
            links.filter_map(|link| catalog.resolver().link(&source.path, link)).any(|(_, found)| found.path == path)
        });
        drop(state);
        if !is_linked {
            return Err(missing());
        }
        self.vault.store.check_no_symlink(path)?;
        Ok((media_type, self.vault.contents(path)?.ok_or_else(missing)?.bytes))
    }
}
