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
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::inspect::{Inspector, Refusal};
use super::{Body, problem};

const MAX_CONNECTIONS: usize = 2048;
const MAX_HEAD_BYTES: usize = 32 << 10;
/// Also how long an idle connection is kept alive.
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
const BODY_TIMEOUT: Duration = Duration::from_secs(15);

/// Request bodies being read, by all servers of this process together.
static BODY_BYTES: Semaphore = Semaphore::const_new(32 << 20);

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
    accept_inspected(listener, None, handler).await;
}

/// Like [`accept`], and tells `inspector` of each client that does not speak HTTP/1.
pub(super) async fn accept_inspected<H, F>(
    listener: TcpListener,
    inspector: Option<Arc<dyn Inspector>>,
    handler: H,
) where
    H: Fn(Request<Incoming>) -> F + Send + Sync + 'static,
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
        let Ok((stream, _)) = listener.accept().await else {
            // The process has most likely run out of file descriptors, which come back as connections end.
            sleep(Duration::from_millis(20)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        // A client that never reads would otherwise hold its reply, and its place, for ever.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(2 * HEAD_TIMEOUT));
        let handler = Arc::clone(&handler);
        let service = service_fn(move |request| handler(request));
        let (http, inspector) = (http.clone(), inspector.clone());
        connections.spawn(async move {
            let mut opening = [0; 4];
            if let Some(inspector) = inspector
                && let Ok(Ok(length)) = timeout(HEAD_TIMEOUT, stream.peek(&mut opening)).await
                && let Some(refusal) = Refusal::of_opening(&opening[..length])
            {
                inspector.refused(refusal);
            }
            http.serve_connection(TokioIo::new(stream), service).await
        });
    }
}

/// Reads a request body of at most `limit` bytes, or returns the reply that refuses it.
pub async fn read_body(mut body: Incoming, limit: usize) -> Result<Bytes, Box<Response<Body>>> {
    if body.is_end_stream() {
        return Ok(Bytes::new());
    }
    match timeout(BODY_TIMEOUT, read_within_limit(&mut body, limit)).await {
        Ok(result) => result,
        Err(_) if is_declared_over(&body, limit) => Err(too_large(limit)),
        Err(_) => Err(Box::new(problem(408, "The body did not arrive in time."))),
    }
}

async fn read_within_limit(body: &mut Incoming, limit: usize) -> Result<Bytes, Box<Response<Body>>> {
    if is_declared_over(body, limit) {
        drain(body, limit).await?;
        return Err(too_large(limit));
    }
    let mut bytes = Vec::new();
    let mut reserved: Option<SemaphorePermit<'_>> = None;
    let refusal = loop {
        let Some(data) = next_data(body).await? else { return Ok(bytes.into()) };
        if bytes.len() + data.len() > limit {
            break too_large(limit);
        }
        let Ok(room) = BODY_BYTES.try_acquire_many(data.len() as u32) else {
            break Box::new(problem(503, "Too many large requests are arriving at once."));
        };
        match &mut reserved {
            Some(reserved) => reserved.merge(room),
            None => reserved = Some(room),
        }
        bytes.extend_from_slice(&data);
    };
    // Other requests can have the room while this one is drained.
    drop((bytes, reserved));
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
        Some(Err(_)) => Err(Box::new(problem(400, "The body is malformed or cut short."))),
    }
}

fn is_declared_over(body: &Incoming, limit: usize) -> bool {
    body.size_hint().lower() > limit as u64
}

fn too_large(limit: usize) -> Box<Response<Body>> {
    Box::new(problem(413, &format!("The body is over the limit of {limit} bytes.")))
}
