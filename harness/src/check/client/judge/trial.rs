//! Holds one run of a job against its clean run.

use std::collections::BTreeSet;

use retrylab_mock_service::Micros;

use super::claim::claim;
use super::count::{WriteCount, count_writes};
use super::damage::first_damage;
use super::diagnose::diagnose;
use super::extra_writes::{self, extra_writes};
use super::not_tested::{self, NotTested};
use super::outline::outline;
use super::result::Trial;
use super::setup::Setup;
use super::story::story;
use super::{model_script, remarks};
use crate::check::job::trust::Trust;
use crate::check::job::{CleanRun, JobCall, JobRun};
use crate::check::scripted_model::ModelScript;
use crate::core::model::outcome::{JobEffects, Tally, Verdict};
use crate::core::model::trace::Run;

pub struct Judge<'a> {
    pub clean: &'a CleanRun,
    /// The longest that the gateway holds a call.
    pub patience: Micros,
}

impl Judge<'_> {
    /// `setup` is what the run was made with.
    pub fn trial(&self, run: JobRun, setup: &Setup) -> Trial {
        let mut writes = count_writes(self.clean, &run);
        let extra_writes = extra_writes(&run);
        if let Some(second) = &setup.second_fault {
            extra_writes::recount(&mut writes, &extra_writes, second);
        }
        let damaged = first_damage(self.clean, &run);
        let (outcome, receipt) = claim(&run);
        let effects = JobEffects {
            extra: writes.iter().map(WriteCount::extra).sum::<u64>() as u32,
            missing: writes.iter().map(WriteCount::missing).sum::<u64>() as u32,
            has_wrong_write: damaged.is_some(),
        };
        let tickets = run.counted.unwrap_or(writes.iter().map(|count| count.effects).sum());
        let tally = Tally { tickets, calls: run.calls.len() as u64, outcome, job: Some(effects) };

        let doubt = match not_tested::in_doubt(self.clean, &run, tally.verdict(), &writes) {
            Some(NotTested::UnexpectedWrite(_))
                if extra_writes::can_be_judged(self.clean, &run, setup, &writes, outcome) =>
            {
                None
            }
            doubt => doubt,
        };
        let not_tested = not_tested::uncountable(self.clean, &run)
            .or(doubt)
            .or_else(|| not_tested::fault_not_met(self.clean, &run, setup));
        let diagnosis = if not_tested.is_some() {
            None
        } else {
            diagnose(self.clean, &run, setup.starts, &tally, &writes, damaged)
        };
        let trace = story(self.clean, &run, &writes, outcome);
        Trial {
            remarks: remarks::about_run(self.clean, &run, setup, self.patience),
            trusted: trusted(self.clean, &run),
            outline: outline(self.clean, &run),
            calls: run.calls.iter().map(|call| call.id).collect(),
            run: Run { tally, trace, receipt: None, script: run.script },
            stderr: run.stderr,
            writes,
            extra_writes,
            not_tested,
            diagnosis,
            receipt,
        }
    }

    /// Judges the clean runs themselves. Unless they work, no other run means anything.
    pub fn clean_trial(&self, mut second: JobRun, script: Option<&ModelScript>) -> Trial {
        self.clean.identify_all(&mut second.calls);
        let unusable = not_tested::unusable(self.clean, &second);
        let scripted = script.map(|script| (script, second.calls.clone()));
        let mut trial = self.trial(second, &Setup::as_numbered(Vec::new()));
        let has_duplicate = trial.run.tally.verdict() == Verdict::Duplicate;
        let of_the_model =
            scripted.and_then(|(script, calls)| model_script::trouble(script, &calls, has_duplicate));
        // A model that asks again without a fault causes a duplicate which says nothing about retries.
        if let Some(trouble) = of_the_model
            && matches!(trial.not_tested, None | Some(NotTested::NoCall))
        {
            (trial.not_tested, trial.diagnosis) = (Some(NotTested::Model(trouble)), None);
        }
        if trial.not_tested.is_none() && unusable.is_some() && !has_duplicate {
            (trial.not_tested, trial.diagnosis) = (unusable, None);
        }
        trial
    }
}

fn trusted(clean: &CleanRun, run: &JobRun) -> BTreeSet<(Trust, String)> {
    let mut trusted = BTreeSet::new();
    for call in run.calls.iter().flat_map(JobCall::parts) {
        let Some(trust) = Trust::of(&call.request) else { continue };
        // A template has `*` for all that the clean run does not have, which would leave nothing of such a call.
        let operation = if clean.times(clean.kind_of(call)) > 0 {
            clean.template(&call.request.operation).to_string()
        } else {
            clean.name_of(&call.request, None)
        };
        trusted.insert((trust, operation));
    }
    trusted
}
