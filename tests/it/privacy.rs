//! Private notes and private blocks do not exist for clients.

use std::collections::BTreeSet;

use serde_json::json;

use crate::sandbox::{Sandbox, files_under, holding};
use crate::server::{appending, column, list, new_note, text};

/// Lower case and without a suffix to stem, so that an index would store it as it is.
const MARKER: &str = "zqxjkvwpq";
const BLOCK: &str = "<!-- private -->\n# @\n@ #@ [[page]] [[@]]\n<!-- /private -->";

fn marked(template: &str) -> String {
    template.replace('@', MARKER)
}

/// A vault with the marker in every part of a private note, and in hidden blocks.
fn sample() -> Sandbox {
    let secret = "---\nid: secret\nprivate: true\ntitle: @\naliases: [@]\ncategory: @\ntopics: [ai]\n@: @\n---\n\
                  Garden @ #@ [[page]]\n";
    Sandbox::new(&[
        (&marked("@/@.md"), &marked(secret)),
        ("diary.md", &marked(&secret.replace("id: secret", "id: open"))),
        ("page.md", "---\nid: open\ntopics: [ai]\n---\nGarden [[diary]] [[mixed]]\n"),
        ("mixed.md", &marked(&format!("---\nid: mixed\ntopics: [ai]\n---\n# Top\nBefore garden\n{BLOCK}\nAfter\n"))),
        ("tail.md", &marked("Shown <!-- private -->@ to the end\n@\n")),
    ])
}

#[test]
fn the_flag_is_found_wherever_it_is() {
    let padding = format!("k: {}\n", "x".repeat(300 << 10));
    let vault = Sandbox::bare(&[("public.md", "---\nprivate: false\n---\nprivate: true\n")]);
    for (number, flag) in ["private: true", "Private: yes", "private: \"true\" # Mine"].iter().enumerate() {
        let clean = format!("---\n{flag}\n---\nText\n");
        let forms = [
            format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
            format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            format!("---\na: b: [\n{flag}\n---\nText\n").into(),
            format!("---\n{padding}{flag}\n---\nText\n").into(),
            format!("---\n{flag}\nText\n").into(),
            format!("---\nprivate: false\n{flag}\n---\n").into(),
            clean.into(),
        ];
        for (form, bytes) in forms.iter().enumerate() {
            vault.write(&format!("n{number}-{form}.md"), bytes);
        }
    }
    let mut server = vault.serve();
    assert_eq!(server.paths(), ["public.md"]);
    server.check(json!([["vault_status", {}, {"notes": 1, "problems": []}]]));
}

#[test]
fn private_text_is_not_there() {
    let vault = sample();
    let mut server = vault.serve();
    server.check(json!([
        ["vault_status", {}, {"notes": 3}],
        ["list_tags", {}, {"topics": {"ai": 2}, "hashtags": null}],
        ["search_notes", {"query": "garden"}, {"total": 2}],
        ["get_links", {"id": "open"}, {"backlinks": [], "outgoing": {"any": {"target": "diary", "broken": true}}}],
        ["read_note", {"id": "mixed", "outline": true}, {"outline": [{"heading": "Top"}]}],
        ["read_note", {"id": "tail.md"}, {"content": "~Shown", "hidden_blocks": 1}],
        ["search_notes", {"query": "after", "mode": "literal"}, {"notes": [{"matches": [{"line": 11}]}]}],
    ]));
    let content = server.note("mixed")["content"].take();
    assert!(text(&content).split_whitespace().eq(["#", "Top", "Before", "garden", "After"]), "{content}");
    for id in ["secret", "diary.md"] {
        server.check(json!([
            ["read_note", {"id": id}, "not_found"],
            ["update_note", {"id": id, "priority": "soon"}, "not_found"],
            ["edit_note", appending(id, "x"), "not_found"],
            ["move_note", {"id": id, "to": "x.md"}, "not_found"],
            ["delete_note", {"id": id}, "not_found"],
            ["get_links", {"id": id}, "not_found"],
            ["note_history", {"id": id}, "not_found"],
            ["restore_note", {"id": id}, "not_found"],
        ]));
    }
}

#[test]
fn asking_for_the_marker_is_like_asking_for_any_absent_word() {
    let vault = sample();
    let mut server = vault.serve();
    let calls = json!([
        ["search_notes", {"query": "@"}],
        ["search_notes", {"query": "garden @"}],
        ["search_notes", {"query": "\"@\""}],
        ["search_notes", {"query": "@x"}],
        ["search_notes", {"query": "@", "mode": "literal"}],
        ["find_notes_by_tags", {"category": "@"}],
        ["find_notes_by_tags", {"hashtags": "@"}],
        ["find_notes_by_tags", {"folder": "@"}],
        ["find_notes_by_tags", {"where": "@ exists"}],
        ["read_note", {"id": "@"}],
        ["read_note", {"id": "@/@.md"}],
        ["read_note", {"id": "mixed", "section": "@"}],
        ["edit_note", {"id": "mixed", "action": "replace", "old_text": "@", "text": "x"}],
    ]);
    for call in list(&calls) {
        let [present, absent] = [MARKER, "qzjxvkpwz"].map(|word| {
            let arguments = serde_json::from_str(&call[1].to_string().replace('@', word)).unwrap();
            format!("{:?}", server.call(text(&call[0]), arguments)).replace(word, "@")
        });
        assert_eq!(present, absent, "{call}");
    }
}

