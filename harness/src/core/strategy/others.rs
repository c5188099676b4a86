//! The six further built-in strategies. Five put a piece of common advice to the test, and the last
//! is our own answer to the request that `agentic` leaves unwritten.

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
