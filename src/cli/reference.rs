//! Keeps the reference in `docs/commands.md` the same as the help.

use std::fmt::Write;

use clap::{Arg, Command};

use super::filter_flags;
use crate::schema::Schema;

const HEAD: &str = "# Command reference\n\n<!-- Generated from the help by `NOTEFOLD_BLESS=1 cargo test reference`. -->\n\n\
    The tag flags are those of the default vocabulary. [The command line](command-line.md) has the rules.\n";

fn row(argument: &Arg) -> String {
    let value =
        argument.get_value_names().filter(|_| argument.get_action().takes_values()).map(|names| names.join(" "));
    let short = argument.get_short().map(|short| format!("-{short},"));
    let name: Vec<String> =
        [short, argument.get_long().map(|long| format!("--{long}")), value].into_iter().flatten().collect();
    let mut notes =
        argument.get_help().map(ToString::to_string).unwrap_or_default().replace('<', "\\<").replace('|', "\\|");
    if argument.get_action().takes_values() {
        let choices: Vec<_> =
            argument.get_possible_values().iter().map(|choice| format!("`{}`", choice.get_name())).collect();
        if !choices.is_empty() {
            let _ = write!(notes, ": {}", choices.join(", "));
        }
        if let Some(default) = argument.get_default_values().first().filter(|_| !argument.is_hide_default_value_set()) {
            let _ = write!(notes, " [default: {}]", default.display());
        }
    }
    if let Some(variable) = argument.get_env() {
        let _ = write!(notes, " (`{}`)", variable.display());
    }
    format!("| `{}` | {notes} |\n", name.join(" "))
}

fn section(command: &mut Command, is_top: bool) -> String {
    let usage = command.render_usage().to_string().replace("Usage: ", "").replace("\n       ", "\n");
    let name = command.get_bin_name().unwrap_or(command.get_name());
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    let mut text = format!("\n## {name}\n\n{}.\n\n```text\n{usage}\n```\n", about.trim_end_matches('.'));
    let is_own = |argument: &&Arg| {
        let is_everywhere = ["vault", "json"].contains(&argument.get_id().as_str());
        !argument.is_hide_set() && argument.get_id() != "help" && (is_top || !is_everywhere)
    };
    let rows: String = command
        .get_positionals()
        .chain(command.get_arguments().filter(|it| !it.is_positional()))
        .filter(is_own)
        .map(row)
        .collect();
    if !rows.is_empty() {
        let _ = write!(text, "\n| Argument | Meaning |\n|---|---|\n{rows}");
    }
    let below = command.get_subcommands_mut().filter(|below| below.get_name() != "help" && !below.is_hide_set());
    text + &below.map(|below| section(below, false)).collect::<String>()
}

#[test]
fn the_reference_in_the_docs_is_current() {
    let mut grammar = super::grammar(Schema::built_in(), filter_flags::listing_values);
    grammar.build();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");
    let current = format!("{HEAD}{}", section(&mut grammar, true));
    if std::env::var_os("NOTEFOLD_BLESS").is_some() {
        return std::fs::write(path, current).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == current, "run `NOTEFOLD_BLESS=1 cargo test reference`");
}
