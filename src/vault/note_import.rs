//! Adds notes from elsewhere: each once however often it is offered, and never over another file.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use jiff::Timestamp;
use serde::Serialize;

use super::adoption::{Additions, Offer};
use super::place::{MAX_PATH_BYTES, numbered};
use super::plan::Plan;
use super::steps::{Import, Step};
use super::vocabulary::SCHEMA_FILE;
use super::{Client, State, WriteOptions};
use crate::catalog::Entry;
use crate::error::{Error, Result, refuse};
use crate::note::{Change, Meta, Note, Revision, Setting, Tags, derived_id};
use crate::path::{VaultPath, file_stem_for, is_portable};
use crate::schema::Schema;
use crate::spelling::{fold, quoted, same};
use crate::store::{Action, Payload};
use crate::whole_file::digest_of;

/// Everything that one source holds.
#[derive(Default)]
pub struct Shipment {
    pub notes: Vec<Arrival>,
    /// Each with the file to copy.
    pub attachments: Vec<(VaultPath, PathBuf)>,
    pub vocabulary: Offer,
    /// What could not be read.
    pub left_out: Vec<Remark>,
    pub remarks: Vec<Remark>,
}

pub struct Arrival {
    /// How to find it in the source.
    pub label: String,
    pub path: VaultPath,
    /// The payload, parsed.
    pub note: Note,
    pub payload: Payload,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Remark {
    pub about: String,
    pub message: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Imported {
    pub added: Vec<VaultPath>,
    pub attachments: Vec<VaultPath>,
    /// How many notes the vault has already.
    pub already_there: usize,
    pub vocabulary_added: Additions,
    /// How many of the added notes lack a required tag.
    pub missing_tags: usize,
    pub remarks: Vec<Remark>,
    pub left_out: Vec<Remark>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
}

impl Remark {
    pub fn new(about: impl ToString, message: impl Into<String>) -> Remark {
        Remark { about: about.to_string(), message: message.into() }
    }
}

impl Client {
    /// Adds what the vault lacks, below the folder `into`.
    pub fn import(&self, shipment: &Shipment, into: &VaultPath, options: &WriteOptions) -> Result<Imported> {
        let written = self.write(options, |state| {
            let (offer, schema, vocabulary_added) = self.adoption(state, &shipment.vocabulary)?;
            let report = Imported {
                vocabulary_added,
                remarks: shipment.remarks.clone(),
                left_out: shipment.left_out.clone(),
                dry_run: options.dry_run,
                ..Imported::default()
            };
            let mut planner = Planner::new(self, state, &schema, shipment, into, report)?;
            for arrival in &shipment.notes {
                if let Err(error) = planner.add_note(arrival) {
                    planner.report.left_out.push(Remark::new(&arrival.label, error.message));
                }
            }
            for (path, source) in &shipment.attachments {
                if let Err(error) = planner.add_attachment(path, source) {
                    planner.report.left_out.push(Remark::new(path, error.message));
                }
            }
            Ok(planner.finish(offer))
        })?;
        Ok(written.findings)
    }
}

struct Planner<'a> {
    client: &'a Client,
    state: &'a State,
    /// As it will be afterwards.
    schema: &'a Schema,
    into: &'a VaultPath,
    /// Notes that were created with these bytes at this path, and still exist, however they have changed since.
    created: HashSet<(VaultPath, Revision)>,
    /// Folded paths that notes of the shipment ask for, so that a numbered name displaces none of them.
    asked_for: HashSet<String>,
    /// Folded paths that have been given out.
    claimed: HashSet<String>,
    ids: HashSet<String>,
    has_tags: bool,
    steps: Vec<Step>,
    report: Imported,
}

fn folded(path: &VaultPath) -> String {
    fold(path.as_str()).into_owned()
}

/// A name is kept wherever this system can hold it, since links lead to it.
fn below(into: &VaultPath, path: &VaultPath) -> VaultPath {
    path.steps().fold(into.clone(), |above, step| match step.name() {
        name if is_portable(name) || cfg!(unix) && name.len() <= 255 => above.join(name),
        _ => above.join(&format!("{}{}", file_stem_for(step.stem()), step.extension())),
    })
}

impl<'a> Planner<'a> {
    fn new(
        client: &'a Client,
        state: &'a State,
        schema: &'a Schema,
        shipment: &Shipment,
        into: &'a VaultPath,
        report: Imported,
    ) -> Result<Planner<'a>> {
        let mut created = HashSet::default();
        for ((id, _), record) in state.log.timeline().zip(state.log.all()) {
            let record = record?;
            if record.action == Action::Create && state.holders(id).next().is_some() {
                created.insert((record.path, record.revision));
            }
        }
        Ok(Planner {
            client,
            state,
            schema,
            into,
            created,
            asked_for: shipment.notes.iter().map(|arrival| folded(&below(into, &arrival.path))).collect(),
            claimed: HashSet::default(),
            ids: HashSet::default(),
            has_tags: false,
            steps: Vec::new(),
            report,
        })
    }

