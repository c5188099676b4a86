//! The two messages between a client and its world: a call that it sends, and the result.

use retrylab_mock_service::{Call, CallId, Micros, Plan, Reply};

use super::{SimKey, SimSubject};
use crate::core::model::trace::Answer;
use crate::core::strategy::restart::Crash;

pub(super) type SimReply = Reply<SimKey, SimSubject>;

/// A call as its client hands it over.
#[derive(Clone, Copy)]
pub(super) struct SentCall {
    pub id: CallId,
    pub request: Call<SimKey, SimSubject>,
    pub plan: Plan,
    /// When the client stops waiting. A reply that is due at this very time is too late.
    pub deadline: Micros,
}

/// What the client of a call is resumed with.
#[derive(Clone, Copy)]
pub(super) struct CallResult {
    pub received: Received,
    pub writes: WriteChange,
}

/// What a submit did to the writes of its action. No real client could know this. The lab needs it
/// to say where each duplicate came from.
#[derive(Clone, Copy, Default)]
pub struct WriteChange {
    pub began_one: bool,
    /// An earlier write that was still running will now never land.
    pub fenced_one: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Received {
    Reply(SimReply),
    /// An error that is not the service's own, or no answer.
    Other(Answer),
    Crash(Crash),
}
