//! Merges two edits of `schema.toml`: its lists of values as sets, and the rest line by line.

use std::ops::Range;

use toml_edit::Document;

use super::parse::value_text;
use super::{Schema, with_values};
use crate::three_way::{Merged, Sides};

/// Takes and gives LF line ends.
pub fn merge(texts: Sides<&str>) -> Merged {
    let mut levelled = texts.map(|text| (*text).to_owned());
    for name in Schema::parse(texts.ours).iter().flat_map(Schema::names) {
        // With the merged list on all three sides, the lines around it merge as if neither had touched it.
        if let Some(list) = merge_list(texts, name) {
            for text in [&mut levelled.base, &mut levelled.ours, &mut levelled.theirs] {
                if let Some((place, _)) = list_in(text, name) {
                    text.replace_range(place, &list);
                }
            }
        }
    }
    let merged = levelled.map(String::as_str).merge_lines();
    let is_spoilt = !merged.clashes
        && Schema::parse(&merged.text).is_err()
        && [texts.ours, texts.theirs].iter().all(|text| Schema::parse(text).is_ok());
    if is_spoilt { texts.clash() } else { merged }
}

/// Where a dimension's list stands, from bracket to bracket, and its values.
fn list_in(text: &str, dimension: &str) -> Option<(Range<usize>, Vec<String>)> {
    let document = Document::parse(text).ok()?;
    let list = document.get("dimensions")?.get(dimension)?.get("values")?.as_array()?;
    Some((list.span()?, list.iter().map(value_text).collect::<Option<_>>()?))
}

fn merge_list(texts: Sides<&str>, dimension: &str) -> Option<String> {
    let typed = |text: &str| list_in(text, dimension).map(|(place, values)| (text[place].to_owned(), values));
    let lists =
        Sides { base: typed(texts.base).unwrap_or_default(), ours: typed(texts.ours)?, theirs: typed(texts.theirs)? };
    let written = lists.map(|(text, _)| text.as_str());
    if let Some(list) = written.agreed() {
        return Some(list.into());
    }
    let wanted = lists.map(|(_, values)| values.clone()).merge_sets();
    let without =
        |all: &[String], some: &[String]| all.iter().filter(|v| !some.contains(v)).cloned().collect::<Vec<_>>();
    [(texts.ours, &lists.ours.1), (texts.theirs, &lists.theirs.1)]
        .into_iter()
        .filter_map(|(text, has)| typed(&with_values(text, dimension, &without(has, &wanted), &without(&wanted, has))?))
        .map(|(list, _)| list)
        .find(|list| written.comments_survive_in(list))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_merge_as_sets_and_other_lines_as_lines() {
        for case in [
            ["['a']", "['a', 'b']", "['a', 'c']", "['a', 'b', \"c\"]"],
            ["['a', 'b']", "['b']", "['a', 'b', 'c']", "['b', \"c\"]"],
            ["['a']", "['a', 'b']", "['a', 'B']", "['a', 'b']"],
            ["['a']", "['a', 'b']", "['a']\nmultiple = true", "['a', 'b']\nmultiple = true"],
            [
                "[\n  'a',\n]",
                "[\n  'a',\n  'b',\n]",
                "[\n  'a',\n  'c', # why\n]",
                "[\n  'a',\n  'c', # why\n  \"b\",\n]",
            ],
            [
                "['a']",
                "['b']\nrequired = true",
                "['a']\nrequired = false",
                "['b']\n<<<<<<< ours\nrequired = true\n=======\nrequired = false\n>>>>>>> theirs",
            ],
        ] {
            let [base, ours, theirs, text] = case.map(|list| format!("# Mine\n[dimensions.x]\nvalues = {list}\n"));
            let clashes = text.contains("<<<<<<<");
            assert_eq!(merge(Sides { base: &base, ours: &ours, theirs: &theirs }), Merged { text, clashes });
        }
    }

    #[test]
    fn two_first_versions_merge() {
        let [ours, theirs, both] =
            ["\"a\"", "\"b\"", "\"a\", \"b\""].map(|values| format!("[dimensions.x]\nvalues = [{values}]\n"));
        assert_eq!(merge(Sides { base: "", ours: &ours, theirs: &theirs }), Merged::clean(both));
    }
}
