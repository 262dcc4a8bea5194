use std::collections::BTreeMap;

use fastrand::Rng;
use roaring::RoaringBitmap;
use tantivy::directory::OwnedBytes;
use xxhash_rust::xxh3::xxh3_128;

use super::*;

type Notes = BTreeMap<Slot, Document>;

/// `"Title|body"`, or a body alone.
fn document(text: &str) -> Document {
    let (title, body) = text.split_once('|').unwrap_or(("", text));
    Document { title: title.into(), body: body.into(), ..Document::default() }
}

fn notes(texts: &[&str]) -> Notes {
    (0..).zip(texts.iter().map(|text| document(text))).collect()
}

fn keyed(notes: &Notes) -> Vec<(Slot, Key)> {
    let key = |slot, note| xxh3_128(format!("{slot} {note:?}").as_bytes());
    notes.iter().map(|(&slot, note)| (slot, key(slot, note))).collect()
}

fn add(index: &mut TextIndex, notes: &Notes) {
    index.update(&[], &keyed(notes), &|slot| Some(notes[&slot].clone())).unwrap();
}

fn indexed(notes: &Notes) -> TextIndex {
    let mut index = TextIndex::default();
    add(&mut index, notes);
    index
}

fn hits(index: &TextIndex, query: &str) -> Vec<(Slot, f32)> {
    let mut hits = index.search(&Query::parse(query), None).unwrap().hits;
    // Ties go to the later note, so that a case which expects the earlier one must earn it.
    hits.sort_by(|left, right| right.1.total_cmp(&left.1).then(right.0.cmp(&left.0)));
    hits
}

fn found(index: &TextIndex, query: &str) -> Vec<Slot> {
    hits(index, query).into_iter().map(|(slot, _)| slot).collect()
}

fn snapshot(index: &TextIndex) -> Vec<u8> {
    let mut bytes = Vec::new();
    index.write_snapshot(&mut bytes).unwrap();
    bytes
}

fn reopened(index: &TextIndex, notes: &Notes) -> TextIndex {
    let mut index = TextIndex::from_snapshot(OwnedBytes::new(snapshot(index))).unwrap();
    assert_eq!(index.live(), 0);
    index.update(&[], &keyed(notes), &|slot| panic!("note {slot} was loaded again")).unwrap();
    index
}

#[test]
fn finds_and_orders() {
    #[rustfmt::skip]
    let cases: &[(&str, &[&str], &[Slot])] = &[
        ("数据库", &["我们把数据库迁移了", "数据很多", "仓库"], &[0, 1]),
        ("库", &["库存", "我们的数据库迁移了", "数据"], &[0, 1]),
        ("\"第1章\"", &["见第1章节", "第2章"], &[0]),
        ("docker", &["使用Docker部署"], &[0]),
        ("한국", &["\u{1112}\u{1161}\u{11AB}\u{1100}\u{116E}\u{11A8}어를"], &[0]),
        ("ガイド", &["ｶﾞｲﾄﾞを読む", "カイト"], &[0]),
        ("ข้าว", &["ฉันกินข้าวแล้ว", "ฉันกิน"], &[0]),
        ("हिन्दी", &["हिन्दी भाषा", "हिना"], &[0]),
        ("C++", &["I write some C++, now and then", "C|C C C", "c + c"], &[0, 1, 2]),
        ("C#", &["a long note on C# and more", "C C C++"], &[0, 1]),
        ("src/main.rs", &["see app/src/main.rs:10 for the rest", "src main rs|src main rs", "main"], &[0, 1, 2]),
        ("ERR_CONN_42", &["it failed with ERR_CONN_42 again", "err conn 42 err conn 42"], &[0, 1]),
        ("v1.10", &["we shipped v1.10. It works", "v1 10 v1 10", "v1.100"], &[0, 1, 2]),
        ("conn", &["ERR_CONN_42"], &[0]),
        ("resume", &["résumé", "my re\u{301}sume\u{301}", "rest"], &[0, 1]),
        ("RÉSUMÉ", &["resume"], &[0]),
        ("strasse", &["Straße"], &[0]),
        ("meetings", &["meetings", "meeting"], &[0, 1]),
        ("meeting", &["meeting", "meetings", "meat"], &[0, 1]),
        ("studies", &["study"], &[0]),
        ("uses", &["using"], &[0]),
        ("possible", &["possibility"], &[0]),
        ("orga", &["Organize", "forgave"], &[0]),
        ("cat", &["one cat among other things", "catalog catalog"], &[0, 1]),
        ("kuberntes", &["Kubernetes"], &[0]),
        ("dokcer", &["docker"], &[0]),
        ("docker", &["docker", "locker"], &[0]),
        ("2026", &["2027"], &[]),
        ("builds docker", &["docker makes builds", "docker", "other"], &[0, 1]),
        ("\"red apple\"", &["a red apple", "apple red", "red|apple"], &[0]),
        ("\"red red\"", &["red red", "red"], &[0]),
        ("\"red apple", &["apple red"], &[0]),
        ("pear pear apple", &["pear", "apple"], &[0, 1]),
        ("what is the budget?", &["budget", "what is the time?"], &[0]),
        ("to be or not to be", &["to be or not to be", "else"], &[0]),
        ("vitamin a", &["vitamin a", "vitamin c"], &[0, 1]),
        ("IT budget", &["IT budget", "IT"], &[0, 1]),
        ("docker tips", &["Docker tips|many other words here", "More docker tips|docker tips docker tips"], &[0, 1]),
        ("Plan", &["Plan|x y z", "plan|plan", "Plan!|plan plan"], &[0, 1, 2]),
        ("📌", &["📌|pinned"], &[0]),
        ("AND", &["this and that"], &[0]),
        ("title:", &["a title"], &[0]),
        ("\"", &["\""], &[]),
        ("(", &["(a)"], &[]),
        ("*", &["a"], &[]),
        ("", &["a"], &[]),
    ];
    for (query, texts, expected) in cases {
        assert_eq!(found(&indexed(&notes(texts)), query), *expected, "{query} in {texts:?}");
    }
}

