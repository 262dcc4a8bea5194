//! Changes to many files, which are never left half done.
//!
//! The journal holds what each step means, not its bytes. A step is worked out from the file as it is when its turn
//! comes, so finishing after a crash keeps whatever a person has edited since.

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::adoption::Offer;
use super::plan::{Effect, Original, Subject, Write};
use super::tag_check::dimension_named;
use super::vocabulary::SCHEMA_FILE;
use super::write::{Author, MAX_ATTEMPTS, kept_changing, unnamed};
use super::{Client, State};
use crate::catalog::Entry;
use crate::error::{Error, Kind, Result, refuse};
use crate::note::{Audience, Change, LinkStyle, Note, Revision, Setting, Source, Tags, read_tag_values};
use crate::path::VaultPath;
use crate::progress::Progress;
use crate::schema;
use crate::spelling::same;
use crate::store::{Action, Outcome, Payload, Record, Writer};

#[derive(Serialize, Deserialize)]
pub(super) struct Journal {
    pub author: Author,
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub(super) enum Step {
    Move {
        from: VaultPath,
        to: VaultPath,
    },
    Relink {
        path: VaultPath,
        targets: Vec<Retarget>,
    },
    Retag {
        path: VaultPath,
        dimension: String,
        from: Vec<String>,
        to: String,
    },
    Vocabulary {
        dimension: String,
        removed: Vec<String>,
        added: Vec<String>,
    },
    Adopt {
        offer: Offer,
    },
    /// A new file, which waits under its `number` once it has been gathered.
    Bring {
        number: usize,
        path: VaultPath,
        /// `None` for an attachment, which has no history.
        note: Option<Import>,
        #[serde(skip)]
        payload: Option<Payload>,
    },
}

/// What the log says of an imported note.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Import {
    pub id: String,
    pub revision: Revision,
    pub has_secrets: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Retarget {
    pub style: LinkStyle,
    /// It is the side of a link that is only fallen back on.
    pub reversed: bool,
    pub from: String,
    pub to: String,
}

impl Step {
    /// The file that it starts from, and how the log knows that it is done.
    fn signature(&self) -> (&VaultPath, Action, &VaultPath) {
        static SCHEMA: VaultPath = SCHEMA_FILE;
        match self {
            Step::Move { from, to } => (from, Action::Move, to),
            Step::Relink { path, .. } => (path, Action::Relink, path),
            Step::Retag { path, .. } => (path, Action::Retag, path),
            Step::Vocabulary { .. } | Step::Adopt { .. } => (&SCHEMA, Action::Vocabulary, &SCHEMA),
            Step::Bring { path, .. } => (path, Action::Create, path),
        }
    }
}

impl Journal {
    fn is_import(&self) -> bool {
        matches!(self.steps.first(), Some(Step::Bring { .. }))
    }
}

/// Stands for a gathered file in the access check and the log. Its text did not come through Notefold.
fn arrival(path: &VaultPath, note: Option<&Import>) -> Write {
    let (id, has_secrets) = note.map(|note| (note.id.clone(), note.has_secrets)).unwrap_or_default();
    Write { is_fresh: false, has_secrets, ..Write::create(Action::Create, path.clone(), id, Vec::new()) }
}

impl Client {
    /// `None` if there is nothing to do. In a rehearsal, `subject` stands for a file that earlier steps would have made.
    pub(super) fn prepare(&self, state: &State, step: &Step, subject: Option<&Subject>) -> Result<Option<Write>> {
        let (source, ..) = step.signature();
        // These changes alone reach private text, which would otherwise be left with broken links and old tags.
        let original = match subject.filter(|subject| subject.path == *source) {
            Some(Subject { path, bytes, stat }) => {
                let note = Note::parse(bytes.clone(), Audience::Owner);
                Ok(Some(Original {
                    path: path.clone(),
                    id: state.id_for(path, &note.meta),
                    bytes: bytes.clone(),
                    stat: *stat,
                    note,
                }))
            }
            // A file that cannot be read now may be readable at the next write.
            None => self
                .read_original(state, source, Audience::Owner)
                .map_err(|error| if error.kind == Kind::Unreadable { Kind::Io.because(error.message) } else { error }),
        };
        original.and_then(|original| write_for(state, step, original)).map_err(|error| {
            match state.catalog.at_even_hidden(source) {
                Some(entry) if entry.meta.has_secrets && self.vault.audience == Audience::Client => unnamed(error.kind),
                _ => error.kind.because(format!("{source}: {error}")),
            }
        })
    }

