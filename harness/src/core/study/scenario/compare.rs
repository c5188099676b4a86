//! Runs a scenario under each of its strategies, and holds the results against `[expect]`.

use retrylab_mock_service::{Limits, Rule, Script};

use super::expect::Miss;
use super::rule;
use super::{Expect, Scenario};
use crate::core::error::Result;
use crate::core::model::conduct::Conduct;
use crate::core::model::harm::Harm;
use crate::core::model::profile::Receipt;
use crate::core::model::server::Server;
use crate::core::model::trace::{Run, Step};
use crate::core::sim::{self, Mailbox, World};
use crate::core::strategy::Strategy;
use crate::core::study::Conclusion;

/// One scenario, and a row for each of its [pairs](Scenario::pairs).
#[derive(Debug)]
pub struct Comparison {
    pub scenario: Scenario,
    pub rows: Vec<Row>,
}

#[derive(Debug)]
pub struct Row {
    pub strategy: Strategy,
    pub server: Server,
    pub run: Run,
    /// `None` if the scenario expects nothing of this strategy.
    pub misses: Option<Vec<Miss>>,
    /// What it did of all that `--fail-on` rules out. `None` without that flag.
    pub harms: Option<Vec<Harm>>,
}

impl Comparison {
    /// `runs` has a run for each of the scenario's pairs, in their order.
    pub fn new(scenario: Scenario, runs: impl IntoIterator<Item = Run>) -> Self {
        let mut rows = Vec::new();
        for ((server, strategy), run) in scenario.pairs().into_iter().zip(runs) {
            let is_first_server = rows.len() < scenario.strategies.len();
            let misses = scenario.misses(&strategy.declared_name, is_first_server, &run);
            let done = scenario.fail_on.iter().copied().filter(|harm| harm.is_done_by(&run.tally));
            let harms = if scenario.fail_on.is_empty() { None } else { Some(done.collect()) };
            rows.push(Row { strategy: strategy.clone(), server, run, misses, harms });
        }
        Self { scenario, rows }
    }

    pub fn simulated(scenario: Scenario) -> Result<Self> {
        let mut runs = Vec::new();
        for (server, strategy) in scenario.pairs() {
            runs.push(simulate(strategy, &server, &scenario.rules, scenario.conduct)?);
        }
        Ok(Self::new(scenario, runs))
    }

    pub fn rows_by_server(&self) -> impl Iterator<Item = &[Row]> {
        self.rows.chunk_by(|left, right| left.server == right.server)
    }

    pub fn has_several_servers(&self) -> bool {
        self.scenario.servers.len() > 1
    }

    /// Takes what the network and the service did out of the traces.
    pub fn hide_unseen_steps(&mut self) {
        for row in &mut self.rows {
            row.run.trace.retain(|(_, step)| !matches!(step, Step::Unseen(..)));
        }
    }

    /// The scenario, changed to expect the results that it gave.
    pub fn as_scenario(&self) -> Scenario {
        let on_first_server = self.rows.iter().take(self.scenario.strategies.len());
        let expectations = on_first_server.map(|row| Expect::exactly(&row.strategy.name, &row.run.tally));
        Scenario { expectations: expectations.collect(), ..self.scenario.clone() }
    }
}

impl Row {
    pub fn name(&self) -> String {
        self.server.qualify(&self.strategy.name)
    }

    pub fn missed(&self) -> bool {
        self.misses.as_ref().is_some_and(|misses| !misses.is_empty())
    }

    pub fn failed(&self) -> bool {
        self.missed() || self.harms.as_ref().is_some_and(|harms| !harms.is_empty())
    }

    /// `None` if nothing was asked of it.
    pub fn passed(&self) -> Option<bool> {
        if self.misses.is_none() && self.harms.is_none() { None } else { Some(!self.failed()) }
    }
}

/// A bad verdict is what many scenarios are there to show, so it fails only where it was ruled out.
pub fn conclusion(comparisons: &[Comparison]) -> Conclusion {
    let any_failed = comparisons.iter().flat_map(|comparison| &comparison.rows).any(Row::failed);
    if any_failed { Conclusion::Failed } else { Conclusion::Passed }
}

/// Runs one strategy under these faults, and keeps its trace.
pub fn simulate(strategy: &Strategy, server: &Server, rules: &[Rule], conduct: Conduct) -> Result<Run> {
    let mailbox = Mailbox::with_trace();
    let script = Script::new(&rule::for_timeout(rules, strategy.timeout()));
    let finished = sim::run_with(
        conduct,
        &mut World::new(Limits::default(), server.design, &mailbox),
        strategy,
        script,
    )?;
    let receipt = match (strategy.action(), &finished.request_id) {
        (Some(action), Some(id)) => {
            Some(Receipt { is_simulated: true, ..Receipt::new(action, id, &finished.ending, sim::EPOCH) })
        }
        _ => None,
    };
    Ok(Run { tally: finished.tally, trace: mailbox.into_trace(), receipt, script: finished.faults })
}