#[test]
fn searches_aliases_tags_and_headings() {
    let mut notes = notes(&["k8s|", "Kubernetes|", "On k8s|k8s k8s", "x", "y"]);
    notes.get_mut(&1).unwrap().aliases.push("k8s".into());
    notes.get_mut(&3).unwrap().tags.push("work".into());
    notes.get_mut(&4).unwrap().headings.push("Agenda".into());
    let index = indexed(&notes);
    assert_eq!(found(&index, "k8s"), [0, 1, 2]);
    assert_eq!(found(&index, "work"), [3]);
    assert_eq!(found(&index, "agenda"), [4]);
}

#[test]
fn a_filter_narrows_without_changing_scores() {
    let index = indexed(&notes(&["apple|", "apple pie", "pear"]));
    let filter = RoaringBitmap::from([1, 2]);
    let filtered = index.search(&Query::parse("apple"), Some(&filter)).unwrap().hits;
    assert_eq!(filtered, hits(&index, "apple")[1..]);
}

#[test]
fn a_note_that_cannot_be_loaded_is_left_out() {
    let notes = notes(&["apple", "apple pie"]);
    let mut index = TextIndex::default();
    index.update(&[], &keyed(&notes), &|slot| (slot == 1).then(|| notes[&1].clone())).unwrap();
    assert_eq!(found(&index, "apple"), [1]);
}

#[test]
fn similar_notes_share_rare_words() {
    let index = indexed(&notes(&[
        "the sourdough needs flour",
        "flour and sourdough starter",
        "the flour mill",
        "the tax return",
    ]));
    let similar = index.similar(&document("feed the sourdough starter with flour"), 9).unwrap();
    assert_eq!(similar.iter().map(|(slot, _)| *slot).collect::<Vec<_>>(), [1, 0, 2]);
    assert_eq!(index.similar(&document("flour"), 2).unwrap().len(), 2);
}

/// The snippet with its marks in brackets.
fn marked(query: &str, text: &str) -> String {
    let notes = notes(&[text]);
    let body = &notes[&0].body;
    let snippet = indexed(&notes).search(&Query::parse(query), None).unwrap().highlighter.snippet(body);
    let mut shown = body[snippet.range.clone()].to_owned();
    for mark in snippet.marks.iter().rev() {
        shown.insert(mark.end - snippet.range.start, ']');
        shown.insert(mark.start - snippet.range.start, '[');
    }
    shown
}

