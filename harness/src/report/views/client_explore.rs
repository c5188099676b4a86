//! The report of `check-client --explore`.

use serde_json::{Value, json};

use super::client_advice::{Invocation, explain};
use super::explore::{cut_short, faults, harm_cases, headline, passed, searched_json, show};
use crate::error::Exit;
use crate::live::check::client::{Explored, NAME, Trial};
use crate::report::document::{Block, Document, Tone};
use crate::report::formats::html::{Card, Section};
use crate::report::formats::junit::Suite;
use crate::report::{JSON_FORMAT, Report};
use crate::study::explore::{Bounds, Counterexample, Harm, Menu};
use crate::study::scenario::{Origin, Scenario, rule};

pub struct ClientExploreReport {
    pub explored: Explored,
    pub menu: Menu,
    pub bounds: Bounds,
    pub fail_on: Vec<Harm>,
    pub invocation: Invocation,
}

impl ClientExploreReport {
    pub fn exit(&self) -> Exit {
        Exit::of(self.failure().is_some(), !self.explored.searched.complete)
    }

    fn failure(&self) -> Option<&Counterexample> {
        self.explored
            .counterexamples
            .iter()
            .map(|(found, _)| found)
            .find(|found| self.fail_on.contains(&found.harm))
    }

    fn reproduce(&self, found: &Counterexample) -> Block {
        let origin = found.file.clone().map_or(Origin::Rules, Origin::File);
        Block::Command("Reproduce", self.invocation.reproduce(&Scenario { origin, ..found.scenario(NAME) }))
    }

    fn show(&self, document: &mut Document, (found, trial): &(Counterexample, Trial)) {
        show(document, NAME, found);
        explain(document, trial);
        document.push(self.reproduce(found));
    }

    /// Why the search is not complete.
    fn gap(&self) -> Option<String> {
        let Explored { searched, doubtful, unsteady, met_no_fault, .. } = &self.explored;
        Some(match (unsteady, doubtful.first()) {
            (Some(rules), _) => {
                let faults = if rules.is_empty() { "no fault".to_owned() } else { rule::show_all(rules) };
                format!(
                    "the command does not behave the same way twice (seen under {faults}), so schedules may have been missed."
                )
            }
            (None, Some((rules, _))) => {
                format!("the run under {} tested nothing, so the search stopped.", rule::show_all(rules))
            }
            (None, None) if *met_no_fault => {
                "the command makes no call that these faults can hit. Pick other --kinds.".to_owned()
            }
            (None, None) if searched.complete => return None,
            (None, None) => cut_short("the search", searched),
        })
    }
}

impl Report for ClientExploreReport {
    fn document(&self) -> Document {
        let mut document = Document { hides_times: true, ..Document::default() };
        document.title(format!(
            "The fewest faults that break your client, out of at most {}",
            self.bounds.faults
        ));
        headline(&mut document, &self.menu, self.bounds, [(NAME, &self.explored.searched)].into_iter());
        self.explored.counterexamples.iter().for_each(|found| self.show(&mut document, found));
        self.gap().into_iter().for_each(|gap| document.labelled("Incomplete", Tone::Warning, gap));
        self.explored.doubtful.first().inspect(|(_, trial)| explain(&mut document, trial));
        if let Some(found) = self.failure() {
            document.labelled(
                "Failed",
                Tone::Bad,
                format!("{} with {}.", found.harm.name(), faults(found.rules.len())),
            );
            document.push(self.reproduce(found));
        } else if self.explored.searched.complete {
            passed(&mut document, &self.fail_on, self.bounds);
        }
        document
    }

    fn json(&self) -> Value {
        let Explored { searched, counterexamples, doubtful, unsteady, .. } = &self.explored;
        let mut result = searched_json(
            NAME,
            searched,
            &counterexamples.iter().map(|(found, _)| found).collect::<Vec<_>>(),
        );
        result["deterministic"] = json!(unsteady.is_none());
        result["inconclusive_runs"] = json!(doubtful.len());
        let kinds: Value = self.menu.faults.iter().map(rule::show_fault).collect();
        json!({"format": JSON_FORMAT, "max_faults": self.bounds.faults, "kinds": kinds, "results": [result]})
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let cards = self
            .explored
            .counterexamples
            .iter()
            .map(|(found, _)| Card::new(found.harm.name(), &rule::show_all(&found.rules), &found.run));
        vec![Section { before: self.document(), cards: cards.collect(), ..Section::default() }]
    }

    fn suites(&self) -> Vec<Suite> {
        let cases = harm_cases(self.bounds, &self.fail_on, self.gap(), |harm, details| {
            let found = self.explored.counterexamples.iter().find(|(found, _)| found.harm == harm)?;
            self.show(details, found);
            Some(found.0.rules.len())
        });
        vec![Suite { name: "check-client".to_owned(), cases }]
    }
}
