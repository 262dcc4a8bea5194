//! Paths inside a vault, kept apart from paths on disk: relative, with `/`, and unable to climb out.

use std::fmt;
use std::path::{Path, PathBuf};

use compact_str::{CompactString, format_compact};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result, refuse};
use crate::spelling::quoted;

/// A file or folder in the vault. The empty path is the vault itself.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "CompactString")]
pub struct VaultPath(CompactString);

/// Leaves room for a number, an extension and a history suffix within the 255 bytes that file systems allow.
const STEM_BYTES: usize = 180;

impl VaultPath {
    /// Reads a path as a person or a model types it.
    pub fn parse(typed: &str) -> Result<VaultPath> {
        let slashed = typed.trim().replace('\\', "/");
        let has_drive = slashed.as_bytes().get(1..3) == Some(b":/");
        if slashed != "/" && slashed.starts_with('/') || has_drive || slashed.starts_with("~/") {
            refuse!(
                InvalidArgument,
                "{} is an absolute path. Give one inside the vault, such as Projects/Plan.md.",
                quoted(typed)
            );
        }
        let parts: Vec<&str> = slashed.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if parts.is_empty() {
            return Ok(VaultPath::default());
        }
        CompactString::from(parts.join("/")).try_into()
    }

    /// A path that this program spells out itself.
    pub(crate) const fn fixed(path: &'static str) -> VaultPath {
        VaultPath(CompactString::const_new(path))
    }

    /// `name` must come from a folder listing or from [`file_stem_for`].
    pub(crate) fn join(&self, name: &str) -> VaultPath {
        if self.is_root() { VaultPath(name.into()) } else { VaultPath(format_compact!("{}/{name}", self.0)) }
    }

    /// Follows a link's relative target from this folder, unless it leads out of the vault.
    pub fn follow(&self, relative: &str) -> Option<VaultPath> {
        let mut parts: Vec<&str> = if relative.starts_with('/') { Vec::new() } else { self.parts().collect() };
        for part in relative.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                _ => parts.push(part),
            }
        }
        CompactString::from(parts.join("/")).try_into().ok()
    }

    /// The relative path that leads from this folder to `target`.
    pub fn route_to(&self, target: &VaultPath) -> String {
        let shared = self.shared_depth(&target.folder());
        let up = self.parts().skip(shared).map(|_| "..");
        up.chain(target.parts().skip(shared)).collect::<Vec<_>>().join("/")
    }

    pub fn shared_depth(&self, other: &VaultPath) -> usize {
        self.parts().zip(other.parts()).take_while(|(a, b)| a == b).count()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.0.split('/').filter(|part| !part.is_empty())
    }

    /// Every folder on the way to this path, top first and without the vault itself, and then the path.
    pub fn steps(&self) -> impl Iterator<Item = VaultPath> {
        let ends = self.0.match_indices('/').map(|(end, _)| end).chain((!self.is_root()).then_some(self.0.len()));
        ends.map(|end| VaultPath(self.0[..end].into()))
    }

    pub fn folder(&self) -> VaultPath {
        VaultPath(self.0.rsplit_once('/').map_or("", |(folder, _)| folder).into())
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The file name without a Markdown extension.
    pub fn stem(&self) -> &str {
        without_note_extension(self.name())
    }

    /// The Markdown extension with its dot, or nothing.
    pub fn extension(&self) -> &str {
        &self.name()[self.stem().len()..]
    }

    pub fn is_note(&self) -> bool {
        !self.extension().is_empty()
    }

    /// Whether this is `folder` or lies below it.
    pub fn is_within(&self, folder: &VaultPath) -> bool {
        folder.is_root()
            || self.0.strip_prefix(folder.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// What sorts just before everything below this folder.
    pub(crate) fn lower_bound(&self) -> VaultPath {
        self.join("")
    }

    pub fn on_disk(&self, root: &Path) -> PathBuf {
        let mut path = PathBuf::with_capacity(root.as_os_str().len() + self.0.len() + 1);
        path.push(root);
        path.extend(self.parts());
        path
    }
}

impl TryFrom<CompactString> for VaultPath {
    type Error = Error;

    fn try_from(path: CompactString) -> Result<VaultPath> {
        let climbs = |part: &str| matches!(part, "" | "." | "..") || cfg!(windows) && part.contains(['\\', ':']);
        if !path.is_empty() && path.split('/').any(climbs) || path.contains('\0') {
            refuse!(
                InvalidArgument,
                "{} is not a path inside the vault. Give one such as Projects/Plan.md.",
                quoted(&path)
            );
        }
        Ok(VaultPath(path))
    }
}

impl fmt::Display for VaultPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub fn without_note_extension(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, extension))
            if extension.eq_ignore_ascii_case("md") || extension.eq_ignore_ascii_case("markdown") =>
        {
            stem
        }
        _ => name,
    }
}

