//! Judges a probe that makes one request go wrong, and then retries its key.

use super::{Exchange, Probe, ProbeFinding, ProbeStep, Sent, Story};
use crate::core::model::trace::{Answer, NoAnswer};

/// How a key fared after its fault.
pub struct KeyRecovery<'a> {
    pub probe: Probe,
    pub first: &'a Exchange,
    /// The last retry. There is none after a success that had no effect.
    pub last: Option<&'a Exchange>,
    /// The last retry got the 409 with which this server answers a finished key.
    pub last_says_done: bool,
    pub effects: u64,
}

impl KeyRecovery<'_> {
    pub fn finding(&self) -> ProbeFinding {
        use ProbeFinding::*;
        if self.effects > 1 {
            return WroteAgain;
        }
        let has_effect = self.effects == 1;
        let Some(last) = self.last.filter(|_| has_effect || !self.first.succeeded()) else {
            return AnsweredTooEarly;
        };
        let stuck = match self.probe {
            Probe::KilledBeforeEffect | Probe::KilledAfterEffect => KeyStuckAfterKill,
            _ => KeyStuck,
        };
        match last.answer {
            _ if last.succeeded() => {
                if has_effect {
                    Passed
                } else {
                    RetrySkipped
                }
            }
            _ if self.last_says_done => {
                if has_effect {
                    ConflictWhenDone
                } else {
                    RetrySkipped
                }
            }
            Answer::Nothing(NoAnswer::TimedOut) => stuck,
            Answer::Nothing(_) => Untested("the last retry got no answer".to_owned()),
            _ if last.repeats(self.first) => ErrorRepeated { has_effect },
            Answer::Status { code: 429, .. } => Untested("the last retry was rate limited".to_owned()),
            Answer::Status { code, .. } if last.is_busy() || code == 503 => stuck,
            Answer::Status { .. } if self.first.succeeded() => RepeatNotReplayed,
            Answer::Status { .. } => ErrorRepeated { has_effect },
        }
    }
}

/// The cause of a second effect in a probe that had the stand-in, by what came before it.
pub fn why_repeated(probe: Probe, story: &Story) -> ProbeFinding {
    let is_duplicate = |(_, step): &(_, ProbeStep)| matches!(step, ProbeStep::Done { is_duplicate: true });
    let end = story.steps.iter().position(is_duplicate).unwrap_or(story.steps.len());
    let before = Story { steps: story.steps[..end].to_vec() };

    // If a retry got as far as the downstream service, the story up to there shows why it was let in.
    let let_in =
        first_write_of_a_retry(&before).map(|place| Story { steps: before.steps[..=place].to_vec() });
    let first_has_failed = |story: &Story| {
        story.exchanges().any(|exchange| exchange.sent == Sent::First && !exchange.succeeded())
    };
    match (probe, &let_in) {
        (Probe::Restart, _) => ProbeFinding::KeyLostInRestart,
        _ if changes_key(&before) => ProbeFinding::DownstreamKeyChanged,
        (Probe::KilledAfterEffect, _) => ProbeFinding::RanAgainAfterKill,
        (Probe::HeldEffect | Probe::DownstreamReplyLost, None) => ProbeFinding::ResentDownstream,
        (Probe::DownstreamReplyLost, _) => ProbeFinding::RanAgainAfterUnknown,
        (Probe::HeldEffect, Some(story)) if first_has_failed(story) => ProbeFinding::RanAgainAfterUnknown,
        (Probe::HeldEffect, Some(story)) if was_turned_away(story) => ProbeFinding::LeaseRanOut,
        (Probe::HeldEffect, _) => ProbeFinding::RacedIntoDuplicates,
        _ => ProbeFinding::WroteAgain,
    }
}

/// Whether the last write had another key than the first of its operation.
fn changes_key(story: &Story) -> bool {
    let mut writes = Vec::new();
    for (_, step) in &story.steps {
        if let ProbeStep::Called { operation, is_write: true, key: Some(key) } = step {
            writes.push((operation, key));
        }
    }
    let Some((operation, key)) = writes.pop() else { return false };
    writes.iter().any(|(earlier, earlier_key)| *earlier == operation && *earlier_key != key)
}

/// The place of the first downstream write that came while a retry of ours was in the server.
fn first_write_of_a_retry(story: &Story) -> Option<usize> {
    let mut is_retrying = false;
    for (place, (_, step)) in story.steps.iter().enumerate() {
        match step {
            ProbeStep::Sent(sent) => is_retrying = *sent != Sent::First,
            ProbeStep::Got(reply) if reply.sent != Sent::First => is_retrying = false,
            ProbeStep::Called { is_write: true, .. } if is_retrying => return Some(place),
            _ => {}
        }
    }
    None
}

/// A claim kept a retry out for a while: with a 409, or by making it wait.
fn was_turned_away(story: &Story) -> bool {
    const LONG_WAIT: u64 = 500_000;
    let retried_at =
        story.steps.iter().find(|(_, step)| matches!(step, ProbeStep::Sent(Sent::Again | Sent::Later)));
    let waited = story.steps.last().zip(retried_at).map_or(0, |((last, _), (first, _))| last - first);
    waited >= LONG_WAIT || story.exchanges().any(|exchange| exchange.sent != Sent::First)
}
