//! Drives the [`Delivery`] of one request on the real clock, and turns its fate into HTTP.
//!
//! What only a fault needs is boxed. Every request would otherwise copy its room from place to place.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use hyper::header::RETRY_AFTER;
use hyper::{Request, Response};
use tokio::sync::{oneshot, watch};

use super::activity::Activity;
use super::clock::Pace;
use super::inspect::ReportedStatus;
use super::interim::InterimSender;
use super::undelivered::{Undelivered, discard};
use super::{Arrival, Body, Clock, GatewayOptions, Observation, problem, request, respond_with_text};
use crate::delivery::{Delivery, Next};
use crate::{CallId, Event, Fate, MILLISECOND, Micros, Plan, SECOND};

/// The service behind a [`Gateway`](super::Gateway).
pub trait Backend: Send + Sync + 'static {
    /// The largest request body that it takes.
    fn max_body_bytes(&self) -> usize;

    /// Answers a request. The future runs to its end even if the client has gone.
    fn handle(
        &self,
        request: Request<Bytes>,
        visit: &Visit<'_>,
    ) -> impl Future<Output = Response<Body>> + Send;

    /// What the client gets for a reply that is cut off or replaced, where its protocol has a form of its own for that.
    #[doc(hidden)]
    fn reply_under(&self, _fate: Fate, _request: &Request<Bytes>) -> Option<Response<Body>> {
        None
    }
}

/// One request on its way through a [`Gateway`](super::Gateway).
pub struct Visit<'a> {
    pub(super) clock: &'a Clock,
    /// It takes the place of the clock.
    pub(super) pace: Option<&'a dyn Pace>,
    pub(super) options: &'a GatewayOptions,
    pub(super) activity: &'a Activity,
    /// `None` for a request that is not counted as a call.
    pub(super) call: Option<CallId>,
    /// Its idempotency key.
    pub(super) key: Option<String>,
    /// The MCP tool that it calls.
    pub(super) tool: Option<String>,
    /// What it asks for, if an inspector has read that.
    pub(super) content: Option<request::Content>,
    /// What makes the body of an injected error, if its protocol has a form of its own for that.
    pub(super) error_body: Option<fn(u16) -> String>,
    /// The call's position among those of all kinds.
    pub(super) order: u64,
    pub(super) plan: Plan,
    /// Its sender is dropped when the client hangs up. Only a gateway with patience has one.
    pub(super) hang_up: Option<watch::Receiver<()>>,
    pub(super) interim: InterimSender,
    /// The backend's reply is not to be sent.
    pub(super) is_closed: AtomicBool,
}

