//! All that makes one run differ from the clean run.

use retrylab_mock_service::{Fault, Rule};

use crate::check::job::Aim;

#[derive(Clone)]
pub struct Setup {
    pub rules: Vec<Rule>,
    pub aim: Aim,
    pub starts: Starts,
    /// The fault lasts until the client gives up, and a client that does not is stopped.
    pub keeps_failing: bool,
    /// A write that the fault brings about will get faults of its own, in further runs.
    pub is_followed_up: bool,
    /// If this is one of those further runs.
    pub second_fault: Option<SecondFault>,
}

/// How the command is started, apart from its restarts after a crash.
#[derive(Clone, Copy, PartialEq)]
pub enum Starts {
    Once,
    OneAfterTheOther,
    /// The second copy starts while the first waits on the call that the run is aimed at.
    TwoAtOnce,
}

/// A fault for a write that only the run's first fault brings about, such as a refund.
#[derive(Clone)]
pub struct SecondFault {
    /// The scenario that it comes from.
    pub scenario: String,
    pub fault: Fault,
    /// The first call to this operation gets it.
    pub operation: String,
    /// What the run with only the first fault wrote, and so what this one may write.
    pub expected: ExtraWrites,
}

/// The writes of one run that the clean run does not make.
#[derive(Clone, Debug, Default)]
pub struct ExtraWrites {
    /// Each operation with its effects, in the order of their first calls.
    pub effects: Vec<(String, u64)>,
    /// How many of the run's other calls failed, each of which they may be an answer to.
    pub failures: u64,
}

impl ExtraWrites {
    pub fn effects_of(&self, operation: &str) -> u64 {
        self.effects.iter().find(|(known, _)| known == operation).map_or(0, |(_, effects)| *effects)
    }
}

impl Setup {
    /// The command is started once, and the faults go to the calls with their numbers.
    pub fn as_numbered(rules: Vec<Rule>) -> Self {
        Self {
            rules,
            aim: Aim::AsNumbered,
            starts: Starts::Once,
            keeps_failing: false,
            is_followed_up: false,
            second_fault: None,
        }
    }

    pub fn is_clean(&self) -> bool {
        self.rules.is_empty() && self.starts == Starts::Once
    }
}
