//! Search by meaning, with a toy model that needs no network.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::sandbox::{BINARY, Sandbox, files_under};
use crate::server::{Server, assert_fits, column, list, text};
use crate::toy_hub::{Fault, NAME, ToyHub};
use crate::toy_model;

const NOTES: &[(&str, &str)] = &[
    ("Garage.md", "The car needs a new engine."),
    ("home/Weekend.md", "## Baking\n\nKnead the dough.\n\n## Walk\n\nTake the leash.\n"),
    ("home/Harbour.md", "We sail at noon."),
];

pub fn embed_command(sandbox: &Sandbox, flags: &[&str]) -> Command {
    let mut command = sandbox.isolated(BINARY);
    command.args(["embed", "--json", "--vault"]).arg(&sandbox.root).args(flags);
    command
}

/// The result, or the message of a failure.
pub fn outcome(mut command: Command) -> Result<Value, String> {
    let output = command.output().unwrap();
    if output.status.success() {
        Ok(serde_json::from_slice(&output.stdout).unwrap())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into_owned())
    }
}

fn embed(sandbox: &Sandbox, flags: &[&str]) -> Result<Value, String> {
    let mut command = embed_command(sandbox, flags);
    command.env("HF_HUB_OFFLINE", "1").env_remove("HF_HOME").env_remove("HF_HUB_CACHE");
    outcome(command)
}

fn turn_on(sandbox: &Sandbox) -> Value {
    toy_model::write(&sandbox.home.join("toy"));
    embed(sandbox, &["--model", "toy"]).unwrap()
}

fn turned_on(notes: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::bare(notes);
    turn_on(&sandbox);
    sandbox
}

fn in_home(sandbox: &Sandbox, name: &str) -> Option<PathBuf> {
    files_under(&sandbox.home).into_keys().find(|path| path.ends_with(name)).map(|path| sandbox.home.join(path))
}

/// Keeps every process from embedding, until it is dropped.
fn hold_up_embedding(sandbox: &Sandbox) -> File {
    let lock = File::open(in_home(sandbox, "/vectors.lock").unwrap()).unwrap();
    lock.lock().unwrap();
    lock
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "the background never got there");
        std::thread::yield_now();
    }
}

fn search(server: &mut Server, query: &str) -> Value {
    server.ok("search_notes", json!({"query": query}))
}

/// The paths found once no note waits.
fn settled(server: &mut Server, query: &str) -> Vec<String> {
    eventually(|| search(server, query)["waiting_for_vectors"].is_null());
    server.found("search_notes", json!({"query": query, "limit": 1}))
}

#[test]
fn a_running_server_follows_on_and_off() {
    let sandbox = Sandbox::bare(NOTES);
    let (mut server, before) = (sandbox.serve(), files_under(&sandbox.root));
    let while_off = json!([
        ["search_notes", {"query": "automobile"}, {"total": 0, "notice": null}],
        ["search_notes", {"query": "automobile", "mode": "hybrid"}, "invalid_argument", "notefold embed"],
    ]);
    server.check(while_off.clone());
    assert_fits(&turn_on(&sandbox), json!({"notes": 3, "waiting": 0, "embedded_passages": 4}));
    server.check(json!([
        ["search_notes", {"query": "automobile"}, {"notes": [{"path": "Garage.md"}], "waiting_for_vectors": null}],
        ["search_notes", {"query": "automobile", "mode": "ranked"}, {"total": 0}],
        ["search_notes", {"query": "puppy", "mode": "hybrid"},
            {"notes": [{"path": "home/Weekend.md", "section": "Walk", "line": 7, "snippet": "Take the leash."}]}],
        ["search_notes", {"query": "automobile boat", "folder": "home"}, {"notes": [{"path": "home/Harbour.md"}]}],
        ["search_notes", {"query": "?!"}, {"total": 0, "notice": null}],
    ]));
    embed(&sandbox, &["--off"]).unwrap();
    server.check(while_off);
    assert_eq!((in_home(&sandbox, "/vectors"), files_under(&sandbox.root)), (None, before));
    assert!(!sandbox.path(".notefold").exists());
}

#[test]
fn filters_apply_before_the_cut() {
    let sandbox = Sandbox::bare(&[("far/Mixed.md", "car dog ship")]);
    (0..80).for_each(|number| sandbox.write(&format!("near/{number}.md"), "car"));
    turn_on(&sandbox);
    let mut server = sandbox.serve();
    assert_eq!(search(&mut server, "automobile")["total"], 50);
    assert_eq!(server.found("search_notes", json!({"query": "automobile", "folder": "far"})), ["far/Mixed.md"]);
}

