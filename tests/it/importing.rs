//! `notefold import`, and the way back in for what `notefold export` wrote.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::sandbox::{BINARY, SCHEMA, Sandbox};
use crate::server::{assert_fits, column, list};

/// Runs a command on the vault, and gives its exit code and all that it printed.
pub fn run(vault: &Sandbox, words: &[&str]) -> (i32, String) {
    let output = vault.isolated(BINARY).arg("--vault").arg(&vault.root).args(words).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
pub fn report(vault: &Sandbox, words: &[&str]) -> Value {
    let (code, printed) = run(vault, &[words, &["--json"]].concat());
    let report: Value = serde_json::from_str(&printed).expect(&printed);
    assert_eq!(code, i32::from(report.get("left_out").is_some_and(|left_out| !list(left_out).is_empty())), "{printed}");
    report
}

#[track_caller]
fn import(vault: &Sandbox, source: &Path) -> Value {
    report(vault, &["import", source.to_str().unwrap()])
}

fn saved(vault: &Sandbox, bytes: impl AsRef<[u8]>) -> PathBuf {
    let file = vault.home.join("notes.json");
    fs::write(&file, bytes).unwrap();
    file
}

fn long_ago() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_600_000_000)
}

fn backdate(file: &Path) {
    File::options().write(true).open(file).unwrap().set_modified(long_ago()).unwrap();
}

fn tagged_store() -> Value {
    json!({
        "tag_schema": {"category": ["work", "family"], "topic": ["mcp", "bread"], "mood": ["calm"]},
        "notes": [
            {"id": "007", "title": "Plan: two", "content": "---\nid: other\n---\nText",
             "tags": {"category": "family", "type": "idea", "priority": "soon", "topics": ["bread", "rye"], "mood": "calm"},
             "created": "2024-03-01T08:00:00.250Z", "updated": "2024-03-05T09:30:00+01:00"},
            {"id": "b", "title": "Plan: two", "content": "", "tags": {"category": "Work"}}
        ]
    })
}

