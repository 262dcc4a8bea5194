//! `note_history`, `restore_note`, and what stays under `.notefold`.

use serde_json::{Value, json};

use crate::client::CLIENT_NAME;
use crate::run_size;
use crate::sandbox::{Sandbox, holding};
use crate::server::{assert_fits, column, new_note, text};

#[test]
fn every_change_is_listed_and_can_be_read() {
    let vault = Sandbox::new(&[]);
    let mut server = vault.serve_with(&["--actor", "laptop"]);
    let created = server.ok("create_note", new_note(json!({"content": "One", "model": "model-7"})));
    let id = text(&created["id"]);
    let updated = server.ok("update_note", json!({"id": id, "content": "Two"}));
    let edited = server.append(id, "Three");
    server.ok("move_note", json!({"id": id, "to": "b.md"}));
    server.ok("delete_note", json!({"id": id}));

    let versions = json!([
        {"action": "delete", "revision": edited["revision"], "path": "b.md"},
        {"action": "move", "revision": edited["revision"], "path": "b.md"},
        {"action": "edit", "revision": edited["revision"]},
        {"action": "update", "revision": updated["revision"]},
        {"action": "create", "revision": created["revision"], "path": "New.md", "id": id, "actor": "laptop"},
    ]);
    for mut server in [server, vault.serve()] {
        for arguments in [json!({"id": id}), json!({}), json!({"limit": 2})] {
            let listed = server.all("note_history", arguments, "versions");
            let times = column(&listed, "time").into_iter().rev();
            assert!(times.map(|time| time.parse::<jiff::Timestamp>().unwrap()).is_sorted());
            assert_fits(&listed.into(), versions.clone());
        }
        server.check(json!([
            ["read_note", {"id": id, "revision": created["revision"]}, {"content": "One"}],
            ["read_note", {"id": id, "revision": edited["revision"]}, {"content": "Two\nThree"}],
            ["read_note", {"id": id, "revision": "000000000000"}, "not_found"],
        ]));
    }
    let log = vault.read(".notefold/changes.jsonl");
    assert!(log.contains("model-7") && log.contains("laptop"), "{log}");
    assert!(log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()), "{log}");
}

#[test]
fn a_hand_written_version_comes_back_byte_for_byte() {
    let original = "\u{feff}---\r\nid: a  # Mine\r\n---\r\n\r\nBy hand  ";
    let vault = Sandbox::new(&[("a.md", original)]);
    let mut server = vault.serve();
    let old = server.note("a")["revision"].take();
    server.check(json!([
        ["read_note", {"id": "a"}, {"updated_by": null}],
        ["update_note", {"id": "a", "content": "Replaced"}, {"updated_by": CLIENT_NAME}],
        ["note_history", {"id": "a"}, {"versions": [
            {"action": "update", "actor": CLIENT_NAME},
            {"action": "outside", "actor": "outside", "revision": old},
        ]}],
    ]));
    assert!(vault.history().values().any(|bytes| bytes == original.as_bytes()));
    vault.serve().check(json!([
        ["read_note", {"id": "a"}, {"updated_by": CLIENT_NAME}],
        ["restore_note", {"id": "a", "revision": old}, {"revision": old}],
        ["note_history", {"id": "a", "limit": 1}, {"versions": [{"action": "restore", "revision": old}]}],
    ]));
    assert_eq!(vault.read("a.md"), original);
    vault.write("a.md", format!("{original}again"));
    server.check(json!([["read_note", {"id": "a"}, {"updated_by": null}]]));
}

#[test]
fn the_last_change_can_be_undone() {
    for head in ["---\nid: a\n---\n", ""] {
        for (tool, arguments) in [
            ("update_note", json!({"id": "a.md", "priority": "soon"})),
            ("edit_note", json!({"id": "a.md", "action": "prepend", "text": "x"})),
            ("move_note", json!({"id": "a.md", "to": "in/c.md"})),
            ("delete_note", json!({"id": "a.md"})),
        ] {
            let vault = Sandbox::new(&[("a.md", &format!("{head}Text\n")), ("b.md", "[A](a.md)\n")]);
            let before = vault.files();
            let id = vault.serve().ok(tool, arguments)["id"].take();
            assert_ne!(vault.files(), before);
            vault.serve().check(json!([["restore_note", {"id": id}, {"path": "a.md", "content": "Text"}]]));
            assert_eq!(vault.files(), before, "{tool}");
        }
    }
}

