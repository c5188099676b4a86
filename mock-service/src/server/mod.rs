//! The ticket service, with no I/O and no clock of its own.
//!
//! A submit takes four steps: look its key up, claim the key, write the ticket, and record the
//! ticket under the key. Every other call is answered by the first step.

mod keys;
mod tickets;

pub use tickets::{Ticket, TicketId};

use self::keys::{ClaimNumber, KeyState, KeyStore};
use self::tickets::TicketStore;
use crate::{Call, Event, FaultKind, HOUR, Input, Key, Micros, Progress, Reply};

/// What the service keeps. The oldest entries go first, and the counts stay exact.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// How long a key is kept, from its arrival.
    pub key_retention: Micros,
    /// How long a ticket is sure to stay readable.
    pub ticket_retention: Micros,
    /// The most keys held at once.
    pub max_keys: usize,
    /// The most tickets held at once.
    pub max_tickets: usize,
    /// The most heap memory for the contents of each of the two stores.
    pub max_store_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            key_retention: 24 * HOUR,
            ticket_retention: Micros::MAX,
            max_keys: 100_000,
            max_tickets: 100_000,
            max_store_bytes: 48 << 20,
        }
    }
}

/// What looking a call up comes to.
pub(crate) enum Lookup<K, I> {
    Answer(Reply<K, I>),
    New(NewSubmit<K, I>),
}

/// A submit that has no key, or a key that the service does not know.
#[derive(Debug)]
pub(crate) struct NewSubmit<K, I> {
    key: Option<K>,
    input: I,
}

/// A write that has begun. Hand it to [`Service::commit`] even if the client has gone.
#[derive(Debug)]
#[must_use]
pub struct Work<K, I> {
    claim: Option<(K, ClaimNumber)>,
    input: I,
    lost: bool,
}

/// A ticket that is written, while its key does not say so yet.
#[derive(Debug)]
pub(crate) struct Written<K, I> {
    ticket: Ticket<K, I>,
    claim: Option<ClaimNumber>,
}

/// What the service makes of a call on its arrival.
#[derive(Debug)]
pub enum Begun<K, I> {
    /// Nothing is to be written, so the reply is ready.
    Answer(Reply<K, I>),
    /// A ticket is to be written.
    Write(Work<K, I>),
}

/// An in-memory ticket service with idempotency keys.
///
/// Call [`begin`](Self::begin) when a request arrives, and [`commit`](Self::commit) when its write
/// is due. The time passed in must never go back. Both tell `log` what the client cannot see.
#[derive(Debug)]
pub struct Service<K, I> {
    keys: KeyStore<K, I>,
    pub(crate) tickets: TicketStore<K, I>,
    limits: Limits,
}

impl<K: Key, I: Input> Service<K, I> {
    /// A service with no keys and no tickets.
    pub fn new(limits: Limits) -> Self {
        Self { keys: KeyStore::new(), tickets: TicketStore::new(), limits }
    }

    /// Takes a call in, under an [internal](FaultKind::is_internal) fault if one is given.
    pub fn begin(
        &mut self,
        now: Micros,
        call: Call<K, I>,
        fault: Option<FaultKind>,
        mut log: impl FnMut(Event),
    ) -> Begun<K, I> {
        match self.look_up(now, call, fault, &mut log) {
            Lookup::Answer(reply) => Begun::Answer(reply),
            Lookup::New(submit) => self.claim(now, submit, fault, log),
        }
    }

    /// Finishes a write.
    pub fn commit(&mut self, now: Micros, work: Work<K, I>, log: impl FnMut(Event)) -> Reply<K, I> {
        let written = self.write(now, work, log);
        self.record(written)
    }

    /// Makes the service as it was when new, but keeps its memory for the next run.
    pub fn reset(&mut self) {
        self.keys.reset();
        self.tickets.reset();
    }

    /// How many tickets were really stored.
    pub fn tickets_written(&self) -> u64 {
        self.tickets.written()
    }

    /// How many times a new key was taken in.
    pub fn keys_claimed(&self) -> u64 {
        self.keys.claimed()
    }

    /// The most keys that were held at once.
    pub fn peak_keys(&self) -> usize {
        self.keys.peak()
    }

