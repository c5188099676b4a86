//! The ticket service: no I/O and no clock of its own.

use crate::keys::{Claim, KeyStore, State};
use crate::tickets::TicketStore;
use crate::{Call, Event, FaultKind, HOUR, Input, Key, Micros, Progress, Reply, Ticket};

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

/// A write that has begun. Hand it to [`Service::commit`] even if the client has gone.
#[derive(Debug)]
#[must_use]
pub struct Work<K, I> {
    claim: Option<(K, Claim)>,
    input: I,
    lost: bool,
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
        if self.keys.expire(now) {
            log(Event::KeysExpired(self.limits.key_retention));
        }
        if fault == Some(FaultKind::ForgetKeys) {
            self.keys.forget();
            log(Event::KeysForgotten);
        }
        let stale = fault == Some(FaultKind::StaleRead);
        if stale {
            log(Event::StaleView);
        }
        Begun::Answer(match call {
            Call::Submit(key, input) => return self.submit(now, key, input, fault, log),
            Call::Status(key) => {
                let progress = match self.keys.get(&key).filter(|_| !stale).map(|known| known.state) {
                    Some(State::Finished(ticket)) => Progress::Succeeded(ticket),
                    Some(State::Running | State::Accepted) => Progress::Pending,
                    Some(State::Failed) => Progress::Failed,
                    None => Progress::Unknown,
                };
                Reply::Status(key, progress)
            }
            Call::Read(id) => match id.and_then(|id| self.tickets.get(id)).filter(|_| !stale) {
                Some(ticket) if fault == Some(FaultKind::WrongEvidence) => {
                    log(Event::WrongEvidence);
                    Reply::Found(Ticket { request: Some(K::stranger()), ..ticket.clone() })
                }
                Some(ticket) => Reply::Found(ticket.clone()),
                None => Reply::NotFound,
            },
        })
    }

    /// Finishes a write.
    pub fn commit(&mut self, now: Micros, work: Work<K, I>, mut log: impl FnMut(Event)) -> Reply<K, I> {
        let id = self.tickets.next_id();
        let request = work.claim.map(|(key, claim)| {
            self.keys.finish(claim, &key, &work.input, id);
            key
        });
        let ticket = Ticket { id, request, input: work.input };
        self.tickets.push(now, (!work.lost).then_some(&ticket), &self.limits);
        log(if work.lost { Event::WriteLost(id) } else { Event::Wrote(id) });
        Reply::Created(ticket)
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

    fn submit(
        &mut self,
        now: Micros,
        key: Option<K>,
        input: I,
        fault: Option<FaultKind>,
        mut log: impl FnMut(Event),
    ) -> Begun<K, I> {
        if let Some(known) = key.as_ref().and_then(|key| self.keys.get(key)) {
            let (event, reply) = match known.state {
                _ if known.input != input => (Event::OtherInput, Reply::OtherInput),
                State::Running => (Event::StillRunning, Reply::StillRunning),
                State::Accepted => (Event::AnswerRepeated, Reply::Accepted),
                State::Failed => (Event::AnswerRepeated, Reply::Rejected),
                State::Finished(id) => {
                    (Event::Replayed(id), Reply::Replayed(Ticket { id, request: key, input }))
                }
            };
            log(event);
            return Begun::Answer(reply);
        }
        let (state, unwritten) = match fault {
            Some(FaultKind::Reject) => (State::Failed, Some((Event::Rejected, Reply::Rejected))),
            Some(FaultKind::StayPending) => (State::Accepted, Some((Event::Accepted, Reply::Accepted))),
            _ => (State::Running, None),
        };
        let claim = key.map(|key| {
            let claim = self.keys.claim(now, key.clone(), input.clone(), state, &self.limits);
            (key, claim)
        });
        if let Some((event, reply)) = unwritten {
            log(event);
            return Begun::Answer(reply);
        }
        Begun::Write(Work { claim, input, lost: fault == Some(FaultKind::LoseWrite) })
    }
}
