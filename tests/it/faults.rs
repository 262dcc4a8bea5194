//! Writes under `strace`: the order of their syncs, and a failure at each file operation in turn.
//!
//! `strace` attaches to a server that is already up, which takes root or a `ptrace_scope` of 0.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::run_size;
use crate::sandbox::Sandbox;
use crate::server::{Server, appending, new_note};

/// `close` is left out: the standard library does not report its errors.
const TRACED: &str = "trace=%file,read,pread64,write,writev,pwrite64,fstat,getdents64,flock,fsync,fdatasync,\
                      syncfs,fchmod,fchown,ftruncate,copy_file_range";
const ERRORS: [&str; 3] = ["ENOSPC", "EACCES", "EIO"];

/// The writes to one note come first.
fn writes() -> [(&'static str, Value); 6] {
    [
        ("create_note", new_note(json!({}))),
        ("update_note", json!({"id": "a", "priority": "maybe"})),
        ("edit_note", appending("a", "More")),
        ("delete_note", json!({"id": "a"})),
        ("move_note", json!({"id": "a", "to": "in/c.md"})),
        ("edit_tag_schema", json!({"action": "rename", "dimension": "topics", "values": ["ai"], "new_value": "ml"})),
    ]
}

/// A server that has already written once, so that `.notefold` is there.
struct Trial {
    server: Server,
    vault: Sandbox,
}

/// One line of a trace.
struct Syscall {
    thread: u32,
    name: String,
    line: String,
}

impl Syscall {
    fn is_in_vault(&self) -> bool {
        self.line.contains("/vault")
    }

    fn is_sync(&self) -> bool {
        self.name.contains("sync")
    }
}

impl Trial {
    fn new() -> Self {
        let vault = Sandbox::new(&[
            ("a.md", "---\nid: a\npriority: soon\ntopics: [ai]\n---\nText\n"),
            ("b.md", "---\nid: b\ntopics: [ai]\n---\n[A](a.md)\n"),
            ("next.md", ""),
        ]);
        let mut server = vault.serve();
        server.append("next.md", "First");
        server.paths();
        server.patience = Duration::from_secs(10);
        Self { server, vault }
    }

    /// The server's threads, oldest first.
    fn threads(&self) -> Vec<u32> {
        let tasks = fs::read_dir(format!("/proc/{}/task", self.server.pid())).unwrap();
        let ids = tasks.map(|task| task.unwrap().file_name().to_str().unwrap().parse().unwrap());
        ids.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The user's files, without the lines that differ from run to run.
    fn state(&self) -> BTreeMap<String, String> {
        let steady = |bytes: &[u8]| {
            let varies = |line: &&str| ["id:", "created:", "updated:"].iter().any(|key| line.starts_with(key));
            str::from_utf8(bytes).unwrap().split_inclusive('\n').filter(|line| !varies(line)).collect()
        };
        let files = self.vault.files().into_iter().filter(|(path, _)| path != "next.md");
        files.map(|(path, bytes)| (path, steady(&bytes))).collect()
    }

    /// Runs `work` while `thread`, or else every thread, is traced.
    fn trace<T>(
        &mut self,
        thread: Option<u32>,
        options: &[&str],
        work: impl FnOnce(&mut Server) -> T,
    ) -> (T, Vec<Syscall>) {
        let output = self.vault.home.join("trace");
        let target = thread.unwrap_or(self.server.pid());
        let mut command = self.vault.isolated("strace");
        command.args(["-y", "-e", TRACED, "-p", &target.to_string()]).args(options);
        command.args(thread.is_none().then_some("-f")).arg("-o").arg(&output);
        let mut strace = command.stderr(Stdio::piped()).spawn().expect("strace is installed");
        let mut messages = BufReader::new(strace.stderr.take().unwrap()).lines();
        let first = messages.next().unwrap().unwrap();
        assert!(first.contains("attached"), "{first}");

        let result = work(&mut self.server);
        kill_process(Pid::from_child(&strace), Signal::TERM).unwrap();
        strace.wait().unwrap();
        (result, parse(&fs::read_to_string(output).unwrap(), target))
    }
}

/// Joins the calls that other threads interrupted, and keeps each where it began.
fn parse(trace: &str, only_thread: u32) -> Vec<Syscall> {
    let mut calls: Vec<Syscall> = Vec::new();
    for line in trace.lines() {
        let numbered = line.split_once(' ').and_then(|(id, rest)| Some((id.parse().ok()?, rest.trim_start())));
        let (thread, line) = numbered.unwrap_or((only_thread, line));
        if line.starts_with("<...") {
            if let Some(begun) = calls.iter_mut().rfind(|call| call.thread == thread) {
                begun.line += line;
            }
        } else if let Some((name, _)) = line.split_once('(') {
            calls.push(Syscall { thread, name: name.into(), line: line.into() });
        }
    }
    calls
}

#[test]
fn a_write_syncs_at_most_three_times_before_its_reply() {
    for (tool, arguments) in writes().into_iter().take(4) {
        let (_, calls) = Trial::new().trace(None, &["-s", "200"], |server| {
            server.ok(tool, arguments);
            // The trace goes on to the next reply, so that a late sync would be in it.
            server.paths();
        });
        let trace = calls.iter().map(|call| call.line.as_str()).collect::<Vec<_>>().join("\n");
        let is_reply = |call: &Syscall| call.name.starts_with("write") && call.line.contains(r#"\"result\""#);
        let reply = calls.iter().position(is_reply).expect(&trace);
        let syncs: Vec<_> = (0..calls.len()).filter(|&at| calls[at].is_sync() && calls[at].is_in_vault()).collect();
        assert!((1..=3).contains(&syncs.len()) && syncs.iter().all(|&at| at < reply), "{tool}\n{trace}");

        let is_swap = |call: &Syscall| {
            ["rename", "link", "unlink"].iter().any(|name| call.name.starts_with(name))
                && ["a.md\"", "New.md\""].iter().any(|name| {
                    call.line.contains(&format!("/vault/{name}")) || call.line.contains(&format!("/vault>, \"{name}"))
                })
        };
        let swap = calls.iter().position(is_swap).expect(&trace);
        let folder_after = syncs.iter().any(|&at| at > swap && calls[at].line.contains("/vault>"));
        assert!(folder_after, "{tool} does not sync the folder after the swap\n{trace}");
        assert!(tool == "delete_note" || syncs[0] < swap, "{tool} swaps in a file that is not synced\n{trace}");
        println!("{tool}: {} syncs before the reply", syncs.len());
    }
}

/// Fails the `count`th call of `name` with `error`, and checks the outcome against the state `new`
/// that success gives. Returns whether the failure hit the vault.
fn inject(
    (tool, arguments): &(&str, Value),
    (rank, name, count): &(Option<usize>, String, usize),
    error: &str,
    new: &BTreeMap<String, String>,
) -> bool {
    let mut trial = Trial::new();
    let old = trial.state();
    let thread = rank.and_then(|rank| trial.threads().get(rank).copied());
    let option = format!("inject={name}:error={error}:when={count}");
    let (reply, calls) = trial.trace(thread, &["-e", &option], |server| server.try_call(tool, arguments.clone()));
    let failed: Vec<_> = calls.iter().filter(|call| call.line.contains("(INJECTED)")).collect();
    let lines: Vec<_> = failed.iter().map(|call| &call.line).collect();
    let context = format!("{tool} with {lines:?} gave {reply:?}");

    for (path, file) in trial.state().iter().filter(|(path, _)| old.contains_key(*path) || new.contains_key(*path)) {
        assert!(old.get(path) == Some(file) || new.get(path) == Some(file), "{path} is torn: {context}");
    }
    // strace counts by thread, so several can fail at once. A note that is denied twice running counts as unreadable
    // for good: it has no id or links to go by, and a change goes on without it.
    if error == "EACCES" && failed.len() > 1 {
        return true;
    }
    // A failure in the server's own pipes can cost the reply, and says nothing about the write path.
    let only_files = failed.iter().all(|call| call.is_in_vault());
    if only_files {
        if let Err(refusal) = reply.as_ref().expect(&context) {
            let clear = ["io", "forbidden", "unreadable"].iter().any(|kind| refusal["kind"] == *kind);
            assert!(clear && refusal["message"].is_string(), "{context}");
        }
    } else {
        trial.server = trial.vault.serve();
    }
    trial.server.append("next.md", "The next write");
    let state = trial.state();
    let acknowledged = matches!(reply, Some(Ok(_)));
    assert!(state == *new || (state == old && !acknowledged), "{context}, and left {state:#?}");
    only_files && !failed.is_empty()
}

#[test]
fn a_failure_at_any_step_leaves_the_notes_old_or_new() {
    let errors_per_step = run_size(1, ERRORS.len());
    for write in writes() {
        let mut trial = Trial::new();
        let (old, threads) = (trial.state(), trial.threads());
        let (_, calls) = trial.trace(None, &[], |server| server.ok(write.0, write.1.clone()));
        let new = trial.state();
        assert_ne!(old, new);

        // strace counts each call by thread. Other threads read and write pipes, so those two calls
        // fail only in the thread, known by its rank in age, that made them on the vault.
        let (mut counts, mut steps) = (HashMap::<_, usize>::new(), BTreeSet::new());
        for call in &calls {
            let count = counts.entry((call.thread, &call.name)).or_default();
            *count += 1;
            if call.is_in_vault() {
                let rank = threads.iter().position(|&thread| thread == call.thread);
                let shared = ["read", "write"].contains(&call.name.as_str());
                steps.insert((rank.filter(|_| shared), call.name.clone(), *count));
            }
        }
        let mut hits = 0;
        for (number, step) in steps.iter().enumerate() {
            for turn in 0..errors_per_step {
                hits += usize::from(inject(&write, step, ERRORS[(number + turn) % ERRORS.len()], &new));
            }
        }
        let tried = steps.len() * errors_per_step;
        println!("{}: {} file operations, {hits} of {tried} failures hit the vault", write.0, steps.len());
        assert!(hits * 2 > tried, "most failures missed the write");
    }
}
