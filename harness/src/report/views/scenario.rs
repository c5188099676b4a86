//! The report of `scenario`.

use retrylab_mock_service::MILLISECOND;
use serde_json::{Value, json};

use super::narrate::narrate;
use super::phrase::{command, count, outcome_label, verdict_tone};
use crate::input::word;
use crate::model::outcome::{Outcome, Tally, Verdict};
use crate::model::trace::Run;
use crate::report::document::{Block, Cell, Document, Tone};
use crate::report::formats::html::{Card, Section};
use crate::report::formats::junit::{Case, Problem, Suite};
use crate::report::{JSON_FORMAT, Report};
use crate::study::scenario::{Comparison, Miss, Origin, Row, Scenario, rule};

pub(super) const TALLY_HEADER: [&str; 5] = ["Tickets written", "Calls", "Duplicates", "Outcome", "Verdict"];

pub struct ScenarioReport {
    pub comparisons: Vec<Comparison>,
    /// Tell each scenario in full, even when there are several.
    pub with_traces: bool,
    /// In front of a class the table would give the ending away.
    pub table_last: bool,
    pub wire: bool,
}

impl Report for ScenarioReport {
    fn document(&self) -> Document {
        let mut document = Document::default();
        let hint = if self.with_traces { "" } else { " Add --trace for the steps." };
        let is_single = self.comparisons.len() == 1;
        if !is_single && !self.table_last {
            self.matrix(&mut document, hint);
        }
        if is_single || self.with_traces {
            self.comparisons.iter().for_each(|comparison| self.story(&mut document, comparison));
        }
        if !is_single && self.table_last {
            self.matrix(&mut document, hint);
        }
        self.expectations(&mut document);
        document
    }

    fn json(&self) -> Value {
        let result = |row: &Row| {
            let mut result = run_json(&row.strategy.name, &row.run);
            result["expect"] =
                json!(row.misses.as_ref().map(|misses| json!({"held": misses.is_empty(), "misses": misses})));
            result
        };
        let scenarios = self.comparisons.iter().map(|Comparison { scenario, rows }| {
            json!({"name": scenario.name, "title": scenario.title, "story": scenario.story, "lesson": scenario.lesson,
                   "results": rows.iter().map(result).collect::<Value>()})
        });
        json!({"format": JSON_FORMAT, "scenarios": scenarios.collect::<Value>()})
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let mut sections: Vec<Section<'_>> = Vec::new();
        if self.comparisons.len() > 1 {
            let mut overview = Section::default();
            self.matrix(&mut overview.before, "");
            sections.push(overview);
        }
        for comparison in &self.comparisons {
            let cards = comparison
                .rows
                .iter()
                .map(|row| Card::new(&row.strategy.label, &row.strategy.summary, &row.run));
            let mut section = Section { cards: cards.collect(), ..Section::default() };
            opening(&mut section.before, &comparison.scenario);
            closing(&mut section.after, comparison);
            comparison.rows.iter().for_each(|row| self.miss(&mut section.after, comparison, row));
            sections.push(section);
        }
        sections
    }

    fn suites(&self) -> Vec<Suite> {
        let suite = |comparison: &Comparison| {
            let case = |row: &Row| {
                let mut details = Document::default();
                details.heading(&row.strategy.label, summary(&row.run.tally));
                tell(&mut details, &row.run);
                self.miss(&mut details, comparison, row);
                let problem = row.missed().then(|| (Problem::Failure, misses(row)));
                Case { name: row.strategy.name.clone(), problem, details }
            };
            Suite {
                name: comparison.scenario.name.clone(),
                cases: comparison.rows.iter().map(case).collect(),
            }
        };
        self.comparisons.iter().map(suite).collect()
    }
}

impl ScenarioReport {
    fn rows(&self) -> impl Iterator<Item = (&Comparison, &Row)> {
        self.comparisons
            .iter()
            .flat_map(|comparison| comparison.rows.iter().map(move |row| (comparison, row)))
    }

    fn story(&self, document: &mut Document, comparison: &Comparison) {
        let Comparison { scenario, rows } = comparison;
        let table = |document: &mut Document| {
            document.table(
                ["Strategy"].iter().chain(&TALLY_HEADER),
                rows.iter().map(|row| tally_cells(&row.strategy.label, &row.run.tally)),
            );
        };
        opening(document, scenario);
        if !self.table_last {
            table(document);
        }
        for row in rows {
            document.heading(&row.strategy.label, &row.strategy.summary);
            tell(document, &row.run);
        }
        if self.table_last {
            table(document);
        }
        closing(document, comparison);
    }

    fn matrix(&self, document: &mut Document, hint: &str) {
        let mut labels: Vec<&str> = Vec::new();
        for (_, row) in self.rows() {
            if !labels.contains(&&*row.strategy.label) {
                labels.push(&row.strategy.label);
            }
        }
        let line = |comparison: &Comparison| {
            let cells = labels.iter().map(|label| {
                let row = comparison.rows.iter().find(|row| row.strategy.label == *label);
                row.map_or_else(|| Cell::text("not run"), |row| matrix_cell(&row.run.tally))
            });
            [Cell::text(&comparison.scenario.name)].into_iter().chain(cells).collect()
        };
        document.title(count(self.comparisons.len() as u64, "scenario"));
        document.paragraph(format!("Each cell is tickets written/calls, then the verdict.{hint}"));
        document.table(["Scenario"].iter().chain(&labels), self.comparisons.iter().map(line));
    }

