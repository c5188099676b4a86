//! Schedules, and the walk that reaches each of them once.
//!
//! A schedule is a list of faults, each for one call. Schedules form a tree. The root has no fault,
//! and a child adds one fault to a call that comes after its parent's last. Up to that call both
//! runs are the same, so the parent's run shows which calls there are to choose from.

use std::cmp::Ordering;

use retrylab_mock_service::CallId;

use super::{Choice, Menu};
use crate::core::error::Result;
use crate::core::model::outcome::Tally;

/// The client that a search tests: a simulated strategy, or a user's command.
pub trait ClientUnderTest {
    fn run(&mut self, schedule: &[Choice]) -> Result<SearchedRun<'_>>;
}

/// All that a search needs to know of one run.
pub struct SearchedRun<'a> {
    pub calls: &'a [CallId],
    /// `None` if the run tested nothing.
    pub tally: Option<Tally>,
}

/// Orders counterexamples: fewer faults first, then earlier ones, then those first on the menu.
pub(super) fn compare(left: &[Choice], right: &[Choice]) -> Ordering {
    let by = |part: fn(&Choice) -> usize| left.iter().map(part).cmp(right.iter().map(part));
    left.len()
        .cmp(&right.len())
        .then_with(|| by(|choice| choice.position))
        .then_with(|| by(|choice| choice.fault))
}

/// The first call that a child of `schedule` may give a fault to.
fn first_free_position(schedule: &[Choice]) -> usize {
    schedule.last().map_or(0, |last| last.position + 1)
}

/// How many children `schedule` has, given that its run made `calls`.
pub fn count_children(menu: &Menu, schedule: &[Choice], calls: &[CallId]) -> u64 {
    let free_calls = calls.iter().skip(first_free_position(schedule));
    free_calls.map(|call| menu.applicable_to(*call).len() as u64).sum()
}

/// Goes depth first through the schedules that start with some prefix and have `depth` faults.
///
/// It runs the shorter schedules on its way instead of storing them, so its memory follows the
/// number of faults and not the number of schedules.
pub(super) struct Walk<'m> {
    menu: &'m Menu,
    depth: usize,
    schedule: Vec<Choice>,
    is_at_start: bool,
    /// The children still to visit, the next one last, each with the length of its parent.
    to_visit: Vec<(usize, Choice)>,
}

impl<'m> Walk<'m> {
    pub fn new(menu: &'m Menu, prefix: &[Choice], depth: usize) -> Self {
        Self { menu, depth, schedule: prefix.to_vec(), is_at_start: true, to_visit: Vec::new() }
    }

    /// The next schedule with `depth` faults. It has not been run.
    pub fn next(&mut self, client: &mut impl ClientUnderTest) -> Result<Option<&[Choice]>> {
        loop {
            if self.is_at_start {
                self.is_at_start = false;
            } else if let Some((parent_length, choice)) = self.to_visit.pop() {
                self.schedule.truncate(parent_length);
                self.schedule.push(choice);
            } else {
                return Ok(None);
            }
            if self.schedule.len() == self.depth {
                return Ok(Some(&self.schedule));
            }
            let calls = client.run(&self.schedule)?.calls;
            for position in (first_free_position(&self.schedule)..calls.len()).rev() {
                let call = calls[position];
                for &fault in self.menu.applicable_to(call).iter().rev() {
                    self.to_visit.push((self.schedule.len(), Choice { position, call, fault }));
                }
            }
        }
    }
}
