//! Makes the trace of a job fit to read: it marks the duplicates, and shortens a long one.

use std::collections::{BTreeMap, HashMap, HashSet};

use retrylab_mock_service::{CallId, Event, TicketId};

use super::claim::claim_of_status;
use super::count::WriteCount;
use crate::check::job::{CleanRun, CommandEnd, JobCall, JobRun, shape};
use crate::core::model::outcome::Outcome;
use crate::core::model::trace::{Step, Trace};

/// The trace of a run with more calls shows only those that matter.
const MAX_CALLS_SHOWN: usize = 16;
const MAX_ITEMS_SHOWN: usize = 3;

pub(super) fn story(clean: &CleanRun, run: &JobRun, writes: &[WriteCount], outcome: Outcome) -> Trace {
    let mut trace = with_duplicates_marked(clean, run, writes, outcome);
    keep_first_items(&mut trace);
    if run.calls.len() > MAX_CALLS_SHOWN { shortened(trace, run, writes) } else { trace }
}

/// The trace with each ticket told as a first effect or a duplicate, and with the command's end.
fn with_duplicates_marked(clean: &CleanRun, run: &JobRun, writes: &[WriteCount], outcome: Outcome) -> Trace {
    let parts = run.calls.iter().flat_map(JobCall::parts);
    let writers: BTreeMap<TicketId, &JobCall> =
        parts.flat_map(|call| call.tickets.iter().map(move |ticket| (*ticket, call))).collect();
    let mut tickets: HashMap<(Option<usize>, u64), Vec<TicketId>> = HashMap::new();
    let mut paths = HashSet::new();
    let mut trace = run.trace.clone();
    for (_, step) in &mut trace {
        if let Step::Unseen(id, Event::Wrote(ticket)) = *step
            && let Some(call) = writers.get(&ticket)
        {
            let (write, expected) = match call.write {
                // A path that was deleted and put again has had one effect.
                Some(_)
                    if call.request.is_keyed_by_path()
                        && !paths.insert((call.write, call.request.key_text())) =>
                {
                    ((None, u64::MAX), u64::MAX)
                }
                Some(write) if clean.writes[write].differs_by_ids => {
                    ((Some(write), shape::ids(&call.request)), 1)
                }
                Some(write) => ((Some(write), 0), clean.writes[write].expected),
                None => {
                    let operation = call.extra_operation();
                    let is_its_count = |count: &WriteCount| {
                        count.write.is_none()
                            && count.expected > 0
                            && Some(&count.operation) == operation.as_ref()
                    };
                    match writes.iter().position(is_its_count) {
                        Some(index) => ((None, index as u64), writes[index].expected),
                        None => ((None, u64::MAX), u64::MAX),
                    }
                }
            };
            let earlier = tickets.entry(write).or_default();
            let duplicate_of = if earlier.len() as u64 >= expected { earlier.first().copied() } else { None };
            earlier.push(ticket);
            *step = Step::Stored { call: id, ticket, duplicate_of };
        } else if let Step::Exited { code, outcome: claimed } = step {
            // Of two copies, only one has its output read. The other is known by its exit status.
            *claimed = match (*code, run.end) {
                (Some(code), end) if end != CommandEnd::Exited(code) => claim_of_status(code),
                _ => outcome,
            };
        }
    }
    trace
}

/// Of a batch, only the first few tickets of each kind are told: stored, duplicate and replayed.
fn keep_first_items(trace: &mut Trace) {
    let mut told: HashMap<(CallId, Option<bool>), usize> = HashMap::new();
    trace.retain(|(_, step)| {
        let kind = match step {
            Step::Stored { call, duplicate_of, .. } => (*call, Some(duplicate_of.is_some())),
            Step::Unseen(call, Event::Replayed(_)) => (*call, None),
            _ => return true,
        };
        let times = told.entry(kind).or_default();
        *times += 1;
        *times <= MAX_ITEMS_SHOWN
    });
}

/// Keeps the calls that met a fault, the attempts at a write that went wrong, and the calls next to them.
fn shortened(trace: Trace, run: &JobRun, writes: &[WriteCount]) -> Trace {
    let suspect =
        writes.iter().find(|count| count.extra() > 0).or(writes.iter().find(|count| count.missing() > 0));
    let mut watched: Vec<usize> =
        run.calls.iter().filter(|call| call.was_disturbed).filter_map(|call| call.write).collect();
    watched.extend(suspect.and_then(|count| count.write));
    let is_watched = |call: &JobCall| {
        call.write.is_some_and(|write| {
            watched.contains(&write) && writes.get(write).is_none_or(|count| count.expected == 1)
        })
    };
    let mut shown: Vec<CallId> = Vec::new();
    for (index, call) in run.calls.iter().enumerate() {
        let follows_fault = index > 0 && run.calls[index - 1].was_disturbed;
        // Of a long series of failures, the first two and the last tell the story.
        let around = index.checked_sub(2).and_then(|start| run.calls.get(start..=index + 1));
        let is_amid_failures =
            around.is_some_and(|calls| calls.iter().all(|call| call.was_disturbed && !call.was_accepted()));
        if shown.len() < MAX_CALLS_SHOWN
            && !is_amid_failures
            && (index == 0 || call.was_disturbed || follows_fault || is_watched(call))
        {
            shown.push(call.id);
        }
    }

    let mut kept = Trace::new();
    for (at, step) in trace {
        match (step.call(), &step, kept.last_mut()) {
            (None, ..) => kept.push((at, step)),
            (Some(call), ..) if shown.contains(&call) => kept.push((at, step)),
            (_, Step::Sent { .. }, Some((_, Step::Skipped { calls }))) => *calls += 1,
            (_, Step::Sent { .. }, _) => kept.push((at, Step::Skipped { calls: 1 })),
            _ => {}
        }
    }
    kept
}
