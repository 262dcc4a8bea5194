//! A list that can wait as bytes until somebody looks at it: smaller, and quick to take from the cache.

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

    /// The bytes are this very build's. Any from the cache have passed its checksum.
    fn deref(&self) -> &[T] {
        self.items.get_or_init(|| postcard::from_bytes(&std::mem::take(&mut *self.bytes.lock())).unwrap_or_default())
    }
}

impl<T> Packed<T> {
    fn of(bytes: &[u8]) -> Self {
        Packed { bytes: Mutex::new(bytes.into()), items: OnceLock::new() }
    }

    pub(super) fn is_packed(&self) -> bool {
        self.items.get().is_none()
    }

    fn if_packed<R>(&self, packed: impl FnOnce(&[u8]) -> R) -> Option<R> {
        let bytes = self.bytes.lock();
        (!bytes.is_empty()).then(|| packed(&bytes))
    }
}

impl<T: Serialize> Packed<T> {
    pub(super) fn pack(&mut self) {
        if let Some(bytes) = self.items.get().and_then(|items| postcard::to_stdvec(items).ok()) {
            *self = Packed::of(&bytes);
        }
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
        self.if_packed(Packed::of).unwrap_or_else(|| self.to_vec().into())
    }
}

impl<T: DeserializeOwned + PartialEq> PartialEq for Packed<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: DeserializeOwned + Serialize> Serialize for Packed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let bytes = self.if_packed(<[u8]>::to_vec).map_or_else(|| postcard::to_stdvec(&**self), Ok);
        serializer.serialize_bytes(&bytes.map_err(ser::Error::custom)?)
    }
}

impl<'de, T> Deserialize<'de> for Packed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(Packed::of)
    }
}
