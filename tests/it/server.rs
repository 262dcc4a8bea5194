//! Assertions about a running server: patterns over results, tables of calls, and paging.

use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::client::Client;
use crate::sandbox::files_under;

pub struct Server {
    client: Client,
    root: PathBuf,
}

impl Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Server {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}

impl Server {
    pub fn new(client: Client, root: &Path) -> Self {
        Self { client, root: root.to_owned() }
    }

    /// Calls a tool, and checks the size of the reply.
    #[track_caller]
    fn bounded(&mut self, tool: &str, arguments: &Value) -> Result<Value, Value> {
        let reply = self.call(tool, arguments.clone());
        let size = self.last_line.trim_end().len();
        assert!(size <= 64 << 10, "{tool} {}: {size} bytes", brief(arguments));
        reply
    }

    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        match self.bounded(tool, &arguments) {
            Ok(result) => result,
            Err(error) => panic!("{tool} {}: {error}", brief(&arguments)),
        }
    }

    /// Expects a refusal of one of `kinds` (`"a|b"`) that changes no file, and returns its message.
    #[track_caller]
    pub fn refused(&mut self, tool: &str, arguments: Value, kinds: &str) -> String {
        let call = format!("{tool} {}", brief(&arguments));
        let before = files_under(&self.root);
        let error = match self.bounded(tool, &arguments) {
            Ok(result) => panic!("{call} should be {kinds}: {}", brief(&result)),
            Err(error) => error,
        };
        let expected = kinds.split('|').any(|kind| error["kind"] == kind);
        assert!(expected, "{call} should be {kinds}: {error}");
        assert!(files_under(&self.root) == before, "the refused {call} changed files");
        text(&error["message"]).to_owned()
    }

    /// Runs rows of `[tool, arguments, pattern]`, for results (see [`fits`]), and of
    /// `[tool, arguments, kinds, words in the message...]`, for refusals.
    #[track_caller]
    pub fn check(&mut self, table: Value) {
        for row in list(&table) {
            let (tool, arguments) = (text(&row[0]), row[1].clone());
            let call = format!("{tool} {}", brief(&arguments));
            if let Some(kinds) = row[2].as_str() {
                let message = self.refused(tool, arguments, kinds);
                for word in &list(row)[3..] {
                    assert!(message.contains(text(word)), "{call}: no {word} in: {message}");
                }
            } else {
                let result = self.ok(tool, arguments);
                assert!(fits(&result, &row[2]), "{call}\nwant {}\n got {}", row[2], brief(&result));
            }
        }
    }

    #[track_caller]
    pub fn note(&mut self, id: &str) -> Value {
        self.ok("read_note", json!({"id": id}))
    }

    #[track_caller]
    pub fn append(&mut self, id: &str, line: &str) -> Value {
        self.ok("edit_note", appending(id, line))
    }

    /// The list under `key`, over all pages.
    #[track_caller]
    pub fn all(&mut self, tool: &str, mut arguments: Value, key: &str) -> Vec<Value> {
        let mut entries = Vec::new();
        loop {
            let page = self.ok(tool, arguments.clone());
            entries.extend(page[key].as_array().into_iter().flatten().cloned());
            let cursor = &page["next_cursor"];
            if cursor.is_null() {
                return entries;
            }
            assert_ne!(*cursor, arguments["cursor"], "{tool} does not advance");
            arguments["cursor"] = cursor.clone();
        }
    }

    /// The paths of all the notes that a listing or a search gives, in its order.
    #[track_caller]
    pub fn found(&mut self, tool: &str, arguments: Value) -> Vec<String> {
        column(&self.all(tool, arguments, "notes"), "path")
    }

    /// The sorted paths of all notes.
    #[track_caller]
    pub fn paths(&mut self) -> Vec<String> {
        sorted(self.found("find_notes_by_tags", json!({"detail": "summary"})))
    }

    #[track_caller]
    pub fn problems(&mut self) -> Value {
        self.all("vault_status", json!({}), "problems").into()
    }

    pub fn tools(&mut self) -> Vec<Value> {
        list(&self.request("tools/list", json!({})).unwrap()["tools"]).to_vec()
    }
}

/// Whether `value` fits `pattern`. An object asks only about its own keys, and `null` means absent.
/// A list must fit entry by entry, and `{"any": pattern}` asks for one entry that fits. `"~text"`
/// asks for a string that contains the text.
pub fn fits(value: &Value, pattern: &Value) -> bool {
    match (value, pattern) {
        (Value::Array(entries), Value::Object(keys)) => {
            keys.get("any").is_some_and(|wanted| entries.iter().any(|entry| fits(entry, wanted)))
        }
        (Value::Object(_), Value::Object(keys)) => keys.iter().all(|(key, wanted)| fits(&value[key], wanted)),
        (Value::Array(entries), Value::Array(wanted)) => {
            entries.len() == wanted.len() && entries.iter().zip(wanted).all(|(a, b)| fits(a, b))
        }
        (Value::String(whole), Value::String(part)) if part.starts_with('~') => whole.contains(&part[1..]),
        _ => value == pattern,
    }
}

#[track_caller]
pub fn assert_fits(value: &Value, pattern: Value) {
    assert!(fits(value, &pattern), "want {pattern}\n got {}", brief(value));
}

fn brief(value: &Value) -> String {
    value.to_string().chars().take(3000).collect()
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    let Some(text) = value.as_str() else { panic!("not a string: {value}") };
    text
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    let Some(list) = value.as_array() else { panic!("not a list: {value}") };
    list
}

pub fn column(entries: &[Value], key: &str) -> Vec<String> {
    entries.iter().map(|entry| text(&entry[key]).to_owned()).collect()
}

pub fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort();
    names
}

/// `base` with the keys of `more` laid over it.
pub fn with(mut base: Value, more: &Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// Arguments for `create_note`, with the required ones filled in.
pub fn new_note(arguments: Value) -> Value {
    let required = json!({"title": "New", "content": "Text", "category": "work", "type": "note", "priority": "soon"});
    with(required, &arguments)
}

/// Arguments for `edit_note`.
pub fn appending(id: &str, line: &str) -> Value {
    json!({"id": id, "action": "append", "text": line})
}
