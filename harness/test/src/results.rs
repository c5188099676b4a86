//! What a client claims, and what its runs came to.

use std::fmt;

use retrylab::parts::{self, Outcome, Tally};

/// What your code believes when it returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Claim {
    /// The ticket was written.
    Success,
    /// It was not, and never will be.
    Failure,
    /// It may have been.
    Unknown,
}

impl Claim {
    pub(crate) fn outcome(self) -> Outcome {
        match self {
            Self::Success => Outcome::Reported,
            Self::Failure => Outcome::Failed,
            Self::Unknown => Outcome::Unknown,
        }
    }
}

/// A [`Claim`] held against the tickets that were really written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// One ticket, and a success.
    Ok,
    /// More than one ticket, whatever the claim.
    Duplicate,
    /// No ticket, and a success.
    FalseSuccess,
    /// One ticket, and a failure.
    FalseFailure,
    /// No ticket, and a failure.
    CleanFailure,
    /// At most one ticket, and the client does not know.
    Unresolved,
}

/// Each verdict with the core's own. The core has one more, which only a check of a command can give.
pub(crate) const VERDICTS: [(Verdict, parts::Verdict); 6] = [
    (Verdict::Ok, parts::Verdict::Ok),
    (Verdict::Duplicate, parts::Verdict::Duplicate),
    (Verdict::FalseSuccess, parts::Verdict::FalseSuccess),
    (Verdict::FalseFailure, parts::Verdict::FalseFailure),
    (Verdict::CleanFailure, parts::Verdict::CleanFailure),
    (Verdict::Unresolved, parts::Verdict::Unresolved),
];

/// Its name in a snapshot, such as `false-success`.
impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        VERDICTS[*self as usize].1.fmt(out)
    }
}

/// One run of your code under some faults.
///
/// It is displayed as the text of a snapshot: the faults, the result and the steps. That has no clock times,
/// and each key is named as in `key-1`.
#[derive(Clone, PartialEq, Eq)]
pub struct Run {
    pub(crate) tally: Tally,
    pub(crate) text: String,
}

impl Run {
    /// How many tickets the service has written, also after your code had returned.
    pub fn tickets(&self) -> u64 {
        self.tally.tickets
    }

    /// How many submits, status calls and reads of a ticket your code has sent.
    pub fn calls(&self) -> u64 {
        self.tally.calls
    }

    /// Its claim, held against those tickets.
    pub fn verdict(&self) -> Verdict {
        let found = VERDICTS.iter().find(|(_, theirs)| *theirs == self.tally.verdict());
        found.expect("the service cannot tell a wrong write from a right one").0
    }
}

impl fmt::Display for Run {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}

/// The same text, so that a failed `assert_eq!` can be read.
impl fmt::Debug for Run {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}

/// What [`Harness::explore`](crate::Harness::explore) has found.
#[derive(Clone, Debug)]
pub struct Explored {
    pub(crate) schedules: u64,
    /// One for each verdict that occurred.
    pub(crate) shortest: Vec<Run>,
}

impl Explored {
    /// How many schedules were tried. A schedule is one way to put faults on your code's calls.
    pub fn schedules(&self) -> u64 {
        self.schedules
    }

    /// The run with the fewest faults that has this verdict, if any has.
    pub fn shortest(&self, verdict: Verdict) -> Option<Run> {
        self.shortest.iter().find(|run| run.verdict() == verdict).cloned()
    }
}
