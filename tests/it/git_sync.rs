//! `notefold sync`, `setup git` and `merge-driver`, between clones of a local bare repository.

use serde_json::json;

use crate::clones::{clone_of, clones, commit_all, committed, notefold, sync, sync_is_refused, try_git};
#[cfg(unix)]
use crate::sandbox::BINARY;
use crate::sandbox::{SCHEMA, Sandbox};
use crate::server::new_note;

const NOTE: &str = "---\nid: a\ntype: idea\npriority: soon\n---\nText\n";

fn replace(vault: &Sandbox, path: &str, old: &str, new: &str) {
    vault.write(path, vault.read(path).replace(old, new));
}

#[test]
fn fresh_clones_merge_tags_and_the_vocabulary() {
    let name = "--it's $(odd) %A [1].md";
    let (remote, [one]) = clones(&[(name, NOTE)]);
    let other = clone_of(&remote, "--config=core.autocrlf=true");
    for (vault, value, change) in
        [(&one, "art", json!({"type": "todo"})), (&other, "law", json!({"priority": "active"}))]
    {
        let mut server = vault.serve();
        server.ok("edit_tag_schema", json!({"action": "add", "dimension": "topics", "values": [value]}));
        server.ok("update_note", crate::server::with(change, &json!({"id": "a", "topics": [value]})));
    }
    assert_eq!(sync(&one), "In step with origin/main: committed 2 files, pushed 1 commit.\n");
    sync(&other);
    assert_eq!(
        notefold(&one, "sync --json").unwrap().trim(),
        json!({"upstream": "origin/main", "files_committed": 0, "commits_pulled": 2, "commits_pushed": 0}).to_string()
    );
    assert_eq!(one.read(name), "---\nid: a\ntype: todo\npriority: active\ntopics: [law, art]\n---\nText\n");
    assert_eq!(other.read(name), one.read(name).replace('\n', "\r\n"));
    assert!(one.read("schema.toml").contains("\"design\", \"law\", \"art\"]"));
}

#[test]
fn a_clash_keeps_both_sides_until_a_person_chooses() {
    let (remote, [one, other]) = clones(&[("a.md", NOTE), ("b.md", "b\n"), ("c.png", "\0")]);
    replace(&one, "a.md", "idea", "todo");
    one.write("b.md", "edited\n");
    one.write("c.png", "\0one");
    sync(&one);
    replace(&other, "a.md", "idea", "note");
    other.remove("b.md");
    other.write("c.png", "\0other");
    let before = remote.git("rev-parse main");
    sync_is_refused(&other, &["a.md: keep the text", "b.md: one side", "c.png: make it"]);
    assert!(other.read("a.md").contains("<<<<<<< ours\ntype: note\n=======\ntype: todo\n>>>>>>> theirs\n"));
    sync_is_refused(&other, &["a.md"]);
    other.write("a.md", NOTE.replace("idea", "project"));
    sync_is_refused(&other, &["c.png"]);
    assert_eq!(remote.git("rev-parse main"), before);
    other.git("add c.png");
    sync(&other);
    sync(&one);
    assert!(one.files() == other.files() && one.read("a.md").contains("project") && one.read("b.md") == "edited\n");
}

#[test]
fn two_machines_can_each_make_the_first_commit() {
    let remote = Sandbox::bare(&[]);
    remote.git("init -q --bare -b main");
    let machines = [(); 3].map(|()| Sandbox::bare(&[]));
    for (number, vault) in machines.iter().enumerate() {
        vault.git("init -q -b main");
        try_git(vault, ["remote", "add", "origin", remote.root.to_str().unwrap()]);
        if number < 2 {
            assert!(number > 0 || sync(vault).contains("nothing to do"));
            vault.serve().ok("create_note", new_note(json!({"title": number.to_string()})));
        }
        sync(vault);
    }
    assert_eq!(machines[2].files().into_keys().collect::<Vec<_>>(), ["0.md", "1.md", "schema.toml"]);
}

#[test]
fn a_linked_worktree_syncs_its_own_branch() {
    let (_remote, [one, mut other]) = clones(&[("a.md", NOTE)]);
    other.git("worktree add -q --track -b notes ../linked origin/main");
    other.root.set_file_name("linked");
    replace(&one, "a.md", "idea", "todo");
    replace(&other, "a.md", "soon", "active");
    for vault in [&one, &other, &one] {
        sync(vault);
    }
    assert_eq!(one.read("a.md"), NOTE.replace("idea", "todo").replace("soon", "active"));
}

#[test]
fn a_sync_that_cannot_go_on_says_why_and_loses_nothing() {
    type Trouble = fn(&mut Sandbox);
    let troubles: [(Trouble, &[&str]); 8] = [
        (|vault| drop(vault.git("remote set-url origin ../unplugged")), &["committed here", "online"]),
        (|vault| drop(vault.git("remote remove origin")), &["git remote add"]),
        (|vault| drop(vault.git("checkout -q --detach")), &["no branch"]),
        (|vault| drop(vault.git("checkout -qb draft")), &["no origin/draft"]),
        (|vault| drop(vault.git("config user.useConfigOnly true")), &["Could not commit", "user.email"]),
        (|vault| vault.write("Cargo.toml", ""), &["push code"]),
        (|vault| vault.root.push("in"), &["more than the vault"]),
        (
            |vault| [(".gitignore", "b.md"), ("b.md", "mine")].iter().for_each(|(path, text)| vault.write(path, text)),
            &["b.md", "ignores"],
        ),
    ];
    for (make, words) in troubles {
        let (remote, [one, mut other]) = clones(&[("in/a.md", NOTE)]);
        one.write("b.md", "theirs");
        sync(&one);
        other.write("in/a.md", "mine");
        make(&mut other);
        let before = (other.files(), remote.git("for-each-ref"));
        sync_is_refused(&other, words);
        assert_eq!((other.files(), remote.git("for-each-ref")), before);
    }
}

