//! Who may call. Follows the file of tokens, and keeps one [`Caller`] for each token in it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::endpoint::Endpoint;
use super::secret::Digest;
use super::{Limits, Settings, Token, TokenFile};
use crate::error::Result;
use crate::mcp::Notices;
use crate::vault::{Access, Client, Vault, Voice};

/// How soon the open streams of a revoked token end, if no request comes first.
const FOLLOWING_INTERVAL: Duration = Duration::from_secs(1);

/// All that belongs to one token, so that no other token can reach it.
pub(super) struct Caller {
    pub mcp: Endpoint,
    pub reader: Reader,
}

/// What a browser's sign-in stands for.
#[derive(Clone)]
pub(super) struct Reader {
    /// Read-only and with a memory of its own: that a person saw a page does not mean that a model read the note.
    pub client: Client,
    pub revoked: CancellationToken,
}

pub(super) struct Callers {
    file: Option<TokenFile>,
    known: Mutex<Known>,
    vault: Arc<Vault>,
    notices: Notices,
    access: Access,
    voice: Voice,
    limits: Limits,
    base_url: Arc<str>,
    ended: CancellationToken,
}

struct Known {
    /// The outcome of the last read of the file.
    bytes: Result<Vec<u8>>,
    callers: Vec<(Token, Arc<Caller>)>,
}

impl Callers {
    pub fn new(vault: Arc<Vault>, settings: &Settings, base_url: String) -> Result<Callers> {
        settings.tokens.as_ref().map(TokenFile::list).transpose()?;
        Ok(Callers {
            file: settings.tokens.clone(),
            known: Mutex::new(Known { bytes: Ok(Vec::new()), callers: Vec::new() }),
            notices: Notices::of(&vault),
            vault,
            access: settings.access.clone(),
            voice: settings.voice,
            limits: settings.limits,
            base_url: base_url.into(),
            ended: CancellationToken::new(),
        })
    }

    pub fn takes_tokens(&self) -> bool {
        self.file.is_some()
    }

    pub fn find(&self, secret: &str) -> Option<Arc<Caller>> {
        let digest = Digest::of(secret);
        self.refresh();
        self.known.lock().callers.iter().find(|(token, _)| token.sha256 == digest).map(|(_, caller)| Arc::clone(caller))
    }

    /// A reader that no token stands behind.
    pub fn guest(&self) -> Reader {
        let client = self.client(Access { read_only: true, ..Access::default() }, Voice::AllTools);
        Reader { client, revoked: self.ended.child_token() }
    }

    /// Compares the file's bytes, not its time: it is small, and a revocation must count for the very next request.
    pub fn refresh(&self) {
        let Some(file) = &self.file else { return };
        let mut known = self.known.lock();
        let bytes = file.read();
        if bytes == known.bytes {
            return;
        }
        let tokens = bytes.clone().and_then(|bytes| file.parse(&bytes)).unwrap_or_else(|error| {
            tracing::error!("{error} Until then, every token is refused.");
            Vec::new()
        });
        known.bytes = bytes;
        for (token, caller) in known.callers.extract_if(.., |(token, _)| !tokens.contains(token)) {
            caller.reader.revoked.cancel();
            tracing::info!("The token {:?} is no longer accepted.", token.name);
        }
        for token in tokens {
            if known.callers.iter().all(|(other, _)| *other != token) {
                let caller = self.caller_for(&token);
                known.callers.push((token, Arc::new(caller)));
            }
        }
    }

    pub async fn follow_file(&self) -> Infallible {
        loop {
            tokio::time::sleep(FOLLOWING_INTERVAL).await;
            self.refresh();
        }
    }

    /// Ends every session and stream.
    pub fn end_all(&self) {
        self.ended.cancel();
    }

    fn caller_for(&self, token: &Token) -> Caller {
        let reader = self.guest();
        let client = self.client(token.access_within(&self.access), self.voice);
        let mcp = Endpoint::new(client, token.name.clone(), self.notices.clone(), self.limits, reader.revoked.clone());
        Caller { mcp, reader }
    }

    fn client(&self, access: Access, voice: Voice) -> Client {
        let base_url = Arc::clone(&self.base_url);
        Client::new(Arc::clone(&self.vault), access, voice).with_urls(move |path| crate::web::note_url(&base_url, path))
    }
}
