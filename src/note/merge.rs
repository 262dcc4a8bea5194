//! Merges two edits of one note: the frontmatter key by key, and the body line by line.

use foldhash::HashSet;

use super::merge_keys::{Region, merge_keys};
use super::{Audience, Note, Source, fence};
use crate::schema::Schema;
use crate::three_way::{Merged, Sides, is_marker};

/// Takes and gives whole files, with LF line ends and their private text.
pub fn merge(texts: Sides<&str>, schema: &Schema) -> Merged {
    if let Some(text) = texts.agreed() {
        return Merged::clean(text);
    }
    let notes = texts.map(|text| Note::parse(text.as_bytes().into(), Audience::Owner));
    [merge_frontmatter(&notes, schema), merge_bodies(notes.map(|note| &note.text()[note.body_start()..]))]
        .into_iter()
        .collect()
}

/// The fences stay outside any conflict, so that a private flag on either side is still found.
fn merge_frontmatter(notes: &Sides<Note>, schema: &Schema) -> Merged {
    let regions = notes.map(|note| Region {
        text: note.text(),
        lines: note.block.as_ref().map_or(0..0, |block| block.yaml.clone()),
        fields: &note.meta.fields,
    });
    let is_sound = notes.try_map(|note| note.damage.is_none().then_some(())).is_some();
    let reads_back =
        |keys: &Merged| keys.clashes || fence::read(&format!("---\n{}---\n", keys.text)).problems.is_empty();
    let by_key = is_sound.then(|| merge_keys(&regions, schema)).flatten().filter(reads_back);
    let keys = by_key.unwrap_or_else(|| regions.map(|region| &region.text[region.lines.clone()]).merge_lines());
    let fences = notes.map(|note| {
        let block = note.block.as_ref()?;
        Some((&note.text()[..block.yaml.start], note.text()[block.yaml.end..block.end].trim_end_matches('\n')))
    });
    match fences.agreed().flatten().or(fences.ours.or(fences.theirs).filter(|_| !keys.text.is_empty())) {
        Some((opening, closing)) => Merged { text: format!("{opening}{}{closing}\n", keys.text), ..keys },
        None => keys,
    }
}

