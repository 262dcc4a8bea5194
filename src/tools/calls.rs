//! Each tool's arguments, handed to its operation.

use serde_json::json;

use super::arguments::Arguments;
use super::output::result;
use crate::error::Result;
use crate::vault::{Client, Detail, Edit, Find, NewNote, Read, SchemaEdit, Search, Update};

pub(super) fn get_tag_schema(client: &Client, _: &mut Arguments) -> Result<String> {
    result(client, &client.tag_schema()?)
}

pub(super) fn create_note(client: &Client, given: &mut Arguments) -> Result<String> {
    let new = NewNote {
        title: given.take("title"),
        content: given.take("content"),
        tags: given.tags(),
        folder: given.take("folder"),
        path: given.take("path"),
        properties: given.take("properties"),
        if_exists: given.take("if_exists"),
    };
    result(client, &client.create_note(&new, &given.write_options())?)
}

pub(super) fn update_note(client: &Client, given: &mut Arguments) -> Result<String> {
    let update = Update {
        id: given.take("id"),
        title: given.take("title"),
        content: given.take("content"),
        tags: given.tags(),
        properties: given.take("properties"),
    };
    result(client, &client.update_note(&update, &given.write_options())?)
}

pub(super) fn delete_note(client: &Client, given: &mut Arguments) -> Result<String> {
    result(client, &client.delete_note(&given.take::<String>("id"), &given.write_options())?)
}

pub(super) fn read_note(client: &Client, given: &mut Arguments) -> Result<String> {
    let read = Read {
        id: given.take("id"),
        section: given.take("section"),
        outline: given.take("outline"),
        offset: given.take("offset"),
        max_chars: given.take("max_chars"),
        revision: given.revision("revision")?,
    };
    result(client, &client.read_note(&read)?)
}

pub(super) fn find_notes_by_tags(client: &Client, given: &mut Arguments) -> Result<String> {
    let asked: String = given.take("detail");
    let detail = if asked == "summary" { Detail::Summary } else { Detail::Full };
    let page = client.find_notes(&Find {
        filter: given.filter(),
        sort: given.take("sort"),
        detail,
        paging: given.paging(),
    })?;
    if asked != "markdown" {
        return result(client, &page);
    }
    let mut document = json!({"markdown": page.to_markdown(), "total": page.total});
    for (key, value) in [("next_cursor", page.next_cursor), ("notice", page.notice)] {
        value.into_iter().for_each(|value| document[key] = value.into());
    }
    result(client, &document)
}

pub(super) fn list_tags(client: &Client, _: &mut Arguments) -> Result<String> {
    result(client, &client.tag_counts()?)
}

pub(super) fn search_notes(client: &Client, given: &mut Arguments) -> Result<String> {
    let search =
        Search { query: given.take("query"), mode: given.take("mode"), filter: given.filter(), paging: given.paging() };
    result(client, &client.search_notes(&search)?)
}

pub(super) fn edit_note(client: &Client, given: &mut Arguments) -> Result<String> {
    let edit = Edit {
        id: given.take("id"),
        action: given.take("action"),
        text: given.take("text"),
        old_text: given.take("old_text"),
        section: given.take("section"),
    };
    result(client, &client.edit_note(&edit, &given.write_options())?)
}

pub(super) fn move_note(client: &Client, given: &mut Arguments) -> Result<String> {
    result(client, &client.move_note(&given.take::<String>("id"), &given.take::<String>("to"), &given.write_options())?)
}

pub(super) fn get_links(client: &Client, given: &mut Arguments) -> Result<String> {
    result(client, &client.links(&given.take::<String>("id"), given.take("related"), given.paging().cursor.as_deref())?)
}

pub(super) fn note_history(client: &Client, given: &mut Arguments) -> Result<String> {
    result(client, &client.history(given.take::<Option<String>>("id").as_deref(), &given.paging())?)
}

pub(super) fn restore_note(client: &Client, given: &mut Arguments) -> Result<String> {
    result(
        client,
        &client.restore_note(&given.take::<String>("id"), given.revision("revision")?, &given.write_options())?,
    )
}

pub(super) fn edit_tag_schema(client: &Client, given: &mut Arguments) -> Result<String> {
    let edit = SchemaEdit {
        action: given.take("action"),
        dimension: given.take("dimension"),
        values: given.take("values"),
        new_value: given.take("new_value"),
    };
    result(client, &client.edit_tag_schema(&edit, &given.write_options())?)
}

pub(super) fn vault_status(client: &Client, given: &mut Arguments) -> Result<String> {
    result(client, &client.status(given.paging().cursor.as_deref())?)
}
