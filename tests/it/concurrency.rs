//! Several servers, and an editor that takes no lock, on one vault.

use std::collections::HashSet;
use std::thread;

use serde_json::json;

use crate::sandbox::Sandbox;
use crate::server::{Server, column, new_note, sorted};

/// Runs `work` in `count` threads, each with its number and a server of its own.
fn in_parallel<T: Send>(vault: &Sandbox, count: usize, work: impl Fn(usize, Server) -> T + Sync) -> Vec<T> {
    let servers: Vec<_> = (0..count).map(|_| vault.serve()).collect();
    thread::scope(|scope| {
        let work = &work;
        let start = |(number, server)| scope.spawn(move || work(number, server));
        let threads: Vec<_> = servers.into_iter().enumerate().map(start).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn four_servers_create_fifty_notes_each() {
    let vault = Sandbox::bare(&[]);
    let created = in_parallel(&vault, 4, |who, mut server| {
        let create = |n| {
            let arguments = json!({"title": format!("Note {n}"), "content": format!("{who} {n}")});
            server.ok("create_note", new_note(arguments))
        };
        (0..50).map(create).collect::<Vec<_>>()
    });
    let notes = vault.serve().all("find_notes_by_tags", json!({}), "notes");
    assert_eq!((notes.len(), vault.files().len()), (200, 201));
    for key in ["id", "path", "content"] {
        assert_eq!(sorted(column(&notes, key)), sorted(column(&created.concat(), key)));
    }
}

#[test]
fn two_servers_append_to_one_note() {
    let vault = Sandbox::new(&[("a.md", "")]);
    in_parallel(&vault, 2, |who, mut server| {
        for line in 0..200 {
            server.append("a.md", &format!("{who} {line}"));
        }
    });
    let file = vault.read("a.md");
    assert_eq!((file.lines().count(), file.lines().collect::<HashSet<_>>().len()), (400, 400));
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod editor {
    use std::io::Write;
    use std::sync::mpsc;
    use std::time::Duration;

    use super::*;
    use crate::run_size;
    use crate::sandbox::Files;
    use crate::server::{appending, assert_fits};

    const NOTES: [&str; 3] = ["a.md", "b.md", "c.md"];

    /// Adds a line by appending (0), by saving in place (1) or by saving and renaming (2).
    fn save(vault: &Sandbox, path: &str, line: &str, way: u8) {
        let line = format!("{line}\n");
        match way {
            0 => {
                let file = std::fs::File::options().append(true).open(vault.path(path));
                file.unwrap().write_all(line.as_bytes()).unwrap();
            }
            1 => vault.write(path, vault.read(path) + &line),
            _ => {
                vault.write(".editor", vault.read(path) + &line);
                vault.rename(".editor", path);
            }
        }
    }

    fn lines(files: &Files) -> HashSet<&str> {
        files.values().flat_map(|bytes| str::from_utf8(bytes).unwrap().lines()).collect()
    }

    /// Races four servers against an editor that has `ways` ways to save, and checks that no line is
    /// lost. Returns the number of saves, and the notes of those that reached only history.
    fn race(vault: &Sandbox, ways: u8) -> (usize, Vec<&'static str>) {
        let writes = run_size(300, 10_000);
        for path in NOTES {
            vault.write(path, "Start\n");
        }
        let (tick, ticks) = mpsc::channel();
        let (appends, saves) = thread::scope(|scope| {
            let editor = scope.spawn(|| {
                let mut random = fastrand::Rng::with_seed(7);
                let edit = |(number, ())| {
                    // Without the jitter, saves would keep to one phase of the servers' writes.
                    thread::sleep(Duration::from_micros(random.u64(..2000)));
                    let (path, line) = (NOTES[random.usize(..3)], format!("editor {number}"));
                    save(vault, path, &line, random.u8(..ways));
                    (path, line)
                };
                ticks.into_iter().enumerate().map(edit).collect::<Vec<_>>()
            });
            let appends = in_parallel(vault, 4, move |who, mut server| {
                let append = |number: usize| {
                    let line = format!("server {who} {number}");
                    tick.send(()).unwrap();
                    let reply = server.call("edit_note", appending(NOTES[number % 3], &line));
                    let reply = reply.inspect_err(|error| assert_eq!(error["kind"], "conflict", "{error}"));
                    reply.is_ok().then_some(line)
                };
                (0..writes / 4).filter_map(append).collect::<Vec<_>>()
            });
            (appends.concat(), editor.join().unwrap())
        });

        let (notes, history) = (vault.files(), vault.history());
        assert!(notes.keys().eq(NOTES), "{:?}", notes.keys());
        assert!(appends.len() > writes / 2, "only {} appends went through", appends.len());
        let (in_notes, in_history) = (lines(&notes), lines(&history));
        for line in appends.iter().chain(saves.iter().map(|(_, line)| line)) {
            assert!(in_notes.contains(line.as_str()) || in_history.contains(line.as_str()), "{line} is lost");
        }
        let displaced = saves.iter().filter(|(_, line)| !in_notes.contains(line.as_str()));
        let displaced: Vec<_> = displaced.map(|(path, _)| *path).collect();
        println!(
            "{} of {writes} appends acknowledged; {} of {} saves ({ways} ways) only in history; none lost",
            appends.len(),
            displaced.len(),
            saves.len(),
        );
        (saves.len(), displaced)
    }

    #[test]
    fn no_line_is_lost_however_an_editor_saves() {
        race(&Sandbox::bare(&[]), 3);
    }

    #[test]
    fn appended_lines_stay_in_the_note_or_are_reported() {
        let vault = Sandbox::bare(&[]);
        let (saves, displaced) = race(&vault, 1);
        assert!(displaced.len() * 100 <= saves, "{} of {saves}", displaced.len());
        let problems = vault.serve().problems();
        for path in displaced {
            assert_fits(&problems, json!({"any": {"path": path, "message": "~history"}}));
        }
    }
}
