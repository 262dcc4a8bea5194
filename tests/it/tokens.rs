//! Tokens: making and revoking them, and what each may do over HTTP.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, files_under, holding};
use crate::server::{appending, assert_fits, column, list};
use crate::site::{STATELESS, WITH_SESSIONS, cookie, result};

const NOTES: &[(&str, &str)] =
    &[("a.md", "A\n"), ("Inbox/b.md", "B\n"), ("Inbox/Deep/c.md", "C\n"), ("Work/d.md", "D\n")];

#[test]
fn a_token_is_printed_once_and_never_stored() {
    let sandbox = Sandbox::bare(&[]);
    let token = sandbox.token(&["add", "laptop"]);
    assert!(token.starts_with("notefold_") && token.len() > 48 && !token.contains(char::is_whitespace), "{token}");
    sandbox.token(&["add", "inbox", "--writable", "Inbox/"]);

    let stored = files_under(&sandbox.home);
    assert!(holding(&stored, &token["notefold_".len()..]).is_empty());
    let [file] = holding(&stored, "laptop")[..] else { panic!("not one file: {:?}", stored.keys()) };
    #[cfg(unix)]
    assert_eq!(sandbox.mode(&format!("../home/{file}")), 0o600);
    assert!(file.ends_with("notefold/tokens.json"), "{file}");

    assert!(sandbox.token(&["list"]).contains("reads the whole vault and writes in \"Inbox\""));
    sandbox.token(&["revoke", "laptop"]);
    let listed: Value = serde_json::from_str(&sandbox.token(&["list", "--json"])).unwrap();
    assert_fits(&listed, json!({"tokens": [{"name": "inbox", "writable": ["Inbox"], "sha256": null}]}));
}

