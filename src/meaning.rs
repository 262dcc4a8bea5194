//! Search by meaning: a sentence-embedding model, the vectors of notes, and their fusion with keyword scores.
//!
//! Text enters only as a [`PublicNote`], which cannot be made from anything private. Only [`hub`] uses the network.

mod bert;
mod fusion;
pub mod hub;
mod model;
mod passages;
mod records;
mod setting;
mod vectors;
mod weights;

pub use fusion::{Closeness, found_by_meaning, fuse, is_verbatim};
pub use model::{Model, Pace};
pub use passages::{Passage, PublicNote};
pub use setting::{Setting, Switch};
pub use vectors::{Key, Vectors, VectorsWriter, note_key};

pub const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

fn invalid(cause: impl ToString) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidData, cause.to_string())
}
