//! Values as YAML text that reads back the same in YAML 1.1 and 1.2 readers alike.

use std::fmt::Write;

use serde_json::Value as Json;

/// How the value that is being replaced was quoted, and whether it stands inside brackets.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Style {
    pub quote: Option<char>,
    pub in_flow: bool,
    /// Dates are left bare, which is how editors expect a date property.
    pub bare_dates: bool,
}

pub(super) fn value(value: &Json, style: Style) -> String {
    let inner = Style { in_flow: true, ..style };
    match value {
        Json::String(text) => text_value(text, style),
        Json::Array(items) => {
            let items = items.iter().map(|item| self::value(item, inner)).collect::<Vec<_>>().join(", ");
            // Two brackets together would read as a wikilink.
            if items.starts_with('[') { format!("[ {items} ]") } else { format!("[{items}]") }
        }
        Json::Object(fields) => {
            let fields = fields.iter().map(|(name, item)| format!("{}: {}", key(name), self::value(item, inner)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}

pub(super) fn key(name: &str) -> String {
    text_value(name, Style { in_flow: true, ..Style::default() })
}

fn text_value(text: &str, style: Style) -> String {
    match style.quote {
        None if is_safe_bare(text, style) => text.into(),
        Some('\'') if !text.contains(needs_escape) => format!("'{}'", text.replace('\'', "''")),
        _ => {
            let mut out = String::from('"');
            for c in text.chars() {
                match c {
                    '"' | '\\' => out.extend(['\\', c]),
                    '\n' => out.push_str("\\n"),
                    _ if needs_escape(c) => drop(write!(out, "\\u{:04x}", u32::from(c))),
                    _ => out.push(c),
                }
            }
            out + "\""
        }
    }
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn is_safe_bare(text: &str, style: Style) -> bool {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    const NOT_NUMBERS: [&str; 3] = ["inf", "infinity", "nan"];
    let is_date = || {
        text.as_bytes().get(4) == Some(&b'-')
            && (text.parse::<jiff::civil::Date>().is_ok() || text.parse::<jiff::Timestamp>().is_ok())
    };
    let may_be_typed = text.starts_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_hexdigit() || "xXoO_+-.,:tTzZ ".contains(c))
        && !(text.len() == 36 && uuid::Uuid::try_parse(text).is_ok() || style.bare_dates && is_date());
    text.starts_with(|c: char| c.is_alphanumeric() || !c.is_ascii() || "_(/$".contains(c))
        && !may_be_typed
        && !KEYWORDS.iter().chain(&NOT_NUMBERS).any(|word| text.eq_ignore_ascii_case(word))
        && text.trim() == text
        && !text.ends_with(':')
        && ![": ", " #"].iter().any(|pair| text.contains(pair))
        && !text.contains(|c| needs_escape(c) || style.in_flow && ",[]{}:?".contains(c))
}
