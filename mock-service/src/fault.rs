//! The faults: their names, their options, and the plan that each stands for.

use crate::{CallKind, Fate, MINUTE, Micros, Plan};

macro_rules! fault_kinds {
    ($($kind:ident $name:literal [$($option:literal),*] $summary:literal,)*) => {
        /// What goes wrong with a call.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum FaultKind {
            $(#[doc = $summary] $kind,)*
        }

        impl FaultKind {
            /// Every kind of fault.
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// The word for it in a scenario file.
            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => $name,)* }
            }

            /// The fields of [`Fault`] that it reads.
            pub fn options(self) -> &'static [&'static str] {
                match self { $(Self::$kind => &[$($option),*],)* }
            }

            /// What it does, in a line.
            pub fn summary(self) -> &'static str {
                match self { $(Self::$kind => $summary,)* }
            }
        }
    };
}

fault_kinds! {
    LoseRequest "lose-request" ["silent"] "The service never sees the call",
    LoseResponse "lose-response" ["silent"] "The call is handled, and its reply is lost",
    TruncateResponse "truncate-response" [] "The call is handled, and half its reply arrives",
    Slow "slow" ["delay"] "The write and the reply come after a delay",
    LateRequest "late-request" ["delay"] "The network holds the request for a delay",
    DuplicateRequest "duplicate-request" ["overlap"] "The request is delivered twice",
    ErrorBeforeCommit "error-before-commit" ["status", "retry_after"] "An error reply; the service never sees the call",
    ErrorAfterCommit "error-after-commit" ["status"] "The call is handled, and an error replaces its reply",
    CrashClient "crash-client" ["delay", "at"] "The client dies before the reply and starts again",
    Reject "reject" [] "A submit is refused for good",
    StayPending "stay-pending" [] "A submit is accepted and never written",
    LoseWrite "lose-write" [] "A submit gets 201, but the ticket is not stored",
    StaleRead "stale-read" [] "A read or status call finds nothing",
    WrongEvidence "wrong-evidence" [] "A read returns a ticket that names another request",
    ForgetKeys "forget-keys" [] "The service loses its key store just before the call",
    CrashServer "crash-server" ["at"] "The server dies after the write, or before it",
    FailHandler "fail-handler" ["at"] "The handler ends with 500 after the write, or before it",
}

impl FaultKind {
    /// Whether it can happen to this kind of call.
    pub fn applies_to(self, call: CallKind) -> bool {
        match self {
            Self::Reject | Self::StayPending | Self::LoseWrite | Self::CrashServer | Self::FailHandler => {
                call == CallKind::Submit
            }
            Self::StaleRead => call != CallKind::Submit,
            Self::WrongEvidence => call == CallKind::Read,
            _ => true,
        }
    }

    /// Whether it happens inside the service, where a proxy cannot cause it.
    pub fn is_internal(self) -> bool {
        Fault::new(self).plan().internal.is_some()
    }
}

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
        }
    }

    /// What a transport must do to a call with this fault.
    pub fn plan(&self) -> Plan {
        let Self { kind, silent, delay, status, retry_after, before_send, before_write, overlap } = *self;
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
