//! All that a simulated client and its world share: the time, the trace, and one message each way.
//!
//! Only one client runs at a time, so one mailbox serves them all.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::task::Poll;

use retrylab_mock_service::Micros;

use super::message::{CallResult, SentCall};
use crate::core::model::trace::{Step, Trace};

/// What a client has suspended for.
pub(super) enum WaitingFor {
    Time(Micros),
    Call(SentCall),
}

#[derive(Default)]
pub struct Mailbox {
    pub(super) now: Cell<Micros>,
    /// The client fills this just before it suspends.
    pub(super) waiting_for: Cell<Option<WaitingFor>>,
    /// The world fills this just before it resumes a client that made a call.
    pub(super) result: Cell<Option<CallResult>>,
    trace: Option<RefCell<Trace>>,
}

impl Mailbox {
    /// A mailbox that records every step. The default one records none, which is much faster.
    pub fn with_trace() -> Self {
        Self { trace: Some(RefCell::default()), ..Self::default() }
    }

    pub fn into_trace(self) -> Trace {
        self.trace.unwrap_or_default().into_inner()
    }

    #[inline(always)]
    pub(super) fn note(&self, step: impl FnOnce() -> Step) {
        if let Some(trace) = &self.trace {
            self.record(trace, step);
        }
    }

    /// It stays out of line, so that the making of steps adds no code to the loops of the search and the lab.
    #[cold]
    #[inline(never)]
    fn record(&self, trace: &RefCell<Trace>, step: impl FnOnce() -> Step) {
        trace.borrow_mut().push((self.now.get(), step()));
    }

    /// Suspends the client until `span` has passed.
    pub(super) fn sleep(&self, span: Micros) -> impl Future<Output = ()> {
        let until = self.now.get() + span;
        let mut has_suspended = false;
        poll_fn(move |_| {
            if has_suspended {
                return Poll::Ready(());
            }
            has_suspended = true;
            self.waiting_for.set(Some(WaitingFor::Time(until)));
            Poll::Pending
        })
    }

    pub(super) fn send(&self, call: SentCall) {
        self.waiting_for.set(Some(WaitingFor::Call(call)));
    }

    /// Suspends the client until the call that it has just sent has a result.
    pub(super) fn result(&self) -> impl Future<Output = CallResult> {
        poll_fn(|_| match self.result.take() {
            Some(result) => Poll::Ready(result),
            None => Poll::Pending,
        })
    }
}
