//! `notefold token`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::context::Context;
use super::serve::writable_folder;
use super::table::uncut_table;
use super::terminal::{self, FAINT, Line, PLAIN, STRONG};
use crate::error::Result;
use crate::http::{self, TokenFile};
use crate::path::VaultPath;
use crate::spelling::{listed, quoted};

#[derive(Args)]
pub(super) struct Token {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    file: TokensFlag,
}

#[derive(Args)]
pub(super) struct TokensFlag {
    /// The file of tokens for HTTP [default: notefold/tokens.json in your configuration folder]
    #[arg(long, global = true, value_name = "FILE", env = "NOTEFOLD_TOKENS", hide_env_values = true)]
    tokens: Option<PathBuf>,
}

impl TokensFlag {
    pub fn file(&self) -> Result<TokenFile> {
        self.tokens.clone().map_or_else(TokenFile::in_config_folder, |path| Ok(TokenFile::at(path)))
    }

    /// The command that makes a token in this file.
    pub fn add_command(&self) -> String {
        let path = self.tokens.as_ref().map(|path| path.to_string_lossy());
        let flag = path.as_deref().and_then(|path| shlex::try_quote(path).ok()).map(|path| format!(" --tokens {path}"));
        format!("notefold token add NAME{}", flag.unwrap_or_default())
    }
}

#[derive(Subcommand)]
enum Action {
    /// Make a token and print it. Only its digest is stored, so it is shown this once
    Add {
        /// History lists the token's changes under this name
        name: String,
        /// Let it read and never write
        #[arg(long)]
        read_only: bool,
        /// Let it write only in this folder (repeatable). It still reads the whole vault
        #[arg(long, value_name = "FOLDER", value_parser = writable_folder, conflicts_with = "read_only")]
        writable: Vec<VaultPath>,
    },
    /// List the tokens and what each may do
    List,
    /// Withdraw a token, and end its sessions, streams and browser sign-ins
    Revoke {
        /// As `token list` shows it
        name: String,
    },
}

impl Token {
    pub fn run(self, context: &Context) -> Result<()> {
        let file = self.file.file()?;
        match self.action {
            Action::Add { name, read_only, writable } => {
                let rights = rights(read_only, &writable);
                let token = file.add(&name, read_only, writable)?;
                if context.json {
                    return terminal::print_json(&json!({"name": name, "token": token}));
                }
                terminal::print(token)?;
                let place = file.path().display();
                terminal::remark(Line::of(
                    FAINT,
                    format_args!("{} {rights}. Copy the token now: {place} holds only its digest.", quoted(&name)),
                ));
                Ok(())
            }
            Action::List => {
                let tokens = file.list()?;
                if context.json {
                    return terminal::print_json(&json!({"tokens": tokens.iter().map(as_json).collect::<Vec<_>>()}));
                }
                if tokens.is_empty() {
                    terminal::remark(format!("There are no tokens. Make one with: {}", self.file.add_command()));
                }
                terminal::print_lines(uncut_table(tokens.iter().map(row)))
            }
            Action::Revoke { name } => {
                file.revoke(&name)?;
                if context.json {
                    return terminal::print_json(&json!({"revoked": true, "name": name}));
                }
                terminal::print(format!("Revoked {}.", quoted(&name)))
            }
        }
    }
}

fn rights(read_only: bool, writable: &[VaultPath]) -> String {
    match writable {
        _ if read_only => "reads the whole vault and writes nothing".into(),
        [] => "reads and writes the whole vault".into(),
        folders => {
            let folders = listed(folders.iter().map(|folder| quoted(folder.as_str())));
            format!("reads the whole vault and writes in {folders}")
        }
    }
}

fn as_json(token: &http::Token) -> Value {
    json!({"name": token.name, "created": token.created, "read_only": token.read_only, "writable": token.writable})
}

fn row(token: &http::Token) -> Vec<Line> {
    vec![
        Line::of(STRONG, &token.name),
        Line::of(FAINT, token.created.to_zoned_datetime(TimeZone::system()).date()),
        Line::of(PLAIN, rights(token.read_only, &token.writable)),
    ]
}
