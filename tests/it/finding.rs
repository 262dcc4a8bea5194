//! `find_notes_by_tags` and `list_tags`: filters, orders and pages.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::server::{column, list, new_note, sorted, text, with};

/// Notes `a` to `d`, of which `d` was modified last.
fn sample() -> Sandbox {
    let notes = [
        (
            "a.md",
            "title: Zebra\ncategory: work\npriority: maybe\ntopics: [mcp, ai]\ncreated: 2025-03-01\n\
                  updated: 2025-06-01\ndue: 2027-01-15\npages: 9\nstatus: done\ntags: [home/garden]",
        ),
        (
            "journal/b.md",
            "title: Yak\ncategory: personal\npriority: active\ntopics: [ai]\ncreated: 2025-04-01\n\
                          updated: 2025-05-01\ndue: March 1, 2027\npages: 10\nstatus: open\ntags: [homework]",
        ),
        (
            "journal/old/c.md",
            "title: Ant\ncategory: personal\npriority: someday\ncreated: 2025-01-01\n\
                              updated: 2025-08-01\ntags: [home]",
        ),
        ("journals/d.md", "title: Bee\ncategory: personal\npriority: soon\ncreated: 2025-02-01\nupdated: 2025-07-01"),
    ];
    let vault = Sandbox::new(&[]);
    for (day, (path, block)) in (20_000..).zip(notes) {
        vault.write(path, format!("---\n{block}\n---\nShared text\n"));
        let file = std::fs::File::options().write(true).open(vault.path(path)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(day * 86_400)).unwrap();
    }
    vault
}

fn letters(paths: &[String]) -> String {
    paths.iter().filter_map(|path| path.strip_suffix(".md")?.chars().last()).collect()
}

#[test]
fn filters_work_in_listings_and_searches() {
    let table = json!([
        [{}, "abcd"],
        [{"category": "personal"}, "bcd"],
        [{"category": "personal", "topics": "ai"}, "b"],
        [{"priority": ["maybe", "soon"]}, "ad"],
        [{"topics": ["mcp", "ai"]}, "ab"],
        [{"topics": "[\"mcp\"]"}, "a"],
        [{"category": "learning"}, ""],
        [{"category": "", "topics": null, "folder": "", "limit": "5"}, "abcd"],
        [{"hashtags": ["home"]}, "ac"],
        [{"hashtags": "home/garden"}, "a"],
        [{"folder": "journal"}, "bc"],
        [{"where": ["due < 2027-02-01"]}, "a"],
        [{"where": ["due >= 2027-03-01"]}, "b"],
        [{"where": ["pages > 9"]}, "b"],
        [{"where": ["pages <= 9"]}, "a"],
        [{"where": "status = done"}, "a"],
        [{"where": ["status != done", "status exists"]}, "b"],
        [{"where": ["due missing"]}, "cd"],
        [{"where": ["path ~ journal", "created < 2025-03-01"]}, "cd"],
        [{"where": ["title = Bee"]}, "d"],
    ]);
    let vault = sample();
    let mut server = vault.serve();
    for row in list(&table) {
        let search = with(json!({"query": "shared"}), &row[0]);
        for (tool, arguments) in [("find_notes_by_tags", row[0].clone()), ("search_notes", search)] {
            assert_eq!(server.ok(tool, arguments.clone())["total"], text(&row[1]).len(), "{tool} {row}");
            assert_eq!(letters(&sorted(server.found(tool, arguments))), row[1], "{tool} {row}");
        }
    }
}

#[test]
fn every_order_holds_across_pages() {
    let vault = sample();
    let mut server = vault.serve();
    let orders = [
        ("", "dcba"),
        ("modified", "dcba"),
        ("updated", "cdab"),
        ("created", "badc"),
        ("title", "cdba"),
        ("path", "abcd"),
        ("priority", "bdca"),
    ];
    for (sort, expected) in orders {
        for limit in [1, 3, 10] {
            let paths = server.found("find_notes_by_tags", json!({"sort": sort, "limit": limit}));
            assert_eq!(letters(&paths), expected, "{sort} by {limit}");
        }
    }
}

