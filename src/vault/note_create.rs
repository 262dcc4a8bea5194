//! Makes a note, and never over another.

use jiff::Timestamp;
use serde_json::{Map, Value as Json};

use super::locate::By;
use super::note_update::check_size;
use super::place::numbered;
use super::plan::{Plan, Subject, Write};
use super::tag_check::{checked_title, property_settings};
use super::vocabulary::SCHEMA_FILE;
use super::{Client, NoteView, State, TagArguments, WriteOptions};
use crate::error::{Kind, Result, refuse};
use crate::note::{BodyEdit, Change, Moment, Note, Setting};
use crate::path::{VaultPath, file_stem_for};
use crate::schema;
use crate::spelling::{quoted, same};
use crate::store::{Action, Stat};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IfExists {
    /// The new file gets a number.
    #[default]
    KeepBoth,
    Append,
    Error,
}

#[derive(Debug, Clone, Default)]
pub struct NewNote {
    pub title: String,
    pub content: String,
    pub tags: TagArguments,
    pub folder: Option<String>,
    pub path: Option<String>,
    pub properties: Map<String, Json>,
    pub if_exists: IfExists,
}

impl Client {
    pub fn create_note(&self, new: &NewNote, options: &WriteOptions) -> Result<NoteView> {
        let title = checked_title(&new.title)?;
        check_size(&new.content)?;
        let mut written = self.write(options, |state| Ok((self.plan_creation(state, new, title, options)?, ())))?;
        let (view, text) = self.written_note(&mut written)?;
        self.with_content(view, &text)
    }

    fn plan_creation(&self, state: &State, new: &NewNote, title: &str, options: &WriteOptions) -> Result<Plan> {
        let wanted = self.checked_place(state, &self.wanted_path(new, title)?)?;
        for path in numbered(&wanted) {
            if !self.is_taken(state, &path) {
                return self.plan_new_file(state, new, title, path);
            }
            // Two titles can share a file name, and are then still two notes.
            let occupant = state.catalog.occupant(&path).and_then(|path| state.catalog.at(path));
            let existing = occupant.filter(|entry| {
                path == wanted && (new.path.is_some() || same(entry.path.stem(), title))
                    || new.path.is_none() && same(entry.title(), title)
            });
            match (existing, new.if_exists) {
                (Some(entry), IfExists::Error) => refuse!(
                    Conflict,
                    "{} exists already. Choose another title, or change that note.",
                    quoted(entry.path.as_str())
                ),
                (Some(entry), IfExists::Append) => {
                    let (_, original) = self.original(state, entry.path.as_str(), By::IdOrPath, options)?;
                    let body = if new.content.trim().is_empty() {
                        Vec::new()
                    } else {
                        original.note.body_splices(BodyEdit::Append, &new.content, None)?
                    };
                    return Ok(self.plan_change(state, Action::Edit, original, Vec::new(), body)?.0);
                }
                _ => {}
            }
        }
        Err(Kind::Conflict.because("No file name is free."))
    }

    fn wanted_path(&self, new: &NewNote, title: &str) -> Result<VaultPath> {
        let folder = match (&new.folder, &new.path) {
            (Some(_), Some(_)) => refuse!(InvalidArgument, "Give folder or path, not both."),
            (None, Some(path)) => match VaultPath::parse(path)? {
                parsed if parsed.is_note() => return Ok(parsed),
                _ => refuse!(InvalidArgument, "The path {} must end in .md. For a folder, use folder.", quoted(path)),
            },
            (Some(folder), None) => VaultPath::parse(folder)?,
            (None, None) => self.access.writable.first().cloned().unwrap_or_default(),
        };
        Ok(folder.join(&format!("{}.md", file_stem_for(title))))
    }

    fn plan_new_file(&self, state: &State, new: &NewNote, title: &str, path: VaultPath) -> Result<Plan> {
        let (schema, zone, now) = (state.catalog.schema(), state.catalog.zone(), Timestamp::now());
        let mut settings = vec![Setting::Key("title".into(), title.into())];
        settings.extend(self.tag_settings(state, &new.tags, None)?);
        settings.extend(property_settings(schema, &new.properties, self.vault.audience)?);
        settings
            .extend(["created", "updated"].map(|key| Setting::Key(key.into(), Moment::utc(now).to_string().into())));
        let (empty, id) = (Note::parse(Vec::new(), self.vault.audience), uuid::Uuid::new_v4().to_string());
        let body = empty.body_splices(BodyEdit::Overwrite, &new.content, None)?;
        let note =
            empty.changed(Change { settings, body, schema, id: &id, now, zone })?.map_or(empty, |(note, _)| note);
        let bytes = note.source().bytes()?.to_vec();
        let mut plan = Plan {
            subject: Some(Subject { path: path.clone(), bytes: Vec::new(), stat: Stat::made_at(now) }),
            ..Plan::default()
        };
        if state.catalog.has_no_notes() && !state.vocabulary.has_file && self.access.allows(&SCHEMA_FILE) {
            plan.writes.push(Write::create(
                Action::Vocabulary,
                SCHEMA_FILE,
                String::new(),
                schema::DEFAULT_TEXT.into(),
            ));
        }
        plan.writes
            .push(Write { has_secrets: note.meta.has_secrets, ..Write::create(Action::Create, path, id, bytes) });
        Ok(plan)
    }
}
