//! The report of `check-client`.

use serde_json::{Value, json};

use super::client_advice::{Invocation, add_json, advice, doubt_text, explain, remark_text};
use super::phrase::count;
use super::scenario::{TALLY_HEADER, miss_text, run_json, summary, tally_cells, tell};
use crate::error::Exit;
use crate::input::word;
use crate::live::check::client::{NAME, Trial};
use crate::report::document::{Block, Cell, Document, Tone};
use crate::report::formats::html::{Card, Section};
use crate::report::formats::junit::{Case, Problem, Suite};
use crate::report::{JSON_FORMAT, Report};
use crate::study::explore::Harm;
use crate::study::scenario::{Scenario, rule};

pub struct ClientReport {
    pub trials: Vec<(Scenario, Trial)>,
    pub invocation: Invocation,
    pub fail_on: Vec<Harm>,
    /// Show the steps of the runs that went well too.
    pub with_traces: bool,
    /// The run without faults did not work, so nothing else was tried.
    pub stopped: bool,
}

impl ClientReport {
    pub fn exit(&self) -> Exit {
        let any = |wanted| {
            self.trials.iter().any(|(scenario, trial)| {
                self.problem(scenario, trial).is_some_and(|(problem, _)| problem == wanted)
            })
        };
        Exit::of(any(Problem::Failure), any(Problem::Error))
    }

    fn problem(&self, scenario: &Scenario, trial: &Trial) -> Option<(Problem, String)> {
        let tally = &trial.run.tally;
        if let Some(doubt) = trial.doubt {
            return Some((Problem::Error, doubt_text(doubt)));
        }
        if Harm::of(tally).any(|harm| self.fail_on.contains(&harm)) {
            let cause = trial
                .cause
                .map_or_else(|| summary(tally), |cause| format!("{}: {}", tally.verdict(), advice(cause).0));
            return Some((Problem::Failure, cause));
        }
        scenario
            .misses(NAME, tally)
            .filter(|misses| !misses.is_empty())
            .map(|misses| (Problem::Failure, miss_text(&misses)))
    }

    fn tell(&self, document: &mut Document, scenario: &Scenario, trial: &Trial) {
        document.heading(
            &scenario.name,
            trial.verdict().map_or_else(|| "inconclusive".to_owned(), |_| summary(&trial.run.tally)),
        );
        tell(document, &trial.run);
        self.advise(document, scenario, trial);
    }

    fn advise(&self, document: &mut Document, scenario: &Scenario, trial: &Trial) {
        explain(document, trial);
        if let Some(misses) = scenario.misses(NAME, &trial.run.tally).filter(|misses| !misses.is_empty()) {
            document.labelled("Failed", Tone::Bad, miss_text(&misses));
        }
        if self.needs_telling(scenario, trial) {
            document.push(Block::Command("Reproduce", self.invocation.reproduce(scenario)));
        }
    }

    fn needs_telling(&self, scenario: &Scenario, trial: &Trial) -> bool {
        trial.cause.is_some() || self.problem(scenario, trial).is_some()
    }

    fn overview(&self) -> Document {
        let mut document = Document { hides_times: true, ..Document::default() };
        document.title(format!("Your client in {}", count(self.trials.len() as u64, "scenario")));
        let row = |(scenario, trial): &(Scenario, Trial)| {
            let mut cells = tally_cells(&scenario.name, &trial.run.tally);
            if let Some(verdict) = cells.last_mut().filter(|_| trial.doubt.is_some()) {
                *verdict = Cell::text("inconclusive").tone(Tone::Warning);
            }
            cells
        };
        document.table(["Scenario"].iter().chain(&TALLY_HEADER), self.trials.iter().map(row));
        document
    }