#[test]
fn clients_cannot_touch_hidden_text() {
    let vault = sample();
    let mut server = vault.serve();
    let old = server.note("mixed")["revision"].take();
    server.check(json!([
        ["update_note", {"id": "mixed", "content": "Gone"}, "forbidden"],
        ["edit_note", {"id": "mixed", "action": "replace_section", "section": "Top", "text": "Gone"}, "forbidden"],
        ["delete_note", {"id": "mixed"}, "forbidden"],
        ["edit_note", appending("open", "<!-- private -->x"), "forbidden"],
        ["edit_note", appending("tail.md", "<!-- private -->"), "forbidden"],
        ["edit_note", {"id": "mixed", "action": "replace", "old_text": "Before", "text": "<!-- private -->"}, "forbidden"],
        ["create_note", new_note(json!({"content": "<!-- private -->x<!-- /private -->"})), "forbidden"],
        ["edit_note", {"id": "mixed", "action": "replace", "old_text": "Before", "text": "Earlier"}, {}],
        ["edit_note", appending("mixed", "Last"), {"hidden_blocks": 1}],
        ["read_note", {"id": "mixed", "revision": old}, "forbidden|not_found"],
        ["restore_note", {"id": "mixed", "revision": old}, "forbidden|not_found"],
    ]));
    assert!(vault.read("mixed.md").ends_with(&marked(&format!("Earlier garden\n{BLOCK}\nAfter\nLast\n"))));
}

#[test]
fn link_rewrites_and_retagging_reach_private_text_uncounted() {
    let vault = sample();
    vault.serve().check(json!([
        ["move_note", {"id": "open", "to": "moved.md"}, {"links_updated": 0}],
        ["edit_tag_schema", {"action": "rename", "dimension": "topics", "values": ["ai"], "new_value": "ml"},
            {"notes_updated": 2}],
    ]));
    let files = vault.files();
    assert_eq!(holding(&files, "[[moved]]"), ["diary.md", "mixed.md", &marked("@/@.md")]);
    assert_eq!(holding(&files, "topics: [ml]").len(), 4);
}

