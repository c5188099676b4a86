//! Works out from a command's calls why it got the result that it did.

use retrylab_mock_service::{CallId, Event, MILLISECOND, Micros};

use super::record::{Record, Submit};
use crate::model::outcome::{Tally, Verdict};
use crate::model::trace::Step;
use crate::study::client_check::{Mistake, Remark};

/// Timers are not exact, and a retry this much too early has not ignored anything.
const TIMER_SLACK: Micros = 50 * MILLISECOND;

pub(super) fn mistake(record: &Record, tally: &Tally) -> Option<Mistake> {
    let last_status = record.submits.last().and_then(|submit| submit.status);
    match tally.verdict() {
        Verdict::Duplicate => Some(cause_of_duplicate(record)),
        Verdict::FalseFailure | Verdict::Unresolved if any_retry(record, changes_body) => {
            Some(Mistake::BodyChanged)
        }
        Verdict::FalseFailure if last_status == Some(409) => Some(Mistake::GaveUpOnConflict),
        Verdict::FalseFailure => Some(Mistake::GaveUpInDoubt),
        Verdict::FalseSuccess if matches!(last_status, Some(200..=299)) => Some(Mistake::TrustedReply),
        Verdict::FalseSuccess => Some(Mistake::IgnoredFailure),
        Verdict::Ok | Verdict::CleanFailure | Verdict::Unresolved => None,
    }
}

fn cause_of_duplicate(record: &Record) -> Mistake {
    let loses_keys =
        |step: &Step| matches!(step, Step::Unseen(_, Event::KeysExpired(_) | Event::KeysForgotten));
    if record.submits.iter().any(|submit| submit.arrival.key.is_none()) {
        Mistake::NoKey
    } else if any_retry(record, changes_key_without_a_crash) {
        Mistake::KeyChanged
    } else if record.keys.len() > 1 {
        Mistake::KeyLostInCrash
    } else if record.trace.iter().any(|(_, step)| loses_keys(step)) {
        Mistake::KeyForgotten
    } else if any_retry(record, changes_body) {
        Mistake::BodyChanged
    } else {
        Mistake::KeyIgnored
    }
}

/// Whether `test` holds for some submit and the one after it.
fn any_retry(record: &Record, test: fn(&Submit, &Submit) -> bool) -> bool {
    record.submits.windows(2).any(|pair| test(&pair[0], &pair[1]))
}

fn changes_key_without_a_crash(before: &Submit, retry: &Submit) -> bool {
    before.arrival.key != retry.arrival.key && before.restarts_before == retry.restarts_before
}

fn changes_body(before: &Submit, retry: &Submit) -> bool {
    let has_same_key = before.arrival.key.is_some() && before.arrival.key == retry.arrival.key;
    has_same_key && before.arrival.fingerprint != retry.arrival.fingerprint
}

/// `patience` is the longest that the gateway holds a call.
pub(super) fn remarks(record: &Record, patience: Option<Micros>) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for (place, (at, step)) in record.trace.iter().enumerate() {
        let later = &record.trace[place + 1..];
        let remark = match (step, patience) {
            (&Step::Answered { call, retry_after: Some(wait), .. }, _)
                if next_of_its_kind(call, later).is_some_and(|retried| retried + TIMER_SLACK < at + wait) =>
            {
                Remark::IgnoredRetryAfter(wait)
            }
            (
                &Step::Unseen(call, Event::RequestHeld | Event::WriteStarted | Event::ReplyHeld),
                Some(patience),
            ) if answer_to(call, later).is_some_and(|answered| answered >= at + patience) => {
                Remark::OutwaitedHold(patience)
            }
            _ => continue,
        };
        if !remarks.contains(&remark) {
            remarks.push(remark);
        }
    }
    remarks
}

/// When the next call of the same kind as `call` was sent.
fn next_of_its_kind(call: CallId, steps: &[(Micros, Step)]) -> Option<Micros> {
    let (at, _) = steps
        .iter()
        .find(|(_, step)| matches!(step, Step::Sent { call: next, .. } if next.kind == call.kind))?;
    Some(*at)
}

/// When `call` was answered.
fn answer_to(call: CallId, steps: &[(Micros, Step)]) -> Option<Micros> {
    let (at, _) =
        steps.iter().find(|(_, step)| matches!(step, Step::Answered { call: same, .. } if *same == call))?;
    Some(*at)
}
