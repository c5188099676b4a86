//! What `check-client` finds out about a user's command, and what makes the check fail.

use std::collections::BTreeSet;
use std::sync::Arc;

use retrylab_mock_service::{CallId, Rule};
use serde_json::Value;

use super::count::WriteCount;
use super::diagnose::Diagnosis;
use super::not_tested::NotTested;
use super::outline::Outline;
use super::plan::PlannedRun;
use super::remarks::{JobRemark, Remark};
use super::setup::ExtraWrites;
use crate::check::job::trust::Trust;
use crate::check::job::{CallFlag, CleanRun};
use crate::core::model::harm::Harm;
use crate::core::model::outcome::Verdict;
use crate::core::model::trace::Run;
use crate::core::study::Conclusion;
use crate::core::study::explore::{Bounds, Counterexample, Menu, Searched};
use crate::core::study::scenario::{COMMAND, Miss};
use crate::core::study::snapshot::Accepted;

/// One run of the command against a fresh service, as it was judged.
#[derive(Clone, Debug)]
pub struct Trial {
    pub run: Run,
    pub calls: Vec<CallId>,
    pub outline: Outline,
    pub writes: Vec<WriteCount>,
    pub extra_writes: ExtraWrites,
    pub not_tested: Option<NotTested>,
    /// Why its verdict is not `ok`.
    pub diagnosis: Option<Diagnosis>,
    pub remarks: Vec<Remark>,
    /// What is taken on trust about its calls, each with its operation.
    pub trusted: BTreeSet<(Trust, String)>,
    /// As the command printed it.
    pub receipt: Option<Value>,
    pub stderr: String,
}

/// What the runs without faults came to.
pub struct Control {
    pub clean: Arc<CleanRun>,
    pub trial: Trial,
    pub remarks: Vec<JobRemark>,
    /// Both made the same kinds of call in the same order.
    pub has_same_calls_twice: bool,
    /// A reply file has `{written}`.
    pub lists_what_is_written: bool,
    /// Those of `--model-calls` for which no write was made.
    pub tools_without_a_write: Vec<String>,
    /// Those that no call has matched, in these runs or any other. It is filled in after the last run.
    pub unmatched_flags: Vec<CallFlag>,
}

impl Control {
    /// Whether other runs can be held against it.
    pub fn is_usable(&self) -> bool {
        self.trial.not_tested.is_none() && self.trial.run.tally.verdict() == Verdict::Ok
    }

    fn has_warnings(&self) -> bool {
        !self.remarks.is_empty() || !self.unmatched_flags.is_empty()
    }
}

pub struct ScenarioTrial {
    pub planned: PlannedRun,
    pub trial: Trial,
}

impl ScenarioTrial {
    /// Where the result differs from the scenario's `[expect.command]`.
    pub fn misses(&self) -> Vec<Miss> {
        self.planned.scenario.misses(COMMAND, true, &self.trial.run).unwrap_or_default()
    }
}

/// Why a trial does not pass.
pub enum Objection<'a> {
    NotTested(&'a NotTested),
    /// It did one of the harms in `--fail-on`.
    Harmful,
    /// It did, and `accept` lets that through.
    Accepted,
    MissedExpectation,
}

/// The result of running the command through scenarios.
pub struct ClientChecked {
    pub control: Control,
    pub trials: Vec<ScenarioTrial>,
    /// If the job is too long to try every call: the numbers of those that were tried, and how many there are to try.
    pub sample: Option<(Vec<usize>, usize)>,
    /// The restarts that came along with the default scenarios. They get no row, and only warn.
    pub warning_trials: Vec<ScenarioTrial>,
    pub fail_on: Vec<Harm>,
    /// The entries of `accept`, for a check from `retrylab.toml`.
    pub accepted: Vec<Accepted>,
    /// The run without faults did not work, so nothing else was tried.
    pub stopped: bool,
    /// A warning fails the check.
    pub strict: bool,
}

impl ClientChecked {
    pub fn new(
        control: Control,
        trials: Vec<ScenarioTrial>,
        sample: Option<(Vec<usize>, usize)>,
        fail_on: Vec<Harm>,
    ) -> Self {
        let (warning_trials, trials) = trials.into_iter().partition(|tried| tried.planned.only_warns);
        Self {
            stopped: !control.is_usable(),
            control,
            trials,
            warning_trials,
            sample,
            fail_on,
            accepted: Vec::new(),
            strict: false,
        }
    }

    pub fn objection<'t>(&self, tried: &'t ScenarioTrial) -> Option<Objection<'t>> {
        let harms = self.harms(tried);
        if let Some(why) = &tried.trial.not_tested {
            Some(Objection::NotTested(why))
        } else if harms.iter().any(|harm| !self.is_accepted(tried, *harm)) {
            Some(Objection::Harmful)
        } else if !tried.misses().is_empty() {
            Some(Objection::MissedExpectation)
        } else if !harms.is_empty() {
            Some(Objection::Accepted)
        } else {
            None
        }
    }

    /// What it did of all that `--fail-on` rules out.
    pub fn harms(&self, tried: &ScenarioTrial) -> Vec<Harm> {
        // No client can finish its work while a call keeps failing, so there it only has to do no harm.
        let counts = |harm: &Harm| !tried.planned.keeps_failing() || Harm::USUAL.contains(harm);
        self.fail_on
            .iter()
            .copied()
            .filter(counts)
            .filter(|harm| harm.is_done_by(&tried.trial.run.tally))
            .collect()
    }

    pub fn is_accepted(&self, tried: &ScenarioTrial, harm: Harm) -> bool {
        self.accepted
            .iter()
            .any(|entry| entry.allows(&tried.planned.lasting_name(&self.control.clean), COMMAND, harm.name()))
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

    pub fn fails_on_a_warning(&self) -> bool {
        let restart_warns =
            |tried| matches!(self.objection(tried), Some(Objection::Harmful | Objection::NotTested(_)));
        self.strict
            && (self.control.has_warnings()
                || self.trials.iter().flat_map(|tried| &tried.trial.remarks).any(Remark::is_warning)
                || self.warning_trials.iter().any(restart_warns))
    }

    pub fn conclusion(&self) -> Conclusion {
        Conclusion::of(
            !self.failed().is_empty() || self.fails_on_a_warning(),
            self.stopped || !self.untested().is_empty(),
        )
    }
}

/// The result of `check-client --explore`.
pub struct ClientExplored {
    pub control: Control,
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
    /// What is taken on trust about the calls of any run.
    pub trusted: BTreeSet<(Trust, String)>,
    /// The first remark of each kind on any run.
    pub remarks: Vec<Remark>,
    /// A warning fails the check.
    pub strict: bool,
}

impl ClientExplored {
    /// The first counterexample for a harm in `fail_on`.
    pub fn failure(&self) -> Option<&Counterexample> {
        self.counterexamples.iter().map(|(found, _)| found).find(|found| self.fail_on.contains(&found.harm))
    }

    pub fn fails_on_a_warning(&self) -> bool {
        self.strict && (self.control.has_warnings() || self.remarks.iter().any(Remark::is_warning))
    }

    pub fn conclusion(&self) -> Conclusion {
        Conclusion::of(self.failure().is_some() || self.fails_on_a_warning(), !self.searched.complete)
    }
}
