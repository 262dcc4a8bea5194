//! `notefold setup`: adds the server to a client's configuration, or the merge driver to git's.

mod clients;
mod config_file;

use std::io;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde_json::json;

use super::context::Context;
use super::serve::AccessFlags;
use super::terminal::{self, FAINT, Line, NOTICE, PATH, PLAIN, STRONG};
use crate::error::{Error, Kind, Result, refuse};
use crate::git::Repository;
use crate::spelling::{counted, listed};
use crate::whole_file;
use clients::App;
use config_file::Launch;

#[derive(Args)]
pub(super) struct Setup {
    /// What to set up
    #[arg(value_enum, value_name = "CLIENT")]
    target: Target,
    /// The server's name in the client. Give a second vault another
    #[arg(long, value_parser = server_name)]
    name: Option<String>,
    /// Write the configuration of the workspace in the current folder, with a relative path to the vault
    #[arg(long)]
    project: bool,
    /// Print the entry, and change nothing
    #[arg(long)]
    print: bool,
    #[command(flatten)]
    access: AccessFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    ClaudeDesktop,
    ClaudeCode,
    Codex,
    Cursor,
    Vscode,
    /// Have git merge this vault's notes with Notefold, in this clone
    Git,
}

const DEFAULT_NAME: &str = "notefold";

/// Clients build tool names from it, and model providers allow only these characters there.
fn server_name(typed: &str) -> Result<String, &'static str> {
    let is_fit = (1..=32).contains(&typed.len())
        && typed.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    is_fit.then(|| typed.to_owned()).ok_or("use up to 32 ASCII letters, digits, _ and -")
}

impl Setup {
    pub fn run(self, context: &Context) -> Result<()> {
        match self.target {
            Target::ClaudeDesktop => self.add_to(&clients::CLAUDE_DESKTOP, context),
            Target::ClaudeCode => self.add_to(&clients::CLAUDE_CODE, context),
            Target::Codex => self.add_to(&clients::CODEX, context),
            Target::Cursor => self.add_to(&clients::CURSOR, context),
            Target::Vscode => self.add_to(&clients::VSCODE, context),
            Target::Git => self.register_merge_driver(context),
        }
    }

    fn register_merge_driver(&self, context: &Context) -> Result<()> {
        let AccessFlags { read_only, writable, confirm_delete } = &self.access;
        if self.print || self.project || self.name.is_some() || *read_only || *confirm_delete || !writable.is_empty() {
            refuse!(InvalidArgument, "Those options are for an assistant. Run `notefold setup git` without them.");
        }
        let repository = Repository::required(&context.root()?)?;
        repository.register_driver(&this_program()?)?;
        context.report(&json!({"registered": true}), |_| {
            let done = format!("Git now merges the vault's notes with Notefold in {}.", repository.name());
            vec![format!("{done} Run this once in every other clone too.").into()]
        })
    }

    fn add_to(&self, app: &App, context: &Context) -> Result<()> {
        let (root, name) = (context.root()?, self.name.as_deref().unwrap_or(DEFAULT_NAME));
        let client = context.client()?;
        let notes: u64 = terminal::waiting("Reading", || client.folders())?.values().sum();
        let (file, mut launch) = self.launch(app, &root)?;
        if self.print {
            terminal::remark(Line::of(FAINT, format!("For {}:", file.display())));
            return terminal::print_document(&config_file::with_server("", app, name, &launch)?.0);
        }
        let before = read(&file)?;
        let edited = |launch: &Launch| {
            config_file::with_server(&before, app, name, launch).map_err(|error| {
                error.kind.because(format!(
                    "{} was left as it is. {error} Mend it and try again, or add the entry from --print by hand.",
                    file.display()
                ))
            })
        };
        let (_, earlier) = edited(&launch)?;
        if let Some(earlier) = &earlier {
            self.check_replaceable(name, earlier, &launch)?;
            launch.args.extend(earlier.added_by_hand());
        }
        let (after, _) = edited(&launch)?;
        let is_changed = earlier.as_ref() != Some(&launch);
        if is_changed {
            whole_file::replace(&file, after.as_bytes(), whole_file::Readers::Usual)
                .map_err(|error| Error::io(format_args!("write {}", file.display()), &error))?;
        }
        if context.json {
            let Launch { command, args } = launch;
            let file = file.to_string_lossy();
            return terminal::print_json(
                &json!({ "file": file, "name": name, "command": command, "args": args, "changed": is_changed }),
            );
        }
        let done = match (is_changed, earlier.is_some()) {
            (false, _) => format!("{name} is already in "),
            (true, true) => format!("Updated {name} in "),
            (true, false) => format!("Added {name} to "),
        };
        let mut lines = vec![Line::of(PLAIN, done).and(PATH, file.display())];
        lines.push(Line::of(PLAIN, format!("{} may {} ", app.title, self.rights())).and(PATH, root.display()));
        lines.extend(
            (!root.exists()).then(|| Line::of(NOTICE, "That folder does not exist yet. The first note makes it.")),
        );
        lines.extend(is_changed.then(|| Line::from(app.next_step)));
        if notes > 0 && !self.access.read_only && self.access.writable.is_empty() {
            let notes = counted(notes, "note");
            lines
                .push(format!("\nThat folder has {notes} already. To allow less, run this command again with:").into());
            lines.push(Line::of(STRONG, "  --read-only       ").and(PLAIN, "read and search, and change nothing"));
            lines.push(Line::of(STRONG, "  --writable Inbox  ").and(PLAIN, "read everything, and write only in Inbox"));
        }
        terminal::print_lines(lines)
    }

