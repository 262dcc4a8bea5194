//! MCP itself: handshakes, the tool list, resources, prompts and notifications.

use serde_json::{Value, json};

use crate::client::{CLIENT_NAME, Client};
use crate::sandbox::{SCHEMA, Sandbox};
use crate::server::{Server, appending, assert_fits, column, list, new_note, sorted, text};

const CORE: [&str; 7] =
    ["create_note", "delete_note", "find_notes_by_tags", "get_tag_schema", "list_tags", "read_note", "update_note"];
const OTHERS: [&str; 8] = [
    "edit_note",
    "edit_tag_schema",
    "get_links",
    "move_note",
    "note_history",
    "restore_note",
    "search_notes",
    "vault_status",
];
pub const WRITING: [&str; 7] =
    ["create_note", "delete_note", "edit_note", "edit_tag_schema", "move_note", "restore_note", "update_note"];

const NOTE: (&str, &str) = ("a.md", "---\nid: alpha\ntitle: First\n---\nBody\n");

#[test]
fn every_revision_works() {
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"] {
        let vault = Sandbox::new(&[]);
        let mut server = Server::new(Client::spawn(vault.command(&[])), &vault.root);
        let greeting = server.handshake(revision, json!({}));
        let versions = json!([greeting["protocolVersion"], greeting["supportedVersions"]]);
        assert!(versions.to_string().contains(revision), "{greeting}");
        assert_fits(
            &greeting,
            json!({"instructions": "~data",
            "capabilities": {"tools": {}, "resources": {}, "prompts": {}}}),
        );
        assert_eq!(server.tools().len(), 15);
        server.check(json!([
            ["create_note", new_note(json!({})), {"path": "New.md"}],
            ["update_note", {"id": "New.md", "content": "Other"}, {"updated_by": CLIENT_NAME}],
            ["find_notes_by_tags", {}, {"notes": [{"content": "Other"}]}],
            ["delete_note", {"id": "New.md"}, {"deleted": true}],
            ["read_note", {"id": "New.md"}, "not_found"],
        ]));
        assert!(server.finish().0.success());
    }
}

#[test]
fn a_client_may_discover_first_and_then_fall_back() {
    let vault = Sandbox::new(&[NOTE]);
    let mut client = Client::spawn(vault.command(&[]));
    // Without its metadata, the probe may get an error; any answer will do.
    let _ = client.request("server/discover", json!({}));
    client.handshake("2026-07-28", json!({}));
    client.handshake("2025-11-25", json!({}));
    assert!(client.request("no/such/method", json!({})).is_err());
    assert_eq!(client.call("read_note", json!({"id": "alpha"})).unwrap()["content"], "Body");
}

#[test]
fn piped_requests_are_all_answered_before_the_exit() {
    let vault = Sandbox::new(&[]);
    let mut server = vault.serve();
    let call = json!({"name": "create_note", "arguments": new_note(json!({}))});
    let ids: Vec<_> = (0..20).map(|_| server.send("tools/call", call.clone())).collect();
    let (status, log) = server.finish();
    assert!(status.success(), "{status}: {log}");
    let replies = Value::from(server.unasked.clone());
    for id in ids {
        assert_fits(&replies, json!({"any": {"id": id, "result": {"content": [{"text": "~\"revision\":\""}]}}}));
    }
    assert_eq!(vault.files().len(), 21);
}

#[test]
fn half_an_emoji_and_a_missing_line_end_are_answered() {
    let vault = Sandbox::new(&[NOTE]);
    let lines = [
        r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"script","version":"1"}}}"#,
        r#"{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"edit_note","arguments":{"id":"a.md","action":"append","text":"cut \ud83c"}}}"#,
    ];
    let input = vault.home.join("input");
    std::fs::write(&input, lines.join("\n")).unwrap();
    let output = vault.command(&[]).stdin(std::fs::File::open(input).unwrap()).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains(r#""id":2,"result""#), "{output:?}");
    assert!(vault.read("a.md").ends_with("Body\ncut \u{fffd}\n"));
}

