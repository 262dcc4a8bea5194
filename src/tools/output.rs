//! A result as one block of compact JSON that a client can take.

use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::error::{Error, Kind, Result};
use crate::vault::{Client, escaped_size, fitting, wire_size};

/// 64 KiB for a whole JSON-RPC line, less what goes around the result.
pub const RESULT_BUDGET: usize = (64 << 10) - 1_024;

pub(super) fn result(client: &Client, value: &impl Serialize) -> Result<String> {
    within(client.budget(), value).map_err(|error| Kind::Io.because(format!("Could not write the result: {error}.")))
}

pub fn refusal(error: &Error) -> String {
    let message = fitting(&error.message, RESULT_BUDGET / 2).to_owned();
    json!({"error": Error { message, ..error.clone() }}).to_string()
}

/// Lists and content page themselves. Anything else that is too long is cut here, and marked.
fn within(budget: usize, value: &impl Serialize) -> serde_json::Result<String> {
    let text = serde_json::to_string(value)?;
    if text.len().saturating_mul(2) <= budget || escaped_size(text.as_bytes()) <= budget {
        return Ok(text);
    }
    let mut value = serde_json::to_value(value)?;
    shrink(&mut value, budget.saturating_sub(64));
    value["truncated"] = true.into();
    Ok(value.to_string())
}

fn shrink(value: &mut Json, mut room: usize) {
    if wire_size(value) <= room {
        return;
    }
    let mut fits = |size: usize| {
        room = room.saturating_sub(size + 1);
        room > 2
    };
    match value {
        Json::String(text) => *text = fitting(text, room.saturating_sub(4)).into(),
        Json::Array(items) => items.retain(|item| fits(wire_size(item))),
        Json::Object(fields) if fields.len() > 50 => {
            fields.retain(|key, item| fits(wire_size(key) + 1 + wire_size(item)))
        }
        // Small parts stay whole, and the large ones share what is left.
        Json::Object(fields) => {
            let mut parts: Vec<(usize, &mut Json)> =
                fields.iter_mut().map(|(key, part)| (wire_size(key) + 2, part)).collect();
            parts.sort_by_cached_key(|(_, part)| wire_size(part));
            for (left, (key_size, part)) in (1..=parts.len()).rev().zip(parts) {
                shrink(part, (room / left).saturating_sub(key_size + 2));
                room = room.saturating_sub(key_size + wire_size(part));
            }
        }
        _ => {}
    }
}
