//! The finding of a probe at each step: one for each step, of which the worst stands for the probe.

use std::time::Duration;

use super::cause::{changes_key, doubt};
use super::downstream::DownstreamCalls;
use super::finding::DuplicateCause::{self, *};
use super::finding::{Grade, ProbeFinding};
use super::probe::EffectSource;
use super::result::{Probed, StepResult};
use super::rules::{self, ObservedKey};
use super::step::StepFault;
use super::story::{ProbeStep, Story};
use super::terms::ProbeTerms;
use super::trial::KeyTrial;

/// What the steps of a probe are judged against.
pub struct StepEvidence<'a> {
    /// All trials of the check, counted for the last time.
    pub trials: &'a [KeyTrial],
    pub calls: &'a DownstreamCalls,
    /// Even a plain repeat writes again.
    pub ignores_keys: bool,
    pub terms: &'a ProbeTerms,
}

impl Probed {
    pub fn conclude_steps(&mut self, evidence: &StepEvidence) {
        for result in &mut self.steps {
            let Some(trial) = result.trial.map(|number| &evidence.trials[number]) else { continue };
            let finding = judge(result, trial, evidence.ignores_keys);
            result.finding = match doubt(&finding, self.probe, evidence.calls, trial.number) {
                Some(why) => ProbeFinding::Untested(why),
                None => evidence.terms.excuse(finding),
            };
            (result.effects, result.story) = (Some(trial.whole_effects()), trial.story.clone());
            result.counts.clone_from(&trial.counts);
        }
        let Some(worst) = self.worst_step() else { return };
        let (finding, effects, story) = (worst.finding.clone(), worst.effects, worst.story.clone());
        // Whatever ended the probe early stands, unless a step has failed before it.
        if self.finding.grade() != Grade::Inconclusive || finding.grade() == Grade::Fail {
            self.finding = finding;
        }
        (self.effects, self.story) = (effects, story);
    }

    /// The first of the steps whose finding matters most.
    pub fn worst_step(&self) -> Option<&StepResult> {
        self.steps.iter().min_by_key(|result| match result.finding.grade() {
            Grade::Fail if result.finding.is_duplicate() => 0,
            Grade::Fail => 1,
            Grade::Inconclusive => 2,
            Grade::Warn => 3,
            Grade::Pass => 4,
            Grade::Skipped => 5,
        })
    }
}

fn judge(result: &StepResult, trial: &KeyTrial, ignores_keys: bool) -> ProbeFinding {
    let (fault, effects) = (result.disturbance.fault, trial.whole_effects());
    let is_kill = matches!(fault, StepFault::Kill | StepFault::KillBefore);
    if effects > 1 {
        return ProbeFinding::Duplicate(if ignores_keys {
            KeysIgnored
        } else {
            why_repeated(fault, &trial.story)
        });
    }
    if result.finding.grade() == Grade::Inconclusive {
        return result.finding.clone();
    }
    let finding = match &result.replies {
        None if effects == 1 => ProbeFinding::Passed,
        None if is_kill => ProbeFinding::JobLostInKill,
        None => ProbeFinding::JobDropped,
        Some(replies) => {
            let seen = ObservedKey {
                first: replies.first.clone(),
                last: replies.last.clone(),
                last_says_done: replies.last_says_done,
                effects,
                story: Story::default(),
                source: EffectSource::Counter,
                holds_handlers: true,
                is_webhook: false,
                write_time: Duration::ZERO,
            };
            let stuck = if is_kill { ProbeFinding::KeyStuckAfterKill } else { ProbeFinding::KeyStuck };
            rules::recovery(&seen, stuck).unwrap_or_else(|error| ProbeFinding::Untested(error.to_string()))
        }
    };
    match finding {
        ProbeFinding::Passed if trial.story.has(|step| matches!(step, ProbeStep::Exited)) => {
            ProbeFinding::ServerExited
        }
        // What the probe saw of the program itself.
        ProbeFinding::Passed => result.finding.clone(),
        other => other,
    }
}

fn why_repeated(fault: StepFault, story: &Story) -> DuplicateCause {
    let is_second = |step: &ProbeStep| matches!(step, ProbeStep::Done { is_duplicate: true });
    let end = story.steps.iter().position(|(_, step)| is_second(step));
    let is_job = story.has(|step| matches!(step, ProbeStep::Enqueued));
    match fault {
        _ if end.is_some_and(|end| changes_key(&story.steps[..end])) => DownstreamKeyChanged,
        StepFault::Kill | StepFault::KillBefore => RanAgainAfterKill,
        StepFault::Cut => RanAgainAfterUnknown,
        StepFault::Refuse => RanAgainAfterFailure,
        StepFault::Race if is_job || was_turned_away_while_held(story) => LeaseRanOut,
        StepFault::Race => RacedIntoDuplicates,
    }
}

fn was_turned_away_while_held(story: &Story) -> bool {
    let mut while_held = story.steps.iter().take_while(|(_, step)| !matches!(step, ProbeStep::LetGo));
    while_held.any(|(_, step)| matches!(step, ProbeStep::Got(reply) if reply.is_busy()))
}
