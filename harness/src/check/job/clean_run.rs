//! The specification of a job, learnt from two runs without faults: its calls and its writes.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::doubt::doubted_reads;
use super::id::{is_id, looks_random};
use super::operation::JobOperation;
use super::request::digest;
use super::shape::{self, Words};
use super::undo::undoes_something;
use super::{JobCall, JobRequest};
use crate::check::scripted_model::ModelTurn;

/// How far back a changed request is held against earlier ones.
const MAX_CALLS_RECALLED: usize = 1_000;

#[derive(Debug, Default)]
pub struct CleanRun {
    /// The calls of the second run. A job that caches a token makes these from then on.
    pub calls: Vec<CleanCall>,
    pub writes: Vec<ExpectedWrite>,
    /// An operation that the two runs did not write to equally often, with the two counts.
    pub disagreement: Option<(String, usize, usize)>,
    /// By how much the count of the user's own service rose. Whoever has counted fills it in.
    pub counted: Option<u64>,
    /// The turns of the stand-in model in each of the two runs.
    pub model_turns: [Vec<ModelTurn>; 2],
    /// The path segments that both runs have.
    steady_segments: HashSet<String>,
    /// Each [effect](JobRequest::effect) that was written, with `*` for its IDs.
    operations: HashMap<JobOperation, WrittenOperation>,
    /// Each write by a digest of its template and its words.
    by_words: HashMap<u64, usize>,
    /// For each write that is an item of a batch: the first write of that batch.
    batch_leads: HashMap<usize, usize>,
    /// How many calls there are of each kind.
    times: HashMap<u64, usize>,
}

#[derive(Debug)]
struct WrittenOperation {
    /// How many writes each run made to it.
    writes: [usize; 2],
    /// Where they are among the writes of the job.
    indices: Range<usize>,
    /// The slots whose words tell those writes apart.
    steady_slots: HashSet<u64>,
}

#[derive(Debug)]
pub struct CleanCall {
    pub request: Arc<JobRequest>,
    /// The operation, with `*` for each ID in its path.
    pub template: JobOperation,
    pub write: Option<usize>,
    /// See [`CleanRun::kind_of`].
    pub kind: u64,
    /// How many calls before it are of its kind.
    pub repeats: usize,
    /// It is named like a read, but it sends an ID that it may have made.
    pub may_write: bool,
}

/// Writes that nothing steady tells apart are one of these, which is then expected several times.
#[derive(Debug)]
pub struct ExpectedWrite {
    /// The operation, with `*` for what varies in its path.
    pub operation: JobOperation,
    pub template: JobOperation,
    pub expected: u64,
    /// Its requests in the second run, and in the first.
    pub samples: Vec<Arc<JobRequest>>,
    /// It is expected several times, and each time with other IDs, as in `/customers/ID/charges`.
    /// So the same IDs twice are a duplicate, even where the total is right.
    pub differs_by_ids: bool,
    pub words: Words,
}

impl CleanRun {
    /// Takes the calls of each of the two runs.
    pub fn learn(first: &[JobCall], second: &[JobCall]) -> Self {
        let segments = |run: &[JobCall]| -> HashSet<String> {
            run.iter().flat_map(|call| call.request.operation.path.split('/')).map(str::to_owned).collect()
        };
        let steady_segments = &segments(first) & &segments(second);
        let model_turns =
            [first, second].map(|run| run.iter().filter_map(|call| call.request.turn.clone()).collect());
        let mut clean = Self { model_turns, steady_segments, ..Self::default() };

        let mut operations: Vec<(JobOperation, [Vec<Arc<JobRequest>>; 2])> = Vec::new();
        let mut positions: HashMap<JobOperation, usize> = HashMap::new();
        for (which, run) in [second, first].into_iter().enumerate() {
            for request in distinct_writes(run) {
                let template = clean.template(&request.effect());
                let index = *positions.entry(template.clone()).or_insert(operations.len());
                if index == operations.len() {
                    operations.push((template, Default::default()));
                }
                operations[index].1[which].push(request);
            }
        }
        for (template, [later, earlier]) in operations {
            clean.learn_operation(template, &earlier, &later);
        }

        let mut calls = second.to_vec();
        clean.identify_all(&mut calls);
        for call in &calls {
            // An item that several batches have belongs to none of them.
            let writes = call.items.iter().filter_map(|item| item.write);
            for write in writes.filter(|write| clean.writes[*write].expected == 1) {
                clean.batch_leads.extend(call.write.map(|lead| (write, lead)));
            }
        }
        for (call, may_write) in calls.into_iter().zip(doubted_reads(first, second)) {
            let kind = clean.kind_of(&call);
            let so_far = clean.times.entry(kind).or_default();
            let repeats = std::mem::replace(so_far, *so_far + 1);
            let template = clean.template(&call.request.operation);
            clean.calls.push(CleanCall {
                request: call.request,
                template,
                write: call.write,
                kind,
                repeats,
                may_write,
            });
        }
        clean
    }

