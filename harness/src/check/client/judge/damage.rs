//! Finds a write that was stored with less in it than the clean run sends.

use std::collections::BTreeSet;

use super::count::attempts;
use crate::check::job::clean_run::ExpectedWrite;
use crate::check::job::id::is_id;
use crate::check::job::{CleanRun, JobCall, JobRequest, JobRun, shape};
use crate::check::protocol::content::Syntax;

/// What programming languages print for a value that is not there.
const BLANKS: [&[u8]; 5] = [b"undefined", b"None", b"null", b"nil", b"NaN"];

/// What is wrong with a request, next to the one that the clean run sent.
#[derive(Clone, Debug, PartialEq)]
pub enum Damage {
    Empty,
    CutShort,
    /// The names of the members that are gone or empty.
    Missing(Vec<String>),
    /// This member, or the path, should hold an ID from an earlier reply.
    LostId(String),
}

/// The first write that was stored with a damaged body, and what is wrong with it.
pub(super) fn first_damage<'r>(clean: &CleanRun, run: &'r JobRun) -> Option<(&'r JobCall, Damage)> {
    for attempts in attempts(clean, run) {
        for (index, call) in attempts.iter().enumerate() {
            let same_path = |later: &&JobCall| later.request.operation.path == call.request.operation.path;
            let is_stored = if call.request.is_keyed_by_path() {
                call.was_accepted()
                    && !attempts[index + 1..].iter().any(|later| later.was_accepted() && same_path(later))
            } else if run.counted.is_some() {
                // A success for a key that the user's service has accepted before is a replay.
                let has_its_key = |earlier: &&JobCall| {
                    call.request.key.is_some() && earlier.request.key == call.request.key
                };
                call.was_accepted()
                    && !attempts[..index].iter().any(|earlier| earlier.was_accepted() && has_its_key(earlier))
            } else {
                call.was_accepted()
            };
            if is_stored && let Some(damage) = damage(clean, call, attempts[..index].last().copied()) {
                return Some((call, damage));
            }
        }
    }
    None
}

/// What is wrong with the body of `call`. `previous` is the attempt before it at the same write.
fn damage(clean: &CleanRun, call: &JobCall, previous: Option<&JobCall>) -> Option<Damage> {
    let write = &clean.writes[call.write?];
    let content = &call.request.content;
    let samples = || write.samples.iter().map(|sample| &sample.content);
    if let Some(name) = lost_id(write, &call.request) {
        return Some(Damage::LostId(name));
    }
    if samples().any(|sample| sample.members == content.members) {
        return None;
    }
    if content.syntax == Syntax::Empty && samples().all(|sample| sample.syntax != Syntax::Empty) {
        return Some(Damage::Empty);
    }
    let is_steady = samples().all(|sample| sample.members == write.samples[0].content.members);
    let wholes = previous.map(|previous| &previous.request.content).into_iter();
    if wholes.chain(samples().take(usize::from(is_steady))).any(|whole| content.is_cut_from(whole)) {
        return Some(Damage::CutShort);
    }

    // A first attempt with other words in it is some other message, such as a report of the failure.
    let words = shape::at_slots(shape::words(&call.request), &write.words.keys().copied().collect());
    let is_retry = previous.is_some_and(|previous| !previous.was_confirmed());
    if !is_retry && words.iter().any(|(slot, word)| write.words[slot] != *word) {
        return None;
    }
    let missing = missing_members(write, &call.request);
    if missing.is_empty() { None } else { Some(Damage::Missing(missing)) }
}

/// The members that every clean request has, and `request` has not.
fn missing_members(write: &ExpectedWrite, request: &JobRequest) -> Vec<String> {
    // If a list has another length in each run, any of its items will do.
    let first = &write.samples[0].content;
    let lengths_vary = write.samples.iter().any(|sample| !sample.content.filled().eq(first.filled()));
    let names = |request: &JobRequest| -> BTreeSet<String> {
        let any_item = |part| if lengths_vary && is_id(part) { "*" } else { part };
        let filled = request.content.filled();
        filled.map(|name| name.split('/').map(any_item).collect::<Vec<_>>().join("/")).collect()
    };
    let mut required = names(&write.samples[0]);
    for sample in &write.samples[1..] {
        required = &required & &names(sample);
    }
    required.difference(&names(request)).cloned().collect()
}

/// Where the clean run passes on one of our IDs and `request` has a blank, as in `/orders/undefined/pay`.
fn lost_id(write: &ExpectedWrite, request: &JobRequest) -> Option<String> {
    // A member that is gone altogether is reported as missing.
    for name in request.content.filled().chain([shape::PATH]) {
        let had_id = write.samples.iter().all(|sample| shape::has_ticket_id(value(sample, name)));
        let now = value(request, name);
        if had_id && !shape::has_ticket_id(now) && shape::split(now).any(|word| BLANKS.contains(&word)) {
            return Some(name.to_owned());
        }
    }
    None
}

fn value<'r>(request: &'r JobRequest, name: &str) -> &'r [u8] {
    match request.content.members.get(name) {
        Some(value) => value,
        None if name == shape::PATH => request.operation.path.as_bytes(),
        None => b"",
    }
}
