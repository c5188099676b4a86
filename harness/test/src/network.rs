//! The service and the calls on their way to it, for one run.
//!
//! A call belongs to this, and not to the client's runtime, so it goes on after a timeout or a crash. A call
//! is held only for as long as its client waits, and then as long again. So nobody ever waits for it to
//! land, and it needs no timer: whatever is due is done just before the next call, and at the end.

use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use http::{Request, Response};
use retrylab::parts::{Answer, NoAnswer, Step, Trace, observed_step};
use retrylab_mock_service::design::Design;
use retrylab_mock_service::http::in_memory::Pace;
use retrylab_mock_service::http::{ApiOptions, Body, Gateway, GatewayOptions, TicketApi, lock};
use retrylab_mock_service::{CallId, Fate, Micros, Rule, SECOND, Script};
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;

/// The origin that the service's profile names. A request may have any, or none.
const ORIGIN: &str = "http://tickets.invalid";
/// A client that retries without end must not fill memory.
pub(crate) const MAX_REQUESTS: u64 = 10_000;
/// The delay of a fault that does not name one. A longer delay is meant, and is kept.
const USUAL_DELAY: Micros = 2 * SECOND;

/// Why the client may not go on.
#[derive(Clone, Copy)]
pub(crate) enum Halt {
    Crash { downtime: Micros },
    TooManyRequests,
}

/// What the client gets for a request.
pub(crate) enum Sent {
    Answered(Response<Body>),
    Closed,
    /// Nothing comes, for as long as it waits.
    Unanswered(Waiting),
}

pub(crate) struct Network {
    gateway: Arc<Gateway>,
    service: Arc<TicketApi>,
    now: Arc<AtomicU64>,
    /// A search keeps none.
    trace: Option<Arc<Mutex<Trace>>>,
    state: Mutex<State>,
    halted: Notify,
}

#[derive(Default)]
struct State {
    /// While the client is up: an instant of its runtime, and the time of the run at that instant.
    epoch: Option<(Instant, Micros)>,
    halt: Option<Halt>,
    /// Whether the results have been taken, so that a further call would count for nothing.
    is_over: bool,
    requests: u64,
    calls: Vec<CallId>,
    in_flight: Vec<InFlight>,
}

struct InFlight {
    work: Pin<Box<dyn Future<Output = ()> + Send>>,
    hold: Arc<Hold>,
}

/// How long one call is held.
struct Hold {
    now: Arc<AtomicU64>,
    sent_at: Micros,
    state: Mutex<HoldState>,
}

#[derive(Default)]
struct HoldState {
    /// The delay that its fault asks for, while it is being held.
    delay: Option<Micros>,
    /// How long the client waited, once it has given up.
    waited: Option<Micros>,
}

impl Network {
    pub fn new(design: Design, rules: &[Rule], keeps_trace: bool) -> Arc<Self> {
        let trace = keeps_trace.then(Arc::<Mutex<Trace>>::default);
        let mut options = GatewayOptions::default();
        options.script = Script::new(rules);
        if let Some(trace) = trace.clone() {
            options.observer = Some(Box::new(move |at, call, observation| {
                lock(&trace).extend(observed_step(call, observation).map(|step| (at, step)));
            }));
        }
        let mut api = ApiOptions::default();
        api.design = Some(design);
        let (gateway, service) = (Gateway::new(options), TicketApi::new(ORIGIN, api));
        Arc::new(Self {
            gateway,
            service,
            trace,
            now: Arc::default(),
            state: Mutex::default(),
            halted: Notify::new(),
        })
    }

    pub fn now(&self) -> Micros {
        self.now.load(Ordering::Relaxed)
    }

    pub fn note(&self, step: Step) {
        if let Some(trace) = &self.trace {
            self.catch_up(&mut lock(&self.state));
            lock(trace).push((self.now(), step));
        }
    }

    /// Call it in the client's new runtime, whose clock then drives this one.
    pub fn client_started(&self) {
        let state = &mut *lock(&self.state);
        (state.epoch, state.halt) = (Some((Instant::now(), self.now())), None);
    }

    /// Call it before the client's runtime is dropped. Returns why it had to stop, if it had to.
    pub fn client_stopped(&self) -> Option<Halt> {
        let state = &mut *lock(&self.state);
        self.catch_up(state);
        state.epoch = None;
        state.halt
    }

    pub async fn until_halted(&self) {
        while lock(&self.state).halt.is_none() {
            self.halted.notified().await;
        }
    }

    pub fn requests(&self) -> u64 {
        lock(&self.state).requests
    }

    /// Whether the client is waiting for a reply that will not come.
    pub fn has_open_call(&self) -> bool {
        lock(&self.state).in_flight.iter().any(|call| lock(&call.hold.state).waited.is_none())
    }

    pub fn has_work_left(&self) -> bool {
        !lock(&self.state).in_flight.is_empty()
    }

    /// Lets time pass while the client is down. It has to be called in some runtime.
    pub fn pass_until(&self, until: Micros) {
        self.run_until(&mut lock(&self.state), until);
    }

    /// Lets all late work land. It has to be called in some runtime.
    pub fn finish_calls(&self) {
        let state = &mut *lock(&self.state);
        // A request that the client has leaked was never dropped, and has to land all the same.
        for call in &state.in_flight {
            call.hold.give_up();
        }
        self.run_until(state, Micros::MAX);
    }

    /// The calls in their order, the tickets, the trace, and the faults with those that fired.
    pub fn results(&self) -> (Vec<CallId>, u64, Trace, Script) {
        let trace = self.trace.as_ref().map(|trace| std::mem::take(&mut *lock(trace))).unwrap_or_default();
        let state = &mut *lock(&self.state);
        state.is_over = true;
        (std::mem::take(&mut state.calls), self.service.tickets_written(), trace, self.gateway.script())
    }

