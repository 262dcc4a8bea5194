//! Versions that come from git, in `note_history`, `read_note` and `restore_note`.

use std::fmt::Write;
use std::time::Instant;

use serde_json::{Value, json};

use crate::clones::{commit_all, committed, notefold};
use crate::run_size;
use crate::sandbox::Sandbox;
use crate::server::{Server, assert_fits, new_note, text};
#[cfg(unix)]
use crate::{clones::try_git, sandbox::files_under};

const LONG: &str = "A first line that stays.\n\nA second line that stays.\n\nA third line that stays.\n\n";

/// The path and the last line of each version that is listed, read two to a page.
#[track_caller]
fn versions(server: &mut Server, id: &str) -> Vec<String> {
    let listed = server.all("note_history", json!({"id": id, "limit": 2}), "versions");
    let read = |version: &Value| {
        let note = server.ok("read_note", json!({"id": id, "revision": version["revision"]}));
        format!("{}: {}", text(&version["path"]), text(&note["content"]).lines().last().unwrap_or_default())
    };
    listed.iter().map(read).collect()
}

fn commit(vault: &Sandbox, path: &str, text: &str) {
    vault.write(path, text);
    commit_all(vault);
}

#[test]
fn hand_edits_have_a_history_across_renames() {
    let first = format!("\u{feff}{LONG}one  ");
    let vault = committed(&[("a.md", &first)]);
    commit(&vault, "a.md", &format!("{LONG}two"));
    vault.remove("a.md");
    commit(&vault, "in/b.md", &format!("{LONG}three"));
    commit(&vault, "a.md", "Another note");
    let mut server = vault.serve();
    assert_eq!(versions(&mut server, "in/b.md"), ["in/b.md: three", "a.md: two", "a.md: one  "]);
    assert_eq!(versions(&mut server, "a.md"), ["a.md: Another note"]);

    vault.rename("in/b.md", "c.md");
    assert_eq!(versions(&mut server, "c.md").len(), 3, "a rename that is not committed yet");
    vault.rename("c.md", "in/b.md");
    server.ok("move_note", json!({"id": "in/b.md", "to": "d.md"}));
    vault.write("d.md", "four");
    let listed = server.all("note_history", json!({"id": "d.md"}), "versions");
    let head = &vault.git("rev-parse HEAD~3")[..12];
    let oldest = json!({"action": "commit", "actor": "Test", "commit": head, "path": "a.md"});
    assert_fits(&listed[0], json!({"action": "outside"}));
    assert_fits(listed.last().unwrap(), oldest);
    server.ok("restore_note", json!({"id": "d.md", "revision": listed.last().unwrap()["revision"]}));
    assert_eq!(vault.read("d.md"), first);
}

#[test]
fn an_id_outranks_likeness() {
    let vault = committed(&[("a.md", "---\nid: a\n---\none"), ("b.md", &format!("---\nid: b\n---\n{LONG}b"))]);
    vault.remove("a.md");
    vault.remove("b.md");
    vault.write("new b.md", format!("---\nid: c\n---\n{LONG}c"));
    commit(&vault, "new a.md", "---\nid: a\n---\nNothing of the old text is left in this one");
    let mut server = vault.serve();
    assert_eq!(versions(&mut server, "a")[1], "a.md: one");
    assert_eq!(versions(&mut server, "c"), ["new b.md: c"]);
}

#[test]
fn an_edit_on_one_branch_and_a_rename_on_another_are_both_listed() {
    let vault = committed(&[("a.md", &format!("{LONG}one"))]);
    vault.git("checkout -qb side");
    commit(&vault, "a.md", &format!("{LONG}two"));
    vault.git("checkout -q main");
    vault.rename("a.md", "b.md");
    commit_all(&vault);
    vault.git("merge -q --no-edit side");
    assert_eq!(versions(&mut vault.serve(), "b.md"), ["b.md: two", "b.md: one", "a.md: two", "a.md: one"]);
}

