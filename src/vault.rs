//! The operations on a vault, each written once for every way in.
//!
//! A [`Vault`] keeps the catalog current. A [`Client`] is one caller of it, with its access and its memory of what
//! it has been shown; every operation is a method of that.

mod changes;
mod client;
mod condition;
mod filter;
mod locate;
mod note_create;
mod note_delete;
mod note_find;
mod note_history;
mod note_links;
mod note_move;
mod note_read;
mod note_restore;
mod note_search;
mod note_update;
mod page;
mod place;
mod refresh;
mod schema_edit;
mod shown;
mod status;
mod steps;
mod tag_check;
mod text_index;
mod view;
mod vocabulary;
mod warm_start;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use foldhash::HashSet;
use jiff::tz::TimeZone;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use roaring::RoaringBitmap;

pub use changes::Changes;
pub use client::{Access, Client, Voice};
pub use filter::{Filter, TagArguments};
pub use note_create::{IfExists, NewNote};
pub use note_delete::Deleted;
pub use note_find::{Detail, Find, NotePage};
pub use note_history::{History, Version};
pub use note_links::{LinkView, Links};
pub use note_read::Read;
pub use note_search::{MAX_QUERY_CHARS, Search, SearchMode};
pub use note_update::{Edit, EditAction, Update};
pub use page::{MAX_LIMIT, Paging, fitting, wire_size};
pub use schema_edit::{SchemaAction, SchemaEdit};
pub use status::{LocatedProblem, Status};
pub use view::{NoteView, TagValue};
pub use vocabulary::{TagCounts, TagSchema};
pub use write::{Preview, WriteOptions};

use crate::catalog::Catalog;
use crate::error::Result;
use crate::note::Audience;
use crate::schema::Schema;
use crate::search::TextIndex;
use crate::store::{Log, RootIdentity, Skips, Store};
use crate::watch::Watcher;
use vocabulary::Vocabulary;

#[derive(Debug, Clone)]
pub struct Options {
    /// An absolute path.
    pub root: PathBuf,
    pub audience: Audience,
    /// Follow the system's events. Without them, every call scans the vault.
    pub watch: bool,
}

pub struct Vault {
    store: Store,
    watcher: Watcher,
    audience: Audience,
    /// Held while the state is brought up to date. `None` until a scan of that folder has succeeded.
    scanned_root: Mutex<Option<Option<RootIdentity>>>,
    has_scanned: AtomicBool,
    state: RwLock<State>,
    /// Taken before `state`, never while holding it.
    text: RwLock<TextIndex>,
    warm: warm_start::WarmStart,
    listeners: Mutex<Vec<changes::Listener>>,
}

/// Everything that a call reads, as of one moment.
struct State {
    catalog: Catalog,
    vocabulary: Vocabulary,
    log: Log,
    skips: Arc<Skips>,
    /// Slots that the text index has yet to follow.
    unindexed: Mutex<RoaringBitmap>,
    /// Ids of notes that have been seen to hold private text, so that their history stays hidden once they are gone.
    secret_ids: HashSet<String>,
}

impl Vault {
    /// Touches no file: the first call does the first scan.
    pub fn open(Options { root, audience, watch }: Options) -> Arc<Vault> {
        let state = State {
            catalog: Catalog::new(Arc::new(Schema::built_in().clone()), TimeZone::system()),
            vocabulary: Vocabulary::default(),
            log: Log::default(),
            skips: Arc::default(),
            unindexed: Mutex::default(),
            secret_ids: HashSet::default(),
        };
        Arc::new(Vault {
            store: Store::new(root),
            watcher: Watcher::new(watch),
            audience,
            scanned_root: Mutex::default(),
            has_scanned: AtomicBool::new(false),
            state: RwLock::new(state),
            text: RwLock::default(),
            warm: Default::default(),
            listeners: Mutex::default(),
        })
    }

    pub fn root(&self) -> &Path {
        self.store.root()
    }

    /// The state with every save that finished before this call. Hold one at a time: a second would wait for a
    /// refresh that waits for the first.
    fn current(&self) -> Result<RwLockReadGuard<'_, State>> {
        self.refresh(&[])?;
        Ok(self.state.read())
    }
}
