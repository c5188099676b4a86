//! What `check-server` finds out about a user's service, and what makes the check fail.

use std::time::Duration;

use bytes::Bytes;

use super::Conclusion;
use crate::input::words;
use crate::model::trace::Answer;

words! {
    Probe "probe" {
        Repeat = "repeat",
        Concurrent = "concurrent",
        OtherBody = "other-body",
        Disconnect = "disconnect",
        TwoKeys = "two-keys",
        OtherUser = "other-user",
        CrashAfterWrite = "crash-after-write",
    }
}

words! {
    Grade "verdict" {
        Pass = "pass",
        Warn = "warn",
        Fail = "fail",
        Skipped = "skipped",
        Inconclusive = "inconclusive",
    }
}

/// What a probe saw.
#[derive(Clone, Debug, PartialEq)]
pub enum ProbeFinding {
    Passed,
    WroteAgain,
    RacedIntoDuplicates,
    RanOtherBody,
    ReplayedForOtherBody,
    KeyStuck,
    SecondKeyIgnored,
    ReplayedToOtherUser,
    RanAgainAfterFailure,
    RepeatNotReplayed,
    RefusedWithout422,
    ErrorsUnderLoad,
    NoOverlap,
    FirstWriteUnseen,
    KeysSharedByUsers,
    OtherWriteUnseen,
    /// The flag that it needs.
    NotAsked(&'static str),
    /// Why the probe shows nothing.
    Untested(String),
}

impl ProbeFinding {
    pub fn grade(&self) -> Grade {
        use ProbeFinding::*;
        match self {
            Passed => Grade::Pass,
            WroteAgain | RacedIntoDuplicates | RanOtherBody | ReplayedForOtherBody | KeyStuck
            | SecondKeyIgnored | ReplayedToOtherUser | RanAgainAfterFailure => Grade::Fail,
            RepeatNotReplayed | RefusedWithout422 | ErrorsUnderLoad | NoOverlap | FirstWriteUnseen
            | KeysSharedByUsers | OtherWriteUnseen => Grade::Warn,
            NotAsked(_) => Grade::Skipped,
            Untested(_) => Grade::Inconclusive,
        }
    }
}

/// Which of a probe's requests this was. Reports show this in place of its key and its headers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sent {
    First,
    Again,
    Later,
    AtOnce,
    HungUp,
    OtherBody,
    OtherKey,
    OtherUser,
}

#[derive(Clone, Debug)]
pub struct Exchange {
    pub sent: Sent,
    pub answer: Answer,
    /// The ID of the item in a successful reply.
    pub id: Option<String>,
    pub body: Bytes,
    pub took: Duration,
}

impl Exchange {
    pub fn status(&self) -> Option<u16> {
        if let Answer::Status { code, .. } = self.answer { Some(code) } else { None }
    }

    pub fn succeeded(&self) -> bool {
        matches!(self.status(), Some(200..=299))
    }

    /// The service says that the key's first request is still running.
    pub fn is_busy(&self) -> bool {
        matches!(self.status(), Some(409 | 423 | 425))
    }
}

/// The result of one probe.
pub struct Probed {
    pub probe: Probe,
    pub finding: ProbeFinding,
    pub effects: Option<u64>,
    pub exchanges: Vec<Exchange>,
}

impl Probed {
    /// A probe that could not be run at all.
    pub fn untested(probe: Probe, why: String) -> Self {
        Self { probe, finding: ProbeFinding::Untested(why), effects: None, exchanges: Vec::new() }
    }
}

pub struct ServerChecked {
    pub probed: Vec<Probed>,
    /// Effects were counted, not guessed from IDs.
    pub counted: bool,
}

impl ServerChecked {
    pub fn with(&self, grade: Grade) -> Vec<&Probed> {
        self.probed.iter().filter(|probed| probed.finding.grade() == grade).collect()
    }

    pub fn conclusion(&self) -> Conclusion {
        let all_skipped = self.with(Grade::Skipped).len() == self.probed.len();
        Conclusion::of(
            !self.with(Grade::Fail).is_empty(),
            all_skipped || !self.with(Grade::Inconclusive).is_empty(),
        )
    }
}
