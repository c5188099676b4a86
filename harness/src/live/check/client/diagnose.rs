//! Works out from a command's calls why it got the result that it did.

use retrylab_mock_service::{Event, MILLISECOND, Micros};

use super::record::{Record, Submit};
use crate::model::outcome::{Tally, Verdict};
use crate::model::trace::Step;

/// Timers are not exact, and a retry this much too early has not ignored anything.
const TIMER_SLACK: Micros = 50 * MILLISECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remark {
    IgnoredRetryAfter(Micros),
    OutwaitedHold(Micros),
}

pub(super) fn cause(record: &Record, tally: &Tally) -> Option<Mistake> {
    let submits = &record.submits;
    let changes =
        |differ: fn(&Submit, &Submit) -> bool| submits.windows(2).any(|pair| differ(&pair[0], &pair[1]));
    let keys_were_lost = || {
        record
            .trace
            .iter()
            .any(|(_, step)| matches!(step, Step::Unseen(_, Event::KeysExpired(_) | Event::KeysForgotten)))
    };
    let last_status = submits.last().and_then(|submit| submit.status);
    let body_changed = changes(|a, b| {
        a.arrival.key.is_some()
            && a.arrival.key == b.arrival.key
            && a.arrival.fingerprint != b.arrival.fingerprint
    });
    Some(match tally.verdict() {
        Verdict::Duplicate if submits.iter().any(|submit| submit.arrival.key.is_none()) => Mistake::NoKey,
        Verdict::Duplicate if changes(|a, b| a.arrival.key != b.arrival.key && a.life == b.life) => {
            Mistake::KeyChanged
        }
        Verdict::Duplicate if record.keys.len() > 1 => Mistake::KeyLostInCrash,
        Verdict::Duplicate if keys_were_lost() => Mistake::KeyForgotten,
        Verdict::Duplicate | Verdict::FalseFailure | Verdict::Unresolved if body_changed => {
            Mistake::BodyChanged
        }
        Verdict::Duplicate => Mistake::KeyIgnored,
        Verdict::FalseFailure if last_status == Some(409) => Mistake::GaveUpOnConflict,
        Verdict::FalseFailure => Mistake::GaveUpInDoubt,
        Verdict::FalseSuccess if matches!(last_status, Some(200..=299)) => Mistake::TrustedReply,
        Verdict::FalseSuccess => Mistake::IgnoredFailure,
        Verdict::Ok | Verdict::CleanFailure | Verdict::Unresolved => return None,
    })
}

pub(super) fn remarks(record: &Record, patience: Option<Micros>) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for (place, (at, step)) in record.trace.iter().enumerate() {
        let mut later = record.trace[place + 1..].iter();
        let remark = match *step {
            Step::Answered { call, retry_after: Some(wait), .. } => later
                .find(|(_, step)| matches!(step, Step::Sent { call: next, .. } if next.kind == call.kind))
                .filter(|(then, _)| then + TIMER_SLACK < at + wait)
                .map(|_| Remark::IgnoredRetryAfter(wait)),
            Step::Unseen(call, Event::RequestHeld | Event::WriteStarted | Event::ReplyHeld) => {
                let answered = later
                    .find(|(_, step)| matches!(step, Step::Answered { call: same, .. } if *same == call));
                patience
                    .filter(|patience| answered.is_some_and(|(then, _)| *then >= at + patience))
                    .map(Remark::OutwaitedHold)
            }
            _ => None,
        };
        remarks.extend(remark.filter(|remark| !remarks.contains(remark)));
    }
    remarks
}
