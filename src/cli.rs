//! The command line. It knows arguments and terminals, and no rule about notes.

mod append;
mod change;
mod check;
mod completions;
mod context;
mod edit;
mod embed;
mod export;
mod filter_flags;
mod find;
mod history;
mod import;
mod init;
mod input;
mod links;
mod merge_driver;
mod mv;
mod new;
mod note_name;
#[cfg(test)]
mod reference;
mod restore;
mod rm;
mod schema;
mod search;
mod serve;
mod serve_http;
mod set;
mod setup;
mod show;
mod status;
mod sync;
mod table;
mod tags;
mod terminal;
mod token;
mod ui;
mod vault_folder;
mod wording;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{Arg, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::error::Result;
use crate::schema::{Dimension, Schema};
use context::Context;
use terminal::{BAD, Line};

/// Serves a folder of Markdown notes to AI assistants over MCP, while you edit the same files by hand.
#[derive(Parser)]
#[command(name = "notefold", bin_name = "notefold", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    /// Start a vault, or propose a vocabulary for a folder that has notes
    Init(init::Init),
    /// Run the MCP server on standard input and output, or over HTTP
    Serve(serve::Serve),
    /// Write a new note
    New(new::New),
    /// Print a note
    Show(show::Show),
    /// List notes by tag, folder or condition
    Find(find::Find),
    /// Find notes by their words, the best ten first
    Search(search::Search),
    /// Count the tags in use
    Tags(tags::Tags),
    /// List the links from a note and to it
    Links(links::Links),
    /// Change a note's title, tags, properties or text
    Set(set::Set),
    /// Add text to a note
    Append(append::Append),
    /// Open a note in $VISUAL or $EDITOR
    Edit(edit::Edit),
    /// Move or rename a note, and keep its links whole
    Mv(mv::Mv),
    /// Delete a note. History keeps it
    Rm(rm::Rm),
    /// List the last twenty changes or a note's versions, or prune them
    History(history::History),
    /// Undo a note's last change, or bring back an earlier version
    Restore(restore::Restore),
    /// List or change the vocabulary
    Schema(schema::Schema),
    /// Tell where the vault is and how it stands
    Status(status::Status),
    /// List problems and broken links, and exit with 1 if there are any
    Check(check::Check),
    /// Print a script that completes commands, flags and tags in a shell
    Completions(completions::Completions),
    /// Add the server to an assistant's configuration, or the merge driver to git's
    Setup(setup::Setup),
    /// Add notes from a folder of Markdown or a JSON file
    Import(import::Import),
    /// Write notes to a folder, one Markdown document or a JSON file
    Export(export::Export),
    /// Commit the vault, merge what other machines pushed, and push
    Sync,
    /// Merge two versions of a note or of schema.toml (git runs this)
    MergeDriver(merge_driver::MergeDriver),
    /// Browse the vault in your web browser
    Ui(ui::Ui),
    /// Make, list and revoke the tokens that `serve --http` accepts
    Token(token::Token),
    /// Turn on search by meaning: fetch a small model and embed the notes on this machine
    Embed(embed::Embed),
}

impl Command {
    fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Command::Init(command) => command.run(context)?,
            Command::Serve(command) => command.run(context.named_vault())?,
            Command::New(command) => command.run(context)?,
            Command::Show(command) => command.run(context)?,
            Command::Find(command) => command.run(context)?,
            Command::Search(command) => command.run(context)?,
            Command::Tags(command) => command.run(context)?,
            Command::Links(command) => command.run(context)?,
            Command::Set(command) => command.run(context)?,
            Command::Append(command) => command.run(context)?,
            Command::Edit(command) => command.run(context)?,
            Command::Mv(command) => command.run(context)?,
            Command::Rm(command) => command.run(context)?,
            Command::History(command) => command.run(context)?,
            Command::Restore(command) => command.run(context)?,
            Command::Schema(command) => command.run(context)?,
            Command::Status(command) => command.run(context)?,
            Command::Check(command) => return command.run(context),
            Command::Completions(command) => command.run(context)?,
            Command::Sync => sync::run(context)?,
            Command::MergeDriver(command) => return Ok(command.run()),
            Command::Embed(command) => command.run(context)?,
            Command::Setup(command) => command.run(context)?,
            Command::Import(command) => return command.run(context),
            Command::Export(command) => return command.run(context),
            Command::Ui(command) => command.run(context)?,
            Command::Token(command) => command.run(context)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn run() -> ExitCode {
    let Cli { command, context } = match parse(&std::env::args_os().collect::<Vec<_>>()) {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() => help.exit(),
        // It quotes what was typed, which can be a file's name.
        Err(misuse) => {
            terminal::remark(misuse.to_string().trim_end());
            return ExitCode::from(2);
        }
    };
    let status = command.run(&context).unwrap_or_else(|error| {
        if context.json {
            let _ = terminal::print_json(&serde_json::json!({"error": error}));
        }
        terminal::remark(Line::of(BAD, "notefold: ").then(error.message.into()));
        ExitCode::FAILURE
    });
    context.finish();
    status
}

/// Which flags there are depends on the vault's dimensions, so the vault is picked out before the rest is parsed.
fn parse(typed: &[OsString]) -> Result<Cli, clap::Error> {
    let plain = Cli::command();
    let mut tagging = plain.get_subcommands().filter(|command| filter_flags::takes_dimensions(command));
    let grammar = if tagging.any(|command| typed.iter().any(|word| word == command.get_name())) {
        grammar(&vocabulary(&Context::at(named_vault(typed))), filter_flags::listing_values)
    } else {
        plain.clone()
    };
    Cli::from_arg_matches(&grammar.try_get_matches_from(typed)?)
}

fn grammar(schema: &Schema, explain: fn(Arg, &Dimension) -> Arg) -> clap::Command {
    Cli::command().mut_subcommands(|command| {
        if filter_flags::takes_dimensions(&command) {
            filter_flags::with_dimensions(command, schema, explain)
        } else {
            command
        }
    })
}

/// Trouble with the vault is for the command to report.
fn vocabulary(context: &Context) -> Arc<Schema> {
    context.client().map_or_else(|_| Arc::new(Schema::built_in().clone()), |client| client.vault().schema())
}

fn named_vault(typed: &[OsString]) -> Option<OsString> {
    let flags = typed.iter().enumerate().take_while(|(_, word)| *word != "--");
    let named = flags.filter_map(|(place, word)| match word.to_str()? {
        "--vault" => typed.get(place + 1).cloned(),
        word => word.strip_prefix("--vault=").map(OsString::from),
    });
    named.last().or_else(|| std::env::var_os("NOTEFOLD_VAULT"))
}
