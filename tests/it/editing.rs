//! `edit_note`, and the sections and outlines of `read_note`.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::server::{assert_fits, list, text, with};

/// Runs rows of `[file, arguments, content after]`, with LF and with CRLF.
#[track_caller]
fn check(table: Value) {
    for row in list(&table) {
        for line_end in ["\n", "\r\n"] {
            let head = "---\nid: a\n---\n".replace('\n', line_end);
            let body = text(&row[0]).replace('\n', line_end);
            let vault = Sandbox::bare(&[("a.md", &format!("{head}{body}"))]);
            let mut server = vault.serve();
            server.note("a");
            let result = server.ok("edit_note", with(json!({"id": "a"}), &row[1]));
            assert_fits(&result, json!({"path": "a.md", "content": null, "diff": "~@@"}));
            assert_eq!(server.note("a")["content"], row[2], "{row}");
            let file = vault.read("a.md");
            assert!(file.starts_with(&head), "{file:?}");
            assert_eq!(file.replace("\r\n", "\n").replace('\n', line_end), file);
        }
    }
}

#[test]
fn edits_land_where_asked_and_nothing_fuses() {
    let two = "# A\na\n# B\nb";
    check(json!([
        ["a", {"action": "append", "text": "x\ny"}, "a\nx\ny"],
        ["a\n", {"action": "append", "text": "x"}, "a\nx"],
        ["", {"action": "append", "text": "x"}, "x"],
        ["a\n", {"action": "prepend", "text": "x"}, "x\na"],
        [two, {"action": "append", "section": "A", "text": "x"}, "# A\na\nx\n# B\nb"],
        [two, {"action": "append", "section": "B", "text": "x"}, "# A\na\n# B\nb\nx"],
        ["# A\n# B", {"action": "append", "section": "B", "text": "x"}, "# A\n# B\nx"],
        [two, {"action": "prepend", "section": "B", "text": "x"}, "# A\na\n# B\nx\nb"],
        ["# A\na\n## C\nc\n# B\nb", {"action": "replace_section", "section": "A", "text": "x"}, "# A\nx\n# B\nb"],
        ["- [ ] a\n- [ ] b\n", {"action": "replace", "old_text": "[ ] b", "text": "[x] b"}, "- [ ] a\n- [x] b"],
        ["a\nb\nc\n", {"action": "replace", "old_text": "a\nb", "text": "x"}, "x\nc"],
        ["a\nb\nc\n", {"action": "replace", "old_text": "b\n", "text": ""}, "a\nc"],
    ]));
}

const SECTIONS: &str = "---\nid: a\n---\n# Home\n## Log\nswept\n# Work\n## Log\nshipped\n\
                        ```\n# comment\n```\n\nSetext\n======\nunder\n## 📌 Tâches\nlait\n";

#[test]
fn sections_and_outlines() {
    Sandbox::bare(&[("a.md", SECTIONS)]).serve().check(json!([
        ["read_note", {"id": "a", "outline": true}, {"content": null, "outline": [
            {"level": 1, "heading": "Home", "line": 4},
            {"level": 2, "heading": "Log", "line": 5},
            {"level": 1, "heading": "Work", "line": 7},
            {"level": 2, "heading": "Log", "line": 8},
            {"level": 1, "heading": "Setext", "line": 14},
            {"level": 2, "heading": "📌 Tâches", "line": 17},
        ]}],
        ["read_note", {"id": "a", "section": "Home"}, {"content": "## Log\nswept"}],
        ["read_note", {"id": "a", "section": "Home > Log"}, {"content": "swept"}],
        ["read_note", {"id": "a", "section": "Setext"}, {"content": "under\n## 📌 Tâches\nlait"}],
        ["read_note", {"id": "a", "section": "📌 Tâches"}, {"content": "lait"}],
        ["read_note", {"id": "a", "section": "## 📌 Tâches"}, {"content": "lait"}],
        ["read_note", {"id": "a", "section": "Log"}, "ambiguous", "Home > Log", "Work > Log"],
        ["read_note", {"id": "a", "section": "comment"}, "not_found"],
    ]));
}

#[test]
fn an_edit_fails_rather_than_guesses() {
    Sandbox::bare(&[("a.md", SECTIONS)]).serve().check(json!([
        ["edit_note", {"id": "a", "action": "append", "section": "Log", "text": "x"}, "ambiguous", "Work > Log"],
        ["edit_note", {"id": "a", "action": "append", "section": "Hom", "text": "x"}, "not_found", "Home"],
        ["edit_note", {"id": "a", "action": "replace", "old_text": "Log", "text": "x"}, "ambiguous"],
        ["edit_note", {"id": "a", "action": "replace", "old_text": "absent", "text": "x"}, "not_found"],
        ["edit_note", {"id": "a", "action": "replace", "text": "x"}, "invalid_argument", "old_text"],
        ["edit_note", {"id": "a", "action": "replace_section", "text": "x"}, "invalid_argument", "section"],
        ["edit_note", {"id": "a", "action": "insert", "text": "x"}, "invalid_argument", "append"],
    ]));
}

#[test]
fn offsets_count_characters() {
    Sandbox::bare(&[("a.md", "---\nid: a\n---\né🌱数ab\n")]).serve().check(json!([
        ["read_note", {"id": "a", "max_chars": 2}, {"content": "é🌱", "next_offset": 2}],
        ["read_note", {"id": "a", "offset": "2", "max_chars": 2}, {"content": "数a", "next_offset": 4}],
        ["read_note", {"id": "a", "offset": 4}, {"content": "b", "next_offset": null}],
        ["read_note", {"id": "a", "offset": -1}, "invalid_argument"],
    ]));
}
