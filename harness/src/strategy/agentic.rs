//! The Agentic profile: save the key, submit once, ask what became of it, and read the result back.
//!
//! It follows the client rules of the Agentic Action Profile. The key goes into a ledger before it
//! is sent, so it outlives a crash. No reply to the submit is believed, whatever it says.
//!
//! ```text
//! save key 1 in the ledger
//! submit with key 1   ->  writes T-0001, and the reply is lost
//! status of key 1     ->  succeeded, as T-0001
//! read T-0001         ->  it matches the request, so the success is verified
//! ```
//!
//! The price is three calls on a good day. And since it never submits twice, a request that is
//! lost on its way leaves the ticket unwritten.

use retrylab_mock_service::{Micros, Progress};

use super::retry::Backoff;
use super::{Algorithm, Client, Entry, Fetched, KeySource, Strategy};
use crate::model::outcome::{Ending, Outcome, Proof, Reason};
use crate::model::profile::Action;
use crate::model::trace::{Before, Step};

pub(super) fn strategy(action: &Action) -> Strategy {
    Strategy {
        name: "agentic".to_owned(),
        label: "Agentic profile".to_owned(),
        summary: "saves its key, submits once, then checks and verifies".to_owned(),
        file: None,
        algorithm: Algorithm::Agentic(Box::new(Agentic { action: action.clone(), max_submits: 1 })),
    }
}

#[derive(Clone, Debug)]
pub struct Agentic {
    /// The paths, pointers and timings, as the service's profile gives them.
    pub action: Action,
    /// The profile allows 1. More makes this `verified-retry`.
    pub max_submits: u16,
}

/// What one check found out.
enum Check<Id> {
    Proven(Proof<Id>),
    Failed,
    Pending,
    /// The service says that it has never seen the key.
    NoRecord,
    /// The calls of the check got no answer that could be used.
    LearnedNothing,
}

/// What a series of checks came to.
enum Reconciled<Id> {
    Ended(Ending<Id>),
    SubmitAgain,
}

impl Agentic {
    pub async fn run<C: Client>(&self, client: &mut C) -> Result<Ending<C::Id>, C::Halt> {
        let mut retry_after = None;
        let mut entry = if let Some(entry) = client.recall() {
            client.note(|| Step::Resumed { request_id: entry.request_id.to_string() });
            entry
        } else {
            let request_id = client.key(KeySource::Fresh);
            let mut entry = Entry { request_id, saved_at: client.now(), submits: 0, ending: None };
            retry_after = self.submit(client, &mut entry).await?;
            entry
        };
        // A success that an earlier run verified is final. Any other ending is checked again.
        if let Some(ending) = entry.ending.take()
            && ending.outcome() == Outcome::Verified
        {
            return Ok(ending);
        }

        let ending = loop {
            if let Reconciled::Ended(ending) = self.reconcile(client, &entry).await? {
                break ending;
            }
            // Only `verified-retry` gets here.
            let wait = Backoff::DOUBLING.without_jitter(entry.submits).max(retry_after.unwrap_or(0));
            client.note(|| Step::Waited(wait, Before::Resubmit));
            client.sleep(wait).await;
            if let Some(reason) = self.out_of_time(client.now(), &entry) {
                break Ending::unproven(reason, client.now());
            }
            retry_after = self.submit(client, &mut entry).await?;
        };
        entry.ending = Some(ending.clone());
        client.save(&entry)?;
        Ok(ending)
    }

    /// Returns the reply's `Retry-After`. The rest of the reply, whatever it is, proves nothing.
    async fn submit<C: Client>(
        &self,
        client: &mut C,
        entry: &mut Entry<C::Id>,
    ) -> Result<Option<Micros>, C::Halt> {
        entry.submits += 1;
        client.save(entry)?;
        client.note(|| Step::Saved { request_id: entry.request_id.to_string(), submits: entry.submits });
        let answer =
            client.submit(&self.action.submit, Some(&entry.request_id), self.action.recovery.timeout).await?;
        client.note(|| Step::Got(answer));
        Ok(answer.retry_after())
    }

    /// Checks until the result is known or the profile allows no more checks.
    async fn reconcile<C: Client>(
        &self,
        client: &mut C,
        entry: &Entry<C::Id>,
    ) -> Result<Reconciled<C::Id>, C::Halt> {
        let recovery = &self.action.recovery;
        let mut reason = Reason::NeverConfirmed;
        for checks_made in 0..recovery.max_checks {
            if checks_made > 0 {
                client.note(|| Step::Waited(recovery.check_delay, Before::Check));
                client.sleep(recovery.check_delay).await;
            }
            if let Some(reason) = self.out_of_time(client.now(), entry) {
                return Ok(Reconciled::Ended(Ending::unproven(reason, client.now())));
            }
            match self.check(client, &entry.request_id).await? {
                Check::Proven(proof) => return Ok(Reconciled::Ended(Ending::proven(proof, client.now()))),
                Check::Failed => {
                    return Ok(Reconciled::Ended(Ending::unproven(Reason::StatusFailed, client.now())));
                }
                Check::NoRecord if entry.submits < self.max_submits => return Ok(Reconciled::SubmitAgain),
                Check::Pending => reason = Reason::StillPending,
                Check::NoRecord | Check::LearnedNothing => reason = Reason::NeverConfirmed,
            }
        }
        Ok(Reconciled::Ended(Ending::unproven(reason, client.now())))
    }

    /// Asks for the request's status, and if it has succeeded, reads the resource back.
    async fn check<C: Client>(&self, client: &mut C, request_id: &C::Id) -> Result<Check<C::Id>, C::Halt> {
        let Action { status, verify, evidence, recovery, .. } = &self.action;
        let status = match client.status(status, request_id, recovery.timeout).await? {
            Fetched::Document(status) => status,
            Fetched::Other(answer) => {
                client.note(|| Step::Got(answer));
                return Ok(Check::LearnedNothing);
            }
        };
        if status.request_id != *request_id {
            client.note(|| Step::GotForeignStatus);
            return Ok(Check::LearnedNothing);
        }
        client.note(|| Step::GotStatus(status.progress.clone().map(|id| id.to_string())));
        let resource_id = match status.progress {
            Progress::Succeeded(resource_id) => resource_id,
            Progress::Failed => return Ok(Check::Failed),
            Progress::Pending => return Ok(Check::Pending),
            Progress::Unknown => return Ok(Check::NoRecord),
        };

        let resource = match client.read(verify, &resource_id, recovery.timeout).await? {
            Fetched::Document(resource) => resource,
            Fetched::Other(answer) => {
                client.note(|| Step::Got(answer));
                return Ok(Check::LearnedNothing);
            }
        };
        match evidence.check(&resource, &resource_id, request_id) {
            Ok(state) => {
                client.note(|| Step::GotResource(None));
                Ok(Check::Proven(Proof { resource_id, state }))
            }
            Err(mismatch) => {
                client.note(|| Step::GotResource(Some(mismatch.owned())));
                Ok(Check::LearnedNothing)
            }
        }
    }

    /// After the retention window the service may have dropped the key, so its answers mean nothing.
    fn out_of_time<Id>(&self, now: Micros, entry: &Entry<Id>) -> Option<Reason> {
        if now < entry.saved_at {
            Some(Reason::ClockWentBack)
        } else if now - entry.saved_at >= self.action.recovery.retention {
            Some(Reason::WindowClosed)
        } else {
            None
        }
    }
}
