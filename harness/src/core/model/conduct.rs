//! What a scenario has the client do, apart from its strategy: start more than once, or reword its request.

use retrylab_mock_service::{MILLISECOND, Micros};

use super::outcome::{Ending, Outcome};
use super::profile::DEMO_SUBJECT;
use crate::core::input::duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conduct {
    /// How many copies of the client start the same action. They share a ledger, and no memory.
    pub copies: u8,
    /// The time from the start of one copy to that of the next.
    pub apart: Micros,
    /// Every submit after the first asks for the same thing in other words.
    pub rewords: bool,
}

impl Default for Conduct {
    fn default() -> Self {
        Self { copies: 1, apart: 100 * MILLISECOND, rewords: false }
    }
}

impl Conduct {
    pub const MAX_COPIES: u8 = 5;

    /// Each way in which it is not the usual one, in a few words.
    pub fn peculiarities(&self) -> Vec<String> {
        let mut found = Vec::new();
        if self.copies > 1 {
            found.push(format!("{} copies {} apart", self.copies, duration::show(self.apart)));
        }
        if self.rewords {
            found.push("reworded retries".to_owned());
        }
        found
    }

    pub fn is_usual(&self) -> bool {
        self.copies == 1 && !self.rewords
    }
}

/// The two ways in which the demo client words its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phrasing {
    First,
    Reworded,
}

impl Phrasing {
    pub fn subject(self) -> &'static str {
        match self {
            Self::First => DEMO_SUBJECT,
            Self::Reworded => "The printer is burning",
        }
    }
}

/// The claim that a run of several copies is judged by, so that one copy's success hides nothing. A
/// false claim goes first, then any other that is no success, and of equals the later copy's.
pub fn worst_ending<Id>(endings: impl IntoIterator<Item = Ending<Id>>, tickets: u64) -> Option<Ending<Id>> {
    endings.into_iter().max_by_key(|ending| harm_of(ending.outcome(), tickets))
}

/// The same, where only the outcomes are known.
pub fn worst_outcome(outcomes: impl IntoIterator<Item = Outcome>, tickets: u64) -> Option<Outcome> {
    outcomes.into_iter().max_by_key(|outcome| harm_of(*outcome, tickets))
}

fn harm_of(outcome: Outcome, tickets: u64) -> (bool, bool) {
    let is_false = if tickets == 0 { outcome.is_success() } else { outcome == Outcome::Failed };
    (is_false, !outcome.is_success())
}
