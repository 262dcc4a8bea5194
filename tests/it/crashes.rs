//! Kills at random moments lose no acknowledged write and leave nothing half done.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::json;

use crate::run_size;
use crate::sandbox::{Sandbox, holding};
use crate::server::{Server, appending};

const LINKERS: usize = 6;
const HUB: &str = "---\nid: hub\n---\nThe hub\n";

/// What the vault must hold. Each write raises one number.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct State {
    created: usize,
    lines: usize,
    moves: usize,
    retags: usize,
}

fn body(number: usize) -> String {
    format!("Note {number}\n").repeat(500)
}

fn schema(retags: usize) -> String {
    format!("[dimensions.topic]\nvalues = [\"t{retags}\"]\n")
}

fn linker(number: usize, moves: usize, retags: usize) -> String {
    format!("---\nid: l{number}\ntopic: t{retags}\n---\n[[hub{moves}]]\n")
}

impl State {
    /// The files, without the frontmatter of new notes, which is random.
    fn files(self) -> BTreeMap<String, String> {
        let log = (0..self.lines).map(|n| format!("Line {n}\n")).collect();
        let mut files = BTreeMap::from([
            ("schema.toml".to_owned(), schema(self.retags)),
            ("log.md".to_owned(), log),
            (format!("hub{}.md", self.moves), HUB.to_owned()),
        ]);
        files.extend((0..LINKERS).map(|n| (format!("l{n}.md"), linker(n, self.moves, self.retags))));
        files.extend((0..self.created).map(|n| (format!("new{n}.md"), body(n))));
        files
    }

    /// Makes one write. Returns its tool, the state after it, and whether it was acknowledged.
    fn write(self, server: &mut Server, kind: u8) -> (&'static str, Self, bool) {
        let mut next = self;
        let (tool, arguments) = match kind {
            0 => {
                next.created += 1;
                ("create_note", json!({"title": format!("new{}", self.created), "content": body(self.created)}))
            }
            1 => {
                next.lines += 1;
                ("edit_note", appending("log.md", &format!("Line {}", self.lines)))
            }
            2 => {
                next.moves += 1;
                ("move_note", json!({"id": "hub", "to": format!("hub{}.md", next.moves)}))
            }
            _ => {
                next.retags += 1;
                (
                    "edit_tag_schema",
                    json!({"action": "rename", "dimension": "topic",
                    "values": [format!("t{}", self.retags)], "new_value": format!("t{}", next.retags)}),
                )
            }
        };
        (tool, next, server.try_call(tool, arguments).map(Result::unwrap).is_some())
    }
}

fn on_disk(vault: &Sandbox) -> BTreeMap<String, String> {
    let comparable = |(path, bytes): (String, Vec<u8>)| {
        let file = String::from_utf8(bytes).unwrap();
        let start = file.find("\n---\n").filter(|_| path.starts_with("new")).map_or(0, |at| at + 5);
        (path, file[start..].trim_start().to_owned())
    };
    vault.files().into_iter().filter(|(path, _)| path != "next.md").map(comparable).collect()
}

/// Kills a server amid random writes and checks the vault. Returns the tool that was cut short.
fn crash(random: &mut Rng) -> &'static str {
    let mut state = State::default();
    let vault = Sandbox::bare(&[("next.md", "")]);
    for (path, file) in state.files() {
        vault.write(&path, file);
    }
    let mut server = vault.serve();
    let mut survivor = random.bool().then(|| vault.serve());

    // A write of the same kind shows how long the window for the kill must be.
    let (kind, start) = (random.u8(..4), Instant::now());
    state = state.write(&mut server, kind).1;
    let (delay, kill) = (start.elapsed().mul_f64(2.0 * random.f64()), server.killer());
    let killer = thread::spawn(move || {
        thread::sleep(delay.min(Duration::from_secs(1)));
        kill();
    });
    let (tool, unacknowledged) = loop {
        match state.write(&mut server, kind) {
            (_, next, true) => state = next,
            (tool, next, false) => break (tool, next),
        }
    };
    killer.join().unwrap();
    server.finish();

    let (old, new) = (state.files(), unacknowledged.files());
    for (path, file) in on_disk(&vault).iter().filter(|(path, _)| old.contains_key(*path) || new.contains_key(*path)) {
        let whole = [&old, &new].iter().any(|files| files.get(path) == Some(file));
        assert!(whole, "{tool} tore {path}: {file:?}");
    }

    let edited = random.bool().then(|| format!("l{}.md", random.usize(..LINKERS)));
    if let Some(path) = &edited {
        vault.write(path, vault.read(path) + "By hand\n");
    }
    survivor.get_or_insert_with(|| vault.serve()).append("next.md", "The next write");
    if let Some(path) = &edited {
        assert_eq!(holding(&vault.files(), "By hand"), [path], "after {tool}");
    }
    let rest = |mut files: BTreeMap<String, String>| {
        files.retain(|path, _| Some(path) != edited.as_ref());
        files
    };
    let found = rest(on_disk(&vault));
    assert!(found == rest(old) || found == rest(new), "{tool} after {state:?} is half done: {found:#?}");
    tool
}

#[test]
fn kills_lose_nothing() {
    let kills = run_size(60, 1000);
    let mut random = Rng::with_seed(4);
    let mut interrupted = BTreeMap::<_, usize>::new();
    for _ in 0..kills {
        *interrupted.entry(crash(&mut random)).or_default() += 1;
    }
    println!("{kills} kills, during {interrupted:?}");
}
