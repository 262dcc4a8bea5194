//! Changes to whole notes: tables of exact results, and properties over generated ones.

use jiff::tz::TimeZone;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

use super::*;
use crate::error::{Kind, Result};
use crate::schema::Schema;

const NOW: &str = "2027-01-02T16:40:00Z";

fn parse(text: &str) -> Note {
    Note::parse(text.into(), Audience::Client)
}

fn setting(key: &str, value: Json) -> Setting {
    match Schema::built_in().dimension(key) {
        Some((place, dimension)) => {
            Setting::Tags(place, read_tag_values(dimension, value.as_array().unwrap().iter().filter_map(Json::as_str)))
        }
        None => Setting::Key(key.into(), value),
    }
}

fn apply(note: &Note, settings: Vec<Setting>, body: Vec<Splice>) -> Result<String> {
    let change =
        Change { settings, body, schema: Schema::built_in(), id: "x", now: NOW.parse().unwrap(), zone: &TimeZone::UTC };
    let changed = note.changed(change)?;
    Ok(String::from_utf8(changed.as_ref().map_or(note, |(changed, _)| changed).source().bytes()?.into()).unwrap())
}

fn edit(text: &str, edit: BodyEdit, new: &str, section: Option<&str>) -> Result<String> {
    let note = parse(text);
    let section = section.map(|name| note.section(name)).transpose()?;
    apply(&note, Vec::new(), note.body_splices(edit, new, section.as_ref())?)
}

#[test]
fn a_key_changes_in_the_style_that_it_has() {
    for (before, key, value, after) in [
        ("Priority:   'soon'  # why\n", "priority", json!(["active"]), "Priority:   'active'  # why\n"),
        ("priority: # why\n", "priority", json!(["soon"]), "priority: soon # why\n"),
        ("priority: [soon]\n", "priority", json!(["active"]), "priority: [active]\n"),
        ("priority: soon\na: 1\n", "priority", json!([]), "a: 1\n"),
        (
            "topics: [ \"#MCP\",ai ] # c\n",
            "topics",
            json!(["mcp", "ai", "coding"]),
            "topics: [ \"#MCP\",ai,coding ] # c\n",
        ),
        ("topics: [\n  mcp,\n]\n", "topics", json!(["mcp", "ai"]), "topics: [\n  mcp,\n  ai,\n]\n"),
        (
            "topics:\n- mcp # m\n- ai\n\n# end\n",
            "topics",
            json!(["mcp", "coding", "design"]),
            "topics:\n- mcp # m\n- coding\n- design\n\n# end\n",
        ),
        ("topics:\n\t- mcp\n", "topics", json!(["ai", "mcp"]), "topics:\n\t- ai\n\t- mcp\n"),
        ("topics: # c\n  - mcp\n  - ai\na: 1\n", "topics", json!([]), "topics: [] # c\na: 1\n"),
        ("topics:\n  -\na: 1\n", "topics", json!(["ai"]), "topics: [ai]\na: 1\n"),
        ("topics: mcp, ai\n", "topics", json!(["mcp", "ai", "design"]), "topics: mcp, ai, design\n"),
        ("topic: mcp\n", "topics", json!(["mcp", "ai"]), "topic: [mcp, ai]\n"),
        ("topics: #mcp #ai\n", "topics", json!(["ai"]), "topics: ai\n"),
        ("category: [[Work]]\n", "category", json!(["personal"]), "category: personal\n"),
        (
            "tags:\n    type: idea\na: 1\n",
            "category",
            json!(["work"]),
            "tags:\n    type: idea\n    category: work\na: 1\n",
        ),
        ("tags: {type: idea}\n", "category", json!(["work"]), "tags: {category: work, type: idea}\n"),
        ("a: |\n  one\n  ---\n\nb: 2\n", "a", json!("x\ny"), "a: \"x\\ny\"\n\nb: 2\n"),
        ("a: >\n  one\n", "due", json!("2027-02-01"), "a: >\n  one\ndue: 2027-02-01\n"),
        ("a:\n  b: 1\n  c: [2]\nd: 3\n", "a", json!(null), "d: 3\n"),
        ("a: 1\n", "a", json!([[1, 2], {"k": "no"}]), "a: [ [1, 2], {k: \"no\"} ]\n"),
        ("updated: '2020-01-01' # c\n", "title", json!("1.10"), "updated: '2027-01-02' # c\ntitle: \"1.10\"\n"),
    ] {
        let file = |yaml: &str| format!("---\nid: x\n{yaml}---\nBody\n");
        assert_eq!(apply(&parse(&file(before)), vec![setting(key, value)], Vec::new()), Ok(file(after)), "{before}");
    }
}