    /// How many effects all its writes should have together.
    pub fn expected_effects(&self) -> u64 {
        self.writes.iter().map(|write| write.expected).sum()
    }

    /// How many effects a count of the user's own service has to show. A PUT or a DELETE may change
    /// what is there and add nothing, so beside other writes it need not show.
    pub fn effects_that_add(&self) -> u64 {
        let adding = self.writes.iter().filter(|write| !write.samples[0].is_keyed_by_path());
        adding.map(|write| write.expected).sum::<u64>().max(1)
    }

    /// Whether `request` tells a monitor of something that does not happen without faults.
    pub fn is_report_of_a_fault(&self, request: &JobRequest) -> bool {
        request.is_write()
            && request.protocol.is_report()
            && !self.operations.contains_key(&self.template(&request.effect()))
    }

    /// The most writes that one run made to the operation of `request`. `None` unless both runs wrote to it.
    pub fn writes_to(&self, request: &JobRequest) -> Option<usize> {
        let [first, second] = self.operations.get(&self.template(&request.effect()))?.writes;
        if first == 0 || second == 0 { None } else { Some(first.max(second)) }
    }

    fn learn_operation(
        &mut self,
        template: JobOperation,
        first: &[Arc<JobRequest>],
        second: &[Arc<JobRequest>],
    ) {
        let writes = [effects_of(first), effects_of(second)];
        if writes[0] != writes[1] {
            self.disagreement.get_or_insert((template.to_string(), writes[0], writes[1]));
        }
        let (slots, [first_words, second_words]) = shape::steady_words([first, second]);

        let start = self.writes.len();
        let mut resources = HashSet::new();
        for (request, words) in second.iter().zip(second_words) {
            let index = *self.by_words.entry(digest((&template, &words))).or_insert(self.writes.len());
            // Any number of PUTs to one path are one effect.
            let is_new_effect = !request.is_keyed_by_path() || resources.insert((index, request.key_text()));
            let shown = self.template(&request.operation);
            match self.writes.get_mut(index) {
                Some(write) => write.add(request, is_new_effect),
                None => self.writes.push(ExpectedWrite::new(request, &shown, words)),
            }
        }
        for write in &mut self.writes[start..] {
            let ids: HashSet<u64> = write.samples.iter().map(|sample| shape::ids(sample)).collect();
            write.differs_by_ids = write.expected > 1
                && !write.samples[0].is_keyed_by_path()
                && ids.len() == write.samples.len();
        }
        for (request, words) in first.iter().zip(first_words) {
            if let Some(&index) = self.by_words.get(&digest((&template, &words))) {
                self.writes[index].add(request, false);
            }
        }
        let indices = start..self.writes.len();
        self.operations.insert(template, WrittenOperation { writes, indices, steady_slots: slots });
    }

    pub fn template(&self, operation: &JobOperation) -> JobOperation {
        operation.masked(|_, segment| is_id(segment) || !self.steady_segments.contains(segment))
    }

    /// A number that is equal for the attempts at one write, and for other calls to one operation.
    pub fn kind_of(&self, call: &JobCall) -> u64 {
        match call.write {
            Some(write) => digest(self.batch_leads.get(&write).unwrap_or(&write)),
            None => digest(self.template(&call.request.operation)),
        }
    }

    /// How many calls of this kind the clean run makes.
    pub fn times(&self, kind: u64) -> usize {
        self.times.get(&kind).copied().unwrap_or(0)
    }

    /// Notes which write `call` is an attempt at, and each of its items, after the `earlier` calls of its run.
    pub fn identify(&self, call: &mut JobCall, earlier: &[JobCall]) {
        for item in &mut call.items {
            item.write = self.write_of(&item.request, earlier);
        }
        call.write = if call.items.is_empty() {
            self.write_of(&call.request, earlier)
        } else {
            let first = call.items.iter().find_map(|item| item.write);
            first.map(|write| *self.batch_leads.get(&write).unwrap_or(&write))
        };
    }