#[test]
fn an_undo_erases_nobody_elses_work() {
    let vault = Sandbox::new(&[("a.md", "A\n"), ("b.md", "B\n"), ("c.md", "---\nid: c\n---\nC\n")]);
    let mut server = vault.serve();
    server.append("a.md", "Mine");
    vault.write("a.md", "By hand\n");
    vault.serve_with(&["--actor", "other"]).append("b.md", "Theirs");
    server.ok("delete_note", json!({"id": "c"}));
    vault.write("c.md", "---\nid: newcomer\n---\n");
    server.check(json!([
        ["restore_note", {"id": "a.md"}, "conflict"],
        ["restore_note", {"id": "b.md"}, "conflict"],
        ["restore_note", {"id": "absent"}, "not_found"],
    ]));
    match server.call("restore_note", json!({"id": "c"})) {
        Ok(note) => assert_eq!(server.note(text(&note["path"]))["content"], "C"),
        Err(error) => assert_eq!(error["kind"], "conflict"),
    }
    assert_eq!(vault.read("c.md"), "---\nid: newcomer\n---\n");
}

#[test]
fn history_follows_a_note_without_a_stored_id() {
    let vault = Sandbox::new(&[("a.md", "One\n"), ("b.md", "[[a]]\n")]);
    let mut server = vault.serve();
    server.append("a.md", "Two");
    let id = server.ok("move_note", json!({"id": "a.md", "to": "c.md"}))["id"].take();
    server.check(json!([
        ["note_history", {"id": id}, {"versions": [{"action": "move"}, {"action": "edit"}, {"action": "outside"}]}],
        ["note_history", {"id": "b.md"}, {"versions": [{"action": "relink"}, {"action": "outside"}]}],
    ]));
}

#[test]
fn history_is_bounded_and_keeps_hand_edits() {
    let megabyte = format!("{}\n", "x".repeat(999)).repeat(1000);
    for (original, appends) in [("By hand\n", 70), (megabyte.as_str(), run_size(45, 1000))] {
        let vault = Sandbox::new(&[("a.md", original), ("gone.md", "Deleted text\n")]);
        let mut server = vault.serve();
        server.ok("delete_note", json!({"id": "gone.md"}));
        let revisions: Vec<_> =
            (0..appends).map(|n| server.append("a.md", &format!("line {n}"))["revision"].take()).collect();

        let history = vault.history();
        let (copies, bytes) = (holding(&history, "line 0").len(), history.values().map(Vec::len).sum::<usize>());
        // The first and the current version come on top of the bound.
        assert!(copies <= 51 && bytes <= (32 << 20) + 2 * 1_020_000, "{copies} copies, {bytes} bytes");
        assert!(history.values().any(|bytes| bytes == original.as_bytes()));
        assert_eq!(holding(&history, "Deleted text").len(), 1);
        server.ok("read_note", json!({"id": "a.md", "revision": revisions[appends - 30]}));
        for version in server.all("note_history", json!({"id": "a.md"}), "versions") {
            server.ok("read_note", json!({"id": "a.md", "revision": version["revision"], "max_chars": 1}));
        }
        println!("{appends} appends to {} bytes leave {bytes} bytes of history", original.len());
    }
}

#[cfg(unix)]
#[test]
fn a_late_write_into_a_replaced_file_is_kept_and_reported() {
    use std::io::Write;
    let vault = Sandbox::bare(&[("a.md", "One\n")]);
    let mut server = vault.serve();
    let mut editor = std::fs::File::options().append(true).open(vault.path("a.md")).unwrap();
    server.append("a.md", "Two");
    editor.write_all(b"Late\n").unwrap();
    drop(editor);
    let history = vault.history();
    let name = format!("~{}", holding(&history, "Late")[0]);
    server.check(json!([
        ["vault_status", {}, {"problems": [{"path": "a.md", "message": name}]}],
        ["read_note", {"id": "a.md"}, {"problems": [{"message": name}]}],
    ]));
}

#[test]
fn a_deleted_note_comes_back_by_its_name_unless_another_has_that() {
    let vault = Sandbox::bare(&[("old/Plan.md", "first"), ("new/Plan.md", "second"), ("old/Trip.md", "third")]);
    let mut server = vault.serve();
    for path in ["old/Plan.md", "old/Trip.md"] {
        server.ok("delete_note", json!({"id": path}));
    }
    assert_eq!(server.ok("restore_note", json!({"id": "trip"}))["content"], "third");
    server.refused("restore_note", json!({"id": "Plan"}), "not_found");
}

#[test]
fn a_running_server_follows_a_log_that_was_edited_in_place() {
    let vault = Sandbox::new(&[("a.md", "One\n")]);
    let mut server = vault.serve();
    server.append("a.md", "Two");
    let before = server.ok("note_history", json!({"id": "a.md"}));
    vault.write(".notefold/changes.jsonl", format!("A remark.\n{}", vault.read(".notefold/changes.jsonl")));
    assert_eq!(server.ok("note_history", json!({"id": "a.md"})), before);
}
