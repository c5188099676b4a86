//! The faulty network between a real client and a backend.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{HeaderName, RETRY_AFTER};
use hyper::{Request, Response};
use tokio::net::TcpListener;
use tokio::sync::{oneshot, watch};

use super::body::truncate;
use super::{Arrival, Body, Clock, Hangup, Observer, Sighting, Submits};
use super::{accept, lock, problem, read_body, request};
use crate::{CallCounter, CallId, Event, Fate, MILLISECOND, Micros, Plan, SECOND, Script};

/// A client with no timeout is let go in the end, so that it cannot hold a connection for ever.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);
const MAX_HELD_REPLY_BYTES: usize = 16 << 20;
/// Bounds the requests that are being held or handled, whose clients may be long gone.
const MAX_WORK_BYTES: usize = 24 << 20;
const WORK_OVERHEAD_BYTES: usize = 8 << 10;

/// The service behind a [`Gateway`].
pub trait Backend: Send + Sync + 'static {
    /// The largest request body that it takes.
    fn max_body_bytes(&self) -> usize;

    /// Answers a request. The future runs to its end even if the client has gone.
    fn handle(
        &self,
        request: Request<Bytes>,
        visit: &Visit<'_>,
    ) -> impl Future<Output = Response<Body>> + Send;
}

/// How a [`Gateway`] reads and disturbs its calls.
#[non_exhaustive]
pub struct GatewayOptions {
    /// The faults.
    pub script: Script,
    /// Which requests are submits.
    pub submits: Submits,
    /// The header that holds the idempotency key.
    pub key_header: HeaderName,
    /// For a client whose timeout is unknown: a delay lasts until its next call has been answered
    /// or it has left, and at most this long.
    pub patience: Option<Micros>,
    /// Who is told what happens.
    pub observer: Option<Observer>,
}

impl Default for GatewayOptions {
    fn default() -> Self {
        Self {
            script: Script::default(),
            submits: Submits::default(),
            key_header: HeaderName::from_static("idempotency-key"),
            patience: None,
            observer: None,
        }
    }
}

#[derive(Debug, Default)]
struct Traffic {
    work_bytes: usize,
    /// The latest call, counting all kinds together, that has been dealt with.
    last_done: u64,
    /// Calls up to this one belong to a client that has left.
    abandoned: u64,
    crash: Option<Micros>,
}

/// Numbers the calls of one run, and gives each the fault that the script has for it.
pub struct Gateway {
    clock: Clock,
    calls: Mutex<(CallCounter, Script)>,
    other_requests: AtomicU64,
    traffic: watch::Sender<Traffic>,
    options: GatewayOptions,
}

/// One request on its way through a [`Gateway`].
pub struct Visit<'a> {
    gateway: &'a Gateway,
    pub(super) call: Option<CallId>,
    /// The call's place among those of all kinds.
    order: u64,
    pub(super) plan: Plan,
}

