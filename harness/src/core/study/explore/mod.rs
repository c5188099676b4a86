//! Tries every schedule of faults up to a bound, and keeps the shortest that break a client.
//!
//! Of two schedules that do the same harm it keeps the one with fewer faults, and then the one with earlier
//! faults. A search that was cut short never passes. For `blind` it finds that one fault is enough for a
//! duplicate: `submit:1:lose-response`.

mod found;
mod menu;
mod schedule;
mod search;
mod simulated;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub use found::Found;
pub use menu::{Choice, Kinds, Menu};
use retrylab_mock_service::Rule;
pub use schedule::{ClientUnderTest, SearchedRun, count_children};
pub use search::{Bounds, Search, Searched};

use super::Conclusion;
use super::meter::Meter;
use super::scenario::{self, Expect, Scenario};
use crate::core::error::Result;
use crate::core::model::conduct::Conduct;
use crate::core::model::harm::Harm;
use crate::core::model::server::Server;
use crate::core::model::trace::Run;
use crate::core::strategy::Strategy;

/// The result of `explore`.
pub struct Explored {
    /// Those of one server stand together.
    pub explorations: Vec<Exploration>,
    pub bounds: Bounds,
    /// The harms that make it fail.
    pub fail_on: Vec<Harm>,
}

/// The search of one strategy on one server.
pub struct Exploration {
    pub strategy: Strategy,
    pub server: Server,
    /// Its delays follow the strategy's timeout, so each strategy has a menu of its own.
    pub menu: Menu,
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

/// Searches each strategy on each server. It gives counterexamples for the headline harms and those
/// in `fail_on`.
pub fn explore(
    strategies: &[Strategy],
    servers: &[Server],
    kinds: &Kinds,
    bounds: Bounds,
    fail_on: Vec<Harm>,
    meter: &dyn Meter,
) -> Result<Explored> {
    let mut explorations = Vec::new();
    for server in servers {
        for strategy in strategies {
            let menu = kinds.menu(strategy.timeout());
            let name = server.qualify(&strategy.name);
            let searched = simulated::search(strategy, server.design, &name, &menu, bounds, meter)?;
            let mut counterexamples = Vec::new();
            for harm in Harm::headline_and(&fail_on) {
                if let Some(schedule) = searched.found.shortest(harm) {
                    // The search keeps no trace, so the run is made once more.
                    let rules = menu.rules(schedule);
                    let run = scenario::simulate(strategy, server, &rules, Conduct::default())?;
                    counterexamples.push(Counterexample { harm, rules, run, file: None });
                }
            }
            let (strategy, server) = (strategy.clone(), server.clone());
            explorations.push(Exploration { strategy, server, menu, searched, counterexamples });
        }
    }
    Ok(Explored { explorations, bounds, fail_on })
}

impl Explored {
    pub fn by_server(&self) -> Vec<&[Exploration]> {
        self.explorations.chunk_by(|left, right| left.server == right.server).collect()
    }

    /// The counterexamples for the harms in `fail_on`.
    pub fn failures(&self) -> Vec<(&Exploration, &Counterexample)> {
        let mut failures = Vec::new();
        for exploration in &self.explorations {
            for found in &exploration.counterexamples {
                if self.fail_on.contains(&found.harm) {
                    failures.push((exploration, found));
                }
            }
        }
        failures
    }

    pub fn conclusion(&self) -> Conclusion {
        let is_cut_short = self.explorations.iter().any(|exploration| !exploration.searched.complete);
        Conclusion::of(!self.failures().is_empty(), is_cut_short)
    }
}

impl Exploration {
    pub fn name(&self) -> String {
        self.server.qualify(&self.strategy.name)
    }

    /// Its duplicate, or else its false success, or else its false failure.
    pub fn worst(&self) -> Option<&Counterexample> {
        self.counterexamples
            .iter()
            .find(|found| found.harm != Harm::Undone && Harm::HEADLINE.contains(&found.harm))
    }

    /// A search that was cut short has not shown this.
    pub fn is_unbroken(&self) -> bool {
        self.searched.complete && self.worst().is_none()
    }

    /// The faults of `found`, as a scenario that runs this pair and expects the same result again.
    pub fn scenario(&self, found: &Counterexample) -> Scenario {
        Scenario {
            strategies: vec![self.strategy.clone()],
            servers: vec![self.server.clone()],
            expectations: vec![Expect::exactly(&self.strategy.declared_name, &found.run.tally)],
            ..found.scenario(&self.name())
        }
    }
}

impl Counterexample {
    /// Its faults as a scenario that is named after `client`.
    pub fn scenario(&self, client: &str) -> Scenario {
        Scenario {
            name: format!("{client}-{}", self.harm.name()),
            title: format!("Shortest schedule for {client}: {}", self.harm.name()),
            ..Scenario::from_rules(self.rules.clone())
        }
    }
}
