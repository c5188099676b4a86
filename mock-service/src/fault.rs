//! A fault with its options, and the plan that it stands for.

use crate::{Fate, FaultKind, MINUTE, Micros, Plan};

/// A kind of fault with its options. [`FaultKind::options`] says which of them count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// What goes wrong.
    pub kind: FaultKind,
    /// A loss leaves the connection open, so the client waits out its timeout.
    pub silent: bool,
    /// How long the call is held, or the client stays down.
    pub delay: Micros,
    /// The HTTP status of an error reply.
    pub status: u16,
    /// The `Retry-After` of an error reply.
    pub retry_after: Option<Micros>,
    /// A crash comes just before the call is sent, and not just before its reply. This is the option `at`.
    pub before_send: bool,
    /// The server fails just before its write, and not just after it. This is the option `at` too.
    pub before_write: bool,
    /// The copy of a request is taken in before the first has written.
    pub overlap: bool,
    /// The delay grows for a client that would outwait it. See [`Fault::for_timeout`].
    pub outlast_timeout: bool,
}

impl Fault {
    /// The fault with its default options.
    pub fn new(kind: FaultKind) -> Self {
        Self {
            kind,
            silent: false,
            delay: if kind == FaultKind::CrashClient { 5 * MINUTE } else { 0 },
            status: if kind == FaultKind::ErrorAfterCommit { 500 } else { 503 },
            retry_after: None,
            before_send: false,
            before_write: false,
            overlap: false,
            outlast_timeout: false,
        }
    }

    /// Whether it holds a call, but for less than a client with this timeout waits.
    pub fn is_outwaited_by(&self, timeout: Micros) -> bool {
        matches!(self.kind, FaultKind::Slow | FaultKind::LateRequest) && self.delay < timeout
    }

    /// The fault as a client with this timeout meets it. With `outlast_timeout`, a delay that the
    /// client would outwait becomes twice its timeout.
    pub fn for_timeout(mut self, timeout: Micros) -> Self {
        if self.outlast_timeout && self.is_outwaited_by(timeout) {
            self.delay = timeout.saturating_mul(2);
        }
        self
    }

    /// What a transport must do to a call with this fault.
    pub fn plan(&self) -> Plan {
        let Self { kind, silent, delay, status, retry_after, before_send, before_write, overlap, .. } = *self;
        let lost = if silent { Fate::Silent } else { Fate::Closed };
        let error = Fate::Error { status, retry_after };
        let healthy = Plan::HEALTHY;
        match kind {
            FaultKind::LoseRequest => Plan { deliveries: 0, fate: lost, ..healthy },
            FaultKind::LoseResponse => Plan { fate: lost, ..healthy },
            FaultKind::TruncateResponse => Plan { fate: Fate::Truncated, ..healthy },
            FaultKind::Slow => Plan { write_time: delay, answer_time: delay, ..healthy },
            FaultKind::LateRequest => Plan { transit_time: delay, ..healthy },
            FaultKind::DuplicateRequest => Plan { deliveries: 2, overlap, ..healthy },
            FaultKind::ErrorBeforeCommit => Plan { deliveries: 0, fate: error, ..healthy },
            FaultKind::ErrorAfterCommit => Plan { fate: error, ..healthy },
            FaultKind::CrashClient if before_send => {
                Plan { deliveries: 0, fate: Fate::Crash { downtime: delay }, ..healthy }
            }
            FaultKind::CrashClient => Plan { fate: Fate::Crash { downtime: delay }, ..healthy },
            FaultKind::Reject
            | FaultKind::StayPending
            | FaultKind::LoseWrite
            | FaultKind::StaleRead
            | FaultKind::WrongEvidence
            | FaultKind::ForgetKeys => Plan { internal: Some(kind), ..healthy },
            FaultKind::CrashServer | FaultKind::FailHandler => {
                Plan { internal: Some(kind), before_write, ..healthy }
            }
        }
    }
}

impl FaultKind {
    /// Whether it happens inside the service, where a proxy cannot cause it.
    pub fn is_internal(self) -> bool {
        Fault::new(self).plan().internal.is_some()
    }
}
