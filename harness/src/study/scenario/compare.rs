//! Runs each scenario under each of its strategies.

use futures_util::{StreamExt, TryStreamExt, stream};
use retrylab_mock_service::{FaultKind, MINUTE, Micros, Rule, Script};

use super::expect::Miss;
use super::{Expect, Scenario, rule};
use crate::error::{Error, Result};
use crate::input::duration;
use crate::live::{http, wire};
use crate::model::profile::Receipt;
use crate::model::trace::Run;
use crate::sim;
use crate::strategy::Strategy;

/// Three sockets each, within the 256 open files that macOS allows by default.
const WIRE_RUNS_AT_ONCE: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transport {
    Simulated,
    /// `attended` runs ask a person for approval, so they go one at a time and only once.
    Wire {
        attended: bool,
    },
}

/// One scenario, and a row for each strategy.
#[derive(Debug)]
pub struct Comparison {
    pub scenario: Scenario,
    pub rows: Vec<Row>,
}

#[derive(Debug)]
pub struct Row {
    pub strategy: Strategy,
    pub run: Run,
    /// `None` if the scenario expects nothing of this strategy.
    pub misses: Option<Vec<Miss>>,
}

impl Comparison {
    /// The scenario, expecting just what it gave.
    pub fn as_scenario(&self) -> Scenario {
        let expectations = self.rows.iter().map(|row| Expect::exactly(&row.strategy.name, &row.run.tally));
        Scenario { expectations: expectations.collect(), ..self.scenario.clone() }
    }
}

impl Row {
    pub fn missed(&self) -> bool {
        self.misses.as_ref().is_some_and(|misses| !misses.is_empty())
    }
}

pub fn simulate(strategy: &Strategy, rules: &[Rule]) -> Run {
    let finished = sim::run(strategy, Script::new(rules), true);
    let receipt = strategy.action().zip(finished.request_id);
    Run {
        tally: finished.tally,
        receipt: receipt.map(|(action, id)| Receipt::new(action, &id, &finished.ending, sim::EPOCH)),
        trace: finished.trace,
        script: finished.faults,
    }
}

/// Runs each scenario under its own `strategies`.
pub fn compare(scenarios: Vec<Scenario>, transport: Transport) -> Result<Vec<Comparison>> {
    let jobs = || {
        scenarios
            .iter()
            .flat_map(|scenario| scenario.strategies.iter().map(move |strategy| (scenario, strategy)))
    };
    let runs: Vec<Run> = match transport {
        Transport::Simulated => {
            jobs().map(|(scenario, strategy)| simulate(strategy, &scenario.rules)).collect()
        }
        Transport::Wire { attended } => {
            jobs().try_for_each(|(scenario, strategy)| check_real_waits(scenario, strategy))?;
            let runs = stream::iter(jobs())
                .map(|(scenario, strategy)| wire::run(strategy, &scenario.rules, !attended));
            http::block_on(runs.buffered(if attended { 1 } else { WIRE_RUNS_AT_ONCE }).try_collect())?
        }
    };
    let mut runs = runs.into_iter();
    let comparisons = scenarios.into_iter().map(|scenario| {
        let rows = scenario.strategies.iter().zip(&mut runs).map(|(strategy, run)| Row {
            strategy: strategy.clone(),
            misses: scenario.misses(&strategy.name, &run.tally),
            run,
        });
        Comparison { rows: rows.collect(), scenario }
    });
    Ok(comparisons.collect())
}

fn check_real_waits(scenario: &Scenario, strategy: &Strategy) -> Result<()> {
    let refuse_long = |wait: Micros, cause: String| {
        if wait <= MINUTE {
            return Ok(());
        }
        let error = Error::new(format!("--wire would really wait {} for {cause}", duration::show(wait)));
        Err(error.help("keep delays to a minute, or leave out --wire"))
    };
    for rule in scenario.rules.iter().filter(|rule| rule.fault.kind != FaultKind::CrashClient) {
        let wait = rule.fault.delay.max(rule.fault.retry_after.unwrap_or(0));
        refuse_long(wait, format!("`{}` in {}", rule::show(rule), scenario.name))?;
    }
    refuse_long(strategy.longest_wait(), format!("the strategy {}", strategy.name))
}
