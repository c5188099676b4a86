//! What a set of schedules came to: how many did each harm, and the shortest that did.

use super::schedule::{Choice, compare};
use crate::error::Result;
use crate::input::{Word, word};
use crate::model::outcome::{Tally, Verdict};

/// A result that somebody may want to rule out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    Verdict(Verdict),
    /// No ticket was written, whatever the claim. Without it, a client that never retries would look perfect.
    Undone,
}

impl Harm {
    /// What every search reports on.
    pub const HEADLINE: [Self; 4] = [
        Self::Verdict(Verdict::Duplicate),
        Self::Verdict(Verdict::FalseSuccess),
        Self::Verdict(Verdict::FalseFailure),
        Self::Undone,
    ];

    pub fn parse(text: &str) -> Result<Self> {
        let harms =
            Verdict::ALL.iter().filter(|verdict| **verdict != Verdict::Ok).copied().map(Self::Verdict);
        word::pick("verdict", text, harms.chain([Self::Undone]).map(|harm| (harm.name(), harm)))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Verdict(verdict) => verdict.name(),
            Self::Undone => "undone",
        }
    }

    pub fn is_done_by(self, tally: &Tally) -> bool {
        match self {
            Self::Verdict(verdict) => tally.verdict() == verdict,
            Self::Undone => tally.tickets == 0,
        }
    }

    /// The headline harms, and then the others that are in `also`.
    pub fn headline_and(also: &[Self]) -> Vec<Self> {
        let mut harms = Self::HEADLINE.to_vec();
        for &verdict in Verdict::ALL {
            let harm = Self::Verdict(verdict);
            if also.contains(&harm) && !harms.contains(&harm) {
                harms.push(harm);
            }
        }
        harms
    }

    /// Its place in [`Found::by_harm`].
    fn place(self) -> usize {
        match self {
            Self::Verdict(verdict) => verdict as usize,
            Self::Undone => Verdict::ALL.len(),
        }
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
        self.by_harm[harm.place()].count
    }

    pub fn shortest(&self, harm: Harm) -> Option<&[Choice]> {
        self.by_harm[harm.place()].shortest.as_deref()
    }

    pub(super) fn add(&mut self, schedule: &[Choice], tally: &Tally) {
        self.schedules += 1;
        self.by_harm[Harm::Verdict(tally.verdict()).place()].add(1, schedule);
        if Harm::Undone.is_done_by(tally) {
            self.by_harm[Harm::Undone.place()].add(1, schedule);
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