#[test]
fn a_note_can_be_watched_by_any_of_its_names() {
    let vault = Sandbox::new(&[NOTE]);
    for name in ["first", "a", "A.md"] {
        let (mut server, uri) = (vault.serve(), format!("notes://{name}"));
        server.request("resources/subscribe", json!({"uri": uri})).unwrap();
        vault.write("a.md", NOTE.1.replace("Body", name));
        assert_eq!(server.wait_for("notifications/resources/updated")["params"]["uri"], uri);
    }
}

#[track_caller]
fn assert_flat(schema: &Value, place: &str) {
    assert!(schema["type"].is_string(), "{place}: {schema}");
    for key in ["$ref", "$schema", "$defs", "anyOf", "oneOf", "allOf"] {
        assert!(schema.get(key).is_none(), "{place}: {key}");
    }
    assert!(schema["type"] != "integer" || schema["format"].is_null(), "{place}");
    assert_ne!(schema["additionalProperties"], true, "{place}");
    if schema["type"] == "array" {
        assert_flat(&schema["items"], place);
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        assert_flat(property, &format!("{place}.{name}"));
    }
}

#[test]
fn the_tool_list_is_small_flat_and_honest() {
    let vault = Sandbox::new(&[]);
    let mut server = vault.serve();
    let tools = server.tools();
    assert!(server.last_line.len() <= 12_000, "{} bytes", server.last_line.len());
    assert_eq!(server.last_line.matches("not-actionable").count(), 1);
    let names = [&CORE[..], &OTHERS].concat().into_iter().map(String::from).collect();
    assert_eq!(sorted(column(&tools, "name")), sorted(names));
    for tool in &tools {
        let (name, hints) = (text(&tool["name"]), &tool["annotations"]);
        let arguments = &tool["inputSchema"]["properties"];
        assert_flat(&tool["inputSchema"], name);
        assert!(tool["title"].is_string() || hints["title"].is_string(), "{name}");
        let writes = WRITING.contains(&name);
        assert_eq!(hints["readOnlyHint"] != true, writes, "{name}");
        assert_eq!(arguments["dry_run"].is_object(), writes, "{name}");
        assert_eq!(arguments["expected_revision"].is_object(), writes && arguments["id"].is_object(), "{name}");
        assert!(name != "delete_note" || hints["destructiveHint"] != false);
        assert!(arguments["category"]["enum"].is_null(), "{name}");
        server.refused(name, json!({"nonsense": 1}), "invalid_argument");
    }
}

#[test]
fn the_core_names_no_other_tool() {
    let vault =
        Sandbox::new(&[NOTE, ("b.md", "# A\nx\n<!-- private -->\ny"), ("c.md", "---\ncategory: wrok\n---\nText")]);
    let mut server = Server::new(Client::spawn(vault.command(&["--tools", "core"])), &vault.root);
    let mut said = server.handshake("2025-11-25", json!({})).to_string();
    assert_eq!(sorted(column(&server.tools(), "name")), CORE);
    said += &server.last_line;
    let calls = json!([
        ["get_tag_schema", {}],
        ["create_note", new_note(json!({"category": "wrok"}))],
        ["create_note", new_note(json!({"path": "a.md", "if_exists": "error"}))],
        ["update_note", {"id": "alpha", "content": "Unseen"}],
        ["read_note", {"id": "alpha", "max_chars": 1}],
        ["update_note", {"id": "alpha", "content": "Partly seen"}],
        ["read_note", {"id": "alpha", "revision": "000000000000"}],
        ["read_note", {"id": "absent"}],
        ["read_note", {"id": "b.md"}],
        ["update_note", {"id": "b.md", "content": "Drops hidden text"}],
        ["find_notes_by_tags", {"topics": "junk"}],
        ["find_notes_by_tags", {"query": "x"}],
        ["find_notes_by_tags", {}],
        ["delete_note", {"id": "alpha"}],
        ["read_note", {"id": "alpha"}],
    ]);
    for call in list(&calls) {
        let (Ok(answer) | Err(answer)) = server.call(text(&call[0]), call[1].clone());
        said += &answer.to_string();
    }
    said += &server.request("resources/read", json!({"uri": "notes://guide"})).unwrap().to_string();
    for prompt in list(&server.request("prompts/list", json!({})).unwrap()["prompts"]) {
        said += &server.request("prompts/get", json!({"name": prompt["name"]})).unwrap().to_string();
    }
    for name in OTHERS {
        let context = said.find(name).map(|at| said[at..].chars().take(200).collect::<String>());
        assert_eq!(context, None);
    }
    let before = vault.files();
    let reply = server.request("tools/call", json!({"name": "edit_note", "arguments": appending("c.md", "x")}));
    assert!(reply.as_ref().map_or(true, |result| result["isError"] == true), "{reply:?}");
    assert_eq!(vault.files(), before);
}