#[test]
fn a_change_that_would_reach_further_is_refused() {
    for yaml in ["priority: &p soon\nother: *p", "priority: soon\npriority: maybe", "title: a: b"] {
        let refusal =
            apply(&parse(&format!("---\n{yaml}\n---\n")), vec![setting("priority", json!(["active"]))], Vec::new());
        assert_eq!(refusal.map_err(|error| error.kind), Err(Kind::Unreadable), "{yaml}");
    }
}

#[test]
fn body_edits_touch_only_their_place() {
    use BodyEdit::*;
    let hidden = "a\n<!-- private -->\ns\n<!-- /private -->\nb\n";
    for (before, action, text, section, after) in [
        ("a", Append, "b\n", None, Ok("a\nb")),
        ("a\r\n\r\n", Append, "\nb", None, Ok("a\r\n\r\nb\r\n\r\n")),
        ("---\na: 1\n---", Append, "b", None, Ok("---\na: 1\n---\n\nb\n")),
        ("# T\n\na\n", Prepend, "b", None, Ok("# T\n\nb\na\n")),
        ("## A\n## B\n", Append, "x", Some("A"), Ok("## A\nx\n## B\n")),
        ("## A", Append, "x", Some("## A"), Ok("## A\nx\n")),
        ("A\n-\nB\n-\n", Append, "x", Some("a"), Ok("A\n-\nx\n\nB\n-\n")),
        ("# P\n## *L*\n1\n\n# Q\n## L\n2\n", Overwrite, "3", Some("P > L"), Ok("# P\n## *L*\n3\n\n# Q\n## L\n2\n")),
        ("## L\n1\n## L\n2\n", Overwrite, "", Some("L @3"), Ok("## L\n1\n## L\n")),
        ("## L\n1\n## L\n2\n", Append, "3", Some("L"), Err(Kind::Ambiguous)),
        ("a\nb\nc\n", Replace("b"), "", None, Ok("a\nc\n")),
        ("aaa", Replace("aa"), "b", None, Err(Kind::Ambiguous)),
        ("a\r\nb\nc\r\n", Overwrite, "A\nb\nC", None, Ok("A\r\nb\nC\r\n")),
        ("a\n", Overwrite, "---\nid: y\n---", None, Ok("---\nid: x\n---\n---\nid: y\n---\n")),
        (hidden, Replace("b"), "c", None, Ok(&hidden.replace('b', "c"))),
        (hidden, Overwrite, "other", None, Err(Kind::Forbidden)),
        ("a\n<!-- private -->s", Append, "b", None, Ok("a\nb\n<!-- private -->s")),
        ("a\n", Append, "<!--PRIVATE-->", None, Err(Kind::Forbidden)),
    ] {
        assert_eq!(edit(before, action, text, section).as_deref().map_err(|error| error.kind), after, "{before:?}");
    }
}

fn seeded() -> ProptestConfig {
    let cases = if std::env::var_os("NOTEFOLD_LONG_TESTS").is_some() { 100_000 } else { 512 };
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

/// Frontmatter entries that an update of `priority`, `topics`, `title` or `extra` must leave alone.
const BYSTANDERS: [&str; 9] = [
    "due: 2025-04-01 # firm\n",
    "# a comment\n",
    "\n",
    "'odd key':   \"quoted\"\n",
    "n: 007\n",
    "list:\n- a\n-   b\n",
    "text: |\n  é\n  ---\n",
    "map: {a: [1,2]}\n",
    "empty:\n",
];
const TARGETS: [(&str, &[&str]); 4] = [
    ("priority", &["", "priority: soon # c\n", "Priority: \"soon\"\n", "priority:\n", "priority: [soon]\n"]),
    (
        "topics",
        &["", "topics: [mcp, ai]\n", "topics:\n  - mcp\n  - ai\n", "topics: mcp, ai\n", "topic: mcp\n", "topics: []\n"],
    ),
    ("title", &["", "title: Old\n", "title: 'Old'\n", "title: >-\n  Old\n  one\n"]),
    ("extra", &["", "extra: 1\n", "extra:\n  a: b\n", "extra:\n- x\n- 2\n"]),
];

fn awkward_text() -> impl Strategy<Value = String> {
    prop_oneof![
        "[-:#'\"\\[\\]{},&*!|>%@`?\\\\ a-e0-9.é🌱\n\t\u{85}]{0,8}",
        "no|null|~|1\\.10|0x1F|2025-04-01|1e3|\\.inf|12:30",
        "\\PC{0,12}"
    ]
}

fn any_json() -> impl Strategy<Value = Json> {
    let leaf = prop_oneof![
        awkward_text().prop_map(Json::from),
        any::<i32>().prop_map(Json::from),
        any::<bool>().prop_map(Json::from)
    ];
    leaf.prop_recursive(3, 8, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Json::from),
            prop::collection::btree_map(awkward_text(), inner, 0..3).prop_map(|fields| fields.into_iter().collect()),
        ]
    })
}

