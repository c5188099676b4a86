//! The six further built-in strategies. Five put a piece of common advice to the test, and the last
//! is our own answer to the request that `agentic` leaves unwritten.

use super::{Agentic, Algorithm, Approval, KeyScope, Policy, SideEffects, Strategy};
use crate::model::profile::Action;

pub(super) fn no_key() -> Strategy {
    Strategy {
        name: "no-key".to_owned(),
        label: "No key".to_owned(),
        summary: "retries without an idempotency key".to_owned(),
        file: None,
        algorithm: Algorithm::Retry(Policy::new(KeyScope::None)),
    }
}

/// The attempt number makes each retry look like a new request, so this is as bad as `blind`.
pub(super) fn numbered_key() -> Strategy {
    Strategy {
        name: "numbered-key".to_owned(),
        label: "Numbered key".to_owned(),
        summary: "a key from the order and the attempt number".to_owned(),
        file: None,
        algorithm: Algorithm::Retry(Policy::new(KeyScope::Numbered)),
    }
}

pub(super) fn intent_key() -> Strategy {
    Strategy {
        name: "intent-key".to_owned(),
        label: "Intent key".to_owned(),
        summary: "a key from the order, so the same after a crash".to_owned(),
        file: None,
        algorithm: Algorithm::Retry(Policy::new(KeyScope::Intent)),
    }
}

pub(super) fn guardrail(approval: Approval) -> Strategy {
    Strategy {
        name: "guardrail".to_owned(),
        label: "Guardrail".to_owned(),
        summary: "no retry of a non-idempotent tool without approval".to_owned(),
        file: None,
        algorithm: Algorithm::Retry(Policy {
            side_effects: Some(SideEffects::NonIdempotentMutating),
            approval,
            ..Policy::new(KeyScope::None)
        }),
    }
}

pub(super) fn breaker(approval: Approval) -> Strategy {
    Strategy {
        name: "breaker".to_owned(),
        label: "Circuit breaker".to_owned(),
        summary: "an intent key, and a pause after 2 failures in a row".to_owned(),
        file: None,
        algorithm: Algorithm::Retry(Policy { breaker: Some(2), approval, ..Policy::new(KeyScope::Intent) }),
    }
}

pub(super) fn verified_retry(action: &Action) -> Strategy {
    Strategy {
        name: "verified-retry".to_owned(),
        label: "Verified retry".to_owned(),
        summary: "agentic, but submits again if there is no record".to_owned(),
        file: None,
        algorithm: Algorithm::Agentic(Box::new(Agentic { action: action.clone(), max_submits: 3 })),
    }
}
