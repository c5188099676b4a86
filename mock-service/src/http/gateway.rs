//! The faulty network between a real client and a backend: it numbers the calls, picks their
//! faults, and keeps track of the work that is still going on.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use hyper::body::Incoming;
use hyper::{Method, Request, Response};
use tokio::net::TcpListener;
use tokio::sync::{oneshot, watch};

use super::activity::Activity;
use super::budget::{Need, SMALL_BODY_BYTES, Share};
use super::inspect::{Flaw, Inspected, Refusal};
use super::interim::InterimSender;
use super::listen::{accept_inspected, read_counted};
use super::refusal::asks_for_websocket;
use super::request;
use super::{Backend, Body, Clock, GatewayOptions, Hangup, Visit, lock, problem};
use crate::{CallCounter, Fate, Micros, Plan, Script};

/// A client with no timeout is let go in the end, so that it cannot hold a connection for ever.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);
/// What a call takes besides its request. Its client may be long gone, so this is counted apart from its connection.
const CALL_BYTES: usize = 12 << 10;
/// What a header takes besides its name and its value.
const HEADER_BYTES: usize = 128;

/// Numbers the calls of one run, and gives each the fault that the script has for it.
pub struct Gateway {
    clock: Clock,
    calls: Mutex<(CallCounter, Script)>,
    other_requests: AtomicU64,
    activity: Activity,
    options: GatewayOptions,
}

impl Gateway {
    /// A gateway that has seen no call. Its clock starts now.
    pub fn new(mut options: GatewayOptions) -> Arc<Self> {
        let calls = Mutex::new((CallCounter::default(), std::mem::take(&mut options.script)));
        Arc::new(Self {
            clock: Clock::start(),
            calls,
            other_requests: AtomicU64::new(0),
            activity: Activity::default(),
            options,
        })
    }

    /// Serves `backend` until the future is dropped.
    pub async fn serve(self: Arc<Self>, listener: TcpListener, backend: Arc<impl Backend>) {
        let inspector = self.options.inspector.clone();
        accept_inspected(listener, inspector, move |request, interim| {
            Arc::clone(&self).pass(Arc::clone(&backend), request, interim)
        })
        .await;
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
        self.activity.until_crash().await
    }

    /// Ends the holds that were waiting on the client, and moves the clock on by `downtime`.
    pub async fn client_left(&self, downtime: Micros) {
        self.end_holds();
        if self.options.patience.is_some() {
            self.idle().await;
        }
        self.clock.skip(downtime).await;
    }

    /// Stops waiting on the client for the calls so far. With patience, that ends their delays too.
    #[doc(hidden)]
    pub fn end_holds(&self) {
        self.activity.abandon(self.calls());
    }

    /// Waits until all late work has landed.
    pub async fn idle(&self) {
        self.activity.until_idle().await;
    }

