//! The client of the Agentic Action Profile: save, submit, ask, read back, and only then believe.

use retrylab_mock_service::{Micros, Progress};

use super::policy::Backoff;
use super::{Client, Entry, KeySource};
use crate::model::outcome::{Ending, Outcome, Proof, Reason};
use crate::model::profile::{Action, Mismatch};
use crate::model::trace::{Before, Step};

#[derive(Clone, Debug)]
pub struct Agentic {
    pub action: Action,
    /// The profile allows 1. More makes this `verified-retry`.
    pub max_submits: u16,
}

/// What one check found out.
enum Check<Id> {
    Proven(Proof<Id>),
    Failed,
    Pending,
    NoRecord,
    Nothing,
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
        if let Some(ending) = entry.ending.take().filter(|ending| ending.outcome() == Outcome::Verified) {
            return Ok(ending);
        }

        let ending = loop {
            if let Some(ending) = self.reconcile(client, &entry).await? {
                break ending;
            }
            let wait = Backoff::DOUBLING.after(entry.submits, 0, 0.0).max(retry_after.unwrap_or(0));
            client.note(|| Step::Waited(wait, Before::Resubmit));
            client.sleep(wait).await;
            if let Some(ending) = self.out_of_time(client.now(), &entry) {
                break ending;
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

    /// Makes the checks. `None` asks for another submit.
    async fn reconcile<C: Client>(
        &self,
        client: &mut C,
        entry: &Entry<C::Id>,
    ) -> Result<Option<Ending<C::Id>>, C::Halt> {
        let recovery = &self.action.recovery;
        let mut reason = Reason::NeverConfirmed;
        for number in 1..=recovery.max_checks {
            if number > 1 {
                client.note(|| Step::Waited(recovery.check_delay, Before::Check));
                client.sleep(recovery.check_delay).await;
            }
            if let Some(ending) = self.out_of_time(client.now(), entry) {
                return Ok(Some(ending));
            }
            reason = match self.check(client, &entry.request_id).await? {
                Check::Proven(proof) => {
                    return Ok(Some(Ending {
                        reason: Reason::EvidenceMatched,
                        at: client.now(),
                        proof: Some(proof),
                    }));
                }
                Check::Failed => return Ok(Some(Ending::unproven(Reason::StatusFailed, client.now()))),
                Check::NoRecord if entry.submits < self.max_submits => return Ok(None),
                Check::Pending => Reason::StillPending,
                Check::NoRecord | Check::Nothing => Reason::NeverConfirmed,
            };
        }
        Ok(Some(Ending::unproven(reason, client.now())))
    }

    async fn check<C: Client>(&self, client: &mut C, request_id: &C::Id) -> Result<Check<C::Id>, C::Halt> {
        let Action { status, verify, evidence, recovery, .. } = &self.action;
        let progress = match client.status(status, request_id, recovery.timeout).await? {
            Ok(status) if status.request_id == *request_id => status.progress,
            other => {
                client.note(|| other.map_or_else(Step::Got, |_| Step::GotForeignStatus));
                return Ok(Check::Nothing);
            }
        };
        client.note(|| Step::GotStatus(progress.clone().map(|id| id.to_string())));
        let resource_id = match progress {
            Progress::Succeeded(resource_id) => resource_id,
            Progress::Failed => return Ok(Check::Failed),
            Progress::Pending => return Ok(Check::Pending),
            Progress::Unknown => return Ok(Check::NoRecord),
        };
        let matched = match client.read(verify, &resource_id, recovery.timeout).await? {
            Ok(resource) => evidence.check(&resource, &resource_id, request_id),
            Err(answer) => {
                client.note(|| Step::Got(answer));
                return Ok(Check::Nothing);
            }
        };
        client.note(|| Step::GotResource(matched.as_ref().err().map(Mismatch::owned)));
        Ok(matched.map_or(Check::Nothing, |state| Check::Proven(Proof { resource_id, state })))
    }

    /// Outside the retention window the service's word about the key means nothing.
    fn out_of_time<Id>(&self, now: Micros, entry: &Entry<Id>) -> Option<Ending<Id>> {
        match now.checked_sub(entry.saved_at) {
            None => Some(Ending::unproven(Reason::ClockWentBack, now)),
            Some(age) if age >= self.action.recovery.retention => {
                Some(Ending::unproven(Reason::WindowClosed, now))
            }
            Some(_) => None,
        }
    }
}
