//! Makes the clean runs and then those with faults, side by side, and has each judged.

use std::cmp::Reverse;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use retrylab_mock_service::{Calls, FaultKind, Rule};

use super::target::ClientCheck;
use crate::check::client::judge::follow_up::follow_ups;
use crate::check::client::judge::plan::PlannedRun;
use crate::check::client::judge::result::{Control, ScenarioTrial, Trial};
use crate::check::client::judge::setup::{Setup, Starts};
use crate::check::client::judge::trial::Judge;
use crate::check::client::judge::{model, model_script, remarks};
use crate::check::job::{CleanRun, JobRun};
use crate::check::wire::http::Connection;
use crate::check::wire::process::cpu_of_ended_commands;
use crate::core::error::{Error, Result};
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
        let cpu_before = cpu_of_ended_commands();
        let run = self.observe(None, &Setup::as_numbered(Vec::new())).await?;
        if let (Some(before), Some(after)) = (cpu_before, cpu_of_ended_commands()) {
            self.turns.fit_to(after.saturating_sub(before));
        }
        meter.advance(1);
        if let Some(script) = &self.model_script
            && let Some((tool, offered)) = model_script::tool_not_offered(script, &run.calls)
        {
            let error =
                Error::new(format!("--model-calls has the tool `{tool}`, which the agent did not offer"));
            return Err(error.help(format!("it offered: {}", offered.join(", "))));
        }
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
        let tools_without_a_write = model::tools_without_a_write(&second.calls);
        let trial = Judge { clean: &clean, patience: self.patience }
            .clean_trial(second, self.model_script.as_deref());
        Control {
            clean: Arc::new(clean),
            trial,
            remarks,
            has_same_calls_twice,
            tools_without_a_write,
            lists_what_is_written: self.replies.any_has_written(),
            unmatched_flags: Vec::new(),
        }
    }

    /// A trial for each run, and then for each fault on a write that those runs bring about.
    pub async fn scenarios(
        &self,
        runs: Vec<PlannedRun>,
        control: &Control,
        meter: &dyn Meter,
    ) -> Result<Vec<ScenarioTrial>> {
        let mut tried = self.round("scenarios", runs, control, meter).await?;
        let further = follow_ups(&tried);
        if !further.is_empty() {
            tried.extend(self.round("extra writes", further, control, meter).await?);
        }
        Ok(tried)
    }

    /// A run without faults gets the control's trial, which has been made already.
    async fn round(
        &self,
        label: &str,
        runs: Vec<PlannedRun>,
        control: &Control,
        meter: &dyn Meter,
    ) -> Result<Vec<ScenarioTrial>> {
        let setups: Vec<Setup> =
            runs.iter().map(PlannedRun::setup).filter(|setup| !setup.is_clean()).collect();
        let mut trials = self.trials(label, control, &setups, meter).await?.into_iter();
        let mut tried = Vec::new();
        for planned in runs {
            let trial = if planned.setup().is_clean() { Some(control.trial.clone()) } else { trials.next() };
            tried.extend(trial.map(|trial| ScenarioTrial { planned, trial }));
        }
        Ok(tried)
    }

    /// Makes several runs at once, and returns their trials in the order of the setups.
    pub(super) async fn trials(
        &self,
        label: &str,
        control: &Control,
        setups: &[Setup],
        meter: &dyn Meter,
    ) -> Result<Vec<Trial>> {
        meter.begin(label, setups.len() as u64);
        let mut in_order: Vec<(usize, &Setup)> = setups.iter().enumerate().collect();
        in_order.sort_by_key(|(_, setup)| Reverse(length(setup)));
        // An upstream service has one count for all runs, so they must not overlap.
        let jobs = if self.upstream.is_some() { 1 } else { self.jobs };
        let mut runs = stream::iter(in_order)
            .map(async |(index, setup)| (index, self.observe(Some(control), setup).await))
            .buffer_unordered(jobs);

        let judge = Judge { clean: &control.clean, patience: self.patience };
        let mut trials = Vec::new();
        while let Some((index, observed)) = runs.next().await {
            trials.push((index, judge.trial(observed?, &setups[index])));
            meter.advance(1);
        }
        trials.sort_by_key(|(index, _)| *index);
        Ok(trials.into_iter().map(|(_, trial)| trial).collect())
    }
}

/// What a run waits for, from the shortest to the longest. The longest start first, and the others fit in beside them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Length {
    SecondStart,
    OneRetry,
    OtherCopy,
    RetryAfter,
    Timeout,
    AllRetries,
}

fn length(setup: &Setup) -> Length {
    let of_rule = |rule: &Rule| match rule.fault.kind {
        _ if rule.calls != Calls::Numbered(vec![1]) => Length::AllRetries,
        FaultKind::Slow | FaultKind::LateRequest => Length::Timeout,
        FaultKind::CrashClient => Length::SecondStart,
        _ if rule.fault.retry_after.is_some() => Length::RetryAfter,
        _ => Length::OneRetry,
    };
    match setup.starts {
        Starts::Once => setup.rules.iter().map(of_rule).max().unwrap_or(Length::OneRetry),
        Starts::OneAfterTheOther => Length::SecondStart,
        Starts::TwoAtOnce => Length::OtherCopy,
    }
}
