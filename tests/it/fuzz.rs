//! Seeded mutation fuzzing of the parsers: no panic, no hang, and no change that breaks its own promise.
//!
//! Failures print the seed. The long run takes ten minutes.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use jiff::tz::TimeZone;
use notefold::note::{Audience, BodyEdit, Change, Moment, Note, Setting, Tags};
use notefold::path::{VaultPath, file_stem_for, is_portable};
use notefold::schema::{self, Schema};
use notefold::search::Query;
use serde_json::json;

use crate::run_size;
use crate::sandbox::{SCHEMA, Sandbox};

const SEEDS: [&str; 7] = [
    "---\nid: a\ntitle: 'T'\npriority: soon # c\ntopics:\n  - mcp\nupdated: 2025-04-01 09:30\n---\n\n# T\n\n[[a#b|c]] #tag\n\n## Log\nx\n",
    "---\ntags: {category: work, topics: [mcp, \"ai\"]}\nup: \"[[b]]\"\nk: &a [1, 2]\nl: *a\nt: |\n  [x](y.md)\n...\nA\n===\n",
    "[A](<my note.md> \"t\") ![![i](i.png)](a\\(b.md#h) [r][] [^1]\n\n[r]: ../r.md\n[u]: u.md\n\n| a |\n|-|\n| [[t\\|x]] |\n",
    "a\r\n<!-- private -->\r\nsecret\r\n<!-- /private -->\r\n## Log\r\nb <!--private-->c",
    "April 1st, 2025 at 9:30 PM",
    "2025-04-01T09:30:00.120+01:00",
    SCHEMA,
];
const PIECES: [&str; 52] = [
    "\n",
    "\r\n",
    "\r",
    "\t",
    " ",
    "  ",
    "---\n",
    "...\n",
    ": ",
    ":",
    "- ",
    "? ",
    "[",
    "]",
    "[[",
    "]]",
    "](",
    ")",
    "{",
    "}",
    ",",
    "\"",
    "'",
    "\\",
    "|",
    ">",
    "#",
    "## ",
    "&a ",
    "*a",
    "!!str ",
    "%",
    "<",
    "`",
    "```\n",
    "=",
    "!",
    "é",
    "語",
    "🌱",
    "\u{feff}",
    "\u{85}",
    "\0",
    "../",
    "priority: ",
    "topics:",
    "tags:\n  ",
    "updated:",
    "private: true\n",
    "<!-- private -->",
    "<!-- /private -->",
    "9",
];

fn mutated(random: &mut Rng, seeds: &[&str]) -> Vec<u8> {
    let mut bytes = seeds[random.usize(..seeds.len())].as_bytes().to_vec();
    for _ in 0..random.usize(1..8) {
        let start = random.usize(..=bytes.len());
        let span = start..(start + random.usize(..12)).min(bytes.len());
        match random.u8(..40) {
            0 => bytes.insert(start, random.u8(..)),
            1 => drop(bytes.splice(start..start, bytes[span].repeat(random.usize(..300)))),
            2..12 => drop(bytes.drain(span)),
            12..16 => drop(bytes.splice(span, SEEDS[random.usize(..4)].bytes().skip(random.usize(..80)).take(30))),
            _ => drop(bytes.splice(start..start, PIECES[random.usize(..PIECES.len())].bytes())),
        }
    }
    bytes
}

fn exercise(seed: u64) {
    let random = &mut Rng::with_seed(seed);
    let (bytes, schema, zone) = (mutated(random, &SEEDS), Schema::built_in(), &TimeZone::UTC);
    let text = String::from_utf8_lossy(&bytes).into_owned();
    let _ = (Schema::from_bytes(&bytes), Moment::parse(&text, zone), VaultPath::parse(&text), Query::parse(&text));
    schema::with_values(&text, "topics", &["ai".into()], &["x".into(), "y".into()]);
    assert!(is_portable(&format!("{}.md", file_stem_for(&text))));

    let note = Note::parse(bytes, if random.bool() { Audience::Client } else { Audience::Owner });
    let _ = (note.meta.all_problems(schema, true, zone), note.meta.properties(schema), note.meta.aliases());
    note.heading_above(note.text().floor_char_boundary(random.usize(..=note.text().len())));
    if note.meta.hidden {
        return;
    }
    let _ = note.relinked(note.meta.links.iter().map(|link| link.pointed_to("new (1)")).collect());
    let new = String::from_utf8_lossy(&mutated(random, &["x", "a\nb"])).into_owned();
    let edit = [BodyEdit::Append, BodyEdit::Prepend, BodyEdit::Overwrite, BodyEdit::Replace("x")][random.usize(..4)];
    let section = note.section(["Log", "T > Log", &new][random.usize(..3)]).ok();
    let body = note.body_splices(edit, &new, section.as_ref()).ok().filter(|_| random.bool()).unwrap_or_default();
    let mut settings = vec![
        Setting::Tags(2, vec!["active".into()]),
        Setting::Tags(3, ["ai", "design"][..random.usize(..3)].iter().map(|&topic| topic.into()).collect()),
        Setting::Key(
            ["title", "k", "t"][random.usize(..3)].into(),
            [json!(new), json!(null), json!([1, new])][random.usize(..3)].clone(),
        ),
    ];
    settings.retain(|_| random.bool());
    let sets_priority = matches!(settings.first(), Some(Setting::Tags(2, _)));
    if let Ok(Some((changed, _))) =
        note.changed(Change { settings, body, schema, id: "x", now: jiff::Timestamp::UNIX_EPOCH, zone })
    {
        assert!(!sets_priority || Tags::read(&changed.meta, schema).of(2).eq(["active"]));
        assert_eq!(changed.meta.hidden_blocks, note.meta.hidden_blocks);
    }
}

#[test]
fn the_parsers_take_anything() {
    let (started, duration) = (Instant::now(), Duration::from_secs(run_size(0, 600) as u64));
    let (sender, receiver) = mpsc::sync_channel(0);
    std::thread::spawn(move || (0..).try_for_each(|seed| sender.send(seed).map(|()| exercise(seed))));
    let mut last = 0;
    while last < 10_000 || started.elapsed() < duration {
        last =
            receiver.recv_timeout(Duration::from_secs(60)).unwrap_or_else(|_| panic!("seed {last} panicked or hangs"));
    }
    println!("{last} inputs");
}

#[test]
fn no_argument_breaks_a_call() {
    let sandbox = Sandbox::new(&[("a.md", SEEDS[0]), ("b.md", SEEDS[1]), ("c.md", SEEDS[2])]);
    let mut server = sandbox.serve();
    let random = &mut Rng::with_seed(3);
    for _ in 0..run_size(200, 20_000) {
        let typed = mutated(random, &["updated <= 2025-04-01", "tags.topics ~ 'm'", "k exists", "T > Log @9", "a.md"]);
        let typed = String::from_utf8_lossy(&typed);
        for (tool, arguments) in [
            ("find_notes_by_tags", json!({"where": [typed]})),
            ("find_notes_by_tags", json!({"topics": typed, "folder": typed, "cursor": typed})),
            ("search_notes", json!({"query": typed, "mode": if random.bool() { "ranked" } else { "literal" }})),
            ("read_note", json!({"id": "a", "section": typed})),
            ("move_note", json!({"id": "b.md", "to": typed, "dry_run": true})),
            ("get_links", json!({"id": typed})),
        ] {
            if let Err(error) = server.call(tool, arguments.clone()) {
                assert_ne!(error["kind"], "io", "{tool} {arguments}: {error}");
            }
        }
    }
}