    fn place_for(&self, path: &VaultPath) -> Result<VaultPath> {
        let path = below(self.into, path);
        let path = self.state.as_spelled(&path.folder()).join(path.name());
        if path.as_str().len() > MAX_PATH_BYTES {
            refuse!(InvalidArgument, "Its path is over {MAX_PATH_BYTES} bytes. Shorten it.");
        }
        self.client.vault.store.check_place(&path, &self.state.skips)?;
        Ok(path)
    }

    fn remark(&mut self, arrival: &Arrival, message: String) {
        self.report.remarks.push(Remark::new(&arrival.label, message));
    }

    fn add_note(&mut self, arrival: &Arrival) -> Result<()> {
        let Arrival { note, payload, .. } = arrival;
        let (state, zone) = (self.state, self.state.catalog.zone());
        let holders: Vec<&Entry> = note.meta.id().iter().flat_map(|id| state.holders(id)).map(AsRef::as_ref).collect();
        let Some(first) = holders.first() else { return self.add_file(arrival, note, payload) };
        let says_the_same = |holder: &&Entry| {
            holder.revision == note.revision
                || holder.meta.fields == note.meta.fields
                    && self.client.open(state, holder).is_ok_and(|(_, text)| text.content() == note.content())
        };
        if holders.iter().any(says_the_same) {
            self.report.already_there += 1;
            return Ok(());
        }
        // Two stores that count from 1 give the same ids to unrelated notes, as do two vaults with an `index.md`.
        let instant = |meta: &Meta| meta.created(zone).map(|moment| moment.at);
        let is_version = |holder: &&&Entry| {
            let is_as_old = instant(&holder.meta).is_some() && instant(&holder.meta) == instant(&note.meta);
            let is_unique = holder.meta.id().is_some_and(|id| uuid::Uuid::try_parse(id).is_ok());
            is_unique || holder.meta.id().is_some() && (is_as_old || holder.meta.title() == note.meta.title())
        };
        if let Some(holder) = holders.iter().find(is_version) {
            self.report.already_there += 1;
            self.remark(arrival, format!("The vault has another version in {}, which was kept.", holder.path));
            return Ok(());
        }
        let id = derived_id(&arrival.path.join(&note.revision.to_string()), 0);
        if state.holders(&id).next().is_some() {
            self.report.already_there += 1;
            return Ok(());
        }
        let updated = note.meta.updated(zone).map(|moment| moment.at);
        let (settings, now) =
            (vec![Setting::Key("id".into(), id.as_str().into())], updated.unwrap_or_else(Timestamp::now));
        let changed = note.changed(Change { settings, body: Vec::new(), schema: self.schema, id: &id, now, zone })?;
        let note = changed.as_ref().map_or(note, |(note, _)| note);
        self.remark(arrival, format!("Its id belongs to another note, {}, so it gets the id {id}.", first.path));
        self.add_file(arrival, note, &Payload::Text { bytes: note.source().bytes()?.into(), modified: updated })
    }

