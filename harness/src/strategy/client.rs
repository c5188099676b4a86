//! All that a strategy can see or do. The simulator and real sockets both stand behind it.

use std::fmt::{self, Display};

use retrylab_mock_service::{Micros, Progress};

use crate::model::outcome::Ending;
use crate::model::profile::{Resource, Route};
use crate::model::trace::{Answer, Step};

pub trait Client {
    /// A request ID or a resource ID.
    type Id: Clone + PartialEq + Display;
    type Resource: Resource<Self::Id>;
    /// The end of the client's process. A strategy passes it up with `?`, and so loses all that
    /// it has not saved.
    type Halt;

    async fn submit(
        &mut self,
        route: &Route,
        key: Option<&Self::Id>,
        timeout: Micros,
    ) -> Result<Answer, Self::Halt>;

    async fn status(
        &mut self,
        route: &Route,
        id: &Self::Id,
        timeout: Micros,
    ) -> Fetched<Status<Self::Id>, Self::Halt>;

    async fn read(
        &mut self,
        route: &Route,
        id: &Self::Id,
        timeout: Micros,
    ) -> Fetched<Self::Resource, Self::Halt>;

    fn now(&self) -> Micros;

    async fn sleep(&mut self, span: Micros);

    /// Lets the downtime after a crash go by.
    async fn stay_down(&mut self, downtime: Micros) {
        self.sleep(downtime).await;
    }

    fn key(&mut self, source: KeySource) -> Self::Id;

    /// A seeded number between 0 and 1, new after each call.
    fn random(&self) -> f64;

    /// The ledger's entry for this action, which outlives a crash.
    fn recall(&self) -> Option<Entry<Self::Id>>;

    fn save(&mut self, entry: &Entry<Self::Id>) -> Result<(), Self::Halt>;

    /// Records a step. The closure runs only if somebody is keeping a trace.
    fn note(&mut self, step: impl FnOnce() -> Step);
}

/// The document in a 200 reply, or whatever came in its place.
pub type Fetched<T, Halt> = Result<Result<T, Answer>, Halt>;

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
    /// Counted before they are sent.
    pub submits: u16,
    pub ending: Option<Ending<Id>>,
}

/// How a key is made.
#[derive(Clone, Copy, Debug)]
pub enum KeySource {
    /// One that has never been used, as a UUID would be.
    Fresh,
    /// From the order and the attempt number.
    Numbered(u16),
    /// From the order alone.
    Intent,
}

/// A key of the demo client, small enough to keep millions of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DemoKey {
    Fresh(u16),
    Numbered(u16),
    Intent,
    /// Not this client's at all.
    Stranger,
}

impl DemoKey {
    /// `fresh_keys` counts those made so far, across restarts.
    pub fn make(source: KeySource, fresh_keys: &mut u16) -> Self {
        match source {
            KeySource::Fresh => {
                *fresh_keys += 1;
                Self::Fresh(*fresh_keys)
            }
            KeySource::Numbered(attempt) => Self::Numbered(attempt),
            KeySource::Intent => Self::Intent,
        }
    }
}

impl Display for DemoKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fresh(serial) => write!(out, "demo-request-{serial:04}"),
            Self::Numbered(attempt) => write!(out, "order-42-try-{attempt}"),
            Self::Intent => out.write_str("order-42-ticket"),
            Self::Stranger => out.write_str("another-request"),
        }
    }
}
