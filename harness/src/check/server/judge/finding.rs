//! What a probe saw, and how much that matters.

use crate::core::input::words;

words! {
    Grade "verdict" {
        Pass = "pass",
        Warn = "warn",
        Fail = "fail",
        Skipped = "skipped",
        Inconclusive = "inconclusive",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ProbeFinding {
    Passed,

    Duplicate(DuplicateCause),
    ReplayedForOtherBody,
    KeyStuck,
    KeyStuckAfterKill,
    SecondKeyIgnored,
    ReplayedToOtherUser,
    /// The first request was answered with a success before its work was done.
    AnsweredTooEarly,
    /// A retry was answered with a success for work that had failed.
    RetrySkipped,
    /// A worker was killed, and its job was never finished.
    JobLostInKill,

    RepeatNotReplayed,
    ConflictWhenDone,
    RefusedWithout422,
    ErrorsUnderLoad,
    NoOverlap,
    /// The volleys were cut short, because of a rate limit or because their effects stopped showing.
    TooFewVolleys,
    FirstWriteUnseen,
    KeysSharedByUsers,
    OtherWriteUnseen,
    ErrorRepeated {
        has_effect: bool,
    },
    /// The stand-in refused a repeat, because it had the same key and another body.
    DownstreamBodyChanged,
    LeftTheList,
    ServerExited,
    /// After a fault the server failed every request, until it was started again.
    NeededRestart,
    /// No request got through while this step of another was held.
    OneAtATime,
    /// A job met an error or a delay, and was never finished.
    JobDropped,
    /// Another body got the first success, where the key is the token of a form.
    FormReplayed,

    /// Why it does not run, as in "needs --crash-body".
    NotRun(&'static str),
    /// Why the probe shows nothing.
    Untested(String),
}

/// Why one key made a second effect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DuplicateCause {
    WroteAgain,
    /// A plain repeat of a finished key writes again.
    KeysIgnored,
    /// A repeat left the server's own data alone, and made a downstream write again.
    RepeatedDownstreamOnly,
    /// The second effect showed only after the replies.
    WroteLate,
    RacedIntoDuplicates,
    RanOtherBody,
    RanAgainAfterFailure,
    /// The server took a key over while its first handler was still at work.
    LeaseRanOut,
    KeyLostInRestart,
    RanAgainAfterKill,
    /// The downstream call had no answer, and a retry made it again.
    RanAgainAfterUnknown,
    /// The server repeated its downstream call, with no request from us in between.
    ResentDownstream,
    /// It passed a key on, but another one each time.
    DownstreamKeyChanged,
}

impl ProbeFinding {
    pub fn is_duplicate(&self) -> bool {
        matches!(self, Self::Duplicate(_))
    }

    pub fn is_stuck_key(&self) -> bool {
        matches!(self, Self::KeyStuck | Self::KeyStuckAfterKill)
    }

    pub fn is_false_success(&self) -> bool {
        matches!(self, Self::AnsweredTooEarly | Self::RetrySkipped)
    }

    pub fn is_lost_job(&self) -> bool {
        matches!(self, Self::JobLostInKill | Self::JobDropped)
    }

    pub fn grade(&self) -> Grade {
        use ProbeFinding::*;
        match self {
            Passed => Grade::Pass,
            Duplicate(_) | ReplayedForOtherBody | KeyStuck | KeyStuckAfterKill | SecondKeyIgnored
            | ReplayedToOtherUser | AnsweredTooEarly | RetrySkipped | JobLostInKill => Grade::Fail,
            RepeatNotReplayed
            | ConflictWhenDone
            | RefusedWithout422
            | ErrorsUnderLoad
            | NoOverlap
            | TooFewVolleys
            | FirstWriteUnseen
            | KeysSharedByUsers
            | OtherWriteUnseen
            | ErrorRepeated { .. }
            | DownstreamBodyChanged
            | LeftTheList
            | ServerExited
            | NeededRestart
            | OneAtATime
            | JobDropped
            | FormReplayed => Grade::Warn,
            NotRun(_) => Grade::Skipped,
            Untested(_) => Grade::Inconclusive,
        }
    }
}