#[test]
fn titles_identifiers_and_phrases_come_first() {
    let far = "bread dog ship ".repeat(10);
    let sandbox = turned_on(&[
        ("Car engine.md", &far),
        ("Log.md", &format!("{far} car_engine {far} an automobile engine {far}")),
        ("Near.md", "engine car, engine automobile, engine car"),
    ]);
    let mut server = sandbox.serve();
    let cases = [
        ("engine", "Near.md"),
        ("car engine", "Car engine.md"),
        ("car_engine", "Log.md"),
        ("\"an automobile\"", "Log.md"),
    ];
    for (query, first) in cases {
        assert_eq!(settled(&mut server, query)[0], first, "{query}");
    }
}

#[test]
fn related_notes_need_share_no_word() {
    let sandbox = Sandbox::bare(&[("A.md", "dog [[C]]"), ("B.md", "puppy"), ("C.md", "leash"), ("D.md", "boat")]);
    let mut server = sandbox.serve();
    let mut related =
        || column(list(&server.ok("get_links", json!({"id": "A.md", "related": true}))["related"]), "path");
    assert!(related().is_empty());
    turn_on(&sandbox);
    assert_eq!(related(), ["B.md"]);
}

#[test]
fn only_changed_passages_are_embedded() {
    let sandbox = turned_on(NOTES);
    let embedded = || embed(&sandbox, &[]).unwrap()["embedded_passages"].clone();
    assert_eq!(embedded(), 0);
    sandbox.write("home/Weekend.md", format!("---\ntags: [x]\n---\n{}", NOTES[1].1.replace("leash", "boat")));
    assert_eq!(embedded(), 1);
    sandbox.rename("home/Weekend.md", "Weekend.md");
    assert_eq!(embedded(), 0);
    let _lock = hold_up_embedding(&sandbox);
    assert_fits(&search(&mut sandbox.serve(), "loaf"), json!({"total": 1, "waiting_for_vectors": null}));
}

#[test]
fn a_waiting_note_is_found_by_its_words_and_then_by_its_meaning() {
    let sandbox = turned_on(NOTES);
    let (mut one, mut other) = (sandbox.serve(), sandbox.serve());
    let lock = hold_up_embedding(&sandbox);
    sandbox.write("Garage.md", "A fresh loaf.");
    one.check(json!([
        ["search_notes", {"query": "fresh"}, {"notes": [{"path": "Garage.md"}], "waiting_for_vectors": 1}],
        ["search_notes", {"query": "automobile"}, {"total": 0}],
    ]));
    drop(lock);
    assert_eq!([settled(&mut one, "bread"), settled(&mut other, "bread")], [["Garage.md", "home/Weekend.md"]; 2]);
}

#[test]
fn private_text_gets_no_vector_and_loses_the_one_it_had() {
    let block = "## Open\ndog\n<!-- private -->\n## Closed\nboat\n<!-- /private -->\n";
    let sandbox = Sandbox::bare(&[
        ("A.md", "---\nprivate: true\n---\ncar"),
        ("B.md", block),
        ("C.md", "## X\nbread\n## Y\nloaf"),
    ]);
    (0..30).for_each(|number| sandbox.write(&format!("{number}.md"), ""));
    assert_fits(&turn_on(&sandbox), json!({"notes": 32, "embedded_passages": 33}));
    let mut server = sandbox.serve();
    assert_eq!(settled(&mut server, "automobile ship"), [""; 0]);
    let size = || fs::metadata(in_home(&sandbox, "/vectors").unwrap()).unwrap().len();
    let mut last = size();
    for change in
        [Some("## X\nbread\n<!-- private -->\n## Y\nloaf"), Some("---\nprivate: true\n---\n## X\nbread"), None]
    {
        change.map_or_else(|| sandbox.remove("B.md"), |text| sandbox.write("C.md", text));
        eventually(|| size() < last);
        last = size();
    }
}

#[test]
fn a_damaged_cache_is_reported_and_mended() {
    let sandbox = turned_on(NOTES);
    let damage = || fs::write(in_home(&sandbox, "/vectors").unwrap(), "not vectors").unwrap();
    damage();
    assert_fits(&embed(&sandbox, &[]).unwrap(), json!({"repaired": true, "embedded_passages": 4}));
    let lock = hold_up_embedding(&sandbox);
    damage();
    let mut server = sandbox.serve();
    assert_fits(&search(&mut server, "engine"), json!({"total": 1, "waiting_for_vectors": 3, "notice": "~damaged"}));
    drop(lock);
    assert_eq!(settled(&mut server, "automobile"), ["Garage.md"]);
}

