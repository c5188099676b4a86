//! The report of `explore`.

use serde_json::{Map, Value, json};

use super::narrate::narrate;
use super::phrase::{capitalised, command, count, grouped};
use super::scenario::summary;
use crate::error::Exit;
use crate::input::{Word, word};
use crate::model::outcome::Verdict;
use crate::report::document::{Block, Cell, Document, Tone};
use crate::report::formats::junit::{Case, Problem, Suite};
use crate::report::{JSON_FORMAT, Report};
use crate::study::explore::{Bounds, Counterexample, Exploration, Harm, Menu, Searched, harms_to_show};
use crate::study::scenario::{Scenario, rule};

pub struct ExploreReport {
    pub explorations: Vec<Exploration>,
    pub menu: Menu,
    pub bounds: Bounds,
    pub fail_on: Vec<Harm>,
}

impl ExploreReport {
    pub fn exit(&self) -> Exit {
        Exit::of(self.failures().next().is_some(), self.explorations.iter().any(|it| !it.searched.complete))
    }

    fn failures(&self) -> impl Iterator<Item = (&Exploration, &Counterexample)> {
        let all =
            self.explorations.iter().flat_map(|it| it.counterexamples.iter().map(move |found| (it, found)));
        all.filter(|(_, found)| self.fail_on.contains(&found.harm))
    }
}

pub(super) fn harm_label(harm: Harm) -> String {
    capitalised(&if harm == Harm::Undone { "left undone".to_owned() } else { harm.name().replace('-', " ") })
}

pub(super) fn faults(number: usize) -> String {
    count(number as u64, "fault")
}

/// The table of fewest faults, for each named search.
pub(super) fn headline<'a>(
    document: &mut Document,
    menu: &Menu,
    bounds: Bounds,
    searches: impl Iterator<Item = (&'a str, &'a Searched)>,
) {
    let kinds: Vec<String> = menu.faults.iter().map(rule::show_fault).collect();
    document.paragraph(format!("Each call meets no fault or one of: {}.", kinds.join(", ")));
    let row = |(name, searched): (&str, &Searched)| {
        let cells = Harm::HEADLINE.map(|harm| match searched.found.shortest(harm) {
            Some(schedule) => Cell::number(faults(schedule.len())).tone(if harm == Harm::Undone {
                Tone::Warning
            } else {
                Tone::Bad
            }),
            None if searched.complete => {
                Cell::number(format!("none in {}", searched.complete_to)).tone(Tone::Good)
            }
            None => Cell::number("cut short").tone(Tone::Warning),
        });
        [&[Cell::text(name)][..], &cells, &[Cell::number(grouped(searched.found.schedules))]].concat()
    };
    let header = ["Strategy".to_owned()]
        .into_iter()
        .chain(Harm::HEADLINE.map(harm_label))
        .chain(["Schedules".to_owned()]);
    let searches: Vec<_> = searches.collect();
    let any_finished = searches.iter().any(|(_, searched)| searched.complete);
    document.table(header, searches.into_iter().map(row));
    let (bound, within) = (bounds.faults, faults(bounds.faults));
    let scope = if any_finished {
        format!("\"None in {bound}\" is none within {within} of these kinds, in this model.")
    } else {
        "This is a result about this model.".to_owned()
    };
    document.paragraph(format!(
        "{scope} It is not a proof about production, and the counts are not probabilities."
    ));
}

pub(super) fn passed(document: &mut Document, fail_on: &[Harm], bounds: Bounds) {
    let harms = word::list(fail_on.iter().map(|harm| harm.name()), "or");
    document.labelled("Passed", Tone::Good, format!("no {harms} within {}.", faults(bounds.faults)));
}

pub(super) fn cut_short(name: &str, searched: &Searched) -> String {
    let (tried, finished) = (count(searched.found.schedules, "schedule"), faults(searched.complete_to));
    format!(
        "{name} reached the limit of {tried}, and is complete only to {finished}. Raise --max-schedules, or lower the bound."
    )
}

pub(super) fn searched_json(name: &str, searched: &Searched, counterexamples: &[&Counterexample]) -> Value {
    let verdicts = Verdict::ALL
        .iter()
        .map(|verdict| (verdict.to_string(), searched.found.count(Harm::Verdict(*verdict)).into()));
    let describe = |harm: Harm| {
        counterexamples.iter().find(|found| found.harm == harm).map(|found| {
            json!({"verdict": found.run.tally.verdict(), "faults": found.rules.len(),
                   "file": found.file.as_ref().map(|file| file.display().to_string()),
                   "schedule": found.rules.iter().map(rule::show).collect::<Value>()})
        })
    };
    let wrong = Harm::HEADLINE.into_iter().filter(|harm| *harm != Harm::Undone);
    json!({
        "strategy": name, "schedules": searched.found.schedules, "complete": searched.complete,
        "complete_to": searched.complete_to, "verdicts": verdicts.collect::<Map<String, Value>>(),
        "counterexamples": wrong.filter_map(describe).collect::<Value>(), "undone": describe(Harm::Undone),
    })
}