    /// A note that has private text, with that text, for planning steps that must reach it.
    pub(super) fn uncovered(&self, state: &State, entry: &Entry) -> Result<Option<Note>> {
        if entry.failure.is_some() {
            return Ok(None);
        }
        let original = self.read_original(state, &entry.path, Audience::Owner).map_err(|error| unnamed(error.kind))?;
        Ok(original.map(|original| original.note))
    }

    /// Finishes what a crash or a failure left. Until that works, no other change to many files can start.
    pub(super) fn resume(&self, writer: &mut Writer) -> Result<()> {
        let failed = |error| Error::io("finish an earlier change to many files", &error);
        let Some(mut journal) = writer.journal::<Journal>().map_err(failed)? else { return Ok(()) };
        let state = self.vault.current()?;
        let mut done = HashSet::default();
        for record in state.log.all() {
            let record = record?;
            done.extend((record.batch == journal.author.batch).then_some((record.action, record.path)));
        }
        drop(state);
        // If nothing had begun, nobody was told that it had.
        let has_begun = if journal.is_import() { writer.has_gathered() } else { !done.is_empty() };
        journal.steps.retain(|step| has_begun && !done.contains(&(step.signature().1, step.signature().2.clone())));
        self.take_steps(writer, &journal, &mut None)
    }

    /// A step that a person has made impossible is passed over. One that fails for want of space or permission keeps
    /// the journal for the next write.
    pub(super) fn take_steps(
        &self,
        writer: &mut Writer,
        journal: &Journal,
        subject: &mut Option<Subject>,
    ) -> Result<()> {
        gather(writer, journal, &self.vault.progress)?;
        let mut refusal = None;
        for (place, step) in journal.steps.iter().enumerate() {
            // The steps may only outlast a power cut if the record that says they had begun does.
            let taken = self.take_step(writer, step, &journal.author, subject).and_then(|()| {
                if place == 0 { writer.sync().map_err(|error| Writer::unconfirmed(&error)) } else { Ok(()) }
            });
            match taken {
                Err(error) if error.kind == Kind::Io => {
                    refuse!(Io, "{error} If part of the change was made, the next write will finish it.")
                }
                Err(error) if matches!(step, Step::Move { .. }) => {
                    refusal = Some(error);
                    break;
                }
                Err(error) => {
                    refusal =
                        Some(error.kind.because(format!("The change was made, except in one or more files. {error}")))
                }
                Ok(()) => {}
            }
        }
        let closed = writer.sync().and_then(|()| writer.clear_intake()).and_then(|()| writer.close_journal());
        closed.map_err(|error| Writer::unconfirmed(&error))?;
        if journal.is_import() {
            // One scan for all of the new files. The change stands whatever comes of it.
            let _ = self.vault.refresh(&[&VaultPath::default()]);
        }
        refusal.map_or(Ok(()), Err)
    }

