//! Merges two versions of any file of a vault, keeping the encoding and the line ends of ours.

use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};

use super::vocabulary::SCHEMA_FILE;
use crate::note::{self, Audience, Source};
use crate::schema::{self, Schema};
use crate::store::Store;
use crate::three_way::{Merged, Sides};

/// `path` is where the file belongs, which tells what kind it is and which vocabulary applies. It is not read.
pub fn merge_file(path: &Path, files: Sides<&[u8]>) -> Merged<Vec<u8>> {
    merge_text(path, files).unwrap_or_else(|| files.merge_lines())
}

/// `None` for bytes in no known encoding.
fn merge_text(path: &Path, files: Sides<&[u8]>) -> Option<Merged<Vec<u8>>> {
    let encoding = |bytes: &[u8]| Encoding::for_bom(bytes).map_or(UTF_8, |(encoding, _)| encoding);
    let sources = files.try_map(|bytes| {
        let text = encoding(bytes).decode_without_bom_handling_and_without_replacement(bytes)?;
        Some(Source::decode(text.into_owned().into(), Audience::Owner)).filter(|source| source.bytes().is_ok())
    })?;
    let texts = sources.map(Source::text);
    let Merged { text, clashes } =
        if path.ends_with(schema::FILE_NAME) { schema::merge(texts) } else { note::merge(texts, &schema_above(path)) };
    let bytes = sources.ours.spliced(&sources.ours.replacement(0..texts.ours.len(), &text)).ok()?;
    let text = match encoding(files.ours) {
        ours if ours == UTF_8 => bytes,
        ours => {
            let order = if ours == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            str::from_utf8(&bytes).ok()?.encode_utf16().flat_map(order).collect()
        }
    };
    Some(Merged { text, clashes })
}

fn schema_above(path: &Path) -> Schema {
    let read = |folder: &Path| Schema::from_bytes(&Store::new(folder.into()).read(&SCHEMA_FILE).ok()?.bytes).ok();
    path.ancestors().skip(1).find_map(read).unwrap_or_else(|| Schema::built_in().clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_way_of_saving_survives() {
        let ways: [fn(&str) -> Vec<u8>; 4] = [
            |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
            |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
            |text| text.chars().map(|c| c as u8).collect(),
        ];
        let folder = tempfile::tempdir().unwrap();
        for saved in ways {
            let file = |key: u8, line: u8| saved(&format!("---\na: {key}\n---\ncafé\n\n{line}\n"));
            let sides = Sides { base: &file(1, 1)[..], ours: &file(2, 1), theirs: &file(1, 2) };
            assert_eq!(merge_file(&folder.path().join("a.md"), sides), Merged { text: file(2, 2), clashes: false });
        }
    }
}
