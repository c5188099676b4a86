//! The kinds of fault: their names, their options, and the calls that each can happen to.

use crate::CallKind;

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

            /// The fields of [`Fault`](crate::Fault) that it reads.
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
    Slow "slow" ["delay", "outlast_timeout"] "The write and the reply come after a delay",
    LateRequest "late-request" ["delay", "outlast_timeout"] "The network holds the request for a delay",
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
}
