//! `notefold check` and its repairs.

use insta::assert_snapshot;

use crate::sandbox::Sandbox;

const FREE: (&str, &str) = ("schema.toml", "[dimensions.category]\nvalues = ['work']\n");

#[test]
fn problems_are_listed_for_editors() {
    let vault = Sandbox::bare(&[
        FREE,
        ("Plan.md", "---\nid: one\ncategory: wrok\n---\nSee [[Reding]], [[Reading]], ![[photo.png]] and `[[code]]`.\n"),
        ("Plan copy.md", "---\nid: one\ntitle: Plan: two\n---\n"),
        ("sub/Reading.md", "[gone](../gone.md)\n"),
        ("photo.png", ""),
    ]);
    let lines = ["check", "check sub", "check sub --no-links", "check nowhere", "check --fix", "check Plan.md --json"];
    assert_snapshot!(vault.prompt("").transcript(&lines));
    let from_outside = String::from_utf8(vault.prompt("..").run("check --vault vault vault/sub").stdout).unwrap();
    assert!(from_outside.replace('\\', "/").starts_with("vault/sub/Reading.md:1: "), "{from_outside}");
}

#[test]
fn only_certain_repairs_are_made_and_each_can_be_undone() {
    for (before, after) in [
        ("---\ntitle: Plan: it's two\n---\nText\n", Some("---\ntitle: 'Plan: it''s two'\n---\nText\n")),
        (
            "\u{feff}---\r\ntitle: A: b\r\nx: 1\r\nx: 1\r\n---\r\n",
            Some("\u{feff}---\r\ntitle: 'A: b'\r\nx: 1\r\n---\r\n"),
        ),
        ("---\ncategory: work\nx: 1\ncategory: work\n---\n", Some("---\ncategory: work\nx: 1\n---\n")),
        ("---\nx: 1\nx: 2\n---\n", None),
        ("---\nx: 1\nx: 1 # why\n---\n", None),
        ("---\nx:\n  - a\nx:\n  - a\n---\n", None),
        ("---\ncategory: work priority: soon\n---\n", None),
        ("---\ntitle: {{title}}: x\n---\n", None),
        ("---\ncategory: wrok\ncreated: 03/04/2025\n---\n[[Nowhere]]\n", None),
    ] {
        let vault = Sandbox::bare(&[FREE, ("A.md", before)]);
        let prompt = vault.prompt("");
        prompt.refused("check --fix --dry-run");
        assert_eq!(prompt.run("check --fix").status.success(), after.is_some(), "{before}");
        assert_eq!(vault.read("A.md"), after.unwrap_or(before));
        if after.is_some() {
            prompt.ok("restore A.md");
            assert_eq!(vault.read("A.md"), before);
        }
    }
}

#[test]
fn a_copy_gets_a_fresh_id_and_the_original_keeps_its_history() {
    let vault = Sandbox::bare(&[FREE]);
    let prompt = vault.prompt("");
    prompt.ok("new Plan <<< First");
    prompt.ok("append Plan Second");
    let (original, history) = (vault.read("Plan.md"), prompt.json("history Plan.md"));
    for copy in ["A.md", "sub/Plan.md"] {
        vault.write(copy, &original);
    }
    assert_eq!(prompt.json("check --fix")["fixed"].as_array().unwrap().len(), 2);
    assert_eq!((vault.read("Plan.md"), prompt.json("history Plan.md")), (original.clone(), history));
    prompt.ok("restore A.md");
    assert_eq!(vault.read("A.md"), original);
}

#[test]
fn advice_fits_the_cause() {
    let vault = Sandbox::bare(&[
        ("post.md", "![](post-hc.png) ![](phto.png)"),
        ("photo.png", ""),
        ("template.md", "---\ncreated: {{date}}\n---\n"),
        ("clash.md", "---\n<<<<<<< ours\na: 1\n=======\n>>>>>>> theirs\n---\n"),
    ]);
    assert_snapshot!(vault.prompt("").transcript(&["check --vault ."]));
}
