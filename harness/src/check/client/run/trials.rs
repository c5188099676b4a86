//! Makes the clean runs and then those with faults, side by side, and has each judged.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use retrylab_mock_service::{Calls, FaultKind, Rule};

use super::target::ClientCheck;
use crate::check::client::judge::plan::PlannedRun;
use crate::check::client::judge::remarks;
use crate::check::client::judge::result::{Control, ScenarioTrial, Trial};
use crate::check::client::judge::trial::Judge;
use crate::check::job::{Aim, CleanRun, JobRun};
use crate::check::wire::http::Connection;
use crate::core::error::Result;
use crate::core::model::outcome::Verdict;
use crate::core::study::meter::Meter;

impl ClientCheck {
    /// Makes the clean run twice, one after the other, to learn what varies between them.
    pub async fn control(&self, meter: &dyn Meter) -> Result<Control> {
        meter.begin("clean runs", 2);
        let first = self.clean_run(meter).await?;
        let alone = self.learn(None, first.clone());
        if alone.trial.not_tested.is_some() || alone.trial.run.tally.verdict() == Verdict::Duplicate {
            return Ok(alone);
        }
        Ok(self.learn(Some(&first), self.clean_run(meter).await?))
    }

    async fn clean_run(&self, meter: &dyn Meter) -> Result<JobRun> {
        let run = self.observe(None, &[], Aim::AsNumbered).await?;
        meter.advance(1);
        // The client is not to blame for a service that is down. Connecting again gives the real cause.
        if let Some((endpoint, _)) = &self.upstream
            && run.calls.iter().any(|call| call.upstream_statuses.contains(&502))
        {
            Connection::open_within(endpoint, self.timeout).await?;
        }
        Ok(run)
    }

    /// Without a first run, the second stands for both.
    fn learn(&self, first: Option<&JobRun>, second: JobRun) -> Control {
        let earlier = &first.unwrap_or(&second).calls;
        let has_same_calls_twice =
            earlier.iter().map(|call| call.id).eq(second.calls.iter().map(|call| call.id));
        let mut clean = CleanRun::learn(earlier, &second.calls);
        clean.counted = second.counted;
        let remarks = remarks::about_job(&clean, first, &self.replies);
        let trial = Judge { clean: &clean, patience: self.patience }.clean_trial(second);
        Control { clean: Arc::new(clean), trial, remarks, has_same_calls_twice, unmatched_flags: Vec::new() }
    }

    /// A trial for each run. Those without faults get the control's, which has been made already.
    pub async fn scenarios(
        &self,
        runs: Vec<PlannedRun>,
        control: &Control,
        meter: &dyn Meter,
    ) -> Result<Vec<ScenarioTrial>> {
        let with_faults = runs.iter().filter(|run| !run.scenario.rules.is_empty());
        let scripts: Vec<(Vec<Rule>, Aim)> =
            with_faults.map(|run| (run.scenario.rules.clone(), run.aim)).collect();
        let mut trials = self.trials("scenarios", &control.clean, &scripts, meter).await?.into_iter();
        let mut tried = Vec::new();
        for planned in runs {
            let trial =
                if planned.scenario.rules.is_empty() { Some(control.trial.clone()) } else { trials.next() };
            tried.extend(trial.map(|trial| ScenarioTrial { planned, trial }));
        }
        Ok(tried)
    }

    /// Runs several scripts at once, and returns their trials in the order of the scripts.
    pub(super) async fn trials(
        &self,
        label: &str,
        clean: &Arc<CleanRun>,
        scripts: &[(Vec<Rule>, Aim)],
        meter: &dyn Meter,
    ) -> Result<Vec<Trial>> {
        meter.begin(label, scripts.len() as u64);
        // A hold or a series of failures takes longest, so those runs start first.
        let is_long = |rules: &[Rule]| {
            rules.iter().any(|rule| {
                matches!(rule.fault.kind, FaultKind::Slow | FaultKind::LateRequest)
                    || rule.calls != Calls::Numbered(vec![1])
            })
        };
        let mut in_order: Vec<(usize, &(Vec<Rule>, Aim))> = scripts.iter().enumerate().collect();
        in_order.sort_by_key(|(_, (rules, _))| !is_long(rules));
        // An upstream service has one count for all runs, so they must not overlap.
        let jobs = if self.upstream.is_some() { 1 } else { self.jobs };
        let mut runs = stream::iter(in_order)
            .map(async |(index, (rules, aim))| (index, self.observe(Some(clean), rules, *aim).await))
            .buffer_unordered(jobs);

        let judge = Judge { clean, patience: self.patience };
        let mut trials = Vec::new();
        while let Some((index, observed)) = runs.next().await {
            let (rules, aim) = &scripts[index];
            trials.push((index, judge.trial(observed?, rules, *aim)));
            meter.advance(1);
        }
        trials.sort_by_key(|(index, _)| *index);
        Ok(trials.into_iter().map(|(_, trial)| trial).collect())
    }
}