    fn add_file(&mut self, arrival: &Arrival, note: &Note, payload: &Payload) -> Result<()> {
        let wanted = self.place_for(&arrival.path)?;
        let catalog = &self.state.catalog;
        for path in numbered(&wanted) {
            let key = folded(&path);
            if self.claimed.contains(&key) || path != wanted && self.asked_for.contains(&key) {
                continue;
            }
            let occupant = catalog.occupant(&path).and_then(|path| catalog.at_even_hidden(path));
            let is_there = occupant.is_some_and(|entry| entry.revision == note.revision)
                || self.created.contains(&(path.clone(), note.revision));
            if !is_there && self.client.is_taken(self.state, &path) {
                continue;
            }
            self.claimed.insert(key);
            if is_there {
                self.report.already_there += 1;
                break;
            }
            // A file keeps its name for the links to it. A record was only ever known by its title.
            if path != wanted && matches!(payload, Payload::Copy(_)) {
                self.remark(
                    arrival,
                    format!("Its name is taken, so it becomes {path}. Links to it need the new name."),
                );
            }
            let id = self.state.id_for(&path, &note.meta);
            if !self.ids.insert(id.clone()) {
                self.remark(arrival, format!("The source gives its id {} to another note too.", quoted(&id)));
            }
            self.count_tags(note);
            self.push(path, Some(Import { id, revision: note.revision, has_secrets: note.meta.has_secrets }), payload);
            break;
        }
        Ok(())
    }

    fn count_tags(&mut self, note: &Note) {
        let tags = Tags::read(&note.meta, self.schema);
        let mut dimensions = self.schema.dimensions.iter().enumerate();
        self.has_tags |= tags.iter().next().is_some();
        self.report.missing_tags +=
            usize::from(dimensions.any(|(place, dimension)| dimension.required && tags.of(place).next().is_none()));
    }

    fn add_attachment(&mut self, path: &VaultPath, source: &Path) -> Result<()> {
        let path = self.place_for(path)?;
        if same(path.as_str(), SCHEMA_FILE.as_str()) {
            return Ok(());
        }
        let digest = digest_of(source).map_err(|error| Error::io("read the file", &error))?;
        if self.claimed.insert(folded(&path)) && !self.client.is_taken(self.state, &path) {
            self.push(path, None, &Payload::Copy(source.into()));
        } else {
            let occupant = self.state.catalog.occupant(&path).unwrap_or(&path).on_disk(self.client.vault.root());
            if digest_of(&occupant).ok() != Some(digest) {
                refuse!(Conflict, "Another file has that name. Import into a folder of its own with --into.");
            }
        }
        Ok(())
    }

    fn push(&mut self, path: VaultPath, note: Option<Import>, payload: &Payload) {
        let listed = if note.is_some() { &mut self.report.added } else { &mut self.report.attachments };
        listed.push(path.clone());
        self.steps.push(Step::Bring { number: self.steps.len(), path, note, payload: Some(payload.clone()) });
    }

    fn finish(mut self, offer: Offer) -> (Plan, Imported) {
        let vocabulary = &self.state.vocabulary;
        let starts_vault =
            !vocabulary.has_file && self.state.catalog.has_no_notes() && (self.has_tags || offer.is_whole);
        // Otherwise a second run would bring back values that have been renamed or removed since the first.
        if self.report.added.is_empty() && self.report.already_there > 0 {
            self.report.vocabulary_added.clear();
        }
        if starts_vault || !self.report.vocabulary_added.is_empty() {
            self.steps.push(Step::Adopt { offer });
        } else if !vocabulary.is_chosen {
            self.report.missing_tags = 0;
        }
        (Plan { steps: self.steps, ..Plan::default() }, self.report)
    }
}
