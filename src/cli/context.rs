//! What every command starts from: the global flags, and the vault that they lead to.

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use serde::Serialize;

use super::terminal::{self, Line};
use super::vault_folder;
use crate::error::{Result, refuse};
use crate::note::Audience;
use crate::vault::{Access, Client, Options, Vault, Voice};

#[derive(Args, Default)]
#[command(next_help_heading = "Global options")]
pub(super) struct Context {
    /// The folder of notes [default: the vault around the current folder, else ~/notefold]
    #[arg(long, global = true, value_name = "DIR", env = "NOTEFOLD_VAULT", hide_env_values = true)]
    vault: Option<OsString>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Kept until the process ends: freeing a large catalog takes longer than most commands do.
    #[arg(skip)]
    for_owner: OnceCell<Arc<Vault>>,
    #[arg(skip)]
    for_clients: OnceCell<Arc<Vault>>,
}

impl Context {
    pub fn at(vault: Option<OsString>) -> Context {
        Context { vault, ..Context::default() }
    }

    /// `--vault` or its variable, as it was typed.
    pub fn named_vault(&self) -> Option<&OsStr> {
        self.vault.as_deref().filter(|named| !named.is_empty())
    }

    /// The vault's folder as an absolute path. It need not exist.
    pub fn root(&self) -> Result<PathBuf> {
        vault_folder::named_or_nearby(self.named_vault())
    }

    /// Sees private text, and may write anywhere.
    pub fn client(&self) -> Result<Client> {
        self.client_for(Audience::Owner)
    }

    pub fn client_for(&self, audience: Audience) -> Result<Client> {
        let root = self.root()?;
        let opened = if audience == Audience::Owner { &self.for_owner } else { &self.for_clients };
        let vault = opened.get_or_init(|| Vault::open(Options { root, audience, watch: false }));
        Ok(Client::new(Arc::clone(vault), Access::default(), Voice::Commands).acting_as(&user_name()))
    }

    /// Runs operations on a vault that must exist, so that a mistyped folder does not pass for an empty one.
    pub fn work<T>(&self, operations: impl FnOnce(&Client) -> Result<T>) -> Result<T> {
        let client = self.client()?;
        let vault = client.vault();
        if vault.root().symlink_metadata().is_err() {
            let root = vault.root().display();
            refuse!(NotFound, "There is no vault at {root}. Name one with --vault, or start one with `notefold init`.");
        }
        terminal::watching("Reading notes", vault.progress(), || operations(&client))
    }

    /// Leaves the cache as the next command will want it.
    pub fn finish(self) {
        [&self.for_owner, &self.for_clients].into_iter().filter_map(OnceCell::get).for_each(|vault| vault.save_cache());
        // The system takes a large catalog back far sooner than it could be freed.
        std::mem::forget(self);
    }

    /// Prints a result as JSON if that was asked for, and otherwise as `lines` words it.
    pub fn report<T: Serialize>(&self, result: &T, lines: impl FnOnce(&T) -> Vec<Line>) -> Result<()> {
        if self.json { terminal::print_json(result) } else { terminal::print_lines(lines(result)) }
    }

    /// Says something beside the result to a person who is reading along, and nothing to a program.
    pub fn hint(&self, text: impl AsRef<str>) {
        if !self.json && terminal::is_terminal() {
            terminal::remark(Line::block(terminal::FAINT, text.as_ref()));
        }
    }
}

fn user_name() -> String {
    let set = |variable| std::env::var(variable).ok().filter(|name| !name.trim().is_empty());
    ["USER", "USERNAME", "LOGNAME"].into_iter().find_map(set).unwrap_or_else(|| "owner".into())
}
