//! `create_note`: the file it makes, its name, and where it may go.

use serde_json::{Value, json};

use crate::sandbox::{SCHEMA, Sandbox};
use crate::server::{assert_fits, new_note, text};

#[test]
fn the_first_note_makes_the_vault() {
    let vault = Sandbox::bare(&[]);
    std::fs::remove_dir(&vault.root).unwrap();
    let mut server = vault.serve();
    assert!(server.paths().is_empty());
    assert!(!vault.root.exists());

    let note = server.ok("create_note", new_note(json!({"title": "Docker tips", "topics": ["coding"]})));
    let file = vault.read("Docker tips.md");
    assert_fits(
        &note,
        json!({"title": "Docker tips", "content": "Text", "path": "Docker tips.md",
        "tags": {"category": "work", "type": "note", "priority": "soon", "topics": ["coding"]},
        "size": file.len(), "revision": "~", "url": "~:", "problems": null, "properties": null}),
    );
    assert_eq!(text(&note["id"]).parse::<uuid::Uuid>().unwrap().get_version_num(), 4);
    for key in ["created", "updated", "modified"] {
        text(&note[key]).parse::<jiff::Timestamp>().unwrap();
    }
    assert!(file.ends_with("\nText\n"), "{file:?}");
    assert_eq!(vault.read("schema.toml"), SCHEMA);
    assert_eq!(vault.read(".notefold/.gitignore").trim(), "*");
    assert_eq!(vault.serve().note(text(&note["id"])), note);
}

#[test]
fn a_folder_that_has_notes_gets_no_schema() {
    let vault = Sandbox::bare(&[("old.md", "Text")]);
    vault.serve().ok("create_note", new_note(json!({})));
    assert!(vault.files().keys().eq(["New.md", "old.md"]));
}

#[test]
fn what_we_write_reads_the_same_in_other_parsers() {
    let vault = Sandbox::new(&[]);
    let mut server = vault.serve();
    let content = "---\nid: other\n---\nText";
    let titles = [
        "Plan: two",
        "no",
        "1.10",
        "[[x]]",
        "# y",
        "a\"b'c",
        "---",
        "null",
        "007",
        "1e3",
        "0x1F",
        "true",
        "*a",
        "&a",
        "@a",
        "{a}",
        "a #b",
        "a\\nb",
        "- a",
        "2025-04-01",
        "a, b",
        "|",
        "%a",
        "é🌱",
    ];
    for title in titles {
        let properties = json!({"same": title, "list": [title, "x"], "count": 3, "done": false});
        let arguments = json!({"title": title, "content": content, "properties": properties});
        let id = server.ok("create_note", new_note(arguments))["id"].take();
        let note = server.note(text(&id));
        assert_fits(&note, json!({"title": title, "content": content, "properties": {"same": title}}));

        let file = vault.read(text(&note["path"]));
        let block = file["---\n".len()..].split_once("\n---\n").unwrap().0;
        let gray = gray_matter::Matter::<gray_matter::engine::YAML>::new().parse::<Value>(&file).unwrap();
        for read in [gray.data.unwrap(), yaml_serde::from_str(block).unwrap()] {
            assert_fits(&read, json!({"id": id, "title": title, "category": "work"}));
            assert_fits(&read, properties.clone());
        }
    }
}

#[test]
fn any_title_gives_one_portable_file() {
    let long = "数".repeat(200);
    for title in ["Input/Output", "CON", "..", ".hidden", "what?", "🌱", "a\\b:c*", "nul.txt", &long] {
        let vault = Sandbox::new(&[]);
        let note = vault.serve().ok("create_note", new_note(json!({"title": title, "folder": "in"})));
        let path = text(&note["path"]);
        assert!(vault.files().keys().eq([path, "schema.toml"]), "{title}");
        let name = path.strip_prefix("in/").unwrap();
        let stem = name.split('.').next().unwrap().to_uppercase();
        assert!(!["", "CON", "NUL"].contains(&stem.as_str()), "{name}");
        assert!(name.len() <= 255 && name.ends_with(".md"), "{name}");
        assert!(!name.contains(['/', '\\', ':', '*', '?', '"', '<', '>', '|']), "{name}");
        assert_eq!(vault.serve().note(path)["title"], title);
    }
}