#[cfg(unix)]
#[test]
fn hooks_are_obeyed_and_a_lost_race_is_run_again() {
    use crate::clones::script;
    let (remote, [one, other]) = clones(&[]);
    one.write("one.md", "one");
    for (vault, hook, words) in
        [(&one, ".git/hooks/pre-commit", "Could not commit"), (&remote, "hooks/pre-receive", "Could not push")]
    {
        script(vault, hook, "echo not today; exit 1");
        sync_is_refused(&one, &[words, "not today"]);
        vault.remove(hook);
    }
    other.write("other.md", "other");
    script(&one, ".git/hooks/pre-push", &format!("rm \"$0\"; '{BINARY}' sync --vault '{}'", other.root.display()));
    assert!(sync(&one).contains("pulled 1 commit"));
    assert_eq!(remote.git("ls-tree --name-only main"), "one.md\nother.md\nschema.toml\n");
}

#[cfg(target_os = "linux")]
#[test]
fn the_write_lock_is_held_for_the_merge_and_not_for_the_network() {
    let (_remote, [one, other]) = clones(&[]);
    for (vault, name) in [(&one, "one.md"), (&other, "other.md")] {
        vault.write(name, "text");
        for hook in ["post-commit", "post-merge", "pre-push"] {
            let probe = format!("flock -n .notefold/lock true || echo {hook} >> .git/locked");
            crate::clones::script(vault, &format!(".git/hooks/{hook}"), &probe);
        }
        sync(vault);
    }
    assert_eq!(other.read(".git/locked"), "post-commit\npost-merge\n");
}

#[cfg(unix)]
#[test]
fn without_a_terminal_nothing_may_ask_for_a_password() {
    let (_remote, [vault]) = clones(&[]);
    crate::clones::script(&vault, ".git/asker", "touch .git/asked");
    vault.git("config core.askPass .git/asker");
    // Stands in for a transport that needs a password.
    let ask = "echo \"ssh: $SSH_ASKPASS_REQUIRE $SSH_ASKPASS\" >&2; echo url=file:///x | git credential fill";
    crate::clones::script(&vault, ".git/transport", ask);
    vault.git("config remote.origin.uploadpack .git/transport");
    sync_is_refused(&vault, &["terminal prompts disabled", "ssh: force false", "in a terminal"]);
    assert!(!vault.path(".git/asked").exists());
}

#[test]
fn after_setup_plain_git_merges_the_notes_beside_code() {
    let schema = format!("{SCHEMA}\n[dimensions.people]\nmultiple = true\n");
    let note = "---\npeople: [a]\n---\n";
    let mut vault = committed(&[("notes/schema.toml", &schema), ("notes/in/a.md", note), ("README.md", note)]);
    vault.root.push("notes");
    for _ in 0..2 {
        notefold(&vault, "setup git").unwrap();
    }
    assert_eq!(
        (vault.git("status --porcelain").as_str(), vault.read("../.git/info/attributes").lines().count()),
        ("", 3)
    );
    for (checkout, people) in [("checkout -qb side", "[a, b]"), ("checkout -q main", "[c]")] {
        vault.git(checkout);
        ["in/a.md", "../README.md"].iter().for_each(|path| replace(&vault, path, "[a]", people));
        commit_all(&vault);
    }
    try_git(&vault, ["merge", "side"]);
    assert_eq!(vault.read("in/a.md"), "---\npeople: [c, b]\n---\n");
    assert!(vault.read("../README.md").contains("<<<<<<<"));

    vault.git("merge --abort");
    let moved = vault.git("config merge.notefold.driver").replace("notefold", "gone");
    try_git(&vault, ["config", "merge.notefold.driver", moved.trim()]);
    try_git(&vault, ["merge", "side"]);
    assert!(vault.read("in/a.md").contains("people: [c]\n=======\npeople: [a, b]"), "without the program");
}

#[test]
#[cfg(unix)]
fn a_hook_that_would_write_is_refused_and_does_not_wait_for_the_sync() {
    let (_remote, [vault]) = clones(&[]);
    crate::clones::script(
        &vault,
        ".git/hooks/pre-commit",
        &format!("'{BINARY}' check --fix >/dev/null; '{BINARY}' append a.md x"),
    );
    vault.write("a.md", "");
    sync_is_refused(&vault, &["from a git hook"]);
    crate::clones::script(
        &vault,
        ".git/hooks/pre-commit",
        &format!("'{BINARY}' check --fix 2>&1 | grep -q 'is missing'"),
    );
    sync(&vault);
}
