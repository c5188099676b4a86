//! The second half of a submit: write the ticket and record it under its key, or fail on the way.

use super::design::{KeyStorage, OnError, Recording};
use super::keys::KeyState;
use super::{Service, Work};
use crate::{Event, FaultKind, Input, Key, Micros, Reply, Ticket, TicketId};

impl<K: Key, I: Input> Service<K, I> {
    /// The last two steps, with the fault of `work` before them or between them.
    #[inline]
    pub(crate) fn finish(
        &mut self,
        now: Micros,
        work: Work<K, I>,
        fails_before_write: bool,
        mut log: impl FnMut(Event),
    ) -> Reply<K, I> {
        if work.crashes_before != self.crashes {
            log(Event::WriteDied);
            return Reply::Died;
        }
        if !self.fenced.is_empty()
            && work.claim.is_some_and(|claim| self.fenced.remove(&(claim, work.began_at)))
        {
            log(Event::WriteFenced);
            return Reply::StillRunning;
        }
        let fails = matches!(work.fault, Some(FaultKind::CrashServer | FaultKind::FailHandler));
        if fails && fails_before_write {
            return self.fail(&work, log);
        }

        let ticket = self.write(now, &work, &mut log);
        if fails && self.design.record == Recording::AfterWrite {
            return self.fail(&work, log);
        }
        let is_recorded = self.record(&work, ticket.id);
        if is_recorded && (fails || !self.is_transactional) {
            let id = ticket.id;
            log(match self.design.record {
                Recording::WithWrite => Event::RecordedWithWrite(id),
                Recording::AfterWrite => Event::Recorded(id),
            });
        }
        match work.fault {
            Some(FaultKind::CrashServer) => self.crash(log),
            // The key has its result already, so there is nothing left for `on_error` to decide.
            Some(FaultKind::FailHandler) => {
                log(Event::HandlerFailed);
                Reply::Failed
            }
            _ => Reply::Created(ticket),
        }
    }

    /// The third step: the effect that must not happen twice.
    #[inline]
    fn write(&mut self, now: Micros, work: &Work<K, I>, mut log: impl FnMut(Event)) -> Ticket<K, I> {
        let ticket =
            Ticket { id: self.tickets.next_id(), request: work.key.clone(), input: work.input.clone() };
        if work.fault == Some(FaultKind::LoseWrite) {
            self.tickets.push(now, None, &self.limits);
            log(Event::WriteLost(ticket.id));
        } else {
            self.tickets.push(now, Some(&ticket), &self.limits);
            log(Event::Wrote(ticket.id));
        }
        ticket
    }

    /// The last step. Returns whether a repeat of the key gets this ticket from here on.
    #[inline]
    fn record(&mut self, work: &Work<K, I>, ticket: TicketId) -> bool {
        match (&work.key, work.claim) {
            (Some(key), Some(claim)) => self.keys.finish(claim, key, &work.input, ticket),
            _ => self.store_unclaimed(work, KeyState::Finished(ticket)),
        }
    }

    /// Gives a result to a key that was never claimed. Returns false if there is no key or no store.
    fn store_unclaimed(&mut self, work: &Work<K, I>, result: KeyState) -> bool {
        let Some(key) = &work.key else { return false };
        if self.design.keys == KeyStorage::None {
            return false;
        }
        self.keys.overwrite(work.began_at, key.clone(), work.input.clone(), result, &self.limits);
        true
    }

    /// Acts out the fault of `work`, whose key has no result yet.
    #[cold]
    fn fail(&mut self, work: &Work<K, I>, mut log: impl FnMut(Event)) -> Reply<K, I> {
        if work.fault == Some(FaultKind::CrashServer) {
            return self.crash(log);
        }
        log(Event::HandlerFailed);
        match (self.design.on_error, work.claim) {
            (OnError::Release, Some(claim)) => {
                self.keys.release(claim);
                log(Event::KeyReleased);
            }
            (OnError::Keep, Some(claim)) => {
                self.keys.set(claim, KeyState::Stuck { since: work.began_at });
                log(Event::ClaimLeft);
            }
            (OnError::Store, Some(claim)) => {
                self.keys.set(claim, KeyState::Errored);
                log(Event::ErrorStored);
            }
            (OnError::Store, None) => {
                if self.store_unclaimed(work, KeyState::Errored) {
                    log(Event::ErrorStored);
                }
            }
            (OnError::Release | OnError::Keep, None) => {}
        }
        Reply::Failed
    }

    /// The server is back at once. Each write that was running finds out when it is due.
    #[cold]
    fn crash(&mut self, mut log: impl FnMut(Event)) -> Reply<K, I> {
        log(Event::ServerCrashed);
        self.crashes = self.crashes.wrapping_add(1);
        self.fenced.clear();
        if self.design.keys == KeyStorage::Memory {
            self.keys.forget();
            log(Event::KeysForgotten);
        } else if self.design.record == Recording::WithWrite {
            if self.keys.release_unfinished() {
                log(Event::ClaimsRolledBack);
            }
        } else if self.keys.abandon_running() {
            log(Event::ClaimLeft);
        }
        Reply::Died
    }
}
