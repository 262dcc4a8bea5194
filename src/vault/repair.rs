//! The repairs that need no guess at what a person meant. Each is an ordinary change, which can be undone.

use jiff::Timestamp;
use serde::Serialize;

use super::check::is_in;
use super::plan::{Original, Plan};
use super::{Client, LocatedProblem, Preview, State, WriteOptions};
use crate::catalog::Entry;
use crate::error::{Problem, Result};
use crate::note::{Audience, Change, Field, Note, Setting, Splice, line_end};
use crate::path::{VaultPath, file_stem_for};
use crate::spelling::{quoted, same};
use crate::store::Action;

/// Keys that hold a sentence. After any other, a second colon may as well be a missing line end.
const PROSE_KEYS: [&str; 4] = ["title", "subtitle", "description", "summary"];

#[derive(Debug, Serialize)]
pub struct Repairs {
    /// Each says what was done.
    pub fixed: Vec<LocatedProblem>,
    #[serde(flatten)]
    pub preview: Preview,
}

/// A note after one repair, and what that did.
type Repaired = (Note, Problem);

impl Client {
    pub fn repair(&self, scope: &[VaultPath], options: &WriteOptions) -> Result<Repairs> {
        let written = self.write(options, |state| {
            let is_due = |entry: &Entry| {
                entry.failure.is_none()
                    && !entry.stat.read_only
                    && is_in(scope, &entry.path)
                    && !state.problems_of(entry).is_empty()
            };
            let (mut plan, mut fixed) = (Plan::default(), Vec::new());
            for entry in state.catalog.entries().filter(|entry| is_due(entry)) {
                let Some(original) = self.read_original(state, &entry.path, self.vault.audience)? else { continue };
                let (note, done) = repaired(state, entry, &original, self.vault.audience);
                if !done.is_empty() {
                    plan.writes.push(self.rewriting(state, Action::Update, original, note.source().bytes()?.into())?);
                    fixed.extend(done.into_iter().map(|problem| LocatedProblem { path: entry.path.clone(), problem }));
                }
            }
            Ok((plan, fixed))
        })?;
        Ok(Repairs { fixed: written.findings, preview: written.preview })
    }
}

fn repaired(state: &State, entry: &Entry, original: &Original, audience: Audience) -> (Note, Vec<Problem>) {
    let (mut note, mut done) = (Note::parse(original.bytes.clone(), audience), Vec::new());
    while let Some((next, what)) = without_repeat(&note, audience).or_else(|| with_quotes(&note, audience)) {
        note = next;
        done.push(what);
    }
    if let Some((next, what)) = with_own_id(state, entry, &note) {
        note = next;
        done.push(what);
    }
    (note, done)
}

/// Where a field's first line starts, and that line.
fn line_of<'a>(note: &'a Note, field: &Field) -> Option<(usize, &'a str)> {
    let (text, mut line_at) = (note.text(), note.lines());
    let mut starts = std::iter::once(0).chain(text.match_indices('\n').map(|(end, _)| end + 1));
    starts.find(|&start| line_at(start) == field.line).map(|start| (start, &text[start..line_end(text, start)]))
}

/// The note after a splice, if it has exactly the `expected` fields and the content that it had.
fn spliced<'a>(
    note: &Note,
    splice: Splice,
    audience: Audience,
    expected: impl Iterator<Item = &'a Field>,
) -> Option<Note> {
    fn meaning(field: &Field) -> (&str, Vec<&str>) {
        (&field.key, field.node.texts())
    }
    let next = Note::parse(note.source().spliced(&[splice]).ok()?, audience);
    let expected: Vec<_> = expected.map(meaning).collect();
    (next.meta.fields.iter().map(meaning).collect::<Vec<_>>() == expected && next.content() == note.content())
        .then_some(next)
}

/// A merge can leave the very same line twice.
fn without_repeat(note: &Note, audience: Audience) -> Option<Repaired> {
    let fields = &note.meta.fields;
    fields.iter().enumerate().find_map(|(place, later)| {
        let earlier = fields[..place].iter().find(|earlier| *earlier == later)?;
        let (start, line) =
            line_of(note, later).filter(|(_, line)| line_of(note, earlier).is_some_and(|first| first.1 == *line))?;
        let others = fields.iter().filter(|field| !std::ptr::eq(*field, later));
        let next = spliced(note, Splice::new(start.checked_sub(1)?..start + line.len(), ""), audience, others)?;
        Some((next, Problem::new(later.line, format!("Removed the second, identical {} line.", quoted(&later.key)))))
    })
}

/// `title: Plan: two` is read as text here already, and quotes make every other reader agree.
fn with_quotes(note: &Note, audience: Audience) -> Option<Repaired> {
    let is_faulty = |note: &Note, line: u32| note.meta.problems.iter().any(|problem| problem.line == line);
    let prose = note.meta.fields.iter().filter(|field| PROSE_KEYS.iter().any(|key| same(key, &field.key)));
    prose.filter(|field| is_faulty(note, field.line)).find_map(|field| {
        let (start, line) = line_of(note, field)?;
        let value = field.node.value.as_text().filter(|value| {
            value.starts_with(char::is_alphanumeric) && (value.contains(": ") || value.ends_with(':'))
        })?;
        let at = start + line.trim_end().strip_suffix(value)?.len();
        let splice = Splice::new(at..at + value.len(), format!("'{}'", value.replace('\'', "''")));
        let next =
            spliced(note, splice, audience, note.meta.fields.iter()).filter(|next| !is_faulty(next, field.line))?;
        Some((next, Problem::new(field.line, format!("Put the value of {} in quotes.", quoted(&field.key)))))
    })
}

fn with_own_id(state: &State, entry: &Entry, note: &Note) -> Option<Repaired> {
    let (shared, line) = (note.meta.id()?, note.meta.id_field()?.line);
    let keeper = keeper_of(state, shared).filter(|keeper| keeper.path != entry.path)?;
    let id = uuid::Uuid::new_v4().to_string();
    let change = Change {
        settings: vec![Setting::Key("id".into(), id.as_str().into())],
        body: Vec::new(),
        schema: state.catalog.schema(),
        id: &id,
        now: Timestamp::now(),
        zone: state.catalog.zone(),
    };
    let (next, _) = note.changed(change).ok()??;
    Some((next, Problem::new(line, format!("Gave this copy a fresh id. {} keeps the old one.", keeper.path))))
}

/// Which of the notes that share an id was there first. A checkout resets file times, so names count before them.
fn keeper_of<'a>(state: &'a State, id: &'a str) -> Option<&'a Entry> {
    let holders: Vec<&Entry> = state.catalog.storing(id).map(|entry| &**entry).collect();
    holders.iter().copied().min_by_key(|entry| {
        let first_record =
            state.log.trail(id).and_then(|trail| trail.stays.iter().position(|stay| stay.path == entry.path));
        let (stem, others) = (entry.path.stem(), holders.iter().map(|other| other.path.stem()));
        let extends_a_name = others.take(100).any(|other| other != stem && stem.contains(other));
        let is_named_by_title = same(stem, &file_stem_for(entry.title()));
        (first_record.unwrap_or(usize::MAX), extends_a_name, !is_named_by_title, entry.stat.created_at(), &entry.path)
    })
}
