//! `update_note` and `delete_note`, and what all writes share: ids, modes and dry runs.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::server::{appending, list, new_note, text, with};

/// Runs rows of `[frontmatter, arguments, frontmatter after]`, with LF and with a BOM and CRLF.
#[track_caller]
fn check(table: Value) {
    let vault = Sandbox::new(&[]);
    let mut server = vault.serve();
    for row in list(&table) {
        for (bom, line_end) in [("", "\n"), ("\u{feff}", "\r\n")] {
            let file = |block| format!("{bom}---\nid: a\n{}\n---\nBody  \n\n", text(block)).replace('\n', line_end);
            vault.write("a.md", file(&row[0]));
            server.ok("update_note", with(json!({"id": "a"}), &row[1]));
            assert_eq!(vault.read("a.md"), file(&row[2]), "{}", row[1]);
        }
    }
}

#[test]
fn only_the_bytes_asked_for_change() {
    let topics = json!({"topics": ["mcp", "ai"]});
    check(json!([
        ["due: 2025-04-01 # firm\n\npriority: soon  # why\nq: 'a'\nr: \"b\"", {"priority": "active"},
         "due: 2025-04-01 # firm\n\npriority: active  # why\nq: 'a'\nr: \"b\""],
        ["topics: [mcp]", topics, "topics: [mcp, ai]"],
        ["topics:\n    - mcp\nx: 1", topics, "topics:\n    - mcp\n    - ai\nx: 1"],
        ["topics:\n- mcp", topics, "topics:\n- mcp\n- ai"],
        ["tags:\n  category: work\n  topics: [mcp]", {"category": "personal", "topics": ["mcp", "ai"]},
         "tags:\n  category: personal\n  topics: [mcp, ai]"],
        ["Category: work", {"category": "personal"}, "Category: personal"],
        ["category: wrok\npriority: soon", {"priority": "maybe"}, "category: wrok\npriority: maybe"],
        ["topics: [odd]", {"topics": ["odd", "ai"]}, "topics: [odd, ai]"],
        ["x: 1\nstatus: open\ny: 2", {"properties": {"status": "done", "x": null}}, "status: done\ny: 2"],
        ["priority: soon", {"priority": "active", "content": "", "title": null}, "priority: active"],
    ]));
}

#[test]
fn updated_keeps_its_form() {
    let vault = Sandbox::new(&[]);
    let mut server = vault.serve();
    let shape = |line: &str| line.replace(|c: char| c.is_ascii_digit(), "0");
    for old in ["2020-01-01T00:00:00Z", "2020-01-01", "2020-01-01 09:30", "1577836800000"] {
        let file = |priority, time| format!("---\nid: a\npriority: {priority}\nupdated: {time}\n---\n");
        vault.write("a.md", file("soon", old));
        server.ok("update_note", json!({"id": "a", "priority": "maybe"}));
        let after = vault.read("a.md");
        assert_ne!(after, file("maybe", old));
        assert_eq!(shape(&after), shape(&file("maybe", old)));
    }
}

#[test]
fn an_update_changes_what_is_given() {
    let vault = Sandbox::new(&[("a.md", "---\nid: a\ntitle: T\ntopics: [mcp]\n---\nBody\n")]);
    let mut server = vault.serve();
    server.check(json!([
        ["update_note", {"id": "a", "priority": "soon"},
            {"changed": ["priority"], "content": "Body", "tags": {"priority": "soon", "topics": ["mcp"]}}],
        ["update_note", {"id": "a", "topics": ["ai"]}, {"tags": {"topics": ["ai"]}}],
        ["update_note", {"id": "a", "topics": []}, {"changed": ["topics"], "tags": {"topics": []}}],
        ["update_note", {"id": "a", "content": "New"}, {"changed": ["content"], "content": "New"}],
        ["update_note", {"id": "a", "title": "U"}, {"changed": ["title"], "title": "U", "path": "a.md"}],
        ["update_note", {"id": "a", "properties": {"k": "v"}}, {"changed": ["k"], "properties": {"k": "v"}}],
        ["update_note", {"id": "a", "topics": ["junk"]}, "invalid_tag", "junk"],
        ["update_note", {"id": "a"}, "invalid_argument"],
        ["update_note", {"id": "a", "title": "", "content": null}, "invalid_argument"],
        ["update_note", {"id": "gone", "priority": "soon"}, "not_found"],
    ]));
    for key in ["category", "Category", "topic", "id", "ID", "title", "created", "updated", "Private"] {
        let arguments = json!({"id": "a", "properties": {key: "yes"}});
        server.refused("update_note", arguments, "invalid_argument|forbidden");
    }
    let nested = json!({"id": "a", "properties": {"tags": {"category": "junk"}}});
    server.refused("update_note", nested, "invalid_argument|forbidden|invalid_tag");

    let state = || (vault.files(), vault.history(), vault.path("a.md").metadata().unwrap().modified().unwrap());
    let before = state();
    server.ok("update_note", json!({"id": "a", "priority": "soon", "title": "U"}));
    assert_eq!(state(), before);
}

