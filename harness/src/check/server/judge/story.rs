//! What happened in one probe, step by step, as data.

use std::collections::HashSet;
use std::time::Duration;

use bytes::Bytes;
use retrylab_mock_service::Micros;

use super::count::EffectCount;
use super::identity::is_worded_like;
use super::step::WorkStep;
use crate::core::model::trace::{Answer, NoAnswer};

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
    pub location: Option<String>,
    pub took: Duration,
    /// Over MCP, what kind of reply it was. `answer` then holds the status that means the same.
    pub tool_reply: Option<ToolReply>,
    /// The sender of a webhook takes only 2xx for a success, and sends the event again after a redirect.
    pub is_to_webhook: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ToolReply {
    Result,
    /// A result with `isError`. It is a refusal, and does not say whether a retry may help.
    ToolError,
    ProtocolError,
}

impl ToolReply {
    pub fn status(self) -> u16 {
        match self {
            Self::Result => 200,
            Self::ToolError => 409,
            Self::ProtocolError => 500,
        }
    }
}

impl Exchange {
    pub fn without_answer(sent: Sent, why: NoAnswer, took: Duration) -> Self {
        Self {
            sent,
            answer: Answer::Nothing(why),
            id: None,
            body: Bytes::new(),
            location: None,
            took,
            tool_reply: None,
            is_to_webhook: false,
        }
    }

    /// Whether the handler broke down, as far as a client can tell.
    pub fn has_failed(&self) -> bool {
        matches!(self.status(), None | Some(500..)) || self.tool_reply == Some(ToolReply::ToolError)
    }

    /// Whether it is the answer of `earlier` again. Tool errors differ only in their words.
    pub fn repeats(&self, earlier: &Self) -> bool {
        self.status().is_some()
            && self.answer == earlier.answer
            && (self.tool_reply.is_none() || is_worded_like(&self.text(), &earlier.text(), None))
    }

    /// All in the reply that may name an item.
    pub fn text(&self) -> String {
        format!("{} {}", String::from_utf8_lossy(&self.body), self.location.as_deref().unwrap_or_default())
    }

    pub fn status(&self) -> Option<u16> {
        if let Answer::Status { code, .. } = self.answer { Some(code) } else { None }
    }

    /// After a write, 303 points at its result.
    pub fn succeeded(&self) -> bool {
        matches!(self.status(), Some(200..=299)) || (self.status() == Some(303) && !self.is_to_webhook)
    }

    /// The service says that the key's first request is still running.
    pub fn is_busy(&self) -> bool {
        matches!(self.status(), Some(409 | 423 | 425))
    }

    /// Whether a client has to go on retrying, and has learnt nothing.
    pub fn is_undecided(&self) -> bool {
        self.is_busy() || matches!(self.status(), None | Some(429 | 503))
    }
}

#[derive(Clone, Debug)]
pub enum ProbeStep {
    Sent(Sent),
    /// This many copies of one request left together.
    Volley(usize),
    Got(Exchange),
    /// The server called the stand-in. The key is as it was sent, and no report shows it.
    Called {
        /// Its index among all calls of the check.
        call: usize,
        operation: String,
        is_write: bool,
        key: Option<String>,
    },
    /// The stand-in carried a write out.
    Done {
        is_duplicate: bool,
    },
    /// The stand-in knew a write's key, and did nothing.
    Replayed,
    /// The stand-in holds the reply to a write that it has done.
    ReplyHeld,
    /// It holds a write, and never does it.
    CallHeld,
    /// It answers a write with an error, and does not do it.
    Refused,
    /// It has done a write, and closes the connection.
    ReplyLost,
    /// The stand-in's reply left with this status.
    Answered(u16),
    /// The server's database has carried out a statement or a command.
    Ran(WorkStep),
    /// The relay holds the reply to the step of this name.
    StepHeld(String),
    /// It has closed the connection in place of that reply.
    StepCut(String),
    /// All that was held goes on.
    LetGo,
    /// `--enqueue` is adding a job.
    Enqueued,
    SecondWorker,
    Killed,
    /// The server ended by itself.
    Exited,
    Started,
    /// The count of `--table`, `--list-url` or `--count-cmd` has changed to this.
    Counted {
        tally: EffectCount,
        is_duplicate: bool,
    },
    /// An effect was waited for in vain, for this long.
    NoEffect(Micros),
}

#[derive(Clone, Debug, Default)]
pub struct Story {
    /// Each with its time since the first.
    pub steps: Vec<(Micros, ProbeStep)>,
}

impl Story {
    pub fn exchanges(&self) -> impl DoubleEndedIterator<Item = &Exchange> {
        self.steps
            .iter()
            .filter_map(|(_, step)| if let ProbeStep::Got(exchange) = step { Some(exchange) } else { None })
    }

    pub fn different_ids(&self) -> u64 {
        let ids: HashSet<&String> = self.exchanges().filter_map(|exchange| exchange.id.as_ref()).collect();
        ids.len() as u64
    }

    /// Whether another statement was carried out while `held` was, and in its database if it has one.
    pub fn has_statement_while_held(&self, held: &WorkStep) -> bool {
        let steps = self.steps.iter().map(|(_, step)| step);
        let from_hold =
            steps.skip_while(|step| !matches!(step, ProbeStep::StepHeld(_) | ProbeStep::ReplyHeld));
        from_hold.take_while(|step| !matches!(step, ProbeStep::LetGo)).any(|step| match step {
            ProbeStep::Ran(other) => held.database.is_none() || other.database == held.database,
            _ => false,
        })
    }

    pub fn has(&self, is_wanted: impl Fn(&ProbeStep) -> bool) -> bool {
        self.steps.iter().any(|(_, step)| is_wanted(step))
    }
}
