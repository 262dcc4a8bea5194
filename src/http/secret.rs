//! Random secrets, and the digests that are kept in their place.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::error::{Error, Result};

/// 256 random bits, in characters that need no escaping in a header, a cookie, a URL or a shell.
pub(super) fn random() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| Error::io("get random bytes", &std::io::Error::other(error)))?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}

/// SHA-256, in hex. A secret is too long to guess, so a slow hash would add nothing, and the time that it takes to
/// compare two digests tells nothing about a secret.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Digest(String);

impl Digest {
    pub fn of(secret: &str) -> Digest {
        Digest(hex::encode(Sha256::digest(secret)))
    }
}
