//! What stays the same about a run from one time to the next, and the waits that were measured in it.
//!
//! A trace has ticket numbers and times, and the steps of calls that overlap come in any order. An
//! outline has none of that: it says what became of each call, one after the other.

use std::collections::HashMap;

use retrylab_mock_service::{CallId, Event, Fate, Micros};

use crate::check::job::id::is_id;
use crate::check::job::{CleanRun, JobCall, JobRun};
use crate::core::model::trace::Step;

/// In a run with more calls, those that fare alike are only counted.
const MAX_CALLS_LISTED: usize = 16;
/// Whether a client gets as far as a later retry may depend on the clock.
const RETRIES_MEASURED: u32 = 3;

#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// Each with the number of calls that it stands for.
    pub calls: Vec<(CallOutline, u64)>,
    /// Each with its operation.
    pub waits: Vec<(String, WaitKind, Micros)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CallOutline {
    pub operation: String,
    /// `None` for a call that is no write.
    pub key: Option<KeyUse>,
    pub events: Vec<CallEvent>,
    pub hung_up: bool,
    pub status: Option<u16>,
}

/// An event without its ticket, because calls that overlap get their tickets in any order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallEvent {
    Wrote,
    Replayed,
    WriteLost,
    Other(Event),
}

/// The number is the key's position among those of the run, from 1. A long run leaves it out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyUse {
    Missing,
    New(Option<usize>),
    Same(Option<usize>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WaitKind {
    Timeout,
    /// From the end of a failed attempt to the retry with this number.
    BeforeRetry(u32),
}

/// What the trace holds about one call.
#[derive(Default)]
struct Course {
    arrived_at: Micros,
    /// When the client learnt how the call had ended.
    ended_at: Option<Micros>,
    /// The reply had a `Retry-After`, so the wait that follows is not the client's own.
    asked_to_wait: bool,
    events: Vec<CallEvent>,
}

pub(super) fn outline(clean: &CleanRun, run: &JobRun) -> Outline {
    let mut courses = courses(run);
    let mut outline = Outline::default();
    let mut keys: HashMap<&str, usize> = HashMap::new();
    // For each request that has failed: how often in a row, and from when the wait for its retry counts.
    let mut failing: HashMap<(u64, u32), (u32, Option<Micros>)> = HashMap::new();
    let is_long = run.calls.len() > MAX_CALLS_LISTED;
    for call in &run.calls {
        let course = courses.remove(&call.id).unwrap_or_default();
        let operation = operation_name(clean, call, &keys);

        let request = (call.request.fingerprint, call.restarts_before);
        let (failures, waiting_since) = failing.remove(&request).unwrap_or_default();
        if let Some(since) =
            waiting_since.filter(|since| failures <= RETRIES_MEASURED && *since <= course.arrived_at)
        {
            outline.waits.push((
                operation.clone(),
                WaitKind::BeforeRetry(failures),
                course.arrived_at - since,
            ));
        }
        if let Some(at) = call.hung_up_at {
            outline.waits.push((operation.clone(), WaitKind::Timeout, at.saturating_sub(course.arrived_at)));
        }
        if call.has_failed() {
            // Many clients close the connection only after their backoff, so a hang-up does not say when that began.
            let is_measurable = !course.asked_to_wait && call.hung_up_at.is_none();
            let since = if is_measurable { course.ended_at } else { None };
            failing.insert(request, (failures + 1, since));
        }

        let key = if call.request.is_write() { Some(key_use(call, &mut keys, is_long)) } else { None };
        let hung_up = call.hung_up_at.is_some();
        // A reply to a client that has hung up may or may not get as far as the socket.
        let status = if hung_up { None } else { call.status };
        let outlined = CallOutline { operation, key, events: course.events, hung_up, status };
        match outline.calls.iter_mut().find(|(earlier, _)| is_long && *earlier == outlined) {
            Some((_, times)) => *times += 1,
            None => outline.calls.push((outlined, 1)),
        }
    }
    outline
}

fn courses(run: &JobRun) -> HashMap<CallId, Course> {
    let mut courses: HashMap<CallId, Course> = HashMap::new();
    for (at, step) in &run.trace {
        let Some(call) = step.call() else { continue };
        let course = courses.entry(call).or_default();
        match step {
            Step::Sent { .. } => course.arrived_at = *at,
            Step::Answered { retry_after, .. } => {
                (course.ended_at, course.asked_to_wait) = (Some(*at), retry_after.is_some());
            }
            Step::Unseen(_, event) => {
                if let Event::RequestStopped(fate) | Event::ReplyStopped(fate) = event
                    && *fate != Fate::Silent
                {
                    course.ended_at = Some(*at);
                }
                course.events.push(without_ticket(*event));
            }
            _ => {}
        }
    }
    courses
}

fn without_ticket(event: Event) -> CallEvent {
    match event {
        Event::Wrote(_) => CallEvent::Wrote,
        Event::Replayed(_) => CallEvent::Replayed,
        Event::WriteLost(_) => CallEvent::WriteLost,
        other => CallEvent::Other(other),
    }
}

fn operation_name(clean: &CleanRun, call: &JobCall, keys: &HashMap<&str, usize>) -> String {
    let operation = &call.request.operation;
    if clean.times(clean.kind_of(call)) > 0 {
        clean.template(operation).to_string()
    } else {
        operation.masked(|_, segment| is_id(segment) || keys.contains_key(segment)).to_string()
    }
}

fn key_use<'r>(call: &'r JobCall, keys: &mut HashMap<&'r str, usize>, is_long: bool) -> KeyUse {
    let Some(key) = call.request.key_text() else { return KeyUse::Missing };
    let known = keys.len();
    let number = *keys.entry(key).or_insert(known + 1);
    let shown = if is_long { None } else { Some(number) };
    if number > known { KeyUse::New(shown) } else { KeyUse::Same(shown) }
}
