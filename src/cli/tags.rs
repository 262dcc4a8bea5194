//! `notefold tags`.

use clap::Args;

use super::context::Context;
use super::table::uncut_table;
use super::terminal::{self, FAINT, Line, PLAIN, STRONG};
use crate::error::{Result, refuse};
use crate::spelling::{listed, quoted, same, suggestion};
use crate::vault::{Client, HASHTAGS};

#[derive(Args)]
pub(super) struct Tags {
    /// Only this dimension, or hashtags
    dimension: Option<String>,
}

impl Tags {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut counts = context.work(Client::tag_counts)?;
        if let Some(wanted) = &self.dimension {
            let names = || counts.keys().map(String::as_str);
            if !names().chain([HASHTAGS]).any(|name| same(name, wanted)) {
                let (hint, all) = (suggestion(wanted, names()), listed(names()));
                refuse!(InvalidArgument, "{} is not a dimension.{hint} There are: {all}.", quoted(wanted));
            }
            counts.retain(|name, _| same(name, wanted));
        }
        let is_terminal = terminal::is_terminal();
        context.report(&counts, |counts| {
            uncut_table(counts.iter().flat_map(|(name, values)| {
                values.iter().enumerate().map(move |(place, (value, notes))| {
                    let (name, digits) =
                        if is_terminal { (if place == 0 { name.as_str() } else { "" }, 5) } else { (name.as_str(), 0) };
                    vec![
                        Line::of(STRONG, name),
                        Line::of(FAINT, format_args!("{notes:>digits$}")),
                        Line::of(PLAIN, value),
                    ]
                })
            }))
        })?;
        if counts.values().all(|values| values.is_empty()) {
            context.hint("No tags are in use. `notefold schema` lists those that a note can have.");
        }
        Ok(())
    }
}
