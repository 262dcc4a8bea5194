//! A client cannot erase text that it never saw.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::server::{appending, new_note, with};

fn replacing(content: &str, revision: &Value) -> Value {
    json!({"id": "a.md", "content": content, "expected_revision": revision})
}

#[test]
fn a_wrong_revision_stops_every_write() {
    let vault = Sandbox::new(&[("a.md", "One\n")]);
    let mut server = vault.serve();
    let old = server.note("a.md")["revision"].take();
    server.append("a.md", "Two");
    let stale = |arguments| with(json!({"id": "a.md", "expected_revision": old}), &arguments);
    server.check(json!([
        ["update_note", stale(json!({"priority": "soon"})), "conflict"],
        ["edit_note", stale(appending("a.md", "x")), "conflict"],
        ["move_note", stale(json!({"to": "b.md"})), "conflict"],
        ["restore_note", stale(json!({"revision": old})), "conflict"],
        ["delete_note", stale(json!({})), "conflict"],
    ]));
}

#[test]
fn a_hand_edit_is_safe_until_its_revision_is_given() {
    let vault = Sandbox::new(&[("a.md", "# H\nOne\n")]);
    let mut server = vault.serve();
    server.note("a.md");
    vault.write("a.md", "# H\nBy hand\n");
    let section = json!({"id": "a.md", "action": "replace_section", "section": "H", "text": "x"});
    server.check(json!([
        ["update_note", replacing("x", &Value::Null), "conflict", "read_note"],
        ["edit_note", section, "conflict"],
    ]));
    let current = server.note("a.md")["revision"].take();
    server.check(json!([
        // Another chat on this connection may still hold the first text.
        ["update_note", replacing("x", &Value::Null), "conflict"],
        ["update_note", replacing("x", &current), {"content": "x"}],
        ["update_note", replacing("y", &Value::Null), {"content": "y"}],
    ]));
}

#[test]
fn part_of_a_text_is_not_enough() {
    for part in [json!({"max_chars": 5}), json!({"offset": 5}), json!({"section": "A"})] {
        let vault = Sandbox::new(&[("a.md", "# A\nOne\n# B\nTwo\n")]);
        let mut server = vault.serve();
        let revision = server.ok("read_note", with(json!({"id": "a.md"}), &part))["revision"].take();
        server.check(json!([
            ["update_note", replacing("x", &Value::Null), "conflict"],
            ["update_note", replacing("x", &revision), "conflict"],
            ["read_note", {"id": "a.md", "max_chars": 8}, {"next_offset": 8}],
            ["read_note", {"id": "a.md", "offset": 8}, {"next_offset": null}],
            ["update_note", replacing("x", &Value::Null), {"content": "x"}],
        ]));
    }
}

#[test]
fn the_first_page_of_a_long_note_is_not_enough() {
    let vault = Sandbox::new(&[("a.md", &"A line of text.\n".repeat(10_000))]);
    let mut server = vault.serve();
    let page = server.note("a.md");
    server.refused("update_note", replacing("x", &page["revision"]), "conflict");
}

#[test]
fn a_section_that_was_read_can_be_replaced() {
    Sandbox::new(&[("a.md", "# A\nOne\n# B\nTwo\n")]).serve().check(json!([
        ["read_note", {"id": "a.md", "section": "A"}, {"content": "One"}],
        ["edit_note", {"id": "a.md", "action": "replace_section", "section": "B", "text": "x"}, "conflict"],
        ["edit_note", {"id": "a.md", "action": "replace_section", "section": "A", "text": "x"}, {"diff": "~+x"}],
    ]));
}

#[test]
fn a_full_listing_shows_the_text_and_a_summary_does_not() {
    Sandbox::new(&[("a.md", "One\n")]).serve().check(json!([
        ["find_notes_by_tags", {"detail": "summary"}, {"total": 1}],
        ["update_note", replacing("x", &Value::Null), "conflict"],
        ["find_notes_by_tags", {}, {"total": 1}],
        ["update_note", replacing("x", &Value::Null), {"content": "x"}],
    ]));
}

#[test]
fn a_client_that_was_shown_nothing() {
    let vault = Sandbox::new(&[("a.md", "By hand\n"), ("empty.md", ""), ("mixed.md", "By hand\n")]);
    let mut other = vault.serve();
    other.ok("create_note", new_note(json!({"path": "ours.md"})));
    other.append("ours.md", "More");
    other.append("mixed.md", "More");
    other.ok("create_note", new_note(json!({"path": "touched.md"})));
    vault.write("touched.md", vault.read("touched.md") + "By hand\n");
    let revision = other.note("a.md")["revision"].take();
    vault.serve().check(json!([
        ["update_note", {"id": "empty.md", "content": "x"}, {"content": "x"}],
        ["update_note", {"id": "ours.md", "content": "x"}, {"content": "x"}],
        ["update_note", {"id": "mixed.md", "content": "x"}, "conflict"],
        ["update_note", {"id": "touched.md", "content": "x"}, "conflict"],
        ["update_note", replacing("x", &Value::Null), "conflict"],
        ["update_note", replacing("x", &revision), {"content": "x"}],
    ]));
}

#[test]
fn small_changes_apply_to_the_file_as_it_now_is() {
    let vault = Sandbox::new(&[("a.md", "One\n")]);
    let mut server = vault.serve();
    server.note("a.md");
    vault.write("a.md", "One\nBy hand\n");
    server.check(json!([
        ["edit_note", appending("a.md", "Last"), {}],
        ["edit_note", {"id": "a.md", "action": "replace", "old_text": "One", "text": "First"}, {}],
        ["update_note", {"id": "a.md", "priority": "soon"}, {"content": "First\nBy hand\nLast"}],
    ]));
}
