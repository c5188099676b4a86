//! All that was seen of one run of a job, before anything is concluded from it.

use std::sync::Arc;

use retrylab_mock_service::{CallId, Micros, Script, TicketId};

use super::JobRequest;
use super::id::is_id;
use super::unreadable::Unreadable;
use crate::core::model::trace::Trace;

#[derive(Clone, Debug)]
pub struct JobRun {
    pub calls: Vec<JobCall>,
    pub trace: Trace,
    pub script: Script,
    pub end: CommandEnd,
    pub left_behind: LeftBehind,
    /// The first thing about the command's requests that retrylab could not take in.
    pub unreadable: Option<Unreadable>,
    /// The end of what its last start printed on stdout, and on stderr.
    pub printed: String,
    pub stderr: String,
    /// Whether stdout held the `--success-text`, if that was given.
    pub said_success: Option<bool>,
    /// By how much the count of the user's own service rose. `None` with the built-in service.
    pub counted: Option<u64>,
    /// The user's own service had seen one of its keys in an earlier run.
    pub reused_a_key: bool,
    /// It ran against the built-in service under `--keys ignored`.
    pub keys_were_ignored: bool,
}

#[derive(Clone, Debug)]
pub struct JobCall {
    pub id: CallId,
    pub request: Arc<JobRequest>,
    /// Which write of the clean run it is an attempt at. A batch goes by the first write of that batch there.
    pub write: Option<usize>,
    pub restarts_before: u32,
    /// A fault hit it.
    pub was_disturbed: bool,
    /// A fault kept it from the service.
    pub was_stopped: bool,
    /// The network answered in place of the service.
    pub got_injected_error: bool,
    /// The status of the reply that left for the command.
    pub status: Option<u16>,
    /// When the command gave up waiting, if a fault held the call until then.
    pub hung_up_at: Option<Micros>,
    /// The status of each answer that the user's own service gave it.
    pub upstream_statuses: Vec<u16>,
    /// The tickets that it wrote. A network that repeats it can make that two.
    pub tickets: Vec<TicketId>,
    /// It is a PUT that replaced what an earlier one had written.
    pub overwrote: bool,
    /// How many calls had arrived when it first wrote.
    pub wrote_after: Option<usize>,
    /// It asked for something that the built-in service does not have, and got a made-up, empty answer.
    pub got_empty_answer: bool,
    /// If it is a batch: each item as a call of its own, with the same ID and fate but its own tickets.
    pub items: Vec<JobCall>,
}

impl JobCall {
    pub fn new(id: CallId, request: Arc<JobRequest>, restarts_before: u32) -> Self {
        Self {
            items: request
                .items
                .iter()
                .map(|item| Self::new(id, Arc::clone(item), restarts_before))
                .collect(),
            id,
            request,
            write: None,
            restarts_before,
            was_disturbed: false,
            was_stopped: false,
            got_injected_error: false,
            status: None,
            hung_up_at: None,
            upstream_statuses: Vec::new(),
            tickets: Vec::new(),
            overwrote: false,
            wrote_after: None,
            got_empty_answer: false,
        }
    }

    /// Its items, or itself if it is no batch. These are what is counted.
    pub fn parts(&self) -> &[JobCall] {
        if self.items.is_empty() { std::slice::from_ref(self) } else { &self.items }
    }

    /// Changes it and each of its items alike.
    pub fn update(&mut self, change: impl Fn(&mut JobCall)) {
        change(self);
        self.items.iter_mut().for_each(change);
    }

    /// If it is a write that the clean run does not make: its operation, with `*` for each ID.
    pub fn extra_operation(&self) -> Option<String> {
        if !self.request.is_write() || self.write.is_some() {
            return None;
        }
        Some(self.request.operation.masked(|_, segment| is_id(segment)).to_string())
    }

    /// Whether the command was told, by the service, that the call had worked.
    pub fn was_confirmed(&self) -> bool {
        !self.got_injected_error && self.status.is_some_and(is_success)
    }

    /// Whether it met a fault or got no confirmation, so that the command has a reason to send it again.
    pub fn has_failed(&self) -> bool {
        self.was_disturbed || !self.was_confirmed()
    }

    /// Whether the service took it in: it wrote a ticket, or the user's own service did not refuse it.
    pub fn was_accepted(&self) -> bool {
        !self.tickets.is_empty() || self.overwrote || self.upstream_statuses.iter().copied().any(is_success)
    }
}

/// After a write, 302 and 303 point at its result.
fn is_success(status: u16) -> bool {
    matches!(status, 200..=299 | 302 | 303)
}

/// How the last start of the command ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CommandEnd {
    Exited(i32),
    Signalled,
    TimedOut(Micros),
    /// The command ended in time, but the user's own service did not answer one of its calls in time.
    ServiceTimedOut(Micros),
    /// It was stopped this long after a call had begun to fail, because it had not given up.
    StillRetrying(Micros),
    KeptCrashing,
}

/// Whether a process that the command started outlived it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LeftBehind {
    Nothing,
    /// It ended by itself, having made this many calls.
    Ended {
        calls: usize,
    },
    /// It was killed after this long.
    Killed(Micros),
}
