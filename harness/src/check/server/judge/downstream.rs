//! Counts effects in the calls that the user's server has made to the stand-in.
//!
//! One request may make several writes, such as a charge and an email. So the two plain requests at
//! the start are the server's [clean run](CleanRun): one effect is what each of them did.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;
use http::Request;
use memchr::memmem;

use super::count::{CountOf, EffectCount};
use super::trial::KeyTrial;
use crate::check::job::id::{IdKind, looks_random};
use crate::check::job::operation::JobOperation;
use crate::check::job::trust::Trust;
use crate::check::job::{CleanRun, JobCall, Unreadable};
use crate::check::protocol::content::encoding::opened_body;
use crate::check::wire::template::holds_a_marker;
use crate::core::error::Error;

/// The trial that has what the server does while it has no request.
pub const IDLE: usize = 0;
/// The trials of the two plain requests.
pub const PLAIN_TRIALS: [usize; 2] = [1, 2];

pub struct DownstreamCall {
    pub seen: JobCall,
    pub trial: usize,
    pub has_effect: bool,
    /// As a report shows it.
    pub name: String,
    /// It holds that trial's marker or key. Otherwise it only came during that trial.
    is_marked: bool,
    /// How often its body has that trial's marker. A batch may hold the work of several requests.
    markers: usize,
    /// With `*` for each segment of its path that may be an ID.
    operation: JobOperation,
}

impl DownstreamCall {
    /// It belongs to the trial whose marker or key it holds. The `current` one goes first, and gets the rest.
    pub fn new(mut seen: JobCall, request: &Request<Bytes>, trials: &[KeyTrial], current: usize) -> Self {
        // The work in a batch is counted by its markers, and not by its items.
        seen.items.clear();
        let body = opened_body(request).unwrap_or_default();
        let mut bytes = [request.uri().to_string().as_bytes(), &body].concat();
        request.headers().values().for_each(|value| bytes.extend(value.as_bytes()));
        let holds = |text: &String| memmem::find(&bytes, text.as_bytes()).is_some();
        let marked = trials.iter().filter(|trial| trial.markers.iter().chain(&trial.keys).any(holds));
        let marked = marked.max_by_key(|trial| trial.number == current);
        // A real queue may still hold a job of an earlier check.
        let unmarked = if holds_a_marker(&bytes) { IDLE } else { current };
        let trial = marked.unwrap_or(&trials[unmarked]);
        Self {
            trial: trial.number,
            has_effect: false,
            name: seen.request.operation.masked(|_, segment| looks_random(segment)).to_string(),
            is_marked: marked.is_some(),
            markers: trial.markers.iter().map(|marker| memmem::find_iter(&body, marker).count()).sum(),
            operation: seen.request.operation.masked(|_, segment| IdKind::of(segment).is_some()),
            seen,
        }
    }

    /// Events and pings may share a path, so a marked call is never like an unmarked one.
    fn is_like(&self, other: &Self) -> bool {
        self.is_marked == other.is_marked && self.operation == other.operation
    }
}

#[derive(Default)]
pub struct DownstreamCalls {
    pub all: Vec<DownstreamCall>,
    /// The first thing about them that the stand-in could not take in.
    pub unreadable: Option<Unreadable>,
    /// The trials that met a fault at a step, which need not have been one of these calls.
    pub disturbed: HashSet<usize>,
    /// The unmarked writes of the plain requests, and the marked ones.
    clean: [CleanRun; 2],
    /// For each operation that both plain requests wrote with: the index of its first call, and how often they did.
    usual: Vec<(usize, usize)>,
}