impl Visit<'_> {
    /// The plan for this call.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Which call of the run this is. `None` for a request that is not counted as a call.
    pub fn call(&self) -> Option<CallId> {
        self.call
    }

    /// Logs `event` and waits, unless `span` is zero.
    pub async fn pause(&self, span: Micros, event: Event) {
        if span > 0 {
            self.log(event);
            Box::pin(self.wait(span)).await;
        }
    }

    /// Tells the observer what happened to this call.
    pub fn log(&self, event: Event) {
        self.report(|| Observation::Happened(event));
    }

    /// Tells the observer what this request has done to another call.
    #[doc(hidden)]
    pub fn log_for(&self, call: CallId, event: Event) {
        if let Some(observer) = &self.options.observer {
            observer(self.now(), call, Observation::Happened(event));
        }
    }

    /// Only a gateway with patience watches for this, so with any other it never ends.
    #[doc(hidden)]
    pub async fn until_client_hangs_up(&self) {
        match self.hang_up.clone() {
            Some(mut connection) => connection.changed().await.unwrap_or(()),
            None => std::future::pending().await,
        }
    }

    /// The way to send the client interim replies. `None` if a fault is to keep the backend's words from it.
    #[doc(hidden)]
    pub fn interim_sender(&self) -> Option<InterimSender> {
        matches!(self.plan.fate, Fate::Answered | Fate::Truncated).then(|| self.interim.clone())
    }

    /// Has the connection closed in place of the reply that the backend returns.
    #[doc(hidden)]
    pub fn close_without_reply(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    pub(super) async fn wait(&self, span: Micros) {
        if let Some(pace) = self.pace {
            return pace.wait(span).await;
        }
        match self.options.patience {
            None => self.clock.sleep(span).await,
            Some(patience) => {
                let hangs_up = async {
                    self.until_client_hangs_up().await;
                    self.report(|| Observation::HungUp);
                };
                let moved_on = self.activity.until_client_moves_on(self.order, hangs_up);
                let _ = tokio::time::timeout(Duration::from_micros(patience), moved_on).await;
            }
        }
    }

    pub(super) fn now(&self) -> Micros {
        self.pace.map_or_else(|| self.clock.now(), Pace::now)
    }

    /// Acts the plan out. Unless `client` is sent a reply, the client gets no answer.
    pub(super) async fn run(
        self,
        backend: &impl Backend,
        request: Request<Bytes>,
        client: oneshot::Sender<Response<Body>>,
    ) {
        self.report(|| Observation::Arrived(self.arrival(&request)));
        let mut delivery = Delivery::new();
        let is_replaced = matches!(self.plan.fate, Fate::Truncated | Fate::Error { .. });
        let kept = if is_replaced { Some(Box::new(request.clone())) } else { None };
        let (fate, reply) = self.deliver(&mut delivery, backend, request).await;
        let usual = match fate {
            Fate::Answered => reply,
            _ => Box::pin(self.disturbed(fate, reply)).await,
        };
        let Some(response) = kept.and_then(|request| backend.reply_under(fate, &request)).or(usual) else {
            return;
        };
        let reported = response.extensions().get::<ReportedStatus>();
        let status = reported.map_or(response.status().as_u16(), |status| status.0);
        if let Err(unsent) = client.send(response) {
            Box::pin(discard(unsent, self.activity)).await;
            delivery.client_was_gone(&self.plan, |event| self.log(event));
            return;
        }
        match fate {
            Fate::Truncated => {}
            Fate::Error { retry_after, .. } => self.report(|| Observation::Answered(status, retry_after)),
            _ => self.report(|| Observation::Answered(status, None)),
        }
    }

    /// Returns how the call ends, and the backend's reply if the request got that far.
    async fn deliver(
        &self,
        delivery: &mut Delivery,
        backend: &impl Backend,
        mut request: Request<Bytes>,
    ) -> (Fate, Option<Response<Body>>) {
        let mut reply = None;
        loop {
            let next = delivery.advance(&self.plan, |event| self.log(event));
            match next {
                Next::Wait(span) => Box::pin(self.wait(span)).await,
                Next::Serve | Next::ServeRepeat => {
                    // Copying the headers of every request would slow the proxy down.
                    let will_repeat = delivery.will_repeat(&self.plan);
                    let copy = if will_repeat { request.clone() } else { std::mem::take(&mut request) };
                    let response = backend.handle(copy, self).await;
                    if next == Next::Serve {
                        reply = Some(response);
                    } else {
                        Box::pin(discard(response, self.activity)).await;
                    }
                }
                Next::ServeBoth => reply = Some(Box::pin(self.serve_both(backend, &request)).await),
                Next::End(fate) => return (fate, reply),
            }
            if self.is_closed.load(Ordering::Relaxed) {
                return (Fate::Closed, None);
            }
        }
    }

    /// Has two copies of the request handled at once, and returns the reply to the first.
    async fn serve_both(&self, backend: &impl Backend, request: &Request<Bytes>) -> Response<Body> {
        let (first, copy) = (backend.handle(request.clone(), self), backend.handle(request.clone(), self));
        let (first, copy) = tokio::join!(biased; first, copy);
        discard(copy, self.activity).await;
        first
    }

    /// What the client gets in place of the whole reply. `None` is no answer.
    async fn disturbed(&self, fate: Fate, reply: Option<Response<Body>>) -> Option<Response<Body>> {
        match (fate, reply) {
            (Fate::Truncated, reply) => return Undelivered::read(reply?, self.activity).await.cut_off(),
            (_, Some(reply)) => discard(reply, self.activity).await,
            (_, None) => {}
        }
        match fate {
            Fate::Error { status, retry_after } => {
                let body = self.options.error_body.clone().or(self.error_body.map(|make| make(status)));
                Some(injected_error(status, retry_after, body))
            }
            Fate::Crash { downtime } => {
                self.activity.ask_for_crash(downtime);
                None
            }
            Fate::Answered | Fate::Truncated | Fate::Closed | Fate::Silent => None,
        }
    }

    fn arrival(&self, request: &Request<Bytes>) -> Arrival {
        let (method, path) = match &self.tool {
            Some(tool) => ("tools/call".to_owned(), tool.clone()),
            None => (request.method().to_string(), request.uri().path().to_owned()),
        };
        Arrival { method, path, key: self.key.clone(), fingerprint: request::content(request).fingerprint }
    }

    /// The closure runs only if somebody is watching.
    fn report(&self, observation: impl FnOnce() -> Observation) {
        if let (Some(observer), Some(call)) = (&self.options.observer, self.call) {
            observer(self.now(), call, observation());
        }
    }
}

fn injected_error(status: u16, retry_after: Option<Micros>, body: Option<String>) -> Response<Body> {
    let mut response = match body {
        Some(body) => respond_with_text(status, body),
        None => problem(status, "retrylab injected this error."),
    };
    if let Some(span) = retry_after {
        response.headers_mut().insert(RETRY_AFTER, span.div_ceil(SECOND).into());
        // The standard header has whole seconds only.
        if span % SECOND != 0 {
            response.headers_mut().insert("retry-after-ms", span.div_ceil(MILLISECOND).into());
        }
    }
    response
}