#[test]
fn nothing_is_overwritten() {
    let vault = Sandbox::new(&[("plan.md", "Mine\n"), ("log/day.md", "One\n")]);
    let mut server = vault.serve();
    server.check(json!([
        ["create_note", new_note(json!({"title": "Plan"})), {"title": "Plan"}],
        ["create_note", new_note(json!({"title": "Plan"})), {"title": "Plan"}],
        ["create_note", new_note(json!({"path": "plan.md"})), {"title": "New"}],
        ["create_note", new_note(json!({"title": "Plan", "if_exists": "error"})), "conflict"],
        ["create_note", {"title": "day", "content": "Two", "folder": "log", "if_exists": "append"},
            {"path": "log/day.md"}],
        ["create_note", {"title": "night", "content": "Two", "if_exists": "append"},
            "invalid_tag|invalid_argument", "category"],
        ["create_note", new_note(json!({"path": "a/b/c.md", "content": ""})),
            {"path": "a/b/c.md", "title": "New", "content": ""}],
    ]));
    let names: std::collections::HashSet<_> = server.paths().iter().map(|path| path.to_lowercase()).collect();
    assert_eq!(names.len(), 6, "{names:?}");
    assert_eq!(vault.read("plan.md"), "Mine\n");
    assert_eq!(vault.read("log/day.md"), "One\nTwo\n");
}

#[test]
fn wrong_arguments_are_explained() {
    Sandbox::new(&[]).serve().check(json!([
        ["create_note", {"title": "T", "content": "C", "category": "work"},
            "invalid_tag|invalid_argument", "type", "priority"],
        ["create_note", new_note(json!({"category": "wrok", "topics": ["mcp", "desing"]})),
            "invalid_tag", "wrok", "work", "personal", "desing", "design", "edit_tag_schema"],
        ["create_note", new_note(json!({"category": ["work", "personal"]})), "invalid_tag|invalid_argument"],
        ["create_note", new_note(json!({"title": ""})), "invalid_argument"],
        ["create_note", new_note(json!({"if_exists": "overwrite"})), "invalid_argument", "keep_both"],
        ["create_note", new_note(json!({"properties": {"Topics": "junk"}})), "invalid_argument|forbidden"],
    ]));
}

#[test]
fn writes_stay_among_the_notes() {
    let vault = Sandbox::new(&[("a.md", "Text\n"), (".notefoldignore", "drafts/\n")]);
    vault.write("cache/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55");
    let outside = vault.home.join("outside");
    std::fs::create_dir(&outside).unwrap();
    let mut folders = vec!["../x", "in/../../x", outside.to_str().unwrap(), ".git/hooks", ".notefold"];
    folders.extend(["node_modules", "drafts", "cache"]);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, vault.path("link")).unwrap();
        folders.extend(["link", "link/below"]);
    }
    let mut server = vault.serve();
    let kinds = "forbidden|invalid_argument";
    for folder in folders {
        let path = format!("{folder}/x.md");
        server.check(json!([
            ["create_note", new_note(json!({"folder": folder})), kinds],
            ["create_note", new_note(json!({"path": path})), kinds],
            ["move_note", {"id": "a.md", "to": folder}, kinds],
            ["move_note", {"id": "a.md", "to": path}, kinds],
        ]));
    }
    assert_eq!(outside.read_dir().unwrap().count(), 0);
    for path in ["../x", "in", ".git", "node_modules", "drafts"] {
        assert!(!vault.path(path).exists(), "{path}");
    }
}