#[test]
fn a_derived_id_is_stored_once_and_never_shared() {
    let vault = Sandbox::new(&[("Untitled.md", "First\n")]);
    let mut server = vault.serve();
    let first = server.note("Untitled.md")["id"].take();
    server.check(json!([["update_note", {"id": "Untitled.md", "priority": "soon"}, {"id": first}]]));
    let file = vault.read("Untitled.md");
    assert!(file.contains(text(&first)) && file.ends_with("First\n"), "{file}");
    assert!(!file.contains("created") && !file.contains("updated"), "{file}");

    vault.rename("Untitled.md", "Named.md");
    vault.write("Untitled.md", "Second\n");
    let second = server.ok("update_note", json!({"id": "Untitled.md", "priority": "maybe"}))["id"].take();
    assert_ne!(first, second);
    assert_eq!(server.note(text(&first))["path"], "Named.md");
    for (id, content) in [(first, "First"), (second, "Second")] {
        let versions = server.all("note_history", json!({"id": id}), "versions");
        assert_eq!(versions.len(), 2, "{versions:?}");
        for version in versions {
            server.check(json!([["read_note", {"id": id, "revision": version["revision"]}, {"content": content}]]));
        }
    }
}

#[test]
fn titles_and_aliases_name_a_note_only_for_reading_and_appending() {
    let vault = Sandbox::new(&[
        ("a.md", "---\nid: a1\ntitle: Plan\naliases: [Roadmap]\n---\n"),
        ("b.md", "# Twin"),
        ("c.md", "# Twin"),
    ]);
    let kinds = "not_found|invalid_argument";
    vault.serve().check(json!([
        ["read_note", {"id": "Plan"}, {"id": "a1"}],
        ["read_note", {"id": "Roadmap"}, {"id": "a1"}],
        ["edit_note", appending("Plan", "x"), {"id": "a1"}],
        ["read_note", {"id": "Twin"}, "ambiguous", "b.md", "c.md"],
        ["update_note", {"id": "Plan", "priority": "soon"}, kinds],
        ["delete_note", {"id": "Plan"}, kinds],
        ["delete_note", {"id": "a1"}, {"deleted": true, "id": "a1", "path": "a.md"}],
        ["read_note", {"id": "a1"}, "not_found"],
        ["delete_note", {"id": "a1"}, "not_found"],
    ]));
    assert!(!vault.path("a.md").exists());
}

#[test]
fn a_dry_run_shows_the_diff_and_changes_nothing() {
    let vault = Sandbox::new(&[("a.md", "---\nid: a\npriority: soon\n---\nBody\n"), ("b.md", "[A](a.md)\n")]);
    let mut server = vault.serve();
    server.append("a", "Last");
    let state = || (vault.files(), vault.history(), vault.read(".notefold/changes.jsonl"));
    let before = state();
    let table = json!([
        ["create_note", new_note(json!({"folder": "new"})), "~\n+Text"],
        ["update_note", {"id": "a", "priority": "maybe"}, "~\n-priority: soon\n+priority: maybe"],
        ["edit_note", appending("a", "More"), "~\n+More"],
        ["delete_note", {"id": "a"}, "~\n-Body"],
        ["move_note", {"id": "a", "to": "c.md"}, "~\n+[A](c.md)"],
        ["restore_note", {"id": "a"}, "~\n-Last"],
        ["edit_tag_schema", {"action": "add", "dimension": "topics", "values": ["rust"]}, "~rust"],
    ]);
    for row in list(&table) {
        let arguments = with(json!({"dry_run": "true"}), &row[1]);
        server.check(json!([[row[0], arguments, {"dry_run": true, "diff": row[2]}]]));
        assert_eq!(state(), before, "{row}");
    }
    assert!(!vault.path("new").exists());
}

#[cfg(unix)]
#[test]
fn file_modes_survive_and_are_respected() {
    let vault = Sandbox::new(&[("a.md", "Secret\n"), ("b.md", "Open\n"), ("c.md", "Fixed\n")]);
    let mut server = vault.serve();
    for (path, mode) in [("a.md", 0o600), ("b.md", 0o644)] {
        vault.chmod(path, mode);
        server.append(path, "More");
        assert_eq!(vault.mode(path), mode);
    }
    let history = vault.history();
    let copies = crate::sandbox::holding(&history, "Secret");
    assert_eq!(copies.len(), 2);
    for copy in copies {
        assert_eq!(vault.mode(&format!(".notefold/history/{copy}")) & 0o077, 0, "{copy}");
    }
    vault.chmod("c.md", 0o444);
    server.check(json!([
        ["edit_note", appending("c.md", "More"), "forbidden"],
        ["update_note", {"id": "c.md", "priority": "soon"}, "forbidden"],
        ["delete_note", {"id": "c.md"}, "forbidden"],
    ]));
}