/// Lines from one side can land outside the private markers of the other. Each body whole keeps its own markers.
fn merge_bodies(bodies: Sides<&str>) -> Merged {
    let merged = bodies.merge_lines();
    let public = |body: &str| Source::decode(body.into(), Audience::Client);
    let (ours, theirs) = (public(bodies.ours), public(bodies.theirs));
    let known: HashSet<&str> = ours.text().lines().chain(theirs.text().lines()).chain(["", "======="]).collect();
    let uncovers = public(&merged.text).text().lines().any(|line| !known.contains(line) && !is_marker(line));
    if uncovers { bodies.clash() } else { merged }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check([base, ours, theirs, expected]: [&str; 4], file: impl Fn(&str) -> String) {
        let texts = Sides { base, ours, theirs }.map(|text| file(text));
        let merged = merge(texts.map(String::as_str), Schema::built_in());
        assert_eq!(merged, Merged { text: file(expected), clashes: expected.contains("<<<<<<<") });
    }

    #[test]
    fn frontmatter_merges_key_by_key() {
        for case in [
            ["a: 1\nb: 1", "a: 2\nb: 1", "a: 1\nb: '007' # why", "a: 2\nb: '007' # why"],
            ["a: 1\nb: 1", "b: 1\nc: 1", "a: 1\n# new\nd: 1\nb: 1", "# new\nd: 1\nb: 1\nc: 1"],
            ["a: 1\nb: 1", "a: 1 # firm\nb: 1", "a: 2\nb: 1", "a: 2 # firm\nb: 1"],
            ["type: idea", "type: todo", "Type: Todo", "type: todo"],
            ["topics: [mcp, ai]", "topics: [ai, design]", "topics: [mcp, coding]", "topics: [design, coding]"],
            ["topics:\n  - mcp", "topics:\n  - mcp\n  - ai", "topics: [design]", "topics:\n  - ai\n  - design"],
            ["topics: mcp", "topics: mcp, ai", "topics: MCP, design", "topics: [mcp, ai, design]"],
            ["topics: [mcp, ai]", "topics: [mcp]", "topics: [ai]", "topics: []"],
            ["a: 1\ntopics: [mcp]", "a: 1", "a: 1\ntopics: [mcp, ai]", "a: 1\ntopics: [ai]"],
            ["a: 1", "a: 1\ntags: [x]", "a: 1\ntags: [y, X] # mine", "a: 1\ntags: [x, y] # mine"],
            ["aliases: [a]", "aliases: [a, b]", "aliases: ['c, d']", "aliases: [b, \"c, d\"]"],
            ["updated: 2020-01-01", "updated: 2020-03-01", "updated: 2020-02-01", "updated: 2020-03-01"],
            ["updated: 2020-01-01", "updated: 2020-02-01", "updated: 1743499800000", "updated: 1743499800000"],
            ["a: 1", "created: 2020-03-01\na: 1", "created: 2020-02-01\na: 1", "created: 2020-02-01\na: 1"],
            [
                "tags:\n  type: idea\n  topics: [ai]",
                "tags:\n  type: todo\n  topics: [ai, mcp]",
                "tags:\n  type: idea\n  topics: []",
                "tags:\n  type: todo\n  topics: [mcp]",
            ],
            ["a: b: c\nx: 1\ny: 1", "a: b: d\nx: 1\ny: 1", "a: b: c\nx: 1\ny: 2", "a: b: d\nx: 1\ny: 2"],
        ] {
            check(case, |yaml| format!("---\n{yaml}\n---\n\nText\n"));
        }
    }

    #[test]
    fn a_clash_has_both_sides_and_no_more() {
        for [base, ours, theirs] in [
            ["type: idea\n", "type: todo\n", "type: note\n"],
            ["type: [idea]\n", "type: [todo]\n", "type: [note]\n"],
            ["size: [1, 2]\n", "size: [3, 2]\n", "size: [4, 2]\n"],
            ["due: 1\n", "", "due: 2\n"],
            ["due: 1\n", "due: 1 # one\n", "due: 1 # other\n"],
            ["updated: 2020-01-01\n", "updated: soon\n", "updated: 2020-02-01\n"],
            ["id: a\n", "id: a\n", "id: b\n"],
        ] {
            let [base, ours, theirs, expected] = [
                format!("x: 1\n{base}y: 1\n"),
                format!("x: 2\n{ours}y: 1\n"),
                format!("x: 1\n{theirs}y: 2\n"),
                format!("x: 2\n<<<<<<< ours\n{ours}=======\n{theirs}>>>>>>> theirs\ny: 2\n"),
            ];
            check([&base, &ours, &theirs, &expected], |yaml| format!("---\n{yaml}---\n"));
        }
    }

    #[test]
    fn bodies_merge_apart_from_the_frontmatter() {
        for case in [
            ["a\nb\nc", "A\nb\nc", "a\nb\nC", "A\nb\nC"],
            ["a\n", "---\nx: 1\n---\na\n", "b\n", "---\nx: 1\n---\nb\n"],
            ["a\n", "---\nx: 1\n---\na\n", "---\ny: 1\n---\na\n", "---\ny: 1\nx: 1\n---\na\n"],
            ["---\nx: 1\n---\na\n", "a\n", "---\nx: 1\n---\nb\n", "b\n"],
            ["a", "b", "c", "<<<<<<< ours\nb\n=======\nc\n>>>>>>> theirs\n"],
            ["a\n", "a\nb\n", "a\nc\n", "a\n<<<<<<< ours\nb\n=======\nc\n>>>>>>> theirs\n"],
        ] {
            check(case, str::to_owned);
        }
    }

    #[test]
    fn private_text_stays_private() {
        for sides in [
            ["(\nx )\n", "(\nsecret 1 )\n", "(\nsecret 2 )\n"],
            ["(\na\nb\nc\nd\n)\n", "a\nb\nc\nd\n", "(\na\nb\nsecret\nc\nd\n)\n"],
            ["a\n", "---\nprivate: true\n---\nsecret\n", "b\n"],
            ["---\na: 1\n---\n", "---\na: 2\nprivate: no\n---\n", "---\na: 3\nprivate: true\n---\nsecret\n"],
        ] {
            let [base, ours, theirs] =
                sides.map(|text| text.replace('(', "<!-- private -->").replace(')', "<!-- /private -->"));
            let merged = merge(Sides { base: &base, ours: &ours, theirs: &theirs }, Schema::built_in());
            let note = Note::parse(merged.text.clone().into(), Audience::Client);
            assert!(
                merged.text.contains("secret") && (note.meta.hidden || !note.text().contains("secret")),
                "{merged:?}"
            );
        }
    }
}
