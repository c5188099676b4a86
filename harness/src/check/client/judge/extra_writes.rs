//! Judges the writes that only a fault brings about, such as a refund after a shipment has failed.
//!
//! The clean run does not say how often such a write should be made. The run that first makes it
//! does. So that run is made again with a second fault, on that write, and one more effect is a duplicate.

use std::collections::HashMap;

use super::count::{WriteCount, attempts, effects};
use super::setup::{ExtraWrites, SecondFault, Setup};
use crate::check::job::{CleanRun, JobCall, JobRun};
use crate::core::model::outcome::Outcome;

/// Each operation costs a run for each fault. A run with more of them is left unjudged.
const MAX_OPERATIONS: usize = 10;

pub(super) fn extra_writes(run: &JobRun) -> ExtraWrites {
    let mut positions: HashMap<String, usize> = HashMap::new();
    let mut by_operation: Vec<(String, Vec<&JobCall>)> = Vec::new();
    let failures =
        run.calls.iter().filter(|call| call.extra_operation().is_none() && call.has_failed()).count() as u64;
    for call in run.calls.iter().flat_map(JobCall::parts) {
        let Some(operation) = call.extra_operation() else { continue };
        let position = *positions.entry(operation.clone()).or_insert(by_operation.len());
        if position == by_operation.len() {
            by_operation.push((operation, Vec::new()));
        }
        by_operation[position].1.push(call);
    }
    let counted = by_operation.into_iter().map(|(operation, calls)| (operation, effects(&calls)));
    ExtraWrites { effects: counted.filter(|(_, effects)| *effects > 0).collect(), failures }
}

/// Holds the extra writes of a run with a second fault against those of the run without it.
pub(super) fn recount(counts: &mut Vec<WriteCount>, made: &ExtraWrites, second: &SecondFault) {
    counts.retain(|count| count.expected > 0);
    for (operation, effects) in &made.effects {
        let allowed = match second.expected.effects_of(operation) {
            once @ (0 | 1) => once,
            // It may be a report of each failure, and a client that retries by the clock fails more or less often.
            several => several + made.failures.saturating_sub(second.expected.failures),
        };
        // Nothing says that the job has to make such a write, so none is ever missing.
        counts.push(WriteCount::of_extra_write(operation.clone(), allowed.min(*effects), *effects));
    }
}

/// Whether the verdict of a run can stand although it made extra writes.
pub(super) fn can_be_judged(
    clean: &CleanRun,
    run: &JobRun,
    setup: &Setup,
    counts: &[WriteCount],
    outcome: Outcome,
) -> bool {
    if outcome.is_success() && may_replace_a_write(clean, run) {
        return false;
    }
    let made = extra_writes(run);
    match &setup.second_fault {
        // A write that only the second fault brings about would need a third.
        Some(second) => made.effects.iter().all(|(operation, _)| second.expected.effects_of(operation) > 0),
        None => {
            // The same request twice may be an alert for each of two failures, or one refund paid twice.
            let repeats_one = counts.iter().any(|count| count.expected == 0 && count.effects > 1);
            setup.is_followed_up && !repeats_one && can_follow_up(&made)
        }
    }
}

pub(super) fn can_follow_up(made: &ExtraWrites) -> bool {
    made.effects.len() <= MAX_OPERATIONS
}

/// A job that succeeds without having had a write confirmed may have done that work in another way,
/// such as through a second provider. So may one that sends something else to where its writes go.
fn may_replace_a_write(clean: &CleanRun, run: &JobRun) -> bool {
    let lacks_confirmation = clean.writes.iter().zip(attempts(clean, run)).any(|(write, attempts)| {
        let confirmed = attempts.iter().filter(|call| call.was_confirmed() && call.hung_up_at.is_none());
        (confirmed.count() as u64) < write.expected
    });
    let goes_where_writes_go =
        |call: &JobCall| call.extra_operation().is_some() && clean.writes_to(&call.request).is_some();
    lacks_confirmation || run.calls.iter().flat_map(JobCall::parts).any(goes_where_writes_go)
}
