//! The operations on a vault, each written once for every way in.
//!
//! A [`Vault`] keeps the catalog current. A [`Client`] is one caller of it, with its access and its memory of what
//! it has been shown; every operation is a method of that.

mod adoption;
mod auto_commit;
mod browse;
mod changes;
mod check;
mod client;
mod condition;
mod file_merge;
mod filter;
mod history_prune;
mod image;
mod late_writes;
mod locate;
mod meaning_index;
mod meaning_switch;
mod nearness;
mod note_commits;
mod note_create;
mod note_delete;
mod note_diff;
mod note_display;
mod note_find;
mod note_gather;
mod note_history;
mod note_import;
mod note_links;
mod note_move;
mod note_neighbours;
mod note_read;
mod note_restore;
mod note_rewrite;
mod note_search;
mod note_update;
mod page;
mod place;
mod plan;
mod ranked_break;
mod reference;
mod refresh;
mod repair;
mod schema_edit;
mod schema_start;
mod shown;
mod status;
mod steps;
mod sync;
mod tag_check;
mod text_index;
mod view;
mod vocabulary;
mod warm_start;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use roaring::RoaringBitmap;

pub use adoption::{Offer, OfferedDimension};
pub use auto_commit::Committing;
pub use browse::{Board, Column, Folder, HASHTAGS};
pub use changes::Changes;
pub use check::Findings;
pub use client::{Access, Client, Voice};
pub use file_merge::merge_file;
pub use filter::{Filter, TagArguments};
pub use history_prune::Pruned;
pub use meaning_index::Tally;
pub use meaning_switch::{EmbedProgress, Embedded};
pub use note_create::{IfExists, NewNote};
pub use note_delete::Deleted;
pub use note_diff::{Diff, DiffLine};
pub use note_display::{Anchor, Displayed, Prose, Target, TargetKind};
pub use note_find::{Detail, Find, NotePage};
pub use note_gather::{Gathered, WholeNote};
pub use note_history::{History, Version};
pub use note_import::{Arrival, Imported, Remark, Shipment};
pub use note_links::{LinkView, Links};
pub use note_neighbours::{Neighbour, Neighbours};
pub use note_read::Read;
pub use note_rewrite::NoteFile;
pub use note_search::{MAX_QUERY_CHARS, Search, SearchMode};
pub use note_update::{Edit, EditAction, Update};
pub use page::{MAX_LIMIT, Paging, escaped_size, fitting, wire_size};
pub use reference::Reference;
pub use repair::Repairs;
pub use schema_edit::{SchemaAction, SchemaEdit};
pub use schema_start::Started;
pub use status::{LocatedProblem, Status};
pub use sync::Synced;
pub use view::{NoteView, TagValue};
pub use vocabulary::{TagCounts, TagSchema};
pub use write::{Preview, WriteOptions};

use crate::catalog::Catalog;
use crate::error::Result;
use crate::note::Audience;
use crate::progress::Progress;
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
    meaning: meaning_index::MeaningIndex,
    listeners: Mutex<Vec<changes::Listener>>,
    progress: Progress,
    commits: auto_commit::Commits,
    crowd: shown::Crowd,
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
    /// Each has the time of that sight.
    secret_ids: HashMap<String, Timestamp>,
    /// The last look at the disk failed on some file in a way that may pass.
    has_gaps: bool,
}

impl Vault {
    /// Touches no file: the first call does the first scan.
    pub fn open(Options { root, audience, watch }: Options) -> Arc<Vault> {
        let state = State {
            catalog: Catalog::new(Arc::new(Schema::built_in().clone())),
            vocabulary: Vocabulary::default(),
            log: Log::default(),
            skips: Arc::default(),
            unindexed: Mutex::default(),
            secret_ids: HashMap::default(),
            has_gaps: false,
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
            meaning: Default::default(),
            listeners: Mutex::default(),
            progress: Progress::default(),
            commits: auto_commit::Commits::default(),
            crowd: shown::Crowd::default(),
        })
    }

    pub fn root(&self) -> &Path {
        self.store.root()
    }

    /// Of the latest change to many files.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Whether a call would likely not wait: a scan has succeeded, events keep it current, and nobody else is at work.
    pub fn is_at_hand(&self) -> bool {
        !self.watcher.is_polling()
            && !self.state.is_locked()
            && self.scanned_root.try_lock().is_some_and(|root| root.is_some())
    }

    /// The state with every save that finished before this call. Hold one at a time: a second would wait for a
    /// refresh that waits for the first.
    fn current(&self) -> Result<RwLockReadGuard<'_, State>> {
        self.refresh(&[])?;
        Ok(self.state.read())
    }
}
