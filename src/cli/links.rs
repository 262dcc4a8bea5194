//! `notefold links`.

use clap::Args;

use super::context::Context;
use super::note_name::NoteName;
use super::table::uncut_table;
use super::terminal::{BAD, FAINT, Line, PATH, STRONG};
use crate::error::Result;
use crate::vault::LinkView;

#[derive(Args)]
pub(super) struct Links {
    #[command(flatten)]
    name: NoteName,
    /// Also list similar notes that are not linked yet
    #[arg(long)]
    related: bool,
}

impl Links {
    pub fn run(self, context: &Context) -> Result<()> {
        let links = context.work(|client| client.links(&self.name.resolved(client), self.related, None))?;
        let related = links.related.as_deref().unwrap_or_default();
        let kinds = [("to", &links.outgoing[..]), ("from", &links.backlinks), ("related", related)];
        let rows: Vec<_> = kinds.iter().flat_map(|(kind, links)| links.iter().map(|link| row(kind, link))).collect();
        if rows.is_empty() {
            context.hint("No links lead to or from this note.");
        }
        context.report(&links, |_| uncut_table(rows))
    }
}

fn row(kind: &str, link: &LinkView) -> Vec<Line> {
    let line = Line::of(FAINT, link.line.map(|line| format!("line {line}")).unwrap_or_default());
    match &link.path {
        Some(path) => vec![Line::of(STRONG, kind), Line::of(PATH, path), line],
        None => vec![Line::of(BAD, "broken"), Line::of(BAD, link.target.as_deref().unwrap_or_default()), line],
    }
}
