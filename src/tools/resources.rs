//! The `notes://` resources, which give what the reading tools give.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::output::result;
use crate::error::{Result, refuse};
use crate::spelling::{cut, quoted};
use crate::vault::{Changes, Client, Detail, Find, Paging, Read, Voice};

pub const TEMPLATE: &str = "notes://{id}";
pub const JSON: &str = "application/json";
const MARKDOWN: &str = "text/markdown";

/// A client lists these in a menu. Every other note is reached through [`TEMPLATE`].
const RECENT_NOTES: usize = 50;

pub struct Resource {
    pub uri: String,
    pub name: String,
    pub description: String,
    pub mime_type: &'static str,
}

enum Target {
    All { cursor: Option<String> },
    Schema,
    Guide,
    Note(String),
}

fn target(uri: &str) -> Option<Target> {
    Some(match uri.strip_prefix("notes://")? {
        "all" => Target::All { cursor: None },
        "schema" => Target::Schema,
        "guide" => Target::Guide,
        rest => match rest.strip_prefix("all?cursor=") {
            Some(cursor) => Target::All { cursor: Some(cursor.into()) },
            None => Target::Note(percent_decode_str(rest).decode_utf8_lossy().into()),
        },
    })
}

fn summaries(paging: Paging) -> Find {
    Find { detail: Detail::Summary, paging, ..Find::default() }
}

pub fn list(client: &Client) -> Vec<Resource> {
    const KEPT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    let fixed = [
        (
            "all",
            "All notes",
            "Every note without its content, last modified first. Continues at notes://all?cursor=…",
            JSON,
        ),
        ("schema", "Vocabulary", "The tag dimensions and their values.", JSON),
        ("guide", "Guide", "How to work with these notes.", MARKDOWN),
    ];
    let fixed = fixed.map(|(path, name, description, mime_type)| Resource {
        uri: format!("notes://{path}"),
        name: name.into(),
        description: description.into(),
        mime_type,
    });
    // A vault that cannot be read says why when one of these is.
    let recent =
        client.find_notes(&summaries(Paging { limit: Some(RECENT_NOTES), cursor: None })).unwrap_or_default().notes;
    let recent = recent.into_iter().map(|note| {
        let is_plain = note.id.len() <= 64
            && note.problems.is_empty()
            && matches!(target(&format!("notes://{}", note.id)), Some(Target::Note(_)));
        let uri =
            format!("notes://{}", utf8_percent_encode(if is_plain { &note.id } else { note.path.as_str() }, KEPT));
        Resource {
            uri,
            name: cut(&note.title, 80).into(),
            description: cut(note.path.as_str(), 80).into(),
            mime_type: JSON,
        }
    });
    fixed.into_iter().chain(recent).collect()
}

/// The text and its media type.
pub fn read(client: &Client, uri: &str) -> Result<(String, &'static str)> {
    let text = match target(uri) {
        Some(Target::All { cursor }) => result(client, &client.find_notes(&summaries(Paging { limit: None, cursor }))?),
        Some(Target::Schema) => result(client, &client.tag_schema()?),
        Some(Target::Note(id)) => result(
            client,
            &client
                .clone()
                .within(client.budget().saturating_sub(uri.len()))
                .read_note(&Read { id, ..Read::default() })?,
        ),
        Some(Target::Guide) => {
            let guide = include_str!("guide.md");
            let core = guide.split("\n## Searching").next().filter(|_| client.voice() == Voice::CoreTools);
            return Ok((core.unwrap_or(guide).into(), MARKDOWN));
        }
        None => refuse!(NotFound, "There is no resource {}. A note is notes://ID.", quoted(uri)),
    };
    Ok((text?, JSON))
}

pub fn is_affected(uri: &str, changes: &Changes) -> bool {
    match target(uri) {
        Some(Target::All { .. }) => changes.has_notes() || changes.schema,
        Some(Target::Schema) => changes.schema,
        Some(Target::Note(id)) => changes.touches(&id),
        Some(Target::Guide) | None => false,
    }
}
