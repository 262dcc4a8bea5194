//! `search_notes`: what is found, in which order, and how it is shown.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::server::{column, list, sorted, text};

/// Runs rows of `[query, text that comes first, other texts...]`.
#[track_caller]
fn check(table: Value) {
    for row in list(&table) {
        let vault = Sandbox::bare(&[("unrelated.md", "Nothing to see.")]);
        for (number, body) in list(row)[1..].iter().enumerate() {
            vault.write(&format!("n{number}.md"), text(body));
        }
        let paths = vault.serve().found("search_notes", json!({"query": row[0]}));
        assert_eq!(paths.first().map(String::as_str), Some("n0.md"), "{row}");
    }
}

#[test]
fn the_right_note_comes_first() {
    check(json!([
        ["数据库", "我们的数据库很快。", "我们的天气很好。"],
        ["C++", "We write the engine in C++ these days.", "C and more C", "C"],
        ["src/main.rs", "The entry point is in src/main.rs as usual.", "main main", "rs main src"],
        ["ERR_CONN_42", "It failed with ERR_CONN_42 again today.", "conn 42 err", "ERR_CONN_43"],
        ["v1.10", "We shipped v1.10 to everyone today.", "10 of v1", "v1.1"],
        ["resume", "My r\u{e9}sum\u{e9}"],
        ["resume", "My re\u{301}sume\u{301}"],
        ["meetings", "One meeting"],
        ["meeting", "Two meetings"],
        ["orga", "Organize the desk"],
        ["kuberntes", "Kubernetes cluster"],
        ["builds docker", "Docker has multi-stage builds", "Docker only"],
        ["what did I write about sourdough starters?", "Feed the sourdough starter daily"],
        ["\"red apple\"", "One very ripe red apple", "apple red"],
        ["garden plan", "---\ntitle: Garden plan\n---\nBeans", "A plan for the garden, a garden plan"],
        ["roadmap", "---\naliases: [Roadmap]\n---\nText"],
        ["design", "---\ntopics: [design]\n---\nText"],
        ["how much vitamin D should I take every day", "Vitamin D comes from the sun", "Vitamin C"],
        ["how much vitamin A should I take every day", "Vitamin A comes from roots", "Vitamin C"],
        ["\"no no no way\"", "Oh no no no no way out", "no no way", "no way no way no way"],
        ["pear pear pear plum", "pear tree", "plum tree"],
        ["pear plum plum plum", "plum tree", "pear tree"],
    ]));
}

#[test]
fn no_query_is_a_syntax_error() {
    let vault = Sandbox::bare(&[("a.md", "Salt AND pepper (title: *)")]);
    let mut server = vault.serve();
    for query in ["AND", "\"", "(", "title:", "*", "a OR", "-", "\\", "[a TO", "\"\"", "🌱", "a\u{0}b"] {
        for mode in ["ranked", "literal"] {
            let result = server.ok("search_notes", json!({"query": query, "mode": mode}));
            assert_eq!(result["total"], list(&result["notes"]).len(), "{query}");
        }
    }
}

#[test]
fn hits_say_where_they_are() {
    let file = "---\nid: a\n---\n# Trip\nIntro\n\n## Packing\nBring the Passport.\n\nAnd a hat.\n";
    Sandbox::bare(&[("travel/a.md", file), ("b.md", "a.c\nabc\nA.C")]).serve().check(json!([
        ["search_notes", {"query": "passport"}, {"total": 1,
            "notes": [{"id": "a", "content": null, "snippet": "~Passport", "line": 8, "section": "~Packing"}]}],
        ["search_notes", {"query": "SSPOR", "mode": "literal"},
            {"notes": [{"matches": [{"line": 8, "text": "Bring the Passport."}]}]}],
        ["search_notes", {"query": "a.c", "mode": "literal"},
            {"notes": [{"matches": [{"line": 1, "text": "a.c"}, {"line": 3, "text": "A.C"}]}]}],
        ["search_notes", {"query": "travel/", "mode": "literal"}, {"notes": [{"id": "a"}]}],
        ["search_notes", {"query": "zzzzzz"}, {"notes": [], "total": 0}],
        ["search_notes", {"query": "hat", "mode": "regex"}, "invalid_argument", "literal"],
    ]));
}

