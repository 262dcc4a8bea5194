//! `notefold history --prune`.

use serde_json::json;

use crate::sandbox::{Sandbox, files_under, holding};
use crate::server::{column, list};

const LOG: &str = ".notefold/changes.jsonl";

fn vault() -> Sandbox {
    let vault = Sandbox::bare(&[("schema.toml", "[dimensions]"), ("A.md", "by hand\n"), ("hush/Gone.md", "secret\n")]);
    for line in ["set A --content second", "set A --content third", "rm hush/Gone.md"] {
        vault.prompt("").ok(line);
    }
    vault
}

/// Makes everything so far look as if it had happened in the last century.
fn age(vault: &Sandbox) {
    vault.write(
        LOG,
        regex::Regex::new(r#":"2\d{3}-\d\d-\d\dT"#)
            .unwrap()
            .replace_all(&vault.read(LOG), r#":"1999-01-01T"#)
            .as_bytes(),
    );
}

#[test]
fn pruning_all_leaves_no_trace_of_old_text_and_a_running_server_follows() {
    let vault = vault();
    let (prompt, mut server) = (vault.prompt(""), vault.serve());
    assert_eq!(list(&server.ok("note_history", json!({}))["versions"]).len(), 3);
    let (before, notes) = (files_under(&vault.path(".notefold")), vault.files());
    assert_eq!(prompt.json("history --prune all --dry-run"), json!({"versions": 3, "bytes": 22, "dry_run": true}));
    assert!(files_under(&vault.path(".notefold")) == before);
    assert_eq!(prompt.ok("history --prune all"), "Erased 3 old versions (22 B).\n");
    let left = vault.history();
    assert!(left.len() == 1 && holding(&left, "third").len() == 1 && vault.files() == notes);
    assert!(!vault.read(LOG).contains("Gone") && !vault.path(".notefold/history/hush").exists());
    server.append("A.md", "fourth");
    assert_eq!(column(list(&server.ok("note_history", json!({}))["versions"]), "action"), ["edit", "update"]);
    prompt.ok("restore A.md");
    assert_eq!(vault.read("A.md"), "third\n");
}

#[test]
fn recent_changes_can_still_be_undone() {
    let vault = vault();
    let prompt = vault.prompt("");
    assert_eq!(prompt.json("history --prune 30d")["versions"], 0);
    age(&vault);
    prompt.ok("set A --content fourth");
    assert_eq!(prompt.json("history --prune 1990-01-01")["versions"], 0);
    assert_eq!(prompt.json("history --prune 30d")["versions"], 3);
    prompt.ok("restore A.md");
    assert_eq!(vault.read("A.md"), "third\n");
}

#[test]
fn one_note_can_be_pruned_alone() {
    let vault = vault();
    let prompt = vault.prompt("");
    vault.write(LOG, vault.read(LOG) + "{\"from\":\"a newer version\"}\n");
    assert_eq!(prompt.json("history hush/Gone.md --prune all")["versions"], 1);
    assert_eq!(list(&prompt.json("history A")["versions"]).len(), 3);
    assert!(vault.read(LOG).contains("a newer version"));
    prompt.refused("restore hush/Gone.md");
}

#[test]
fn no_id_changes() {
    let vault = vault();
    let prompt = vault.prompt("");
    vault.write("hush/Gone.md", "another note\n");
    let id = prompt.json("append Gone more")["id"].clone();
    prompt.ok("history --prune all");
    assert_eq!(prompt.json("show Gone")["id"], id);
    assert!(holding(&vault.history(), "secret").is_empty());
}

#[test]
fn a_log_cannot_aim_it_at_other_files() {
    let vault = vault();
    let aimed = regex::Regex::new(r#""file":"[^"]*""#)
        .unwrap()
        .replace_all(&vault.read(LOG), r#""file":"schema.toml""#)
        .into_owned();
    vault.write(LOG, aimed.lines().next_back().unwrap().to_owned() + "\n");
    assert_eq!(vault.prompt("").json("history --prune all")["versions"], 0);
    assert!(vault.path("schema.toml").exists() && vault.read(LOG).is_empty());
}

#[test]
fn a_copy_keeps_its_history_and_the_cache_forgets_what_is_erased() {
    let vault = Sandbox::new(&[("a.md", "---\nid: x1\n---\nA"), ("b.md", "---\nid: x1\n---\nB"), ("z.md", "# zebra")]);
    (0..300).for_each(|number| vault.write(&format!("{number}.md"), "text"));
    let prompt = vault.prompt("");
    for line in [
        "search zebra",
        "append a.md 1",
        "append b.md 2",
        "history a.md --prune all",
        "rm z.md",
        "history z.md --prune all",
    ] {
        prompt.ok(line);
    }
    assert_eq!([prompt.ok("history a.md"), prompt.ok("history b.md")].map(|rows| rows.lines().count()), [1, 2]);
    assert_eq!(crate::sandbox::holding(&crate::sandbox::files_under(&vault.home), "zebra"), [""; 0]);
}
