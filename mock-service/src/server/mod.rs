//! The ticket service, with no I/O and no clock of its own.
//!
//! A submit takes four steps: look its key up, claim the key, write the ticket, and record the
//! ticket under the key. Every other call is answered by the first step. A [`Design`] decides what
//! each step does, and so what a crash between two of them leaves behind.
//!
//! For example, a design that records after the write can crash with the ticket written and no result under
//! its key. The transactional design does both at once, so the retry gets the first ticket back.

mod claim;
mod commit;
pub mod design;
mod keys;
mod limits;
mod steps;
mod tickets;

use std::collections::BTreeSet;

pub use limits::Limits;
pub use steps::{Begun, Work};

use self::design::Design;
use self::keys::{ClaimNumber, KeyStore};
use self::steps::Lookup;
use self::tickets::TicketStore;
use crate::{Call, Event, FaultKind, Input, Key, Micros, Plan, Progress, Reply, Ticket, TicketId};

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
            Call::Search(_) if is_stale => Lookup::Answer(Reply::Searched(None)),
            Call::Search(code) => Lookup::Answer(Reply::Searched(self.tickets.search(code).cloned())),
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
