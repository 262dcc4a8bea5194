//! One caller of a vault: what it may do, how much it can take in at once, and what it has been shown.

use std::sync::Arc;

use compact_str::CompactString;
use parking_lot::Mutex;

use super::Vault;
use super::shown::Shown;
use super::write::Confirmations;
use crate::path::VaultPath;
use crate::spelling::cut;

/// Set by whoever starts the server, never by a file in the vault.
#[derive(Debug, Clone, Default)]
pub struct Access {
    pub read_only: bool,
    /// Folders that confine every write. None at all means anywhere.
    pub writable: Vec<VaultPath>,
    pub confirm_delete: bool,
}

/// What the caller has at hand, so that a message offers a way out that it can take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    AllTools,
    CoreTools,
    Commands,
}

/// Clones share their memory, as the chats on one connection do.
#[derive(Clone)]
pub struct Client {
    pub(super) vault: Arc<Vault>,
    pub(super) access: Arc<Access>,
    pub(super) voice: Voice,
    pub(super) actor: CompactString,
    /// The most that a result may take, by [`super::wire_size`].
    pub(super) budget: usize,
    pub(super) shown: Arc<Mutex<Shown>>,
    pub(super) confirmations: Arc<Mutex<Confirmations>>,
    /// Without it, a note's `url` is its file.
    pub(super) url_of: Option<Arc<UrlOf>>,
}

type UrlOf = dyn Fn(&VaultPath) -> String + Send + Sync;

impl Access {
    pub fn allows(&self, path: &VaultPath) -> bool {
        !self.read_only && (self.writable.is_empty() || self.writable.iter().any(|folder| path.is_within(folder)))
    }
}

impl Client {
    pub fn new(vault: Arc<Vault>, access: Access, voice: Voice) -> Client {
        let (shown, confirmations) = (Arc::new(Mutex::new(Shown::among(&vault.crowd))), Arc::default());
        Client {
            vault,
            access: Arc::new(access),
            voice,
            actor: "unknown".into(),
            budget: usize::MAX,
            shown,
            confirmations,
            url_of: None,
        }
    }

    /// The name under which history lists its changes.
    pub fn acting_as(self, actor: &str) -> Client {
        Client { actor: label(actor), ..self }
    }

    /// Pages its results to fit.
    pub fn within(self, budget: usize) -> Client {
        Client { budget, ..self }
    }

    /// Makes each note's `url`.
    pub fn with_urls(self, url_of: impl Fn(&VaultPath) -> String + Send + Sync + 'static) -> Client {
        Client { url_of: Some(Arc::new(url_of)), ..self }
    }

    /// Adds to the memory of what was shown, which a client that cannot write does without.
    pub(super) fn remember(&self, add: impl FnOnce(&mut Shown)) {
        if !self.access.read_only {
            add(&mut self.shown.lock());
        }
    }

    pub fn vault(&self) -> &Arc<Vault> {
        &self.vault
    }

    pub fn access(&self) -> &Access {
        &self.access
    }

    pub fn voice(&self) -> Voice {
        self.voice
    }

    pub fn budget(&self) -> usize {
        self.budget
    }
}

/// A name that a caller gives itself, made fit for a log.
pub(super) fn label(name: &str) -> CompactString {
    cut(name.trim(), 100).replace(char::is_control, " ").into()
}
