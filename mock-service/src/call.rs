//! Calls and replies as typed values. They become HTTP only in the `http` module.

use std::fmt;

use crate::{Ticket, TicketId};

/// An idempotency key: an integer in the simulator, a string over HTTP.
pub trait Key: Clone + Eq {
    /// A hash that is the same for equal keys.
    fn hash_code(&self) -> u64;

    /// The key of somebody else's request, for the `wrong-evidence` fault.
    fn stranger() -> Self;

    /// Heap memory that storing the key keeps alive.
    fn heap_bytes(&self) -> usize {
        0
    }
}

/// What a submit asks to have written. A key may only be repeated with equal input.
pub trait Input: Clone + PartialEq {
    /// What a [`Call::Search`] finds it by. `None` if no search does.
    #[doc(hidden)]
    fn search_code(&self) -> Option<u64> {
        None
    }

    /// Heap memory that storing the input keeps alive.
    fn heap_bytes(&self) -> usize {
        0
    }
}

impl Input for () {}

/// The three calls of the Agentic profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallKind {
    /// `POST /tickets`
    Submit,
    /// `GET /requests/{requestId}`
    Status,
    /// `GET /tickets/{ticketId}`
    Read,
}

impl CallKind {
    /// Every kind of call.
    pub const ALL: &[Self] = &[Self::Submit, Self::Status, Self::Read];

    /// The word for it in a scenario file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Submit => "submit",
            Self::Status => "status",
            Self::Read => "read",
        }
    }
}

/// One call of a run, such as "submit 2".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallId {
    /// Its kind.
    pub kind: CallKind,
    /// Its position among the calls of that kind, from 1.
    pub number: u64,
}

impl fmt::Display for CallId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.kind.name(), self.number)
    }
}

/// Numbers the calls of one run. It outlives a restart of the client.
#[derive(Clone, Copy, Debug, Default)]
pub struct CallCounter([u64; 3]);

impl CallCounter {
    /// Counts one more call.
    #[inline]
    pub fn count(&mut self, kind: CallKind) -> CallId {
        self.0[kind as usize] += 1;
        CallId { kind, number: self.0[kind as usize] }
    }

    /// The calls of every kind so far.
    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }
}

/// A request to the service.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Call<K, I> {
    /// Write a ticket, at most once for each key.
    Submit(Option<K>, I),
    /// Say what became of a key.
    Status(K),
    /// Return a ticket. `None` is an ID that this service never gives out.
    Read(Option<TicketId>),
    /// Return the oldest ticket whose input has this [`Input::search_code`]. It counts as a read.
    #[doc(hidden)]
    Search(u64),
}

/// What became of a request, where `R` names the resource that it made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress<R> {
    /// It finished.
    Succeeded(R),
    /// It is running, or accepted for later.
    Pending,
    /// It was refused for good.
    Failed,
    /// There is no record of it.
    Unknown,
}

impl<R> Progress<R> {
    /// The `status` member of a status reply.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Succeeded(_) => "succeeded",
            Self::Pending => "pending",
            Self::Failed => "failed",
            Self::Unknown => "unknown",
        }
    }

    /// The same progress with the resource named another way.
    pub fn map<T>(self, rename: impl FnOnce(R) -> T) -> Progress<T> {
        match self {
            Self::Succeeded(resource) => Progress::Succeeded(rename(resource)),
            Self::Pending => Progress::Pending,
            Self::Failed => Progress::Failed,
            Self::Unknown => Progress::Unknown,
        }
    }
}

/// The service's answer to a [`Call`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reply<K, I> {
    /// This submit made the ticket.
    Created(Ticket<K, I>),
    /// An earlier submit with the same key made the ticket.
    Replayed(Ticket<K, I>),
    /// The submit is queued.
    Accepted,
    /// The submit is refused for good.
    Rejected,
    /// An earlier submit with the same key is still at work.
    StillRunning,
    /// The key belongs to other input.
    OtherInput,
    /// What became of the key.
    Status(K, Progress<TicketId>),
    /// The ticket that was asked for.
    Found(Ticket<K, I>),
    /// There is no such ticket.
    NotFound,
    /// The handler failed.
    Failed,
    /// It did so when the key first came, and that error is the key's result.
    FailureReplayed,
    /// The server crashed, so the connection closes without a reply.
    Died,
    /// The queue is full, so the submit is turned away and its key is not claimed.
    Overloaded,
    /// The ticket that a search found, if any.
    #[doc(hidden)]
    Searched(Option<Ticket<K, I>>),
}

impl<K, I> Reply<K, I> {
    /// The HTTP status code. For [`Died`](Self::Died) it is the one that a proxy would give.
    pub fn status(&self) -> u16 {
        match self {
            Self::Status(..) | Self::Found(_) | Self::Searched(_) => 200,
            Self::Created(_) | Self::Replayed(_) => 201,
            Self::Accepted => 202,
            Self::Rejected => 400,
            Self::NotFound => 404,
            Self::StillRunning => 409,
            Self::OtherInput => 422,
            Self::Failed | Self::FailureReplayed => 500,
            Self::Died => 502,
            Self::Overloaded => 503,
        }
    }
}
