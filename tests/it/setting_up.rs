//! `notefold setup`.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::importing::{report, run};
use crate::sandbox::{BINARY, Sandbox};

/// Each client's file, from the scratch home.
fn user_file(vault: &Sandbox, client: &str) -> PathBuf {
    let settings = match std::env::consts::OS {
        "macos" => "Library/Application Support",
        "windows" => "APPDATA",
        _ => "CONFIG",
    };
    vault.home.join(match client {
        "claude-desktop" => format!("{settings}/Claude/claude_desktop_config.json"),
        "vscode" => format!("{settings}/Code/User/mcp.json"),
        "claude-code" => ".claude.json".into(),
        "cursor" => ".cursor/mcp.json".into(),
        _ => ".codex/config.toml".into(),
    })
}

fn with_config(client: &str, text: &str) -> (Sandbox, PathBuf) {
    let vault = Sandbox::new(&[]);
    let file = user_file(&vault, client);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, text).unwrap();
    (vault, file)
}

/// The command and the arguments of a server.
fn launch(text: &str, client: &str, name: &str) -> Vec<String> {
    if client == "codex" {
        let entry = &text.parse::<toml_edit::DocumentMut>().unwrap()["mcp_servers"][name];
        let args = entry["args"].as_array().unwrap().iter().map(|word| word.as_str());
        return [entry["command"].as_str()].into_iter().chain(args).map(|word| word.unwrap().into()).collect();
    }
    let config: Value = serde_json::from_str(text).unwrap();
    let entry = &config[if client == "vscode" { "servers" } else { "mcpServers" }][name];
    let words = [&entry["command"]].into_iter().chain(entry["args"].as_array().unwrap());
    words.map(|word| word.as_str().unwrap().into()).collect()
}

#[test]
fn each_client_gets_an_entry_that_serves_and_a_second_run_changes_nothing() {
    for client in ["claude-desktop", "claude-code", "codex", "cursor", "vscode"] {
        let vault = Sandbox::new(&[("a.md", "A")]);
        let file = user_file(&vault, client);
        let printed = run(&vault, &["setup", client, "--read-only", "--print"]).1;
        assert!(!file.exists());
        assert_eq!(report(&vault, &["setup", client, "--read-only"])["changed"], true);
        let written = fs::read_to_string(&file).unwrap();
        assert!(printed.starts_with(&written), "{printed}");
        assert_eq!(report(&vault, &["setup", client, "--read-only"])["changed"], false);
        assert_eq!(fs::read_to_string(&file).unwrap(), written);

        let words = launch(&written, client, "notefold");
        let mut command = vault.isolated(&words[0]);
        command.args(&words[1..]);
        let mut server = vault.connect(command);
        assert_eq!(server.paths(), ["a.md"]);
        assert_eq!(server.ok("vault_status", json!({}))["read_only"], true);
    }
}

#[test]
fn the_rest_of_a_configuration_stays_byte_for_byte() {
    for (client, text) in [
        (
            "claude-code",
            "{\n\t\"big\": 12345678901234567890123,\n\t\"mcpServers\": {\n\t\t\"a\": {\"command\": \"\\u00e9\"},\n\t\t\"b\": {}\n\t}\n}",
        ),
        (
            "vscode",
            "\u{feff}// top\r\n{\r\n  \"servers\": {\r\n    /* mine */ \"a\": {}, // why\r\n  },\r\n  \"inputs\": [],\r\n}\r\n",
        ),
        (
            "codex",
            "# top\r\nmodel = 'x' # why\r\n\r\n[mcp_servers.a]\r\ncommand = \"a\"\r\n\r\n[other]\r\nn = 1_000\r\n",
        ),
        ("codex", "mcp_servers = { a = { command = \"a\" } }\n"),
    ] {
        let (vault, file) = with_config(client, text);
        report(&vault, &["setup", client]);
        let written = fs::read_to_string(file).unwrap();
        let mut rest = written.chars();
        assert!(text.chars().all(|wanted| rest.any(|found| found == wanted)), "{written}");
        assert!(!text.contains('\r') || !written.replace("\r\n", "").contains('\n'), "{written:?}");
        assert_eq!(report(&vault, &["setup", client])["changed"], false, "{written}");
    }
}

