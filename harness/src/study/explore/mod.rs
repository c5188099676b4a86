//! Tries every schedule of faults up to a bound, and keeps the shortest that break a strategy.

mod schedule;
mod search;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use retrylab_mock_service::Rule;
pub use schedule::{Choice, Menu};
pub use search::{Bounds, Found, Searched};

use crate::error::Result;
use crate::input::{Word, word};
use crate::model::outcome::{Tally, Verdict};
use crate::model::trace::Run;
use crate::strategy::Strategy;
use crate::study::meter::Meter;
use crate::study::scenario::{self, Expect, Saver, Scenario};

/// A result that somebody may want to rule out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    Verdict(Verdict),
    /// No ticket, whatever the claim. Without it, a client that never retries would look perfect.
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

    /// The harms, and the plain verdict, that a result counts as.
    pub fn of(tally: &Tally) -> impl Iterator<Item = Self> + use<> {
        [Self::Verdict(tally.verdict())].into_iter().chain((tally.tickets == 0).then_some(Self::Undone))
    }
}

pub struct Exploration {
    pub strategy: Strategy,
    pub searched: Searched,
    pub counterexamples: Vec<Counterexample>,
}

/// The shortest schedule that does one harm.
pub struct Counterexample {
    pub harm: Harm,
    pub rules: Vec<Rule>,
    pub run: Run,
    /// Where it was saved.
    pub file: Option<PathBuf>,
}

/// Gives counterexamples for the headline harms, and for those in `also`.
pub fn explore(
    strategy: Strategy,
    menu: &Menu,
    bounds: Bounds,
    also: &[Harm],
    meter: &dyn Meter,
) -> Exploration {
    let searched = search::search(&strategy, &strategy.name, menu, bounds, meter);
    let counterexamples = harms_to_show(also).into_iter().filter_map(|harm| {
        let rules = menu.rules(searched.found.shortest(harm)?);
        Some(Counterexample { harm, run: scenario::simulate(&strategy, &rules), rules, file: None })
    });
    Exploration { counterexamples: counterexamples.collect(), strategy, searched }
}

/// The headline harms and those in `also`, each once.
pub fn harms_to_show(also: &[Harm]) -> Vec<Harm> {
    let others = Verdict::ALL
        .iter()
        .copied()
        .map(Harm::Verdict)
        .filter(|harm| also.contains(harm) && !Harm::HEADLINE.contains(harm));
    Harm::HEADLINE.into_iter().chain(others).collect()
}

impl Exploration {
    pub fn counterexample(&self, harm: Harm) -> Option<&Counterexample> {
        self.counterexamples.iter().find(|counterexample| counterexample.harm == harm)
    }

    /// Writes each counterexample as a scenario that expects its result.
    pub fn save(&mut self, saver: &mut Saver) -> Result<()> {
        let strategy = &self.strategy;
        for found in &mut self.counterexamples {
            let (strategies, expectations) =
                (vec![strategy.clone()], vec![Expect::exactly(&strategy.name, &found.run.tally)]);
            found.file =
                Some(saver.save(&Scenario { strategies, expectations, ..found.scenario(&strategy.name) })?);
        }
        Ok(())
    }
}

impl Counterexample {
    pub fn scenario(&self, client: &str) -> Scenario {
        Scenario {
            name: format!("{client}-{}", self.harm.name()),
            title: format!("Shortest schedule for {client}: {}", self.harm.name()),
            ..Scenario::from_rules(self.rules.clone())
        }
    }
}