#[test]
fn a_damaged_model_is_reported_and_words_still_find() {
    for name in ["model.safetensors", "tokenizer.json", "config.json"] {
        let sandbox = turned_on(NOTES);
        let bytes = &toy_model::files()[name];
        fs::write(sandbox.home.join("toy").join(name), &bytes[..bytes.len() - 9]).unwrap();
        let mut server = sandbox.serve();
        let answer = search(&mut server, "engine");
        assert!(
            answer["total"] == 1 && [name, "notefold embed"].iter().all(|word| text(&answer["notice"]).contains(word))
        );
        assert!(embed(&sandbox, &[]).unwrap_err().contains(name));
        turn_on(&sandbox);
        assert_fits(&search(&mut server, "automobile"), json!({"total": 1, "notice": null}));
    }
}

#[test]
fn a_model_that_cannot_be_had_leaves_it_off() {
    let sandbox = Sandbox::bare(NOTES);
    fs::write(sandbox.home.join("config.json"), r#"{"model_type": "mpnet"}"#).unwrap();
    for (model, cause) in [("../../x", "neither a folder"), ("a/b", "HF_HUB_OFFLINE"), (".", "mpnet")] {
        let message = embed(&sandbox, &["--model", model]).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
    sandbox.serve().refused("search_notes", json!({"query": "car", "mode": "hybrid"}), "invalid_argument");
}

#[test]
fn a_download_is_checked_resumed_and_made_once() {
    let (sandbox, hub) = (Sandbox::bare(NOTES), ToyHub::start());
    let fetch = |name: &str, fault: Fault| {
        hub.record.lock().fault = fault;
        let mut command = embed_command(&sandbox, &["--model", name]);
        for variable in ["HF_HUB_OFFLINE", "HF_TOKEN", "HF_HOME", "HF_HUB_CACHE"] {
            command.env_remove(variable);
        }
        command.env("HF_ENDPOINT", &hub.address).env("NO_PROXY", "*");
        outcome(command)
    };
    let failures = [
        ("toy/other", Fault::None, "404"),
        (NAME, Fault::FlipsAByte, "checksum"),
        (NAME, Fault::CutsOff, "did not arrive"),
    ];
    for (name, fault, cause) in failures {
        let message = fetch(name, fault).unwrap_err();
        assert!(message.contains(cause) && message.contains("Keyword search works"), "{message}");
    }
    assert_fits(&search(&mut sandbox.serve(), "engine"), json!({"total": 1, "notice": null}));
    assert_eq!(fetch(NAME, Fault::None).unwrap()["embedded_passages"], 4);
    assert_eq!(hub.record.lock().starts, [0, 0, 100, 200, 300]);
    let requests = hub.record.lock().requests;
    fetch(NAME, Fault::None).unwrap();
    assert_eq!(hub.record.lock().requests, requests);
    fs::write(in_home(&sandbox, "/model.safetensors").unwrap(), "damaged").unwrap();
    assert_eq!(fetch(NAME, Fault::None).unwrap()["embedded_passages"], 0);
}

#[test]
fn a_command_drops_private_vectors_however_much_waits() {
    let sandbox = turned_on(NOTES);
    let size = || fs::metadata(in_home(&sandbox, "/vectors").unwrap()).unwrap().len();
    let before = size();
    sandbox.write("Garage.md", "---\nprivate: true\n---\nThe car needs a new engine.");
    sandbox.write("Long.md", (0..100).map(|part| format!("## {part}\nbread\n")).collect::<String>());
    let mut command = sandbox.isolated(BINARY);
    command.args(["search", "--json", "boat", "--vault"]).arg(&sandbox.root);
    assert_fits(&outcome(command).unwrap(), json!({"waiting_for_vectors": 1}));
    assert!(size() < before);
}

#[test]
fn the_web_view_counts_what_was_found_by_meaning() {
    let sandbox = turned_on(&[("Garage.md", "The car needs a new engine. #chores"), NOTES[2]]);
    let bearer = format!("Bearer {}", sandbox.token(&["add", "reader"]));
    let (_process, site) = sandbox.serve_http(&[]);
    let page = crate::site::body(site.ask("GET /ui/search?query=automobile", &[("authorization", &bearer)], ""));
    assert!(page.contains(r#"chores</span><span class="count">1<"#), "{page}");
}

#[test]
fn moved_notes_keep_their_vectors_beside_private_text() {
    let sandbox = Sandbox::bare(&[("Secret.md", "---\nprivate: true\n---\ncar")]);
    (0..600).for_each(|number| sandbox.write(&format!("old/{number}.md"), "bread"));
    turn_on(&sandbox);
    sandbox.rename("old", "new");
    assert_fits(&embed(&sandbox, &[]).unwrap(), json!({"notes": 600, "embedded_passages": 0}));
}