#[test]
fn details_and_refusals() {
    let find = "find_notes_by_tags";
    sample().serve().check(json!([
        [find, {"category": "work"}, {"notes": [{"content": "Shared text"}], "next_cursor": null}],
        [find, {"category": "work", "detail": "summary"}, {"notes": [{"title": "Zebra", "content": null}]}],
        [find, {"category": "work", "detail": "markdown"}, {"markdown": "~Shared text", "total": 1}],
        [find, {"limit": 1, "detail": "markdown"}, {"markdown": "~Bee", "total": 4, "next_cursor": "~"}],
        [find, {"category": "wrok"}, "invalid_tag", "work"],
        [find, {"catagory": "work"}, "invalid_argument", "category"],
        [find, {"sort": "colour"}, "invalid_argument"],
        [find, {"detail": "all"}, "invalid_argument", "summary"],
        [find, {"where": ["due"]}, "invalid_argument"],
        [find, {"cursor": "nonsense"}, "invalid_argument"],
        [find, {"limit": "many"}, "invalid_argument", "limit"],
    ]));
}

#[test]
fn tags_in_use_are_counted_most_used_first() {
    let counts = sample().serve().ok("list_tags", json!({}));
    assert_eq!(counts["category"].to_string(), r#"{"personal":3,"work":1}"#);
    assert_eq!(counts["topics"].to_string(), r#"{"ai":2,"mcp":1}"#);
    assert_eq!(counts["type"], json!({}));
    assert_eq!(counts["hashtags"]["homework"], 1);
    let none = Sandbox::new(&[]).serve().ok("list_tags", json!({}));
    assert_eq!(none, json!({"category": {}, "type": {}, "priority": {}, "topics": {}}));
}

#[test]
fn writes_between_pages_neither_repeat_nor_skip_a_note() {
    for sort in ["modified", "title", "path", "priority"] {
        let vault = Sandbox::new(&[]);
        let unchanged: Vec<_> = (10..40).map(|n| format!("n{n}.md")).collect();
        for path in &unchanged {
            vault.write(path, "Text");
        }
        let mut server = vault.serve();
        let (mut seen, mut cursor) = (Vec::new(), Value::Null);
        for round in 0..30 {
            let mut page = server.ok("find_notes_by_tags", json!({"sort": sort, "limit": 4, "cursor": cursor}));
            let paths = column(list(&page["notes"]), "path");
            if round % 2 == 0 {
                server.ok("create_note", new_note(json!({"title": format!("a{round}")})));
            } else {
                vault.remove(&paths[0]);
            }
            seen.extend(paths.into_iter().filter(|path| path.starts_with('n')));
            cursor = page["next_cursor"].take();
            if cursor.is_null() {
                break;
            }
        }
        assert_eq!(sorted(seen), unchanged, "{sort}");
    }
}

#[test]
fn conditions_reach_links_and_name_a_key_that_no_note_has() {
    let vault = Sandbox::bare(&[("a.md", "---\nrating: 7\n---\n[[b]] [[Nowhere]]"), ("b.md", "")]);
    let mut server = vault.serve();
    for (condition, expected) in [("broken_links exists", "a.md"), ("backlinks = 0", "a.md"), ("backlinks > 0", "b.md")]
    {
        assert_eq!(server.found("find_notes_by_tags", json!({"where": [condition]})), [expected], "{condition}");
    }
    let mut notice = |condition: &str| server.ok("find_notes_by_tags", json!({"where": [condition]}))["notice"].take();
    assert_eq!(notice("ratng > 6"), r#"No note has a value for "ratng". Did you mean "rating"?"#);
    assert_eq!([notice("rating > 8"), notice("problems exists")], [json!(null), json!(null)]);
}

#[test]
fn a_space_at_the_start_of_a_file_name_counts() {
    Sandbox::bare(&[(" lead.md", "Spaced"), ("lead.md", "Plain")]).serve().check(json!([
        ["read_note", {"id": " lead.md"}, {"content": "Spaced"}],
        ["read_note", {"id": "lead.md "}, {"content": "Plain"}],
        ["delete_note", {"id": " lead.md"}, {"path": " lead.md"}],
        ["restore_note", {"id": " lead.md"}, {"path": " lead.md", "content": "Spaced"}],
    ]));
}
