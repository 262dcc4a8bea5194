//! Comparing, suggesting and quoting names the way people type them.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// The form in which names are compared: lower case, with accents composed.
pub fn fold(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        Cow::Owned(text.nfc().flat_map(char::to_lowercase).collect())
    } else if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        Cow::Owned(text.to_ascii_lowercase())
    } else {
        Cow::Borrowed(text)
    }
}

#[inline]
pub fn same(a: &str, b: &str) -> bool {
    match (a.as_bytes(), b.as_bytes()) {
        // Most comparisons are of a key with every other, and end here.
        ([first, ..], [other, ..]) if (first | other).is_ascii() && !first.eq_ignore_ascii_case(other) => false,
        _ => a == b || if a.is_ascii() && b.is_ascii() { a.eq_ignore_ascii_case(b) } else { fold(a) == fold(b) },
    }
}

/// The candidate that `typed` most likely misspells, if any is close.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = fold(cut(typed, 100));
    let length = typed.chars().count();
    let allowed = (length / 3).max(1);
    candidates
        .into_iter()
        .filter_map(|candidate| {
            let folded = fold(candidate);
            let extends =
                length >= 3 && (folded.starts_with(&*typed) || folded.len() >= 3 && typed.starts_with(&*folded));
            let distance = if folded.chars().count().abs_diff(length) <= allowed {
                strsim::osa_distance(&typed, &folded)
            } else {
                allowed + 1
            };
            (distance <= allowed || extends).then_some((distance, candidate))
        })
        .min()
        .map(|(_, candidate)| candidate)
}

/// A sentence that suggests the nearest candidate, with a space before it, or nothing.
pub fn suggestion<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, candidates).map(|found| format!(" Did you mean {}?", quoted(found))).unwrap_or_default()
}

/// The first `chars` characters of `text`.
pub fn cut(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

/// With an ellipsis for what lies past `chars` characters.
pub fn shortened(text: &str, chars: usize) -> String {
    let kept = cut(text, chars);
    if kept.len() < text.len() { format!("{}…", kept.trim_end()) } else { text.into() }
}

/// Someone's text inside a message: on one line, and short however long it was.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", shortened(text, 200).replace(char::is_control, " "))
}

/// With its thousands set off.
pub fn number(number: impl ToString) -> String {
    let mut digits = number.to_string();
    (1..digits.len()).rev().skip(2).step_by(3).for_each(|at| digits.insert(at, ','));
    digits
}

/// `noun` is a singular that takes a plain s.
pub fn counted(count: impl ToString, noun: &str) -> String {
    let count = number(count);
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// A list inside a message, cut where it would stop being read.
pub fn listed<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(40).map(|item| cut(item.as_ref(), 200).to_owned()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_composition_do_not_matter() {
        assert!(same("Re\u{301}sume\u{301}", "résumé"));
        assert!(!same("resume", "résumé"));
    }

    #[test]
    fn counts_read_as_people_write_them() {
        for (count, expected) in [(0, "0 notes"), (1, "1 note"), (999, "999 notes"), (1_234_567, "1,234,567 notes")] {
            assert_eq!(counted(count, "note"), expected);
        }
    }

    #[test]
    fn only_close_names_are_suggested() {
        let names = ["work", "category", "personal", "ai"];
        for (typed, expected) in
            [("wrok", Some("work")), ("Catagory", Some("category")), ("pers", Some("personal")), ("cooking", None)]
        {
            assert_eq!(nearest(typed, names), expected, "{typed}");
        }
    }
}
