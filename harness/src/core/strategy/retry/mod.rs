//! The loop of every retrying strategy. A [`Policy`] makes it `blind`, `idempotent` or a user's own.
//!
//! It believes any 2xx reply, never goes beyond the policy's attempts, and waits at least as long as a
//! `Retry-After` asks. `blind` and `idempotent` differ in one setting:
//!
//! ```text
//! Policy::new(KeyScope::PerAttempt)   a new key for each attempt
//! Policy::new(KeyScope::PerCall)      one key for all attempts
//! ```

mod backoff;
mod policy;

pub(super) use backoff::Backoff;
pub use backoff::Jitter;
pub(super) use policy::OutOfAttempts;
pub use policy::{Policy, SideEffects};

use super::{Client, ClientIo, Entry, KeyScope};
use crate::core::model::outcome::Reason;
use crate::core::model::profile::Route;
use crate::core::model::trace::{Answer, Before};

static TICKETS: Route = Route::fixed("/tickets");

/// Submits until an answer ends it. `name` is for the person who is asked to approve a retry.
pub(super) async fn run<Io: ClientIo>(
    name: &str,
    policy: &Policy,
    client: &mut Client<'_, Io>,
) -> Result<Reason, Io::Halt> {
    // Only a strategy file with `save_key` ever has a ledger.
    let mut ledger = client.recall();
    let mut key = ledger.as_ref().map(|entry| entry.request_id.clone());
    let mut backoff = policy.backoff.base;
    // With one layer, an attempt's number is the number of submits.
    let (mut attempt, mut submits) = (0, 0);
    loop {
        attempt += 1;
        submits += 1;
        if policy.key != KeyScope::None {
            key = Some(client.key(policy.key, attempt, key));
        }
        if policy.saves_key
            && let Some(key) = &key
        {
            let entry = ledger.get_or_insert_with(|| Entry::new(key.clone(), client.now()));
            if let Some(reason) = entry.out_of_time(client.now(), policy.retention) {
                return Ok(reason);
            }
            entry.request_id = key.clone();
            client.save(entry)?;
        }

        let answer = client.submit(&TICKETS, key.as_ref(), policy.timeout).await?;
        match answer {
            Answer::Status { code: 200..=299, .. } => return Ok(Reason::TrustedReply),
            Answer::Status { .. } if !policy.retries(answer) => return Ok(Reason::FinalError),
            Answer::Nothing(_) if !policy.retries(answer) => return Ok(Reason::UnansweredAndNotRetried),
            _ => {}
        }
        let Some((layer, failures)) = policy.next_retry(submits) else {
            return Ok(policy.out_of_attempts.reason(answer));
        };
        if let Some(pause) = policy.pause_after(submits)
            && !client.ask(policy.approval, name, pause)
        {
            return Ok(Reason::NotApproved);
        }
        if !client.may_retry() {
            return Ok(Reason::OutOfBudget);
        }

        backoff = policy.backoff.after(failures, backoff, client.random());
        let before = if layer == 1 { Before::Attempt } else { Before::Layer(layer) };
        client.wait(backoff.max(answer.retry_after().unwrap_or(0)), before).await;
        if layer > 1 {
            // The innermost loop is called anew, and knows only what is in the ledger.
            (attempt, backoff) = (0, policy.backoff.base);
            key = ledger.as_ref().map(|entry| entry.request_id.clone());
        }
        if policy.searches {
            match client.search(policy.timeout).await? {
                Some(true) => return Ok(Reason::FoundBySearch),
                Some(false) => {}
                None => return Ok(Reason::SearchFailed),
            }
        }
    }
}