#[test]
fn snippets_mark_the_best_passage() {
    let (filler, huge) = ("lorem ipsum\n".repeat(40), "lorem ipsum\n".repeat(20_000));
    let emoji = |count| "😀".repeat(count);
    let cases = [
        ("meeting", "Two Meetings today".into(), "Two [Meetings] today".into()),
        ("resume", "my re\u{301}sume\u{301}.".into(), "my [re\u{301}sume\u{301}].".into()),
        ("kuberntes orga", "Organize Kubernetes".into(), "[Organize] [Kubernetes]".into()),
        ("\"red apple\"", "red or apple or red apple".into(), "red or apple or [red apple]".into()),
        ("C++", "in C++.".into(), "in [C++].".into()),
        ("数据库", "把数据库迁移".into(), "把[数据库]迁移".into()),
        ("据", "把数据库迁移".into(), "把数[据]库迁移".into()),
        ("plan", "Plan|\nOnly the title".into(), "Only the title".into()),
        ("plan", "Plan|".into(), String::new()),
        ("red apple", format!("red red\n{filler}a red apple"), "a [red] [apple]".into()),
        ("ipsum needle", format!("{huge}{}\nipsum needle", "-".repeat(200)), "[ipsum] [needle]".into()),
        ("needle", format!("{huge}a NEEDLE"), "a [NEEDLE]".into()),
        ("needle", format!("{huge}a néedle"), "a [néedle]".into()),
        ("word", format!("{0}’word’{0}", emoji(300)), format!("{}’[word]’{}", emoji(64), emoji(130))),
    ];
    for (query, text, expected) in cases {
        let (text, expected): (String, String) = (text, expected);
        assert_eq!(marked(query, &text), expected, "{query}");
    }
}

const WORDS: &[&str] = &[
    "meeting",
    "meetings",
    "meet",
    "meat",
    "organ",
    "organize",
    "docker",
    "locker",
    "the",
    "C++",
    "C",
    "src/main.rs",
    "main",
    "数据库",
    "数据",
    "库",
    "résumé",
    "v1.10",
    "orga",
    "dokcer",
    "\"",
    "\n",
];

fn random_text(rng: &mut Rng, max_words: usize) -> String {
    let words = (0..rng.usize(..=max_words)).map(|_| WORDS[rng.usize(..WORDS.len())]);
    words.collect::<Vec<_>>().join(" ")
}

fn random_note(rng: &mut Rng) -> Document {
    document(&format!("{}|{}", random_text(rng, 2), random_text(rng, 8)))
}

#[test]
fn any_updates_answer_as_a_fresh_build_does() {
    for (seed, size) in [(1, 4), (2, 12), (3, 80), (4, 600)] {
        let mut rng = Rng::with_seed(seed);
        let mut notes: Notes = (0..size).map(|slot| (slot, random_note(&mut rng))).collect();
        let (first, mut index) = (notes.clone(), indexed(&notes));
        for step in 0..60 {
            let slot = rng.u32(..size);
            match rng.u8(..20) {
                0 => index = reopened(&index, &notes),
                1 => index.purge().unwrap(),
                2..6 => {
                    let removed: Vec<_> = (slot..=slot + rng.u32(..size / 2)).collect();
                    notes.retain(|slot, _| !removed.contains(slot));
                    index.update(&removed, &[], &|_| None).unwrap();
                }
                kind => {
                    let note = if kind < 9 { first[&slot].clone() } else { random_note(&mut rng) };
                    notes.insert(slot, note.clone());
                    add(&mut index, &Notes::from([(slot, note)]));
                }
            }
            let fresh = indexed(&notes);
            for _ in 0..4 {
                let query = random_text(&mut rng, 4);
                assert_eq!(hits(&index, &query), hits(&fresh, &query), "seed {seed}, step {step}: {query}");
            }
            let note = random_note(&mut rng);
            assert_eq!(index.similar(&note, 5).unwrap(), fresh.similar(&note, 5).unwrap());
        }
    }
}

#[test]
fn edits_leave_few_layers_and_few_dead_documents() {
    let (mut rng, mut index) = (Rng::with_seed(5), TextIndex::default());
    for _ in 0..500 {
        add(&mut index, &Notes::from([(rng.u32(..200), random_note(&mut rng))]));
        while let Some(merge) = index.due_merge(u64::MAX) {
            index.take_in(merge.run().unwrap());
        }
        assert!(index.layers.len() <= 28, "{} layers", index.layers.len());
        assert!(index.layers.iter().map(|layer| layer.keys.len()).sum::<usize>() * 4 <= 5 * index.live());
    }
    // Nobody tidies here.
    (200..500).for_each(|slot| add(&mut index, &Notes::from([(slot, random_note(&mut rng))])));
    assert!(index.layers.len() <= 64, "{} layers", index.layers.len());
}