    fn rights(&self) -> String {
        match &self.access.writable[..] {
            _ if self.access.read_only => "only read the notes in".into(),
            [] => "read and change the notes in".into(),
            folders => {
                format!("write only in {}, and read the notes in", listed(folders.iter().map(|folder| folder.as_str())))
            }
        }
    }

    /// The file to change, and what it should start.
    fn launch(&self, app: &App, root: &Path) -> Result<(PathBuf, Launch)> {
        let (file, command, vault) = if self.project {
            let Some(project) = &app.project else {
                refuse!(InvalidArgument, "{} has no configuration for a workspace. Leave out --project.", app.title)
            };
            let workspace = std::env::current_dir().map_err(|error| Error::io("find the current folder", &error))?;
            // The file is shared with people whose programs and folders are elsewhere.
            (
                project.file.split('/').fold(workspace.clone(), |path, name| path.join(name)),
                DEFAULT_NAME.into(),
                format!("{}{}", project.anchor, relative(root, &workspace)?),
            )
        } else {
            ((app.user_file)()?, as_text(&this_program()?)?.into(), as_text(root)?.into())
        };
        let mut args = vec!["serve".into(), "--vault".into(), vault];
        let AccessFlags { read_only, writable, confirm_delete } = &self.access;
        args.extend(read_only.then(|| "--read-only".to_owned()));
        for folder in writable {
            let dot = if folder.is_root() || folder.as_str().starts_with('-') { "./" } else { "" };
            args.extend(["--writable".to_owned(), format!("{dot}{folder}")]);
        }
        args.extend(confirm_delete.then(|| "--confirm-delete".to_owned()));
        Ok((file, Launch { command, args }))
    }

    /// An entry for another vault is replaced only when it is named, and another program's never.
    fn check_replaceable(&self, name: &str, earlier: &Launch, new: &Launch) -> Result<()> {
        if earlier.command != new.command && !earlier.command.to_lowercase().contains(DEFAULT_NAME) {
            refuse!(Conflict, "The client has another server called {name}. Choose another name with --name.");
        }
        if let Some(vault) = earlier.vault().filter(|vault| self.name.is_none() && Some(*vault) != new.vault()) {
            refuse!(
                Conflict,
                "The server {name} already serves {vault}. Add this vault beside it with --name NAME, or replace it with --name {name}."
            );
        }
        Ok(())
    }
}

/// The link in `PATH` that leads here, if there is one: a package manager keeps it, and moves the file at an upgrade.
pub(super) fn this_program() -> Result<PathBuf> {
    let failed = |error| Error::io("find this program", &error);
    let running = std::env::current_exe().map_err(failed)?;
    let (real, search) = (running.canonicalize().map_err(failed)?, std::env::var_os("PATH").unwrap_or_default());
    let mut candidates = std::env::split_paths(&search).filter_map(|folder| Some(folder.join(running.file_name()?)));
    Ok(candidates
        .find(|path| path.is_absolute() && path.canonicalize().is_ok_and(|path| path == real))
        .unwrap_or(running.clone()))
}

fn as_text(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| {
        Kind::InvalidArgument.because(format!("{} is not UTF-8, so no configuration can hold it.", path.display()))
    })
}

/// With `/`, which every system reads.
fn relative(root: &Path, workspace: &Path) -> Result<String> {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let (real_root, real_workspace) = (real(root), real(workspace));
    let below = real_root.strip_prefix(&real_workspace).or_else(|_| root.strip_prefix(workspace));
    let Ok(below) = below else {
        refuse!(
            InvalidArgument,
            "The vault {} is not in the current folder. Run this at the top of the workspace with --vault, or leave out --project.",
            root.display()
        )
    };
    below.iter().map(|name| Ok(format!("/{}", as_text(name.as_ref())?))).collect()
}

fn read(file: &Path) -> Result<String> {
    match std::fs::read_to_string(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => read.map_err(|error| Error::io(format_args!("read {}", file.display()), &error)),
    }
}
