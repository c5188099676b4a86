//! What happened in a run, step by step, as data. Only `report` puts it into words.

use retrylab_mock_service::{CallId, CallKind, Event, Micros, Progress, Script, TicketId};

use super::outcome::{Matched, Outcome, Reason, Tally};
use super::profile::{Mismatch, Receipt, Route};

/// One client against one service, on either transport.
#[derive(Clone, Debug)]
pub struct Run {
    pub tally: Tally,
    pub trace: Trace,
    pub receipt: Option<Receipt>,
    /// The faults, and which of them fired.
    pub script: Script,
}

impl Run {
    /// How long the client took to make its claim, with any time that it was down. A write may land later.
    pub fn elapsed(&self) -> Micros {
        let last = self.trace.iter().rfind(|(_, step)| !matches!(step, Step::Unseen(..)));
        last.map_or(0, |(at, _)| *at)
    }
}

pub type Trace = Vec<(Micros, Step)>;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// The network or the service acted on a call, out of the client's sight.
    Unseen(CallId, Event),
    Sent {
        call: CallId,
        method: String,
        path: String,
        key: Option<String>,
        /// Where in the request the key was found, if retrylab had to look for it.
        key_location: Option<String>,
    },
    Got(Answer),
    /// The client gave up on its call after this long.
    TimedOut(Micros),
    GotStatus(Progress<String>),
    /// A status reply was about some other request.
    GotForeignStatus,
    /// A ticket was read back, and these parts of it were found to be as they should.
    GotMatch(Matched),
    GotMismatch(Mismatch),
    /// A search by subject found this ticket, or none.
    GotSearchResult(Option<String>),
    Waited(Micros, Before),
    /// From here on, the client asks for its ticket under this subject.
    Reworded(&'static str),
    /// One of several copies of the client began the action. They are counted from 1.
    CopyStarted(u8),
    /// The client's steps from here on are those of this copy.
    TurnOf(u8),
    Saved {
        request_id: String,
    },
    /// A further submit under the saved key went into the ledger.
    Counted {
        submits: u16,
    },
    Paused {
        pause: Pause,
        approved: bool,
    },
    Resumed {
        request_id: String,
    },
    Restarted {
        downtime: Micros,
    },
    Ended(Reason),
    /// A user's function returned this claim.
    Claimed(Outcome),
    /// A reply left for a user's client, of which nothing more is known.
    Answered {
        call: CallId,
        code: u16,
        retry_after: Option<Micros>,
    },
    /// A write of a user's job became a ticket. A job has several, so only some are duplicates.
    Stored {
        call: CallId,
        ticket: TicketId,
        duplicate_of: Option<TicketId>,
    },
    /// A PUT or a DELETE came to a path that it had been done to already.
    PathKnown {
        call: CallId,
        overwrote: bool,
    },
    /// The stand-in model answered this call of a user's agent.
    Model {
        call: CallId,
        said: Box<ModelSaid>,
    },
    /// This many calls of a long job are left out of its trace.
    Skipped {
        calls: usize,
    },
    /// A user's command ended, with no code if a signal ended it.
    Exited {
        code: Option<i32>,
        outcome: Outcome,
    },
    /// A user's command was started a second time for the same action, after the first had ended or beside it.
    StartedAgain {
        overlaps: bool,
    },
    /// A user's command ran out of time.
    Killed,
}

impl Step {
    /// The call that it belongs to, where the step itself says so.
    pub fn call(&self) -> Option<CallId> {
        match self {
            Self::Unseen(call, _)
            | Self::Sent { call, .. }
            | Self::Answered { call, .. }
            | Self::Stored { call, .. }
            | Self::Model { call, .. }
            | Self::PathKnown { call, .. } => Some(*call),
            _ => None,
        }
    }

    /// A submit with `id` as its key, or another call with `id` in its path.
    pub fn sent(call: CallId, route: &Route, id: Option<&impl ToString>) -> Self {
        let id = id.map(ToString::to_string);
        match call.kind {
            CallKind::Submit => Self::Sent {
                call,
                method: "POST".to_owned(),
                path: route.path(""),
                key: id,
                key_location: None,
            },
            CallKind::Status | CallKind::Read => Self::Sent {
                call,
                method: "GET".to_owned(),
                path: route.path(&id.unwrap_or_default()),
                key: None,
                key_location: None,
            },
        }
    }
}

/// Each `error` is the start of what the tool returned.
#[derive(Clone, Debug, PartialEq)]
pub enum ModelSaid {
    Asked {
        tool: String,
        arguments: String,
    },
    AskedAgain {
        tool: String,
        error: String,
    },
    GaveUp {
        tool: String,
        error: String,
    },
    /// The agent no longer offered the tool, so it could not be asked for again.
    LostTool {
        tool: String,
        error: String,
    },
    Done,
}

/// What a call came to, when its body does not matter or is of no use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Status { code: u16, retry_after: Option<Micros> },
    Nothing(NoAnswer),
}

impl Answer {
    pub fn status(code: u16) -> Self {
        Self::Status { code, retry_after: None }
    }

    pub fn retry_after(self) -> Option<Micros> {
        if let Self::Status { retry_after, .. } = self { retry_after } else { None }
    }
}

/// The ways of getting no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoAnswer {
    TimedOut,
    Closed,
    Truncated,
    Oversized,
    Unreachable,
}

/// What a wait comes before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Before {
    Attempt,
    /// The next attempt of this retry loop around the innermost one, which is layer 1.
    Layer(u8),
    Check,
    Resubmit,
}

/// Why a retry needs a person's approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    Guardrail,
    /// This many failures in a row.
    Breaker(u16),
}
