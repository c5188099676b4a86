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

use retrylab_mock_service::{MINUTE, Micros, Progress};

use super::retry::Backoff;
use super::{Client, ClientIo, Entry, KeyScope};
use crate::core::model::outcome::{Ending, Outcome, Reason};
use crate::core::model::profile::Action;
use crate::core::model::trace::Before;

/// If the service asks for a longer wait, the run ends, and a later one goes on with the checks.
const LONGEST_ASKED_DELAY: Micros = MINUTE;

/// [`Agentic::new`] keeps to the profile. `verified-retry` and strategy files change these settings.
#[derive(Clone, Debug)]
pub struct Agentic {
    /// The paths, pointers and timings, as the service's profile gives them.
    pub action: Action,
    pub key: KeyScope,
    pub saves_key: bool,
    pub reads_back: bool,
    pub max_submits: u16,
    /// The wait before a further submit.
    pub backoff: Backoff,
}

/// What a series of checks came to.
enum Reconciled<Id> {
    Ended(Ending<Id>),
    SubmitAgain,
}

impl Agentic {
    pub fn new(action: Action) -> Self {
        Self {
            action,
            key: KeyScope::PerCall,
            saves_key: true,
            reads_back: true,
            max_submits: 1,
            backoff: Backoff::DOUBLING,
        }
    }

    pub async fn run<Io: ClientIo>(&self, client: &mut Client<'_, Io>) -> Result<Ending<Io::Id>, Io::Halt> {
        let mut retry_after = None;
        let mut entry = if let Some(entry) = client.recall() {
            entry
        } else {
            let mut entry = Entry::new(client.key(self.key, 1, None), client.now());
            retry_after = self.submit(client, &mut entry).await?;
            entry
        };
        // A success that an earlier run verified is final. Any other ending is checked again.
        if let Some(ending) = entry.ending.take()
            && ending.outcome() == Outcome::Verified
        {
            return Ok(ending);
        }

        let mut backoff = self.backoff.base;
        let ending = loop {
            if let Reconciled::Ended(ending) = self.reconcile(client, &entry).await? {
                break ending;
            }
            // The profile allows one submit, so `agentic` itself never gets here.
            if !client.may_retry() {
                break Ending::unproven(Reason::OutOfBudget, client.now());
            }
            backoff = self.backoff.after(entry.submits, backoff, client.random());
            client.wait(backoff.max(retry_after.unwrap_or(0)), Before::Resubmit).await;
            if let Some(reason) = entry.out_of_time(client.now(), self.action.recovery.retention) {
                break Ending::unproven(reason, client.now());
            }
            entry.request_id = client.key(self.key, entry.submits + 1, Some(entry.request_id));
            retry_after = self.submit(client, &mut entry).await?;
        };
        entry.ending = Some(ending.clone());
        if self.saves_key {
            client.save(&entry)?;
        }
        Ok(ending)
    }

    /// Returns the reply's `Retry-After`. The rest of the reply, whatever it is, proves nothing.
    async fn submit<Io: ClientIo>(
        &self,
        client: &mut Client<'_, Io>,
        entry: &mut Entry<Io::Id>,
    ) -> Result<Option<Micros>, Io::Halt> {
        entry.submits += 1;
        if self.saves_key {
            client.save(entry)?;
        }
        let timeout = self.action.recovery.timeout;
        let answer = client.submit(&self.action.submit, Some(&entry.request_id), timeout).await?;
        Ok(answer.retry_after())
    }

    /// Asks for the request's status until the result is known or no check is left.
    async fn reconcile<Io: ClientIo>(
        &self,
        client: &mut Client<'_, Io>,
        entry: &Entry<Io::Id>,
    ) -> Result<Reconciled<Io::Id>, Io::Halt> {
        let recovery = &self.action.recovery;
        let end = |reason, now| Ok(Reconciled::Ended(Ending::unproven(reason, now)));
        let mut is_pending = false;
        for checks_made in 0..recovery.max_checks {
            if checks_made > 0 {
                if client.asked_delay() > LONGEST_ASKED_DELAY {
                    let reason = if is_pending { Reason::StillPending } else { Reason::AskedToComeBack };
                    return end(reason, client.now());
                }
                client.wait(recovery.check_delay.max(client.asked_delay()), Before::Check).await;
            }
            if let Some(reason) = entry.out_of_time(client.now(), recovery.retention) {
                return end(reason, client.now());
            }
            let progress = client.status(&self.action, &entry.request_id).await?;
            is_pending = matches!(progress, Some(Progress::Pending));
            match progress {
                Some(Progress::Succeeded(ticket)) if self.reads_back => {
                    if let Some(proof) = client.read_back(&self.action, ticket, &entry.request_id).await? {
                        return Ok(Reconciled::Ended(Ending::proven(proof, client.now())));
                    }
                }
                Some(Progress::Succeeded(_)) => return end(Reason::TrustedStatus, client.now()),
                Some(Progress::Failed) => return end(Reason::StatusFailed, client.now()),
                // The service says that it has never seen the key.
                Some(Progress::Unknown) if entry.submits < self.max_submits => {
                    return Ok(Reconciled::SubmitAgain);
                }
                Some(Progress::Unknown | Progress::Pending) | None => {}
            }
        }
        end(if is_pending { Reason::StillPending } else { Reason::NeverConfirmed }, client.now())
    }
}
