//! The command line. It knows arguments and terminals, and no rule about notes.

mod serve;
mod vault_folder;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Serves a folder of Markdown notes to AI assistants over MCP, while you edit the same files by hand.
#[derive(Parser)]
#[command(name = "notefold", version)]
struct Cli {
    /// The folder of notes [default: ~/notefold]
    #[arg(long, global = true, value_name = "DIR", env = "NOTEFOLD_VAULT")]
    vault: Option<std::ffi::OsString>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the MCP server on standard input and output
    Serve(serve::Serve),
}

pub fn run() -> ExitCode {
    let Cli { vault, command } = Cli::parse();
    let outcome = match command {
        Command::Serve(serve) => serve.run(vault.as_deref()),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("notefold: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
