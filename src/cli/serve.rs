//! `notefold serve`.

use std::ffi::OsStr;
use std::io::IsTerminal;
use std::sync::Arc;

use clap::builder::BoolishValueParser;
use clap::{Args, ValueEnum};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::serve_http::HttpFlags;
use super::vault_folder;
use crate::error::{Error, Result};
use crate::mcp::{Notices, Server, serve_stdio};
use crate::note::Audience;
use crate::path::VaultPath;
use crate::vault::{Access, Client, Options, Vault, Voice};

#[derive(Args)]
pub(super) struct Serve {
    /// Which tools to offer
    #[arg(long, value_enum, default_value_t, env = "NOTEFOLD_TOOLS")]
    tools: ToolSet,
    #[command(flatten)]
    access: AccessFlags,
    /// The name under which history lists this server's changes [default: the client's name]. Over HTTP it is always the token's name
    #[arg(long, value_name = "NAME", env = "NOTEFOLD_ACTOR")]
    actor: Option<String>,
    /// Scan the vault before every call instead of following the system's events
    #[arg(long, env = "NOTEFOLD_POLL", value_parser = BoolishValueParser::new())]
    poll: bool,
    /// Commit each change to the git repository that the vault is in
    #[arg(long, env = "NOTEFOLD_GIT_COMMIT", value_parser = BoolishValueParser::new())]
    git_commit: bool,
    #[command(flatten)]
    http: HttpFlags,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum ToolSet {
    #[default]
    All,
    /// Only the seven for creating, reading, updating, deleting and listing by tag
    Core,
}

#[derive(Args, Clone)]
pub(super) struct AccessFlags {
    /// Offer no tool that writes
    #[arg(long, env = "NOTEFOLD_READ_ONLY", value_parser = BoolishValueParser::new())]
    pub read_only: bool,
    /// Write only in this folder of the vault (repeatable)
    #[arg(long, value_name = "FOLDER", env = "NOTEFOLD_WRITABLE", value_parser = writable_folder)]
    pub writable: Vec<VaultPath>,
    /// Ask the person before a note is deleted
    #[arg(long, env = "NOTEFOLD_CONFIRM_DELETE", value_parser = BoolishValueParser::new())]
    pub confirm_delete: bool,
}

/// An unset variable in a script must not open the whole vault.
pub(super) fn writable_folder(typed: &str) -> Result<VaultPath> {
    if typed.trim().is_empty() {
        return Err(crate::error::Kind::InvalidArgument.because("give a folder inside the vault"));
    }
    VaultPath::parse(typed)
}

impl From<AccessFlags> for Access {
    fn from(AccessFlags { read_only, writable, confirm_delete }: AccessFlags) -> Access {
        Access { read_only, writable, confirm_delete }
    }
}

/// For a process that stays.
pub(super) fn settle_in() {
    // Building the index frees more than the server then needs, and it may run for weeks.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    // Only our own lines: the libraries' can quote a request, and so a note.
    let own_lines = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::INFO);
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(std::io::stderr))
        .with(own_lines)
        .init();
}

impl Serve {
    pub fn run(self, vault: Option<&OsStr>) -> Result<()> {
        settle_in();
        let root = vault_folder::named_or_default(vault)?;
        if self.http.http.is_none() && std::io::stdin().is_terminal() {
            eprintln!(
                "Notefold is serving {} and waiting for an MCP client to speak on standard input.\n\
                 A client such as Claude Desktop starts this command by itself: see the README. Press Ctrl-C to stop.",
                root.display()
            );
        }
        let vault = Vault::open(Options { root, audience: Audience::Client, watch: !self.poll });
        let _committing = self.git_commit.then(|| vault.commit_changes());
        vault.keep_current(self.tools == ToolSet::All);
        let voice = if self.tools == ToolSet::Core { Voice::CoreTools } else { Voice::AllTools };
        let outcome = match self.http.http.clone() {
            Some(address) => self.http.serve(address, &vault, self.access.into(), voice),
            None => {
                let client = Client::new(Arc::clone(&vault), self.access.into(), voice);
                serve_stdio(Server::new(client, self.actor, Notices::of(&vault)))
                    .map_err(|error| Error::io("serve the client", &error))
            }
        };
        vault.save_cache();
        outcome
    }
}
