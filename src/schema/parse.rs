//! Reads `schema.toml`, refusing anything that it would otherwise have to guess at.

use std::ops::Range;

use toml_edit::{Document, Item, Key, TableLike, Value};

use super::{ARGUMENT_NAMES, Dimension, FIXED_KEYS, Schema};
use crate::error::Problem;
use crate::spelling::{fold, quoted, same, suggestion};

const SETTINGS: [&str; 4] = ["description", "required", "multiple", "values"];

/// Where in the text, and what is wrong there.
type Fault = (Option<Range<usize>>, String);

impl Schema {
    pub fn from_bytes(bytes: &[u8]) -> Result<Schema, Problem> {
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        match text.find(char::REPLACEMENT_CHARACTER).filter(|_| malformed) {
            Some(at) => Err(Problem::new(line_at(&text, at), "The file is not UTF-8. Save it as UTF-8.")),
            None => Schema::parse(&text),
        }
    }

    pub fn parse(text: &str) -> Result<Schema, Problem> {
        read(text).map_err(|(span, message)| Problem::new(span.map_or(1, |span| line_at(text, span.start)), message))
    }
}

/// What comes along from a web page or a chat, and is hard to see.
const PASTED: [(&[char], &str); 3] = [
    (&['\u{a0}', '\u{202f}', '\u{3000}'], " The line has a no-break or wide space. Type a plain one."),
    (&['“', '”', '‘', '’'], " The line has curly quotes. Type straight ones."),
    (&['`'], " Remove the backticks."),
];

fn line_at(text: &str, offset: usize) -> u32 {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u32 + 1
}

fn read(text: &str) -> Result<Schema, Fault> {
    let document = Document::parse(text).map_err(|error| {
        let line = text.lines().nth(line_at(text, error.span().map_or(0, |span| span.start)) as usize - 1);
        let pasted = PASTED.iter().find(|(signs, _)| line.is_some_and(|line| line.contains(*signs)));
        (error.span(), format!("Not valid TOML: {}.{}", error.message().trim(), pasted.map_or("", |(_, cause)| cause)))
    })?;
    if let Some((key, _)) = entries(document.as_table()).find(|(key, _)| key.get() != "dimensions") {
        return Err((key.span(), format!("{} is not known here. Each table is [dimensions.NAME].", quoted(key))));
    }
    let Some(table) = document.get("dimensions").and_then(Item::as_table_like) else {
        return Err((
            None,
            "There is no [dimensions.NAME] table. For no dimensions at all, write [dimensions].".into(),
        ));
    };
    let mut dimensions: Vec<Dimension> = Vec::new();
    for (key, item) in entries(table) {
        let name = key.get();
        let taken =
            FIXED_KEYS.into_iter().chain(ARGUMENT_NAMES).chain(dimensions.iter().map(|other| other.name.as_str()));
        if taken.into_iter().any(|other| same(other, name)) {
            return Err((
                key.span(),
                format!("A dimension cannot be called {}: that name is taken. Rename it.", quoted(name)),
            ));
        }
        // Model providers reject a whole tool list over one argument name outside this set.
        if !(1..=64).contains(&name.len())
            || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        {
            return Err((
                key.span(),
                format!("Name the dimension {} with up to 64 ASCII letters, digits, _ and -.", quoted(name)),
            ));
        }
        let settings = item
            .as_table_like()
            .ok_or_else(|| (key.span(), format!("Write {name} as a table: [dimensions.{name}].")))?;
        let singular = name
            .strip_suffix("ies")
            .map(|stem| format!("{stem}y"))
            .or_else(|| name.strip_suffix('s').map(str::to_owned));
        let is_free = |singular: &String| {
            !table.iter().map(|(other, _)| other).chain(FIXED_KEYS).any(|other| same(other, singular))
        };
        dimensions.push(Dimension {
            name: name.into(),
            singular: singular.filter(is_free),
            ..read_settings(settings)?
        });
    }
    Ok(Schema { dimensions })
}

fn entries(table: &dyn TableLike) -> impl Iterator<Item = (&Key, &Item)> {
    table.iter().filter_map(|(key, _)| table.get_key_value(key))
}

fn read_settings(table: &dyn TableLike) -> Result<Dimension, Fault> {
    let mut dimension = Dimension::default();
    for (key, item) in entries(table) {
        let must_be = |shape: &str| (key.span(), format!("{} must be {shape}.", key.get()));
        let flag = || item.as_bool().ok_or_else(|| must_be("true or false, without quotes"));
        match key.get() {
            "description" => {
                dimension.description = Some(item.as_str().ok_or_else(|| must_be("text in quotes"))?.trim().into())
            }
            "required" => dimension.required = flag()?,
            "multiple" => dimension.multiple = flag()?,
            "values" => {
                let mut values = Vec::new();
                for value in item.as_array().ok_or_else(|| must_be("a list, such as [\"a\", \"b\"]"))? {
                    let text = value_text(value)
                        .ok_or_else(|| (value.span(), "Each value must be one line of text in quotes.".into()))?;
                    dimension.ranks.entry(fold(&text).into_owned()).or_insert_with(|| {
                        values.push(text.clone());
                        values.len() - 1
                    });
                }
                dimension.values = Some(values);
            }
            other => {
                let hint = suggestion(other, SETTINGS);
                return Err((key.span(), format!("{} is not one of {}.{hint}", quoted(other), SETTINGS.join(", "))));
            }
        }
    }
    Ok(dimension)
}

pub(super) fn value_text(value: &Value) -> Option<String> {
    let text = value
        .as_str()
        .map(|text| text.trim().to_owned())
        .or_else(|| value.as_integer().map(|number| number.to_string()))?;
    (!text.is_empty() && !text.contains(char::is_control)).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::DEFAULT_TEXT;

    #[test]
    fn other_ways_of_saving_give_the_same_schema() {
        let utf16: Vec<u8> = format!("\u{feff}{DEFAULT_TEXT}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in
            [format!("\u{feff}{DEFAULT_TEXT}").into_bytes(), DEFAULT_TEXT.replace('\n', "\r\n").into_bytes(), utf16]
        {
            assert_eq!(Schema::from_bytes(&bytes).as_ref(), Ok(Schema::built_in()));
        }
    }

    #[test]
    fn faults_name_their_line_and_cause() {
        for (text, line, cause) in [
            (&b""[..], 1, "no [dimensions"),
            (b"[dimensions.a]\nvalues = [\"x\" \"y\"]", 2, "Not valid TOML"),
            (b"[dimensions.a]\n\nrequierd = true", 3, "Did you mean \"required\""),
            (b"[dimensions.a]\nmultiple = \"yes\"", 2, "true or false"),
            (b"[dimensions.a]\n[dimensions.Title]", 2, "taken"),
            (b"[dimensions.limit]", 1, "taken"),
            (b"[dimensions.a]\nvalues = [\n1.10]", 3, "in quotes"),
            (b"[dimensions.a]\nvalues = [\"caf\xe9\"]", 2, "not UTF-8"),
            ("[dimensions.a]\nmultiple\u{a0}= true".as_bytes(), 2, "no-break"),
            ("[dimensions.a]\nvalues = [“x”]".as_bytes(), 2, "curly quotes"),
            (b"```toml\n[dimensions.a]\n```", 1, "backticks"),
            (b"[dimension.a]", 1, "[dimensions.NAME]"),
        ] {
            let problem = Schema::from_bytes(text).unwrap_err();
            assert!(problem.line == line && problem.message.contains(cause), "{problem:?}");
        }
    }
}