    fn take_step(
        &self,
        writer: &mut Writer,
        step: &Step,
        author: &Author,
        subject: &mut Option<Subject>,
    ) -> Result<()> {
        if let Step::Bring { number, path, note, .. } = step {
            let record = note.as_ref().map(|note| Record {
                revision: note.revision,
                ..self.vault.state.read().record(&arrival(path, Some(note)), author)
            });
            self.vault.progress.advance();
            if writer.bring_in(*number, path, record.as_ref())? == Outcome::Raced {
                refuse!(Conflict, "Another file has taken the name {path}. Import again to add what is missing.");
            }
            return Ok(());
        }
        for _ in 0..MAX_ATTEMPTS {
            let Some(write) = self.prepare(&self.vault.state.read(), step, None)? else { return Ok(()) };
            let is_secret = self.vault.audience == Audience::Client && write.has_secrets;
            let outcome = self
                .commit(writer, &write, author)
                .map_err(|error| if is_secret { error.kind.because("A file could not be written.") } else { error })?;
            if outcome == Outcome::Done {
                subject.iter_mut().for_each(|subject| subject.follow(&write));
                return Ok(());
            }
        }
        Err(kept_changing())
    }
}

/// Until every new file of an import is safe beside the lock, a failure calls it off whole.
fn gather(writer: &Writer, journal: &Journal, progress: &Progress) -> Result<()> {
    let files = journal.steps.iter().filter_map(|step| match step {
        Step::Bring { path, payload, .. } => Some((path, payload.as_ref()?)),
        _ => None,
    });
    let files: Vec<_> = files.collect();
    if files.is_empty() {
        return Ok(());
    }
    progress.start("Copying files", files.len());
    writer.gather(&files, progress).map_err(|error| {
        let _ = writer.clear_intake().and_then(|()| writer.close_journal());
        error.kind.because(format!("{error} Nothing was imported."))
    })?;
    progress.start("Adding files", journal.steps.len());
    Ok(())
}

fn write_for(state: &State, step: &Step, original: Option<Original>) -> Result<Option<Write>> {
    match (step, original) {
        (Step::Vocabulary { dimension, removed, added }, original) => revised_vocabulary(original, |text| {
            schema::with_values(text.unwrap_or(schema::DEFAULT_TEXT), dimension, removed, added)
                .ok_or_else(|| Kind::InvalidArgument.because(format!("It has no list of values for {dimension}.")))
        }),
        (Step::Adopt { offer }, original) => revised_vocabulary(original, |text| Ok(offer.merged_into(text)?.0)),
        (Step::Bring { path, note, .. }, _) => Ok(Some(arrival(path, note.as_ref()))),
        (Step::Move { .. }, None) => refuse!(Conflict, "The note is no longer there."),
        (_, None) => Ok(None),
        (Step::Move { to, .. }, Some(original)) => {
            let (id, has_secrets) = (state.id_for(to, &original.note.meta), original.note.meta.has_secrets);
            Ok(Some(Write {
                action: Action::Move,
                original: Some(original),
                effect: Effect::Move,
                path: to.clone(),
                id,
                is_fresh: false,
                has_secrets,
            }))
        }
        (Step::Relink { targets, .. }, Some(original)) => {
            let targets: HashMap<_, _> = targets
                .iter()
                .map(|target| ((target.style, target.reversed, target.from.as_str()), target.to.as_str()))
                .collect();
            let sides = original.note.meta.links.iter().flat_map(|link| link.sides().zip([false, true]));
            let splices: Vec<_> = sides
                .filter_map(|(link, reversed)| {
                    Some(link.pointed_to(targets.get(&(link.style, reversed, &*link.target))?))
                })
                .collect();
            if splices.is_empty() {
                return Ok(None);
            }
            let relinked = original.note.relinked(splices)?;
            Write::put(Action::Relink, original, &relinked).map(Some)
        }
        (Step::Retag { dimension, from, to, .. }, Some(original)) => {
            let (schema, zone) = (state.catalog.schema(), state.catalog.zone());
            let (place, dimension) = dimension_named(schema, dimension)?;
            let tags = Tags::read(&original.note.meta, schema);
            let values =
                tags.of(place).map(|value| if from.iter().any(|old| same(old, value)) { to.as_str() } else { value });
            let settings = vec![Setting::Tags(place, read_tag_values(dimension, values))];
            let changed = original.note.changed(Change {
                settings,
                body: Vec::new(),
                schema,
                id: &original.id,
                now: Timestamp::now(),
                zone,
            })?;
            changed.map(|(retagged, _)| Write::put(Action::Retag, original, &retagged)).transpose()
        }
    }
}

/// `revise` gets `None` where there is no file yet.
fn revised_vocabulary(
    original: Option<Original>,
    revise: impl FnOnce(Option<&str>) -> Result<String>,
) -> Result<Option<Write>> {
    let bytes = match original.as_ref().map(|original| Source::decode(original.bytes.clone(), Audience::Owner)) {
        Some(source) => source.spliced(&source.replacement(0..source.text().len(), &revise(Some(source.text()))?))?,
        None => revise(None)?.into_bytes(),
    };
    let is_new = original.as_ref().is_none_or(|original| original.bytes != bytes);
    let original = original.map(|original| Original { id: String::new(), ..original });
    Ok(is_new.then(|| Write { original, ..Write::create(Action::Vocabulary, SCHEMA_FILE, String::new(), bytes) }))
}