impl DownstreamCalls {
    /// Call it after each effect of the idle trial or of a plain one, because those may come late.
    pub fn learn(&mut self) {
        self.clean = [false, true].map(|is_marked| {
            let [first, second]: [Vec<JobCall>; 2] = PLAIN_TRIALS.map(|trial| {
                let done = self.done(trial).filter(|call| call.is_marked == is_marked);
                done.map(|call| call.seen.clone()).collect()
            });
            CleanRun::learn(&first, &second)
        });
        self.usual.clear();
        for (index, call) in self.all.iter().enumerate() {
            if call.trial == PLAIN_TRIALS[0]
                && call.has_effect
                && !self.is_usual_write(call)
                && self.done_like(IDLE, call).next().is_none()
                && let Some(times) = self.clean_run_for(call).writes_to(&call.seen.request)
            {
                self.usual.push((index, times));
            }
        }
    }

    fn of(&self, trial: usize) -> impl Iterator<Item = &DownstreamCall> {
        self.all.iter().filter(move |call| call.trial == trial)
    }

    fn done(&self, trial: usize) -> impl Iterator<Item = &DownstreamCall> {
        self.of(trial).filter(|call| call.has_effect)
    }

    fn done_like<'a>(
        &'a self,
        trial: usize,
        plain: &'a DownstreamCall,
    ) -> impl Iterator<Item = &'a DownstreamCall> {
        self.done(trial).filter(|call| self.is_same_write(call, plain))
    }

    /// Whether `call` goes where a write of a plain request went. The two plain requests may have had an
    /// ID in common by chance, so an operation that they did not use is the one that it looks like.
    fn is_same_write(&self, call: &DownstreamCall, plain: &DownstreamCall) -> bool {
        let (clean, operation) = (self.clean_run_for(call), &call.seen.request.operation);
        let has_its_template = clean.template(operation) == clean.template(&plain.seen.request.operation);
        (call.is_marked == plain.is_marked && has_its_template)
            || (call.is_like(plain) && clean.writes_to(&call.seen.request).is_none())
    }

    fn clean_run_for(&self, call: &DownstreamCall) -> &CleanRun {
        &self.clean[usize::from(call.is_marked)]
    }

    fn usual_writes(&self) -> impl Iterator<Item = (&DownstreamCall, usize)> {
        self.usual.iter().map(|(index, times)| (&self.all[*index], *times))
    }

    pub fn usual_names(&self) -> Vec<String> {
        self.usual_writes().map(|(call, _)| call.name.clone()).collect()
    }

    /// What is taken on trust about the calls, each with its operation.
    pub fn trusted(&self) -> Vec<(Trust, String)> {
        self.all.iter().filter_map(|call| Some((Trust::of(&call.seen.request)?, call.name.clone()))).collect()
    }

    pub fn is_usual_write(&self, call: &DownstreamCall) -> bool {
        self.usual_index(call).is_some()
    }

    /// Which of the usual writes `call` is.
    pub fn usual_index(&self, call: &DownstreamCall) -> Option<usize> {
        let index = self.usual_writes().position(|(usual, _)| self.is_same_write(call, usual));
        index.filter(|_| call.seen.request.is_write())
    }

    /// How many attempts at one of the usual writes the trial has made.
    pub fn attempts(&self, trial: usize, usual: usize) -> usize {
        self.of(trial).filter(|call| self.usual_index(call) == Some(usual)).count()
    }

    pub fn has_usual_write(&self) -> bool {
        !self.usual.is_empty()
    }

    /// Whether a write is put down to the plain requests only because of when it came.
    pub fn has_unmarked_write(&self) -> bool {
        self.usual_writes().any(|(call, _)| !call.is_marked)
    }

    /// The writes that were done for a trial. A heartbeat, which also comes without a request, is none.
    pub fn writes_of(&self, trial: usize) -> impl Iterator<Item = &DownstreamCall> {
        self.done(trial).filter(|call| !self.done(IDLE).any(|idle| idle.is_like(call)))
    }

    /// A count for each of the usual writes.
    pub fn counts(&self, trial: usize) -> Vec<EffectCount> {
        let mut counts = Vec::new();
        for (usual, times) in self.usual_writes() {
            let mut alike: HashMap<(u64, Option<&str>), usize> = HashMap::new();
            for call in self.done_like(trial, usual) {
                let content = (call.seen.request.fingerprint, call.seen.request.key_text());
                *alike.entry(content).or_default() += (call.markers / usual.markers.max(1)).max(1);
            }
            // The same content twice is a duplicate, even where the total is right.
            let mut count = alike.values().sum::<usize>();
            if let Some(most_alike @ 2..) = alike.values().copied().max() {
                count = count.max((most_alike - 1) * times + 1);
            }
            counts.push(EffectCount {
                of: CountOf::Write(usual.name.clone()),
                count: count as u64,
                usual: times as u64,
            });
        }
        counts
    }

    /// How many times the trial has done the work of one request, by the write that it repeated most.
    /// It is 0 as long as the first write is not done.
    pub fn effects(&self, trial: usize) -> u64 {
        let counts: Vec<u64> =
            self.counts(trial).iter().map(|tally| tally.count.div_ceil(tally.usual)).collect();
        match counts.iter().copied().max() {
            Some(most @ 2..) => most,
            _ => counts.first().copied().unwrap_or(0),
        }
    }

    /// Whether a write that is still to come could be taken for one of the next trial.
    pub fn is_unfinished(&self, trial: usize) -> bool {
        self.usual_writes()
            .any(|(usual, times)| !usual.is_marked && self.done_like(trial, usual).count() < times)
    }

    /// The call with which the server looked for its write before it wrote again. A real service
    /// might have found it.
    pub fn looked_first(&self, trial: usize) -> Option<&str> {
        let calls: Vec<&DownstreamCall> = self.of(trial).collect();
        let is_effect = |call: &&DownstreamCall| call.has_effect && self.is_usual_write(call);
        let (first, last) = (calls.iter().position(is_effect)?, calls.iter().rposition(is_effect)?);
        let written = &calls[first].seen.request.operation.address();
        let is_a_look = |call: &&&DownstreamCall| {
            // A read that is made without a fault too is a look only if it goes to where the write went.
            let is_routine = self.of(PLAIN_TRIALS[1]).chain(self.of(IDLE)).any(|other| other.is_like(call));
            call.seen.got_empty_answer
                && (call.seen.request.operation.address().starts_with(written) || !is_routine)
        };
        Some(&calls[first..last].iter().find(is_a_look)?.name)
    }

    /// A write that only a fault brings about, such as a refund, or one to a second provider.
    pub fn unusual_write(&self, trial: usize) -> Option<&str> {
        let is_undisturbed = |trial: usize| {
            !self.disturbed.contains(&trial) && self.of(trial).all(|call| !call.seen.was_disturbed)
        };
        let comes_anyway = |call: &DownstreamCall| {
            self.is_usual_write(call)
                || self.all.iter().any(|other| other.is_like(call) && is_undisturbed(other.trial))
        };
        Some(&self.writes_of(trial).find(|call| !comes_anyway(call))?.name)
    }

    /// For the trial of a plain request that made no write.
    pub fn why_no_write(&self, trial: usize, program: &str) -> Error {
        let error = match self.of(trial).filter(|call| !call.has_effect).last() {
            Some(call) if call.seen.request.is_write() => {
                Error::new(format!("the second plain request repeated the key of the first in {}", call.name))
                    .help("put {marker} or {key} in the value that your server makes that key from")
            }
            Some(call) => Error::new(format!("the {program} made no write to the stand-in, only {}", call.name))
                .help("if that call is the write, name it with --submit"),
            None if trial == PLAIN_TRIALS[0] => Error::new(format!("the {program} never called the stand-in"))
                .help("it has to send its write to DOWNSTREAM_URL within --patience. If its URLs are fixed, add --intercept. If it writes to its own database, count that with --database and --table, or with --count-cmd"),
            None => Error::new("the second plain request made no call to the stand-in")
                .help("if your server takes its key from the body, put {key} there"),
        };
        error.inconclusive()
    }

    pub fn why_unreadable(&self) -> Option<String> {
        Some(format!("the program {}", self.unreadable.as_ref()?.text("DOWNSTREAM_URL")))
    }
}
