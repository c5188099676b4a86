//! The first half of a submit: look its key up, and claim it or take its claim over.

use super::Service;
use super::design::{KeyStorage, Takeover};
use super::keys::{ClaimNumber, KeyState};
use super::steps::{Begun, Lookup, NewSubmit, Work};
use crate::{Event, FaultKind, Input, Key, Micros, Plan, Progress, Reply, Ticket, TicketId};

impl<K: Key, I: Input> Service<K, I> {
    #[inline]
    pub(super) fn look_up_submit(
        &self,
        now: Micros,
        key: Option<K>,
        input: I,
        mut log: impl FnMut(Event),
    ) -> Lookup<K, I> {
        let Some((claim, known)) = key.as_ref().and_then(|key| self.keys.get(now, key)) else {
            return Lookup::New(NewSubmit { key, input, lapsed: None });
        };
        let (event, reply) = match known.state {
            _ if known.input != input => (Event::OtherInput, Reply::OtherInput),
            state if self.has_lapsed(now, state) => {
                return Lookup::New(NewSubmit { key, input, lapsed: Some((claim, state)) });
            }
            KeyState::Running { .. } => (Event::StillRunning, Reply::StillRunning),
            KeyState::Stuck { .. } => (Event::KeyStuck, Reply::StillRunning),
            KeyState::Accepted => (Event::AnswerRepeated, Reply::Accepted),
            KeyState::Rejected => (Event::AnswerRepeated, Reply::Rejected),
            KeyState::Errored => (Event::ErrorRepeated, Reply::FailureReplayed),
            KeyState::Finished(id) => {
                (Event::Replayed(id), Reply::Replayed(Ticket { id, request: key, input }))
            }
        };
        log(event);
        Lookup::Answer(reply)
    }

    pub(super) fn progress(&self, now: Micros, key: &K) -> Progress<TicketId> {
        let Some((_, known)) = self.keys.get(now, key) else { return Progress::Unknown };
        match known.state {
            state if self.has_lapsed(now, state) => Progress::Unknown,
            KeyState::Finished(ticket) => Progress::Succeeded(ticket),
            KeyState::Running { .. } | KeyState::Stuck { .. } | KeyState::Accepted => Progress::Pending,
            KeyState::Rejected | KeyState::Errored => Progress::Failed,
        }
    }

    /// Whether the key is marked as running, and has been for as long as its lease.
    fn has_lapsed(&self, now: Micros, state: KeyState) -> bool {
        match (self.design.lease, state) {
            (Some(lease), KeyState::Running { since } | KeyState::Stuck { since }) => now - since >= lease,
            _ => false,
        }
    }

    /// The second step. If the design claims keys, a repeat finds this one from here on.
    #[inline]
    pub(super) fn claim(
        &mut self,
        now: Micros,
        NewSubmit { key, input, lapsed }: NewSubmit<K, I>,
        plan: &Plan,
        mut log: impl FnMut(Event),
    ) -> Begun<K, I> {
        let mut work = Work {
            key,
            input,
            claim: None,
            began_at: now,
            crashes_before: self.crashes,
            fault: plan.internal,
        };
        if let Some((claim, state)) = lapsed {
            return self.take_over(work, claim, state, log);
        }
        if plan.internal == Some(FaultKind::Reject) {
            self.remember(&work, KeyState::Rejected);
            log(Event::Rejected);
            return Begun::Answer(Reply::Rejected);
        }
        if plan.internal == Some(FaultKind::StayPending) {
            self.remember(&work, KeyState::Accepted);
            log(Event::Accepted);
            return Begun::Answer(Reply::Accepted);
        }

        if self.design.claim {
            work.claim = self.remember(&work, KeyState::Running { since: now });
        }
        // The usual server's claim decides nothing unless the server itself meets a fault. Leaving it
        // out keeps the first traces that a newcomer reads short.
        if work.key.is_some() && (!self.is_transactional || plan.tests_the_server()) {
            log(match (self.design.keys, work.claim) {
                (KeyStorage::None, _) => Event::KeyIgnored,
                (_, None) => Event::KeyNotClaimed,
                (_, Some(_)) => Event::Claimed(self.design.lease),
            });
        }
        Begun::Write(work)
    }

    /// Stores the key of `work`, which is not in the store, unless there is no key or no store.
    #[inline]
    fn remember(&mut self, work: &Work<K, I>, state: KeyState) -> Option<ClaimNumber> {
        if self.design.keys == KeyStorage::None {
            return None;
        }
        Some(self.keys.claim(work.began_at, work.key.clone()?, work.input.clone(), state, &self.limits))
    }

    #[cold]
    fn take_over(
        &mut self,
        mut work: Work<K, I>,
        claim: ClaimNumber,
        earlier: KeyState,
        mut log: impl FnMut(Event),
    ) -> Begun<K, I> {
        log(Event::TookOver);
        self.keys.set(claim, KeyState::Running { since: work.began_at });
        if self.design.takeover == Takeover::Fence
            && let KeyState::Running { since } = earlier
        {
            self.fenced.insert((claim, since));
            log(Event::HolderFenced);
        }
        if self.design.looks_for_tickets() {
            let found = work.key.as_ref().and_then(|key| self.tickets.with_key(key));
            log(Event::LookedForTicket(found));
            if let Some(id) = found {
                self.keys.set(claim, KeyState::Finished(id));
                return Begun::Answer(Reply::Replayed(Ticket { id, request: work.key, input: work.input }));
            }
        }
        // `lose-write` does nothing to a key that the service knows.
        work.fault = work.fault.filter(|fault| *fault != FaultKind::LoseWrite);
        work.claim = Some(claim);
        Begun::Write(work)
    }
}
