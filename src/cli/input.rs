//! Text and properties, as they come from arguments and standard input.

use std::io::{self, IsTerminal, Read};

use serde_json::{Map, Value as Json};

use super::terminal;
use crate::error::{Error, Result, refuse};
use crate::note::MAX_NOTE_BYTES;

/// The argument itself, or for `-` all of standard input.
pub(super) fn text(argument: &str) -> Result<String> {
    if argument != "-" {
        return Ok(argument.into());
    }
    if io::stdin().is_terminal() {
        let key = if cfg!(windows) { "Ctrl-Z and Enter" } else { "Ctrl-D" };
        terminal::remark(format!("Type the text, then press {key} on a line of its own."));
    }
    let mut bytes = Vec::new();
    let read = io::stdin().take(MAX_NOTE_BYTES as u64 + 1).read_to_end(&mut bytes);
    if read.map_err(|error| Error::io("read standard input", &error))? > MAX_NOTE_BYTES {
        refuse!(TooLarge, "Standard input is over 16 MiB. Split it into several notes.");
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => refuse!(InvalidArgument, "Standard input is not UTF-8. Convert it first, for example with iconv."),
    }
}

pub(super) fn properties(assignments: Vec<(String, String)>) -> Map<String, Json> {
    assignments.into_iter().map(|(key, typed)| (key, value(typed))).collect()
}

/// JSON is taken as such, but only where that loses nothing that was typed: `1.10` stays text.
fn value(typed: String) -> Json {
    match serde_json::from_str(&typed) {
        Ok(Json::Number(number)) if number.to_string() == typed => number.into(),
        Ok(value @ (Json::Bool(_) | Json::String(_) | Json::Object(_))) => value,
        Ok(list @ Json::Array(_)) if !typed.starts_with("[[") => list,
        _ => typed.into(),
    }
}

/// `- buy milk` is text, but a mistyped `--dry-run` is not.
pub(super) fn not_a_flag(typed: &str) -> Result<String, &'static str> {
    if typed.starts_with('-') && typed.trim_start_matches('-').starts_with(|c: char| c.is_ascii_alphabetic()) {
        return Err("there is no such flag. To give it as text, put a space before it");
    }
    Ok(typed.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_property_keeps_what_was_typed() {
        for (typed, expected) in [
            ("5", json!(5)),
            ("true", json!(true)),
            (r#"["a", "b"]"#, json!(["a", "b"])),
            (r#""5""#, json!("5")),
            ("1.10", json!("1.10")),
            ("007", json!("007")),
            ("null", json!("null")),
            ("[[2027]]", json!("[[2027]]")),
            ("123456789012345678901234567890", json!("123456789012345678901234567890")),
        ] {
            assert_eq!(super::value(typed.into()), expected, "{typed}");
        }
    }
}
