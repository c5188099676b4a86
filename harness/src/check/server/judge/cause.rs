//! The last word on a probe, once late effects have had their time: above all, the cause of a duplicate.

use retrylab_mock_service::Micros;

use super::downstream::DownstreamCalls;
use super::finding::DuplicateCause::{self, *};
use super::finding::{Grade, ProbeFinding};
use super::probe::Probe;
use super::result::Probed;
use super::story::{Exchange, ProbeStep, Sent};
use super::trial::KeyTrial;

type Steps = [(Micros, ProbeStep)];

impl Probed {
    /// `trials` are the probe's own, with the one that shows its first finding last. `ignores_keys` says
    /// that even a plain repeat writes again at once, which is then the cause of every duplicate.
    pub fn conclude(
        &mut self,
        trials: &[KeyTrial],
        ignores_keys: bool,
        downstream: Option<&DownstreamCalls>,
    ) {
        let Some(mut trial) = trials.last() else { return };
        if !self.finding.is_duplicate()
            && let Some(risen) = trials.iter().find(|trial| trial.has_too_many())
        {
            (self.finding, trial) = (ProbeFinding::Duplicate(WroteAgain), risen);
        }
        (self.effects, self.story) = (trial.effects, trial.story.clone());

        let was_refused_downstream = self.story.has(|step| matches!(step, ProbeStep::Answered(422)));
        match &mut self.finding {
            ProbeFinding::Duplicate(cause) if ignores_keys => *cause = KeysIgnored,
            ProbeFinding::Duplicate(cause) => *cause = why_repeated(self.probe, trial, *cause),
            ProbeFinding::Passed if trial.fell => self.finding = ProbeFinding::LeftTheList,
            ProbeFinding::ErrorRepeated { .. } if was_refused_downstream => {
                self.finding = ProbeFinding::DownstreamBodyChanged;
            }
            _ => {}
        }
        if let Some(why) = downstream.and_then(|calls| doubt(&self.finding, self.probe, calls, trial.number))
        {
            self.finding = ProbeFinding::Untested(why);
        }
    }
}

/// Why the finding may be wrong, because of what the stand-in cannot know.
pub(super) fn doubt(
    finding: &ProbeFinding,
    probe: Probe,
    calls: &DownstreamCalls,
    trial: usize,
) -> Option<String> {
    if finding.is_duplicate() {
        let look = calls.looked_first(trial)?;
        return Some(format!(
            "before it wrote again, the program asked {look}, and the stand-in had only an empty answer; a real service might have shown it the first write"
        ));
    }
    let is_about_effects =
        finding.grade() <= Grade::Warn || finding.is_false_success() || finding.is_lost_job();
    if is_about_effects
        && probe.needs_command()
        && let Some(write) = calls.unusual_write(trial)
    {
        return Some(format!(
            "after the fault the program wrote {write}, which it does not without one, and which may repeat or undo the work; if it does neither, add --harmless '{write}'"
        ));
    }
    calls.why_unreadable()
}

/// The cause of a second effect, by what came before it. `at_first` is the one that the replies gave.
fn why_repeated(probe: Probe, trial: &KeyTrial, at_first: DuplicateCause) -> DuplicateCause {
    use Probe::*;
    let steps = &trial.story.steps;
    let end = steps.iter().position(|(_, step)| matches!(step, ProbeStep::Done { is_duplicate: true }));
    let before = &steps[..end.unwrap_or(steps.len())];
    // If a retry got as far as the downstream service, the story up to there shows why it was let in.
    let let_in = first_write_of_a_retry(before).map(|index| &before[..=index]);
    let has_failed_first = |reply: &Exchange| reply.sent == Sent::First && !reply.succeeded();
    match probe {
        Repeat | Concurrent | OtherBody | Disconnect | TwoKeys | OtherUser | CrashAfterWrite
        | FailBeforeWrite => {
            if trial.rose_late {
                WroteLate
            } else if matches!(probe, Repeat | Concurrent | Disconnect) && trial.has_stored_once() {
                RepeatedDownstreamOnly
            } else {
                at_first
            }
        }
        // Each of their steps has a cause of its own.
        KilledAtEachStep | CutAtEachStep | RacedAtEachStep | RefusedAtEachStep => at_first,
        Restart if trial.has_stored_once() => RepeatedDownstreamOnly,
        Restart => KeyLostInRestart,
        _ if changes_key(before) => DownstreamKeyChanged,
        KilledAfterEffect => RanAgainAfterKill,
        KilledBeforeEffect | DownstreamError => WroteAgain,
        DownstreamReplyLost if let_in.is_none() => ResentDownstream,
        DownstreamReplyLost => RanAgainAfterUnknown,
        HeldEffect => match let_in {
            None => ResentDownstream,
            Some(steps) if has_reply(steps, has_failed_first) => RanAgainAfterUnknown,
            Some(steps) if was_turned_away(steps) => LeaseRanOut,
            Some(_) if trial.has_stored_once() => RepeatedDownstreamOnly,
            Some(_) => RacedIntoDuplicates,
        },
    }
}

fn has_reply(steps: &Steps, test: impl Fn(&Exchange) -> bool) -> bool {
    steps.iter().any(|(_, step)| matches!(step, ProbeStep::Got(reply) if test(reply)))
}

/// Whether the last write had another key than the first of its operation.
pub(super) fn changes_key(steps: &Steps) -> bool {
    let mut writes = Vec::new();
    for (_, step) in steps {
        if let ProbeStep::Called { operation, is_write: true, key: Some(key), .. } = step {
            writes.push((operation, key));
        }
    }
    let Some((operation, key)) = writes.pop() else { return false };
    writes.iter().any(|(earlier, earlier_key)| *earlier == operation && *earlier_key != key)
}

/// The index of the first downstream write that came while a retry of ours was in the server.
fn first_write_of_a_retry(steps: &Steps) -> Option<usize> {
    let mut is_retrying = false;
    for (index, (_, step)) in steps.iter().enumerate() {
        match step {
            ProbeStep::Sent(sent) => is_retrying = *sent != Sent::First,
            ProbeStep::Got(reply) if reply.sent != Sent::First => is_retrying = false,
            ProbeStep::Called { is_write: true, .. } if is_retrying => return Some(index),
            _ => {}
        }
    }
    None
}

/// A claim kept a retry out for a while: with a 409, or by making it wait.
fn was_turned_away(steps: &Steps) -> bool {
    const LONG_WAIT: u64 = 500_000;
    let retried_at =
        steps.iter().find(|(_, step)| matches!(step, ProbeStep::Sent(Sent::Again | Sent::Later)));
    let waited = steps.last().zip(retried_at).map_or(0, |((last, _), (first, _))| last - first);
    waited >= LONG_WAIT || has_reply(steps, |reply| reply.sent != Sent::First)
}