#[test]
fn edits_made_during_a_large_merge_survive_it() {
    let mut all: Notes = (0..30).map(|slot| (slot, document(&"old words ".repeat(500)))).collect();
    let mut index = indexed(&all);
    let mut edit = |index: &mut TextIndex, slots: std::ops::Range<Slot>| {
        let edited: Notes = slots.map(|slot| (slot, document("new words"))).collect();
        add(index, &edited);
        all.extend(edited);
    };
    edit(&mut index, 0..20);
    let merge = index.due_merge(u64::MAX).unwrap();
    edit(&mut index, 20..22);
    index.update(&[22], &[], &|_| None).unwrap();
    all.remove(&22);
    index.take_in(merge.run().unwrap());
    assert_eq!(index.layers.iter().map(|layer| layer.keys.len()).collect::<Vec<_>>(), [20, 2, 10]);
    for query in ["old", "new", "words"] {
        assert_eq!(hits(&index, query), hits(&indexed(&all), query), "{query}");
    }
}

#[test]
fn a_purge_leaves_no_trace_of_dead_text() {
    let notes = notes(&["Zanzibar|secret", "one more plain note", "another plain note"]);
    let mut index = indexed(&notes);
    index.update(&[0], &[], &|_| None).unwrap();
    let traces = |index: &TextIndex| {
        let index = TextIndex::from_snapshot(OwnedBytes::new(snapshot(index))).unwrap();
        let fields = index.layers.iter().flat_map(|layer| &layer.fields);
        let terms = fields.filter(|field| field.terms().get("zanzibar").unwrap().is_some());
        terms.count() + index.layers.iter().map(|layer| layer.names.len()).sum::<usize>()
    };
    assert_eq!(traces(&index), 5);
    index.purge().unwrap();
    assert_eq!(traces(&index), 0);
    assert_eq!(found(&index, "plain"), [2, 1]);
}

#[test]
fn any_text_is_a_query_and_has_a_well_formed_snippet() {
    let alphabet: Vec<char> =
        "ab c\n\"“+#./-_*(:’é\u{301}ßİ数据ｶﾞ\u{1112}\u{1161}ข้😀\u{FE0F}\u{FDFA}½\u{640}\0".chars().collect();
    let mut rng = Rng::with_seed(6);
    let mut text = |max| -> String { (0..rng.usize(..max)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect() };
    let notes: Notes = (0..20).map(|slot| (slot, document(&format!("{}|{}", text(9), text(600))))).collect();
    let (index, mut marks) = (indexed(&notes), 0);
    for round in 0..300 {
        let query = text(if round % 50 == 0 { 2000 } else { 12 });
        let matches = index.search(&Query::parse(&query), None).unwrap();
        for &(slot, score) in matches.hits.iter().take(4) {
            let body = &notes[&slot].body;
            let snippet = matches.highlighter.snippet(body);
            assert!(score.is_finite() && score > 0.0, "{query:?}");
            assert!(body[snippet.range.clone()].chars().count() <= 200, "{query:?}");
            assert_eq!(snippet.marks.first().map_or(snippet.range.start, |mark| mark.start), snippet.at);
            let mut from = snippet.range.start;
            for mark in snippet.marks {
                assert!(from <= mark.start && mark.end <= snippet.range.end, "{query:?}");
                assert!(!body[mark.clone()].is_empty(), "{query:?}");
                (from, marks) = (mark.end, marks + 1);
            }
        }
    }
    assert!(marks > 1000, "only {marks} marks were checked");
}

#[test]
fn a_damaged_snapshot_is_refused() {
    let bytes = snapshot(&indexed(&notes(&["One|apple", "Two|pear"])));
    assert!(TextIndex::from_snapshot(OwnedBytes::new(bytes.clone())).is_ok());
    let mut rng = Rng::with_seed(7);
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << rng.u8(..8);
        for damaged in [flipped, bytes[..at].to_vec()] {
            assert!(TextIndex::from_snapshot(OwnedBytes::new(damaged)).is_err(), "byte {at}");
        }
    }
}

#[test]
fn a_snapshot_of_another_version_is_refused() {
    let mut bytes = snapshot(&TextIndex::default());
    bytes.truncate(bytes.len() - 16);
    let version = memchr::memmem::find(&bytes, env!("CARGO_PKG_VERSION").as_bytes()).unwrap();
    bytes[version] += 1;
    bytes.extend(xxh3_128(&bytes).to_le_bytes());
    assert!(TextIndex::from_snapshot(OwnedBytes::new(bytes)).is_err());
}
