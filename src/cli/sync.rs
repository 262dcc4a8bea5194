//! `notefold sync`.

use std::io::{IsTerminal, stderr, stdin};

use super::context::Context;
use super::setup::this_program;
use super::terminal;
use crate::error::Result;
use crate::spelling::counted;

pub(super) fn run(context: &Context) -> Result<()> {
    let synced = context.client()?.sync(&this_program()?, stdin().is_terminal() && stderr().is_terminal())?;
    if context.json {
        return terminal::print_json(&synced);
    }
    let done = [
        ("committed", synced.files_committed, "file"),
        ("pulled", synced.commits_pulled, "commit"),
        ("pushed", synced.commits_pushed, "commit"),
    ];
    let done = done.into_iter().filter(|(_, count, _)| *count > 0);
    let done: Vec<String> = done.map(|(verb, count, noun)| format!("{verb} {}", counted(count, noun))).collect();
    let summary = if done.is_empty() { "nothing to do".into() } else { done.join(", ") };
    terminal::print(format!("In step with {}: {summary}.", synced.upstream))
}
