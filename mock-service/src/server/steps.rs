//! What each step of a submit hands to the next.

use super::keys::{ClaimNumber, KeyState};
use crate::{FaultKind, Micros, Reply};

/// A submit that its key does not answer: there is none, it is unknown, or its lease has run out.
#[derive(Debug)]
pub(super) struct NewSubmit<K, I> {
    pub(super) key: Option<K>,
    pub(super) input: I,
    pub(super) lapsed: Option<(ClaimNumber, KeyState)>,
}

/// What looking a call up comes to.
pub(super) enum Lookup<K, I> {
    Answer(Reply<K, I>),
    New(NewSubmit<K, I>),
}

/// A write that has begun. Hand it to [`Service::commit`](crate::Service::commit) even if the client has gone.
#[derive(Debug)]
#[must_use]
pub struct Work<K, I> {
    pub(super) key: Option<K>,
    pub(super) input: I,
    pub(super) claim: Option<ClaimNumber>,
    pub(super) began_at: Micros,
    /// If the service has counted more crashes by the time that the write is due, it has died.
    pub(super) crashes_before: u32,
    pub(super) fault: Option<FaultKind>,
}

/// What the service makes of a call on its arrival.
#[derive(Debug)]
pub enum Begun<K, I> {
    /// Nothing is to be written, so the reply is ready.
    Answer(Reply<K, I>),
    /// A ticket is to be written.
    Write(Work<K, I>),
}
