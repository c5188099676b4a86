//! Accepts connections and reads bodies, within bounds that no client can move.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::budget::{Need, Share};
use super::inspect::{Flaw, Inspector, Refusal};
use super::interim::{InterimSender, SharedSocket};
use super::{Body, problem};

const MAX_CONNECTIONS: usize = 2048;
const MAX_HEAD_BYTES: usize = 32 << 10;
/// Also how long an idle connection is kept alive.
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
const BODY_TIMEOUT: Duration = Duration::from_secs(15);
/// A connection's buffers, with a head that is as long as it may be.
const CONNECTION_BYTES: usize = 48 << 10;
/// File descriptors and memory come back as connections end.
const WAIT_FOR_ROOM: Duration = Duration::from_millis(20);

/// Returned by a handler to close the connection without a reply.
#[derive(Debug)]
pub struct Hangup;

impl std::fmt::Display for Hangup {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("closed without a reply")
    }
}

impl std::error::Error for Hangup {}

/// Serves HTTP/1.1 for ever. Dropping the future closes the listener and its connections.
///
/// hyper drops a handler's future when its client hangs up, so spawn what has to finish.
pub async fn accept<H, F>(listener: TcpListener, handler: H)
where
    H: Fn(Request<Incoming>) -> F + Send + Sync + 'static,
    F: Future<Output = Result<Response<Body>, Hangup>> + Send + 'static,
{
    accept_inspected(listener, None, move |request, _| handler(request)).await;
}

/// Like [`accept`], and tells `inspector` of all that arrives and is no request of HTTP/1.
pub(super) async fn accept_inspected<H, F>(
    listener: TcpListener,
    inspector: Option<Arc<dyn Inspector>>,
    handler: H,
) where
    H: Fn(Request<Incoming>, InterimSender) -> F + Send + Sync + 'static,
    F: Future<Output = Result<Response<Body>, Hangup>> + Send + 'static,
{
    let handler = Arc::new(handler);
    let mut connections = JoinSet::new();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        let Some(share) = Share::take(Need::Connection, CONNECTION_BYTES) else {
            sleep(WAIT_FOR_ROOM).await;
            continue;
        };
        let Ok((stream, _)) = listener.accept().await else {
            // The process has most likely run out of file descriptors.
            sleep(WAIT_FOR_ROOM).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        // A client that never reads would otherwise hold its reply, and its connection, for ever.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(2 * HEAD_TIMEOUT));
        let handler = Arc::clone(&handler);
        let (http, inspector) = (http.clone(), inspector.clone());
        connections.spawn(async move {
            let _share = share;
            let mut opening = [0; 4];
            if let Some(inspector) = &inspector
                && let Ok(Ok(length)) = timeout(HEAD_TIMEOUT, stream.peek(&mut opening)).await
                && let Some(refusal) = Refusal::of_opening(&opening[..length])
            {
                inspector.refused(refusal);
            }
            let (socket, interim) = SharedSocket::new(stream);
            let service = service_fn(move |request| handler(request, interim.clone()));
            let mut connection = http.serve_connection(TokioIo::new(socket), service);
            let (Err(error), Some(inspector)) = ((&mut connection).await, inspector) else { return };
            // If we hung up, what the client had sent ahead is lost with the connection, as on any network.
            if error.is_user() {
                return;
            }
            let parts = connection.into_parts();
            if let Some(refusal) =
                Refusal::of_connection(&error, &parts.io.inner().request_start(), &parts.read_buf)
            {
                inspector.refused(refusal);
            }
        });
    }
}

/// Reads a request body of at most `limit` bytes, or returns the reply that refuses it.
pub async fn read_body(body: Incoming, limit: usize) -> Result<Bytes, Box<Response<Body>>> {
    read_counted(body, limit).await.map(|(bytes, _)| bytes)
}

/// Like [`read_body`], and the body counts against the budget for as long as its share is kept.
pub(super) async fn read_counted(
    mut body: Incoming,
    limit: usize,
) -> Result<(Bytes, Share), Box<Response<Body>>> {
    if body.is_end_stream() {
        return Ok((Bytes::new(), Share::empty(Need::Body)));
    }
    match timeout(BODY_TIMEOUT, read_within_limit(&mut body, limit)).await {
        Ok(result) => result,
        Err(_) if is_declared_over(&body, limit) => Err(too_large(limit)),
        Err(_) => Err(flawed(408, "The body did not arrive in time.", Flaw::CutShort)),
    }
}

async fn read_within_limit(body: &mut Incoming, limit: usize) -> Result<(Bytes, Share), Box<Response<Body>>> {
    if is_declared_over(body, limit) {
        drain(body, limit).await?;
        return Err(too_large(limit));
    }
    let mut bytes = Vec::new();
    let mut share = Share::empty(Need::Body);
    let refusal = loop {
        let Some(data) = next_data(body).await? else { return Ok((bytes.into(), share)) };
        if bytes.len() + data.len() > limit {
            break too_large(limit);
        }
        if !share.resize(bytes.len() + data.len()) {
            break Box::new(problem(503, "Too many large requests are being held at once."));
        }
        bytes.extend_from_slice(&data);
    };
    // Other requests can have the room while this one is drained.
    drop((bytes, share));
    drain(body, limit).await?;
    Err(refusal)
}

/// Reads a refused body for a while, because closing on unread data would reset the connection, and
/// the client would never see why.
async fn drain(body: &mut Incoming, limit: usize) -> Result<(), Box<Response<Body>>> {
    let mut seen = 0;
    while seen <= limit.saturating_mul(16)
        && let Some(data) = next_data(body).await?
    {
        seen += data.len();
    }
    Ok(())
}

async fn next_data(body: &mut Incoming) -> Result<Option<Bytes>, Box<Response<Body>>> {
    match body.frame().await {
        None => Ok(None),
        // A frame that is not data holds trailers, which count for nothing.
        Some(Ok(frame)) => Ok(Some(frame.into_data().unwrap_or_default())),
        Some(Err(error)) => Err(flawed(400, "The body is malformed or cut short.", Flaw::of_body(&error))),
    }
}

/// A reply that has `flaw` among its extensions, where the gateway looks for it.
fn flawed(status: u16, detail: &str, flaw: Flaw) -> Box<Response<Body>> {
    let mut reply = problem(status, detail);
    reply.extensions_mut().insert(flaw);
    Box::new(reply)
}

fn is_declared_over(body: &Incoming, limit: usize) -> bool {
    body.size_hint().lower() > limit as u64
}

fn too_large(limit: usize) -> Box<Response<Body>> {
    Box::new(problem(413, &format!("The body is over the limit of {limit} bytes.")))
}