    async fn pass(
        self: Arc<Self>,
        backend: Arc<impl Backend>,
        request: Request<Incoming>,
        interim: InterimSender,
    ) -> Result<Response<Body>, Hangup> {
        let (head, body) = request.into_parts();
        if head.method == Method::CONNECT {
            self.tell_inspector(Refusal::of_request(&head, Flaw::Tunnel));
            return Ok(problem(501, "This is the service itself, and no proxy."));
        }
        // The request itself is served, but what its client meant to send on the socket is never seen.
        if asks_for_websocket(&head) {
            self.tell_inspector(Refusal::of_request(&head, Flaw::WebSocket));
        }
        let (request, body_share) = match read_counted(body, backend.max_body_bytes()).await {
            Ok((bytes, share)) => (Request::from_parts(head, bytes), share),
            Err(reply) => {
                self.tell_inspector(match reply.extensions().get::<Flaw>() {
                    Some(flaw) => Refusal::of_request(&head, *flaw),
                    None if reply.status() == 413 => Refusal::TooLarge(backend.max_body_bytes()),
                    None => Refusal::NoRoom,
                });
                return Ok(*reply);
            }
        };
        let Some(call_share) = Share::take(Need::Call, call_bytes(&request)) else {
            self.tell_inspector(Refusal::NoRoom);
            return Ok(problem(503, "Too much work is being held already."));
        };
        let (inspected, order, plan) = self.number(&request);
        let is_routine = inspected.as_ref().is_some_and(|inspected| inspected.is_routine);
        self.activity.open_request();
        let (client, reply) = oneshot::channel();
        let gateway = Arc::clone(&self);
        // The sender goes when this future does, which tells a held call that its client has hung up.
        let (_connected, hang_up) = self.options.patience.map(|_| watch::channel(())).unzip();
        // hyper drops this future when the client hangs up, and the work has to land all the same.
        tokio::spawn(async move {
            let _shares = (body_share, call_share);
            let visit = gateway.visit(inspected, order, plan, interim);
            Visit { hang_up, ..visit }.run(&*backend, request, client).await;
            gateway.activity.close_request(order, is_routine);
        });
        if let Ok(response) = reply.await {
            return Ok(response);
        }
        // There is no reply, and these two fates keep the connection open.
        match plan.fate {
            Fate::Silent => tokio::time::sleep(LONGEST_SILENCE).await,
            Fate::Crash { .. } => self.activity.until_abandoned(order).await,
            _ => {}
        }
        Err(Hangup)
    }

    pub(super) fn visit(
        &self,
        inspected: Option<Inspected>,
        order: u64,
        plan: Plan,
        interim: InterimSender,
    ) -> Visit<'_> {
        let call = inspected.as_ref().map(|inspected| inspected.call);
        let error_body = inspected.as_ref().and_then(|inspected| inspected.error_body);
        let (key, tool, content) =
            inspected.map_or((None, None, None), |read| (read.key, read.tool, read.content));
        Visit {
            clock: &self.clock,
            pace: None,
            options: &self.options,
            activity: &self.activity,
            call,
            key,
            tool,
            content,
            error_body,
            order,
            plan,
            hang_up: None,
            interim,
            is_closed: false.into(),
        }
    }

    fn tell_inspector(&self, refusal: Refusal) {
        if let Some(inspector) = &self.options.inspector {
            inspector.refused(refusal);
        }
    }

    /// Returns the call, its position among those of all kinds, and its plan.
    pub(super) fn number(&self, request: &Request<Bytes>) -> (Option<Inspected>, u64, Plan) {
        let (counter, script) = &mut *lock(&self.calls);
        let inspected = match &self.options.inspector {
            _ if (self.options.is_uncounted)(request) => None,
            Some(inspector) => inspector.inspect(request, counter),
            None => self.inspect(request, counter),
        };
        let Some(inspected) = inspected else {
            self.other_requests.fetch_add(1, Ordering::Relaxed);
            return (None, 0, Plan::HEALTHY);
        };
        let fault = inspected.scripted_as.and_then(|call| script.fire(call));
        let plan = inspected.plan.or(fault.map(|fault| fault.plan())).unwrap_or(Plan::HEALTHY);
        (Some(inspected), counter.total(), plan)
    }

    /// Goes by the method, the path and the key's header.
    fn inspect(&self, request: &Request<Bytes>, counter: &mut CallCounter) -> Option<Inspected> {
        let call = counter.count(self.options.submits.classify(request.method(), request.uri().path())?);
        let key = request::key(request.headers(), &self.options.key_header);
        Some(Inspected::new(call, key))
    }
}

/// All that a call holds, but for a large body, which has a share of its own.
fn call_bytes(request: &Request<Bytes>) -> usize {
    let headers =
        request.headers().iter().map(|(name, value)| HEADER_BYTES + name.as_str().len() + value.len());
    let target = request.uri().path_and_query().map_or(0, |target| target.as_str().len());
    // A head keeps the buffer that it was read into, and that grows by doubling.
    CALL_BYTES + 2 * (target + headers.sum::<usize>()) + request.body().len().min(SMALL_BODY_BYTES)
}
