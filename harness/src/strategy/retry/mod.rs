//! The loop of every retrying strategy. A [`Policy`] makes it `blind`, `idempotent` or a user's own.

mod backoff;
mod file;
mod policy;

pub(super) use backoff::Backoff;
pub(super) use file::read_file;
pub use policy::{Approval, KeyScope, Policy, SideEffects};

use super::{Client, KeySource};
use crate::model::outcome::Reason;
use crate::model::profile::Route;
use crate::model::trace::{Answer, Before, Step};

static TICKETS: Route = Route::fixed("/tickets");

/// Submits until an answer ends it. `name` is for the person who is asked to approve a retry.
pub(super) async fn run<C: Client>(name: &str, policy: &Policy, client: &mut C) -> Result<Reason, C::Halt> {
    let mut key = None;
    let mut backoff = policy.backoff.base;
    let mut attempt = 0;
    loop {
        attempt += 1;
        key = match policy.key {
            KeyScope::None => None,
            KeyScope::PerAttempt => Some(client.key(KeySource::Fresh)),
            KeyScope::PerCall if attempt == 1 => Some(client.key(KeySource::Fresh)),
            KeyScope::PerCall => key,
            KeyScope::Numbered => Some(client.key(KeySource::Numbered(attempt))),
            KeyScope::Intent => Some(client.key(KeySource::Intent)),
        };
        let answer = client.submit(&TICKETS, key.as_ref(), policy.timeout).await?;
        client.note(|| Step::Got(answer));

        let out_of_attempts = attempt == policy.attempts;
        match answer {
            Answer::Status { code: 200..=299, .. } => return Ok(Reason::TrustedReply),
            Answer::Status { .. } if !policy.retries(answer) => return Ok(Reason::FinalError),
            Answer::Status { .. } if out_of_attempts => return Ok(Reason::LastAttemptFailed),
            Answer::Nothing(_) if !policy.retries(answer) => return Ok(Reason::UnansweredAndNotRetried),
            Answer::Nothing(_) if out_of_attempts => return Ok(Reason::LastAttemptUnanswered),
            _ => {}
        }
        if let Some(pause) = policy.pause_after(attempt) {
            let approved = policy.approval.decide(name, pause);
            client.note(|| Step::Paused { pause, approved });
            if !approved {
                return Ok(Reason::NotApproved);
            }
        }

        backoff = policy.backoff.after(attempt, backoff, client.random());
        let wait = backoff.max(answer.retry_after().unwrap_or(0));
        client.note(|| Step::Waited(wait, Before::Attempt));
        client.sleep(wait).await;
    }
}
