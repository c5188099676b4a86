//! The eight further built-in strategies. Seven put a piece of common advice to the test, and
//! `verified-retry` is our own answer to the request that `agentic` leaves unwritten.

use super::{Agentic, Algorithm, Approval, KeyScope, Policy, SideEffects, Strategy};
use crate::core::model::profile::Action;

pub(super) fn no_key() -> Strategy {
    Strategy::new(
        "no-key",
        "No key",
        "retries without an idempotency key",
        Algorithm::Retry(Policy::new(KeyScope::None)),
    )
}

/// The attempt number makes each retry look like a new request, so this is as bad as `blind`.
pub(super) fn numbered_key() -> Strategy {
    Strategy::new(
        "numbered-key",
        "Numbered key",
        "a key from the order and the attempt number",
        Algorithm::Retry(Policy::new(KeyScope::Numbered)),
    )
}

pub(super) fn intent_key() -> Strategy {
    Strategy::new(
        "intent-key",
        "Intent key",
        "a key from the order, so the same after a crash",
        Algorithm::Retry(Policy::new(KeyScope::Intent)),
    )
}

pub(super) fn guardrail(approval: Approval) -> Strategy {
    Strategy::new(
        "guardrail",
        "Guardrail",
        "no retry of a non-idempotent tool without approval",
        Algorithm::Retry(Policy {
            side_effects: Some(SideEffects::NonIdempotentMutating),
            approval,
            ..Policy::new(KeyScope::None)
        }),
    )
}

/// It counts the failures of one action. The breaker that all actions share is in `fleet.rs`.
pub(super) fn breaker(approval: Approval) -> Strategy {
    Strategy::new(
        "breaker",
        "Circuit breaker",
        "an intent key, and a pause after 2 failures in a row",
        Algorithm::Retry(Policy { breaker: Some(2), approval, ..Policy::new(KeyScope::Intent) }),
    )
}

pub(super) fn verified_retry(action: &Action) -> Strategy {
    Strategy::new(
        "verified-retry",
        "Verified retry",
        "agentic, but submits again if there is no record",
        Algorithm::Agentic(Box::new(Agentic { max_submits: 3, ..Agentic::new(action.clone()) })),
    )
}

/// A search sees only what has been written, so it misses a write that is still on its way.
pub(super) fn search_first() -> Strategy {
    Strategy::new(
        "search-first",
        "Search first",
        "no key, but a search for its subject before each retry",
        Algorithm::Retry(Policy { searches: true, ..Policy::new(KeyScope::None) }),
    )
}

/// It needs no memory, as an intent key needs none. But other words for the same thing get another key.
pub(super) fn content_key() -> Strategy {
    Strategy::new(
        "content-key",
        "Content key",
        "a key that is a hash of the request",
        Algorithm::Retry(Policy::new(KeyScope::Content)),
    )
}
