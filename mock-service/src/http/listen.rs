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
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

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
            // Out of file descriptors, most likely. They come back as connections end.
            sleep(Duration::from_millis(20)).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        // A client that never reads would otherwise hold its reply, and its place, for ever.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(2 * HEAD_TIMEOUT));
        let handler = Arc::clone(&handler);
        let service = service_fn(move |request| handler(request));
        connections.spawn(http.serve_connection(TokioIo::new(stream), service));
    }
}

/// Reads a request body of at most `limit` bytes, or returns the reply that refuses it.
pub async fn read_body(mut body: Incoming, limit: usize) -> Result<Bytes, Box<Response<Body>>> {
    if body.is_end_stream() {
        return Ok(Bytes::new());
    }
    let too_large = || problem(413, &format!("The body is over the limit of {limit} bytes."));
    let read = async {
        let mut bytes = Vec::new();
        let mut refusal = (body.size_hint().lower() > limit as u64).then(too_large);
        let mut reserved = BODY_BYTES.try_acquire_many(0).ok();
        let mut seen = 0;
        // A refused body is still drained for a while: closing on unread data would reset the
        // connection, and the client would never see why.
        while seen <= limit.saturating_mul(16)
            && let Some(frame) = body.frame().await
        {
            let frame = frame.map_err(|_| problem(400, "The body is malformed or cut short."));
            let Ok(data) = frame.map_err(Box::new)?.into_data() else { continue };
            seen += data.len();
            match (&mut reserved, BODY_BYTES.try_acquire_many(data.len() as u32)) {
                _ if refusal.is_some() => (bytes, reserved) = (Vec::new(), None),
                _ if seen > limit => refusal = Some(too_large()),
                (Some(reserved), Ok(more)) => {
                    reserved.merge(more);
                    bytes.extend_from_slice(&data);
                }
                _ => refusal = Some(problem(503, "Too many large requests are arriving at once.")),
            }
        }
        refusal.map_or_else(|| Ok(bytes.into()), |refusal| Err(Box::new(refusal)))
    };
    let outcome = timeout(BODY_TIMEOUT, read).await;
    outcome.unwrap_or_else(|_| {
        let declared_too_large = body.size_hint().lower() > limit as u64;
        let stalled = || problem(408, "The body did not arrive in time.");
        Err(Box::new(if declared_too_large { too_large() } else { stalled() }))
    })
}
