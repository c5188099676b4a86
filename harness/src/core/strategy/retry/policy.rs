//! The choices that tell one retrying strategy from another.

use std::ops::RangeInclusive;

use retrylab_mock_service::{HOUR, Micros, SECOND};

use super::Backoff;
use crate::core::input::words;
use crate::core::model::outcome::Reason;
use crate::core::model::trace::{Answer, Pause};
use crate::core::strategy::{Approval, KeyScope};

words! {
    /// What a tool declares that a call to it does.
    SideEffects "side-effect class" {
        None = "none",
        ReadOnly = "read-only",
        IdempotentMutating = "idempotent-mutating",
        NonIdempotentMutating = "non-idempotent-mutating",
    }
}

words! {
    /// What a client claims when its last attempt has failed too.
    OutOfAttempts "claim" {
        /// A failure after an error reply, and unknown after no answer.
        LastReply = "last-reply",
        Unknown = "unknown",
        Failed = "failed",
    }
}

impl OutOfAttempts {
    pub(super) fn reason(self, last: Answer) -> Reason {
        match (self, last) {
            (Self::LastReply | Self::Failed, Answer::Status { .. }) => Reason::LastAttemptFailed,
            (Self::LastReply | Self::Unknown, Answer::Nothing(_)) => Reason::LastAttemptUnanswered,
            (Self::Unknown, Answer::Status { .. }) => Reason::ErrorsProveNothing,
            (Self::Failed, Answer::Nothing(_)) => Reason::SilenceTakenAsFailure,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Policy {
    pub key: KeyScope,
    /// Whether the key goes into the ledger before it is sent.
    pub saves_key: bool,
    /// How long a saved key is safe to send again.
    pub retention: Micros,
    pub out_of_attempts: OutOfAttempts,
    pub attempts: u16,
    pub timeout: Micros,
    pub backoff: Backoff,
    pub retry_unanswered: bool,
    pub retry_statuses: Vec<RangeInclusive<u16>>,
    /// After this many failures in a row, a person has to approve the next attempt.
    pub breaker: Option<u16>,
    /// The tool's class, if the guardrail is on.
    pub side_effects: Option<SideEffects>,
    pub approval: Approval,
}

impl Policy {
    pub const MAX_ATTEMPTS: u16 = 100;
    pub const USUAL_TIMEOUT: Micros = SECOND;

    /// The settings that all built-in retrying strategies share.
    pub fn new(key: KeyScope) -> Self {
        Self {
            key,
            saves_key: false,
            retention: 24 * HOUR,
            out_of_attempts: OutOfAttempts::LastReply,
            attempts: 3,
            timeout: Self::USUAL_TIMEOUT,
            backoff: Backoff::DOUBLING,
            retry_unanswered: true,
            retry_statuses: vec![408..=409, 429..=429, 500..=599],
            breaker: None,
            side_effects: None,
            approval: Approval::Withheld,
        }
    }

    pub(super) fn retries(&self, answer: Answer) -> bool {
        match answer {
            Answer::Status { code, .. } => self.retry_statuses.iter().any(|range| range.contains(&code)),
            Answer::Nothing(_) => self.retry_unanswered,
        }
    }

    /// Why the next attempt needs approval after this many failures, if it does. Each approval starts
    /// the breaker's count again.
    pub(super) fn pause_after(&self, failures: u16) -> Option<Pause> {
        if self.side_effects == Some(SideEffects::NonIdempotentMutating) {
            return Some(Pause::Guardrail);
        }
        match self.breaker {
            Some(limit) if failures.is_multiple_of(limit) => Some(Pause::Breaker(limit)),
            _ => None,
        }
    }
}
