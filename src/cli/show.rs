//! `notefold show`.

use clap::Args;
use serde_json::Value as Json;

use super::context::Context;
use super::note_name::NoteName;
use super::table::uncut_table;
use super::terminal::{FAINT, Line, NOTICE, PATH, PLAIN, STRONG};
use super::wording;
use crate::error::Result;
use crate::note::Revision;
use crate::vault::{NoteView, Read};

#[derive(Args)]
pub(super) struct Show {
    #[command(flatten)]
    name: NoteName,
    /// Only the section under this heading
    #[arg(long, short, value_name = "HEADING")]
    section: Option<String>,
    /// Only the headings, with their lines
    #[arg(long)]
    outline: bool,
    /// Only the text, without title and tags
    #[arg(long, conflicts_with = "outline")]
    content: bool,
    /// An earlier version, as `notefold history` lists it
    #[arg(long, short)]
    revision: Option<Revision>,
}

impl Show {
    pub fn run(self, context: &Context) -> Result<()> {
        let Show { name, section, outline, content, revision } = self;
        let read = Read { section, outline, revision, ..Read::default() };
        let note = context.work(|client| client.read_note(&Read { id: name.resolved(client), ..read }))?;
        context.report(&note, |note| {
            let text = note.content.iter().filter(|text| !text.is_empty());
            match &note.outline {
                Some(headings) => uncut_table(headings.iter().map(|entry| {
                    let marks = "#".repeat(entry.level.into());
                    vec![Line::of(NOTICE, entry.line), Line::of(FAINT, marks + " ").and(PLAIN, &entry.heading)]
                })),
                None if content => text.map(Line::from).collect(),
                None => facts(note).into_iter().chain(text.flat_map(|text| [Line::default(), text.into()])).collect(),
            }
        })
    }
}

fn facts(note: &NoteView) -> Vec<Line> {
    let row = |name: &str, style, value: &str| vec![Line::of(FAINT, name), Line::of(style, value)];
    let mut rows = vec![row("title", STRONG, &note.title), row("path", PATH, note.path.as_str())];
    rows.extend(wording::tags(note).map(|(name, values)| row(name, PLAIN, &values)));
    rows.extend((!note.hashtags.is_empty()).then(|| row("hashtags", PLAIN, &note.hashtags.join(", "))));
    rows.extend(
        note.properties.iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| row(key, PLAIN, &plain(value))),
    );
    rows.push(row("created", PLAIN, &wording::local_time(note.created)));
    let author = note.updated_by.as_ref().map(|actor| format!(" by {actor}")).unwrap_or_default();
    rows.push(row("updated", PLAIN, &(wording::local_time(note.updated) + &author)));
    rows.extend([row("id", FAINT, &note.id), row("revision", FAINT, &note.revision.to_string())]);
    let problems = note.problems.iter().map(|problem| format!("line {}: {}", problem.line, problem.message));
    rows.extend(problems.map(|problem| row("problem", NOTICE, &problem)));
    uncut_table(rows)
}

fn plain(value: &Json) -> String {
    match value {
        Json::String(text) => text.trim().replace('\n', " "),
        Json::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
