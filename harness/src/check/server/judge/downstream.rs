//! Counts effects in the calls that the user's server has made to the stand-in.
//!
//! One request may make several writes, such as a charge and an email. So the two plain requests at
//! the start are the measure: one effect is what each of them did.

use std::collections::HashMap;

use crate::check::job::JobRequest;
use crate::check::job::id::looks_random;

/// The trial that has what the server does while it has no request.
pub const IDLE: usize = 0;
/// The trials of the two plain requests.
const PLAIN_TRIALS: [usize; 2] = [1, 2];

#[derive(Clone, Debug)]
pub struct DownstreamCall {
    /// A trial is one key and body of a probe, with their repeats.
    pub trial: usize,
    /// It holds that trial's marker or key. Otherwise it only came during that trial.
    pub is_marked: bool,
    /// How often its body has that trial's marker. A batch may hold the work of several requests.
    pub markers: usize,
    pub was_trapped: bool,
    /// As a report shows it.
    pub name: String,
    /// The same for calls that differ only in the IDs in their paths. Events and pings may share a
    /// path, so it also says whether the call is marked.
    operation: (String, bool),
    path: String,
    pub is_write: bool,
    /// Equal for the same request under the same key.
    content: (u64, Option<String>),
    pub has_effect: bool,
    /// It asked for something that the stand-in does not have, and got a made-up, empty answer.
    pub got_empty_answer: bool,
}

impl DownstreamCall {
    pub fn new(trial: usize, is_marked: bool, request: &JobRequest) -> Self {
        let may_be_id =
            |segment: &str| segment.len() >= 16 || segment.contains(|letter: char| letter.is_ascii_digit());
        Self {
            trial,
            is_marked,
            name: request.operation.masked(|_, segment| looks_random(segment)).to_string(),
            operation: (request.operation.masked(|_, segment| may_be_id(segment)).to_string(), is_marked),
            markers: 0,
            was_trapped: false,
            path: request.operation.path.clone(),
            is_write: request.is_write(),
            content: (request.fingerprint, request.key_text().map(str::to_owned)),
            has_effect: false,
            got_empty_answer: false,
        }
    }
}

#[derive(Default)]
pub struct DownstreamCalls(pub Vec<DownstreamCall>);

impl DownstreamCalls {
    pub fn of(&self, trial: usize) -> impl Iterator<Item = &DownstreamCall> {
        self.0.iter().filter(move |call| call.trial == trial)
    }

    fn done<'a>(
        &'a self,
        trial: usize,
        like: &'a DownstreamCall,
    ) -> impl Iterator<Item = &'a DownstreamCall> {
        self.of(trial).filter(|call| call.has_effect && call.operation == like.operation)
    }

    /// The writes that were done for a trial. A heartbeat, which also comes without a request, is none.
    pub fn writes_of(&self, trial: usize) -> impl Iterator<Item = &DownstreamCall> {
        self.of(trial)
            .filter(|call| call.has_effect && (call.is_marked || self.done(IDLE, call).next().is_none()))
    }

    /// Whether a write is put down to the plain requests only because of when it came.
    pub fn has_unmarked_write(&self) -> bool {
        self.usual_writes().iter().any(|(call, _)| !call.is_marked)
    }

    /// One call of each operation that both plain requests wrote with, and how often they did.
    fn usual_writes(&self) -> Vec<(&DownstreamCall, usize)> {
        let mut usual: Vec<(&DownstreamCall, usize)> = Vec::new();
        for call in self.writes_of(PLAIN_TRIALS[0]) {
            let [first, second] = PLAIN_TRIALS.map(|trial| self.done(trial, call).count());
            if second > 0 && usual.iter().all(|(known, _)| known.operation != call.operation) {
                usual.push((call, first.max(second)));
            }
        }
        usual
    }

    pub fn usual_names(&self) -> Vec<String> {
        self.usual_writes().iter().map(|(call, _)| call.name.clone()).collect()
    }

    pub fn is_usual_write(&self, call: &DownstreamCall) -> bool {
        call.is_write && self.usual_writes().iter().any(|(usual, _)| usual.operation == call.operation)
    }

    /// How many times the trial has done the work of one request, by the write that it repeated most.
    /// It is 0 as long as the first write is not done.
    pub fn effects(&self, trial: usize) -> u64 {
        let mut counts = Vec::new();
        for (usual, times) in self.usual_writes() {
            let mut alike: HashMap<&(u64, Option<String>), usize> = HashMap::new();
            for call in self.done(trial, usual) {
                *alike.entry(&call.content).or_default() += (call.markers / usual.markers.max(1)).max(1);
            }
            let most_alike = alike.values().copied().max().unwrap_or(0);
            counts.push(most_alike.max(alike.values().sum::<usize>().div_ceil(times)) as u64);
        }
        match counts.iter().copied().max() {
            Some(most @ 2..) => most,
            _ => counts.first().copied().unwrap_or(0),
        }
    }

    /// Whether a write that is still to come could be taken for one of the next trial.
    pub fn is_unfinished(&self, trial: usize) -> bool {
        self.usual_writes()
            .iter()
            .any(|(usual, times)| !usual.is_marked && self.done(trial, usual).count() < *times)
    }

    /// The call with which the server looked for its write before it wrote again. A real service
    /// might have found it.
    pub fn looked_first(&self, trial: usize) -> Option<&str> {
        let calls: Vec<&DownstreamCall> = self.of(trial).collect();
        let is_effect = |call: &&DownstreamCall| call.has_effect && self.is_usual_write(call);
        let (first, last) = (calls.iter().position(is_effect)?, calls.iter().rposition(is_effect)?);
        let is_a_look = |call: &&&DownstreamCall| {
            // A read that a plain request makes too is a look only if it goes to where the write went.
            let is_routine = self.of(PLAIN_TRIALS[1]).any(|plain| plain.operation == call.operation);
            let is_background = self.of(IDLE).any(|idle| idle.operation == call.operation);
            call.got_empty_answer
                && (call.path.starts_with(&calls[first].path) || !(is_routine || is_background))
        };
        Some(&calls[first..last].iter().find(is_a_look)?.name)
    }

    /// A write that only a fault brings about, such as a refund, or one to a second provider.
    pub fn unusual_write(&self, trial: usize) -> Option<&str> {
        let is_undisturbed = |trial: usize| self.of(trial).all(|call| !call.was_trapped);
        let comes_anyway = |call: &DownstreamCall| {
            self.0.iter().any(|other| other.operation == call.operation && is_undisturbed(other.trial))
        };
        Some(&self.writes_of(trial).find(|call| !comes_anyway(call))?.name)
    }
}
