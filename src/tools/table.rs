//! Each tool's name, words and parameters. A model reads all of this in every conversation, so each word must earn
//! its place.

use super::parameter::{Need, Parameter, Type, optional, required};
use super::{Effect, Tool, calls};
use crate::schema::{Dimension, Schema};
use crate::spelling::cut;

/// A longer vocabulary is left to `get_tag_schema`.
const MAX_LISTED_BYTES: usize = 400;

pub(super) static TOOLS: [Tool; 15] = [
    Tool {
        name: "get_tag_schema",
        title: "Get the vocabulary",
        description: "The tag dimensions, their allowed values and rules.",
        effect: Effect::Reads,
        is_core: true,
        parameters: |_, _| Vec::new(),
        run: calls::get_tag_schema,
    },
    Tool {
        name: "create_note",
        title: "Create a note",
        description: "Save a new Markdown note. Never overwrites. Link to others as [[Title]].",
        effect: Effect::Adds,
        is_core: true,
        parameters: |schema, _| {
            let first =
                [required("title", Type::Text, ""), required("content", Type::Text, "Markdown, without frontmatter")];
            let rest = [
                optional("folder", Type::Text, ""),
                optional("path", Type::Text, "Exact path ending in .md, instead of folder"),
                optional("properties", Type::Object, "Other frontmatter keys, such as due"),
                optional(
                    "if_exists",
                    Type::Choice(&["keep_both", "append", "error"]),
                    "Default keep_both; append suits journals",
                ),
                model(),
                dry_run(),
            ];
            first.into_iter().chain(schema.dimensions.iter().map(described_tag)).chain(rest).collect()
        },
        run: calls::create_note,
    },
    Tool {
        name: "update_note",
        title: "Update a note",
        description: "Change a note's title, tags or properties, or replace its whole content. Only what you give changes. \
                      A list replaces the old one; [] clears it. A new title also renames the file and mends links.",
        effect: Effect::Changes,
        is_core: true,
        parameters: |schema, _| {
            let first = [
                id(),
                optional("title", Type::Text, ""),
                optional("content", Type::Text, "Replaces all of it; read the note first"),
            ];
            let rest = [
                optional("properties", Type::Object, "Other frontmatter keys; null removes one"),
                model(),
                expected_revision(),
                dry_run(),
            ];
            first
                .into_iter()
                .chain(schema.dimensions.iter().map(|dimension| tag(dimension, dimension.multiple)))
                .chain(rest)
                .collect()
        },
        run: calls::update_note,
    },
    Tool {
        name: "delete_note",
        title: "Delete a note",
        description: "Delete a note. A copy stays in history.",
        effect: Effect::Changes,
        is_core: true,
        parameters: |_, access| {
            let confirm = access
                .confirm_delete
                .then(|| optional("confirm", Type::Text, "Token from the refusal, once the user agrees"));
            [id(), expected_revision(), dry_run()].into_iter().chain(confirm).collect()
        },
        run: calls::delete_note,
    },
    Tool {
        name: "read_note",
        title: "Read a note",
        description: "Read one note, one section of it, or its outline. Long content continues at next_offset.",
        effect: Effect::Reads,
        is_core: true,
        parameters: |_, _| {
            vec![
                name(),
                section(),
                optional("outline", Type::Flag, "Only the headings"),
                optional("offset", Type::Count, ""),
                optional("max_chars", Type::Count, ""),
                optional("revision", Type::Text, "An earlier version"),
            ]
        },
        run: calls::read_note,
    },
    Tool {
        name: "find_notes_by_tags",
        title: "List notes",
        description: "List notes, last modified first. Filters combine with AND, values of one with OR; none lists all notes. \
                      Give detail summary unless you need their whole text.",
        effect: Effect::Reads,
        is_core: true,
        parameters: |schema, _| {
            let rest = [
                optional("sort", Type::Text, "modified, updated, created, title, path or a dimension"),
                optional("detail", Type::Choice(&["full", "summary", "markdown"]), "Default full, with content"),
            ];
            let conditions = "On any frontmatter key or field, e.g. \"due < 2027-02-01\", \"path ~ journal\", \"type missing\", \"broken_links exists\", \"backlinks = 0\". = != < <= > >= ~ exists missing";
            filters(schema, "Editors' free tags: the tags key and #words", conditions)
                .chain(rest)
                .chain([limit(), cursor()])
                .collect()
        },
        run: calls::find_notes_by_tags,
    },
    Tool {
        name: "list_tags",
        title: "Count tags",
        description: "The tags and hashtags in use, with counts.",
        effect: Effect::Reads,
        is_core: true,
        parameters: |_, _| Vec::new(),
        run: calls::list_tags,
    },
    Tool {
        name: "search_notes",
        title: "Search notes",
        description: "Search the text of all notes, best first, with snippets. Takes words, a whole question or \"a phrase\". \
                      Filters as in find_notes_by_tags.",
        effect: Effect::Reads,
        is_core: false,
        parameters: |schema, _| {
            let mode = optional(
                "mode",
                Type::Choice(&["ranked", "literal", "hybrid"]),
                "literal finds exact text, such as \"- [ ]\", and gives its lines. hybrid adds meaning, and is the default if set up",
            );
            [required("query", Type::Text, ""), mode]
                .into_iter()
                .chain(filters(schema, "", ""))
                .chain([limit(), cursor()])
                .collect()
        },
        run: calls::search_notes,
    },
    Tool {
        name: "edit_note",
        title: "Edit a note's text",
        description: "Change part of a note's text: append or prepend lines (to the note or a section), replace old_text, \
                      or replace_section (the text under a heading). Returns the diff.",
        effect: Effect::Changes,
        is_core: false,
        parameters: |_, _| {
            vec![
                required("id", Type::Text, "Id or path; to append or prepend, also a title"),
                required("action", Type::Choice(&["append", "prepend", "replace", "replace_section"]), ""),
                required(
                    "text",
                    Type::Text,
                    "Appended text starts on the next line: begin with \\n for a new paragraph",
                ),
                optional("old_text", Type::Text, "For replace: exact text that occurs once"),
                section(),
                expected_revision(),
                dry_run(),
            ]
        },
        run: calls::edit_note,
    },
    Tool {
        name: "move_note",
        title: "Move a note",
        description: "Move or rename a note's file, and rewrite the links to it.",
        effect: Effect::Changes,
        is_core: false,
        parameters: |_, _| {
            vec![id(), required("to", Type::Text, "A folder, or a path ending in .md"), expected_revision(), dry_run()]
        },
        run: calls::move_note,
    },
    Tool {
        name: "get_links",
        title: "Get a note's links",
        description: "A note's outgoing links (marking broken ones) and backlinks.",
        effect: Effect::Reads,
        is_core: false,
        parameters: |_, _| {
            vec![name(), optional("related", Type::Flag, "Add similar notes that are not linked yet"), cursor()]
        },
        run: calls::get_links,
    },
    Tool {
        name: "note_history",
        title: "List versions",
        description: "A note's versions, newest first. Without id: the vault's recent changes, deletions too.",
        effect: Effect::Reads,
        is_core: false,
        parameters: |_, _| vec![Parameter { need: Need::Optional, ..name() }, limit(), cursor()],
        run: calls::note_history,
    },
    Tool {
        name: "restore_note",
        title: "Restore or undo",
        description: "Undo your last change, move or deletion of a note, or bring back a revision from note_history. An undo is a change too, so a second one redoes.",
        effect: Effect::Changes,
        is_core: false,
        parameters: |_, _| vec![id(), optional("revision", Type::Text, ""), expected_revision(), dry_run()],
        run: calls::restore_note,
    },
    Tool {
        name: "edit_tag_schema",
        title: "Change the vocabulary",
        description: "Add tag values, remove unused ones, or rename values to new_value in every note (merging if it exists). Notes that were merged can only be restored one by one.",
        effect: Effect::Changes,
        is_core: false,
        parameters: |_, _| {
            vec![
                required("action", Type::Choice(&["add", "rename", "remove"]), ""),
                required("dimension", Type::Text, ""),
                required("values", Type::List, ""),
                optional("new_value", Type::Text, ""),
                dry_run(),
            ]
        },
        run: calls::edit_tag_schema,
    },
    Tool {
        name: "vault_status",
        title: "Vault status",
        description: "The number of notes, the folders, and the problems in the files, such as wrong tags. Broken links are not among them.",
        effect: Effect::Reads,
        is_core: false,
        parameters: |_, _| vec![cursor()],
        run: calls::vault_status,
    },
];

