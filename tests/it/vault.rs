//! Which folder is the vault, which of its files are notes, and `vault_status`.

use std::fs;

use serde_json::json;

use crate::sandbox::{BINARY, Sandbox};
use crate::server::{assert_fits, column, list, new_note, sorted};

#[test]
fn the_flag_comes_before_the_variable_and_the_default() {
    let sandbox = Sandbox::new(&[("here.md", "")]);
    for folder in ["My Notes", "variable", "notefold"] {
        sandbox.write(&format!("../home/{folder}/{folder}.md"), "");
    }
    let cases: [(&[&str], _, _); 3] = [
        (&["--vault", "~/My Notes"], Some("~/variable"), "My Notes.md"),
        (&[], Some("~/variable"), "variable.md"),
        (&[], None, "notefold.md"),
    ];
    for (flags, variable, expected) in cases {
        for start in [sandbox.root.ancestors().last().unwrap(), &sandbox.root] {
            let mut command = sandbox.isolated(BINARY);
            command.arg("serve").args(flags).current_dir(start);
            command.envs(variable.map(|folder| ("NOTEFOLD_VAULT", folder)));
            assert_eq!(sandbox.connect(command).paths(), [expected]);
        }
    }
}

#[test]
fn trouble_with_the_folder_is_every_answer_until_it_is_mended() {
    for is_file in [false, true] {
        let mut vault = Sandbox::bare(&[("taken", "")]);
        vault.root = vault.path(if is_file { "taken" } else { "absent/notes" });
        let mut server = vault.serve();
        let (kinds, name) = ("io|not_found|unreadable", if is_file { "taken" } else { "absent" });
        server.check(json!([
            ["list_tags", {}, kinds, name],
            ["find_notes_by_tags", {}, kinds, name],
            ["create_note", new_note(json!({})), kinds, name],
        ]));
        if is_file {
            fs::remove_file(&vault.root).unwrap();
        }
        vault.write("a.md", "");
        assert_eq!(server.paths(), ["a.md"]);
    }
}

#[test]
fn a_replaced_root_is_followed() {
    let vault = Sandbox::new(&[("old.md", "")]);
    let mut server = vault.serve();
    server.append("old.md", "Text");
    fs::rename(&vault.root, vault.home.join("away")).unwrap();
    vault.write("new.md", "One\n");
    assert_eq!(server.paths(), ["new.md"]);
    vault.write("later.md", "");
    assert_eq!(server.paths(), ["later.md", "new.md"]);
    server.append("new.md", "Two");
    assert_eq!(vault.read("new.md"), "One\nTwo\n");
    assert!(vault.read(".notefold/changes.jsonl").contains("new.md"));

    fs::remove_dir_all(&vault.root).unwrap();
    assert!(server.paths().is_empty());
    vault.write("again.md", "");
    assert_eq!(server.paths(), ["again.md"]);
}

#[test]
fn skipped_files_are_not_notes() {
    let notes = ["B.MD", "a b.md", "a-b.md", "deep/er/c.markdown", "git-ignored.md", "keep.tmp.md"];
    let skipped =
        [".hidden.md", ".obsidian/a.md", "x/node_modules/a.md", "cache/a.md", "drafts/a.md", "a.tmp.md", "a.txt"];
    let vault = Sandbox::bare(&[
        (".gitignore", "git-ignored.md\n"),
        (".notefoldignore", "drafts/\n*.tmp.md\n!keep.tmp.md\n"),
        ("cache/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55"),
    ]);
    let mut running = vault.serve();
    assert!(running.paths().is_empty());
    for path in notes.iter().chain(&skipped) {
        vault.write(path, "Text");
    }
    for server in [&mut running, &mut vault.serve()] {
        assert_eq!(server.paths(), notes);
        for path in skipped {
            server.refused("read_note", json!({"id": path}), "not_found|forbidden|invalid_argument");
            server.refused("delete_note", json!({"id": path}), "not_found|forbidden|invalid_argument");
        }
    }
    vault.write(".notefoldignore", "/*.*\n");
    vault.write("deep/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55");
    assert_eq!(running.paths(), ["drafts/a.md"]);
}

#[test]
fn status_counts_notes_and_pages_problems() {
    let vault = Sandbox::bare(&[("fine/a.md", ""), ("fine/b.md", "")]);
    let broken: Vec<_> = (1000..1600).map(|n| format!("bad/{}{n}.md", "name ".repeat(20))).collect();
    for path in &broken {
        vault.write(path, "---\ntitle: never closed\n");
    }
    let mut server = vault.serve_with(&["--poll"]);
    server.check(json!([["vault_status", {}, {"notes": 602, "folders": {"fine": 2, "bad": 600},
        "watcher": "polling", "read_only": false, "next_cursor": "~"}]]));
    assert_eq!(sorted(column(list(&server.problems()), "path")), broken);
}

