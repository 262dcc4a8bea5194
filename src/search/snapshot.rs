//! The index as one immutable file.
//!
//! A snapshot is a version line, the layers, and a checksum of both. Numbers are little-endian,
//! and every list begins with its length. The checksum guards against damage, not forgery.

use std::io::{self, Write};

use tantivy::directory::OwnedBytes;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::TextIndex;
use super::files::Files;
use super::layer::Layer;

/// Raise this with any change to the layout, the tokens or the fingerprints.
const FORMAT: u32 = 1;
const CHECKSUM_BYTES: usize = 16;

impl TextIndex {
    /// Writes every layer as it is. Call [`Self::purge`] first if dead text must not be in it.
    pub fn write_snapshot(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut writer = Writer { out, checksum: Xxh3::new() };
        writer.bytes(version().as_bytes())?;
        writer.length(self.layers.len())?;
        for layer in &self.layers {
            let keys = layer.keys.iter().flat_map(|key| key.to_le_bytes());
            writer.bytes(&keys.collect::<Vec<_>>())?;
            let names = layer.names.iter().flat_map(|(name, _)| name.to_le_bytes());
            writer.bytes(&names.collect::<Vec<_>>())?;
            let docs = layer.names.iter().flat_map(|(_, doc)| doc.to_le_bytes());
            writer.bytes(&docs.collect::<Vec<_>>())?;
            writer.length(layer.files.0.len())?;
            for (name, bytes) in &layer.files.0 {
                writer.bytes(name.as_bytes())?;
                writer.bytes(bytes)?;
            }
        }
        writer.out.write_all(&writer.checksum.digest128().to_le_bytes())
    }

    /// Opens a snapshot without copying its text. No slot is live until [`Self::update`] adopts it.
    pub fn from_snapshot(bytes: OwnedBytes) -> io::Result<Self> {
        let length = bytes.len().checked_sub(CHECKSUM_BYTES).ok_or_else(unusable)?;
        let (content, checksum) = bytes.split(length);
        let mut reader = Reader(content.clone());
        if reader.bytes()?.as_slice() != version().as_bytes() || checksum.as_slice() != xxh3_128(&content).to_le_bytes()
        {
            return Err(unusable());
        }
        let layers: io::Result<_> = (0..reader.length()?).map(|_| reader.layer()).collect();
        Ok(Self::with_layers(layers?))
    }
}

fn version() -> String {
    format!("notefold {} search {FORMAT}, {}", env!("CARGO_PKG_VERSION"), tantivy::version_string())
}

fn unusable() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "the search cache is damaged or of another version")
}

struct Writer<'a> {
    out: &'a mut dyn Write,
    checksum: Xxh3,
}

impl Writer<'_> {
    fn raw(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.checksum.update(bytes);
        self.out.write_all(bytes)
    }

    fn length(&mut self, length: usize) -> io::Result<()> {
        self.raw(&(length as u64).to_le_bytes())
    }

    fn bytes(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.length(bytes.len())?;
        self.raw(bytes)
    }
}

struct Reader(OwnedBytes);

impl Reader {
    fn raw(&mut self, length: usize) -> io::Result<OwnedBytes> {
        if length > self.0.len() {
            return Err(unusable());
        }
        let taken = self.0.slice(0..length);
        self.0.advance(length);
        Ok(taken)
    }

    fn length(&mut self) -> io::Result<usize> {
        usize::try_from(self.raw(8)?.read_u64()).map_err(|_| unusable())
    }

    fn bytes(&mut self) -> io::Result<OwnedBytes> {
        let length = self.length()?;
        self.raw(length)
    }

    fn numbers<T, const N: usize>(&mut self, read: impl Fn([u8; N]) -> T) -> io::Result<Vec<T>> {
        Ok(self.bytes()?.as_chunks().0.iter().copied().map(read).collect())
    }

    fn layer(&mut self) -> io::Result<Layer> {
        let keys = self.numbers(u128::from_le_bytes)?;
        let names = self.numbers(u64::from_le_bytes)?;
        let docs = self.numbers(u32::from_le_bytes)?;
        let mut files = Files::default();
        for _ in 0..self.length()? {
            let name = String::from_utf8_lossy(&self.bytes()?).into_owned();
            files.0.insert(name, self.bytes()?);
        }
        Layer::open(files, keys, names.into_iter().zip(docs).collect()).map_err(io::Error::other)
    }
}
