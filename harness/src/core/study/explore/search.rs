//! The one search, for simulated strategies and for users' commands alike.
//!
//! It goes in rounds: first the schedule without a fault, then all those with one fault, and so on.
//! The caller runs each round, because a simulation is best spread over threads, while a real
//! command has to be awaited:
//!
//! ```text
//! while let Some(round) = search.next_round() {
//!     search.finish_round([round.run(&[], &mut client, meter)?]);
//! }
//! ```

use super::Choice;
use super::schedule::{ClientUnderTest, Walk, count_children};
use super::{Found, Menu};
use crate::core::error::Result;
use crate::core::study::meter::Meter;

const SCHEDULES_PER_METER_STEP: u64 = 4_096;
/// With this many parts to a round, no thread is left idle for long.
const ENOUGH_PARTS: u64 = 200;

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// The most faults in one schedule.
    pub faults: usize,
    /// The most schedules in the whole search.
    pub schedules: u64,
}

/// The result of a search.
#[derive(Debug)]
pub struct Searched {
    pub found: Found,
    /// Every schedule with at most this many faults was tried.
    pub complete_to: usize,
    pub complete: bool,
}

pub struct Search<'m> {
    menu: &'m Menu,
    bounds: Bounds,
    found: Found,
    /// How many faults the schedules of the next round have, and how many of them there are.
    depth: usize,
    size: u64,
    /// The depth at which later rounds are split into parts.
    split_depth: Option<usize>,
    is_cut_short: bool,
}

impl<'m> Search<'m> {
    pub fn new(menu: &'m Menu, bounds: Bounds) -> Self {
        Self {
            menu,
            bounds,
            found: Found::default(),
            depth: 0,
            size: 1,
            split_depth: None,
            is_cut_short: false,
        }
    }

    /// `None` when the search is over.
    pub fn next_round(&self) -> Option<Round<'m>> {
        if self.is_cut_short || self.depth > self.bounds.faults || self.size == 0 {
            return None;
        }
        let budget = self.bounds.schedules - self.found.schedules;
        // A round that does not fit stays in one part, so that it always tries the same schedules.
        let split_depth = if self.size <= budget { self.split_depth.unwrap_or(0) } else { 0 };
        Some(Round { menu: self.menu, depth: self.depth, size: self.size.min(budget), split_depth })
    }

    /// Takes in what each part of the round came to.
    pub fn finish_round(&mut self, parts: impl IntoIterator<Item = Found>) {
        let mut round = Found::default();
        for part in parts {
            round.merge(part);
        }
        // Each schedule of the next round is one of this round with a fault added. So the search
        // cannot go on if a schedule was left out or tested nothing.
        if round.schedules < self.size {
            self.is_cut_short = true;
        } else {
            if self.split_depth.is_none() && self.size >= ENOUGH_PARTS {
                self.split_depth = Some(self.depth);
            }
            self.depth += 1;
            self.size = round.children;
        }
        self.found.merge(round);
    }

    pub fn finish(self) -> Searched {
        let complete_to = if self.is_cut_short { self.depth.saturating_sub(1) } else { self.bounds.faults };
        Searched { found: self.found, complete_to, complete: !self.is_cut_short }
    }
}

/// The schedules with exactly `depth` faults, or as many of them as the bounds leave room for.
pub struct Round<'m> {
    menu: &'m Menu,
    pub depth: usize,
    pub size: u64,
    split_depth: usize,
}

impl Round<'_> {
    /// Lists the schedules without running them. `client` is asked only about shorter ones.
    pub fn schedules(&self, client: &mut impl ClientUnderTest) -> Result<Vec<Vec<Choice>>> {
        list(Walk::new(self.menu, &[], self.depth), self.size, client)
    }

    /// Prefixes that divide the round into parts, which can be run side by side.
    pub(super) fn parts(&self, client: &mut impl ClientUnderTest) -> Result<Vec<Vec<Choice>>> {
        list(Walk::new(self.menu, &[], self.split_depth), u64::MAX, client)
    }

    /// Runs the schedules that start with `prefix`. The empty prefix gives the whole round.
    pub fn run(
        &self,
        prefix: &[Choice],
        client: &mut impl ClientUnderTest,
        meter: &dyn Meter,
    ) -> Result<Found> {
        let mut found = Found::default();
        let mut walk = Walk::new(self.menu, prefix, self.depth);
        let mut tried = 0;
        meter.stop_if_abandoned()?;
        while tried < self.size
            && let Some(schedule) = walk.next(client)?
        {
            let run = client.run(schedule)?;
            if let Some(tally) = &run.tally {
                found.add(schedule, tally);
                found.children += count_children(self.menu, schedule, run.calls);
            }
            tried += 1;
            if tried.is_multiple_of(SCHEDULES_PER_METER_STEP) {
                meter.advance(SCHEDULES_PER_METER_STEP);
                meter.stop_if_abandoned()?;
            }
        }
        meter.advance(tried % SCHEDULES_PER_METER_STEP);
        Ok(found)
    }
}

fn list(mut walk: Walk<'_>, limit: u64, client: &mut impl ClientUnderTest) -> Result<Vec<Vec<Choice>>> {
    let mut schedules = Vec::new();
    while (schedules.len() as u64) < limit
        && let Some(schedule) = walk.next(client)?
    {
        schedules.push(schedule.to_vec());
    }
    Ok(schedules)
}
