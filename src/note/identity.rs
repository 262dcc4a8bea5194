//! What tells notes and their versions apart. Both hashes are stored in users' files, so neither may change.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::error::{Error, Result, refuse};
use crate::path::VaultPath;
use crate::spelling::quoted;

/// 48 bits of the XXH3 hash of a file's bytes, written as 12 hex digits.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Revision(u64);

impl Revision {
    pub fn of(bytes: &[u8]) -> Revision {
        Revision(xxh3_64(bytes) >> 16)
    }

    pub fn bits(self) -> u64 {
        self.0
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:012x}", self.0)
    }
}

impl FromStr for Revision {
    type Err = Error;

    fn from_str(text: &str) -> Result<Revision> {
        match u64::from_str_radix(text, 16) {
            Ok(bits) if text.len() == 12 => Ok(Revision(bits)),
            _ => refuse!(
                InvalidArgument,
                "{} is not a revision. Copy the 12 characters of a note's revision.",
                quoted(text)
            ),
        }
    }
}

impl Serialize for Revision {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { serializer.collect_str(self) } else { serializer.serialize_u64(self.0) }
    }
}

impl<'de> Deserialize<'de> for Revision {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Revision, D::Error> {
        if deserializer.is_human_readable() {
            compact_str::CompactString::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
        } else {
            u64::deserialize(deserializer).map(Revision)
        }
    }
}

/// The id of a file that stores none. Salt changes only its last eight digits, so that any salted id leads back to
/// its file through [`derived_id_family`].
pub fn derived_id(path: &VaultPath, salt: u32) -> String {
    let path = path.as_str();
    let hash =
        if path.is_ascii() { xxh3_128(path.as_bytes()) } else { xxh3_128(path.nfc().collect::<String>().as_bytes()) };
    let salted = hash ^ u128::from(salt.wrapping_mul(0x9e37_79b1));
    uuid::Builder::from_custom_bytes(salted.to_be_bytes()).into_uuid().to_string()
}

/// The part of a derived id that no salt changes.
pub fn derived_id_family(id: &str) -> Option<&str> {
    id.get(..28).filter(|_| id.len() == 36)
}
