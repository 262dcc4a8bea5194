//! `notefold export`.

use std::fs;

use serde_json::{Value, json};

use crate::importing::{report, run};
use crate::sandbox::{Sandbox, files_under, holding};
use crate::server::{column, list};

#[test]
fn a_folder_export_touches_only_what_it_wrote_and_nobody_changed() {
    let notes = ["edited", "fresh", "foreign", "gone-edited", "same", "old/gone"].map(|name| format!("{name}.md"));
    let vault = Sandbox::bare(&notes.each_ref().map(|path| (path.as_str(), "one")));
    let out = vault.home.join("out");
    fs::create_dir(&out).unwrap();
    ["foreign.md", "other.txt"].iter().for_each(|name| fs::write(out.join(name), "theirs").unwrap());
    assert_eq!(list(&report(&vault, &["export", "out"])["written"]).len(), 5);

    ["edited.md", "gone-edited.md"].iter().for_each(|name| fs::write(out.join(name), "theirs").unwrap());
    ["edited.md", "fresh.md"].iter().for_each(|name| vault.write(name, "two"));
    ["gone-edited.md", "old/gone.md"].iter().for_each(|name| vault.remove(name));
    let before = files_under(&out);
    assert_eq!(report(&vault, &["export", "out", "--dry-run"])["written"], json!(["fresh.md"]));
    assert_eq!(files_under(&out), before);
    insta::assert_snapshot!(run(&vault, &["export", "out"]).1, @r"
    remove  old/gone.md
    left alone  gone-edited.md: It is no longer exported, but was changed here.
    left alone  edited.md: It was changed here after the last export.
    left alone  foreign.md: It was not written by an export.
    Wrote 1 file in out: 1 removed, 1 unchanged, 3 left alone.
    ");
    let files = files_under(&out);
    assert_eq!(holding(&files, "theirs"), ["edited.md", "foreign.md", "gone-edited.md", "other.txt"]);
    assert_eq!(holding(&files, "two"), ["fresh.md"]);
    assert!(!out.join("old").exists() && !vault.path(".notefold").exists());

    fs::remove_dir_all(&vault.root).unwrap();
    assert_eq!(run(&vault, &["export", "out"]).0, 1);
    assert_eq!(files_under(&out), files);
}

#[test]
fn private_text_stays_out_unless_asked_for() {
    let vault = Sandbox::new(&[
        ("Open.md", "Shown ![[open.png]]\n<!-- private -->\nhush ![[hush.png]]\n<!-- /private -->\n"),
        ("hush.md", "---\nprivate: true\n---\nhush"),
        ("open.png", "Shown"),
        ("hush.png", "hush"),
    ]);
    // The same places twice, so that the second run must also take back what the first wrote.
    for (flags, secrets) in [(&["--include-private"][..], 6), (&[], 0)] {
        for target in ["out/folder", "out/all.json", "out/all.md"] {
            report(&vault, &[&["export", target, "--force"], flags].concat());
        }
        let files = files_under(&vault.home.join("out"));
        assert_eq!(holding(&files, "Shown"), ["all.json", "all.md", "folder/Open.md", "folder/open.png"]);
        assert_eq!(holding(&files, "hush").len(), secrets);
    }
}

#[test]
fn filters_choose_the_notes() {
    let vault = Sandbox::new(&[("a.md", "---\ncategory: work\nsize: 1\n---\n"), ("in/b.md", "#x"), ("c.md", "")]);
    for (flags, paths) in [
        (&[][..], &["a.md", "c.md", "in/b.md"][..]),
        (&["--category", "work"], &["a.md"]),
        (&["--folder", "in"], &["in/b.md"]),
        (&["--hashtag", "x"], &["in/b.md"]),
        (&["--where", "category missing", "--sort", "title"], &["in/b.md", "c.md"]),
    ] {
        let store: Value = serde_json::from_str(&run(&vault, &[&["export", "-"], flags].concat()).1).unwrap();
        assert_eq!(column(list(&store["notes"]), "path"), paths, "{flags:?}");
        assert_eq!(store["tag_schema"]["topic"], json!(["mcp", "ai", "coding", "design"]));
    }
}

#[test]
fn a_wrong_target_is_refused() {
    let vault = Sandbox::new(&[("a.md", "A")]);
    fs::write(vault.home.join("mine.md"), "Mine").unwrap();
    let before = (vault.files(), fs::read(vault.home.join("mine.md")).unwrap());
    for (target, cause) in [
        ("mine.md", "--force"),
        ("../vault/copy", "in the vault"),
        ("../vault/a.md", "in the vault"),
        ("..", "holds the vault"),
    ] {
        let (code, printed) = run(&vault, &["export", target]);
        assert!(code == 1 && printed.contains(cause), "{printed}");
    }
    assert_eq!((vault.files(), fs::read(vault.home.join("mine.md")).unwrap()), before);
}

#[cfg(unix)]
#[test]
fn modes_survive_and_links_in_the_target_are_not_followed() {
    let vault = Sandbox::bare(&[("a.md", "A"), ("in/b.md", "B")]);
    vault.chmod("a.md", 0o600);
    ["out", "elsewhere"].iter().for_each(|name| fs::create_dir(vault.home.join(name)).unwrap());
    std::os::unix::fs::symlink("../elsewhere", vault.home.join("out/in")).unwrap();
    assert_eq!(column(list(&report(&vault, &["export", "out"])["left_alone"]), "about"), ["in/b.md"]);
    assert!(files_under(&vault.home.join("elsewhere")).is_empty());
    let copy = Sandbox::bare(&[]);
    report(&copy, &["import", vault.home.join("out").to_str().unwrap()]);
    assert_eq!(copy.mode("a.md"), 0o600);
}

#[test]
#[cfg(unix)]
fn an_export_replaces_no_note_and_keeps_private_text_to_its_owner() {
    let vault = Sandbox::new(&[("a.md", "---\nprivate: true\n---\n")]);
    let prompt = vault.prompt("");
    assert!(prompt.refused("export a.md --format json --force --include-private").contains("in the vault"));
    prompt.ok("export all.json --include-private");
    assert_eq!(vault.mode("all.json"), 0o600);
}

#[test]
#[cfg(unix)]
fn copies_stay_while_their_folder_cannot_be_read() {
    let vault = Sandbox::new(&[("sub/a.md", "A"), ("b.md", "B")]);
    let prompt = vault.prompt("");
    prompt.ok("export ../copy");
    vault.rename("sub", "../away");
    std::os::unix::fs::symlink("../away", vault.path("sub")).unwrap();
    assert_eq!(prompt.run("export ../copy").status.code(), Some(1));
    assert_eq!(vault.read("../copy/sub/a.md"), "A");
}
