//! The user's own service as the backend behind the faults. Each request is sent at most once.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{
    CONNECTION, EXPECT, HOST, HeaderName, PROXY_AUTHORIZATION, TE, TRANSFER_ENCODING, UPGRADE,
};
use hyper::{HeaderMap, Request, Response, Version};
use retrylab_mock_service::http::{Backend, Body, BodyError, Visit, problem};
use retrylab_mock_service::{Event, Fault, FaultKind, HOUR};

use super::Endpoint;
use super::connection::Connection;
use crate::error::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(60);
/// Shorter than servers keep a connection open, so that no request is sent into one that is closing.
const MAX_IDLE: Duration = Duration::from_secs(1);

pub struct Upstream {
    endpoint: Endpoint,
    /// The least recently used first.
    pool: Mutex<VecDeque<(Instant, Connection)>>,
}

impl Upstream {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, pool: Mutex::default() }
    }

    /// Refuses a fault that only the built-in service can act out. Over MCP, a proxy can pass a result off as an error.
    pub fn check(fault: &Fault, is_mcp: bool) -> Result<()> {
        let what = match fault.kind {
            FaultKind::FailHandler if is_mcp => return Ok(()),
            kind if kind.is_internal() => format!("`{}`", kind.name()),
            FaultKind::CrashClient if fault.delay >= 24 * HOUR => "a crash that outlasts the key".to_owned(),
            _ => return Ok(()),
        };
        Err(Error::new(format!("{what} needs the built-in service"))
            .help("pick other faults, or leave out --upstream"))
    }

    fn pool(&self) -> MutexGuard<'_, VecDeque<(Instant, Connection)>> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn idle_connection(&self) -> Option<Connection> {
        let mut pool = self.pool();
        let now = Instant::now();
        let mut place = 0;
        loop {
            let (used, connection) = pool.get(place)?;
            // An open connection that is not ready is still sending the body of an earlier reply.
            if !connection.is_closed() && !connection.is_ready() {
                place += 1;
                continue;
            }
            let is_usable = !connection.is_closed() && now - *used < MAX_IDLE;
            let (_, connection) = pool.remove(place)?;
            if is_usable {
                return Some(connection);
            }
        }
    }

    async fn forward(&self, mut request: Request<Bytes>) -> Result<Response<Incoming>, String> {
        let target = request.uri().path_and_query().map_or("/", |target| target.as_str());
        let target = format!("{}{target}", self.endpoint.path().trim_end_matches('/'));
        *request.uri_mut() = target.parse().map_err(|_| "The path cannot be forwarded.")?;
        *request.version_mut() = Version::HTTP_11;
        strip_hop_headers(request.headers_mut());
        let mut connection = match self.idle_connection() {
            Some(connection) => connection,
            None => Box::pin(Connection::open(&self.endpoint)).await.map_err(|error| error.message)?,
        };
        let response = connection.begin(request).await.map_err(|_| "The upstream service did not answer.")?;
        self.pool().push_back((Instant::now(), connection));
        Ok(response)
    }
}

/// Removes the headers that are about one connection and not about the message.
fn strip_hop_headers(headers: &mut HeaderMap) {
    let listed = headers
        .get_all(CONNECTION)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|names| names.split(','));
    let listed: Vec<HeaderName> = listed.filter_map(|name| name.trim().parse().ok()).collect();
    for name in
        listed.iter().chain(&[CONNECTION, HOST, EXPECT, TE, TRANSFER_ENCODING, UPGRADE, PROXY_AUTHORIZATION])
    {
        headers.remove(name);
    }
}

impl Backend for Upstream {
    fn max_body_bytes(&self) -> usize {
        16 << 20
    }

    async fn handle(&self, request: Request<Bytes>, visit: &Visit<'_>) -> Response<Body> {
        let response = match tokio::time::timeout(TIMEOUT, self.forward(request)).await {
            Ok(Ok(mut response)) => {
                visit.log(Event::UpstreamAnswered(response.status().as_u16()));
                strip_hop_headers(response.headers_mut());
                *response.version_mut() = Version::HTTP_11;
                response.map(|body| body.map_err(BodyError::from).boxed_unsync())
            }
            Ok(Err(cause)) => {
                visit.log(Event::UpstreamFailed);
                problem(502, &cause)
            }
            Err(_) => {
                visit.log(Event::UpstreamFailed);
                problem(504, "The upstream service timed out.")
            }
        };
        // A proxy cannot slow the write itself, so it holds the reply instead.
        visit.pause(visit.plan().answer_time, Event::ReplyHeld).await;
        response
    }
}