#[test]
fn snippets_are_cut_between_characters() {
    let vault = Sandbox::bare(&[]);
    for shift in 0..8 {
        let edge = format!("{}{}", "’🌱".repeat(150), ".".repeat(shift));
        vault.write(&format!("n{shift}.md"), format!("{edge}’needle🌱{edge}"));
    }
    let hits = vault.serve().all("search_notes", json!({"query": "needle"}), "notes");
    assert_eq!(hits.len(), 8);
    for hit in hits {
        let snippet = text(&hit["snippet"]);
        assert!(snippet.contains("needle") && !snippet.contains('\u{fffd}'), "{snippet}");
    }
}

#[test]
fn hits_come_ten_to_a_page() {
    let vault = Sandbox::bare(&[]);
    for number in 0..25 {
        vault.write(&format!("n{number}.md"), "needle ".repeat(1 + number % 3));
    }
    let mut server = vault.serve();
    for mode in ["ranked", "literal"] {
        let arguments = json!({"query": "needle", "mode": mode});
        let page = server.ok("search_notes", arguments.clone());
        assert_eq!((list(&page["notes"]).len(), &page["total"]), (10, &json!(25)));
        assert_eq!(sorted(server.found("search_notes", arguments)), server.paths());
    }
}

#[test]
fn a_later_start_sees_what_changed_in_between() {
    let vault = Sandbox::bare(&[("a.md", "apple"), ("b.md", "apple"), ("c.md", "apple")]);
    let apples = || {
        let mut server = vault.serve();
        let paths = sorted(server.found("search_notes", json!({"query": "apple"})));
        server.finish();
        paths
    };
    assert_eq!(apples(), ["a.md", "b.md", "c.md"]);
    vault.write("a.md", "melon");
    vault.remove("b.md");
    vault.write("d.md", "apple");
    assert_eq!(apples(), ["c.md", "d.md"]);
    for (path, bytes) in crate::sandbox::files_under(&vault.home) {
        std::fs::write(vault.home.join(path), &bytes[..bytes.len() / 2]).unwrap();
    }
    assert_eq!(apples(), ["c.md", "d.md"], "with a damaged cache");
}

#[test]
fn words_that_stand_together_rank_first() {
    let vault = Sandbox::bare(&[("a.md", "repetition aids spaced memory"), ("b.md", "spaced repetition aids memory")]);
    let found = vault.serve().ok("search_notes", json!({"query": "what about spaced repetition?"}));
    assert_eq!(found["notes"][0]["path"], "b.md");
}

#[test]
fn editing_the_hits_of_a_page_loses_none_of_the_next() {
    for edit in ["and many more words that lower its score", "todo todo"] {
        let vault = Sandbox::bare(&[]);
        (0..9).for_each(|number| vault.write(&format!("n{number}.md"), "todo"));
        let mut server = vault.serve();
        let first = server.ok("search_notes", json!({"query": "todo", "limit": 3}));
        column(list(&first["notes"]), "path").iter().for_each(|path| drop(server.append(path, edit)));
        let second = server.ok("search_notes", json!({"query": "todo", "limit": 3, "cursor": first["next_cursor"]}));
        assert_eq!(column(list(&second["notes"]), "path"), ["n3.md", "n4.md", "n5.md"], "{edit}");
    }
}

#[test]
fn a_misspelled_key_is_pointed_out_in_every_kind_of_list() {
    let (vault, condition) = (Sandbox::bare(&[("a.md", "---\ndue: 2027-01-01\n---\nText")]), "duee < 2028-01-01");
    vault.serve().check(json!([
        ["search_notes", {"query": "text", "where": condition, "mode": "literal"}, {"notice": "~duee"}],
        ["find_notes_by_tags", {"where": condition, "detail": "markdown"}, {"notice": "~duee"}],
    ]));
}
