//! The user's own service as the backend behind the faults. Each request is sent at most once.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::HOST;
use hyper::{Request, Response, StatusCode, Version};
use retrylab_mock_service::http::budget::{Need, Share};
use retrylab_mock_service::http::interim::InterimSender;
use retrylab_mock_service::http::{Backend, Body, BodyError, Visit, lock, problem};
use retrylab_mock_service::{Event, Fault, FaultKind, HOUR};

use super::connection::{BUFFER_BYTES, Connection};
use super::endpoint::Endpoint;
use super::forwarding::{lead_back, pass_on};
use crate::core::error::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(60);
/// Shorter than servers keep a connection open, so that no request is sent into one that is closing.
const MAX_IDLE: Duration = Duration::from_secs(1);
/// While a client is slow to read, the connection's buffer is full, and so are two that it has handed on.
const CONNECTION_BYTES: usize = 3 * BUFFER_BYTES + (16 << 10);

/// A connection to the service, with the memory that it may take.
struct Pooled {
    connection: Connection,
    used: Instant,
    _share: Share,
}

pub struct Upstream {
    endpoint: Endpoint,
    /// The least recently used first.
    pool: Mutex<VecDeque<Pooled>>,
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

    /// For a single request. Its connection lasts until the reply has been read.
    pub async fn handle_once(self, request: Request<Bytes>, visit: &Visit<'_>) -> Response<Body> {
        let response = self.handle(request, visit).await;
        let keep_connection = move |cause| {
            let _connection = &self;
            cause
        };
        response.map(|body| body.map_err(keep_connection).boxed_unsync())
    }

    fn pool(&self) -> MutexGuard<'_, VecDeque<Pooled>> {
        lock(&self.pool)
    }

    fn idle_connection(&self) -> Option<Pooled> {
        let mut pool = self.pool();
        let now = Instant::now();
        let mut index = 0;
        loop {
            let Pooled { used, connection, .. } = pool.get(index)?;
            // An open connection that is not ready is still sending the body of an earlier reply.
            if !connection.is_closed() && !connection.is_ready() {
                index += 1;
                continue;
            }
            let is_usable = !connection.is_closed() && now - *used < MAX_IDLE;
            let pooled = pool.remove(index)?;
            if is_usable {
                return Some(pooled);
            }
        }
    }

    async fn new_connection(&self) -> Result<Pooled, String> {
        let share = Share::take(Need::Upstream, CONNECTION_BYTES)
            .ok_or("Too many calls to the upstream service are open.")?;
        let connection = Connection::open(&self.endpoint).await.map_err(|error| error.message)?;
        Ok(Pooled { connection, used: Instant::now(), _share: share })
    }

    async fn forward(
        &self,
        mut request: Request<Bytes>,
        visit: &Visit<'_>,
    ) -> Result<Response<Incoming>, String> {
        let base = self.endpoint.path().trim_end_matches('/');
        if !base.is_empty() || request.uri().authority().is_some() {
            let target = request.uri().path_and_query().map_or("/", |target| target.as_str());
            *request.uri_mut() =
                format!("{base}{target}").parse().map_err(|_| "The path cannot be forwarded.")?;
        }
        let version = std::mem::replace(request.version_mut(), Version::HTTP_11);
        let own_host = request.headers_mut().remove(HOST);
        pass_on(request.headers_mut(), version);
        // HTTP/1.0 has no interim replies.
        if let Some(client) = visit.interim_sender().filter(|_| version == Version::HTTP_11) {
            pass_interim_replies(&mut request, client);
        }

        let mut pooled = match self.idle_connection() {
            Some(pooled) => pooled,
            None => Box::pin(self.new_connection()).await?,
        };
        let mut response =
            pooled.connection.forward(request).await.map_err(|_| "The upstream service did not answer.")?;
        self.pool().push_back(Pooled { used: Instant::now(), ..pooled });

        let version = std::mem::replace(response.version_mut(), Version::HTTP_11);
        pass_on(response.headers_mut(), version);
        lead_back(response.headers_mut(), &self.endpoint, own_host.as_ref());
        Ok(response)
    }
}

fn pass_interim_replies(request: &mut Request<Bytes>, client: InterimSender) {
    hyper::ext::on_informational(request, move |interim| {
        // The client has sent its body already, and had its own 100 if it asked for one.
        if interim.status() != StatusCode::CONTINUE {
            let mut headers = interim.headers().clone();
            pass_on(&mut headers, interim.version());
            client.send(interim.status(), &headers);
        }
    });
}

impl Backend for Upstream {
    fn max_body_bytes(&self) -> usize {
        16 << 20
    }

    async fn handle(&self, request: Request<Bytes>, visit: &Visit<'_>) -> Response<Body> {
        let response = match tokio::time::timeout(TIMEOUT, self.forward(request, visit)).await {
            Ok(Ok(response)) => {
                visit.log(Event::UpstreamAnswered(response.status().as_u16()));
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