#[test]
fn a_refused_command_changes_no_file() {
    let sandbox = Sandbox::bare(&[]);
    sandbox.token(&["add", "laptop"]);
    fs::write(sandbox.home.join("other.json"), r#"{"servers": {}}"#).unwrap();
    let before = files_under(&sandbox.home);
    for (words, message) in [
        (&["add", "laptop"][..], "already"),
        (&["add", ""], "letters"),
        (&["add", "a\u{1b}[31m"], "letters"),
        (&["add", "x", "--writable", ""], "folder"),
        (&["add", "x", "--writable", "../up"], "../up"),
        (&["add", "x", "--writable", "a", "--read-only"], "cannot be used with"),
        (&["add", "x", "--tokens", "other.json"], "not a file of tokens"),
        (&["revoke", "laptpo"], "laptop"),
    ] {
        let output = sandbox.run_token(words);
        assert!(!output.status.success() && output.stdout.is_empty(), "{words:?}: {output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(message), "{words:?}: {output:?}");
        assert!(files_under(&sandbox.home) == before, "{words:?}");
    }
}

#[test]
fn tokens_added_at_once_are_all_kept() {
    let sandbox = &Sandbox::bare(&[]);
    std::thread::scope(|scope| {
        for number in 0..12 {
            scope.spawn(move || sandbox.token(&["add", &format!("t{number}")]));
        }
    });
    assert_eq!(sandbox.token(&["list"]).lines().count(), 12);
}

#[test]
fn a_running_server_follows_its_file_of_tokens() {
    let sandbox = Sandbox::bare(NOTES);
    let elsewhere = sandbox.token(&["add", "elsewhere"]);
    let (mut process, site) = sandbox.serve_http(&["--tokens", "my tokens.json"]);
    assert!(process.line_with("no token").ends_with("notefold token add NAME --tokens 'my tokens.json'"));
    let status = |token: &str| site.connect(token, STATELESS).send("tools/list", json!({})).status();
    assert_eq!(status(&elsewhere), 401);

    let token = sandbox.token(&["add", "one", "--tokens", "my tokens.json"]);
    assert_eq!(status(&token), 200);
    let file = sandbox.home.join("my tokens.json");
    let good = fs::read_to_string(&file).unwrap();
    for broken in ["{", "", &good.replace("read_only", "readonly")] {
        fs::write(&file, broken).unwrap();
        assert_eq!(status(&token), 401, "{broken}");
        fs::write(&file, &good).unwrap();
        assert_eq!(status(&token), 200);
    }
    fs::remove_file(&file).unwrap();
    assert_eq!(status(&token), 401);
}

#[test]
fn revoking_ends_streams_and_sign_ins_of_that_token_only() {
    let sandbox = Sandbox::bare(NOTES);
    let (token, other) = (sandbox.token(&["add", "one"]), sandbox.token(&["add", "other"]));
    let (_process, site) = sandbox.serve_http(&[]);
    let clients = [WITH_SESSIONS, STATELESS].map(|revision| site.connect(&token, revision));
    let streams = clients.each_ref().map(|client| client.listen());
    let cookies = [&token, &other].map(|token| cookie(&site.post_sign_in(token, &[])));
    let bystander = site.connect(&other, WITH_SESSIONS);

    sandbox.token(&["revoke", "one"]);
    // No request tells the server: the streams must end by themselves.
    streams.into_iter().flatten().for_each(drop);
    sandbox.token(&["add", "one"]);
    for client in clients {
        assert_eq!(client.send("tools/list", json!({})).status(), 401);
    }
    assert_eq!(cookies.map(|cookie| site.status("GET /ui/", &[("cookie", &cookie)])), [401, 200]);
    assert_eq!(bystander.call("read_note", json!({"id": "a"}))["content"], "A");
}

#[test]
fn a_token_writes_only_where_both_it_and_the_server_may() {
    for (server, token, expected) in [
        ("", "", "a b c d"),
        ("", "--read-only", ""),
        ("", "--writable Inbox", "b c"),
        ("--read-only", "--writable Inbox", ""),
        ("--writable Inbox", "", "b c"),
        ("--writable Inbox/Deep", "--writable Inbox --writable Work", "c"),
        ("--writable Work", "--writable Inbox", ""),
    ] {
        let words = |text: &'static str| text.split_whitespace().collect::<Vec<_>>();
        let sandbox = Sandbox::bare(NOTES);
        let secret = sandbox.token(&[vec!["add", "t"], words(token)].concat());
        let (_process, site) = sandbox.serve_http(&words(server));
        let client = site.connect(&secret, STATELESS);
        for (name, (path, _)) in words("a b c d").into_iter().zip(NOTES) {
            let (may, case) = (words(expected).contains(&name), format!("{server:?} {token:?} {path}"));
            assert_eq!(client.call("read_note", json!({"id": path}))["path"], *path, "{case}");
            let outcome = client.call("edit_note", appending(path, "more"));
            assert_eq!(outcome["error"]["kind"].as_str(), (!may).then_some("forbidden"), "{case}");
            assert_eq!(sandbox.read(path).contains("more"), may, "{case}");
        }
        let tools = column(list(&result(client.send("tools/list", json!({})))["tools"]), "name");
        assert_eq!(tools.contains(&"edit_note".into()), !expected.is_empty());
    }
}

#[test]
fn a_session_belongs_to_the_token_that_opened_it() {
    let sandbox = Sandbox::bare(NOTES);
    let (token, other) = (sandbox.token(&["add", "one"]), sandbox.token(&["add", "other"]));
    let (_process, site) = sandbox.serve_http(&[]);
    let owner = site.connect(&token, WITH_SESSIONS);
    let mut borrower = owner.clone();
    borrower.token = other;
    assert_eq!(borrower.send("ping", json!({})).status(), 404);
    for request in ["GET /mcp", "DELETE /mcp"] {
        assert_eq!(borrower.ask(request, &[], "").status(), 404, "{request}");
    }
    assert_eq!(owner.ask("DELETE /mcp", &[], "").status(), 204);
    assert_eq!(owner.send("ping", json!({})).status(), 404);
}

#[test]
fn what_was_shown_is_remembered_by_token_and_pages_do_not_count() {
    let sandbox = Sandbox::bare(NOTES);
    let (reader, browser) = (sandbox.token(&["add", "reader"]), sandbox.token(&["add", "browser"]));
    let (_process, site) = sandbox.serve_http(&["--actor", "unused"]);
    let note = site.connect(&reader, WITH_SESSIONS).call("read_note", json!({"id": "a.md"}));
    assert_eq!(note["url"], format!("{}/ui/note/a.md", site.0));
    assert_eq!(site.status("GET /ui/note/a.md", &[("authorization", &format!("Bearer {browser}"))]), 200);

    let replace = |token| site.connect(token, STATELESS).call("update_note", json!({"id": "a.md", "content": "New"}));
    assert_fits(&replace(&browser), json!({"error": {"kind": "conflict"}}));
    assert_fits(&replace(&reader), json!({"content": "New", "updated_by": "reader"}));
}