/// Whether a file or folder can have this name on Linux, macOS and Windows.
pub fn is_portable(name: &str) -> bool {
    name.len() <= 255 && !name.contains(is_unportable) && !name.ends_with(['.', ' ']) && !is_device(name)
}

fn is_unportable(c: char) -> bool {
    c.is_control() || "<>:\"/\\|?*".contains(c)
}

/// Windows reserves these names, whatever follows the first dot.
fn is_device(name: &str) -> bool {
    let base = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let port = base.strip_prefix("COM").or_else(|| base.strip_prefix("LPT"));
    matches!(base.as_str(), "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$")
        || port.is_some_and(|number| number.chars().count() == 1 && "0123456789¹²³".contains(number))
}

/// The title as a visible, portable file name that a wikilink can hold.
pub fn file_stem_for(title: &str) -> String {
    let spaced: String = title
        .nfc()
        .map(|c| match c {
            '/' | '\\' => '-',
            '"' => '\'',
            _ if is_unportable(c) || "#^[]".contains(c) => ' ',
            _ => c,
        })
        .collect();
    let words = spaced.split_whitespace().collect::<Vec<_>>().join(" ");
    let words = words.trim_start_matches(['.', ' ']);
    match words[..words.floor_char_boundary(STEM_BYTES)].trim_end_matches(['.', ' ']) {
        "" => "Untitled".into(),
        stem if is_device(stem) => format!("_{stem}"),
        stem => stem.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn titles_become_portable_names() {
        for (title, stem) in [
            ("Docker tips", "Docker tips"),
            ("Input/Output", "Input-Output"),
            ("Plan: two", "Plan two"),
            ("con.txt", "_con.txt"),
            ("..", "Untitled"),
            (". .hidden", "hidden"),
            ("[[x]] #1?", "x 1"),
            (&"語".repeat(200), &"語".repeat(60)),
        ] {
            assert_eq!(file_stem_for(title), stem);
            assert!(is_portable(stem));
        }
    }

    #[test]
    fn typed_paths_stay_inside() {
        for (typed, expected) in [
            ("a/b.md", Some("a/b.md")),
            (".\\a//b/", Some("a/b")),
            ("/", Some("")),
            ("a/../../b", None),
            ("/etc", None),
            ("C:\\notes", None),
        ] {
            assert_eq!(VaultPath::parse(typed).ok().as_ref().map(VaultPath::as_str), expected, "{typed}");
        }
    }

    #[test]
    fn a_route_leads_to_its_target() {
        for (folder, target, route) in [("a/b", "a/c/d.md", "../c/d.md"), ("", "a/d.md", "a/d.md"), ("a", "a/a", "a")] {
            let (folder, target) = (VaultPath::fixed(folder), VaultPath::fixed(target));
            assert_eq!(folder.route_to(&target), route);
            assert_eq!(folder.follow(route), Some(target));
        }
        assert_eq!(VaultPath::fixed("a").follow("../../b"), None);
    }
}
