//! `schema.toml`: live changes by hand, and `edit_tag_schema`.

use serde_json::json;

use crate::sandbox::{SCHEMA, Sandbox};
use crate::server::{appending, assert_fits, new_note};

#[test]
fn the_default_applies_until_the_first_change_writes_it() {
    let vault = Sandbox::bare(&[("a.md", "")]);
    let mut server = vault.serve();
    server.check(json!([["get_tag_schema", {}, {"rules": {}, "tag_schema": {
        "category": ["work", "personal", "learning"],
        "type": ["project", "idea", "reference", "todo", "note"],
        "priority": ["active", "soon", "someday", "eventually", "maybe", "not-actionable"],
        "topics": ["mcp", "ai", "coding", "design"],
    }}]]));
    server.ok("edit_tag_schema", json!({"action": "add", "dimension": "topics", "values": "rust"}));
    assert_eq!(vault.read("schema.toml"), SCHEMA.replace(r#""design"]"#, r#""design", "rust"]"#));
}

#[test]
fn dimensions_come_from_the_file_as_it_now_is() {
    let vault = Sandbox::new(&[]);
    let mut server = vault.serve();
    server.refused("create_note", new_note(json!({"project": "moon"})), "invalid_argument");
    vault.write("schema.toml", "[dimensions.project]\nvalues = [\"moon\"]\n[dimensions.tags]\nmultiple = true\n");
    server.check(json!([
        ["create_note", {"title": "T", "content": "C", "project": "moon", "tags": ["anything"]},
            {"tags": {"project": "moon", "tags": ["anything"], "topics": null}}],
        ["create_note", {"title": "T", "content": "C", "project": "mars"}, "invalid_tag"],
        ["create_note", {"title": "T", "content": "C", "category": "work"}, "invalid_argument"],
        ["find_notes_by_tags", {"project": "moon"}, {"total": 1}],
        ["list_tags", {}, {"project": {"moon": 1}, "tags": {"anything": 1}, "category": null}],
        ["update_note", {"id": "T.md", "project": []}, {"tags": {"project": null}}],
    ]));
    assert_fits(
        &server.tools().into(),
        json!({"any": {"name": "create_note",
        "inputSchema": {"properties": {"project": {"description": "~moon"}, "category": null}}}}),
    );
}

#[test]
fn a_broken_schema_stops_only_tag_writes() {
    let good = "[dimensions.project]\nvalues = [\"moon\", \"mars\"]\n";
    let vault = Sandbox::bare(&[("schema.toml", good), ("a.md", "---\nproject: moon\n---\n")]);
    let mut server = vault.serve();
    server.paths();
    for (mistake, cause) in [
        ("required = = true", "3"),
        ("requird = true", "requird"),
        ("[dimensions.title]", "title"),
        ("[dimensions.private]", "private"),
        ("[dimensions.limit]", "limit"),
    ] {
        vault.write("schema.toml", format!("{good}{mistake}\n"));
        server.check(json!([
            ["find_notes_by_tags", {"project": "moon"}, {"total": 1}],
            ["update_note", {"id": "a.md", "project": "mars"}, "invalid_tag", "schema.toml", "3", cause],
            ["edit_note", appending("a.md", "More"), {}],
            ["vault_status", {}, {"problems": {"any": {"path": "schema.toml", "line": 3}}}],
        ]));
    }
    vault.write("schema.toml", good);
    server.check(json!([["update_note", {"id": "a.md", "project": "mars"}, {"changed": ["project"]}]]));
}

#[test]
fn values_are_added_renamed_merged_and_removed() {
    let schema = "# Mine\r\n[dimensions.topics] # Subjects\r\nmultiple = true\r\nvalues = [\"mcp\", \"ai\"] # Few\r\n";
    let vault = Sandbox::bare(&[
        ("schema.toml", schema),
        ("a.md", "---\nid: a\ntopics: [mcp, ai] # Both\n---\nmcp\n"),
        ("b.md", "---\nid: b\ntopics:\n  - mcp\n---\n"),
        ("c.md", "Untagged\n"),
    ]);
    let edit = |action, value, new_value| json!({"action": action, "dimension": "topics", "values": [value], "new_value": new_value});
    let tool = "edit_tag_schema";
    vault.serve().check(json!([
        [tool, edit("add", "rust", ""), {"tag_schema": {"topics": ["mcp", "ai", "rust"]}}],
        [tool, edit("remove", "mcp", ""), "conflict"],
        [tool, edit("rename", "mcp", ""), "invalid_argument", "new_value"],
        [tool, {"action": "add", "dimension": "topisc", "values": ["x"]}, "invalid_argument|invalid_tag|not_found", "topics"],
        [tool, edit("rename", "mcp", "tools"), {"notes_updated": 2, "tag_schema": {"topics": ["tools", "ai", "rust"]}}],
        ["list_tags", {}, {"topics": {"tools": 2, "ai": 1, "mcp": null}}],
        ["note_history", {"id": "a"}, {"versions": {"any": {"action": "retag"}}}],
        [tool, edit("rename", "tools", "ai"), {"notes_updated": 2, "tag_schema": {"topics": ["ai", "rust"]}}],
        [tool, edit("remove", "rust", ""), {"tag_schema": {"topics": ["ai"]}}],
        ["update_note", {"id": "a", "topics": ["rust"]}, "invalid_tag"],
    ]));
    assert_eq!(vault.read("a.md"), "---\nid: a\ntopics: [ai] # Both\n---\nmcp\n");
    assert_eq!(vault.read("b.md"), "---\nid: b\ntopics:\n  - ai\n---\n");
    assert_eq!(vault.read("c.md"), "Untagged\n");
    assert_eq!(vault.read("schema.toml").replace("[ ", "["), schema.replace("\"mcp\", ", ""));
}
