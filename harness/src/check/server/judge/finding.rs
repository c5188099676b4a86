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

    // A second effect, by its cause.
    WroteAgain,
    /// A plain repeat of a finished key writes again.
    KeysIgnored,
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

    ReplayedForOtherBody,
    KeyStuck,
    KeyStuckAfterKill,
    SecondKeyIgnored,
    ReplayedToOtherUser,
    /// The first request was answered with a success before its work was done.
    AnsweredTooEarly,
    /// A retry was answered with a success for work that had failed.
    RetrySkipped,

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

    /// Why it does not run, as in "needs --crash-body".
    NotRun(&'static str),
    /// Why the probe shows nothing.
    Untested(String),
}

impl ProbeFinding {
    pub fn is_duplicate(&self) -> bool {
        use ProbeFinding::*;
        matches!(
            self,
            WroteAgain
                | KeysIgnored
                | WroteLate
                | RacedIntoDuplicates
                | RanOtherBody
                | RanAgainAfterFailure
                | LeaseRanOut
                | KeyLostInRestart
                | RanAgainAfterKill
                | RanAgainAfterUnknown
                | ResentDownstream
                | DownstreamKeyChanged
        )
    }

    pub fn grade(&self) -> Grade {
        use ProbeFinding::*;
        match self {
            Passed => Grade::Pass,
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
            | ServerExited => Grade::Warn,
            NotRun(_) => Grade::Skipped,
            Untested(_) => Grade::Inconclusive,
            _ => Grade::Fail,
        }
    }
}
