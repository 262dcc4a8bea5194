//! `serve --git-commit`.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::clones::{commit_all, committed, notefold, try_git};
use crate::sandbox::Sandbox;
use crate::server::{Server, assert_fits, fits, new_note};

fn serve(vault: &Sandbox) -> Server {
    vault.serve_with(&["--git-commit", "--actor", "laptop"])
}

/// Makes one change with a server of its own.
#[track_caller]
fn change(vault: &Sandbox, tool: &str, arguments: Value) {
    let mut server = serve(vault);
    server.ok(tool, arguments);
    let (status, log) = server.finish();
    assert!(status.success() && !log.contains("not committed"), "{log}");
}

/// The subject of the last commit, and then its files.
fn last_commit(vault: &Sandbox) -> Vec<String> {
    let shown = vault.git("show --name-only --no-renames -z --format=%s");
    shown.split(['\0', '\n']).filter(|item| !item.is_empty()).map(String::from).collect()
}

/// Asks for the status until what it says of git fits.
#[track_caller]
fn await_problem(server: &mut Server, pattern: Value) -> Value {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        let problems = server.all("vault_status", json!({}), "problems");
        let message =
            problems.iter().find(|problem| problem["path"] == ".git").map_or(Value::Null, |p| p["message"].clone());
        if fits(&message, &pattern) {
            return message;
        }
        assert!(Instant::now() < deadline, "want {pattern}, got {message}");
    }
}

#[test]
fn only_the_files_of_a_change_are_committed() {
    let files = [("a.md", "a"), ("b.md", "[[a]]"), ("staged.md", ""), ("edited.md", ""), (".gitignore", "own/")];
    let vault = committed(&files);
    vault.write("staged.md", "staged");
    vault.git("add staged.md");
    vault.write("edited.md", "edited");
    vault.write("own/linking.md", "[[a]]");
    vault.write("untracked.md", "---\nprivate: true\n---\n[[a]]");
    let others = vault.git("status --porcelain");

    change(&vault, "create_note", new_note(json!({"model": "model-7"})));
    assert_eq!(last_commit(&vault), ["Create New.md (laptop, model-7)", "New.md"]);
    change(&vault, "move_note", json!({"id": "a.md", "to": "c.md"}));
    assert_eq!(last_commit(&vault), ["Move a.md to c.md (laptop)", "a.md", "b.md", "c.md"]);
    change(&vault, "edit_tag_schema", json!({"action": "add", "dimension": "topics", "values": ["git"]}));
    assert_eq!(last_commit(&vault), ["Update schema.toml (laptop)", "schema.toml"]);
    change(&vault, "delete_note", json!({"id": "b.md"}));
    change(&vault, "create_note", new_note(json!({"folder": "own"})));
    let mut unasked = vault.serve();
    unasked.append("edited.md", "more");
    unasked.finish();
    assert_eq!(last_commit(&vault), ["Delete b.md (laptop)", "b.md"]);
    assert_eq!(vault.git("status --porcelain"), others);
}

#[test]
fn two_busy_servers_leave_nothing_uncommitted() {
    let vault = committed(&[("a.md", "a")]);
    let mut servers = [serve(&vault), serve(&vault)];
    for round in 0..20 {
        let server = &mut servers[round % 2];
        server.append("a.md", "more");
        let note = server.ok("create_note", new_note(json!({"title": round.to_string()})));
        server.ok("move_note", json!({"id": note["id"], "to": "in"}));
    }
    servers.iter_mut().for_each(|server| drop(server.finish()));
    assert_eq!(vault.git("status --porcelain"), "");
}

