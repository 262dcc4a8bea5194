//! A list that stays as the bytes from the cache until somebody looks at it. Most commands look at few notes.

use std::ops::Deref;
use std::sync::OnceLock;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

#[derive(Debug)]
pub struct Packed<T> {
    /// Empty once they are unpacked.
    bytes: Mutex<Box<[u8]>>,
    items: OnceLock<Box<[T]>>,
}

impl<T: DeserializeOwned> Deref for Packed<T> {
    type Target = [T];

    /// The bytes are this very build's, and have passed the cache's checksum.
    fn deref(&self) -> &[T] {
        self.items.get_or_init(|| postcard::from_bytes(&std::mem::take(&mut *self.bytes.lock())).unwrap_or_default())
    }
}

impl<T> From<Vec<T>> for Packed<T> {
    fn from(items: Vec<T>) -> Self {
        Packed { bytes: Mutex::default(), items: items.into_boxed_slice().into() }
    }
}

impl<T> Default for Packed<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T: DeserializeOwned + Clone> Clone for Packed<T> {
    fn clone(&self) -> Self {
        self.to_vec().into()
    }
}

impl<T: DeserializeOwned + PartialEq> PartialEq for Packed<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: DeserializeOwned + Serialize> Serialize for Packed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&postcard::to_stdvec(&**self).map_err(ser::Error::custom)?)
    }
}

impl<'de, T> Deserialize<'de> for Packed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Packed { bytes: Mutex::new(<&[u8]>::deserialize(deserializer)?.into()), items: OnceLock::new() })
    }
}