    fn notes(&self, document: &mut Document) {
        for (scenario, trial) in &self.trials {
            for (label, text) in trial.remarks.iter().copied().map(remark_text) {
                document.labelled(label, Tone::Warning, format!("{}: {text}", scenario.name));
            }
            let unmet = scenario
                .rules
                .iter()
                .enumerate()
                .filter(|(place, _)| trial.doubt.is_none() && !trial.run.script.has_fired(*place));
            unmet.for_each(|(_, unmet)| {
                document.note(format!(
                    "{}: the command never met the fault {}.",
                    scenario.name,
                    rule::show(unmet)
                ))
            });
        }
        if !self.stopped && !self.trials.iter().any(|(scenario, _)| scenario.has_crash()) {
            document.note("crash-resume was not tried. Add --scenario crash-resume: it kills the command after its write and starts it again with the same INTENT_ID and STATE_DIR.");
        }
    }

    fn conclusion(&self, document: &mut Document) {
        let with = |wanted| -> Vec<&(Scenario, Trial)> {
            self.trials
                .iter()
                .filter(|(scenario, trial)| {
                    self.problem(scenario, trial).is_some_and(|(problem, _)| problem == wanted)
                })
                .collect()
        };
        let names = |trials: &[&(Scenario, Trial)]| {
            word::list(trials.iter().map(|(scenario, _)| &scenario.name), "and")
        };
        let (failed, doubtful) = (with(Problem::Failure), with(Problem::Error));
        if self.stopped {
            document.labelled("Stopped", Tone::Warning, "the run without faults has to work first.");
        } else if let Some((first, _)) = failed.first() {
            document.labelled("Failed", Tone::Bad, format!("{}.", names(&failed)));
            document.push(Block::Command("Start with", self.invocation.reproduce(first)));
        } else if !doubtful.is_empty() {
            document.labelled("Inconclusive", Tone::Warning, format!("{} tested nothing.", names(&doubtful)));
        } else {
            let harms = word::list(self.fail_on.iter().map(|harm| harm.name()), "or");
            document.labelled(
                "Passed",
                Tone::Good,
                format!("no {harms} in {}.", count(self.trials.len() as u64, "scenario")),
            );
        }
    }
}

impl Report for ClientReport {
    fn document(&self) -> Document {
        let mut document = self.overview();
        for (scenario, trial) in self
            .trials
            .iter()
            .filter(|(scenario, trial)| self.with_traces || self.needs_telling(scenario, trial))
        {
            self.tell(&mut document, scenario, trial);
        }
        self.notes(&mut document);
        self.conclusion(&mut document);
        document
    }

    fn json(&self) -> Value {
        let scenarios = self.trials.iter().map(|(scenario, trial)| {
            let mut result = run_json(NAME, &trial.run);
            result["verdict"] = trial.verdict().map_or(json!("inconclusive"), |verdict| json!(verdict));
            result["receipt"] = json!(trial.receipt);
            add_json(&mut result, trial);
            result["reproduce"] = json!(self.invocation.reproduce(scenario));
            json!({"name": scenario.name, "title": scenario.title, "results": [result]})
        });
        json!({"format": JSON_FORMAT, "scenarios": scenarios.collect::<Value>()})
    }

    fn sections(&self) -> Vec<Section<'_>> {
        let mut before = self.overview();
        self.notes(&mut before);
        self.conclusion(&mut before);
        let cards = self.trials.iter().map(|(scenario, trial)| {
            let mut card = Card::new(&scenario.name, &scenario.title, &trial.run);
            (card.verdict, card.receipt) = (trial.verdict(), trial.receipt.clone());
            self.advise(&mut card.notes, scenario, trial);
            card
        });
        vec![Section { before, cards: cards.collect(), ..Section::default() }]
    }

    fn suites(&self) -> Vec<Suite> {
        let case = |(scenario, trial): &(Scenario, Trial)| {
            let mut details = Document::default();
            self.tell(&mut details, scenario, trial);
            Case { name: scenario.name.clone(), problem: self.problem(scenario, trial), details }
        };
        vec![Suite { name: "check-client".to_owned(), cases: self.trials.iter().map(case).collect() }]
    }
}
