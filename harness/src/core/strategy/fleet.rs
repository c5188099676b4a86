//! What all the actions of one client program share: a budget for retries, and a circuit breaker.
//!
//! A retry loop sees only its own action, so it cannot tell one lost reply from a service that is down.

use std::cell::Cell;

use retrylab_mock_service::Micros;

use crate::core::model::trace::Answer;

/// Tokens are counted in millionths, so that ten shares of 0.1 make exactly one.
const TOKEN: u64 = 1_000_000;
const FULL_BUCKET: u64 = 10 * TOKEN;

/// The default has no budget and no breaker.
#[derive(Default)]
pub struct Fleet {
    pub budget: Option<RetryBudget>,
    pub breaker: Option<SharedBreaker>,
}

impl Fleet {
    /// Takes a token, if there is a budget. Returns false if none is left.
    pub fn may_retry(&self) -> bool {
        self.budget.as_ref().is_none_or(RetryBudget::take_token)
    }
}

/// A bucket of tokens that new actions fill and retries empty.
pub struct RetryBudget {
    per_action: u64,
    left: Cell<u64>,
}

impl RetryBudget {
    pub fn new(share: f64) -> Self {
        Self { per_action: (share * TOKEN as f64).round() as u64, left: FULL_BUCKET.into() }
    }

    pub fn add_action(&self) {
        self.left.set(FULL_BUCKET.min(self.left.get() + self.per_action));
    }

    fn take_token(&self) -> bool {
        let Some(left) = self.left.get().checked_sub(TOKEN) else { return false };
        self.left.set(left);
        true
    }
}

/// After `limit` failures in a row it opens, and then lets one call through in each `pause`.
pub struct SharedBreaker {
    limit: u32,
    pause: Micros,
    failures: Cell<u32>,
    open_until: Cell<Option<Micros>>,
}

/// How a call got past the breaker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Passage {
    Free,
    /// The breaker is open, and closes if this call gets a good answer.
    Trial,
}

impl SharedBreaker {
    pub fn new(limit: u32, pause: Micros) -> Self {
        Self { limit, pause, failures: 0.into(), open_until: None.into() }
    }

    /// `None` if the call is blocked.
    pub(super) fn passage(&self, now: Micros) -> Option<Passage> {
        match self.open_until.get() {
            None => Some(Passage::Free),
            Some(until) if now < until => None,
            Some(_) => {
                self.open_until.set(Some(now + self.pause));
                Some(Passage::Trial)
            }
        }
    }

    pub(super) fn record(&self, passage: Passage, answer: Answer, now: Micros) {
        // A call that was sent before the breaker opened says nothing about the service now.
        if passage == Passage::Free && self.open_until.get().is_some() {
            return;
        }
        match answer {
            // "Still running" comes from a healthy service and from a stalled one alike.
            Answer::Status { code: 409, .. } => {}
            Answer::Nothing(_) | Answer::Status { code: 429 | 500.., .. } => {
                self.failures.set(self.failures.get().saturating_add(1));
                if self.failures.get() >= self.limit {
                    self.open_until.set(Some(now + self.pause));
                }
            }
            Answer::Status { .. } => {
                self.failures.set(0);
                self.open_until.set(None);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bucket_holds_ten_tokens_and_ten_tenths_make_one() {
        let budget = RetryBudget::new(0.1);
        let retries_after = |actions| {
            (0..actions).for_each(|_| budget.add_action());
            (0..).take_while(|_| budget.take_token()).count()
        };
        assert_eq!([50, 9, 1, 1_000].map(retries_after), [10, 0, 1, 10]);
    }

    #[test]
    fn only_a_trial_call_closes_the_breaker() {
        let breaker = SharedBreaker::new(2, 10);
        for code in [503, 201, 503, 409] {
            breaker.record(Passage::Free, Answer::status(code), 0);
            assert_eq!(breaker.passage(0), Some(Passage::Free));
        }
        breaker.record(Passage::Free, Answer::status(503), 0);
        breaker.record(Passage::Free, Answer::status(201), 1);
        assert_eq!([9, 10, 11].map(|now| breaker.passage(now)), [None, Some(Passage::Trial), None]);
        breaker.record(Passage::Trial, Answer::status(201), 12);
        assert_eq!(breaker.passage(12), Some(Passage::Free));
    }
}