    pub fn send(self: &Arc<Self>, request: Request<Bytes>) -> Sent {
        let state = &mut *lock(&self.state);
        assert!(
            !state.is_over,
            "these Tickets are those of an earlier run: build your client anew in each call of your function"
        );
        self.catch_up(state);
        state.requests += 1;
        if state.requests > MAX_REQUESTS {
            self.halt(state, Halt::TooManyRequests);
        }
        // Another task of the client may get a turn between a crash and the end of its runtime.
        if state.halt.is_some() || state.epoch.is_none() {
            return Sent::Unanswered(Waiting { network: Arc::clone(self), call: None });
        }

        let admitted = self.gateway.admit(request);
        let fate = admitted.plan.fate;
        state.calls.extend(admitted.call());
        let hold =
            Arc::new(Hold { now: Arc::clone(&self.now), sent_at: self.now(), state: Mutex::default() });
        let (client, mut reply) = oneshot::channel();
        let (gateway, service, pace) =
            (Arc::clone(&self.gateway), Arc::clone(&self.service), Arc::clone(&hold));
        let work = Box::pin(async move { gateway.deliver(admitted, &*service, &*pace, client).await });
        let mut call = InFlight { work, hold: Arc::clone(&hold) };
        let is_over = call.advance();
        // If it has crashed the server, the calls that were held in there are over too.
        self.run_until(state, self.now());

        match (reply.try_recv(), fate) {
            (Ok(response), _) => return Sent::Answered(response),
            _ if !is_over => state.in_flight.push(call),
            (_, Fate::Crash { downtime }) => self.halt(state, Halt::Crash { downtime }),
            (_, Fate::Silent) => state.in_flight.push(InFlight::silent(&hold)),
            _ => {
                self.note_now(Step::Got(Answer::Nothing(NoAnswer::Closed)));
                return Sent::Closed;
            }
        }
        Sent::Unanswered(Waiting { network: Arc::clone(self), call: Some((hold, reply)) })
    }

    fn note_now(&self, step: Step) {
        if let Some(trace) = &self.trace {
            lock(trace).push((self.now(), step));
        }
    }

    fn halt(&self, state: &mut State, halt: Halt) {
        state.halt.get_or_insert(halt);
        self.halted.notify_one();
    }

    /// Brings the run up to the time of the client's clock.
    fn catch_up(&self, state: &mut State) {
        if let Some((instant, at)) = state.epoch {
            self.run_until(state, at + instant.elapsed().as_micros() as Micros);
        }
    }

    fn run_until(&self, state: &mut State, until: Micros) {
        loop {
            state.in_flight.retain_mut(|call| !call.advance());
            match state.in_flight.iter().filter_map(|call| call.hold.due()).min() {
                Some(due) if due <= until => self.now.fetch_max(due, Ordering::Relaxed),
                _ => break,
            };
        }
        self.now.fetch_max(until, Ordering::Relaxed);
    }
}

impl InFlight {
    /// A call that the network has swallowed. It only shows that its client is still waiting.
    fn silent(hold: &Arc<Hold>) -> Self {
        let pace = Arc::clone(hold);
        Self { work: Box::pin(async move { pace.wait(0).await }), hold: Arc::clone(hold) }
    }

    /// Runs it until it is held, or over. Returns whether it is over.
    fn advance(&mut self) -> bool {
        // Two copies of a request give way to each other, which is no hold.
        loop {
            lock(&self.hold.state).delay = None;
            if self.work.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready() {
                return true;
            }
            if lock(&self.hold.state).delay.is_some() {
                return false;
            }
        }
    }
}

impl Hold {
    /// Returns how long the client has waited.
    fn give_up(&self) -> Micros {
        *lock(&self.state).waited.get_or_insert(self.now() - self.sent_at)
    }

    fn due(&self) -> Option<Micros> {
        let state = lock(&self.state);
        let least = state.delay.filter(|delay| *delay > USUAL_DELAY).unwrap_or(0);
        Some(self.sent_at + least.max(2 * state.waited?))
    }
}

impl Pace for Hold {
    fn now(&self) -> Micros {
        self.now.load(Ordering::Relaxed)
    }

    fn wait(&self, span: Micros) -> Pin<Box<dyn Future<Output = ()> + Send + '_>> {
        Box::pin(std::future::poll_fn(move |_| {
            lock(&self.state).delay = Some(span);
            if self.due().is_some_and(|due| due <= self.now()) { Poll::Ready(()) } else { Poll::Pending }
        }))
    }
}

/// A client's wait for a reply that does not come. Dropping it is giving up.
pub(crate) struct Waiting {
    network: Arc<Network>,
    call: Option<(Arc<Hold>, oneshot::Receiver<Response<Body>>)>,
}

impl Waiting {
    /// It is ready only if the server crashes under the call, which closes its connection.
    pub fn poll_closed(&mut self, context: &mut Context<'_>) -> Poll<()> {
        let Some((_, reply)) = &mut self.call else { return Poll::Pending };
        // The wait of a call that was swallowed, or whose client has crashed, has had its end already.
        if reply.is_terminated() || Pin::new(reply).poll(context).is_pending() {
            return Poll::Pending;
        }
        self.call = None;
        self.network.note(Step::Got(Answer::Nothing(NoAnswer::Closed)));
        Poll::Ready(())
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        let Some((hold, _reply)) = self.call.take() else { return };
        let state = &mut *lock(&self.network.state);
        self.network.catch_up(state);
        let waited = hold.give_up();
        if state.epoch.is_some() && state.halt.is_none() {
            self.network.note_now(Step::TimedOut(waited));
        }
    }
}
