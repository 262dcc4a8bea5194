//! A save that finished before a call began is in that call's answer.

use serde_json::json;

use crate::model::assert_same_as_fresh;
use crate::run_size;
use crate::sandbox::Sandbox;

/// The flags for each way of noticing changes.
const WATCHERS: [&[&str]; 2] = [&[], &["--poll"]];

#[test]
fn every_save_is_in_the_next_answer() {
    let saves = run_size(1000, 10_000);
    for flags in WATCHERS {
        let vault = Sandbox::bare(&[("in/a.md", "")]);
        let mut server = vault.serve_with(flags);
        let id = server.note("in/a.md")["id"].take();
        for save in 0..saves {
            // All saves have one size, and many share a clock tick.
            let word = format!("w{save:05}");
            let file = format!("{word} #{word} [[{word}]]");
            match save % 3 {
                0 => vault.write("in/a.md", &file),
                1 => {
                    vault.write("in/a.md.tmp", &file);
                    vault.rename("in/a.md.tmp", "in/a.md");
                }
                _ => {
                    vault.rename("in/a.md", "in/a.md~");
                    vault.write("in/a.md", &file);
                    vault.remove("in/a.md~");
                }
            }
            let query = match save % 5 {
                0 => json!(["read_note", {"id": id}, {"content": file}]),
                1 => json!(["find_notes_by_tags", {}, {"notes": [{"id": id, "content": file}]}]),
                2 => json!(["list_tags", {}, {"hashtags": {word: 1}}]),
                3 => json!(["get_links", {"id": id}, {"outgoing": [{"target": word}]}]),
                _ => {
                    json!(["search_notes", {"query": word}, {"notes": [{"snippet": format!("~{word}")}]}])
                }
            };
            server.check(json!([query]));
        }
    }
    println!("{saves} saves with each watcher, and no stale answer");
}

#[test]
fn a_save_with_the_same_size_and_time_is_seen() {
    for flags in WATCHERS {
        let vault = Sandbox::bare(&[]);
        let mut server = vault.serve_with(flags);
        let tick = std::time::SystemTime::now();
        for content in ["one", "two", "six"] {
            vault.write("a.md", content);
            let file = std::fs::File::options().write(true).open(vault.path("a.md"));
            file.unwrap().set_modified(tick).unwrap();
            server.check(json!([["find_notes_by_tags", {}, {"notes": [{"content": content}]}]]));
        }
    }
}

#[test]
fn new_and_moved_folders_are_seen() {
    for flags in WATCHERS {
        let vault = Sandbox::bare(&[]);
        let mut server = vault.serve_with(flags);
        for _ in 0..25 {
            assert!(server.paths().is_empty());
            vault.write("a/b/c/n.md", "One");
            assert_eq!(server.paths(), ["a/b/c/n.md"]);
            vault.rename("a", "b");
            for content in ["Two", "Three"] {
                vault.write("b/b/c/n.md", content);
                server.check(
                    json!([["find_notes_by_tags", {}, {"notes": [{"path": "b/b/c/n.md", "content": content}]}]]),
                );
            }
            std::fs::remove_dir_all(vault.path("b")).unwrap();
        }
    }
}

#[test]
fn a_checkout_gives_the_answers_of_a_fresh_start() {
    let count = run_size(400, 20_000);
    let vault = Sandbox::new(&[]);
    vault.git("init -q");
    for (branch, category, shift) in [("one", "work", 0), ("two", "personal", count / 4)] {
        vault.git(&format!("checkout -q --orphan {branch}"));
        vault.git("rm -rfq --ignore-unmatch -- *.md");
        for n in shift..count + shift {
            let file = format!("---\ncategory: {category}\n---\napple [[n{}]]\n", n + 1);
            vault.write(&format!("f{}/n{n}.md", n / 50), file);
        }
        vault.git("add .");
        vault.git("commit -qm notes");
    }
    let mut server = vault.serve();
    server.check(json!([["search_notes", {"query": "apple"}, {"total": count}]]));
    vault.git("checkout -q one");
    server.check(json!([["list_tags", {}, {"category": {"work": count, "personal": null}}]]));
    assert_same_as_fresh(&mut server, &vault, "the checkout");
    println!("a checkout of {count} notes");
}

#[cfg(target_os = "linux")]
#[test]
fn a_save_that_overflows_the_event_queue_is_seen() {
    use rustix::process::{Pid, Signal, kill_process};
    use std::io::Write;

    let vault = Sandbox::bare(&[("a.md", ""), ("b.md", ""), ("c.md", "Old")]);
    let mut server = vault.serve();
    server.check(json!([["vault_status", {}, {"watcher": "events"}]]));
    let capacity = std::fs::read_to_string("/proc/sys/fs/inotify/max_queued_events");
    let capacity = capacity.map_or(16_384, |text| text.trim().parse().unwrap());
    let pid = Pid::from_raw(server.pid().cast_signed()).unwrap();
    kill_process(pid, Signal::STOP).unwrap();
    // The kernel merges equal neighbours, so two files take turns.
    let mut files = ["a.md", "b.md"].map(|path| std::fs::File::create(vault.path(path)).unwrap());
    for event in 0..capacity + 1000_usize {
        files[event % 2].write_all(b"\n").unwrap();
    }
    vault.write("c.md", "New");
    kill_process(pid, Signal::CONT).unwrap();
    server.check(json!([["find_notes_by_tags", {}, {"notes": {"any": {"content": "New"}}}]]));
}

#[cfg(target_os = "linux")]
#[test]
fn an_idle_server_comes_to_rest() {
    let vault = Sandbox::bare(&[("a.md", "Text")]);
    let mut server = vault.serve();
    server.append("a.md", "More");
    server.ok("search_notes", json!({"query": "text"}));
    let user_and_system_time = || {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", server.pid())).unwrap();
        let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
        fields.skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum::<u64>()
    };
    let rests = (0..20).any(|_| {
        let before = user_and_system_time();
        std::thread::sleep(std::time::Duration::from_secs(1));
        user_and_system_time() == before
    });
    assert!(rests);
}
