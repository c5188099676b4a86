//! The faulty network between a real client and a backend: it numbers the calls, picks their
//! faults, and keeps track of the work that is still going on.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use hyper::body::Incoming;
use hyper::header::HeaderName;
use hyper::{Request, Response};
use tokio::net::TcpListener;
use tokio::sync::{oneshot, watch};

use super::{Body, Clock, Hangup, Observer, Submits, Visit, accept, lock, problem, read_body};
use crate::{CallCounter, CallId, Fate, Micros, Plan, Script};

/// A client with no timeout is let go in the end, so that it cannot hold a connection for ever.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);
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

/// The state that waiting tasks watch.
#[derive(Debug, Default)]
struct Activity {
    /// The size of the requests that are being held or handled.
    work_bytes: usize,
    /// The latest call, counting all kinds together, that has been dealt with.
    last_done: u64,
    /// Calls up to this one belong to a client that has left.
    abandoned: u64,
    /// The downtime of a crash that a fault has asked for, until the client has left.
    crash: Option<Micros>,
}

/// Numbers the calls of one run, and gives each the fault that the script has for it.
pub struct Gateway {
    clock: Clock,
    calls: Mutex<(CallCounter, Script)>,
    other_requests: AtomicU64,
    activity: watch::Sender<Activity>,
    pub(super) options: GatewayOptions,
}

impl Gateway {
    /// A gateway that has seen no call. Its clock starts now.
    pub fn new(mut options: GatewayOptions) -> Arc<Self> {
        let calls = Mutex::new((CallCounter::default(), std::mem::take(&mut options.script)));
        Arc::new(Self {
            clock: Clock::start(),
            calls,
            other_requests: AtomicU64::new(0),
            activity: watch::Sender::default(),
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
        self.until(|activity| activity.crash.is_some()).await;
        self.activity.borrow().crash.unwrap_or_default()
    }

    /// Ends the holds that were waiting on the client, and moves the clock on by `downtime`.
    pub async fn client_left(&self, downtime: Micros) {
        let calls = self.calls();
        self.activity.send_modify(|activity| {
            activity.abandoned = calls;
            activity.crash = None;
        });
        if self.options.patience.is_some() {
            self.idle().await;
        }
        self.clock.skip(downtime).await;
    }

    /// Waits until all late work has landed.
    pub async fn idle(&self) {
        self.until(|activity| activity.work_bytes == 0).await;
    }

    /// Waits until a call after the one at `order` has been dealt with, or its client has left.
    pub(super) async fn until_client_moves_on(&self, order: u64) {
        self.until(|activity| activity.last_done > order || activity.abandoned >= order).await;
    }

    pub(super) fn ask_for_crash(&self, downtime: Micros) {
        self.activity.send_modify(|activity| activity.crash = Some(downtime));
    }

    async fn until(&self, condition: impl FnMut(&Activity) -> bool) {
        let _ = self.activity.subscribe().wait_for(condition).await;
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
        if self.activity.borrow().work_bytes > MAX_WORK_BYTES {
            return Ok(problem(503, "Too much work is being held already."));
        }
        let (call, order, plan) = self.number(&request);
        self.activity.send_modify(|activity| activity.work_bytes += work_bytes);
        let (client, reply) = oneshot::channel();
        let gateway = Arc::clone(&self);
        // hyper drops this future when the client hangs up, and the work has to land all the same.
        tokio::spawn(async move {
            Visit { gateway: &gateway, call, order, plan }.run(&*backend, request, client).await;
            gateway.activity.send_modify(|activity| {
                activity.work_bytes -= work_bytes;
                activity.last_done = activity.last_done.max(order);
            });
        });
        if let Ok(response) = reply.await {
            return Ok(response);
        }
        // There is no reply, and these two fates keep the connection open.
        match plan.fate {
            Fate::Silent => tokio::time::sleep(LONGEST_SILENCE).await,
            Fate::Crash { .. } => self.until(|activity| activity.abandoned >= order).await,
            _ => {}
        }
        Err(Hangup)
    }

    /// Returns the call, its place among those of all kinds, and its plan.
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
