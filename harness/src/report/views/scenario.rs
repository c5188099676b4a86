//! The report of `scenario`: the story of one scenario, or a matrix of several.

use serde::Serialize;

use super::phrase::{command, count, verdict_tone};
use super::run::{RunJson, add_steps, card, miss_text, summary, tally_cells, tally_header};
use crate::input::word;
use crate::model::outcome::{Outcome, Tally, Verdict};
use crate::model::profile::Receipt;
use crate::report::Report;
use crate::report::document::{Block, Case, Cell, Document, Problem, Section, Suite, Tone};
use crate::study::scenario::{Comparison, Miss, Origin, Row, Scenario, rule};

pub struct ScenarioReport<'a> {
    pub comparisons: &'a [Comparison],
    /// Tell each scenario in full, even when there are several.
    pub with_traces: bool,
    /// In front of a class the table would give the ending away.
    pub table_last: bool,
    pub wire: bool,
}

impl Report for ScenarioReport<'_> {
    fn document(&self) -> Document {
        let mut document = Document::default();
        let hint = if self.with_traces { "" } else { " Add --trace for the steps." };
        let is_single = self.comparisons.len() == 1;
        if !is_single && !self.table_last {
            self.add_matrix(&mut document, hint);
        }
        if is_single || self.with_traces {
            for comparison in self.comparisons {
                self.add_story(&mut document, comparison);
            }
        }
        if !is_single && self.table_last {
            self.add_matrix(&mut document, hint);
        }
        self.add_expectations(&mut document);
        document
    }

    fn json(&self) -> impl Serialize {
        ComparisonsJson { scenarios: self.comparisons.iter().map(ComparisonJson::new).collect() }
    }

    fn sections(&self) -> Vec<Section> {
        let mut sections = Vec::new();
        if self.comparisons.len() > 1 {
            let mut overview = Section::default();
            self.add_matrix(&mut overview.before, "");
            sections.push(overview);
        }
        for comparison in self.comparisons {
            let mut section = Section::default();
            add_opening(&mut section.before, &comparison.scenario);
            add_closing(&mut section.after, comparison);
            for row in &comparison.rows {
                section.cards.push(card(&row.strategy.label, &row.strategy.summary, &row.run));
                self.add_miss(&mut section.after, &comparison.scenario, row);
            }
            sections.push(section);
        }
        sections
    }

    fn suites(&self) -> Vec<Suite> {
        let mut suites = Vec::new();
        for Comparison { scenario, rows } in self.comparisons {
            let cases = rows.iter().map(|row| self.case(scenario, row)).collect();
            suites.push(Suite { name: scenario.name.clone(), cases });
        }
        suites
    }
}

impl ScenarioReport<'_> {
    fn rows(&self) -> impl Iterator<Item = &Row> {
        self.comparisons.iter().flat_map(|comparison| &comparison.rows)
    }

    fn add_story(&self, document: &mut Document, comparison: &Comparison) {
        add_opening(document, &comparison.scenario);
        if !self.table_last {
            add_table(document, &comparison.rows);
        }
        for row in &comparison.rows {
            document.heading(&row.strategy.label, &row.strategy.summary);
            add_steps(document, &row.run);
        }
        if self.table_last {
            add_table(document, &comparison.rows);
        }
        add_closing(document, comparison);
    }

    fn add_matrix(&self, document: &mut Document, hint: &str) {
        let mut labels: Vec<&str> = Vec::new();
        for row in self.rows() {
            if !labels.contains(&&*row.strategy.label) {
                labels.push(&row.strategy.label);
            }
        }
        let mut lines = Vec::new();
        for Comparison { scenario, rows } in self.comparisons {
            let mut cells = vec![Cell::text(&scenario.name)];
            for label in &labels {
                cells.push(match rows.iter().find(|row| row.strategy.label == *label) {
                    Some(row) => matrix_cell(&row.run.tally),
                    None => Cell::text("not run"),
                });
            }
            lines.push(cells);
        }
        document.title(count(self.comparisons.len() as u64, "scenario"));
        document.paragraph(format!("Each cell is tickets written/calls, then the verdict.{hint}"));
        document.table(["Scenario"].iter().chain(&labels), lines);
    }

    fn add_expectations(&self, document: &mut Document) {
        for comparison in self.comparisons {
            add_unused_expectations(document, comparison);
        }
        let checked = self.rows().filter(|row| row.misses.is_some()).count() as u64;
        let missed = self.rows().filter(|row| row.missed()).count();
        let is_demo = matches!(self.comparisons, [only] if only.scenario.origin == Origin::BuiltIn);
        if missed > 0 {
            document.paragraph(format!("{missed} of {} did not hold.", count(checked, "expectation")));
        } else if checked > 0 && !is_demo {
            document.paragraph(format!("{} checked, and none failed.", count(checked, "expectation")));
        }
        for Comparison { scenario, rows } in self.comparisons {
            for row in rows {
                self.add_miss(document, scenario, row);
            }
        }
    }

    fn add_miss(&self, document: &mut Document, scenario: &Scenario, row: &Row) {
        if !row.missed() {
            return;
        }
        document.labelled(
            "Failed",
            Tone::Bad,
            format!("{}, {}: {}", scenario.name, row.strategy.name, misses(row)),
        );
        let mut arguments = scenario.arguments();
        arguments.extend(["--strategy".to_owned(), row.strategy.argument()]);
        if self.wire {
            arguments.push("--wire".to_owned());
        }
        document.push(Block::Command("Reproduce", command("scenario", arguments)));
    }

    fn case(&self, scenario: &Scenario, row: &Row) -> Case {
        let mut details = Document::default();
        details.heading(&row.strategy.label, summary(&row.run.tally));
        add_steps(&mut details, &row.run);
        self.add_miss(&mut details, scenario, row);
        let problem = if row.missed() { Some((Problem::Failure, misses(row))) } else { None };
        Case { name: row.strategy.name.clone(), problem, details }
    }
}