fn id() -> Parameter {
    required("id", Type::Text, "Id or path")
}

fn name() -> Parameter {
    required("id", Type::Text, "Id, path or title")
}

fn section() -> Parameter {
    optional("section", Type::Text, "A heading, or Parent > Child")
}

fn model() -> Parameter {
    optional("model", Type::Text, "Your model name, for the log")
}

fn dry_run() -> Parameter {
    optional("dry_run", Type::Flag, "Only show the diff")
}

fn expected_revision() -> Parameter {
    optional("expected_revision", Type::Text, "Revision you last read")
}

fn limit() -> Parameter {
    optional("limit", Type::Count, "")
}

fn cursor() -> Parameter {
    optional("cursor", Type::Text, "next_cursor")
}

fn tag(dimension: &Dimension, declared_as_list: bool) -> Parameter {
    Parameter { name: dimension.name.clone().into(), ..optional("", Type::Tags { declared_as_list }, "") }
}

/// The vocabulary is prose rather than an `enum`, since clients cache schemas and the vocabulary changes.
fn described_tag(dimension: &Dimension) -> Parameter {
    let values = match dimension.values.as_ref().map(|values| values.join(", ")) {
        None => "Any value".into(),
        Some(values) if values.is_empty() || values.len() > MAX_LISTED_BYTES => "Values: see get_tag_schema".into(),
        Some(values) => format!("{} of: {values}", if dimension.multiple { "Any" } else { "One" }),
    };
    let purpose = dimension.description.as_deref().map(|text| format!("{} ", cut(text, 300))).unwrap_or_default();
    let need = if dimension.required { Need::Usual } else { Need::Optional };
    Parameter { need, description: (purpose + &values).into(), ..tag(dimension, dimension.multiple) }
}

fn filters(schema: &Schema, hashtags: &'static str, conditions: &'static str) -> impl Iterator<Item = Parameter> {
    let others = [
        optional("hashtags", Type::List, hashtags),
        optional("folder", Type::Text, ""),
        optional("where", Type::List, conditions),
    ];
    schema.dimensions.iter().map(|dimension| tag(dimension, true)).chain(others)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vault::Access;

    #[test]
    fn no_dimension_can_take_the_name_of_an_argument_beside_it() {
        for tool in &TOOLS {
            let parameters = (tool.parameters)(Schema::built_in(), &Access::default());
            let (tags, others): (Vec<_>, Vec<_>) =
                parameters.iter().partition(|parameter| matches!(parameter.kind, Type::Tags { .. }));
            for other in others.iter().filter(|_| !tags.is_empty()) {
                assert!(Schema::parse(&format!("[dimensions.{}]", other.name)).is_err(), "{}", other.name);
            }
        }
    }
}