#[test]
fn a_configuration_that_is_broken_or_taken_is_left_alone() {
    for (client, text, cause) in [
        ("claude-desktop", "{\n\"mcpServers\": {},\n}", "line 2"),
        ("claude-desktop", "{\"mcpServers\": []}", "mcpServers does not hold"),
        ("claude-code", "[]", "The file does not hold"),
        ("cursor", "{\"a\": 1 \"b\": 2}", "not valid JSON"),
        ("codex", "\n[mcp_servers", "line 2"),
        ("codex", "mcp_servers = 1", "mcp_servers does not hold"),
        ("vscode", r#"{"servers": {"notefold": {"url": "x"}}}"#, "another server"),
        (
            "codex",
            "[mcp_servers.notefold]\ncommand = 'notefold'\nargs = ['serve', '--vault', 'old']",
            "already serves old",
        ),
    ] {
        let (vault, file) = with_config(client, text);
        let (code, printed) = run(&vault, &["setup", client]);
        assert!(code == 1 && printed.contains(cause), "{printed}");
        assert_eq!(fs::read_to_string(file).unwrap(), text);
    }
}

#[test]
fn a_name_adds_a_second_vault_or_replaces_the_first() {
    let old = json!({"command": "notefold", "args": ["serve", "--vault", "old"], "env": {"A": "b"}});
    let (vault, file) = with_config("cursor", &json!({"mcpServers": {"notefold": old}}).to_string());
    let root = vault.root.to_str().unwrap();
    let config = || fs::read_to_string(&file).unwrap();
    report(&vault, &["setup", "cursor", "--name", "work", "--writable", "Inbox", "--confirm-delete"]);
    assert_eq!(
        launch(&config(), "cursor", "work")[1..],
        ["serve", "--vault", root, "--writable", "Inbox", "--confirm-delete"]
    );
    assert_eq!(launch(&config(), "cursor", "notefold")[3], "old");
    report(&vault, &["setup", "cursor", "--name", "notefold"]);
    assert_eq!(launch(&config(), "cursor", "notefold")[3], root);
    assert_eq!(serde_json::from_str::<Value>(&config()).unwrap()["mcpServers"]["notefold"]["env"], old["env"]);
}

#[test]
fn a_project_holds_no_path_of_this_machine() {
    for (client, file, path) in [
        ("claude-code", ".mcp.json", "${CLAUDE_PROJECT_DIR:-.}/vault"),
        ("codex", ".codex/config.toml", "./vault"),
        ("cursor", ".cursor/mcp.json", "${workspaceFolder}/vault"),
        ("vscode", ".vscode/mcp.json", "${workspaceFolder}/vault"),
    ] {
        let vault = Sandbox::new(&[]);
        let (workspace, words) = (vault.root.parent().unwrap(), ["setup", client, "--project", "--vault", "vault"]);
        assert!(vault.isolated(BINARY).current_dir(workspace).args(words).output().unwrap().status.success());
        let written = fs::read_to_string(workspace.join(file)).unwrap();
        assert_eq!(launch(&written, client, "notefold"), ["notefold", "serve", "--vault", path]);
        assert!(run(&vault, &words[..3]).1.contains("not in the current folder"));
    }
}

#[cfg(unix)]
#[test]
fn a_folder_with_notes_is_offered_less_access_and_a_linked_file_stays_linked() {
    let vault = Sandbox::new(&[("a.md", "A"), (".dotfiles/claude.json", "{}")]);
    vault.chmod(".dotfiles/claude.json", 0o600);
    std::os::unix::fs::symlink(vault.path(".dotfiles/claude.json"), user_file(&vault, "claude-code")).unwrap();
    let printed = run(&vault, &["setup", "claude-code"]).1;
    insta::assert_snapshot!(printed.replace(vault.root.parent().unwrap().to_str().unwrap(), ""), @r"
    Added notefold to /home/.claude.json
    Claude Code may read and change the notes in /vault
    Start Claude Code again. /mcp lists the server.

    That folder has 1 note already. To allow less, run this command again with:
      --read-only       read and search, and change nothing
      --writable Inbox  read everything, and write only in Inbox
    ");
    assert!(vault.read(".dotfiles/claude.json").contains("notefold"));
    assert_eq!(vault.mode(".dotfiles/claude.json"), 0o600);
}

#[test]
fn flags_that_were_added_by_hand_stay() {
    let args = ["serve", "--vault=/old", "--git-commit", "--writable", "Inbox", "--actor", "me", "--read-only"];
    let (vault, file) =
        with_config("cursor", &json!({"mcpServers": {"notefold": {"command": "notefold", "args": args}}}).to_string());
    for is_changed in [true, false] {
        assert_eq!(report(&vault, &["setup", "cursor", "--name", "notefold"])["changed"], is_changed);
        assert_eq!(
            launch(&fs::read_to_string(&file).unwrap(), "cursor", "notefold")[4..],
            ["--git-commit", "--actor", "me"]
        );
    }
}
