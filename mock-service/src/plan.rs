//! The course of one call, in the few terms that a transport has to understand.

use crate::{FaultKind, Micros};

/// What happens to one call on its way in, at the service, and on its way back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// How long the network holds the request.
    pub transit_time: Micros,
    /// How often the service sees the request: 0, 1 or 2. The client gets the first reply.
    pub deliveries: u8,
    /// A fault to hand to [`Service::begin`](crate::Service::begin).
    pub internal: Option<FaultKind>,
    /// The time from arrival to commit, if the call writes.
    pub write_time: Micros,
    /// The time from arrival to reply, if it does not.
    pub answer_time: Micros,
    /// What the client gets in the end.
    pub fate: Fate,
    /// The two deliveries come at once, and not one after the other.
    pub overlap: bool,
    /// An internal crash or failure comes before the write, and not after it.
    pub before_write: bool,
    /// The service has no room for another write. It still answers a key that it knows.
    #[doc(hidden)]
    pub is_queue_full: bool,
    /// The network holds the reply for as long as the transport will wait. No fault of a script does that.
    #[doc(hidden)]
    pub holds_reply: bool,
}

impl Plan {
    /// A call that arrives once, takes no time and is answered.
    pub const HEALTHY: Self = Self {
        transit_time: 0,
        deliveries: 1,
        internal: None,
        write_time: 0,
        answer_time: 0,
        fate: Fate::Answered,
        overlap: false,
        before_write: false,
        is_queue_full: false,
        holds_reply: false,
    };

    /// Whether its fault is one of those that tell the designs of a server apart.
    pub(crate) fn tests_the_server(&self) -> bool {
        self.overlap || matches!(self.internal, Some(FaultKind::CrashServer | FaultKind::FailHandler))
    }
}

/// How a call ends for the client. Every transport has to act out each of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// The service's reply arrives.
    Answered,
    /// The connection closes without a reply.
    Closed,
    /// Nothing arrives, and the connection stays open.
    Silent,
    /// The head and half the body arrive, then the connection closes.
    Truncated,
    /// An error arrives that is not the service's reply.
    Error {
        /// Its HTTP status.
        status: u16,
        /// Its `Retry-After`.
        retry_after: Option<Micros>,
    },
    /// The client dies first.
    Crash {
        /// The time until it starts again.
        downtime: Micros,
    },
}
