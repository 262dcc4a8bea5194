//! Parsed notes as bytes for the cache, in parts that are checked and decoded on all cores.

use std::io::{self, Write};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Parsed;

const NOTES_PER_PART: usize = 512;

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

/// The notes in the parts that are whole. Those in any other part are simply read from their files again.
pub fn read_snapshot(mut bytes: &[u8], version: u64) -> impl ParallelIterator<Item = Parsed> {
    let parts = std::iter::from_fn(|| {
        let (length, rest) = bytes.split_first_chunk()?;
        let (checksum, rest) = rest.split_first_chunk()?;
        let part;
        (part, bytes) =
            rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok().filter(|&length| length > 0)?)?;
        Some((u64::from_le_bytes(*checksum), part))
    });
    let whole = parts
        .collect::<Vec<_>>()
        .into_par_iter()
        .filter(move |(checksum, part)| xxh3_64_with_seed(part, version) == *checksum);
    whole.flat_map_iter(|(_, part)| postcard::from_bytes::<Vec<Parsed>>(part).unwrap_or_default())
}
