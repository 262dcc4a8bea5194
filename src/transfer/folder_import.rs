//! Reads a folder of Markdown as a vault would, so that its notes can be copied byte for byte.

use std::path::Path;

use rayon::prelude::*;

use super::is_inside;
use crate::error::{Result, refuse};
use crate::note::{Audience, Note, Tags};
use crate::store::Payload;
use crate::vault::{Access, Arrival, Client, Find, Offer, OfferedDimension, Options, Remark, Shipment, Vault, Voice};

/// `root` must be absolute.
pub(super) fn read(client: &Client, root: &Path) -> Result<Shipment> {
    let vault = client.vault().root();
    if is_inside(root, vault) || is_inside(vault, root) {
        refuse!(
            InvalidArgument,
            "Of {} and the vault {}, one holds the other. Move the notes to import to a folder of their own.",
            root.display(),
            vault.display()
        );
    }
    let source = Vault::open(Options { root: root.into(), audience: Audience::Owner, watch: false });
    let reader = Client::new(source, Access { read_only: true, ..Access::default() }, Voice::Commands);
    let gathered = reader.gather(&Find { sort: Some("path".into()), ..Find::default() })?;
    if gathered.notes.is_empty() && gathered.unread.is_empty() {
        refuse!(NotFound, "{} has no Markdown files (*.md or *.markdown).", root.display());
    }
    let notes = gathered.notes.into_par_iter().map(|whole| Arrival {
        label: whole.view.path.to_string(),
        payload: Payload::Copy(whole.view.path.on_disk(root)),
        path: whole.view.path,
        note: Note::parse(whole.bytes, Audience::Owner),
    });
    let notes: Vec<Arrival> = notes.collect();
    let own = gathered.schema.dimensions.iter().filter(|_| gathered.has_own_schema).map(OfferedDimension::like);
    let mut vocabulary = Offer { dimensions: own.collect(), is_whole: gathered.has_own_schema };
    let schema = client.schema_with(&vocabulary)?;
    let mut used: Vec<_> =
        schema.names().map(|name| OfferedDimension { name: name.into(), ..OfferedDimension::default() }).collect();
    // Assistants read the vocabulary.
    for arrival in notes.iter().filter(|arrival| !arrival.note.is_private) {
        Tags::read(&arrival.note.meta, &schema).iter().for_each(|(place, value)| used[place].values.push(value.into()));
    }
    vocabulary.dimensions.extend(used);
    let is_folder = |stray: &Remark| root.join(&stray.about).symlink_metadata().is_ok_and(|facts| facts.is_dir());
    let (unlisted, remarks): (Vec<_>, Vec<_>) = gathered.strays.into_iter().partition(is_folder);
    Ok(Shipment {
        notes,
        attachments: gathered.attachments.into_iter().map(|path| (path.clone(), path.on_disk(root))).collect(),
        vocabulary,
        left_out: [gathered.unread, unlisted].concat(),
        remarks,
    })
}