#[test]
fn a_note_deleted_by_hand_comes_back() {
    let vault = committed(&[("a.md", "one\n"), ("b.md", "b\n")]);
    commit(&vault, "a.md", "two\n");
    vault.remove("a.md");
    commit_all(&vault);
    vault.remove("b.md");
    let mut server = vault.serve();
    assert_eq!(versions(&mut server, "a.md"), ["a.md: two", "a.md: one"]);
    for (path, oldest) in [("a.md", "one\n"), ("b.md", "b\n")] {
        let listed = server.all("note_history", json!({"id": path}), "versions");
        server.ok("restore_note", json!({"id": path, "revision": listed.last().unwrap()["revision"]}));
        assert_eq!(vault.read(path), oldest);
    }
}

#[test]
fn no_old_version_shows_what_became_private() {
    const FLAGGED: &str = "---\nid: a\nprivate: true\n---\nsecret";
    const MARKED: &str = "---\nid: a\n---\n<!-- private -->secret<!-- /private -->";
    const CLEANED: &str = "---\nid: a\n---\nclean";
    type Events = fn(&Sandbox);
    let stories: [(&str, Events); 9] = [
        ("flagged", |vault| vault.write("a.md", FLAGGED)),
        ("marked", |vault| vault.write("a.md", MARKED)),
        ("marked, then cleaned", |vault| {
            commit(vault, "a.md", MARKED);
            commit(vault, "a.md", CLEANED);
        }),
        ("flagged, then deleted", |vault| {
            commit(vault, "a.md", FLAGGED);
            vault.remove("a.md");
            commit_all(vault);
        }),
        ("renamed and flagged", |vault| {
            vault.remove("a.md");
            vault.write("b.md", FLAGGED);
        }),
        ("renamed and flagged, with a new note in its place", |vault| {
            vault.write("a.md", "new");
            vault.write("b.md", FLAGGED);
        }),
        ("renamed, flagged and deleted", |vault| {
            vault.remove("a.md");
            commit(vault, "b.md", FLAGGED);
            vault.remove("b.md");
            commit_all(vault);
        }),
        ("skipped", |vault| vault.write(".notefoldignore", "a.md")),
        ("taken from a skipped place", |vault| {
            vault.write(".notefoldignore", "a.md");
            vault.remove("a.md");
            commit(vault, "b.md", CLEANED);
        }),
    ];
    for (story, happen) in stories {
        let vault = committed(&[("a.md", "---\nid: a\n---\nsecret")]);
        let old = vault.serve().ok("note_history", json!({"id": "a"}))["versions"][0]["revision"].take();
        happen(&vault);
        let mut server = vault.serve();
        for id in ["a", "a.md", "b.md"] {
            let listed = server.call("note_history", json!({"id": id}));
            assert!(!format!("{listed:?}").contains(text(&old)), "{story}: {listed:?}");
            for tool in ["read_note", "restore_note"] {
                server.refused(tool, json!({"id": id, "revision": old}), "not_found");
            }
        }
    }
}

#[test]
fn versions_have_the_line_ends_that_git_would_check_out() {
    let vault = Sandbox::new(&[("a.md", "one\r\n")]);
    vault.git("init -q");
    vault.git("config core.autocrlf true");
    commit_all(&vault);
    commit(&vault, "a.md", "two\r\n");
    let mut server = vault.serve();
    let listed = server.all("note_history", json!({"id": "a.md"}), "versions");
    assert_fits(&listed.clone().into(), json!([{"revision": server.note("a.md")["revision"], "action": "commit"}, {}]));
    server.ok("restore_note", json!({"id": "a.md", "revision": listed[1]["revision"]}));
    assert_eq!(vault.read("a.md"), "one\r\n");
}

#[test]
fn without_git_the_rest_of_history_works() {
    let vault = committed(&[]);
    let mut command = vault.command(&["--git-commit"]);
    command.env("PATH", &vault.home);
    let mut server = vault.connect(command);
    server.ok("create_note", new_note(json!({})));
    assert_eq!(versions(&mut server, "New.md"), ["New.md: Text"]);
    let (status, log) = server.finish();
    assert!(status.success() && log.contains("git could not be run"), "{log}");
}

