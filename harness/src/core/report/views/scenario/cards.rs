//! The report of `scenario` as rows of cards, for HTML and for the page.

use super::report::{ScenarioReport, add_idle_faults, add_lesson, add_opening, add_table, failure};
use crate::core::report::document::{Card, Section};
use crate::core::report::views::run::{card, row_anchor, scenario_anchor};
use crate::core::study::scenario::{Comparison, Origin, Row, Scenario};

pub(super) fn sections(report: &ScenarioReport<'_>) -> Vec<Section> {
    let mut sections = Vec::new();
    if report.comparisons.len() > 1 {
        let mut overview = Section::default();
        report.add_matrix(&mut overview.before, "");
        report.add_expectations(&mut overview.before);
        sections.push(overview);
    }
    for comparison in report.comparisons {
        sections.extend(sections_of(report, comparison));
    }
    sections
}

/// One section, or with several servers a grid and then a section for each.
fn sections_of(report: &ScenarioReport<'_>, comparison: &Comparison) -> Vec<Section> {
    let scenario = &comparison.scenario;
    let mut section = Section { anchor: Some(scenario_anchor(scenario)), ..Section::default() };
    add_opening(&mut section.before, scenario);
    // Whoever has just put a fault in has to see at once that it did nothing.
    if scenario.origin == Origin::Rules {
        add_idle_faults(&mut section.results, comparison);
    }
    if comparison.has_several_servers() {
        add_table(&mut section.results, comparison);
    } else {
        section.has_scoreboard = true;
        section.cards = cards(scenario, &comparison.rows);
    }
    if scenario.origin != Origin::Rules {
        add_idle_faults(&mut section.after, comparison);
    }
    add_lesson(&mut section.after, comparison);
    for row in &comparison.rows {
        report.add_failure(&mut section.after, scenario, row);
    }
    let mut sections = vec![section];
    for rows in comparison.rows_by_server().filter(|_| comparison.has_several_servers()) {
        let mut section = Section { cards: cards(scenario, rows), ..Section::default() };
        section.before.heading(format!("{}:", rows[0].server.name), &rows[0].server.summary);
        sections.push(section);
    }
    sections
}

fn cards(scenario: &Scenario, rows: &[Row]) -> Vec<Card> {
    let mut cards = Vec::new();
    for row @ Row { strategy, server, run, .. } in rows {
        let card = card(&server.qualify(&strategy.label), &strategy.summary, run);
        cards.push(Card {
            anchor: row_anchor(scenario, row),
            failure: row.failed().then(|| failure(row)),
            ..card
        });
    }
    cards
}