#[test]
fn any_kind_of_repository_and_any_name_will_do() {
    type SetUp = fn(&mut Sandbox);
    let kinds: [(&str, SetUp); 5] = [
        ("no commit and no user name", |vault| drop(vault.git("init -q"))),
        ("a user name", |vault| {
            for command in ["init -q", "config user.name Test", "config user.email test@example.com"] {
                vault.git(command);
            }
        }),
        ("a subfolder", |vault| {
            vault.git("init -q");
            vault.write("my [notes]/.keep", "");
            vault.root.push("my [notes]");
        }),
        ("a linked worktree", |vault| {
            vault.git("init -q");
            commit_all(vault);
            vault.git("worktree add -q ../linked");
            vault.root.set_file_name("linked");
        }),
        ("autocrlf", |vault| {
            vault.git("init -q");
            vault.git("config core.autocrlf true");
        }),
    ];
    let names = ["--all.md", "-n.md", "[ab].md", "é #!.md", "*.md", ":(glob)?.md", ":!a.md"];
    for (kind, set_up) in kinds {
        let mut vault = Sandbox::new(&[]);
        set_up(&mut vault);
        vault.write("a.md", "A bystander");
        for name in &names[..if cfg!(unix) { names.len() } else { 4 }] {
            vault.write(name, "one\r\n");
            change(&vault, "edit_note", json!({"id": name, "action": "append", "text": "two"}));
            let last = last_commit(&vault);
            assert!(
                last.len() == 2 && last[0] == format!("Edit {name} (laptop)") && last[1].ends_with(name),
                "{kind}: {last:?}"
            );
        }
        assert_eq!(vault.git("log -1 --format=%an") == "Test\n", kind == "a user name");

        std::fs::remove_dir_all(vault.path(".notefold")).unwrap();
        let mut server = vault.serve();
        for name in server.paths().iter().filter(|name| *name != "a.md") {
            let only =
                json!({"versions": [{"action": "commit", "path": name, "revision": server.note(name)["revision"]}]});
            assert_fits(&server.ok("note_history", json!({"id": name})), only);
        }
        notefold(&vault, "setup git").unwrap();
        assert_eq!(vault.git("check-attr merge -- in/x.MD schema.toml x.txt").matches("notefold").count(), 2, "{kind}");
    }
}

#[test]
fn commits_wait_for_a_merge_or_a_rebase() {
    for command in ["merge", "rebase"] {
        let vault = committed(&[("a.md", "a"), ("code.txt", "")]);
        for (checkout, text) in [("checkout -qb side", "side"), ("checkout -q main", "main")] {
            vault.git(checkout);
            vault.write("code.txt", text);
            commit_all(&vault);
        }
        assert!(!try_git(&vault, [command, "side"]).status.success());
        let mut server = serve(&vault);
        server.ok("create_note", new_note(json!({})));
        await_problem(&mut server, json!(format!("~a {command} is under way")));
        assert_eq!(vault.git("status --porcelain"), "UU code.txt\n?? New.md\n");
        vault.git(&format!("{command} --abort"));
        await_problem(&mut server, Value::Null);
        assert_eq!(last_commit(&vault), ["Create New.md (laptop)", "New.md"]);
    }
}

#[test]
fn a_vault_outside_git_says_so() {
    let vault = Sandbox::new(&[]);
    vault.write(".git", "not a repository");
    let mut server = serve(&vault);
    server.ok("create_note", new_note(json!({})));
    await_problem(&mut server, json!("~git status"));
}

#[cfg(unix)]
#[test]
fn a_failing_hook_fails_no_write_and_shows_in_the_status() {
    let vault = committed(&[]);
    crate::clones::script(&vault, ".git/hooks/pre-commit", "cat; echo secret; echo secret >&2; exit 1");
    let mut server = serve(&vault);
    server.ok("create_note", new_note(json!({})));
    assert!(!await_problem(&mut server, json!("~hook")).to_string().contains("secret"));
    let (status, log) = server.finish();
    assert!(status.success() && log.contains("not committed") && !log.contains("secret"), "{log}");
    assert_eq!(vault.git("status --porcelain"), "?? New.md\n");

    let mut server = serve(&vault);
    server.append("New.md", "more");
    await_problem(&mut server, json!("~hook"));
    vault.remove(".git/hooks/pre-commit");
    await_problem(&mut server, Value::Null);
    assert_eq!(vault.git("status --porcelain"), "");
}

#[cfg(unix)]
#[test]
fn no_call_waits_for_a_commit() {
    let vault = committed(&[("a.md", "a")]);
    assert!(vault.isolated("mkfifo").arg(vault.path(".git/gate")).status().unwrap().success());
    crate::clones::script(&vault, ".git/hooks/pre-commit", "rm \"$0\"; cat .git/gate");
    let mut server = serve(&vault);
    server.append("a.md", "one");
    let gate = std::fs::File::options().write(true).open(vault.path(".git/gate")).unwrap();
    server.append("a.md", "two");
    drop(gate);
    server.finish();
    assert_eq!(vault.git("show HEAD:a.md").trim_end(), "a\none\ntwo");
}
