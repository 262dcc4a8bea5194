//! Fits results into what a client can take, and marks where the next page starts.

use std::io;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Kind, Result, refuse};

pub const MAX_LIMIT: usize = 1_000;

/// What a page needs besides its items: its other keys and a cursor.
const FRAME: usize = 3_000;

/// With more room than this, nothing needs measuring.
const UNBOUNDED: usize = usize::MAX / 4;

#[derive(Debug, Clone, Default)]
pub struct Paging {
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

impl Paging {
    pub(super) fn limit_or(&self, default: usize) -> Result<usize> {
        match self.limit {
            Some(limit) if !(1..=MAX_LIMIT).contains(&limit) => {
                refuse!(InvalidArgument, "limit must be from 1 to {MAX_LIMIT}.")
            }
            limit => Ok(limit.unwrap_or(default)),
        }
    }
}

/// A cursor holds the key of the last item given, so that writes between pages neither repeat nor skip one.
pub(super) fn write_cursor(list: &str, key: &impl Serialize) -> String {
    URL_SAFE_NO_PAD.encode(serde_json::to_vec(&(list, key)).unwrap_or_default())
}

pub(super) fn read_cursor<T: DeserializeOwned>(list: &str, cursor: Option<&str>) -> Result<Option<T>> {
    let Some(cursor) = cursor else { return Ok(None) };
    let decoded =
        URL_SAFE_NO_PAD.decode(cursor.trim()).ok().and_then(|bytes| serde_json::from_slice::<(String, T)>(&bytes).ok());
    let key = decoded.filter(|(name, _)| name == list).map(|(_, key)| Some(key));
    key.ok_or_else(|| {
        Kind::InvalidArgument.because(
            "That cursor is not from this list. Pass next_cursor with the same arguments, or leave cursor out.",
        )
    })
}

/// The bytes that a value takes as JSON text inside a JSON string, which is how a tool's result travels.
pub fn wire_size(value: &(impl Serialize + ?Sized)) -> usize {
    struct Counter(usize);
    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += escaped_size(bytes);
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map_or(usize::MAX, |()| counter.0)
}

/// As [`wire_size`], for what is JSON text already.
pub fn escaped_size(json: &[u8]) -> usize {
    json.len() + json.iter().filter(|byte| matches!(byte, b'"' | b'\\')).count()
}

/// The longest start of `text` that adds at most `room` to a [`wire_size`].
pub fn fitting(text: &str, room: usize) -> &str {
    if text.len().saturating_mul(7) <= room {
        return text;
    }
    let mut used = 0;
    let end = text.bytes().position(|byte| {
        used += match byte {
            b'"' | b'\\' => 4,
            b'\n' | b'\t' | b'\r' | 0x08 | 0x0c => 3,
            ..0x20 => 7,
            _ => 1,
        };
        used > room
    });
    &text[..text.floor_char_boundary(end.unwrap_or(text.len()))]
}

/// What is left of a page.
pub(super) struct Room {
    left: usize,
    is_empty: bool,
}

impl Room {
    pub fn new(budget: usize) -> Room {
        Room { left: budget.saturating_sub(FRAME), is_empty: true }
    }

    pub fn left(&self) -> usize {
        self.left
    }

    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// A page always takes its first item, so that paging always gets somewhere.
    pub fn admits(&mut self, item: &impl Serialize) -> bool {
        let size = if self.left > UNBOUNDED { 0 } else { wire_size(item) + 1 };
        let fits = size <= self.left || self.is_empty;
        if fits {
            (self.left, self.is_empty) = (self.left.saturating_sub(size), false);
        }
        fits
    }

    /// Takes items while they fit, and gives the key of the last one if any are left.
    pub fn fill<K, T: Serialize>(&mut self, items: impl Iterator<Item = (K, T)>, limit: usize) -> (Vec<T>, Option<K>) {
        let (mut page, mut last) = (Vec::new(), None);
        for (key, item) in items {
            if page.len() == limit || !self.admits(&item) {
                return (page, last);
            }
            page.push(item);
            last = Some(key);
        }
        (page, None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fitted_text_takes_what_was_counted() {
        let text: String = (0..=0x80).filter_map(char::from_u32).chain("é🌱".chars()).collect();
        for room in 0..400 {
            let fitted = fitting(&text, room);
            let on_the_wire = serde_json::to_string(&serde_json::to_string(fitted).unwrap()).unwrap().len() - 2;
            assert_eq!(wire_size(fitted), on_the_wire);
            assert!(on_the_wire <= room + 4 && (fitted == text || on_the_wire + 7 > room + 4));
        }
    }
}
