//! Blind retry: if no answer comes, send the request again as if it were a new one.
//!
//! It does send an idempotency key, but it makes a new one for each attempt. The service cannot
//! tell a retry from a second request, so every reply that is lost costs a duplicate ticket.
//!
//! ```text
//! submit with key 1  ->  writes T-0001, and the reply is lost
//! submit with key 2  ->  writes T-0002
//! ```
//!
//! The loop that makes the attempts is [`super::retry::run`].

use super::{Algorithm, KeyScope, Policy, Strategy};

pub(super) fn strategy() -> Strategy {
    Strategy::new(
        "blind",
        "Blind retry",
        "a new key for each attempt",
        Algorithm::Retry(Policy::new(KeyScope::PerAttempt)),
    )
}
