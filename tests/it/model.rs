//! After any mix of calls and outside edits, a running server answers as a fresh one does.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::run_size;
use crate::sandbox::{SCHEMA, Sandbox};
use crate::server::{Server, appending, new_note, sorted, text, with};

const WORDS: [&str; 5] = ["apple", "brick", "cloud", "drum", "ember"];
const TOPICS: [&str; 4] = ["mcp", "ai", "coding", "design"];
const FOLDERS: [&str; 4] = ["", "x/", "x/y/", "z/"];

/// Each question, with its answer.
fn answers(server: &mut Server) -> Vec<(String, Value)> {
    let notes = server.all("find_notes_by_tags", json!({"sort": "path"}), "notes");
    let mut answers = vec![("the number of notes".to_owned(), notes.len().into())];
    answers.extend(notes.iter().map(|note| (note["path"].to_string(), note.clone())));
    answers.push(("problems".into(), server.problems()));
    answers.push(("folders".into(), server.ok("vault_status", json!({}))["folders"].take()));
    answers.extend(["list_tags", "get_tag_schema"].map(|tool| (tool.into(), server.ok(tool, json!({})))));
    // Of a note that went by hand, only a running server can know that it had turned private.
    let mut changes = server.all("note_history", json!({"limit": 1000}), "versions");
    changes.retain(|change| change["action"] == "delete" || notes.iter().any(|note| note["id"] == change["id"]));
    answers.push(("history".into(), changes.into()));
    for note in notes.iter().take(50) {
        let links = server.ok("get_links", json!({"id": note["path"]}));
        answers.push((format!("the links of {}", note["path"]), links));
    }
    for query in WORDS {
        for mode in ["ranked", "literal"] {
            let hits = server.found("search_notes", json!({"query": query, "mode": mode, "limit": 1000}));
            answers.push((format!("{mode} {query}"), sorted(hits).into()));
        }
    }
    answers
}

#[track_caller]
pub fn assert_same_as_fresh(running: &mut Server, vault: &Sandbox, after: &str) {
    // With a home of its own, the fresh server cannot inherit a mistake through the cache.
    let mut elsewhere = Sandbox::bare(&[]);
    elsewhere.root.clone_from(&vault.root);
    let fresh = answers(&mut elsewhere.serve());
    for (who, server) in [("running", running), ("restarted", &mut vault.serve())] {
        for (answer, expected) in answers(server).iter().zip(&fresh) {
            assert_eq!(answer, expected, "the {who} server, after {after}");
        }
    }
}

fn pick(random: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[random.usize(..choices.len())]
}

fn any_path(random: &mut Rng) -> String {
    format!("{}{}.md", pick(random, &FOLDERS), pick(random, &WORDS))
}

fn any_text(random: &mut Rng) -> String {
    let [word, link, hashtag] = [(); 3].map(|()| pick(random, &WORDS));
    format!("{word} [[{link}]] #{hashtag}")
}

fn any_call(random: &mut Rng, id: &str) -> (&'static str, Value) {
    let [topic, other] = [(); 2].map(|()| pick(random, &TOPICS));
    let (path, words, title) = (any_path(random), any_text(random), pick(random, &WORDS));
    let schema = |action| json!({"action": action, "dimension": "topics", "values": [topic]});
    match random.u8(..11) {
        0 | 1 => ("create_note", new_note(json!({"title": title, "path": path, "content": words, "topics": topic}))),
        2 => ("update_note", json!({"id": id, "topics": [topic]})),
        3 => ("update_note", json!({"id": id, "title": title})),
        4 => ("update_note", json!({"id": id, "content": words})),
        5 => ("edit_note", appending(id, &words)),
        6 => ("move_note", json!({"id": id, "to": path})),
        7 => ("delete_note", json!({"id": id})),
        8 => ("restore_note", json!({"id": id})),
        9 => ("edit_tag_schema", schema("add")),
        _ => ("edit_tag_schema", with(schema("rename"), &json!({"new_value": other}))),
    }
}

/// Changes the vault as a person would, and says how.
fn any_outside_change(random: &mut Rng, vault: &Sandbox, note: &str) -> String {
    let path = any_path(random);
    let folder = |name| vault.path(name).exists();
    match random.u8(..10) {
        0 if vault.path(note).exists() => {
            vault.remove(note);
            format!("rm {note}")
        }
        1 | 2 if vault.path(note).exists() => {
            vault.write(&path, vault.read(note));
            let moves = note != path && random.bool();
            if moves {
                vault.rename(note, &path);
            }
            format!("{} {note} {path}", if moves { "mv" } else { "cp" })
        }
        3 if folder("x") => {
            if folder("z") {
                std::fs::remove_dir_all(vault.path("z")).unwrap();
            }
            vault.rename("x", "z");
            "rm -r z; mv x z".into()
        }
        4 => {
            let (file, contents) = [
                ("schema.toml", SCHEMA),
                ("schema.toml", "[dimensions.topics]\nmultiple = true\n"),
                ("schema.toml", SCHEMA),
                (".notefoldignore", "y/\n"),
                (".notefoldignore", ""),
            ][random.usize(..5)];
            vault.write(file, contents);
            format!("write {} bytes to {file}", contents.len())
        }
        _ => {
            let heads = [
                "",
                "---\ntopics: [ai]\n---\n",
                "---\nid: shared\n---\n",
                "---\nprivate: true\n---\n",
                "---\na: b: c\n---\n",
                "---\naliases: [drum]\n---\n",
                "<!-- private -->\nember\n<!-- /private -->\n",
            ];
            let file = format!("{}{}\n", pick(random, &heads), any_text(random));
            vault.write(&path, &file);
            format!("write {file:?} to {path}")
        }
    }
}

#[test]
fn a_running_server_answers_as_a_fresh_one() {
    let (seeds, steps) = (run_size(4, 100), 120);
    let (mut accepted, mut tools) = (0, BTreeSet::new());
    for seed in 0..seeds {
        let mut random = Rng::with_seed(seed as u64);
        let vault = Sandbox::new(&[]);
        let mut servers = [vault.serve(), vault.serve()];
        let mut log = format!("seed {seed}:");
        for step in 1..=steps {
            let notes: Vec<_> = vault.files().into_keys().filter(|path| path.ends_with(".md")).collect();
            let note = random.choice(notes).unwrap_or_else(|| any_path(&mut random));
            if random.bool() {
                log += &format!("\n{}", any_outside_change(&mut random, &vault, &note));
            } else {
                let (tool, arguments) = any_call(&mut random, &note);
                let who = usize::from(random.u8(..4) == 0);
                log += &format!("\nserver {who}: {tool} {arguments}");
                let before = vault.files();
                match servers[who].call(tool, arguments) {
                    Ok(_) => {
                        accepted += 1;
                        tools.insert(tool);
                    }
                    Err(error) => {
                        assert_ne!(text(&error["kind"]), "io", "{error} after {log}");
                        assert!(vault.files() == before, "{error} changed files, after {log}");
                    }
                }
            }
            if step % 20 == 0 {
                assert_same_as_fresh(&mut servers[0], &vault, &log);
            }
        }
    }
    assert!(tools.len() >= 6, "only {tools:?} ever worked");
    println!("{seeds} seeds of {steps} steps, with {accepted} accepted writes");
}