#[test]
fn resources_prompts_and_completion() {
    let vault = Sandbox::new(&[NOTE]);
    let mut server = vault.serve();
    let holds = |part: &str| json!({"contents": [{"text": part}]});
    let table = json!([
        ["resources/list", {}, {"resources": {"any": {"uri": "notes://all"}}}],
        ["resources/list", {}, {"resources": {"any": {"uri": "notes://schema"}}}],
        ["resources/list", {}, {"resources": {"any": {"uri": "notes://guide"}}}],
        ["resources/templates/list", {}, {"resourceTemplates": {"any": {"uriTemplate": "notes://{id}"}}}],
        ["resources/read", {"uri": "notes://all"}, holds("~First")],
        ["resources/read", {"uri": "notes://alpha"}, holds("~Body")],
        ["resources/read", {"uri": "notes://schema"}, holds("~not-actionable")],
        ["resources/read", {"uri": "notes://guide"}, holds("~create_note")],
        ["completion/complete",
            {"ref": {"type": "ref/resource", "uri": "notes://{id}"}, "argument": {"name": "id", "value": "al"}},
            {"completion": {"values": ["alpha"]}}],
        ["prompts/list", {}, {"prompts": {"any": {"name": "review_notes"}}}],
        ["prompts/list", {}, {"prompts": {"any": {"name": "triage_untagged"}}}],
        ["prompts/get", {"name": "review_notes"}, {"messages": {"any": {"role": "user"}}}],
        ["prompts/get", {"name": "triage_untagged"}, {"messages": {"any": {"role": "user"}}}],
    ]);
    for row in list(&table) {
        assert_fits(&server.request(text(&row[0]), row[1].clone()).unwrap(), row[2].clone());
    }
    assert!(server.request("resources/read", json!({"uri": "notes://absent"})).is_err());
    assert!(server.request("prompts/get", json!({"name": "absent"})).is_err());
}

#[test]
fn outside_changes_are_announced() {
    for revision in ["2025-11-25", "2026-07-28"] {
        let vault = Sandbox::new(&[NOTE]);
        let mut client = Client::spawn(vault.command(&[]));
        client.patience = std::time::Duration::from_secs(30);
        client.handshake(revision, json!({}));
        client.call("list_tags", json!({})).unwrap();
        if revision == "2025-11-25" {
            client.request("resources/subscribe", json!({"uri": "notes://alpha"})).unwrap();
        } else {
            client.send(
                "subscriptions/listen",
                json!({"notifications": {"toolsListChanged": true,
                "resourcesListChanged": true, "resourceSubscriptions": ["notes://alpha"]}}),
            );
            client.wait_for("notifications/subscriptions/acknowledged");
        }
        vault.write("a.md", NOTE.1.replace("Body", "Changed"));
        assert_eq!(client.wait_for("notifications/resources/updated")["params"]["uri"], "notes://alpha");
        vault.write("b.md", "New");
        client.wait_for("notifications/resources/list_changed");
        vault.write("schema.toml", format!("{SCHEMA}[dimensions.project]\n"));
        client.wait_for("notifications/tools/list_changed");
    }
}