    fn expectations(&self, document: &mut Document) {
        for Comparison { scenario, rows } in
            self.comparisons.iter().filter(|it| it.scenario.origin != Origin::BuiltIn)
        {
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
        let checked = self.rows().filter(|(_, row)| row.misses.is_some()).count();
        let missed = self.rows().filter(|(_, row)| row.missed()).count();
        let is_demo = matches!(&self.comparisons[..], [only] if only.scenario.origin == Origin::BuiltIn);
        if missed > 0 {
            document.paragraph(format!("{missed} of {} did not hold.", count(checked as u64, "expectation")));
        } else if checked > 0 && !is_demo {
            document.paragraph(format!("{} checked, and none failed.", count(checked as u64, "expectation")));
        }
        self.rows().for_each(|(comparison, row)| self.miss(document, comparison, row));
    }

    fn miss(&self, document: &mut Document, comparison: &Comparison, row: &Row) {
        if !row.missed() {
            return;
        }
        document.labelled(
            "Failed",
            Tone::Bad,
            format!("{}, {}: {}", comparison.scenario.name, row.strategy.name, misses(row)),
        );
        let mut arguments = [vec!["scenario".to_owned()], comparison.scenario.arguments()].concat();
        arguments.extend(["--strategy".to_owned(), row.strategy.argument()]);
        arguments.extend(self.wire.then(|| "--wire".to_owned()));
        document.push(Block::Command("Reproduce", command(arguments)));
    }
}

fn opening(document: &mut Document, scenario: &Scenario) {
    document.title(&scenario.title);
    scenario.story.iter().for_each(|story| document.paragraph(story));
}

fn closing(document: &mut Document, comparison: &Comparison) {
    unmet_faults(comparison).into_iter().for_each(|note| document.note(note));
    comparison.scenario.lesson.iter().for_each(|lesson| document.labelled("Lesson", Tone::Plain, lesson));
}

fn misses(row: &Row) -> String {
    miss_text(row.misses.as_deref().unwrap_or_default())
}

pub(super) fn miss_text(misses: &[Miss]) -> String {
    let misses =
        misses.iter().map(|miss| format!("expected {} = {}, got {}", miss.field, miss.expected, miss.actual));
    misses.collect::<Vec<_>>().join("; ")
}

fn unmet_faults(Comparison { scenario, rows }: &Comparison) -> Vec<String> {
    let notes = scenario.rules.iter().enumerate().filter_map(|(index, rule)| {
        let spared: Vec<&Row> = rows.iter().filter(|row| !row.run.script.has_fired(index)).collect();
        let who = match spared.len() {
            0 => return None,
            2.. if spared.len() == rows.len() => "no strategy".to_owned(),
            _ => word::list(spared.iter().map(|row| &row.strategy.name), "and") + " never",
        };
        Some(format!("{who} met the fault {}.", rule::show(rule)))
    });
    notes.collect()
}

/// The trace of a run, and its receipt.
pub(super) fn tell(document: &mut Document, run: &Run) {
    document.push(Block::Trace(narrate(&run.trace)));
    run.receipt.iter().for_each(|receipt| document.push(Block::Receipt(Box::new(receipt.clone()))));
}

pub(super) fn summary(tally: &Tally) -> String {
    format!(
        "{}, {}, {}: {}",
        count(tally.tickets, "ticket"),
        count(tally.calls, "call"),
        tally.outcome,
        tally.verdict()
    )
}

pub(super) fn tally_cells(name: &str, tally: &Tally) -> Vec<Cell> {
    vec![
        Cell::text(name),
        Cell::number(tally.tickets),
        Cell::number(tally.calls),
        Cell::number(tally.duplicates()),
        Cell::text(outcome_label(tally.outcome)),
        Cell::text(tally.verdict()).tone(verdict_tone(tally.verdict())),
    ]
}

fn matrix_cell(tally: &Tally) -> Cell {
    let verified =
        if (tally.verdict(), tally.outcome) == (Verdict::Ok, Outcome::Verified) { ", verified" } else { "" };
    Cell::text(format!("{}/{} {}{verified}", tally.tickets, tally.calls, tally.verdict()))
        .tone(verdict_tone(tally.verdict()))
}

pub(super) fn run_json(strategy: &str, run: &Run) -> Value {
    let trace = narrate(&run.trace).into_iter();
    let trace = trace.map(|line| json!({"at_ms": line.at / MILLISECOND, "actor": line.actor, "kind": line.kind, "text": line.text}));
    json!({
        "strategy": strategy, "tickets": run.tally.tickets, "calls": run.tally.calls, "duplicates": run.tally.duplicates(),
        "outcome": run.tally.outcome, "verdict": run.tally.verdict(), "faults_fired": run.script.fired(),
        "trace": trace.collect::<Value>(), "receipt": run.receipt,
    })
}
