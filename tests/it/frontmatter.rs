//! Hand-typed and hand-saved files mean what the person meant.

use serde_json::{Value, json};

use crate::sandbox::{SCHEMA, Sandbox};
use crate::server::{appending, assert_fits, fits, list, text};

/// Reads rows of `[file, pattern]`, each file put into `frame` at its `@`.
#[track_caller]
fn check(frame: &str, table: Value) {
    let vault = Sandbox::bare(&[]);
    let mut server = vault.serve();
    for (number, row) in list(&table).iter().enumerate() {
        let (path, file) = (format!("n{number}.md"), frame.replace('@', text(&row[0])));
        vault.write(&path, &file);
        let note = server.note(&path);
        assert!(fits(&note, &row[1]), "{file:?}\nwant {}\n got {note}", row[1]);
    }
}

const BLOCK: &str = "---\n@\n---\nBody\n";

/// `clean`, saved in the ways that editors and Windows do.
fn saved_forms(clean: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    vec![
        clean.into(),
        format!("\u{feff}{clean}").into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace("---\n", "---  \n").into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into(),
    ]
}

#[test]
fn a_note_reads_the_same_however_it_was_saved() {
    let vault = Sandbox::bare(&[]);
    let mut server = vault.serve();
    let clean = "---\nid: a1\ntitle: Café\ncategory: work\ntopics: [mcp, ai]\n---\n\nOne\nTwo é\n";
    for form in saved_forms(clean) {
        vault.write("a.md", &form);
        server.check(json!([["read_note", {"id": "a.md"}, {"id": "a1", "title": "Café", "size": form.len(),
            "content": "One\nTwo é", "tags": {"category": "work", "topics": ["mcp", "ai"]}}]]));
    }
}

#[test]
fn a_schema_reads_the_same_however_it_was_saved() {
    for form in saved_forms(&SCHEMA.replace("learning", "études")) {
        let vault = Sandbox::bare(&[]);
        vault.write("schema.toml", form);
        vault.serve().check(json!([
            ["get_tag_schema", {}, {"tag_schema": {"category": ["work", "personal", "études"]}}],
        ]));
    }
}

#[test]
fn tags_as_people_type_them() {
    let work = json!({"tags": {"category": "work"}});
    let both = json!({"tags": {"topics": ["mcp", "ai"]}});
    let empty = json!({"tags": {"category": null, "topics": []}, "hashtags": null, "problems": null});
    check(
        BLOCK,
        json!([
            ["Category: Work", work],
            ["category: \" work \"", work],
            ["category: [work]", work],
            ["category: \"[[Work]]\"", work],
            ["topics: mcp, ai", both],
            ["topics: [\"mcp,ai\"]", both],
            ["topics: [\"#MCP\", ai]", both],
            ["topics:\n  - mcp\n  - ai", both],
            ["topics:\n- mcp\n- ai", both],
            ["topics:\n\t- mcp\n\t- ai", both],
            ["topic: mcp", {"tags": {"topics": ["mcp"]}}],
            ["tags:\n  category: work\n  topics: [mcp]", {"tags": {"category": "work", "topics": ["mcp"]}}],
            ["tags:\n  -", empty],
            ["topics:", empty],
            ["aliases: []", empty],
        ]),
    );
}

#[test]
fn values_are_the_text_as_typed() {
    check(
        BLOCK,
        json!([
            ["title: 1.10", {"title": "1.10"}],
            ["title: 09", {"title": "09"}],
            ["title: no", {"title": "no"}],
            ["id: 007", {"id": "007"}],
            ["tags: [2025]", {"hashtags": ["2025"]}],
            ["status: open", {"properties": {"status": "open"}}],
        ]),
    );
}

#[test]
fn dates_as_people_type_them() {
    check(
        BLOCK,
        json!([
            ["created: 2025-04-01", {"created": "~2025-04-01T00:00:00", "problems": null}],
            ["created: 2025-04-01 09:30", {"created": "~2025-04-01T09:30:00"}],
            ["created: 2025/04/01", {"created": "~2025-04-01T"}],
            ["created: 1743499800000", {"created": "~2025-04-01T09:30:00"}],
            ["created: April 1, 2025", {"created": "~2025-04-01T"}],
            ["date: 2025-04-01", {"created": "~2025-04-01T"}],
            ["updated: 2025-04-01T09:30:00Z", {"updated": "~2025-04-01T09:30:00"}],
        ]),
    );
    let vault = Sandbox::bare(&[("a.md", "---\ncreated: 03/04/2025\n---\n")]);
    let note = vault.serve().note("a.md");
    assert_fits(&note, json!({"problems": {"any": {"line": 2, "message": "~ambiguous"}}}));
    let time = |key: &str| text(&note[key]).parse::<jiff::Timestamp>().unwrap().as_second();
    assert!((time("created") - time("modified")).abs() < 3600, "{note}");
}

