//! What `check-client` finds out about a user's command, and what makes the check fail.

use retrylab_mock_service::{CallId, Micros, Rule};
use serde::Serialize;
use serde_json::Value;

use super::Conclusion;
use super::explore::{Bounds, Counterexample, Menu, Searched};
use super::scenario::{COMMAND, Miss, Scenario};
use crate::model::harm::Harm;
use crate::model::trace::Run;

/// One run of the command against a fresh service.
#[derive(Clone, Debug)]
pub struct Trial {
    pub run: Run,
    pub calls: Vec<CallId>,
    pub not_tested: Option<NotTested>,
    pub mistake: Option<Mistake>,
    pub remarks: Vec<Remark>,
    /// As the command printed it.
    pub receipt: Option<Value>,
    pub stderr: String,
}

/// Why a run tested nothing. The control is the run without faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotTested {
    NoCall,
    TimedOut(Micros),
    NoSubmit,
    KeyUsedBefore,
    ControlFailed,
    ControlWroteNothing,
    ControlWroteMany,
    /// The faults would hit a call that is not the write.
    ControlSubmitsElsewhere,
    ControlRedirected,
}

/// What led to a bad verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mistake {
    NoKey,
    KeyChanged,
    KeyLostInCrash,
    KeyForgotten,
    KeyIgnored,
    BodyChanged,
    GaveUpOnConflict,
    GaveUpInDoubt,
    TrustedReply,
    IgnoredFailure,
}

/// Something worth telling that does not change the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remark {
    IgnoredRetryAfter(Micros),
    OutwaitedHold(Micros),
}

pub struct ScenarioTrial {
    pub scenario: Scenario,
    pub trial: Trial,
}

impl ScenarioTrial {
    /// Where the result differs from the scenario's `[expect.command]`.
    pub fn misses(&self) -> Vec<Miss> {
        self.scenario.misses(COMMAND, &self.trial.run.tally).unwrap_or_default()
    }
}

/// Why a trial does not pass.
pub enum Objection {
    NotTested(NotTested),
    /// It did one of the harms in `--fail-on`.
    Harmful,
    MissedExpectation,
}

/// The result of running the command through scenarios.
pub struct ClientChecked {
    pub trials: Vec<ScenarioTrial>,
    pub fail_on: Vec<Harm>,
    /// The run without faults did not work, so nothing else was tried.
    pub stopped: bool,
}

impl ClientChecked {
    pub fn objection(&self, tried: &ScenarioTrial) -> Option<Objection> {
        if let Some(why) = tried.trial.not_tested {
            Some(Objection::NotTested(why))
        } else if self.fail_on.iter().any(|harm| harm.is_done_by(&tried.trial.run.tally)) {
            Some(Objection::Harmful)
        } else if !tried.misses().is_empty() {
            Some(Objection::MissedExpectation)
        } else {
            None
        }
    }

    pub fn failed(&self) -> Vec<&ScenarioTrial> {
        let has_failed = |tried: &&ScenarioTrial| {
            matches!(self.objection(tried), Some(Objection::Harmful | Objection::MissedExpectation))
        };
        self.trials.iter().filter(has_failed).collect()
    }

    pub fn untested(&self) -> Vec<&ScenarioTrial> {
        self.trials.iter().filter(|tried| tried.trial.not_tested.is_some()).collect()
    }

    pub fn conclusion(&self) -> Conclusion {
        Conclusion::of(!self.failed().is_empty(), !self.untested().is_empty())
    }
}

/// The result of `check-client --explore`.
pub struct ClientExplored {
    pub menu: Menu,
    pub bounds: Bounds,
    pub fail_on: Vec<Harm>,
    pub searched: Searched,
    pub counterexamples: Vec<(Counterexample, Trial)>,
    /// The runs that tested nothing, which leave holes in the search.
    pub untested: Vec<(Vec<Rule>, Trial)>,
    /// The first schedule under which the command did not behave as it had before.
    pub not_repeatable: Option<Vec<Rule>>,
    /// None of the faults applies to a call that the command makes.
    pub met_no_fault: bool,
}

impl ClientExplored {
    /// The first counterexample for a harm in `fail_on`.
    pub fn failure(&self) -> Option<&Counterexample> {
        self.counterexamples.iter().map(|(found, _)| found).find(|found| self.fail_on.contains(&found.harm))
    }

    pub fn conclusion(&self) -> Conclusion {
        Conclusion::of(self.failure().is_some(), !self.searched.complete)
    }
}
