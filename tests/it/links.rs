//! `get_links`, and the link rewriting of `move_note`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::run_size;
use crate::sandbox::Sandbox;
use crate::server::{Server, column, list, sorted, text};

#[test]
fn each_form_resolves_and_survives_a_move() {
    let forms = [
        "[[my note]]",
        "[[my note|A]]",
        "| h |\n|---|\n| [[my note\\|A]] |",
        "[[my note#H]]",
        "[[my note#^id]]",
        "![[my note]]",
        "[A](my%20note.md)",
        "[A](my%20note.md#h \"Tip\")",
        "[A](<my note.md>)",
        "[A][r]\n\n[r]: my%20note.md",
        "---\nup: \"[[my note]]\"\nupdated: 2020-01-01\n---\n",
    ];
    for form in forms {
        let target = "---\nid: t\nupdated: 2020-01-01\n---\n# H\n";
        let vault = Sandbox::bare(&[("from.md", form), ("my note.md", target)]);
        vault.serve().check(json!([
            ["get_links", {"id": "from.md"}, {"outgoing": [{"path": "my note.md", "title": "H"}]}],
            ["move_note", {"id": "t", "to": "our note.md"},
                {"id": "t", "path": "our note.md", "content": null, "links_updated": 1}],
            ["get_links", {"id": "t"}, {"backlinks": [{"path": "from.md", "title": "from"}]}],
        ]));
        assert_eq!(vault.read("from.md"), form.replace("my", "our"));
        assert_eq!(vault.read("our note.md"), target);
    }
}

#[test]
fn targets_resolve_or_are_broken() {
    let vault = Sandbox::bare(&[
        ("plan.md", "---\nid: p1\ntitle: Big scheme\naliases: [Roadmap]\n---\n"),
        ("cafe\u{301}.md", ""),
        ("draft-old.md", ""),
        ("photo.png", ""),
        ("far/twin.md", ""),
        ("near/twin.md", ""),
    ]);
    let plan = json!([{"path": "plan.md", "title": "Big scheme", "line": 2}]);
    let table = json!([
        ["[[PLAN]]", plan],
        ["[[Big scheme]]", plan],
        ["[[Roadmap]]", plan],
        ["[[p1]]", plan],
        ["[A](../plan.md)", plan],
        ["[[caf\u{e9}]]", [{"path": "~caf", "broken": null}]],
        ["[[twin]]", [{"path": "near/twin.md"}]],
        ["[[far/twin]]", [{"path": "far/twin.md"}]],
        ["[[draft]]", [{"target": "draft", "line": 2, "broken": true}]],
        ["![[photo.png]]", [{"path": "photo.png", "broken": null}]],
        ["`[[plan]]`\n```\n[[plan]]\n```", []],
    ]);
    let mut server = vault.serve();
    for row in list(&table) {
        vault.write("near/from.md", format!("Text\n{}\n", text(&row[0])));
        server.check(json!([["get_links", {"id": "near/from.md"}, {"outgoing": row[1]}]]));
    }
}

#[test]
fn moves() {
    let vault = Sandbox::bare(&[
        ("plan.md", "[B](b.md) ![P](photo.png) `[B](b.md)`\n"),
        ("b.md", "[P](plan.md)\n"),
        ("photo.png", ""),
    ]);
    let mut server = vault.serve();
    server.check(json!([
        ["move_note", {"id": "plan.md", "to": "b.md"}, "conflict"],
        ["move_note", {"id": "plan.md", "to": "B.md"}, "conflict"],
        ["move_note", {"id": "plan.md", "to": "Plan.md"}, {"path": "Plan.md"}],
    ]));
    assert!(vault.files().keys().eq(["Plan.md", "b.md", "photo.png"]));
    server.check(json!([["move_note", {"id": "Plan.md", "to": "old"}, {"path": "old/Plan.md"}]]));
    assert_eq!(vault.read("old/Plan.md"), "[B](../b.md) ![P](../photo.png) `[B](b.md)`\n");
    assert_eq!(vault.read("b.md"), "[P](old/Plan.md)\n");
}

#[test]
fn a_new_title_moves_a_file_that_was_named_after_the_old_one() {
    let vault = Sandbox::bare(&[("in/Old.md", "---\nid: a\ntitle: Old\n---\n"), ("b.md", "[[Old]]\n")]);
    vault.serve().check(json!([["update_note", {"id": "a", "title": "New"}, {"path": "in/New.md"}]]));
    assert!(vault.files().keys().eq(["b.md", "in/New.md"]));
    assert_eq!(vault.read("b.md"), "[[New]]\n");
}

