//! The HTTP server: who gets in, the browser's sign-in, the bounds, and stopping.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use notefold::http::{Address, HttpServer, Limits, Settings, TokenFile};
use notefold::note::Audience;
use notefold::vault::{Access, Options, Vault, Voice};
use serde_json::json;

use crate::sandbox::{BINARY, Sandbox};
use crate::server::{appending, assert_fits};
use crate::site::{Process, STATELESS, Site, WITH_SESSIONS, body, cookie, header, tool_result, until_closed};

const NOTES: &[(&str, &str)] = &[("Walrus.md", "Tusks\n"), ("tusk.png", "Tusks")];

fn started(flags: &[&str]) -> (Process, Site, String, Sandbox) {
    let sandbox = Sandbox::bare(NOTES);
    let token = sandbox.token(&["add", "test"]);
    let (process, site) = sandbox.serve_http(flags);
    (process, site, token, sandbox)
}

#[test]
fn only_the_health_check_answers_without_a_valid_token() {
    let (_process, site, token, _sandbox) = started(&[]);
    let name = cookie(&site.post_sign_in(&token, &[])).split('=').next().unwrap().to_owned();
    let wrong = [
        ("accept", "*/*".into()),
        ("authorization", "Bearer".into()),
        ("authorization", format!("Bearer {token}x")),
        ("authorization", format!("Basic {token}")),
        ("cookie", format!("{name}={token}")),
    ];
    let with_query = format!("/ui/?token={token}");
    let paths = [
        "/",
        "/mcp",
        "/mcp/",
        "/ui",
        "/ui/",
        "/ui/search?q=x",
        "/ui/folder/",
        "/ui/board",
        "/ui/problems",
        "/ui/note/Walrus.md",
        "/ui/note/Missing.md",
        "/ui/image/tusk.png",
        "/ui/history/Walrus.md",
        "/ui/sign-in/",
        "/ui/sign-in/../note/Walrus.md",
        "/healthz/../ui/",
        "//ui/",
        "/other",
        &with_query,
    ];
    for (name, value) in &wrong {
        for path in paths {
            for method in ["GET", "HEAD", "POST", "DELETE", "OPTIONS"] {
                let answer = site.ask(&format!("{method} {path}"), &[(name, value)], "");
                assert_eq!(answer.status(), 401, "{method} {path} with {name}: {value}");
                assert!(header(&answer, "www-authenticate").starts_with("Bearer"));
                assert!(!body(answer).contains("Tusks"));
            }
        }
    }
    assert_eq!(body(site.ask("GET /healthz", &[], "")), "ok\n");
    assert!(body(site.ask("GET /mcp", &[], "")).contains("notefold token add"));
    assert!(body(site.ask("GET /ui/", &[], "")).contains(r#"action="/ui/sign-in""#));
}

#[test]
fn every_answer_has_the_security_headers() {
    let (_process, site, token, _sandbox) = started(&[]);
    let client = site.connect(&token, STATELESS);
    for (answer, status) in [
        (site.ask("GET /healthz", &[], ""), 200),
        (site.ask("GET /ui/", &[], ""), 401),
        (site.ask("GET /ui/", &[("origin", "null")], ""), 403),
        (site.post_sign_in(&token, &[]), 303),
        (client.ask("GET /ui/", &[], ""), 200),
        (client.ask("GET /other", &[], ""), 404),
        (client.send("tools/list", json!({})), 200),
    ] {
        assert_eq!(answer.status(), status);
        assert!(header(&answer, "content-security-policy").starts_with("default-src 'none'"));
        let values = ["x-content-type-options", "cache-control"].map(|name| header(&answer, name));
        assert_eq!(values, ["nosniff", "no-store"]);
        assert!(!answer.headers().contains_key("access-control-allow-origin"));
    }
}

#[test]
fn other_hosts_and_origins_are_refused_even_with_a_token() {
    let (_process, site, token, _sandbox) = started(&["--public-url", "https://notes.example.com"]);
    let client = site.connect(&token, STATELESS);
    for (headers, status) in [
        (&[("origin", &*site.0)][..], 200),
        (&[("host", "notes.example.com"), ("origin", "https://notes.example.com")], 200),
        (&[("host", "other.example")], 403),
        (&[("origin", "https://other.example")], 403),
        (&[("origin", "http://127.0.0.1:1")], 403),
    ] {
        assert_eq!(client.ask("GET /ui/", headers, "").status(), status, "{headers:?}");
        assert_eq!(client.ask("POST /mcp", headers, "{}").status() == 403, status == 403, "{headers:?}");
        assert_eq!(site.post_sign_in(&token, headers).status() == 403, status == 403, "{headers:?}");
    }
    assert_eq!(client.call("read_note", json!({"id": "Walrus"}))["url"], "https://notes.example.com/ui/note/Walrus.md");
    let behind_proxy = site.post_sign_in(&token, &[("origin", "https://notes.example.com")]);
    assert!(header(&behind_proxy, "set-cookie").ends_with("; Secure"));
}

#[test]
fn a_sign_in_opens_the_pages_and_not_the_tools() {
    let (_process, site, token, _sandbox) = started(&[]);
    let refused = site.post_sign_in("wrong", &[]);
    assert!(refused.status() == 401 && !refused.headers().contains_key("set-cookie"));
    assert!(body(refused).contains("not valid"));

    let answer = site.post_sign_in(&token, &[]);
    let set = header(&answer, "set-cookie");
    assert!(set.ends_with("; HttpOnly; SameSite=Lax") && !set.contains(&token), "{set}");
    let cookies = format!("other=1; {}", cookie(&answer));
    assert_eq!(["GET /ui/", "POST /mcp"].map(|request| site.status(request, &[("cookie", &cookies)])), [200, 401]);

    for (referer, next) in [
        (format!("{}/ui/note/a%20b.md?x=1", site.0), "/ui/note/a%20b.md?x=1"),
        (format!("{}/ui/sign-in", site.0), "/ui/"),
        ("https://other.example//other.example/ui/".into(), "/ui/"),
    ] {
        assert_eq!(header(&site.post_sign_in(&token, &[("referer", &referer)]), "location"), next);
    }
}

#[test]
fn the_link_from_ui_works_once_and_no_token_does() {
    let sandbox = Sandbox::bare(NOTES);
    let token = sandbox.token(&["add", "for-another-vault"]);
    let mut command = sandbox.isolated(BINARY);
    command.args(["ui", "--no-open", "--vault"]).arg(&sandbox.root).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let link = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let _process = Process { log: BufReader::new(child.stderr.take().unwrap()), child };
    let (base, path) = link.split_at(link.find("/ui/").unwrap());
    let (site, follow) = (Site(base.into()), format!("GET {path}"));

    assert_eq!(site.status(&format!("{follow}x"), &[]), 401);
    let cookie = cookie(&site.ask(&follow, &[], ""));
    assert_eq!(site.status("GET /ui/", &[("cookie", &cookie)]), 200);
    assert_eq!(site.status(&follow, &[("cookie", &cookie)]), 303);
    assert!(body(site.ask(&follow, &[], "")).contains("Run that command again"));
    assert_eq!(site.status("GET /ui/", &[("authorization", &format!("Bearer {token}"))]), 401);
}

#[test]
fn a_port_in_use_is_an_error_that_names_it() {
    let (_process, site, _, sandbox) = started(&[]);
    let address = site.0.trim_start_matches("http://");
    let output = sandbox.command(&["--http", address]).output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(address), "{output:?}");
}

#[test]
fn listeners_hear_of_an_outside_edit() {
    let (_process, site, token, sandbox) = started(&[]);
    let clients = [WITH_SESSIONS, STATELESS].map(|revision| site.connect(&token, revision));
    for client in clients {
        client.call("vault_status", json!({}));
        let mut stream = client.listen();
        sandbox.write(&format!("{}.md", sandbox.files().len()), "New\n");
        assert!(stream.any(|line| line.contains("notifications/resources/list_changed")));
    }
}

/// Takes the vault's write lock, as another process would.
fn hold_write_lock(sandbox: &Sandbox) -> File {
    let lock = File::options().write(true).open(sandbox.path(".notefold/lock")).unwrap();
    lock.lock().unwrap();
    lock
}

#[test]
fn reads_go_on_while_writes_wait() {
    let (_process, site, token, sandbox) = started(&[]);
    let client = site.connect(&token, WITH_SESSIONS);
    client.call("edit_note", appending("Walrus", "first"));
    let lock = hold_write_lock(&sandbox);
    let waiting: Vec<_> = (0..20).map(|_| client.start_call("edit_note", appending("Walrus", "later"))).collect();
    assert_eq!(client.call("read_note", json!({"id": "Walrus"}))["content"], "Tusks\nfirst");
    assert_eq!(client.call("search_notes", json!({"query": "first"}))["total"], 1);
    drop(lock);
    waiting.into_iter().for_each(|answer| assert_fits(&tool_result(answer), json!({"diff": "~+later"})));
    assert_eq!(sandbox.read("Walrus.md").matches("later").count(), 20);
}

#[cfg(unix)]
#[test]
fn stopping_answers_the_call_under_way_and_ends_the_streams() {
    let (mut process, site, token, sandbox) = started(&[]);
    let client = site.connect(&token, WITH_SESSIONS);
    client.call("edit_note", appending("Walrus", "first"));
    let idle = site.raw("");
    let streams = [client.listen(), site.connect(&token, STATELESS).listen()];
    let lock = hold_write_lock(&sandbox);
    let waiting = client.start_call("edit_note", appending("Walrus", "last"));

    process.terminate();
    assert_eq!(until_closed(idle), "");
    drop(lock);
    assert_fits(&tool_result(waiting), json!({"diff": "~+last"}));
    streams.into_iter().flatten().for_each(drop);
    assert!(process.child.wait().unwrap().success());
}

/// Runs the server in this process, where its limits can be small. No check may call a tool, since a scan would look
/// for a cache in the real home.
fn within(limits: Limits, check: impl FnOnce(&Site, &str)) {
    let sandbox = Sandbox::bare(NOTES);
    let file = TokenFile::at(sandbox.home.join("tokens.json"));
    let token = file.add("test", false, Vec::new()).unwrap();
    let settings = Settings {
        address: Address::loopback(0),
        public_urls: Vec::new(),
        tokens: Some(file),
        access: Access::default(),
        voice: Voice::AllTools,
        limits,
    };
    let vault = Vault::open(Options { root: sandbox.path(""), audience: Audience::Client, watch: false });
    let server = HttpServer::bind(vault, settings).unwrap();
    let site = Site(server.url());
    let (running, stop) = tokio::sync::oneshot::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(|| server.run(async { drop(stop.await) }));
        let _running = running;
        check(&site, &token);
    });
}