#[test]
fn a_tagged_store_keeps_its_ids_times_and_tags_and_is_added_once() {
    let vault = Sandbox::new(&[("Plan two.md", "Mine\n")]);
    let (source, before) = (saved(&vault, tagged_store().to_string()), vault.files());
    let preview = run(&vault, &["import", "--dry-run", source.to_str().unwrap()]);
    insta::assert_snapshot!(preview.1, @r"
    add  Plan two 2.md
    add  Plan two 3.md
    Would add to the vocabulary, category: family
    Would add to the vocabulary, topics: bread, rye
    Would add to the vocabulary, mood: calm
    Would add 2 notes.
    Required tags are missing in 1 note. `notefold check` lists them.
    ");
    assert!(vault.files() == before && !vault.path(".notefold").exists());

    import(&vault, &source);
    let mut server = vault.serve();
    let mut expected = tagged_store()["notes"][0].clone();
    expected["created"] = json!("2024-03-01T08:00:00.25Z");
    let note = server.note("007");
    assert_eq!((&note["modified"], note.get("problems")), (&json!("2024-03-05T08:30:00Z"), None));
    assert_fits(&note, expected);
    assert_eq!(server.note("b")["tags"]["category"], "work");
    assert_eq!(vault.read("Plan two.md"), "Mine\n");
    assert!(vault.read("schema.toml").starts_with(SCHEMA.lines().next().unwrap()));

    server.append("007", "Edited since");
    let before = vault.files();
    let again = import(&vault, &source);
    assert_eq!((&again["added"], &again["already_there"], list(&again["remarks"]).len()), (&json!([]), &json!(2), 1));
    assert_eq!(vault.files(), before);
}

#[test]
fn a_list_gives_the_same_note_however_it_is_saved_or_typed() {
    let plain = r#"[{"id": "7", "title": "Café", "content": "a\nb", "tags": ["Rye", "ai"], "createdAt": "2024-03-01T08:00:00Z"}]"#;
    let utf16 = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let typed = |old: &str, new: &str| {
        assert!(plain.contains(old));
        plain.replace(old, new).into_bytes()
    };
    let imported = |bytes: &[u8]| {
        let vault = Sandbox::bare(&[]);
        import(&vault, &saved(&vault, bytes));
        vault.files()
    };
    let expected = imported(plain.as_bytes());
    insta::assert_snapshot!(String::from_utf8_lossy(&expected["Café.md"]), @r#"
    ---
    id: "7"
    title: Café
    topics: [Rye, ai]
    created: 2024-03-01T08:00:00Z
    ---

    a
    b
    "#);
    for bytes in [
        utf16,
        format!("\u{feff}{plain}\r\n").into_bytes(),
        format!(r#"{{"notes": {plain}}}"#).into_bytes(),
        plain[1..plain.len() - 1].into(),
        typed(r#""7""#, "7"),
        typed(r"a\nb", r"a\r\nb\r\n"),
        typed("createdAt", "Created_At"),
        typed("content", "body"),
        typed(r#""2024-03-01T08:00:00Z""#, "1709280000000"),
        typed(r#""2024-03-01T08:00:00Z""#, "1709280000.5"),
        typed(r#"["Rye", "ai"]"#, r#""Rye, AI""#),
        typed(r#"["Rye", "ai"]"#, r##""[\"#Rye\", \"ai\"]""##),
    ] {
        assert!(imported(&bytes) == expected, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_bad_record_is_named_and_loses_no_other() {
    for (bad, label, cause) in [
        ("5", "record 2", "not an object"),
        ("{}", "record 2", "neither a title nor content"),
        (r#"{"title": "\ud83d"}"#, "record 2", "cannot be read"),
        (r#"{"title": "B", "content": {"ops": []}}"#, r#"record 2 ("B")"#, "content: "),
        (r#"{"title": "B", "createdAt": "03/04/2025"}"#, r#"record 2 ("B")"#, "ambiguous"),
        (r#"{"title": "B", "tags": [{"name": "x"}]}"#, r#"record 2 ("B")"#, "tags: "),
        (r#"{"title": "B", "frontmatter": "", "path": "../B.md"}"#, r#"record 2 ("B")"#, "not a path inside"),
        (r#"{"title": "B", "frontmatter": "", "path": ".git/B.md"}"#, r#"record 2 ("B")"#, "skipped"),
    ] {
        let vault = Sandbox::bare(&[]);
        let source = saved(&vault, format!(r#"[{{"title": "A"}}, {bad}, {{"content": "C", "private": true}}]"#));
        let report = import(&vault, &source);
        assert_eq!(column(list(&report["left_out"]), "about"), [label], "{bad}");
        assert!(report["left_out"][0]["message"].as_str().unwrap().contains(cause), "{report}");
        assert_eq!(vault.files().into_keys().collect::<Vec<_>>(), ["A.md", "C.md"]);
        assert_eq!(vault.serve().paths(), ["A.md"]);
        assert_eq!(import(&vault, &source)["added"], json!([]));
    }
}

#[test]
fn a_file_that_is_no_store_changes_nothing() {
    for (bytes, cause) in [
        (&b""[..], "empty"),
        (b"[{\"title\": \"A\"},\n{\"title\": ", "line 2"),
        (b"[{\"title\": \"caf\xe9\"}]", "not UTF-8"),
        (b"{\"items\": []}", "no notes"),
        (b"{\"notes\": 5}", "must be a list"),
    ] {
        let vault = Sandbox::bare(&[]);
        let (code, printed) = run(&vault, &["import", saved(&vault, bytes).to_str().unwrap()]);
        assert!(code == 1 && printed.contains(cause), "{printed}");
        assert_eq!(fs::read_dir(&vault.root).unwrap().count(), 0);
    }
}

#[test]
fn stores_that_both_count_from_one_lose_no_note() {
    let vault = Sandbox::bare(&[]);
    for (title, day, added) in [("A", 1, 1), ("B", 2, 1), ("B", 2, 0), ("A", 1, 0)] {
        let store = json!([{"id": 1, "title": title, "createdAt": format!("2024-01-0{day}")}]);
        assert_eq!(list(&import(&vault, &saved(&vault, store.to_string()))["added"]).len(), added);
    }
    let mut server = vault.serve();
    assert_eq!(server.note("1")["title"], "A");
    assert_eq!(server.note("B")["created"], "2024-01-02T00:00:00Z");
}

#[test]
fn a_folder_arrives_byte_for_byte_with_its_times_and_linked_files() {
    let trip = "---\r\ntopics: travel # soon\r\n---\r\n![](../img/a%20b.png) ![[map.pdf]]";
    let source = Sandbox::bare(&[
        ("2024/Trip.md", trip),
        ("Plan.md", "Theirs"),
        ("Plan 2.md", "Second"),
        ("img/a b.png", "picture"),
        ("img/unused.png", "unused"),
        ("map.pdf", "their map"),
        (".obsidian/app.json", "{}"),
    ]);
    backdate(&source.path("2024/Trip.md"));
    let (vault, untouched) = (Sandbox::new(&[("plan.md", "Mine"), ("map.pdf", "my map")]), source.files());
    let first = import(&vault, &source.root);
    assert_eq!(column(list(&first["left_out"]), "about"), ["map.pdf"]);
    assert_eq!(first["vocabulary_added"], json!({"topics": ["travel"]}));
    let mut files = vault.files();
    files.remove("schema.toml");
    let expected = [
        ("2024/Trip.md", trip),
        ("Plan 2.md", "Second"),
        ("Plan 3.md", "Theirs"),
        ("img/a b.png", "picture"),
        ("map.pdf", "my map"),
        ("plan.md", "Mine"),
    ];
    assert_eq!(files, expected.map(|(path, text)| (path.into(), text.into())).into());
    assert_eq!(vault.path("2024/Trip.md").metadata().unwrap().modified().unwrap(), long_ago());
    assert!(source.files() == untouched && !source.path(".notefold").exists());

    vault.write("Plan 3.md", "Edited by hand");
    vault.serve().ok("move_note", json!({"id": "Plan 2.md", "to": "Old"}));
    assert_eq!(import(&vault, &source.root)["added"], json!([]));

    let apart = report(&vault, &["import", source.root.to_str().unwrap(), "--into", "Bear"]);
    assert_eq!(apart["attachments"], json!(["Bear/img/a b.png", "Bear/map.pdf"]));
    assert!(run(&vault, &["import", vault.path("Bear").to_str().unwrap()]).1.contains("one holds the other"));
}

#[test]
fn an_export_gives_the_same_vault_again() {
    let source = Sandbox::bare(&[
        (
            "schema.toml",
            "[dimensions.project]\nrequired = true\nvalues = [\"x\", \"y\"]\n[dimensions.tags]\nmultiple = true\n",
        ),
        (
            "a/Full.md",
            "---\nid: 007 # mine\nProject: X\ntags:\n  - one\nupdated: 1743499800000\ndue: 2025-04-01\n---\n\nText\n",
        ),
        ("Bare.md", "# Heading\n\n#inline [[Full]]\n"),
        ("Broken.md", "---\ntitle: Plan: two\ncreated: {{date}}\n---\nText\n"),
        ("Rule.md", "---\nHello\n---\nmore\n"),
        ("Secret.md", "---\nprivate: true\n---\n<!-- private -->x<!-- /private -->\n"),
        ("Empty.md", ""),
    ]);
    source.files().keys().for_each(|path| backdate(&source.path(path)));
    let everything = |vault: &Sandbox| run(vault, &["export", "-", "--include-private"]).1;
    let vault = Sandbox::bare(&[]);
    let file = saved(&vault, everything(&source));
    assert_eq!(import(&vault, &file)["remarks"], json!([]));
    assert_eq!(everything(&vault), everything(&source));
    let notes =
        |vault: &Sandbox| vault.files().into_iter().filter(|(path, _)| path.ends_with(".md")).collect::<Vec<_>>();
    assert_eq!(notes(&vault), notes(&source));
    assert_eq!([import(&vault, &file)["added"].take(), import(&source, &file)["added"].take()], [json!([]), json!([])]);
}

#[test]
fn an_import_that_is_killed_is_finished_by_the_next_write_without_its_source() {
    let count = 400;
    let notes: Value = (0..count).map(|number| json!({"title": format!("n{number}"), "tags": ["rye"]})).collect();
    // The kill can come too late, on a busy machine.
    let was_cut_short = (0..20).any(|_| {
        let vault = Sandbox::new(&[]);
        let source = saved(&vault, notes.to_string());
        let mut command = vault.isolated(BINARY);
        command.arg("--vault").arg(&vault.root).arg("import").arg(&source).stdout(std::process::Stdio::null());
        let mut child = command.spawn().unwrap();
        while !vault.path("n0.md").exists() && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        let arrived = vault.files().len() - 1;
        fs::remove_file(source).unwrap();
        vault.serve().append("n0.md", "More");
        assert_eq!(vault.files().len() - 1, count);
        assert_eq!(vault.read("schema.toml").matches("rye").count(), 1);
        assert_eq!(vault.read(".notefold/changes.jsonl").matches("\"create\"").count(), count);
        assert!(!vault.path(".notefold/incoming").exists());
        arrived < count
    });
    assert!(was_cut_short);
}

#[test]
fn the_tags_of_a_private_note_stay_out_of_the_vocabulary() {
    let source =
        Sandbox::bare(&[("a.md", "---\nprivate: true\ntopics: [zebra]\n---\n"), ("b.md", "---\ntopics: [rye]\n---\n")]);
    let vault = Sandbox::new(&[]);
    import(&vault, &source.root);
    import(&vault, &saved(&vault, r#"[{"title": "C", "private": true, "tags": ["zebra"]}]"#));
    let schema = vault.read("schema.toml");
    assert!(schema.contains("rye") && !schema.contains("zebra") && vault.read("C.md").contains("zebra"), "{schema}");
}
