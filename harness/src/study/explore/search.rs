//! Walks the tree of schedules, one more fault at a time.
//!
//! Each round goes depth first and runs the shallower schedules again instead of storing them, so
//! memory follows the number of faults and not the number of schedules.

use rayon::prelude::*;
use retrylab_mock_service::CallId;

use super::Harm;
use super::schedule::{Choice, Menu, shorter};
use crate::model::outcome::{Tally, Verdict};
use crate::sim;
use crate::strategy::Behaviour;
use crate::study::meter::Meter;

/// Subtrees of this depth are left to one thread.
const SERIAL_DEPTH: usize = 2;
const MAX_PARALLEL_DEPTH: usize = 6;
const METER_STEP: u64 = 4_096;

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub faults: usize,
    pub schedules: u64,
}

#[derive(Debug)]
pub struct Searched {
    pub found: Found,
    /// Every schedule with at most this many faults was tried.
    pub complete_to: usize,
    pub complete: bool,
}

/// What some set of schedules came to. Merging is commutative, so the thread count cannot show.
#[derive(Debug, Default)]
pub struct Found {
    pub schedules: u64,
    /// For each verdict, and last for [`Harm::Undone`].
    harms: [(u64, Option<Vec<Choice>>); 7],
    /// How many schedules have one fault more than these.
    extensions: u64,
}

fn slot(harm: Harm) -> usize {
    match harm {
        Harm::Verdict(verdict) => verdict as usize,
        Harm::Undone => Verdict::Unresolved as usize + 1,
    }
}

impl Found {
    pub fn count(&self, harm: Harm) -> u64 {
        self.harms[slot(harm)].0
    }

    pub fn shortest(&self, harm: Harm) -> Option<&[Choice]> {
        self.harms[slot(harm)].1.as_deref()
    }

    pub fn add(&mut self, schedule: &[Choice], tally: &Tally) {
        self.schedules += 1;
        Harm::of(tally).for_each(|harm| self.offer(slot(harm), 1, schedule));
    }

    fn offer(&mut self, slot: usize, times: u64, schedule: &[Choice]) {
        let (count, shortest) = &mut self.harms[slot];
        *count += times;
        if shortest.as_ref().is_none_or(|shortest| shorter(schedule, shortest).is_lt()) {
            *shortest = Some(schedule.to_vec());
        }
    }

    fn merge(mut self, other: Self) -> Self {
        self.schedules += other.schedules;
        self.extensions += other.extensions;
        for (slot, (count, shortest)) in other.harms.into_iter().enumerate() {
            shortest.inspect(|schedule| self.offer(slot, count, schedule));
        }
        self
    }
}

pub fn search(
    behaviour: &(impl Behaviour + Sync),
    name: &str,
    menu: &Menu,
    bounds: Bounds,
    meter: &dyn Meter,
) -> Searched {
    let mut found = Found::default();
    let mut round_size = 1;
    for depth in 0..=bounds.faults {
        let budget = bounds.schedules - found.schedules;
        meter.begin(&format!("{name}, depth {depth}"), round_size.min(budget));
        let round = Round { behaviour, menu, depth, budget, meter };
        if round_size > budget {
            // One thread, so that the schedules which fit are always the same ones.
            return Searched {
                found: found.merge(round.serial(Vec::new())),
                complete_to: depth - 1,
                complete: false,
            };
        }
        let deepest = round.parallel(Vec::new());
        round_size = deepest.extensions;
        found = found.merge(deepest);
        if round_size == 0 {
            break;
        }
    }
    Searched { found, complete_to: bounds.faults, complete: true }
}

/// Tries the schedules with exactly `depth` faults.
struct Round<'a, B> {
    behaviour: &'a B,
    menu: &'a Menu,
    depth: usize,
    budget: u64,
    meter: &'a dyn Meter,
}

impl<B: Behaviour + Sync> Round<'_, B> {
    fn parallel(&self, schedule: Vec<Choice>) -> Found {
        if schedule.len() + SERIAL_DEPTH >= self.depth || schedule.len() == MAX_PARALLEL_DEPTH {
            return self.serial(schedule);
        }
        let mut calls = Vec::new();
        self.run(&schedule, &mut calls);
        let choices: Vec<Choice> = self.menu.extensions(&schedule, &calls).collect();
        let subtrees =
            choices.into_par_iter().map(|choice| self.parallel([&schedule[..], &[choice]].concat()));
        subtrees.reduce(Found::default, Found::merge)
    }

    fn serial(&self, mut schedule: Vec<Choice>) -> Found {
        let mut found = Found::default();
        let mut calls_by_depth = vec![Vec::new(); self.depth - schedule.len() + 1];
        self.descend(&mut schedule, &mut calls_by_depth, &mut found);
        self.meter.advance(found.schedules % METER_STEP);
        found
    }

    fn descend(&self, schedule: &mut Vec<Choice>, calls_by_depth: &mut [Vec<CallId>], found: &mut Found) {
        let Some((calls, deeper)) = calls_by_depth
            .split_first_mut()
            .filter(|_| found.schedules < self.budget && !self.meter.is_abandoned())
        else {
            return;
        };
        let tally = self.run(schedule, calls);
        let extensions = self.menu.extensions(schedule, calls);
        if deeper.is_empty() {
            found.add(schedule, &tally);
            found.extensions += extensions.count() as u64;
            if found.schedules.is_multiple_of(METER_STEP) {
                self.meter.advance(METER_STEP);
            }
            return;
        }
        for choice in extensions {
            schedule.push(choice);
            self.descend(schedule, deeper, found);
            schedule.pop();
        }
    }

    fn run(&self, schedule: &[Choice], calls: &mut Vec<CallId>) -> Tally {
        sim::run(self.behaviour, self.menu.replay(schedule, calls), false).tally
    }
}
