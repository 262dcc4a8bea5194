//! Parsed notes as bytes for the cache, in parts that are checked and decoded on all cores.

use std::io::{self, Read, Write};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Parsed;

const NOTES_PER_PART: usize = 128;
const USUAL_PART_BYTES: u64 = 1 << 20;

/// Only a build with the same `version` can read what this writes.
pub fn write_snapshot(notes: &[&Parsed], version: u64, out: &mut dyn Write) -> io::Result<()> {
    for part in notes.chunks(NOTES_PER_PART) {
        let bytes = postcard::to_stdvec(part).map_err(io::Error::other)?;
        out.write_all(&(bytes.len() as u64).to_le_bytes())?;
        out.write_all(&xxh3_64_with_seed(&bytes, version).to_le_bytes())?;
        out.write_all(&bytes)?;
    }
    Ok(())
}

/// The notes in the parts that are whole, in order. Those in any other part are simply read from their files again.
pub fn read_snapshot<T: Send>(mut source: impl Read + Send, version: u64, each: impl Fn(Parsed) -> T + Sync) -> Vec<T> {
    let parts = std::iter::from_fn(|| {
        let mut frame = [[0; 8]; 2];
        source.read_exact(frame.as_flattened_mut()).ok()?;
        let [length, checksum] = frame.map(u64::from_le_bytes);
        // A damaged length must not be able to ask for more memory than the file has bytes.
        let mut part = Vec::with_capacity(length.min(USUAL_PART_BYTES) as usize);
        (source.by_ref().take(length).read_to_end(&mut part).ok()? > 0).then_some((checksum, part))
    });
    let decode = |(checksum, part): (u64, Vec<u8>)| {
        let is_whole = xxh3_64_with_seed(&part, version) == checksum;
        let notes = is_whole.then(|| postcard::from_bytes::<Vec<Parsed>>(&part).ok()).flatten();
        notes.into_iter().flatten().map(&each).collect::<Vec<T>>()
    };
    let mut decoded: Vec<_> = parts.enumerate().par_bridge().map(|(place, part)| (place, decode(part))).collect();
    decoded.sort_unstable_by_key(|(place, _)| *place);
    decoded.into_iter().flat_map(|(_, notes)| notes).collect()
}
