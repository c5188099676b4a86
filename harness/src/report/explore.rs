//! The report of `explore`.

use serde_json::{Map, Value, json};

use super::document::{Block, Cell, Document, Tone};
use super::junit::{Case, Problem, Suite};
use super::narrate::narrate;
use super::phrase::{capitalised, command, count, grouped};
use super::scenario::summary;
use super::{JSON_FORMAT, Report};
use crate::error::Exit;
use crate::explore::{Bounds, Counterexample, Exploration, Harm, Menu, Searched};
use crate::input::{Word, word};
use crate::outcome::Verdict;
use crate::scenario::{Scenario, rule};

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
    document.table(header, searches.map(row));
}

pub(super) fn cut_short(name: &str, searched: &Searched) -> String {
    let (tried, finished) = (count(searched.found.schedules, "schedule"), faults(searched.complete_to));
    format!(
        "{name} reached the limit of {tried}, and is complete only to {finished}. Raise --max-schedules, or lower the bound."
    )
}

pub(super) fn searched_json(name: &str, searched: &Searched, counterexamples: &[Counterexample]) -> Value {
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

fn show(document: &mut Document, exploration: &Exploration, found: &Counterexample) {
    let name = format!(
        "{}, {} with {}",
        exploration.strategy.name,
        harm_label(found.harm).to_lowercase(),
        faults(found.rules.len())
    );
    document.heading(name, summary(&found.run.tally));
    document.push(Block::Trace(narrate(&found.run.trace)));
    document.push(reproduce(exploration, found));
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
            self.explorations.iter().map(|it| (&*it.strategy.name, &it.searched)),
        );
        document.paragraph(format!(
            "\"None in {0}\" is none within {1} of these kinds, in this model. It is not a proof about production, and the counts are not probabilities.",
            self.bounds.faults,
            faults(self.bounds.faults)
        ));
        for exploration in &self.explorations {
            exploration.counterexamples.iter().for_each(|found| show(&mut document, exploration, found));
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
        if !self.fail_on.is_empty() && self.exit() == Exit::Held {
            let harms = word::list(self.fail_on.iter().map(|harm| harm.name()), "or");
            document.labelled(
                "Passed",
                Tone::Good,
                format!("no {harms} within {}.", faults(self.bounds.faults)),
            );
        }
        document
    }

    fn json(&self) -> Value {
        let results = self
            .explorations
            .iter()
            .map(|it| searched_json(&it.strategy.name, &it.searched, &it.counterexamples));
        let kinds: Value = self.menu.faults.iter().map(rule::show_fault).collect();
        json!({"format": JSON_FORMAT, "max_faults": self.bounds.faults, "kinds": kinds, "results": results.collect::<Value>()})
    }

    fn suites(&self) -> Vec<Suite> {
        let others = self.fail_on.iter().filter(|harm| !Harm::HEADLINE.contains(harm));
        let harms: Vec<Harm> = Harm::HEADLINE.iter().chain(others).copied().collect();
        let suite = |exploration: &Exploration| {
            let Exploration { strategy, searched, .. } = exploration;
            let case = |&harm: &Harm| {
                let mut details = Document::default();
                let problem = match exploration.counterexample(harm) {
                    Some(found) => {
                        show(&mut details, exploration, found);
                        let (problem, why) = if self.fail_on.contains(&harm) {
                            (Problem::Failure, "")
                        } else {
                            (Problem::Skipped, ", not in --fail-on")
                        };
                        Some((problem, format!("found with {}{why}", faults(found.rules.len()))))
                    }
                    None => {
                        (!searched.complete).then(|| (Problem::Error, cut_short(&strategy.name, searched)))
                    }
                };
                Case {
                    name: format!("no {} within {}", harm.name(), faults(self.bounds.faults)),
                    problem,
                    details,
                }
            };
            Suite { name: strategy.name.clone(), cases: harms.iter().map(case).collect() }
        };
        self.explorations.iter().map(suite).collect()
    }
}
