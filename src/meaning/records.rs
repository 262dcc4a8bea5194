//! The format of the vector file: a header, then records that each carry their length and a checksum.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Key, invalid};

/// Its last byte goes up whenever the format or the cutting of passages changes.
const MAGIC: [u8; 8] = *b"nfvects2";
pub const HEADER_BYTES: u64 = 32;
const FRAME_BYTES: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Header {
    /// The fingerprint of the model.
    pub model: u64,
    /// New each time the file is rewritten. Until then it only grows.
    pub generation: u128,
}

#[derive(Serialize, Deserialize)]
pub enum Record<'a> {
    /// `values` are signed bytes, which times `scale` give a unit vector.
    Vector { key: Key, scale: f32, values: &'a [u8] },
    /// Follows the vectors that it names.
    Note { key: Key, passages: Vec<Placed> },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Placed {
    /// How many vectors come before this passage's in the file.
    pub row: u32,
    pub line: u32,
}

impl Header {
    pub fn read(file: &mut impl Read) -> io::Result<Header> {
        let (mut magic, mut model, mut generation) = ([0; 8], [0; 8], [0; 16]);
        [&mut magic[..], &mut model, &mut generation].into_iter().try_for_each(|part| file.read_exact(part))?;
        let header = Header { model: u64::from_le_bytes(model), generation: u128::from_le_bytes(generation) };
        if magic == MAGIC { Ok(header) } else { Err(invalid("not a vector file of this version")) }
    }

    pub fn write(self, file: &mut impl Write) -> io::Result<()> {
        file.write_all(&[&MAGIC[..], &self.model.to_le_bytes(), &self.generation.to_le_bytes()].concat())
    }
}

impl<'a> Record<'a> {
    /// With the bytes that it took. Fails with `UnexpectedEof` for one that is not all there.
    pub fn read(file: &mut impl Read, buffer: &'a mut Vec<u8>) -> io::Result<(Record<'a>, u64)> {
        let mut frame = [[0; 4]; 2];
        file.read_exact(frame.as_flattened_mut())?;
        let [length, checksum] = frame.map(u32::from_le_bytes);
        buffer.clear();
        if file.take(length.into()).read_to_end(buffer)? < length as usize {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if xxh3_64(buffer) as u32 != checksum {
            return Err(invalid("a wrong checksum"));
        }
        Ok((postcard::from_bytes(buffer).map_err(invalid)?, FRAME_BYTES + u64::from(length)))
    }

    pub fn write(&self, file: &mut impl Write) -> io::Result<()> {
        let bytes = postcard::to_stdvec(self).map_err(invalid)?;
        file.write_all([bytes.len() as u32, xxh3_64(&bytes) as u32].map(u32::to_le_bytes).as_flattened())?;
        file.write_all(&bytes)
    }
}
