//! How long a retrying strategy waits between its attempts.

use retrylab_mock_service::{MILLISECOND, Micros};

use crate::core::input::{duration, words};

words! {
    /// The jitters are those of the AWS Architecture Blog's "Exponential Backoff And Jitter".
    Jitter "jitter" {
        None = "none",
        Full = "full",
        Equal = "equal",
        Decorrelated = "decorrelated",
    }
}

/// A wait that starts at `base`, and doubles with each failure up to `cap`.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub base: Micros,
    pub cap: Micros,
    pub jitter: Jitter,
}

impl Backoff {
    pub const DOUBLING: Self = Self { base: 500 * MILLISECOND, cap: duration::LONGEST, jitter: Jitter::None };

    fn without_jitter(&self, failures: u16) -> Micros {
        self.base.saturating_mul(2_u64.saturating_pow(u32::from(failures) - 1)).min(self.cap)
    }

    /// The wait after this many failures, given the wait before and a number from 0 to 1.
    pub fn after(&self, failures: u16, previous: Micros, random: f64) -> Micros {
        let doubled = self.without_jitter(failures);
        let between = |low: Micros, high: Micros| {
            let extra = (high.saturating_sub(low) as f64 * random) as Micros;
            // Whole milliseconds are easier to read in a trace.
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
    pub fn longest(&self, attempts: u16) -> Micros {
        let mut wait = self.base.min(self.cap);
        for failures in 1..attempts {
            wait = self.after(failures, wait, 1.0);
        }
        wait
    }
}

#[cfg(test)]
mod tests {
    use retrylab_mock_service::SECOND;

    use super::*;
    use crate::core::strategy::Policy;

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
