//! `notefold history`.

use clap::{Args, ValueHint};
use indicatif::HumanBytes;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ZonedDateTime};

use super::context::Context;
use super::filter_flags::PagingFlags;
use super::note_name::NoteName;
use super::table::uncut_table;
use super::terminal::{FAINT, Line, NOTICE, PATH, PLAIN};
use super::wording;
use crate::error::Result;
use crate::spelling::counted;
use crate::vault::{Client, Version};

#[derive(Args)]
pub(super) struct History {
    /// A note's path, id or title, even if it was deleted [default: all notes]
    #[arg(value_hint = ValueHint::FilePath)]
    note: Option<String>,
    #[command(flatten)]
    paging: PagingFlags,
    /// Erase for good what was replaced or deleted before then: an age (90d, 6mo, 1y), a date (2027-01-31), or all
    #[arg(long, value_name = "WHEN", value_parser = cutoff, conflicts_with_all = ["limit", "cursor"])]
    prune: Option<Timestamp>,
    /// Count what --prune would erase, and erase nothing
    #[arg(long, requires = "prune")]
    dry_run: bool,
}

fn cutoff(typed: &str) -> Result<Timestamp, &'static str> {
    let now = ZonedDateTime::now();
    if typed == "all" {
        return Ok(now.timestamp());
    }
    let by_date = || typed.parse::<jiff::civil::Date>().ok()?.to_zoned_datetime(TimeZone::system()).ok();
    // Whoever types 6m means months, and would lose all but the last six minutes.
    let is_in_days = |age: &Span| age.is_positive() && typed.ends_with(char::is_alphabetic) && age.get_minutes() == 0;
    let by_age = || now.checked_sub(typed.parse().ok().filter(is_in_days)?).ok();
    let time =
        by_date().or_else(by_age).ok_or("give an age such as 90d, 6mo or 1y, a date such as 2027-01-31, or all")?;
    if time > now { Err("that is in the future. To erase everything, say all") } else { Ok(time.timestamp()) }
}

impl History {
    pub fn run(self, context: &Context) -> Result<()> {
        let name = |client: &Client| self.note.clone().map(|note| NoteName { note }.resolved(client));
        if let Some(before) = self.prune {
            let pruned = context.work(|client| client.prune_history(name(client).as_deref(), before, self.dry_run))?;
            let verb = if pruned.dry_run { "Would erase" } else { "Erased" };
            let versions = counted(pruned.versions, "old version");
            return context
                .report(&pruned, |_| vec![format!("{verb} {versions} ({}).", HumanBytes(pruned.bytes)).into()]);
        }
        let history = context.work(|client| client.history(name(client).as_deref(), &self.paging.into()))?;
        context.report(&history, |history| uncut_table(history.versions.iter().map(row)))?;
        if history.versions.is_empty() {
            context.hint("History has nothing yet. It begins with the first change made through Notefold.");
        } else if history.next_cursor.is_some() {
            context.hint("--limit shows more.");
        }
        Ok(())
    }
}

fn row(version: &Version) -> Vec<Line> {
    let model = version.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
    vec![
        Line::of(NOTICE, version.revision),
        Line::of(FAINT, wording::local_time(version.time)),
        Line::of(PLAIN, &version.action),
        Line::of(PLAIN, &version.actor).and(FAINT, model),
        Line::of(PATH, &version.path),
    ]
}
