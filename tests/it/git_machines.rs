//! Three clones, each with a server, make seeded edits and sync in a random order.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::clones::{clones, notefold, sync, try_git};
use crate::run_size;
use crate::sandbox::Sandbox;
use crate::server::{Server, list, text};

const NOTES: usize = 40;
/// Each machine changes only its own, so that no two of these changes really clash.
const DIMENSIONS: [&str; 3] = ["first", "second", "third"];

#[derive(Default)]
struct Ledger {
    /// By note: the last value of each dimension, the labels, the appended lines, and the places it was moved to.
    values: BTreeMap<(String, &'static str), String>,
    labels: BTreeMap<(String, String), bool>,
    lines: Vec<(String, String)>,
    places: BTreeMap<String, String>,
    deleted: BTreeSet<String>,
    /// Notes of which a sync said that one side had moved or deleted them.
    displaced: BTreeSet<String>,
    clashes: usize,
    plain_clashes: usize,
}

impl Ledger {
    fn edit(&mut self, server: &mut Server, machine: usize, round: usize, kinds: usize, random: &mut fastrand::Rng) {
        let (id, mark) = (format!("n{}", random.usize(..NOTES)), format!("m{round}x"));
        let Ok(note) = server.call("read_note", json!({"id": id})) else {
            return self.edit(server, machine, round, kinds, random);
        };
        match random.usize(..kinds) {
            0..8 => {
                server.ok("update_note", json!({"id": id, DIMENSIONS[machine]: mark}));
                self.values.insert((id, DIMENSIONS[machine]), mark);
            }
            8..16 => {
                let mut labels: Vec<String> =
                    note["tags"]["labels"].as_array().into_iter().flatten().map(|l| text(l).into()).collect();
                let change = match labels.len() {
                    some if some > 0 && random.bool() => (labels.remove(random.usize(..some)), false),
                    _ => (labels.push_mut(mark).clone(), true),
                };
                server.ok("update_note", json!({"id": id, "labels": labels}));
                self.labels.insert((id, change.0), change.1);
            }
            16..26 => {
                server.append(&id, &mark);
                self.lines.push((id, mark));
            }
            26..31 => {
                let to = format!("folder{}/{id} {mark}.md", random.usize(..3));
                server.ok("move_note", json!({"id": id, "to": to}));
                self.places.insert(id, to);
            }
            _ => {
                server.ok("delete_note", json!({"id": id}));
                self.deleted.insert(id);
            }
        }
    }

    /// Syncs, and settles each clash as a person might who wants to keep everything.
    fn sync(&mut self, vault: &Sandbox) {
        let outcome = notefold(vault, "sync");
        let merged = if outcome.is_ok() { ["HEAD^1", "HEAD^2"] } else { ["HEAD", "MERGE_HEAD"] };
        if outcome.as_ref().map_or(true, |said| said.contains("pulled") && said.contains("pushed")) {
            let plain = ["-c", "merge.directoryRenames=false", "merge-tree", "--name-only", "--no-messages"];
            let files = String::from_utf8(try_git(vault, plain.iter().chain(&merged)).stdout).unwrap();
            self.plain_clashes += files.lines().skip(1).map(id_in).collect::<BTreeSet<_>>().len();
        }
        let Err(complaint) = outcome else { return };
        let clashes: Vec<(&str, &str)> =
            complaint.lines().filter_map(|line| line.strip_prefix("  ")?.split_once(": ")).collect();
        assert!(!clashes.is_empty(), "{complaint}");
        self.clashes += clashes.iter().map(|(path, _)| id_in(path)).collect::<BTreeSet<_>>().len();
        let mut kept = BTreeSet::new();
        for (path, advice) in clashes {
            self.displaced.extend(advice.contains("moved or deleted").then(|| id_in(path)));
            let Ok(text) = std::fs::read_to_string(vault.path(path)) else { continue };
            assert!(!text[..text.rfind("\n---\n").unwrap()].contains("<<<<<<<"), "the frontmatter clashes: {text}");
            if kept.insert(id_in(path)) {
                vault.write(
                    path,
                    text.split_inclusive('\n').filter(|line| !line.starts_with(['<', '=', '>'])).collect::<String>(),
                );
            } else {
                vault.remove(path);
            }
        }
        sync(vault);
    }

