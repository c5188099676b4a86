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
        KilledAtEachStep = "killed-at-each-step",
        CutAtEachStep = "cut-at-each-step",
        RacedAtEachStep = "raced-at-each-step",
        RefusedAtEachStep = "refused-at-each-step",
    }
}

impl Probe {
    /// Those that disturb each step in turn. They are all that a worker can be given.
    pub const AT_EACH_STEP: [Self; 4] =
        [Self::KilledAtEachStep, Self::CutAtEachStep, Self::RacedAtEachStep, Self::RefusedAtEachStep];

    pub fn is_at_each_step(self) -> bool {
        Self::AT_EACH_STEP.contains(&self)
    }

    /// Whether retrylab has to start the server, and stand in for the service that it calls.
    pub fn needs_command(self) -> bool {
        use Probe::*;
        match self {
            Repeat | Concurrent | OtherBody | Disconnect | TwoKeys | OtherUser | CrashAfterWrite
            | FailBeforeWrite => false,
            HeldEffect | Restart | KilledBeforeEffect | KilledAfterEffect | DownstreamError
            | DownstreamReplyLost | KilledAtEachStep | CutAtEachStep | RacedAtEachStep
            | RefusedAtEachStep => true,
        }
    }
}

/// How effects were counted.
#[derive(Clone, Copy, PartialEq)]
pub enum EffectSource {
    /// The different IDs in the replies.
    ReplyIds,
    /// `--table`, `--list-url` or `--count-cmd`, and any writes to the stand-in beside them.
    Counter,
    /// The writes to the stand-in alone.
    StandIn,
}