fn new_value(key: &str) -> BoxedStrategy<Json> {
    match key {
        "priority" => prop::sample::subsequence(vec!["active", "maybe"], 0..=1).prop_map(Json::from).boxed(),
        "topics" => prop::sample::subsequence(vec!["mcp", "ai", "coding", "design"], 0..=4)
            .prop_shuffle()
            .prop_map(Json::from)
            .boxed(),
        "title" => awkward_text().prop_map(Json::from).boxed(),
        _ => any_json().boxed(),
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_update_reads_back_and_keeps_every_other_byte(
        (key, old, value) in prop::sample::select(&TARGETS[..]).prop_flat_map(|(key, forms)| (Just(key), prop::sample::select(forms), new_value(key))),
        others in prop::sample::subsequence(&BYSTANDERS[..], 0..=9).prop_shuffle(),
        split in 0..10_usize,
        body in "[a-c#\\- \n]{0,20}",
        bom in prop::sample::select(&["", "\u{feff}"][..]),
        line_end in prop::sample::select(&["\n", "\r\n"][..]),
    ) {
        let (above, below) = others.split_at(split.min(others.len()));
        let [head, old, tail] = [format!("{bom}---\nid: x\n{}", above.concat()), old.into(), format!("{}---\n{body}", below.concat())]
            .map(|part| part.replace('\n', line_end));
        let before = format!("{head}{old}{tail}");
        let after = apply(&parse(&before), vec![setting(key, value.clone())], Vec::new()).unwrap();

        if old.is_empty() {
            let added = after.split_inclusive('\n').filter(|line| !line.starts_with(key));
            prop_assert_eq!(added.collect::<String>(), before);
        } else {
            prop_assert!(after.len() >= head.len() + tail.len() && after.starts_with(&head) && after.ends_with(&tail), "{after:?}");
        }
        prop_assert_eq!(after.replace(line_end, "").matches(['\r', '\n']).count(), 0);
        let note = parse(&after);
        if let Some((place, _)) = Schema::built_in().dimension(key) {
            prop_assert_eq!(Tags::read(&note.meta, Schema::built_in()).of(place).collect::<Json>(), value);
        } else {
            let yaml = &note.text()[note.block.as_ref().unwrap().yaml.clone()];
            prop_assert_eq!(&yaml_serde::from_str::<Json>(yaml).unwrap()[key], &value);
        }
    }

    #[test]
    fn new_content_reads_back_below_the_same_frontmatter(
        head in prop::sample::select(&["---\na: 1\n---\n", "\u{feff}---\r\na: b: c\r\n---\r\n\r\n", "---\n...\n"][..]),
        old in "[ab\\- \r\n]{0,12}",
        new in "[abé\\-:# \n]{0,16}",
    ) {
        let after = edit(&format!("{head}{old}"), BodyEdit::Overwrite, &new, None).unwrap();
        prop_assert!(after.starts_with(head));
        prop_assert_eq!(parse(&after).content().to_owned(), normalize_content(&new));
    }

    #[test]
    fn no_edit_uncovers_or_loses_hidden_text(
        parts in prop::collection::vec(prop::sample::select(&["a", "\n", "\r\n", "## H\n", "<!-- private -->SECRET<!-- /private -->"][..]), 0..8),
        action in prop::sample::select(&[BodyEdit::Append, BodyEdit::Prepend, BodyEdit::Overwrite, BodyEdit::Replace("a")][..]),
        text in "a|b\na|<!-- /private -->|<!-- private -->|<!--|-->",
    ) {
        let before = parts.concat();
        if let Ok(after) = edit(&before, action, &text, None) {
            prop_assert_eq!(after.matches("SECRET").count(), before.matches("SECRET").count());
            prop_assert!(!parse(&after).text().contains("SECRET"));
        }
    }
}