#[test]
fn related_notes_are_similar_and_not_linked_yet() {
    let bread = "Sourdough starter, rye flour, hydration and a hot oven.";
    let vault = Sandbox::bare(&[("a.md", &format!("{bread} [[linked]]")), ("linked.md", bread), ("like.md", bread)]);
    for number in 0..10 {
        vault.write(&format!("n{number}.md"), "Tax returns fall due soon.");
    }
    let mut server = vault.serve();
    server.check(json!([["get_links", {"id": "a.md"}, {"related": null}]]));
    let related = column(&server.all("get_links", json!({"id": "a.md", "related": true}), "related"), "path");
    assert_eq!(related[0], "like.md");
    assert!(!related.iter().any(|path| path == "linked.md" || path == "a.md"), "{related:?}");
}

#[test]
fn backlinks_are_paged() {
    let vault = Sandbox::bare(&[("hub.md", "")]);
    let paths: Vec<_> = (1000..1500).map(|n| format!("{}{n}.md", "long name ".repeat(10))).collect();
    for path in &paths {
        vault.write(path, "[[hub]]");
    }
    let backlinks = vault.serve().all("get_links", json!({"id": "hub.md"}), "backlinks");
    assert_eq!(sorted(column(&backlinks, "path")), paths);
}

/// For each note's title, the line and the target's title of each of its links.
fn link_graph(server: &mut Server) -> BTreeMap<String, Vec<Value>> {
    let notes = server.all("find_notes_by_tags", json!({"detail": "summary"}), "notes");
    let links_of = |note: &Value| {
        let links = server.all("get_links", json!({"id": note["id"]}), "outgoing");
        let ends = links.iter().map(|link| json!([link["line"], text(&link["title"])]));
        (text(&note["title"]).to_owned(), ends.collect())
    };
    notes.iter().map(links_of).collect()
}

#[test]
fn moving_linked_notes_changes_only_link_targets() {
    let (count, moves) = (run_size(60, 600), run_size(50, 500));
    let mut random = fastrand::Rng::with_seed(1);
    let folders = ["", "a/", "a/b/", "c d/"];
    // Each name is in two folders, so that moves change which note is the nearest.
    let stem = |n: usize| format!("{}note {}", folders[n % 4], n / 2);
    let vault = Sandbox::bare(&[]);
    for number in 0..count {
        let mut file = format!("---\nid: id{number}\ntitle: Title {number}\nupdated: 2020-01-01\n---\n");
        let up = "../".repeat(stem(number).matches('/').count());
        for _ in 0..4 {
            let other = (number + random.usize(1..count)) % count;
            let link = match random.u8(..5) {
                0 => format!("[[note {}]]", other / 2),
                1 => format!("![[{}#Part|label]]", stem(other)),
                2 => format!("[label]({up}{}.md#part)", stem(other).replace(' ', "%20")),
                3 => format!("[label](<{up}{}.md>)", stem(other)),
                _ => format!("[[Title {other}]]"),
            };
            file += &format!("See {link} here.\n");
        }
        vault.write(&format!("{}.md", stem(number)), file);
    }
    let targets = regex::Regex::new(r"(\[\[|\]\(<?)[^\]|#)>]*").unwrap();
    let without_targets = || {
        let files = vault.files().into_values().map(|bytes| String::from_utf8(bytes).unwrap());
        sorted(files.map(|file| targets.replace_all(&file, "$1").into_owned()).collect())
    };
    let mut server = vault.serve();
    let (graph, texts) = (link_graph(&mut server), without_targets());
    let (mut moved, mut rewritten) = (0, 0);
    while moved < moves {
        let to = format!("{}note {}.md", folders[random.usize(..4)], random.usize(..count));
        if !vault.path(&to).exists() {
            let result = server.ok("move_note", json!({"id": format!("id{}", random.usize(..count)), "to": to}));
            rewritten += result["links_updated"].as_u64().unwrap();
            moved += 1;
        }
    }
    assert_eq!(link_graph(&mut server), graph);
    assert_eq!(link_graph(&mut vault.serve()), graph);
    assert_eq!(without_targets(), texts);
    println!("{moves} moves among {count} notes rewrote {rewritten} links");
}

#[test]
fn dendron_links_and_links_to_unlisted_files_survive_a_move() {
    let dendron = |body: &str| format!("---\nid: d\ncreated: 1596374871110\n---\n{body}\n");
    let sandbox = Sandbox::new(&[
        ("d.md", &dendron("[[other|a.b]] [[B|dendron://vault/a.b#h]] [[a.b|Label]]")),
        ("a.b.md", "![](./gone.png) [code](../src/main.rs)\n"),
        ("other.md", "[[missing|a.b]]\n"),
    ]);
    sandbox.serve().check(json!([
        ["get_links", {"id": "other.md"}, {"outgoing": [{"broken": true}], "backlinks": []}],
        ["move_note", {"id": "a.b.md", "to": "in/New name.md"}, {"links_updated": 5}],
    ]));
    assert_eq!(sandbox.read("d.md"), dendron("[[other|New name]] [[B|dendron://vault/New name#h]] [[New name|Label]]"));
    assert_eq!(sandbox.read("in/New name.md"), "![](../gone.png) [code](../../src/main.rs)\n");
}
