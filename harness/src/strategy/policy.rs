//! The choices that tell one retrying strategy from another.

use std::ops::RangeInclusive;

use retrylab_mock_service::{MILLISECOND, Micros, SECOND};

use crate::input::{duration, words};
use crate::model::trace::{Answer, Pause};

words! {
    /// Which submits share an idempotency key.
    KeyScope "key scope" {
        None = "none",
        PerAttempt = "per-attempt",
        Numbered = "numbered",
        PerCall = "per-call",
        Intent = "intent",
    }
}

words! {
    Jitter "jitter" {
        None = "none",
        Full = "full",
        Equal = "equal",
        Decorrelated = "decorrelated",
    }
}

words! {
    /// What a tool declares that a call to it does.
    SideEffects "side-effect class" {
        None = "none",
        ReadOnly = "read-only",
        IdempotentMutating = "idempotent-mutating",
        NonIdempotentMutating = "non-idempotent-mutating",
    }
}

#[derive(Clone, Debug)]
pub struct Policy {
    pub key: KeyScope,
    pub attempts: u16,
    pub timeout: Micros,
    pub backoff: Backoff,
    pub retry_unanswered: bool,
    pub retry_statuses: Vec<RangeInclusive<u16>>,
    /// Failures in a row before a person has to approve.
    pub breaker: Option<u16>,
    /// The tool's class, if the guardrail is on.
    pub side_effects: Option<SideEffects>,
    pub approval: Approval,
}

impl Policy {
    pub const MAX_ATTEMPTS: u16 = 100;

    pub fn new(key: KeyScope) -> Self {
        Self {
            key,
            attempts: 3,
            timeout: SECOND,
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

    /// What stands between this many failures and another attempt. An approval resets the breaker.
    pub(super) fn pause_after(&self, failures: u16) -> Option<Pause> {
        if self.side_effects == Some(SideEffects::NonIdempotentMutating) {
            return Some(Pause::Guardrail);
        }
        self.breaker.filter(|limit| failures.is_multiple_of(*limit)).map(Pause::Breaker)
    }
}

/// The person who is asked when a guardrail or a breaker stops a retry.
#[derive(Clone, Copy, Debug)]
pub enum Approval {
    Withheld,
    Given,
    /// Given the strategy's name.
    Ask(fn(&str, Pause) -> bool),
}

impl Approval {
    pub(super) fn decide(self, strategy: &str, pause: Pause) -> bool {
        match self {
            Self::Withheld => false,
            Self::Given => true,
            Self::Ask(ask) => ask(strategy, pause),
        }
    }
}

/// The wait between attempts. The jitters are those of the AWS Architecture Blog's
/// "Exponential Backoff And Jitter".
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub base: Micros,
    pub cap: Micros,
    pub jitter: Jitter,
}

impl Backoff {
    pub const DOUBLING: Self = Self { base: 500 * MILLISECOND, cap: duration::LONGEST, jitter: Jitter::None };

    /// The wait after this many failures, given the wait before and a number from 0 to 1.
    pub(super) fn after(&self, failures: u16, previous: Micros, random: f64) -> Micros {
        let doubled = self.base.saturating_mul(2_u64.saturating_pow(u32::from(failures) - 1)).min(self.cap);
        let between = |low: Micros, high: Micros| {
            let extra = (high.saturating_sub(low) as f64 * random) as Micros;
            low + extra / MILLISECOND * MILLISECOND
        };
        match self.jitter {
            Jitter::None => doubled,
            Jitter::Full => between(0, doubled),
            Jitter::Equal => between(doubled / 2, doubled),
            Jitter::Decorrelated => between(self.base, previous.saturating_mul(3)).min(self.cap),
        }
    }

    /// The longest wait that `attempts` attempts can bring.
    pub(super) fn longest(&self, attempts: u16) -> Micros {
        (1..attempts).fold(self.base.min(self.cap), |previous, failures| self.after(failures, previous, 1.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_jitter_spans_its_published_range() {
        let range = |jitter, previous| {
            let backoff = Backoff { base: SECOND, cap: 10 * SECOND, jitter };
            [0.0, 1.0].map(|random| backoff.after(3, previous * SECOND, random) / SECOND)
        };
        assert_eq!(range(Jitter::None, 2), [4, 4]);
        assert_eq!(range(Jitter::Full, 2), [0, 4]);
        assert_eq!(range(Jitter::Equal, 2), [2, 4]);
        assert_eq!(range(Jitter::Decorrelated, 2), [1, 6]);
        assert_eq!(range(Jitter::Decorrelated, 5), [1, 10]);
    }

    #[test]
    fn doubling_stops_at_the_cap_without_overflow() {
        assert_eq!(Backoff::DOUBLING.after(Policy::MAX_ATTEMPTS, 0, 0.5), duration::LONGEST);
    }
}
