//! `notefold edit`, with shell scripts as editors.

use crate::prompt::Prompt;
use crate::sandbox::{BINARY, Sandbox, files_under, holding};

const NOTE: &str = "---\r\nid: a\r\nprivate: true\r\n---\r\none\r\ntwo\r\nthree\r\nfour\r\n";

/// The script runs in the vault, with the draft as `$1` and the program as `$NOTEFOLD`.
fn editing<'a>(vault: &'a Sandbox, script: &str) -> Prompt<'a> {
    let editor = shlex::try_join(["sh", "-c", script, "editor"]).unwrap();
    vault.prompt("").with("EDITOR", &editor).with("NOTEFOLD", BINARY)
}

fn drafts_with(vault: &Sandbox, text: &str) -> usize {
    holding(&files_under(&vault.home), text).len()
}

#[test]
fn an_edit_is_saved_exactly_and_can_be_undone() {
    let vault = Sandbox::new(&[("It's $(A).md", NOTE)]);
    let prompt = editing(&vault, r#"printf typed >> "$1""#);
    assert_eq!(prompt.ok("edit a"), "Saved It's $(A).md\n");
    assert_eq!((vault.read("It's $(A).md"), drafts_with(&vault, "typed")), (format!("{NOTE}typed"), 0));
    prompt.ok("restore a");
    assert_eq!(vault.read("It's $(A).md"), NOTE);
}

#[test]
fn changes_made_meanwhile_are_kept() {
    let vault = Sandbox::new(&[("A.md", NOTE)]);
    let script = r#"sed s/one/typed/ A.md > "$1"; "$NOTEFOLD" append a five; "$NOTEFOLD" mv a B.md"#;
    editing(&vault, script).ok("edit a");
    assert_eq!(vault.read("B.md"), NOTE.replace("one", "typed") + "five\r\n");
}

#[test]
fn text_that_cannot_be_saved_stays_in_the_draft() {
    for (meanwhile, note) in [("echo theirs > A.md", Some("theirs\n")), ("exit 3", Some(NOTE)), ("rm A.md", None)] {
        let vault = Sandbox::new(&[("A.md", NOTE)]);
        let output = editing(&vault, &format!(r#"echo typed > "$1"; {meanwhile}"#)).run("edit a");
        let message = String::from_utf8(output.stderr).unwrap();
        let draft = message.trim_end().split_once("Your text is in ").expect(&message).1;
        assert_eq!((output.status.code(), std::fs::read_to_string(draft).unwrap().as_str()), (Some(1), "typed\n"));
        assert_eq!(std::fs::read_to_string(vault.path("A.md")).ok().as_deref(), note);
    }
}

#[test]
fn no_editor_is_started_in_vain() {
    let vault = Sandbox::new(&[("A.md", NOTE)]);
    assert!(vault.prompt("").with("EDITOR", "no-such-editor").refused("edit a").contains("Could not start"));
    assert_eq!(drafts_with(&vault, "three"), 0);
    vault.chmod("A.md", 0o444);
    assert!(editing(&vault, "touch started").refused("edit a").contains("read-only"));
}

#[test]
fn a_new_note_can_go_straight_to_the_editor() {
    let vault = Sandbox::bare(&[("schema.toml", "[dimensions]")]);
    editing(&vault, r#"echo typed >> "$1""#).ok("new Idea --edit");
    assert_eq!(vault.prompt("").ok("show Idea --content"), "typed\n");
}

#[test]
fn keys_on_neighbouring_lines_merge() {
    let vault = Sandbox::new(&[("A.md", "---\ntype: note\npriority: soon\n---\n")]);
    let script = r#"printf -- '---\ntype: idea\npriority: soon\n---\n' > "$1"; printf -- '---\ntype: note\npriority: active\n---\n' > A.md"#;
    editing(&vault, script).ok("edit a");
    assert_eq!(vault.read("A.md"), "---\ntype: idea\npriority: active\n---\n");
}
