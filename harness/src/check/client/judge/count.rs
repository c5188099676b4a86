//! Counts the effects of each write in one run, against those of the clean run.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use crate::check::job::{CleanRun, JobCall, JobRun, shape};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WriteCount {
    pub operation: String,
    pub expected: u64,
    pub effects: u64,
    /// Its index among the clean run's writes. `None` for a write that the clean run does not make,
    /// and for a count of all writes together.
    #[serde(skip)]
    pub write: Option<usize>,
    /// Of a write that differs by its IDs: those of each effect that repeats an earlier one.
    #[serde(skip)]
    pub repeated_ids: Vec<u64>,
}

impl WriteCount {
    /// For a write that the clean run does not make.
    pub(super) fn of_extra_write(operation: String, expected: u64, effects: u64) -> Self {
        Self { operation, expected, effects, write: None, repeated_ids: Vec::new() }
    }

    /// A write that the clean run does not make may be a proper answer to each fault, so it is no duplicate.
    pub fn extra(&self) -> u64 {
        if self.expected == 0 {
            return 0;
        }
        self.effects.saturating_sub(self.expected).max(self.repeated_ids.len() as u64)
    }

    pub fn missing(&self) -> u64 {
        (self.expected + self.repeated_ids.len() as u64).saturating_sub(self.effects)
    }
}

/// The attempts at each write of the clean run.
pub(super) fn attempts<'r>(clean: &CleanRun, run: &'r JobRun) -> Vec<Vec<&'r JobCall>> {
    let mut attempts = vec![Vec::new(); clean.writes.len()];
    for call in run.calls.iter().flat_map(JobCall::parts) {
        if let Some(write) = call.write {
            attempts[write].push(call);
        }
    }
    attempts
}

pub(super) fn count_writes(clean: &CleanRun, run: &JobRun) -> Vec<WriteCount> {
    let attempts = attempts(clean, run);
    let mut counts = Vec::new();
    for (index, (write, attempts)) in clean.writes.iter().zip(&attempts).enumerate() {
        let operation = write.operation.to_string();
        counts.push(WriteCount {
            operation,
            expected: write.expected,
            effects: effects(attempts),
            write: Some(index),
            repeated_ids: if write.differs_by_ids { repeated_ids(attempts) } else { Vec::new() },
        });
    }
    excuse_replaced(clean, &mut counts);
    match run.counted {
        Some(total) => share_out(total, counts, &attempts, clean),
        None => counts.into_iter().chain(unexpected(clean, run)).collect(),
    }
}

pub(super) fn effects(attempts: &[&JobCall]) -> u64 {
    let (by_path, by_key): (Vec<&JobCall>, Vec<&JobCall>) =
        attempts.iter().partition(|call| call.request.is_keyed_by_path());
    let paths: HashSet<Option<&str>> =
        by_path.iter().filter(|call| call.was_accepted()).map(|call| call.request.key_text()).collect();
    (paths.len() + by_key.iter().map(|call| call.tickets.len()).sum::<usize>()) as u64
}

/// A PUT that was left out is not missed once a later PUT to the same URL has been made.
fn excuse_replaced(clean: &CleanRun, counts: &mut [WriteCount]) {
    let mut replaced = HashSet::new();
    for (write, count) in clean.writes.iter().zip(counts).rev() {
        let request = &write.samples[0];
        if request.operation.method != "PUT" || write.expected != 1 {
            continue;
        }
        let query: Vec<_> =
            request.content.members.iter().filter(|(name, _)| name.starts_with('?')).collect();
        let url = (request.operation.address(), query);
        if count.effects > 0 {
            replaced.insert(url);
        } else if replaced.contains(&url) {
            count.expected = 0;
        }
    }
}

fn repeated_ids(attempts: &[&JobCall]) -> Vec<u64> {
    let mut seen = HashSet::new();
    let effects = attempts.iter().flat_map(|call| call.tickets.iter().map(|_| shape::ids(&call.request)));
    effects.filter(|ids| !seen.insert(*ids)).collect()
}

/// A count for each different request that is none of the clean run's writes.
fn unexpected(clean: &CleanRun, run: &JobRun) -> Vec<WriteCount> {
    let mut alike: Vec<Vec<&JobCall>> = Vec::new();
    let mut positions = HashMap::new();
    for call in run
        .calls
        .iter()
        .flat_map(JobCall::parts)
        .filter(|call| call.request.is_write() && call.write.is_none())
    {
        let index = *positions.entry(call.request.fingerprint).or_insert(alike.len());
        alike.resize(alike.len().max(index + 1), Vec::new());
        alike[index].push(call);
    }
    let count = |calls: &Vec<&JobCall>| {
        WriteCount::of_extra_write(clean.name_of(&calls[0].request, None), 0, effects(calls))
    };
    alike.iter().map(count).collect()
}

/// The user's own service gives one number for all writes. The calls that reached it show whose the effects are.
fn share_out(
    total: u64,
    mut counts: Vec<WriteCount>,
    attempts: &[Vec<&JobCall>],
    clean: &CleanRun,
) -> Vec<WriteCount> {
    let writes = clean.expected_effects();
    let in_clean_run = clean.counted.unwrap_or(writes);
    let repeats_a_write = clean.calls.iter().filter(|call| call.write.is_some()).count() as u64 > writes;
    // One call may make several items, such as an order and its lines.
    let expected = if repeats_a_write && in_clean_run > writes { writes } else { in_clean_run.max(1) };
    if let [only] = &mut counts[..] {
        (only.expected, only.effects) = (expected, total);
        return counts;
    }
    if expected != writes {
        return vec![WriteCount {
            operation: "all writes".to_owned(),
            expected,
            effects: total,
            write: None,
            repeated_ids: Vec::new(),
        }];
    }

    let mut left = total;
    counts.iter_mut().for_each(|count| count.effects = 0);
    let ceilings: Vec<[u64; 4]> =
        counts.iter().zip(attempts).map(|(count, calls)| ceilings(count, calls)).collect();
    for round in 0..4 {
        for (count, ceilings) in counts.iter_mut().zip(&ceilings) {
            let more = ceilings[round].saturating_sub(count.effects).min(left);
            count.effects += more;
            left -= more;
        }
    }
    counts
}

/// How many effects a write may have, from the likeliest to the least likely: one if the service
/// accepted it, one if it only reached the service, one for each new key, and one for each arrival.
fn ceilings(count: &WriteCount, attempts: &[&JobCall]) -> [u64; 4] {
    let (mut accepted, mut arrivals, mut as_new) = (0, 0, 0);
    let mut keys = HashSet::new();
    for call in attempts.iter().filter(|call| !call.upstream_statuses.is_empty()) {
        accepted += u64::from(call.was_accepted());
        arrivals += call.upstream_statuses.len() as u64;
        as_new += u64::from(call.request.key_text().is_none_or(|key| keys.insert(key)));
    }
    [accepted.min(count.expected), arrivals.min(count.expected), as_new, arrivals]
}