#[test]
fn the_marker_appears_nowhere() {
    let vault = sample();
    let mut command = vault.command(&[]);
    command.env("RUST_LOG", "trace").env("NOTEFOLD_LOG", "trace");
    let mut server = vault.connect(command);
    let retag = |dry_run| json!({"action": "rename", "dimension": "topics", "values": ["ai"], "new_value": "ml", "dry_run": dry_run});
    let calls = json!([
        ["get_tag_schema", {}],
        ["list_tags", {}],
        ["vault_status", {}],
        ["find_notes_by_tags", {}],
        ["find_notes_by_tags", {"detail": "markdown"}],
        ["find_notes_by_tags", {"category": "zqxjkvwp"}],
        ["search_notes", {"query": "garden before after shown"}],
        ["search_notes", {"query": "zqxj"}],
        ["search_notes", {"query": "e", "mode": "literal"}],
        ["read_note", {"id": "zqxjkvwp"}],
        ["read_note", {"id": "open"}],
        ["read_note", {"id": "mixed", "section": "Top"}],
        ["read_note", {"id": "mixed", "section": "Absent"}],
        ["read_note", {"id": "tail.md", "offset": 5}],
        ["get_links", {"id": "open", "related": true}],
        ["get_links", {"id": "mixed", "related": true}],
        ["create_note", new_note(json!({"path": "diary.md", "if_exists": "append"}))],
        ["create_note", new_note(json!({"path": "mixed.md", "if_exists": "append"}))],
        ["update_note", {"id": "mixed", "content": "Gone", "dry_run": true}],
        ["update_note", {"id": "tail.md", "priority": "soon", "dry_run": true}],
        ["update_note", {"id": "mixed", "priority": "soon"}],
        ["edit_note", {"id": "mixed", "action": "replace", "old_text": "After", "text": "Later"}],
        ["edit_note", {"id": "mixed", "action": "replace", "old_text": "e", "text": "x"}],
        ["edit_note", {"id": "mixed", "action": "replace", "old_text": "Before", "text": "```"}],
        ["restore_note", {"id": "mixed", "dry_run": true}],
        ["restore_note", {"id": "mixed"}],
        ["delete_note", {"id": "mixed", "dry_run": true}],
        ["move_note", {"id": "open", "to": "diary.md"}],
        ["move_note", {"id": "open", "to": "moved.md", "dry_run": true}],
        ["move_note", {"id": "open", "to": "moved.md"}],
        ["edit_tag_schema", {"action": "remove", "dimension": "topics", "values": ["ai"]}],
        ["edit_tag_schema", retag(true)],
        ["edit_tag_schema", retag(false)],
        ["note_history", {}],
        ["note_history", {"id": "mixed"}],
        ["read_note", {"id": "mixed"}],
    ]);
    let called: BTreeSet<_> = list(&calls).iter().map(|call| text(&call[0]).to_owned()).collect();
    assert_eq!(called, column(&server.tools(), "name").into_iter().collect());

    let mut requests = json!([
        ["tools/list", {}],
        ["resources/list", {}],
        ["resources/read", {"uri": "notes://all"}],
        ["resources/read", {"uri": "notes://schema"}],
        ["resources/read", {"uri": "notes://guide"}],
        ["resources/read", {"uri": "notes://secret"}],
        ["resources/read", {"uri": "notes://mixed"}],
        ["prompts/get", {"name": "review_notes"}],
        ["prompts/get", {"name": "triage_untagged"}],
        ["completion/complete",
            {"ref": {"type": "ref/resource", "uri": "notes://{id}"}, "argument": {"name": "id", "value": ""}}],
    ]);
    let tool_calls = list(&calls).iter().map(|call| json!(["tools/call", {"name": call[0], "arguments": call[1]}]));
    requests.as_array_mut().unwrap().extend(tool_calls);
    for request in list(&requests) {
        let (Ok(reply) | Err(reply)) = server.request(text(&request[0]), request[1].clone());
        assert!(!reply.to_string().contains(MARKER), "{request}: {reply}");
    }
    let log = server.finish().1;
    assert!(!log.contains(MARKER) && !log.contains("Before garden"), "{log}");
    assert!(!json!(server.unasked).to_string().contains(MARKER));
    assert_eq!(holding(&files_under(&vault.home), MARKER), [""; 0]);
}

#[test]
fn text_that_turns_private_leaves_history_and_caches() {
    for hidden in ["---\nid: a\nprivate: true\n---\n@\n", "---\nid: a\n---\n<!-- private -->\n@\n"] {
        let vault = Sandbox::new(&[("a.md", &marked("---\nid: a\n---\n@\n"))]);
        let search = |total| json!(["search_notes", {"query": MARKER}, {"total": total}]);
        let mut earlier = vault.serve();
        let revision = earlier.append("a", "More")["revision"].take();
        earlier.check(json!([search(1)]));
        earlier.finish();

        let mut server = vault.serve();
        server.check(json!([search(1)]));
        vault.write("a.md", marked(hidden));
        server.check(json!([
            search(0),
            ["read_note", {"id": "a", "revision": revision}, "not_found|forbidden"],
            ["restore_note", {"id": "a", "revision": revision}, "not_found|forbidden"],
        ]));
        if hidden.contains("private: true") {
            server.check(json!([["note_history", {}, {"versions": []}], ["note_history", {"id": "a"}, "not_found"]]));
        }
        server.finish();
        assert_eq!(holding(&files_under(&vault.home), MARKER), [""; 0]);
    }
}

#[test]
fn a_skipped_note_leaves_history_and_the_cache() {
    let vault = Sandbox::new(&[("diary/a.md", "# zebra"), ("b.md", "")]);
    vault.serve().append("diary/a.md", "more");
    vault.prompt("").ok("search zebra");
    assert!(!holding(&files_under(&vault.home), "zebra").is_empty());
    vault.write(".notefoldignore", "diary/");
    let mut server = vault.serve();
    assert_eq!(server.ok("note_history", json!({}))["versions"], json!([]));
    server.refused("note_history", json!({"id": "diary/a.md"}), "not_found");
    assert_eq!(holding(&files_under(&vault.home), "zebra"), [""; 0]);
}

#[test]
fn a_private_copy_leaves_nothing_in_the_history_of_its_original() {
    let vault = Sandbox::new(&[("a.md", "---\nid: x1\n---\ntemplate")]);
    let prompt = vault.prompt("");
    prompt.ok("append a.md one");
    vault.write("b.md", vault.read("a.md"));
    prompt.ok("append b.md secret");
    vault.write("b.md", vault.read("b.md").replace("x1", "x1\nprivate: true"));
    prompt.run("check --fix");
    let mut server = vault.serve();
    for arguments in [json!({"id": "a.md"}), json!({})] {
        let listed = server.ok("note_history", arguments).to_string();
        assert!(listed.contains("a.md") && !listed.contains("b.md"), "{listed}");
    }
}
