//! Sets one server's command and arguments in a configuration, and keeps every other byte.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstRootNode};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike, value};

use super::clients::{App, Syntax};
use crate::error::{Error, Kind, Result};
use crate::note::{Audience, Source};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Launch {
    pub command: String,
    pub args: Vec<String>,
}

impl Launch {
    pub fn vault(&self) -> Option<&str> {
        self.args.iter().skip_while(|word| *word != "--vault").nth(1).map(String::as_str)
    }

    /// The words after `serve` that `setup` does not write, such as `--git-commit`.
    pub fn added_by_hand(&self) -> Vec<String> {
        let (mut words, mut added) = (self.args.iter().skip_while(|word| *word != "serve").skip(1), Vec::new());
        while let Some(word) = words.next() {
            match word.split('=').next() {
                Some("--vault" | "--writable") if !word.contains('=') => _ = words.next(),
                Some("--vault" | "--writable" | "--read-only" | "--confirm-delete") => {}
                _ => added.push(word.clone()),
            }
        }
        added
    }
}

/// The new text, and what the entry of that name started before. Its other keys, such as `env`, stay.
pub(super) fn with_server(text: &str, app: &App, name: &str, launch: &Launch) -> Result<(String, Option<Launch>)> {
    // This keeps a BOM and the file's line ends, which the libraries would not.
    let source = Source::decode(text.into(), Audience::Owner);
    let edit = if app.syntax == Syntax::Toml { in_toml } else { in_json };
    let (edited, earlier) = edit(source.text(), app, name, launch)?;
    let bytes = source.spliced(&source.replacement(0..source.text().len(), &edited))?;
    Ok((String::from_utf8_lossy(&bytes).into_owned(), earlier))
}

fn misshapen(what: &str) -> Error {
    Kind::Unreadable.because(format!("{what} does not hold names and values, as it must."))
}

fn in_json(text: &str, app: &App, name: &str, launch: &Launch) -> Result<(String, Option<Launch>)> {
    // Only what the client itself can read counts as whole.
    let is_lenient = app.syntax == Syntax::JsonWithComments;
    let options = ParseOptions {
        allow_comments: is_lenient,
        allow_trailing_commas: is_lenient,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let root = CstRootNode::parse(text, &options)
        .map_err(|error| Kind::Unreadable.because(format!("It is not valid JSON: {error}.")))?;
    let top = root.object_value_or_create().ok_or_else(|| misshapen("The file"))?;
    let servers = top.object_value_or_create(app.servers_key).ok_or_else(|| misshapen(app.servers_key))?;
    let is_new = servers.get(name).is_none();
    let entry = servers.object_value_or_create(name).ok_or_else(|| misshapen(name))?;
    let text_of = |node: CstNode| node.as_string_lit()?.decoded_value().ok();
    let earlier = (!is_new).then(|| Launch {
        command: entry.get("command").and_then(|command| text_of(command.value()?)).unwrap_or_default(),
        args: entry.array_value("args").iter().flat_map(|args| args.elements()).filter_map(text_of).collect(),
    });
    let args = CstInputValue::Array(launch.args.iter().map(CstInputValue::from).collect());
    let kind = app.states_type.then(|| ("type", "stdio".into()));
    for (key, value) in kind.into_iter().chain([("command", launch.command.as_str().into()), ("args", args)]) {
        match entry.get(key) {
            Some(property) => property.set_value(value),
            None => drop(entry.append(key, value)),
        }
    }
    Ok((root.to_string(), earlier))
}

fn in_toml(text: &str, app: &App, name: &str, launch: &Launch) -> Result<(String, Option<Launch>)> {
    fn table_in<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike> {
        if !parent.contains_key(key) {
            let mut table = Table::new();
            table.set_implicit(true);
            parent.insert(key, table.into());
        }
        parent.get_mut(key).and_then(Item::as_table_like_mut).ok_or_else(|| misshapen(key))
    }
    let mut document = text.parse::<DocumentMut>().map_err(|error| {
        let line =
            text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count() + 1;
        Kind::Unreadable.because(format!("It is not valid TOML: {} on line {line}.", error.message().trim()))
    })?;
    let servers = table_in(document.as_table_mut(), app.servers_key)?;
    let is_new = !servers.contains_key(name);
    let entry = table_in(servers, name)?;
    let args = entry.get("args").and_then(Item::as_array).into_iter().flatten();
    let earlier = (!is_new).then(|| Launch {
        command: entry.get("command").and_then(Item::as_str).unwrap_or_default().into(),
        args: args.filter_map(|word| word.as_str().map(str::to_owned)).collect(),
    });
    for (key, mut new) in [("command", value(&launch.command)), ("args", value(Array::from_iter(&launch.args)))] {
        let Some(old) = entry.get_mut(key) else {
            entry.insert(key, new);
            continue;
        };
        if let Some((old, new)) = old.as_value().zip(new.as_value_mut()) {
            *new.decor_mut() = old.decor().clone();
        }
        *old = new;
    }
    Ok((document.to_string(), earlier))
}
