//! Notes in and out: folders of Markdown, the JSON stores of other note servers, and one Markdown document.
//!
//! This room knows the formats. What is new to a vault, and how it gets there, is [`crate::vault::Client::import`]'s.

mod folder_export;
mod folder_import;
mod json_export;
mod json_import;
mod record;

use std::path::Path;

pub use folder_export::{FolderExport, export_folder};
pub use json_export::to_json;

use crate::error::{Error, Result, refuse};
use crate::path::without_note_extension;
use crate::vault::{Client, Gathered, NotePage, NoteView, Shipment};

/// Reads a folder of Markdown or a JSON file, for the vault of `client`.
pub fn read_source(client: &Client, source: &Path) -> Result<Shipment> {
    let shown = source.display();
    let failed = |error| Error::io(format_args!("read {shown}"), &error);
    if source.is_dir() {
        return folder_import::read(client, &source.canonicalize().map_err(failed)?);
    }
    let name = source.to_string_lossy();
    if without_note_extension(&name) != name {
        refuse!(InvalidArgument, "{shown} is one note. Copy it into the vault, or import the folder that holds it.");
    }
    json_import::read(client, &std::fs::read(source).map_err(failed)?)
        .map_err(|error| error.kind.because(format!("{shown}: {error}")))
}

/// The same document as `find` gives.
pub fn to_markdown(gathered: &Gathered) -> String {
    let notes =
        gathered.notes.iter().map(|note| NoteView { content: Some(note.text.content().into()), ..note.view.clone() });
    NotePage { notes: notes.collect(), ..NotePage::default() }.to_markdown()
}

/// Whether a path is or would be in a folder, through whatever links lead there.
pub fn is_inside(path: &Path, folder: &Path) -> bool {
    let real = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        let (known, real) = path.ancestors().find_map(|known| Some((known, known.canonicalize().ok()?)))?;
        Some(real.join(path.strip_prefix(known).ok()?))
    };
    real(path).zip(real(folder)).is_some_and(|(path, folder)| path.starts_with(folder))
}