#[cfg(unix)]
#[test]
fn reading_writes_nothing_and_runs_no_program() {
    let mut vault = committed(&[("in/a.md", "one\r\n"), (".gitattributes", "* filter=x diff=x\n")]);
    vault.rename("in/a.md", "in/b.md");
    commit_all(&vault);
    let (program, trace) = (vault.path("program"), vault.home.join("ran"));
    crate::clones::script(&vault, "program", &format!("touch '{}'", trace.display()));
    let settings = "core.fsmonitor core.pager gpg.program diff.external diff.x.textconv filter.x.clean filter.x.smudge";
    for name in settings.split(' ') {
        assert!(try_git(&vault, ["config".as_ref(), name.as_ref(), program.as_os_str()]).status.success());
    }
    // A folder in a clone can pass for a repository, and bring its own settings.
    for (path, text) in [("HEAD", "ref: refs/heads/x\n"), ("objects/x", ""), ("refs/x", "")] {
        vault.write(&format!("in/{path}"), text);
    }
    vault.write("in/config", format!("[core]\nworktree = .\nfsmonitor = {}\n", program.display()));
    vault.write("in/b.md", "one\r\n");
    let own = vault.path(".git");
    let before = (vault.files(), files_under(&own));
    let top = std::mem::replace(&mut vault.root, own.with_file_name("in"));
    let mut server = vault.serve_with(&["--git-commit"]);
    assert_eq!(versions(&mut server, "b.md"), ["b.md: one", "a.md: one"]);
    server.ok("vault_status", json!({}));
    server.finish();
    assert!(!trace.exists() && !vault.path(".notefold").exists());
    assert!(before == (files_under(&top), files_under(&own)));
}

#[test]
fn a_long_history_is_listed_whole() {
    let (commits, notes) = (run_size(300, 5_000), run_size(50, 1_000));
    let (mut stream, mut random) = (String::new(), fastrand::Rng::with_seed(6));
    let mut edits = vec![1; notes];
    for round in 0..commits {
        let time = 1_700_000_000 + round * 60;
        writeln!(stream, "commit refs/heads/main\ncommitter Test <test@example.com> {time} +0000\ndata 0").unwrap();
        let note = if round % 5 == 0 { 0 } else { random.usize(1..notes) };
        edits[note] += usize::from(round > 0);
        for note in if round == 0 { 0..notes } else { note..note + 1 } {
            let text = format!("{}{note} {round}\n", LONG.repeat(25));
            writeln!(stream, "M 100644 inline Note {note}.md\ndata {}\n{text}", text.len()).unwrap();
        }
    }
    let vault = Sandbox::bare(&[]);
    vault.git("init -q -b main");
    std::fs::write(vault.home.join("stream"), stream).unwrap();
    let mut import = vault.isolated("git");
    import.args(["fast-import", "--quiet"]).stdin(std::fs::File::open(vault.home.join("stream")).unwrap());
    assert!(import.current_dir(&vault.root).status().unwrap().success());
    vault.git("reset -q --hard");
    for packing in ["repack -adfq", "gc -q"] {
        vault.git(packing);
        let mut server = vault.serve();
        for note in [0, 1, notes - 1] {
            let id = format!("Note {note}.md");
            server.note(&id);
            let started = Instant::now();
            server.ok("note_history", json!({"id": id}));
            println!("{commits} commits, {packing}, {} versions: {:?}", edits[note], started.elapsed());
            assert_eq!(server.all("note_history", json!({"id": id, "limit": 1000}), "versions").len(), edits[note]);
        }
    }
}

#[test]
fn pruning_uncovers_no_commit_of_a_private_note() {
    let vault = committed(&[("a.md", "---\nid: x1\n---\nsecret")]);
    for command in ["set a.md -p private=true", "rm a.md", "history --prune all"] {
        notefold(&vault, command).unwrap();
    }
    vault.serve().refused("note_history", json!({"id": "a.md"}), "not_found");
}

#[test]
fn a_note_that_takes_a_name_does_not_get_its_commits() {
    let vault = committed(&[("Diary.md", "secret"), ("Other.md", "other")]);
    for command in ["mv Diary.md Kept.md", "set Kept.md -p private=true"] {
        notefold(&vault, command).unwrap();
    }
    let mut server = vault.serve();
    server.ok("move_note", json!({"id": "Other.md", "to": "Diary.md"}));
    assert_eq!(versions(&mut server, "Diary.md"), ["Diary.md: other"]);
}