    fn check(&self, server: &mut Server) {
        let notes = server.all("find_notes_by_tags", json!({}), "notes");
        let notes: BTreeMap<&str, &Value> = notes.iter().map(|note| (text(&note["id"]), note)).collect();
        for id in (0..NOTES).map(|number| format!("n{number}")) {
            let is_gone = !notes.contains_key(id.as_str());
            assert!(is_gone == self.deleted.contains(&id) || !is_gone && self.displaced.contains(&id), "{id}");
        }
        // A deletion takes earlier edits with it, even if a clash then keeps another machine's copy.
        let expect = |id: &str, holds: &dyn Fn(&Value) -> bool, what: &str| {
            assert!(self.deleted.contains(id) || holds(notes[id]), "{what} in {}", notes[id]);
        };
        for ((id, dimension), value) in &self.values {
            expect(id, &|note| note["tags"][dimension] == *value, value);
        }
        for ((id, label), is_there) in &self.labels {
            expect(id, &|note| list(&note["tags"]["labels"]).contains(&json!(label)) == *is_there, label);
        }
        for (id, line) in &self.lines {
            expect(id, &|note| text(&note["content"]).contains(line), line);
        }
        for (id, place) in self.places.iter().filter(|(id, _)| !self.displaced.contains(*id)) {
            expect(id, &|note| note["path"] == *place, place);
        }
    }
}

fn id_in(path: &str) -> String {
    path.rsplit('/').next().unwrap().split([' ', '.']).next().unwrap().into()
}

/// `kinds` is 8 for changes to a machine's own dimension, 16 with labels too, and 32 for every kind of edit.
fn run(seed: u64, edits: usize, kinds: usize) -> Ledger {
    let mut random = fastrand::Rng::with_seed(seed);
    let schema =
        DIMENSIONS.map(|name| format!("[dimensions.{name}]\n")).concat() + "[dimensions.labels]\nmultiple = true\n";
    let mut files = vec![("schema.toml".to_owned(), schema)];
    for number in 0..NOTES {
        let body: String = (0..8).map(|_| format!("{:x}\n", random.u128(..))).collect();
        let keys = "first: a\nsecond: a\nthird: a\nlabels: [a]\nupdated: 2020-01-01T00:00:00Z";
        files.push((format!("n{number}.md"), format!("---\nid: n{number}\n{keys}\n---\n\n{body}")));
    }
    let (_remote, vaults) = clones::<3>(&files.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>());
    let mut servers =
        [vaults[0].serve_with(&["--git-commit"]), vaults[1].serve_with(&["--git-commit"]), vaults[2].serve()];
    let mut ledger = Ledger::default();
    for round in 0..edits {
        let machine = random.usize(..3);
        ledger.edit(&mut servers[machine], machine, round, kinds, &mut random);
        if random.usize(..6) == 0 {
            ledger.sync(&vaults[random.usize(..3)]);
        }
    }
    vaults.iter().chain(&vaults).for_each(|vault| ledger.sync(vault));
    for (vault, server) in vaults.iter().zip(&mut servers) {
        assert!(vault.files() == vaults[0].files(), "seed {seed}: the clones differ");
        ledger.check(server);
        server.finish();
        assert_eq!(
            (vault.git("rev-parse HEAD"), vault.git("status --porcelain")),
            (vaults[0].git("rev-parse HEAD"), "".into())
        );
    }
    println!(
        "seed {seed}, {edits} edits of {kinds} kinds: {} clashes, {} with plain git",
        ledger.clashes, ledger.plain_clashes
    );
    ledger
}

#[test]
fn every_edit_arrives_or_is_reported() {
    for seed in 0..run_size(1, 5) {
        run(seed as u64, run_size(100, 300), 32);
    }
}

#[test]
fn changes_to_different_dimensions_and_to_lists_never_clash() {
    for kinds in [16, 8].into_iter().take(run_size(1, 2)) {
        assert_eq!(run(0, run_size(60, 300), kinds).clashes, 0);
    }
}
