//! Finds a write that was stored with less in it than the clean run sends.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::count::attempts;
use crate::check::job::clean_run::ExpectedWrite;
use crate::check::job::id::is_id;
use crate::check::job::{CleanRun, JobCall, JobRequest, JobRun, shape};
use crate::check::protocol::content::{Content, Members, Syntax};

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

/// What the clean requests of one write have in common. It is worked out once, since there may be thousands.
struct Usual<'c> {
    write: &'c ExpectedWrite,
    bodies: HashSet<&'c Members>,
    has_body: bool,
    /// If a list has another length in each run, any of its items will do.
    lengths_vary: bool,
    /// The members that every one has.
    required: BTreeSet<String>,
    /// Those, and the path, in which every one passes on an ID of ours.
    with_our_id: Vec<&'c str>,
}

impl<'c> Usual<'c> {
    fn new(write: &'c ExpectedWrite) -> Self {
        let (samples, first) = (&write.samples, &write.samples[0].content);
        let lengths_vary = samples.iter().any(|sample| !sample.content.filled().eq(first.filled()));
        let mut required = filled_names(first, lengths_vary);
        if lengths_vary {
            for sample in samples {
                required = &required & &filled_names(&sample.content, lengths_vary);
            }
        }
        let has_our_id = |name: &&str| samples.iter().all(|sample| shape::has_ticket_id(value(sample, name)));
        Self {
            write,
            bodies: samples.iter().map(|sample| &sample.content.members).collect(),
            has_body: samples.iter().all(|sample| sample.content.syntax != Syntax::Empty),
            lengths_vary,
            required,
            with_our_id: first.filled().chain([shape::PATH]).filter(has_our_id).collect(),
        }
    }
}

/// The first write that was stored with a damaged body, and what is wrong with it.
pub(super) fn first_damage<'r>(clean: &CleanRun, run: &'r JobRun) -> Option<(&'r JobCall, Damage)> {
    for (write, attempts) in clean.writes.iter().zip(attempts(clean, run)) {
        let usual = Usual::new(write);
        let accepted = || attempts.iter().enumerate().filter(|(_, call)| call.was_accepted());
        let last_by_key: HashMap<_, _> =
            accepted().map(|(index, call)| (call.request.key_text(), index)).collect();
        let mut keys = HashSet::new();
        for (index, call) in accepted() {
            let key = call.request.key_text();
            let is_stored = if call.request.is_keyed_by_path() {
                last_by_key[&key] == index
            } else {
                // A success for a key that the user's service has accepted before is a replay.
                run.counted.is_none() || key.is_none() || keys.insert(key)
            };
            if is_stored && let Some(damage) = damage(&usual, call, attempts[..index].last().copied()) {
                return Some((call, damage));
            }
        }
    }
    None
}

/// What is wrong with the body of `call`. `previous` is the attempt before it at the same write.
fn damage(usual: &Usual, call: &JobCall, previous: Option<&JobCall>) -> Option<Damage> {
    let content = &call.request.content;
    if let Some(name) = usual.with_our_id.iter().find(|name| is_blank(value(&call.request, name))) {
        return Some(Damage::LostId((*name).to_owned()));
    }
    if usual.bodies.contains(&content.members) {
        return None;
    }
    if content.syntax == Syntax::Empty && usual.has_body {
        return Some(Damage::Empty);
    }
    let steady = usual.write.samples.first().filter(|_| usual.bodies.len() == 1);
    let mut wholes = previous.map(|previous| &previous.request).into_iter().chain(steady);
    if wholes.any(|whole| content.is_cut_from(&whole.content)) {
        return Some(Damage::CutShort);
    }
    let names = filled_names(content, usual.lengths_vary);
    let missing: Vec<String> = usual.required.difference(&names).cloned().collect();
    // An item that is sent alone does without what its batch had around it.
    let has_left_its_batch = usual.write.samples[0].span.is_some() && call.request.span.is_none();
    if missing.is_empty() || has_left_its_batch {
        return None;
    }

    // A first attempt with other words in it is some other message, such as a report of the failure.
    let is_retry = previous.is_some_and(|previous| !previous.was_confirmed());
    if !is_retry && shape::words(&call.request).disagrees_with(&usual.write.words) {
        return None;
    }
    Some(Damage::Missing(missing))
}

/// With `any_item`, each index in a name is `*`.
fn filled_names(content: &Content, any_item: bool) -> BTreeSet<String> {
    let shown = |part| if any_item && is_id(part) { "*" } else { part };
    content.filled().map(|name| name.split('/').map(shown).collect::<Vec<_>>().join("/")).collect()
}

/// Whether it has a blank in place of one of our IDs, as `/orders/undefined/pay` does. A member that is
/// gone altogether is reported as missing.
fn is_blank(value: &[u8]) -> bool {
    !shape::has_ticket_id(value) && shape::split(value).any(|word| BLANKS.contains(&word))
}

fn value<'r>(request: &'r JobRequest, name: &str) -> &'r [u8] {
    match request.content.members.get(name) {
        Some(value) => value,
        None if name == shape::PATH => request.operation.path.as_bytes(),
        None => b"",
    }
}