fn post(path: &str, token: &str, rest: &str) -> String {
    format!("POST {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\nconnection: close\r\n{rest}")
}

#[test]
fn large_and_slow_requests_are_cut_off() {
    let soon = Duration::from_secs(1);
    within(Limits { body_bytes: 100, silence: soon, body_time: soon, ..Limits::default() }, |site, token| {
        let chunked = format!("transfer-encoding: chunked\r\n\r\n65\r\n{}\r\n", "x".repeat(101));
        let cases = [
            (post("/mcp", token, "content-length: 101\r\n\r\n"), "413"),
            (post("/mcp", token, &chunked), "413"),
            (post("/mcp", "wrong", "content-length: 100\r\n\r\n"), "401"),
            (post("/ui/sign-in", "", "content-length: 5000\r\n\r\n"), "413"),
            (post("/mcp", token, "content-length: 100\r\n\r\n{"), "408"),
            (post("/ui/sign-in", "", "content-length: 100\r\n\r\ntoken="), "408"),
            (post("/mcp", token, "content-"), ""),
            (String::new(), ""),
        ];
        for (stream, (sent, status)) in cases.each_ref().map(|(sent, _)| site.raw(sent)).into_iter().zip(&cases) {
            assert_eq!(until_closed(stream).split(' ').nth(1).unwrap_or_default(), *status, "{sent}");
        }
    });
}

#[test]
fn strangers_give_way_at_the_limit_of_connections() {
    let never = Duration::from_secs(3600);
    within(Limits { connections: 3, silence: never, ..Limits::default() }, |site, token| {
        let health = "GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n";
        assert!(until_closed(site.raw(health)).ends_with("ok\n"));
        let strangers = [(); 3].map(|()| site.raw(""));
        let _listeners = [(); 3].map(|()| site.connect(token, STATELESS).listen());
        assert_eq!(strangers.map(until_closed), ["", "", ""]);
        assert_eq!(until_closed(site.raw(health)), "");
    });
}

#[test]
fn the_least_recently_used_session_gives_way() {
    within(Limits { sessions_per_token: 2, ..Limits::default() }, |site, token| {
        let [first, second] = [(); 2].map(|()| site.connect(token, WITH_SESSIONS));
        assert_eq!(first.send("ping", json!({})).status(), 200);
        let third = site.connect(token, WITH_SESSIONS);
        assert_eq!([first, second, third].map(|client| client.send("ping", json!({})).status()), [200, 404, 200]);
    });
}
