//! Who decides whether a retry that was stopped may go ahead.

use crate::core::model::trace::Pause;

/// The person who is asked when a guardrail or a breaker stops a retry.
#[derive(Clone, Copy, Debug)]
pub enum Approval {
    Withheld,
    Given,
    /// The function gets the strategy's name, and returns whether the person approves.
    Ask(fn(&str, Pause) -> bool),
}

impl Approval {
    pub fn decide(self, strategy: &str, pause: Pause) -> bool {
        match self {
            Self::Withheld => false,
            Self::Given => true,
            Self::Ask(ask) => ask(strategy, pause),
        }
    }
}