fn reproduce(exploration: &Exploration, found: &Counterexample) -> Block {
    let scenario = match &found.file {
        Some(file) => vec![file.display().to_string()],
        None => [
            Scenario::from_rules(found.rules.clone()).arguments(),
            vec!["-s".to_owned(), exploration.strategy.argument()],
        ]
        .concat(),
    };
    Block::Command("Reproduce", command(["scenario".to_owned()].into_iter().chain(scenario)))
}

pub(super) fn show(document: &mut Document, name: &str, found: &Counterexample) {
    let name =
        format!("{name}, {} with {}", harm_label(found.harm).to_lowercase(), faults(found.rules.len()));
    document.heading(name, summary(&found.run.tally));
    document.push(Block::Trace(narrate(&found.run.trace)));
}

/// A JUnit case for each harm. `gap` says why the search is incomplete, and `tell` writes out a
/// harm's counterexample and returns its number of faults.
pub(super) fn harm_cases(
    bounds: Bounds,
    fail_on: &[Harm],
    gap: Option<String>,
    tell: impl Fn(Harm, &mut Document) -> Option<usize>,
) -> Vec<Case> {
    let case = |harm: Harm| {
        let mut details = Document::default();
        let problem = match tell(harm, &mut details).map(faults) {
            Some(faults) if fail_on.contains(&harm) => {
                Some((Problem::Failure, format!("found with {faults}")))
            }
            Some(faults) => Some((Problem::Skipped, format!("found with {faults}, not in --fail-on"))),
            None => gap.clone().map(|gap| (Problem::Error, gap)),
        };
        Case { name: format!("no {} within {}", harm.name(), faults(bounds.faults)), problem, details }
    };
    harms_to_show(fail_on).into_iter().map(case).collect()
}

impl Report for ExploreReport {
    fn document(&self) -> Document {
        let mut document = Document::default();
        document.title(format!(
            "The fewest faults that break each strategy, out of at most {}",
            self.bounds.faults
        ));
        headline(
            &mut document,
            &self.menu,
            self.bounds,
            self.explorations.iter().map(|it| (&*it.strategy.name, &it.searched)),
        );
        for exploration in &self.explorations {
            for found in &exploration.counterexamples {
                show(&mut document, &exploration.strategy.name, found);
                document.push(reproduce(exploration, found));
            }
        }
        for Exploration { strategy, searched, .. } in
            self.explorations.iter().filter(|it| !it.searched.complete)
        {
            document.labelled("Incomplete", Tone::Warning, cut_short(&strategy.name, searched));
        }
        for (exploration, found) in self.failures() {
            let text = format!(
                "{}: {} with {}",
                exploration.strategy.name,
                found.harm.name(),
                faults(found.rules.len())
            );
            document.labelled("Failed", Tone::Bad, text);
            document.push(reproduce(exploration, found));
        }
        if !self.fail_on.is_empty() && self.exit() == Exit::Success {
            passed(&mut document, &self.fail_on, self.bounds);
        }
        document
    }

    fn json(&self) -> Value {
        let results = self.explorations.iter().map(|it| {
            searched_json(&it.strategy.name, &it.searched, &it.counterexamples.iter().collect::<Vec<_>>())
        });
        let kinds: Value = self.menu.faults.iter().map(rule::show_fault).collect();
        json!({"format": JSON_FORMAT, "max_faults": self.bounds.faults, "kinds": kinds, "results": results.collect::<Value>()})
    }

    fn suites(&self) -> Vec<Suite> {
        let suite = |exploration: &Exploration| {
            let Exploration { strategy, searched, .. } = exploration;
            let gap = (!searched.complete).then(|| cut_short(&strategy.name, searched));
            let cases = harm_cases(self.bounds, &self.fail_on, gap, |harm, details| {
                let found = exploration.counterexample(harm)?;
                show(details, &strategy.name, found);
                details.push(reproduce(exploration, found));
                Some(found.rules.len())
            });
            Suite { name: strategy.name.clone(), cases }
        };
        self.explorations.iter().map(suite).collect()
    }
}
