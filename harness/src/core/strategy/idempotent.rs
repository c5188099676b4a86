//! Idempotent retry: make one key, and send it with every attempt.
//!
//! The service knows the key the second time, and repeats its first reply instead of writing.
//!
//! ```text
//! submit with key 1  ->  writes T-0001, and the reply is lost
//! submit with key 1  ->  replays T-0001
//! ```
//!
//! The key lives only in memory. A client that crashes makes a new one when it starts again, and
//! then writes twice after all. It also takes every success reply on trust.
//!
//! The loop that makes the attempts is [`super::retry::run`].

use super::{Algorithm, KeyScope, Policy, Strategy};

pub(super) fn strategy() -> Strategy {
    Strategy::new(
        "idempotent",
        "Idempotent retry",
        "one key for all attempts, held in memory",
        Algorithm::Retry(Policy::new(KeyScope::PerCall)),
    )
}
