//! Input at and past each limit, under a cap on memory, and answers that must be paged or cut.

use serde_json::json;

use crate::sandbox::Sandbox;
use crate::server::{appending, assert_fits, column, list, new_note, sorted, text};

const PAST: &str = "too_large|invalid_argument";

fn filler(bytes: usize) -> String {
    let line = format!("{}\n", "x".repeat(1023));
    line.repeat(bytes / 1024) + &"x".repeat(bytes % 1024)
}

#[test]
fn arguments_at_and_past_their_limits() {
    let nested = |depth| (0..depth).fold(json!("x"), |inner, _| json!({"k": inner}));
    let query = "abc défg ".repeat(250).chars().take(2000).collect::<String>();
    Sandbox::new(&[]).serve_capped(512).check(json!([
        ["create_note", new_note(json!({"title": "é".repeat(500)})), {"title": "é".repeat(500)}],
        ["create_note", new_note(json!({"title": "é".repeat(501)})), PAST],
        ["create_note", new_note(json!({"title": "Two\nlines"})), "invalid_argument"],
        ["create_note", new_note(json!({"properties": nested(30)})), {"problems": null}],
        ["create_note", new_note(json!({"properties": nested(34)})), PAST],
        ["create_note", new_note(json!({"properties": {"k": "x".repeat(256 << 10)}})), PAST],
        ["create_note", new_note(json!({"category": "x".repeat(100_000)})), format!("invalid_tag|{PAST}")],
        ["read_note", {"id": "x".repeat(100_000)}, format!("not_found|{PAST}")],
        ["search_notes", {"query": query}, {}],
        ["search_notes", {"query": query, "mode": "literal"}, {"total": 0}],
        ["search_notes", {"query": format!("{query}x")}, PAST],
        ["search_notes", {"query": "x", "limit": 1000}, {}],
        ["search_notes", {"query": "x", "limit": 1001}, PAST],
        ["find_notes_by_tags", {"limit": 1000}, {"total": 2}],
        ["find_notes_by_tags", {"limit": 1001}, PAST],
        ["note_history", {"limit": 1000}, {}],
        ["note_history", {"limit": 1001}, PAST],
    ]));
}

#[test]
fn notes_at_and_past_sixteen_mebibytes() {
    let vault = Sandbox::bare(&[("at.md", &filler(16 << 20)), ("past.md", &filler((16 << 20) + 1))]);
    let mut server = vault.serve_capped(768);
    assert_fits(&server.problems(), json!([{"path": "past.md"}]));
    server.check(json!([
        ["read_note", {"id": "at.md", "max_chars": 5}, {"size": 16 << 20, "content": "xxxxx"}],
        ["edit_note", appending("at.md", "x"), "too_large"],
        ["edit_note", appending("past.md", "x"), "too_large|unreadable"],
    ]));
    server.refused("create_note", new_note(json!({"content": filler((16 << 20) + 1)})), "too_large");
}

#[test]
fn frontmatter_at_and_past_its_limits() {
    let sized = |bytes| format!("k: {}", "x".repeat(bytes));
    let nested = |depth| format!("k: {}x{}", "[".repeat(depth), "]".repeat(depth));
    let mut aliases = "a0: &a0 [x]".to_owned();
    for level in 1..12 {
        aliases += &format!("\na{level}: &a{level} [{}]", vec![format!("*a{}", level - 1); 9].join(", "));
    }
    let blocks = [
        ("at-size.md", sized((256 << 10) - 16)),
        ("at-depth.md", nested(31)),
        ("at-aliases.md", "a: &a [x]\nb: *a".to_owned()),
        ("past-aliases.md", aliases),
        ("past-depth.md", nested(33)),
        ("past-depth-far.md", nested(100_000)),
        ("past-size.md", sized((256 << 10) + 1)),
    ];
    let vault = Sandbox::bare(&[]);
    for (path, block) in &blocks {
        vault.write(path, format!("---\n{block}\n---\nBody\n"));
    }
    let mut server = vault.serve_capped(256);
    assert_eq!(server.paths().len(), blocks.len());
    let troubled = column(list(&server.problems()), "path");
    for (path, _) in blocks {
        assert_eq!(troubled.iter().any(|other| other == path), path.starts_with("past"), "{path}");
        server.note(path);
    }
}

#[test]
fn a_long_note_is_paged_with_nothing_skipped() {
    // Quotes and control characters grow most when JSON is nested in JSON.
    let lines: Vec<_> = (0..21_000).map(|n| format!("{n} \"é🌱\\\u{1}\" {}", "x".repeat(225))).collect();
    let content = lines.join("\n");
    assert!(content.len() > 5_000_000);
    let vault = Sandbox::bare(&[("a.md", &content)]);
    let mut server = vault.serve_capped(512);
    let (mut read, mut offset) = (String::new(), json!(0));
    while !offset.is_null() && read.len() <= content.len() {
        let mut page = server.ok("read_note", json!({"id": "a.md", "offset": offset}));
        assert_ne!(page["content"], "");
        read += text(&page["content"]);
        offset = page["next_offset"].take();
    }
    assert!(read == content);
    let listed = server.ok("find_notes_by_tags", json!({}));
    assert!(listed["notes"][0]["next_offset"].is_u64());
}

#[test]
fn a_thousand_notes_are_paged_with_nothing_skipped() {
    let vault = Sandbox::bare(&[]);
    let paths: Vec<_> = (1000..2000).map(|n| format!("n{n}.md")).collect();
    for path in &paths {
        vault.write(path, "\"Quoted\" text. ".repeat(20));
    }
    let mut server = vault.serve();
    for (tool, arguments) in [
        ("find_notes_by_tags", json!({})),
        ("find_notes_by_tags", json!({"limit": 1000, "detail": "summary"})),
        ("search_notes", json!({"query": "quoted", "limit": 1000})),
    ] {
        assert_eq!(sorted(server.found(tool, arguments)), paths);
    }
    let (mut document, mut cursor) = (String::new(), json!(""));
    while !cursor.is_null() && document.len() < 10 << 20 {
        let mut page = server.ok("find_notes_by_tags", json!({"detail": "markdown", "cursor": cursor}));
        document += text(&page["markdown"]);
        cursor = page["next_cursor"].take();
    }
    assert_eq!(document.matches("Quoted").count(), 20 * paths.len());
}

#[test]
fn what_cannot_be_paged_is_cut_and_marked() {
    let many = |form: &str| (0..8000).map(|n| form.replace('@', &n.to_string())).collect::<String>();
    let vault = Sandbox::bare(&[
        ("tags.md", &many("#hashtag@ ")),
        ("keys.md", &format!("---\n{}---\n", many("key@: value\n"))),
        ("headings.md", &many("# Heading @\n")),
        ("a.md", ""),
    ]);
    let mut server = vault.serve();
    for (tool, arguments) in [
        ("list_tags", json!({})),
        ("read_note", json!({"id": "tags.md"})),
        ("read_note", json!({"id": "keys.md"})),
        ("edit_note", appending("a.md", &many("Another line @\n"))),
    ] {
        assert!(server.ok(tool, arguments).to_string().contains("truncated"), "{tool}");
    }
    server.ok("read_note", json!({"id": "headings.md", "outline": true}));
    server.ok("search_notes", json!({"query": "heading", "mode": "literal"}));
    server.refused("read_note", json!({"id": "headings.md", "section": "Absent"}), "not_found");
    assert_eq!(server.found("find_notes_by_tags", json!({})).len(), 4);
}
