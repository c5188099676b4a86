//! The probes, and the ways of counting their effects.

use crate::core::input::words;

words! {
    Probe "probe" {
        Repeat = "repeat",
        Concurrent = "concurrent",
        OtherBody = "other-body",
        Disconnect = "disconnect",
        TwoKeys = "two-keys",
        OtherUser = "other-user",
        CrashAfterWrite = "crash-after-write",
        FailBeforeWrite = "fail-before-write",
        HeldEffect = "held-effect",
        Restart = "restart",
        KilledBeforeEffect = "killed-before-effect",
        KilledAfterEffect = "killed-after-effect",
        DownstreamError = "downstream-error",
        DownstreamReplyLost = "downstream-reply-lost",
    }
}

impl Probe {
    /// Whether retrylab has to start the server, and stand in for the service that it calls.
    pub fn needs_command(self) -> bool {
        use Probe::*;
        match self {
            Repeat | Concurrent | OtherBody | Disconnect | TwoKeys | OtherUser | CrashAfterWrite
            | FailBeforeWrite => false,
            HeldEffect | Restart | KilledBeforeEffect | KilledAfterEffect | DownstreamError
            | DownstreamReplyLost => true,
        }
    }
}

/// How effects were counted.
#[derive(Clone, Copy, PartialEq)]
pub enum EffectSource {
    /// The different IDs in the replies.
    ReplyIds,
    /// `--list-url` or `--count-cmd`.
    Counter,
    StandIn,
}