#[test]
fn broken_yaml_is_read_key_by_key() {
    let salvaged = json!({"tags": {"category": "work"}, "content": "Body", "problems": {"any": {}}});
    check(
        BLOCK,
        json!([
            ["title: Plan: two\ncategory: work",
                {"title": "Plan: two", "tags": {"category": "work"}, "problems": {"any": {"line": 2}}}],
            ["created: {{date}}\ncategory: work", salvaged],
            ["aliases:\n  - @someone\ncategory: work", salvaged],
        ]),
    );
}

#[test]
fn fences_titles_and_bodies() {
    check(
        "@",
        json!([
            ["---\nHello\n---\nmore", {"content": "---\nHello\n---\nmore", "properties": null}],
            ["---\n---\n", {"content": "", "title": "n1", "problems": null}],
            ["---\ntitle: T\n---", {"content": "", "title": "T", "problems": null}],
            ["", {"content": "", "size": 0, "problems": null}],
            ["hi", {"content": "hi", "problems": null}],
            ["---\ntitle: T\n---\na\n\n---\nb: c\n---\n", {"content": "a\n\n---\nb: c\n---"}],
            ["---\npoem: |\n  a\n  ---\n  b\n---\nBody", {"content": "Body", "properties": {"poem": "~a\n---\nb"}}],
            ["---\ntitle: T\nBody", {"content": "---\ntitle: T\nBody", "problems": {"any": {"line": 1}}}],
            ["---\ntitle: T\n...\nBody\n", {"title": "T", "content": "Body"}],
            ["\n\n# Heading\n\n  Body\n\n\n", {"title": "Heading", "content": "# Heading\n\n  Body"}],
            ["Text\n\n# Later", {"title": "n10"}],
            ["---\ntitle: Key\n---\n# Heading", {"title": "Key"}],
            ["a\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> other\n", {"problems": {"any": {"line": 2}}}],
            ["#real `#span` https://example.com/#fff #123\n```\n#fenced\n```", {"hashtags": ["real"]}],
        ]),
    );
}

#[test]
fn frontmatter_that_is_in_doubt_is_never_rewritten() {
    let broken = "---\ntitle: Plan: two\ncategory: work\nupdated: 2020-01-01\n---\nBody\n";
    let twice = "---\npriority: soon\npriority: active\n---\n";
    let vault = Sandbox::bare(&[("broken.md", broken), ("twice.md", twice)]);
    let mut server = vault.serve();
    server.check(json!([
        ["update_note", {"id": "broken.md", "priority": "soon"}, "unreadable"],
        ["update_note", {"id": "twice.md", "priority": "maybe"}, "unreadable"],
    ]));
    let problems = server.note("twice.md")["problems"].to_string();
    assert!(problems.contains('2') && problems.contains('3'), "{problems}");
    server.append("broken.md", "More");
    assert_eq!(vault.read("broken.md"), format!("{broken}More\n"));
}

#[test]
fn other_encodings_are_read_and_never_written() {
    let vault = Sandbox::bare(&[]);
    vault.write("latin.md", b"caf\xe9 au lait\n");
    vault.write("wide.md", b"\xff\xfeh\0i\0");
    vault.serve().check(json!([
        ["read_note", {"id": "latin.md"}, {"content": "~ au lait", "problems": {"any": {}}}],
        ["edit_note", appending("latin.md", "x"), "unreadable"],
        ["update_note", {"id": "latin.md", "priority": "soon"}, "unreadable"],
        ["edit_note", appending("wide.md", "x"), "unreadable"],
    ]));
}

#[test]
fn wrong_tags_are_problems_only_where_a_vocabulary_was_chosen() {
    let vault = Sandbox::bare(&[("a.md", "---\ncategory: wrok\n---\n")]);
    let mut server = vault.serve();
    server.check(json!([["vault_status", {}, {"problems": [], "hint": "~notefold init"}]]));
    vault.write("schema.toml", SCHEMA);
    server.check(json!([
        ["read_note", {"id": "a.md"}, {"problems": {"any": {"line": 2, "message": "~work"}}}],
        ["read_note", {"id": "a.md"}, {"problems": {"any": {"message": "~priority"}}}],
        ["vault_status", {}, {"problems": {"any": {"path": "a.md", "line": 2}}}],
        ["list_tags", {}, {"category": {"wrok": 1, "work": null}}],
        ["find_notes_by_tags", {"category": "wrok"}, {"notes": [{"tags": {"category": "wrok"}}]}],
    ]));
}
