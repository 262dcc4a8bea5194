//! Changes a note's title, tags, properties or text.

use jiff::Timestamp;
use serde_json::{Map, Value as Json};

use super::locate::By;
use super::plan::{Original, Plan, Write};
use super::tag_check::{checked_title, property_settings};
use super::{Client, NoteView, State, TagArguments, WriteOptions};
use crate::error::{Result, refuse};
use crate::note::{BodyEdit, Change, MAX_NOTE_BYTES, Note, Section, Setting, Splice, Tags, normalize_content};
use crate::store::Action;

/// Only what is given changes.
#[derive(Debug, Clone, Default)]
pub struct Update {
    pub id: String,
    pub title: Option<String>,
    pub content: Option<String>,
    pub tags: TagArguments,
    pub properties: Map<String, Json>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EditAction {
    #[default]
    Append,
    Prepend,
    Replace,
    ReplaceSection,
}

#[derive(Debug, Clone)]
pub struct Edit {
    pub id: String,
    pub action: EditAction,
    pub text: String,
    pub old_text: Option<String>,
    pub section: Option<String>,
}

pub(super) fn check_size(text: &str) -> Result<()> {
    if text.len() > MAX_NOTE_BYTES {
        refuse!(TooLarge, "The text is over 16 MiB. Split it into several notes.");
    }
    Ok(())
}

impl Client {
    pub fn update_note(&self, update: &Update, options: &WriteOptions) -> Result<NoteView> {
        if update.title.is_none() && update.content.is_none() && update.tags.is_empty() && update.properties.is_empty()
        {
            refuse!(
                InvalidArgument,
                "There is nothing to change. Give a title, content, tags or properties; an empty one counts as not given."
            );
        }
        let title = update.title.as_deref().map(checked_title).transpose()?;
        update.content.as_deref().map(check_size).transpose()?;
        let mut written = self.write(options, |state| {
            let (entry, original) = self.original(state, &update.id, By::IdOrPath, options)?;
            let (schema, note) = (state.catalog.schema(), &original.note);
            let title = title.filter(|title| *title != note.meta.title_at(&original.path));
            let mut settings: Vec<Setting> =
                title.map(|title| Setting::Key("title".into(), title.into())).into_iter().collect();
            settings.extend(self.tag_settings(state, &update.tags, Some(&Tags::read(&note.meta, schema)))?);
            settings.extend(property_settings(schema, &update.properties, self.vault.audience)?);
            let content = update.content.as_deref().filter(|content| normalize_content(content) != note.content());
            let body = content.map(|content| self.overwriting(state, &original, None, content, options)).transpose()?;
            let (mut plan, changed) =
                self.plan_change(state, Action::Update, original, settings, body.unwrap_or_default())?;
            plan.writes.iter_mut().for_each(|write| write.is_fresh |= content.is_some());
            let links_updated = title.and_then(|title| self.follow_title(state, &entry, title, &mut plan));
            Ok((plan, (changed, links_updated)))
        })?;
        let (view, text) = self.written_note(&mut written)?;
        let (changed, links_updated) = written.findings;
        if update.content.is_some() && !options.dry_run {
            let mut shown = self.shown.lock();
            shown.forget(&view.id);
            shown.record(&view.id, &text, 0..text.content().len(), &[]);
        }
        self.with_content(NoteView { changed: Some(changed), links_updated, ..view }, &text)
    }

    pub fn edit_note(&self, edit: &Edit, options: &WriteOptions) -> Result<NoteView> {
        check_size(&edit.text)?;
        let (body_edit, by) = match (edit.action, edit.old_text.as_deref(), &edit.section) {
            (EditAction::Replace, Some(old), _) if !old.is_empty() => (BodyEdit::Replace(old), By::IdOrPath),
            (EditAction::Replace, ..) => {
                refuse!(InvalidArgument, "The action replace needs old_text: the exact text to replace.")
            }
            (_, Some(_), _) => refuse!(InvalidArgument, "old_text goes with the action replace, and only with that."),
            (EditAction::ReplaceSection, _, Some(_)) => (BodyEdit::Overwrite, By::IdOrPath),
            (EditAction::ReplaceSection, ..) => {
                refuse!(InvalidArgument, "The action replace_section needs section: the heading's text.")
            }
            _ if edit.text.trim().is_empty() => refuse!(InvalidArgument, "There is no text to add."),
            (EditAction::Append, ..) => (BodyEdit::Append, By::AnyName),
            (EditAction::Prepend, ..) => (BodyEdit::Prepend, By::AnyName),
        };
        let mut written = self.write(options, |state| {
            let (_, original) = self.original(state, &edit.id, by, options)?;
            let section = edit.section.as_deref().map(|name| original.note.section(name)).transpose()?;
            let (body, replaced) = match (body_edit, section) {
                (BodyEdit::Overwrite, Some(section)) => {
                    let text = without_heading(&original.note, &section, &edit.text);
                    let body = self.overwriting(state, &original, Some(&section), text, options)?;
                    (body, Some((Note::parse(original.bytes.clone(), self.vault.audience), section)))
                }
                (_, section) => (original.note.body_splices(body_edit, &edit.text, section.as_ref())?, None),
            };
            Ok((
                Plan { wants_diff: true, ..self.plan_change(state, Action::Edit, original, Vec::new(), body)?.0 },
                replaced,
            ))
        })?;
        let (view, text) = self.written_note(&mut written)?;
        if let Some((old, section)) = written.findings.filter(|_| !options.dry_run) {
            self.shown.lock().replaced(&view.id, &old, &text, &section);
        }
        Ok(view)
    }

    /// Splices that replace the content or a section, if the client has seen what they erase.
    fn overwriting(
        &self,
        state: &State,
        original: &Original,
        section: Option<&Section>,
        text: &str,
        options: &WriteOptions,
    ) -> Result<Vec<Splice>> {
        let Original { id, note, .. } = original;
        note.source().bytes()?;
        let is_ours = state.record_of(id, note.revision).is_some_and(|record| record.whole);
        self.shown.lock().check(id, note, section, options.expected_revision.is_some(), is_ours)?;
        note.body_splices(BodyEdit::Overwrite, text, section)
    }

    /// Also gives the names of what changes. The plan is empty if nothing does.
    pub(super) fn plan_change(
        &self,
        state: &State,
        action: Action,
        original: Original,
        settings: Vec<Setting>,
        body: Vec<Splice>,
    ) -> Result<(Plan, Vec<String>)> {
        let (schema, zone) = (state.catalog.schema(), state.catalog.zone());
        let mut plan = Plan { subject: original.subject(), ..Plan::default() };
        let Some((note, changed)) =
            original.note.changed(Change { settings, body, schema, id: &original.id, now: Timestamp::now(), zone })?
        else {
            return Ok((plan, Vec::new()));
        };
        let is_fresh = original.note.content().is_empty();
        plan.writes.push(Write { is_fresh, ..Write::put(action, original, &note)? });
        Ok((plan, changed))
    }
}

/// Callers often repeat the heading, which stays in any case.
fn without_heading<'a>(note: &Note, section: &Section, text: &'a str) -> &'a str {
    let heading = note.text()[section.heading.range.clone()].trim();
    text.trim_start()
        .strip_prefix(heading)
        .filter(|rest| rest.is_empty() || rest.starts_with(['\n', '\r']))
        .unwrap_or(text)
}
