//! What a set of schedules came to: how many did each harm, and the shortest that did.

use super::Choice;
use super::schedule::compare;
use crate::core::input::Word;
use crate::core::model::harm::Harm;
use crate::core::model::outcome::{Tally, Verdict};

/// The index of a harm in [`Found::by_harm`].
fn index_of(harm: Harm) -> usize {
    match harm {
        Harm::Verdict(verdict) => verdict as usize,
        Harm::Undone => Verdict::ALL.len(),
    }
}

/// The results of many schedules. They are the same in whatever order schedules are added or merged,
/// so a search gives the same output on any number of threads.
#[derive(Debug, Default)]
pub struct Found {
    /// How many schedules gave a verdict.
    pub schedules: u64,
    /// How many schedules have one fault more than these.
    pub(super) children: u64,
    by_harm: [Harmful; Verdict::ALL.len() + 1],
}

/// The schedules that did one harm.
#[derive(Debug, Default)]
struct Harmful {
    count: u64,
    shortest: Option<Vec<Choice>>,
}

impl Harmful {
    fn add(&mut self, count: u64, schedule: &[Choice]) {
        self.count += count;
        if self.shortest.as_ref().is_none_or(|shortest| compare(schedule, shortest).is_lt()) {
            self.shortest = Some(schedule.to_vec());
        }
    }
}

impl Found {
    pub fn count(&self, harm: Harm) -> u64 {
        self.by_harm[index_of(harm)].count
    }

    pub fn shortest(&self, harm: Harm) -> Option<&[Choice]> {
        self.by_harm[index_of(harm)].shortest.as_deref()
    }

    pub(super) fn add(&mut self, schedule: &[Choice], tally: &Tally) {
        self.schedules += 1;
        self.by_harm[index_of(Harm::Verdict(tally.verdict()))].add(1, schedule);
        if Harm::Undone.is_done_by(tally) {
            self.by_harm[index_of(Harm::Undone)].add(1, schedule);
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.schedules += other.schedules;
        self.children += other.children;
        for (ours, theirs) in self.by_harm.iter_mut().zip(other.by_harm) {
            if let Some(schedule) = theirs.shortest {
                ours.add(theirs.count, &schedule);
            }
        }
    }
}