impl Visit<'_> {
    /// The plan for this call.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Logs `event` and waits, unless `span` is zero.
    pub async fn pause(&self, span: Micros, event: Event) {
        if span == 0 {
            return;
        }
        self.log(event);
        let Some(patience) = self.gateway.options.patience else {
            return self.gateway.clock.sleep(span).await;
        };
        let order = self.order;
        let released = self.gateway.until(|traffic| traffic.last_done > order || traffic.abandoned >= order);
        let _ = tokio::time::timeout(Duration::from_micros(patience), released).await;
    }

    pub(super) fn now(&self) -> Micros {
        self.gateway.clock.now()
    }

    pub(super) fn key(&self, request: &Request<Bytes>) -> Option<String> {
        request::key(request.headers(), &self.gateway.options.key_header)
    }

    /// Tells the observer what happened to this call.
    pub fn log(&self, event: Event) {
        self.report(|| Sighting::Happened(event));
    }

    fn report(&self, sighting: impl FnOnce() -> Sighting) {
        if let (Some(observer), Some(call)) = (&self.gateway.options.observer, self.call) {
            observer(self.now(), call, sighting());
        }
    }

    /// Takes the request to the backend as often as the plan says, and returns the first reply.
    async fn deliver(&self, backend: &impl Backend, request: Request<Bytes>) -> Option<Response<Body>> {
        if self.plan.deliveries == 0 {
            self.log(Event::RequestStopped(self.plan.fate));
            return None;
        }
        if self.plan.transit_time > 0 {
            self.pause(self.plan.transit_time, Event::RequestHeld).await;
            self.log(Event::RequestReleased);
        }
        let copy = (self.plan.deliveries > 1).then(|| request.clone());
        let response = backend.handle(request, self).await;
        if let Some(copy) = copy {
            self.log(Event::RequestRepeated);
            read_reply(backend.handle(copy, self).await).await;
        }
        Some(response)
    }

    /// What the client gets: a reply, or `None` for no answer.
    async fn apply_fate(&self, response: Option<Response<Body>>) -> Option<Response<Body>> {
        let fate = self.plan.fate;
        if fate == Fate::Answered {
            return response;
        }
        let mut whole = None;
        if let Some(response) = response {
            whole = read_reply(response).await;
            self.log(Event::ReplyStopped(fate));
        }
        match fate {
            Fate::Truncated => whole.filter(|whole| !whole.body().is_empty()).map(truncate),
            Fate::Error { status, retry_after } => Some(injected_error(status, retry_after)),
            Fate::Crash { downtime } => {
                self.gateway.traffic.send_modify(|traffic| traffic.crash = Some(downtime));
                None
            }
            Fate::Answered | Fate::Closed | Fate::Silent => None,
        }
    }

    async fn run(
        self,
        backend: &impl Backend,
        request: Request<Bytes>,
        client: oneshot::Sender<Response<Body>>,
    ) {
        self.report(|| {
            Sighting::Arrived(Arrival {
                method: request.method().to_string(),
                path: request.uri().path().to_owned(),
                key: self.key(&request),
                fingerprint: request::content(&request).fingerprint,
            })
        });
        let response = self.deliver(backend, request).await;
        let Some(response) = self.apply_fate(response).await else { return };
        let status = response.status().as_u16();
        match (client.send(response), self.plan.fate) {
            (Err(unsent), _) => {
                read_reply(unsent).await;
                self.log(Event::ReplyTooLate);
            }
            (Ok(()), Fate::Truncated) => {}
            (Ok(()), Fate::Error { retry_after, .. }) => {
                self.report(|| Sighting::Answered(status, retry_after))
            }
            (Ok(()), _) => self.report(|| Sighting::Answered(status, None)),
        }
    }
}

/// Lets the backend finish a reply that will not be passed on as it is.
async fn read_reply(response: Response<Body>) -> Option<Response<Bytes>> {
    let (head, mut body) = response.into_parts();
    let mut whole = Vec::new();
    while let Some(frame) = body.frame().await {
        whole.extend_from_slice(&frame.ok()?.into_data().unwrap_or_default());
        if whole.len() > MAX_HELD_REPLY_BYTES {
            return None;
        }
    }
    Some(Response::from_parts(head, whole.into()))
}

fn injected_error(status: u16, retry_after: Option<Micros>) -> Response<Body> {
    let mut response = problem(status, "retrylab injected this error.");
    if let Some(span) = retry_after {
        response.headers_mut().insert(RETRY_AFTER, span.div_ceil(SECOND).into());
        // The standard header has whole seconds only.
        if span % SECOND != 0 {
            response.headers_mut().insert("retry-after-ms", span.div_ceil(MILLISECOND).into());
        }
    }
    response
}

impl Gateway {
    /// A gateway that has seen no call. Its clock starts now.
    pub fn new(mut options: GatewayOptions) -> Arc<Self> {
        let calls = Mutex::new((CallCounter::default(), std::mem::take(&mut options.script)));
        Arc::new(Self {
            clock: Clock::start(),
            calls,
            other_requests: AtomicU64::new(0),
            traffic: watch::Sender::default(),
            options,
        })
    }