    /// The first step. It answers every call but a submit that is new.
    #[inline]
    pub(crate) fn look_up(
        &mut self,
        now: Micros,
        call: Call<K, I>,
        fault: Option<FaultKind>,
        mut log: impl FnMut(Event),
    ) -> Lookup<K, I> {
        if self.keys.expire(now) {
            log(Event::KeysExpired(self.limits.key_retention));
        }
        if fault == Some(FaultKind::ForgetKeys) {
            self.keys.forget();
            log(Event::KeysForgotten);
        }
        let is_stale = fault == Some(FaultKind::StaleRead);
        if is_stale {
            log(Event::StaleView);
        }
        match call {
            Call::Submit(key, input) => self.look_up_submit(key, input, log),
            Call::Status(key) => {
                let progress = if is_stale { Progress::Unknown } else { self.progress(&key) };
                Lookup::Answer(Reply::Status(key, progress))
            }
            Call::Read(Some(id)) if !is_stale => Lookup::Answer(self.read(id, fault, log)),
            Call::Read(_) => Lookup::Answer(Reply::NotFound),
        }
    }

    /// The second step. From here on, a repeat of the key finds it.
    #[inline]
    pub(crate) fn claim(
        &mut self,
        now: Micros,
        NewSubmit { key, input }: NewSubmit<K, I>,
        fault: Option<FaultKind>,
        mut log: impl FnMut(Event),
    ) -> Begun<K, I> {
        let state = match fault {
            Some(FaultKind::Reject) => KeyState::Failed,
            Some(FaultKind::StayPending) => KeyState::Accepted,
            _ => KeyState::Running,
        };
        let mut claim = None;
        if let Some(key) = key {
            let number = self.keys.claim(now, key.clone(), input.clone(), state, &self.limits);
            claim = Some((key, number));
        }
        match state {
            KeyState::Failed => {
                log(Event::Rejected);
                Begun::Answer(Reply::Rejected)
            }
            KeyState::Accepted => {
                log(Event::Accepted);
                Begun::Answer(Reply::Accepted)
            }
            _ => Begun::Write(Work { claim, input, lost: fault == Some(FaultKind::LoseWrite) }),
        }
    }

    /// The third step: the effect that must not happen twice.
    #[inline]
    pub(crate) fn write(
        &mut self,
        now: Micros,
        work: Work<K, I>,
        mut log: impl FnMut(Event),
    ) -> Written<K, I> {
        let (request, claim) = work.claim.unzip();
        let ticket = Ticket { id: self.tickets.next_id(), request, input: work.input };
        if work.lost {
            self.tickets.push(now, None, &self.limits);
            log(Event::WriteLost(ticket.id));
        } else {
            self.tickets.push(now, Some(&ticket), &self.limits);
            log(Event::Wrote(ticket.id));
        }
        Written { ticket, claim }
    }

    /// The last step. From here on, a repeat of the key gets this ticket.
    #[inline]
    pub(crate) fn record(&mut self, Written { ticket, claim }: Written<K, I>) -> Reply<K, I> {
        if let (Some(key), Some(claim)) = (&ticket.request, claim) {
            self.keys.finish(claim, key, &ticket.input, ticket.id);
        }
        Reply::Created(ticket)
    }

    fn look_up_submit(&self, key: Option<K>, input: I, mut log: impl FnMut(Event)) -> Lookup<K, I> {
        let Some(known) = key.as_ref().and_then(|key| self.keys.get(key)) else {
            return Lookup::New(NewSubmit { key, input });
        };
        if known.input != input {
            log(Event::OtherInput);
            return Lookup::Answer(Reply::OtherInput);
        }
        let (event, reply) = match known.state {
            KeyState::Running => (Event::StillRunning, Reply::StillRunning),
            KeyState::Accepted => (Event::AnswerRepeated, Reply::Accepted),
            KeyState::Failed => (Event::AnswerRepeated, Reply::Rejected),
            KeyState::Finished(id) => {
                (Event::Replayed(id), Reply::Replayed(Ticket { id, request: key, input }))
            }
        };
        log(event);
        Lookup::Answer(reply)
    }

    fn progress(&self, key: &K) -> Progress<TicketId> {
        match self.keys.get(key).map(|known| known.state) {
            Some(KeyState::Finished(ticket)) => Progress::Succeeded(ticket),
            Some(KeyState::Running | KeyState::Accepted) => Progress::Pending,
            Some(KeyState::Failed) => Progress::Failed,
            None => Progress::Unknown,
        }
    }

    fn read(&self, id: TicketId, fault: Option<FaultKind>, mut log: impl FnMut(Event)) -> Reply<K, I> {
        match self.tickets.get(id) {
            Some(ticket) if fault == Some(FaultKind::WrongEvidence) => {
                log(Event::WrongEvidence);
                Reply::Found(Ticket { request: Some(K::stranger()), ..ticket.clone() })
            }
            Some(ticket) => Reply::Found(ticket.clone()),
            None => Reply::NotFound,
        }
    }
}