#[test]
fn copies_with_one_id_are_both_listed() {
    let copy = "a.sync-conflict-20270102-1200.md";
    let vault = Sandbox::bare(&[("a.md", "---\nid: same\n---\nOne"), (copy, "---\nid: same\n---\nTwo")]);
    let mut server = vault.serve();
    assert_eq!(server.paths(), ["a.md", copy]);
    server.check(json!([
        ["read_note", {"id": "same"}, "ambiguous", "a.md", copy],
        ["delete_note", {"id": "same"}, "ambiguous"],
        ["read_note", {"id": copy}, {"content": "Two", "problems": {"any": {"message": "~a.md"}}}],
        ["delete_note", {"id": copy}, {"path": copy}],
        ["read_note", {"id": "same"}, {"content": "One", "problems": null}],
    ]));
    assert_fits(&server.problems(), json!([]));
}

#[test]
fn reading_never_writes() {
    let vault = Sandbox::new(&[("a.md", "# A\n[[b]]"), ("b.md", "---\ncategory: wrok\n---\n")]);
    for arguments in ["init -q", "add .", "commit -qm notes"] {
        vault.git(arguments);
    }
    let mut server = vault.serve();
    server.check(json!([
        ["search_notes", {"query": "b"}, {}],
        ["read_note", {"id": "a.md"}, {}],
        ["find_notes_by_tags", {}, {"total": 2}],
        ["get_links", {"id": "a.md", "related": true}, {}],
        ["note_history", {}, {"versions": []}],
        ["vault_status", {}, {"notes": 2}],
        ["update_note", {"id": "a.md", "priority": "soon", "dry_run": true}, {}],
    ]));
    server.finish();
    assert_eq!(vault.git("status --porcelain --ignored"), "");
    assert!(!vault.path(".notefold").exists());
    vault.serve().append("a.md", "More");
    assert_eq!(vault.git("status --porcelain"), " M a.md\n");
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::sandbox::files_under;
    use crate::server::appending;

    #[test]
    fn the_root_may_be_a_symlink() {
        let mut vault = Sandbox::bare(&[("one/a.md", ""), ("two/b.md", "")]);
        let (two, link) = (vault.path("two"), vault.home.join("link"));
        symlink(vault.path("one"), &link).unwrap();
        vault.root = link;
        let mut server = vault.serve();
        server.append("a.md", "Text");
        assert_eq!(vault.read("a.md"), "Text\n");
        fs::remove_file(&vault.root).unwrap();
        symlink(two, &vault.root).unwrap();
        assert_eq!(server.paths(), ["b.md"]);
    }

    #[test]
    fn symlinks_inside_are_reported_and_not_followed() {
        let vault =
            Sandbox::bare(&[("a.md", "Text\n"), ("../out/b.md", "Outside"), ("../out/s.toml", "[dimensions.foreign]")]);
        let outside = vault.path("../out");
        let links = [("b.md", "b.md"), ("folder", ""), ("schema.toml", "s.toml"), (".notefold", "")];
        for (name, target) in links {
            symlink(outside.join(target), vault.path(name)).unwrap();
        }
        let before = files_under(&outside);
        let mut server = vault.serve();
        assert_eq!(server.paths(), ["a.md"]);
        for (name, _) in links {
            assert_fits(&server.problems(), json!({"any": {"path": name}}));
        }
        let kinds = "not_found|forbidden|invalid_argument";
        server.check(json!([
            ["read_note", {"id": "b.md"}, kinds],
            ["read_note", {"id": "folder/b.md"}, kinds],
            ["read_note", {"id": "../out/b.md"}, kinds],
            ["edit_note", appending("folder/b.md", "x"), kinds],
            ["get_tag_schema", {}, {"tag_schema": {"foreign": null}}],
            ["edit_note", appending("a.md", "x"), "forbidden|io", ".notefold"],
        ]));
        assert_eq!(files_under(&outside), before);
    }

    #[test]
    fn files_that_cannot_be_read_are_problems() {
        let vault = Sandbox::bare(&[("a.md", "Text"), ("locked.md", "Text")]);
        let mut running = vault.serve();
        running.paths();
        vault.chmod("locked.md", 0);
        assert!(vault.isolated("mkfifo").arg(vault.path("x.md")).status().unwrap().success());
        // Root reads a file whatever its mode.
        let is_locked = fs::read(vault.path("locked.md")).is_err();
        for mut server in [running, vault.serve()] {
            let paths = column(list(&server.problems()), "path");
            assert_eq!(sorted(paths), ["locked.md", "x.md"][usize::from(!is_locked)..]);
            server.check(json!([
                ["edit_note", appending("x.md", "x"), "unreadable|not_found|forbidden"],
                ["search_notes", {"query": "text", "mode": "literal"}, {"notes": {"any": {"path": "a.md"}}}],
            ]));
        }
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_name_that_is_not_utf8_is_a_problem() {
        use std::os::unix::ffi::OsStrExt;
        let vault = Sandbox::bare(&[("a.md", "")]);
        let mut running = vault.serve();
        running.paths();
        fs::write(vault.root.join(std::ffi::OsStr::from_bytes(b"caf\xe9.md")), "Text").unwrap();
        for mut server in [running, vault.serve()] {
            assert_fits(&server.problems(), json!([{"path": "~caf"}]));
            server.note("a.md");
        }
    }
}
