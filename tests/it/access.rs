//! `--read-only`, `--writable` and `--confirm-delete`.

use serde_json::json;

use crate::client::Client;
use crate::protocol::WRITING;
use crate::sandbox::Sandbox;
use crate::server::{appending, assert_fits, column, new_note};

#[test]
fn read_only_neither_offers_nor_runs_a_write() {
    let vault = Sandbox::new(&[("a.md", "Text\n")]);
    let mut by_variable = vault.command(&[]);
    by_variable.env("NOTEFOLD_READ_ONLY", "true");
    for mut server in [vault.serve_with(&["--read-only"]), vault.connect(by_variable)] {
        let offered = column(&server.tools(), "name");
        assert!(offered.len() == 8 && !offered.iter().any(|name| WRITING.contains(&name.as_str())), "{offered:?}");
        server.check(json!([
            ["vault_status", {}, {"read_only": true}],
            ["read_note", {"id": "a.md"}, {"content": "Text"}],
            ["create_note", new_note(json!({})), "forbidden"],
            ["update_note", {"id": "a.md", "priority": "soon"}, "forbidden"],
            ["edit_note", appending("a.md", "x"), "forbidden"],
            ["move_note", {"id": "a.md", "to": "b.md"}, "forbidden"],
            ["delete_note", {"id": "a.md"}, "forbidden"],
            ["restore_note", {"id": "a.md"}, "forbidden"],
            ["edit_tag_schema", {"action": "add", "dimension": "topics", "values": ["x"]}, "forbidden"],
        ]));
    }
    assert!(!vault.path(".notefold").exists());
}

#[test]
fn writable_confines_every_write() {
    let vault = Sandbox::new(&[
        ("out.md", "---\ntopics: [ai]\n---\n[[Linked]]\n"),
        ("gone.md", "---\nid: gone\n---\n"),
        ("inbox/Linked.md", "---\ntitle: Linked\ntopics: [ai]\n---\n"),
        ("inbox/free.md", "Text\n"),
    ]);
    vault.serve().ok("delete_note", json!({"id": "gone"}));
    vault.serve_with(&["--writable", "inbox", "--writable", "log/2027"]).check(json!([
        ["read_note", {"id": "out.md"}, {}],
        ["create_note", new_note(json!({"folder": "inbox/below"})), {"path": "inbox/below/New.md"}],
        ["edit_note", appending("inbox/free.md", "x"), {}],
        ["move_note", {"id": "inbox/free.md", "to": "log/2027"}, {"path": "log/2027/free.md"}],
        ["create_note", new_note(json!({"path": "top.md"})), "forbidden", "inbox"],
        ["create_note", new_note(json!({"folder": "inbox2"})), "forbidden"],
        ["create_note", new_note(json!({"folder": "log"})), "forbidden"],
        ["create_note", new_note(json!({"folder": "inbox/../log"})), "forbidden|invalid_argument"],
        ["create_note", new_note(json!({"path": "out.md", "if_exists": "append"})), "forbidden"],
        ["update_note", {"id": "out.md", "priority": "soon"}, "forbidden"],
        ["edit_note", appending("out.md", "x"), "forbidden"],
        ["delete_note", {"id": "out.md"}, "forbidden"],
        ["restore_note", {"id": "gone"}, "forbidden"],
        ["move_note", {"id": "out.md", "to": "inbox"}, "forbidden"],
        ["move_note", {"id": "log/2027/free.md", "to": "free.md"}, "forbidden"],
        ["move_note", {"id": "inbox/Linked.md", "to": "inbox/other.md"}, "forbidden"],
        ["edit_tag_schema", {"action": "rename", "dimension": "topics", "values": ["ai"], "new_value": "ml"}, "forbidden"],
        ["update_note", {"id": "inbox/Linked.md", "title": "Other"}, {"title": "Other", "path": "inbox/Linked.md"}],
    ]));
}

#[test]
fn a_deletion_is_confirmed_by_a_one_time_token() {
    let vault = Sandbox::new(&[("a.md", "Text\n"), ("b.md", "Text\n")]);
    let mut server = vault.serve_with(&["--confirm-delete"]);
    let ask = |client: &mut Client| {
        let mut refusal = client.call("delete_note", json!({"id": "a.md"})).unwrap_err();
        assert_fits(&refusal, json!({"kind": "forbidden", "confirm": "~"}));
        refusal["confirm"].take()
    };
    let misused = ask(&mut server);
    server.check(json!([
        ["delete_note", {"id": "a.md", "confirm": "yes"}, "forbidden"],
        ["delete_note", {"id": "b.md", "confirm": misused}, "forbidden"],
    ]));
    let token = ask(&mut server);
    server.check(json!([
        ["delete_note", {"id": "a.md", "confirm": token}, {"deleted": true}],
        ["restore_note", {"id": "a.md"}, {"content": "Text"}],
        ["delete_note", {"id": "a.md", "confirm": token}, "forbidden"],
    ]));
}

#[test]
fn a_deletion_is_confirmed_by_the_person() {
    for (answer, deletes) in [
        (json!({"action": "accept", "content": {"confirm": true}}), true),
        (json!({"action": "accept", "content": {"confirm": false}}), false),
        (json!({"action": "decline"}), false),
        (json!({"action": "cancel"}), false),
    ] {
        let vault = Sandbox::new(&[("Plan.md", "Text\n")]);
        let mut client = Client::spawn(vault.command(&["--confirm-delete"]));
        client.handshake("2025-11-25", json!({"elicitation": {"form": {}}}));
        client.answer = answer;
        let reply = client.call("delete_note", json!({"id": "Plan.md"}));
        assert_eq!((reply.is_ok(), vault.path("Plan.md").exists()), (deletes, !deletes), "{reply:?}");
        if let Err(refusal) = reply {
            // A token would let the model overrule the person.
            assert_fits(&refusal, json!({"kind": "forbidden", "confirm": null}));
        }
        assert_fits(
            &client.unasked.clone().into(),
            json!({"any": {"method": "elicitation/create", "params":
            {"message": "~Plan", "requestedSchema": {"properties": {"confirm": {"type": "boolean"}}}}}}),
        );
    }
}

#[test]
fn on_the_newest_protocol_the_answer_comes_with_a_second_call() {
    for agrees in [true, false] {
        let vault = Sandbox::new(&[("Plan.md", "Text\n")]);
        let mut client = Client::spawn(vault.command(&["--confirm-delete"]));
        client.handshake("2026-07-28", json!({"elicitation": {"form": {}}}));
        let mut call = json!({"name": "delete_note", "arguments": {"id": "Plan.md"}});
        let asked = client.request("tools/call", call.clone()).unwrap();
        assert_fits(&asked, json!({"inputRequests": {"confirm": {"params": {"message": "~Plan"}}}}));
        assert!(vault.path("Plan.md").exists());
        call["requestState"] = asked["requestState"].clone();
        call["inputResponses"] = json!({"confirm": {"action": "accept", "content": {"confirm": agrees}}});
        let reply = client.request("tools/call", call).unwrap();
        assert_eq!((reply["isError"] == true, vault.path("Plan.md").exists()), (!agrees, !agrees), "{reply}");
    }
}
