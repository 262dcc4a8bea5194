//! Accepts connections, and bounds their number and how long one may stall.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderValue, Request, header};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;

use super::Limits;

const MAX_HEAD_BYTES: usize = 64 << 10;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(100);

/// Every request carries its connection's, as an extension.
#[derive(Default)]
pub(super) struct Standing {
    is_admitted: AtomicBool,
    evicted: CancellationToken,
}

impl Standing {
    /// The connection has shown a valid token or sign-in, so it may stay open and keeps its place.
    pub fn admit(&self) {
        self.is_admitted.store(true, Ordering::Relaxed);
    }

    fn is_admitted(&self) -> bool {
        self.is_admitted.load(Ordering::Relaxed)
    }
}

/// Returns the connections that are still open.
pub(super) async fn accept_until(
    stop: impl Future<Output = ()>,
    listener: TcpListener,
    app: Router,
    limits: Limits,
) -> GracefulShutdown {
    #[cfg(unix)]
    allow_open_files(4 * limits.connections as u64);
    let (mut stop, all) = (pin!(stop), GracefulShutdown::new());
    let mut oldest_first = Vec::new();
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut stop => return all,
        };
        match accepted {
            Ok((stream, _)) if make_room(&mut oldest_first, limits.connections) => {
                let standing = Arc::default();
                oldest_first.push(Arc::downgrade(&standing));
                tokio::spawn(serve(stream, standing, app.clone(), limits, all.watcher()));
            }
            Ok(_) => {}
            Err(error) => {
                tracing::warn!("Could not accept a connection: {error}.");
                tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }
}

/// At the limit, the oldest stranger gives way, so that silent connections cannot keep out those with a token.
fn make_room(oldest_first: &mut Vec<Weak<Standing>>, limit: usize) -> bool {
    oldest_first.retain(|open| open.upgrade().is_some_and(|standing| !standing.evicted.is_cancelled()));
    if oldest_first.len() < limit {
        return true;
    }
    let stranger = oldest_first.iter().filter_map(Weak::upgrade).find(|standing| !standing.is_admitted());
    stranger.inspect(|stranger| stranger.evicted.cancel()).is_some()
}

async fn serve(stream: TcpStream, standing: Arc<Standing>, app: Router, limits: Limits, shutdown: Watcher) {
    // Otherwise the last small piece of an event stream waits for the client's delayed acknowledgement.
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(limits.silence));
    let app = TowerToHyperService::new(app);
    let evicted = standing.evicted.clone();
    let service = service_fn(move |mut request: Request<Incoming>| {
        let standing = Arc::clone(&standing);
        request.extensions_mut().insert(Arc::clone(&standing));
        let answer = app.call(request);
        async move {
            answer.await.map(|mut response| {
                if !standing.is_admitted() {
                    response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
                }
                response
            })
        }
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(limits.silence)
        .max_header_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(Box::pin(stream)), service);
    // A connection that breaks or times out concerns only its client.
    let _ = evicted.run_until_cancelled(shutdown.watch(connection)).await;
}

/// macOS starts a process with 256, which connections could use up and leave none for notes.
#[cfg(unix)]
fn allow_open_files(wanted: u64) {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(wanted, |maximum| maximum.min(wanted));
    if current.is_some_and(|current| current < wanted)
        && let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum })
    {
        tracing::warn!("Could not raise the limit on open files: {error}.");
    }
}
