//! `notefold edit`. The editor gets a draft, which is saved as any other change is, so that it can be undone.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use clap::Args;
use etcetera::BaseStrategy;

use super::context::Context;
use super::note_name::NoteName;
use super::{change, terminal};
use crate::error::{Error, Kind, Result, refuse};
use crate::note::Revision;
use crate::vault::{NoteFile, NoteView, Read, WriteOptions};

/// An editor that is back sooner, with nothing changed, has probably handed the file to a window that is still open.
const SHORTEST_EDIT: Duration = Duration::from_secs(2);

#[derive(Args)]
pub(super) struct Edit {
    #[command(flatten)]
    name: NoteName,
}

impl Edit {
    pub fn run(self, context: &Context) -> Result<()> {
        let file = context.work(|client| client.note_file(&self.name.resolved(client)))?;
        let note = in_editor(context, &file)?;
        change::report(context, if note.revision == Revision::of(&file.bytes) { "Unchanged" } else { "Saved" }, &note)
    }
}

/// The draft is deleted only once the note has all that is in it.
pub(super) fn in_editor(context: &Context, file: &NoteFile) -> Result<NoteView> {
    let draft = write_draft(file).map_err(|error| Error::io("write a draft for the editor", &error))?;
    let began = Instant::now();
    let ended = run_editor(&draft);
    let is_hasty = ended.is_ok() && began.elapsed() < SHORTEST_EDIT;
    let kept =
        |error: Error| error.kind.because(format!("{error} Nothing was saved. Your text is in {}", draft.display()));
    let edited = fs::read(&draft).map_err(|error| Error::io(format_args!("read {}", draft.display()), &error))?;
    if edited == file.bytes {
        if is_hasty {
            terminal::remark(format!(
                "The editor came back at once. If its window is still open, what you save there stays in {}\n\
                 Make it wait, as with EDITOR=\"code --wait\".",
                draft.display()
            ));
        } else {
            discard(&draft);
        }
        ended?;
        return context.work(|client| client.read_note(&Read { id: file.path.to_string(), ..Read::default() }));
    }
    let saved =
        ended.and_then(|()| context.work(|client| client.rewrite_note(file, &edited, &WriteOptions::default())));
    saved.inspect(|_| discard(&draft)).map_err(kept)
}

/// Not in the temporary folder, which a restart after a crash would empty. Only the user can read it.
fn write_draft(file: &NoteFile) -> io::Result<PathBuf> {
    let drafts = etcetera::choose_base_strategy().map_err(io::Error::other)?.data_dir().join("notefold").join("drafts");
    fs::create_dir_all(&drafts)?;
    let mut folder = tempfile::Builder::new();
    #[cfg(unix)]
    folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    // On Windows an editor can be a batch file, to which some characters of a name would be commands.
    let name = file.path.name().replace(|c: char| !c.is_alphanumeric() && !" .-_".contains(c), "_");
    let draft = folder.prefix("").tempdir_in(drafts)?.keep().join(name);
    fs::write(&draft, &file.bytes)?;
    Ok(draft)
}

/// The folder stays if the editor has left something else in it.
fn discard(draft: &Path) {
    let _ = fs::remove_file(draft).and_then(|()| draft.parent().map_or(Ok(()), fs::remove_dir));
}

fn run_editor(draft: &Path) -> Result<()> {
    let set = |variable| std::env::var(variable).ok().filter(|command| !command.trim().is_empty());
    let usual = if cfg!(windows) { "notepad" } else { "vi" };
    let editor = ["VISUAL", "EDITOR"].into_iter().find_map(set).unwrap_or_else(|| usual.into());
    let words = if Path::new(&editor).is_file() {
        vec![editor.clone()]
    } else {
        shlex::split(&editor.replace(std::path::MAIN_SEPARATOR, "/")).unwrap_or_default()
    };
    let Some((program, flags)) = words.split_first() else {
        refuse!(InvalidArgument, "The editor {editor} is not a command. Check its quotes in VISUAL or EDITOR.");
    };
    let status = Command::new(program).args(flags).arg(draft).status().map_err(|error| {
        Kind::Io.because(format!("Could not start the editor {program}: {error}. Name yours in VISUAL or EDITOR."))
    })?;
    if !status.success() {
        refuse!(Io, "The editor ended with {status}.");
    }
    Ok(())
}
