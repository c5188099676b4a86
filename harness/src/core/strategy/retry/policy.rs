//! The choices that tell one retrying strategy from another.

use std::ops::RangeInclusive;

use retrylab_mock_service::{HOUR, Micros, SECOND};

use super::Backoff;
use crate::core::error::{Error, Result};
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
    /// Those of each layer.
    pub attempts: u16,
    /// How many retry loops stand one inside the other, as those of an SDK, a tool and an agent do.
    pub layers: u8,
    /// Whether it looks for a ticket with its subject before each retry.
    pub searches: bool,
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
    pub const MAX_LAYERS: u8 = 5;
    /// The most attempts of all layers together.
    pub const MAX_SUBMITS: u16 = 1_000;
    pub const USUAL_TIMEOUT: Micros = SECOND;

    /// The settings that all built-in retrying strategies share.
    pub fn new(key: KeyScope) -> Self {
        Self {
            key,
            saves_key: false,
            retention: 24 * HOUR,
            out_of_attempts: OutOfAttempts::LastReply,
            attempts: 3,
            layers: 1,
            searches: false,
            timeout: Self::USUAL_TIMEOUT,
            backoff: Backoff::DOUBLING,
            retry_unanswered: true,
            retry_statuses: vec![408..=409, 429..=429, 500..=599],
            breaker: None,
            side_effects: None,
            approval: Approval::Withheld,
        }
    }

    /// Refuses layers whose attempts multiply to too many.
    pub fn check_size(&self) -> Result<()> {
        let (attempts, layers, most) = (self.attempts, self.layers, Self::MAX_SUBMITS);
        match u64::from(attempts).pow(layers.into()) {
            submits if submits <= most.into() => Ok(()),
            submits => Err(Error::new(format!(
                "{layers} layers of {attempts} attempts make {submits} submits, and the limit is {most}"
            ))
            .help("use fewer layers, or fewer attempts")),
        }
    }

    /// Whose turn it is after this many failed submits: the innermost layer that has an attempt left,
    /// with the number of its own failures. `None` if every layer has run out.
    pub(super) fn next_retry(&self, mut failures: u16) -> Option<(u8, u16)> {
        for layer in 1..=self.layers {
            if !failures.is_multiple_of(self.attempts) {
                return Some((layer, failures % self.attempts));
            }
            failures /= self.attempts;
        }
        None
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