    /// Serves `backend` until the future is dropped.
    pub async fn serve(self: Arc<Self>, listener: TcpListener, backend: Arc<impl Backend>) {
        accept(listener, move |request| Arc::clone(&self).pass(Arc::clone(&backend), request)).await;
    }

    /// The clock that the backend and the faults go by.
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// How many calls have arrived.
    pub fn calls(&self) -> u64 {
        lock(&self.calls).0.total()
    }

    /// How many requests have arrived that are not counted as calls.
    pub fn other_requests(&self) -> u64 {
        self.other_requests.load(Ordering::Relaxed)
    }

    /// The script, with what has fired so far.
    pub fn script(&self) -> Script {
        lock(&self.calls).1.clone()
    }

    /// Waits until a fault wants the client dead, and returns its downtime. Kill the client, then
    /// call [`client_left`](Self::client_left).
    pub async fn crash(&self) -> Micros {
        self.until(|traffic| traffic.crash.is_some()).await;
        self.traffic.borrow().crash.unwrap_or_default()
    }

    /// Ends the holds that were waiting on the client, and moves the clock on by `downtime`.
    pub async fn client_left(&self, downtime: Micros) {
        let calls = self.calls();
        self.traffic.send_modify(|traffic| (traffic.abandoned, traffic.crash) = (calls, None));
        if self.options.patience.is_some() {
            self.idle().await;
        }
        self.clock.skip(downtime).await;
    }

    /// Waits until all late work has landed.
    pub async fn idle(&self) {
        self.until(|traffic| traffic.work_bytes == 0).await;
    }

    async fn until(&self, condition: impl FnMut(&Traffic) -> bool) {
        let _ = self.traffic.subscribe().wait_for(condition).await;
    }

    async fn pass(
        self: Arc<Self>,
        backend: Arc<impl Backend>,
        request: Request<Incoming>,
    ) -> Result<Response<Body>, Hangup> {
        let (head, body) = request.into_parts();
        let request = match read_body(body, backend.max_body_bytes()).await {
            Ok(bytes) => Request::from_parts(head, bytes),
            Err(refusal) => return Ok(*refusal),
        };
        let header_bytes: usize = request.headers().values().map(|value| value.len()).sum();
        let work_bytes = request.body().len() + header_bytes + WORK_OVERHEAD_BYTES;
        if self.traffic.borrow().work_bytes > MAX_WORK_BYTES {
            return Ok(problem(503, "Too much work is being held already."));
        }
        let (call, order, plan) = self.number(&request);
        self.traffic.send_modify(|traffic| traffic.work_bytes += work_bytes);
        let (client, reply) = oneshot::channel();
        let gateway = Arc::clone(&self);
        tokio::spawn(async move {
            Visit { gateway: &gateway, call, order, plan }.run(&*backend, request, client).await;
            gateway.traffic.send_modify(|traffic| {
                traffic.work_bytes -= work_bytes;
                traffic.last_done = traffic.last_done.max(order);
            });
        });
        if let Ok(response) = reply.await {
            return Ok(response);
        }
        match plan.fate {
            Fate::Silent => tokio::time::sleep(LONGEST_SILENCE).await,
            Fate::Crash { .. } => self.until(|traffic| traffic.abandoned >= order).await,
            _ => {}
        }
        Err(Hangup)
    }

    fn number(&self, request: &Request<Bytes>) -> (Option<CallId>, u64, Plan) {
        let Some(kind) = self.options.submits.classify(request.method(), request.uri().path()) else {
            self.other_requests.fetch_add(1, Ordering::Relaxed);
            return (None, 0, Plan::HEALTHY);
        };
        let (counter, script) = &mut *lock(&self.calls);
        let call = counter.count(kind);
        (Some(call), counter.total(), script.fire(call).map_or(Plan::HEALTHY, |fault| fault.plan()))
    }
}
