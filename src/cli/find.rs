//! `notefold find`.

use clap::Args;

use super::context::Context;
use super::filter_flags::{FilterFlags, PagingFlags};
use super::table::table;
use super::terminal::{self, FAINT, Line, NOTICE, PATH, PLAIN};
use super::wording;
use crate::error::Result;
use crate::vault::{self, Detail, NoteView};

#[derive(Args)]
pub(super) struct Find {
    #[command(flatten)]
    filter: FilterFlags,
    /// modified, updated or created (newest first), title, path, or a dimension [default: modified]
    #[arg(long, value_name = "ORDER")]
    sort: Option<String>,
    #[command(flatten)]
    paging: PagingFlags,
    /// With --json, leave out each note's text
    #[arg(long)]
    summary: bool,
}

impl Find {
    pub fn run(self, context: &Context) -> Result<()> {
        let detail = if context.json && !self.summary { Detail::Full } else { Detail::Summary };
        let find = vault::Find { filter: self.filter.into(), sort: self.sort, detail, paging: self.paging.into() };
        let page = context.work(|client| client.find_notes(&find))?;
        let is_terminal = terminal::is_terminal();
        context.report(&page, |page| table(page.notes.iter().map(|note| row(note, is_terminal))))?;
        page.caveats().filter(|_| !context.json).for_each(terminal::remark);
        context.hint(wording::page_size(&page));
        Ok(())
    }
}

fn row(note: &NoteView, is_terminal: bool) -> Vec<Line> {
    let tags: Vec<String> = wording::tags(note).map(|(_, values)| values).collect();
    vec![
        Line::of(PATH, &note.path),
        Line::of(FAINT, wording::local_day(note.modified)),
        Line::of(NOTICE, tags.join(", ")),
        Line::of(PLAIN, if is_terminal { wording::telling_title(note) } else { &note.title }),
    ]
}
