//! Changes one list of values in `schema.toml` and leaves its comments and layout alone.

use toml_edit::{Array, DocumentMut, RawString, Value};

use super::parse::value_text;
use crate::spelling::same;

/// The text with `removed` taken out of a dimension's values and `added` put in, the first in place of the first
/// that goes. `None` if the dimension has no list. Takes and gives LF line ends.
pub fn with_values(text: &str, dimension: &str, removed: &[String], added: &[String]) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let list = document.get_mut("dimensions")?.get_mut(dimension)?.get_mut("values")?.as_array_mut()?;
    let is_removed = |value: &Value| value_text(value).is_some_and(|text| removed.iter().any(|gone| same(gone, &text)));
    let places: Vec<usize> =
        list.iter().enumerate().filter(|(_, value)| is_removed(value)).map(|(place, _)| place).collect();
    // After a crash the same change is made again.
    let kept: Vec<_> = list.iter().filter(|value| !is_removed(value)).filter_map(value_text).collect();
    let added: Vec<_> = added.iter().filter(|value| !kept.iter().any(|other| same(other, value))).collect();
    for (&place, value) in places.iter().zip(&added) {
        list.replace(place, value.as_str());
    }
    for &place in places.iter().skip(added.len()).rev() {
        remove(list, place);
    }
    for value in added.iter().skip(places.len()) {
        push(list, value);
    }
    Some(document.to_string())
}

fn text_of(raw: Option<&RawString>) -> String {
    raw.and_then(RawString::as_str).unwrap_or_default().to_owned()
}

/// A comment after a value belongs to the white space before the next one, so both sides are kept.
fn remove(list: &mut Array, place: usize) {
    let gone = list.remove(place);
    let before = text_of(gone.decor().prefix());
    let joined = |after: String| match (before.rfind('\n'), after.contains('\n')) {
        (Some(end), true) if after.trim_start_matches(' ').starts_with('\n') => format!("{}{after}", &before[..end]),
        (Some(_), true) => format!("{before}{}", after.trim_start_matches(' ')),
        (None, true) => after,
        (_, false) => before.clone(),
    };
    if let Some(next) = list.get_mut(place) {
        let prefix = joined(text_of(next.decor().prefix()));
        next.decor_mut().set_prefix(prefix);
    } else {
        let after = text_of(gone.decor().suffix()) + &text_of(Some(list.trailing()));
        list.set_trailing(if before.contains('\n') { joined(after) } else { after });
    }
}

fn push(list: &mut Array, text: &str) {
    let mut value = Value::from(text);
    let mut ending = text_of(Some(list.trailing()));
    if let Some(last) = list.iter_mut().last() {
        ending.insert_str(0, &text_of(last.decor().suffix()));
        last.decor_mut().set_suffix("");
        let before = text_of(last.decor().prefix());
        let prefix = match before.rfind('\n') {
            Some(start) => ending.drain(..ending.rfind('\n').unwrap_or(0)).chain(before[start..].chars()).collect(),
            None => " ".to_owned(),
        };
        value.decor_mut().set_prefix(prefix);
    }
    list.push_formatted(value);
    list.set_trailing(ending);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layout_and_comments_survive() {
        let tall = "[\n  \"a\", # first\n  \"b\", # second\n]";
        for (before, removed, added, after) in [
            ("[\"a\", \"b\"] # c", &[][..], &["c"][..], "[\"a\", \"b\", \"c\"] # c"),
            ("[\"c\", \"b\"]", &["a"], &["c"], "[\"c\", \"b\"]"),
            ("[\"a\", \"b\"]", &["a"], &["A"], "[\"A\", \"b\"]"),
            ("[]", &[], &["c"], "[\"c\"]"),
            ("[\"a\", \"b\"]", &["A"], &[], "[\"b\"]"),
            ("[\"a\", \"b\"]", &["b"], &[], "[\"a\"]"),
            (tall, &[], &["c"], "[\n  \"a\", # first\n  \"b\", # second\n  \"c\",\n]"),
            (tall, &["a"], &["c"], "[\n  \"c\", # first\n  \"b\", # second\n]"),
            (tall, &["b"], &[], "[\n  \"a\", # first\n  # second\n]"),
            ("[\n  \"a\",\n  \"b\"\n]", &[], &["c"], "[\n  \"a\",\n  \"b\",\n  \"c\"\n]"),
            ("[\n  \"a\",\n  \"b\"\n]", &["b"], &[], "[\n  \"a\"\n]"),
        ] {
            let file = |list: &str| format!("# top\n[dimensions.x]\nvalues = {list}\n");
            let owned = |values: &[&str]| values.iter().map(|&value| value.to_owned()).collect::<Vec<_>>();
            assert_eq!(with_values(&file(before), "x", &owned(removed), &owned(added)), Some(file(after)));
        }
    }
}
