//! Holds the calls of one kind in front of the service, so that two copies of a job are sure to overlap.
//!
//! The first copy cannot get past its call until the second has made the same one, or until the barrier
//! is opened. A call whose client gives up meanwhile is dropped, so the hold itself never causes a duplicate.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hyper::{Request, Response};
use retrylab_mock_service::http::{Backend, Body, Visit, problem};
use retrylab_mock_service::{Event, Fate};
use tokio::sync::watch;
use tokio::time::Instant;

use super::record::Recorder;
use crate::check::job::CleanRun;

/// It is open until [`Barrier::close`] is called.
pub struct Barrier {
    recorder: Arc<Recorder>,
    state: watch::Sender<BarrierState>,
}

#[derive(Default)]
struct BarrierState {
    /// While it is closed: the job, and the [kind](CleanRun::kind_of) of call that is held.
    closed_to: Option<(Arc<CleanRun>, u64)>,
    held: usize,
    client_timeout: Option<Duration>,
}

impl Barrier {
    pub(super) fn new(recorder: &Arc<Recorder>) -> Arc<Self> {
        Arc::new(Self { recorder: Arc::clone(recorder), state: watch::Sender::default() })
    }

    /// Holds the calls that are like this one of the clean run.
    pub fn close(&self, clean: &Arc<CleanRun>, call: usize) {
        self.state.send_modify(|state| state.closed_to = Some((Arc::clone(clean), clean.calls[call].kind)));
    }

    pub fn open(&self) {
        self.state.send_modify(|state| state.closed_to = None);
    }

    /// Waits until a call is held, or until none will be.
    pub async fn until_reached(&self) {
        let _ = self.state.subscribe().wait_for(|state| state.held > 0 || state.closed_to.is_none()).await;
    }

    /// How long the first client that gave up on a held call had waited.
    pub fn client_timeout(&self) -> Option<Duration> {
        self.state.borrow().client_timeout
    }

    /// Waits for as long as this call is to be held. Returns whether its client is still there.
    async fn pass(&self, visit: &Visit<'_>) -> bool {
        let (Some((clean, kind)), Some(id)) = (self.state.borrow().closed_to.clone(), visit.call()) else {
            return true;
        };
        if self.recorder.lock().call(id).is_none_or(|call| clean.kind_of(call) != kind) {
            return true;
        }
        self.state.send_modify(|state| state.held += 1);
        // One copy may make all its calls of this kind side by side. Any more come from the other.
        if self.state.borrow().held > clean.times(kind) {
            self.open();
            // The calls that have waited go first, so that every run has the same order.
            let _ = self.state.subscribe().wait_for(|state| state.held == 1).await;
            return true;
        }

        visit.log(Event::RequestHeld);
        let (arrived, mut changes) = (Instant::now(), self.state.subscribe());
        let has_left = tokio::select! {
            biased;
            () = visit.until_client_hangs_up() => true,
            _ = changes.wait_for(|state| state.closed_to.is_none()) => false,
        };
        self.state.send_modify(|state| {
            state.held -= 1;
            if has_left {
                state.client_timeout.get_or_insert(arrived.elapsed());
            }
        });
        visit.log(if has_left { Event::RequestStopped(Fate::Silent) } else { Event::RequestReleased });
        !has_left
    }
}

/// A service whose calls have to pass a barrier.
pub(super) struct BehindBarrier<B> {
    barrier: Arc<Barrier>,
    service: Arc<B>,
}

impl<B> BehindBarrier<B> {
    pub fn new(barrier: &Arc<Barrier>, service: Arc<B>) -> Arc<Self> {
        Arc::new(Self { barrier: Arc::clone(barrier), service })
    }
}

impl<B: Backend> Backend for BehindBarrier<B> {
    fn max_body_bytes(&self) -> usize {
        self.service.max_body_bytes()
    }

    async fn handle(&self, request: Request<Bytes>, visit: &Visit<'_>) -> Response<Body> {
        if self.barrier.pass(visit).await {
            return self.service.handle(request, visit).await;
        }
        visit.close_without_reply();
        problem(503, "The client has left.")
    }

    fn reply_under(&self, fate: Fate, request: &Request<Bytes>) -> Option<Response<Body>> {
        self.service.reply_under(fate, request)
    }
}
