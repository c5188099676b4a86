//! The report of `scenario` as rows of cards, for HTML and for the page.

use super::run::{card, row_anchor, scenario_anchor};
use super::scenario::{ScenarioReport, add_closing, add_opening, add_table};
use crate::report::document::{Card, Section};
use crate::study::scenario::Comparison;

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
    let mut sections = Vec::new();
    let mut section = Section { anchor: Some(scenario_anchor(scenario)), ..Section::default() };
    add_opening(&mut section.before, scenario);
    if comparison.has_several_servers() {
        add_table(&mut section.results, comparison);
    } else {
        section.has_scoreboard = true;
    }
    for rows in comparison.rows_by_server() {
        if comparison.has_several_servers() {
            sections.push(std::mem::take(&mut section));
            section.before.heading(format!("{}:", rows[0].server.name), &rows[0].server.summary);
        }
        for row in rows {
            let card = card(&row.strategy.label, &row.strategy.summary, &row.run);
            section.cards.push(Card { anchor: row_anchor(scenario, row), ..card });
        }
    }
    add_closing(&mut section.after, comparison);
    for row in &comparison.rows {
        report.add_failure(&mut section.after, scenario, row);
    }
    sections.push(section);
    sections
}
