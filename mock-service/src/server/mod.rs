//! The ticket service, with no I/O and no clock of its own.
//!
//! A submit takes four steps: look its key up, claim the key, write the ticket, and record the
//! ticket under the key. Every other call is answered by the first step. A [`Design`] decides what
//! each step does, and so what a crash between two of them leaves behind.

mod claim;
mod commit;
pub mod design;
mod keys;
mod tickets;

use std::collections::BTreeSet;

pub use tickets::{Ticket, TicketId};

use self::claim::NewSubmit;
use self::design::Design;
use self::keys::{ClaimNumber, KeyStore};
use self::tickets::TicketStore;
use crate::{Call, Event, FaultKind, HOUR, Input, Key, Micros, Plan, Progress, Reply};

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
enum Lookup<K, I> {
    Answer(Reply<K, I>),
    New(NewSubmit<K, I>),
}

/// A write that has begun. Hand it to [`Service::commit`] even if the client has gone.
#[derive(Debug)]
#[must_use]
pub struct Work<K, I> {
    key: Option<K>,
    input: I,
    claim: Option<ClaimNumber>,
    began_at: Micros,
    /// If the service has counted more crashes by the time that the write is due, it has died.
    crashes_before: u32,
    fault: Option<FaultKind>,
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
    design: Design,
    /// It is worked out once, because every submit asks.
    is_transactional: bool,
    crashes: u32,
    /// The running writes that must not land, each by its claim and the time when it began.
    fenced: BTreeSet<(ClaimNumber, Micros)>,
}

impl<K: Key, I: Input> Service<K, I> {
    /// A service with no keys and no tickets.
    pub fn new(limits: Limits) -> Self {
        Self::with_design(limits, Design::TRANSACTIONAL)
    }

    #[doc(hidden)]
    pub fn with_design(limits: Limits, design: Design) -> Self {
        Self {
            keys: KeyStore::new(),
            tickets: TicketStore::new(design.looks_for_tickets()),
            limits,
            design,
            is_transactional: design == Design::TRANSACTIONAL,
            crashes: 0,
            fenced: BTreeSet::new(),
        }
    }

    /// Takes a call in, under an [internal](FaultKind::is_internal) fault if one is given.
    pub fn begin(
        &mut self,
        now: Micros,
        call: Call<K, I>,
        fault: Option<FaultKind>,
        log: impl FnMut(Event),
    ) -> Begun<K, I> {
        self.take_in(now, call, &Plan { internal: fault, ..Plan::HEALTHY }, log)
    }

    /// Finishes a write. A `crash-server` or a `fail-handler` that it began under comes after the write.
    pub fn commit(&mut self, now: Micros, work: Work<K, I>, log: impl FnMut(Event)) -> Reply<K, I> {
        self.finish(now, work, false, log)
    }

    /// Makes the service as it was when new, but keeps its memory for the next run.
    pub fn reset(&mut self) {
        self.keys.reset();
        self.tickets.reset();
        self.fenced.clear();
    }

    /// How many tickets were really stored.
    pub fn tickets_written(&self) -> u64 {
        self.tickets.written()
    }

    /// About how much memory its keys and tickets take.
    #[cfg(feature = "http")]
    pub(crate) fn bytes_held(&self) -> usize {
        const ENTRY_BYTES: usize = 200;
        let sizes = [self.keys.size(), self.tickets.size()];
        sizes.iter().map(|(entries, heap_bytes)| entries * ENTRY_BYTES + heap_bytes).sum()
    }

    /// How many times a new key was taken in.
    pub fn keys_claimed(&self) -> u64 {
        self.keys.claimed()
    }

    /// The most keys that were held at once.
    pub fn peak_keys(&self) -> usize {
        self.keys.peak()
    }

    /// The first two steps.
    #[inline]
    pub(crate) fn take_in(
        &mut self,
        now: Micros,
        call: Call<K, I>,
        plan: &Plan,
        mut log: impl FnMut(Event),
    ) -> Begun<K, I> {
        match self.look_up(now, call, plan.internal, &mut log) {
            Lookup::Answer(reply) => Begun::Answer(reply),
            Lookup::New(_) if plan.is_queue_full => Begun::Answer(Reply::Overloaded),
            Lookup::New(submit) => self.claim(now, submit, plan, log),
        }
    }

    /// The first step. It answers every call but a submit that is new.
    #[inline]
    fn look_up(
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
            Call::Submit(key, input) => self.look_up_submit(now, key, input, log),
            Call::Status(key) => {
                let progress = if is_stale { Progress::Unknown } else { self.progress(now, &key) };
                Lookup::Answer(Reply::Status(key, progress))
            }
            Call::Read(Some(id)) if !is_stale => Lookup::Answer(self.read(id, fault, log)),
            Call::Read(_) => Lookup::Answer(Reply::NotFound),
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
