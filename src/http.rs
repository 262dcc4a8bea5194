//! One vault for many clients: MCP at `/mcp` and the web view under `/ui/`, behind tokens.
//! It knows connections and who is calling, and no rule about notes.

mod address;
mod callers;
mod connections;
mod endpoint;
mod routes;
mod secret;
mod sign_in;
mod tokens;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;

pub use address::{Address, PublicUrl};
pub use tokens::{Token, TokenFile};

use crate::error::{Error, Result};
use crate::lanes;
use crate::mcp::MAX_MESSAGE_BYTES;
use crate::vault::{Access, Vault, Voice};
use callers::Callers;
use sign_in::SignIns;

/// How long a shutdown waits for the calls under way, and then for their connections to close.
const GRACE: [Duration; 2] = [Duration::from_secs(10), Duration::from_secs(1)];

pub struct Settings {
    pub address: Address,
    /// The first is the base of every note's `url`.
    pub public_urls: Vec<PublicUrl>,
    /// Without a file, only a link from [`HttpServer::sign_in_link`] lets anyone in.
    pub tokens: Option<TokenFile>,
    /// The most that any token may do.
    pub access: Access,
    pub voice: Voice,
    pub limits: Limits,
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub body_bytes: usize,
    pub connections: usize,
    pub sessions_per_token: usize,
    /// For a request's head, which includes the idle time before it, and for each write to the client.
    pub silence: Duration,
    pub body_time: Duration,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            body_bytes: MAX_MESSAGE_BYTES,
            connections: 512,
            sessions_per_token: 256,
            silence: Duration::from_secs(30),
            body_time: Duration::from_secs(60),
        }
    }
}

/// What the routes share.
struct Site {
    callers: Callers,
    sign_ins: SignIns,
    public_urls: Vec<PublicUrl>,
    limits: Limits,
    /// Each request holds a receiver until its answer is sent. Streams that only listen hold none.
    calls: watch::Sender<()>,
}

/// A server that has its port, and answers once it is run.
pub struct HttpServer {
    listener: TcpListener,
    address: SocketAddr,
    site: Arc<Site>,
    runtime: Runtime,
}

impl HttpServer {
    pub fn bind(vault: Arc<Vault>, settings: Settings) -> Result<HttpServer> {
        let failed = |error| Error::io(format_args!("listen on {}", settings.address), &error);
        let runtime =
            Builder::new_multi_thread().enable_all().max_blocking_threads(lanes::threads()).build().map_err(failed)?;
        let listener = runtime.block_on(TcpListener::bind(settings.address.to_string())).map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        let base = settings.public_urls.first().map_or_else(|| address::local_url(address), PublicUrl::to_string);
        let site = Site {
            callers: Callers::new(vault, &settings, base)?,
            sign_ins: SignIns::new(address.port()),
            public_urls: settings.public_urls,
            limits: settings.limits,
            calls: watch::Sender::default(),
        };
        Ok(HttpServer { listener, address, site: Arc::new(site), runtime })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where this machine reaches the server, such as `http://127.0.0.1:7070`.
    pub fn url(&self) -> String {
        address::local_url(self.address)
    }

    /// A link that signs one browser in, once, within a few minutes.
    pub fn sign_in_link(&self) -> Result<String> {
        Ok(self.url() + &self.site.sign_ins.invite(self.site.callers.guest())?)
    }

    /// Completes at Ctrl-C or `SIGTERM`. From this call on, neither ends the process.
    pub fn stop_signal(&self) -> Result<impl Future<Output = ()> + use<>> {
        let _runtime = self.runtime.enter();
        stop_signal().map_err(|error| Error::io("listen for signals", &error))
    }

    /// Serves until `stop` completes, then answers the calls under way and ends the open streams.
    pub fn run(self, stop: impl Future<Output = ()>) {
        let HttpServer { listener, site, runtime, .. } = self;
        runtime.block_on(async {
            let app = routes::all(Arc::clone(&site));
            let open = tokio::select! {
                open = connections::accept_until(stop, listener, app, site.limits) => open,
                never = site.callers.follow_file() => match never {},
            };
            let closed = tokio::spawn(open.shutdown());
            let _ = tokio::time::timeout(GRACE[0], site.calls.closed()).await;
            site.callers.end_all();
            let _ = tokio::time::timeout(GRACE[1], closed).await;
        });
        // A write that still waits for another process's lock has changed nothing.
        runtime.shutdown_timeout(GRACE[1]);
    }
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
