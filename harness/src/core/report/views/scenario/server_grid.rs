//! One scenario on several servers: a grid of results, and a choice of the runs that explain it.

use crate::core::report::document::{Cell, Document};
use crate::core::report::views::run::{add_steps, brief_cell, row_anchor};
use crate::core::strategy::Strategy;
use crate::core::study::scenario::{Comparison, Row, Scenario};

pub const LEGEND: &str = "Each cell is tickets written/calls, then the verdict.";

pub(super) fn result_cell(scenario: &Scenario, row: &Row) -> Cell {
    brief_cell(&row.run.tally).link(row_anchor(scenario, row)).failed_if(row.failed())
}

/// Adds a row for each server, and a column for each strategy.
pub(super) fn add_grid(document: &mut Document, comparison: &Comparison) {
    let names = comparison.scenario.strategies.iter().map(|strategy| &*strategy.label);
    let mut lines = Vec::new();
    for rows in comparison.rows_by_server() {
        let results = rows.iter().map(|row| result_cell(&comparison.scenario, row));
        lines.push(std::iter::once(Cell::text(&rows[0].server.name)).chain(results).collect());
    }
    document.table(std::iter::once("Server").chain(names), lines);
}

/// Adds the steps of every run, or else those of the one strategy that best shows how the servers differ.
pub(super) fn add_runs(document: &mut Document, comparison: &Comparison, tells_all: bool) {
    let only = if tells_all { None } else { most_telling(comparison) };
    if let Some(strategy) = only {
        let name = &strategy.name;
        document.paragraph(format!(
            "These are the steps of {name} on each server. Add --trace for all the runs."
        ));
    }
    for Row { strategy, server, run, .. } in &comparison.rows {
        if only.is_none_or(|only| only.is(strategy)) {
            document.heading(format!("{} on {}", strategy.label, server.name), &server.summary);
            add_steps(document, run);
        }
    }
}

/// The first of the strategies with the most different results. `None` if there is no choice.
fn most_telling(comparison: &Comparison) -> Option<&Strategy> {
    let different_results = |strategy: &&Strategy| {
        let rows = comparison.rows.iter().filter(|row| row.strategy.is(strategy));
        let mut results: Vec<_> = rows.map(|row| (row.run.tally.verdict(), row.run.tally.calls)).collect();
        results.sort_unstable();
        results.dedup();
        results.len()
    };
    match &comparison.scenario.strategies[..] {
        [_] => None,
        strategies => strategies.iter().rev().max_by_key(different_results),
    }
}
