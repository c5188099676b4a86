//! What stands behind a [`Client`](super::Client): a network, a clock, a ledger and a trace. The
//! simulator, `--wire` and `act` each have their own.

use std::fmt::Display;

use retrylab_mock_service::{Micros, Progress};

use super::KeySource;
use crate::core::model::outcome::{Ending, Reason};
use crate::core::model::profile::{Resource, Route};
use crate::core::model::trace::{Answer, Step};

// Its futures stay on one thread, and no other crate implements it.
#[allow(async_fn_in_trait)]
pub trait ClientIo {
    /// A request ID or a resource ID.
    type Id: Clone + PartialEq + Display;
    type Resource: Resource<Self::Id>;
    /// The end of the client's process. A strategy passes it up with `?`, and so loses all that
    /// it has not saved.
    type Halt;

    /// Asks for a ticket to be written.
    async fn submit(
        &mut self,
        route: &Route,
        key: Option<&Self::Id>,
        timeout: Micros,
    ) -> Result<Answer, Self::Halt>;

    /// Asks what became of the submit that had this key.
    async fn status(
        &mut self,
        route: &Route,
        key: &Self::Id,
        timeout: Micros,
    ) -> Result<Fetched<Status<Self::Id>>, Self::Halt>;

    /// Asks for a ticket.
    async fn read(
        &mut self,
        route: &Route,
        id: &Self::Id,
        timeout: Micros,
    ) -> Result<Fetched<Self::Resource>, Self::Halt>;

    /// Asks for a ticket that has the subject of the next submit.
    async fn search(&mut self, timeout: Micros) -> Result<Fetched<Option<Self::Id>>, Self::Halt>;

    fn now(&self) -> Micros;

    async fn sleep(&mut self, span: Micros);

    /// Lets the downtime after a crash go by.
    async fn stay_down(&mut self, downtime: Micros) {
        self.sleep(downtime).await;
    }

    fn key(&mut self, source: KeySource) -> Self::Id;

    /// A number between 0 and 1 for jitter. It changes with each call that the client makes.
    fn random(&self) -> f64;

    /// The `Retry-After` of the latest reply, where it is to delay the next check. A real service's
    /// limits have to be kept to, while a model keeps to the profile's own timing.
    fn asked_delay(&self) -> Option<Micros> {
        None
    }

    /// The ledger's entry for this action, which outlives a crash.
    fn recall(&self) -> Option<Entry<Self::Id>>;

    fn save(&mut self, entry: &Entry<Self::Id>) -> Result<(), Self::Halt>;

    /// Records a step. The closure runs only if somebody is keeping a trace.
    fn note(&mut self, step: impl FnOnce() -> Step);
}

/// What came back from a call that asked for a document.
pub enum Fetched<T> {
    /// A 200 reply with that document.
    Document(T),
    /// Any other reply, or no answer.
    Other(Answer),
}

impl<T> Fetched<T> {
    pub(super) fn answer(&self) -> Answer {
        match self {
            Self::Document(_) => Answer::status(200),
            Self::Other(answer) => *answer,
        }
    }
}

/// The body of a status reply.
pub struct Status<Id> {
    pub request_id: Id,
    pub progress: Progress<Id>,
}

/// What the ledger holds about one action.
#[derive(Clone, Debug)]
pub struct Entry<Id> {
    pub request_id: Id,
    pub saved_at: Micros,
    /// Each submit is counted before it is sent, so that a crash cannot hide one.
    pub submits: u16,
    pub ending: Option<Ending<Id>>,
}

impl<Id> Entry<Id> {
    pub fn new(request_id: Id, now: Micros) -> Self {
        Self { request_id, saved_at: now, submits: 0, ending: None }
    }

    /// After the retention window the service may have dropped the key. Then its answers about the
    /// key mean nothing, and a submit would write again.
    pub fn out_of_time(&self, now: Micros, retention: Micros) -> Option<Reason> {
        if now < self.saved_at {
            Some(Reason::ClockWentBack)
        } else if now - self.saved_at >= retention {
            Some(Reason::WindowClosed)
        } else {
            None
        }
    }
}