    /// Which write `request` is an attempt at, after the `earlier` calls of its run. `None` if it is
    /// harmless, or a write that the clean run does not make.
    fn write_of(&self, request: &JobRequest, earlier: &[JobCall]) -> Option<usize> {
        let usual = self.writes.iter().flat_map(|write| &write.samples).map(|sample| &**sample);
        if !request.is_write() || undoes_something(request, usual) {
            return None;
        }
        let template = self.template(&request.effect());
        let Some(operation) = self.operations.get(&template) else {
            return self.sent_elsewhere(request, earlier);
        };
        let words = shape::words(request).at_slots(|slot| operation.steady_slots.contains(&slot));
        if let Some(&exact) = self.by_words.get(&digest((&template, &words))) {
            return Some(exact);
        }
        // The body has changed, or is gone. Where it is equally like several, the run's history decides.
        let mut latest: HashMap<usize, (usize, &JobCall)> = HashMap::new();
        let recent = earlier.iter().flat_map(JobCall::parts).rev().take(MAX_CALLS_RECALLED);
        for (age, call) in recent.enumerate() {
            if let Some(write) = call.write {
                latest.entry(write).or_insert((MAX_CALLS_RECALLED - age, call));
            }
        }
        let candidates = operation.indices.clone();
        let best = candidates.rev().max_by_key(|&index| {
            let attempt = latest.get(&index).copied().map(|(_, call)| call);
            let has_its_key =
                request.key.is_some() && attempt.is_some_and(|call| call.request.key == request.key);
            let has_failed = attempt.is_some_and(JobCall::has_failed);
            let position = latest.get(&index).copied().map(|(position, _)| position);
            (
                shape::likeness(&self.writes[index].words, &words),
                has_its_key,
                has_failed,
                attempt.is_none(),
                position,
            )
        })?;
        // After "started" has been confirmed, "retrying" is another message and not the same one again.
        let is_done = latest.get(&best).copied().is_some_and(|(_, call)| !call.has_failed());
        let known = &self.writes[best];
        let is_unrelated = !request.is_keyed_by_path()
            && latest
                .get(&best)
                .copied()
                .is_some_and(|(_, call)| shape::are_unrelated(request, &call.request));
        if is_unrelated || (is_done && shape::has_another_body(request, &words, &known.words)) {
            None
        } else {
            Some(best)
        }
    }

    /// A fallback to another path is the same write if it has the same body.
    fn sent_elsewhere(&self, request: &JobRequest, earlier: &[JobCall]) -> Option<usize> {
        let failed = earlier.iter().rfind(|call| call.write.is_some() && !call.was_confirmed())?;
        let is_same = |old: &&JobCall| {
            let (old, is_item) = (&old.request, !failed.items.is_empty());
            let has_its_key = is_item && old.key.is_some() && old.key_text() == request.key_text();
            old.operation.method == request.operation.method
                && request.content.filled().next().is_some()
                && (has_its_key || old.content.members == request.content.members)
        };
        failed.parts().iter().find(is_same)?.write
    }

    /// Identifies the calls of a run that was made before the job was known.
    pub fn identify_all(&self, calls: &mut [JobCall]) {
        for index in 0..calls.len() {
            let (earlier, rest) = calls.split_at_mut(index);
            self.identify(&mut rest[0], earlier);
        }
    }

    /// How a sentence names a write.
    pub fn label(&self, write: usize) -> String {
        let operation = &self.writes[write].operation;
        let has_namesake = self.writes.iter().filter(|other| other.operation == *operation).count() > 1;
        let lead = self.batch_leads.get(&write).copied();
        match self.calls.iter().position(|call| call.write == Some(lead.unwrap_or(write))) {
            Some(index) if lead.is_some() => format!("an item of {}", self.calls[index].template),
            Some(index) if has_namesake => format!("{operation} (call {} of the clean run)", index + 1),
            _ => operation.to_string(),
        }
    }

    /// How a report names any call.
    pub fn name_of(&self, request: &JobRequest, write: Option<usize>) -> String {
        match write {
            Some(write) if request.items.is_empty() => self.writes[write].operation.to_string(),
            _ => request.operation.masked(|_, segment| looks_random(segment)).to_string(),
        }
    }
}

impl ExpectedWrite {
    fn new(request: &Arc<JobRequest>, template: &JobOperation, words: Words) -> Self {
        let operation = request.operation.masked(|_, segment| looks_random(segment));
        Self {
            operation,
            template: template.clone(),
            expected: 1,
            samples: vec![Arc::clone(request)],
            differs_by_ids: false,
            words,
        }
    }

    fn add(&mut self, request: &Arc<JobRequest>, is_expected: bool) {
        let path = &request.operation.path;
        if is_expected {
            self.expected += 1;
        }
        self.operation = self.operation.masked(|index, segment| path.split('/').nth(index) != Some(segment));
        self.samples.push(Arc::clone(request));
    }
}

/// How many effects these different writes have. All that replace one resource have one.
fn effects_of(writes: &[Arc<JobRequest>]) -> usize {
    let mut resources = HashSet::new();
    writes.iter().filter(|write| !write.is_keyed_by_path() || resources.insert(write.key_text())).count()
}

/// The writes of a clean run. A request that is sent again as it was counts once.
fn distinct_writes(run: &[JobCall]) -> Vec<Arc<JobRequest>> {
    let mut seen = HashSet::new();
    let mut writes = Vec::new();
    for call in run.iter().flat_map(JobCall::parts) {
        // The user's own service may first ask for credentials.
        let was_turned_away = matches!(call.status, Some(401 | 407 | 429));
        let request = &call.request;
        if request.is_write() && !was_turned_away && seen.insert((request.key_text(), request.fingerprint)) {
            writes.push(Arc::clone(request));
        }
    }
    writes
}