fn add_opening(document: &mut Document, scenario: &Scenario) {
    document.title(&scenario.title);
    if let Some(story) = &scenario.story {
        document.paragraph(story);
    }
}

fn add_table(document: &mut Document, rows: &[Row]) {
    document.table(
        tally_header("Strategy"),
        rows.iter().map(|row| tally_cells(&row.strategy.label, &row.run.tally)),
    );
}

/// Adds a note for each fault that some strategy never met, and the lesson.
fn add_closing(document: &mut Document, Comparison { scenario, rows }: &Comparison) {
    for (index, rule) in scenario.rules.iter().enumerate() {
        let spared: Vec<&Row> = rows.iter().filter(|row| !row.run.script.has_fired(index)).collect();
        let who = match spared.len() {
            0 => continue,
            2.. if spared.len() == rows.len() => "no strategy".to_owned(),
            _ => word::list(spared.iter().map(|row| &row.strategy.name), "and") + " never",
        };
        document.note(format!("{who} met the fault {}.", rule::show(rule)));
    }
    if let Some(lesson) = &scenario.lesson {
        document.closing("Lesson", lesson);
    }
}

fn add_unused_expectations(document: &mut Document, Comparison { scenario, rows }: &Comparison) {
    // A built-in scenario expects something of all nine strategies, and usually three of them run.
    if scenario.origin == Origin::BuiltIn {
        return;
    }
    let expected = scenario.expectations.iter().map(|expect| &expect.strategy);
    let idle: Vec<&String> =
        expected.filter(|name| rows.iter().all(|row| row.strategy.name != **name)).collect();
    if !idle.is_empty() {
        let (name, idle) = (&scenario.name, word::list(idle, "and"));
        document.note(format!(
            "{name} has [expect] for {idle}, which did not run. Use `strategies` or --strategy."
        ));
    }
}

fn misses(row: &Row) -> String {
    miss_text(row.misses.as_deref().unwrap_or_default())
}

fn matrix_cell(tally: &Tally) -> Cell {
    let is_verified = tally.verdict() == Verdict::Ok && tally.outcome == Outcome::Verified;
    let verified = if is_verified { ", verified" } else { "" };
    Cell::text(format!("{}/{} {}{verified}", tally.tickets, tally.calls, tally.verdict()))
        .tone(verdict_tone(tally.verdict()))
}

#[derive(Serialize)]
struct ComparisonsJson<'a> {
    scenarios: Vec<ComparisonJson<'a>>,
}

#[derive(Serialize)]
struct ComparisonJson<'a> {
    name: &'a str,
    title: &'a str,
    story: Option<&'a str>,
    lesson: Option<&'a str>,
    results: Vec<RowJson<'a>>,
}

#[derive(Serialize)]
struct RowJson<'a> {
    #[serde(flatten)]
    run: RunJson<'a>,
    receipt: Option<&'a Receipt>,
    expect: Option<ExpectJson<'a>>,
}

#[derive(Serialize)]
struct ExpectJson<'a> {
    held: bool,
    misses: &'a [Miss],
}

impl<'a> ComparisonJson<'a> {
    fn new(Comparison { scenario, rows }: &'a Comparison) -> Self {
        let results = rows.iter().map(|row| RowJson {
            run: RunJson::new(&row.strategy.name, &row.run),
            receipt: row.run.receipt.as_ref(),
            expect: row.misses.as_deref().map(|misses| ExpectJson { held: misses.is_empty(), misses }),
        });
        Self {
            name: &scenario.name,
            title: &scenario.title,
            story: scenario.story.as_deref(),
            lesson: scenario.lesson.as_deref(),
            results: results.collect(),
        }
    }
}
