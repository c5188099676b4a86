//! The report of `check-client`: a row for each scenario, and the story of each that went wrong.

use serde::Serialize;
use serde_json::Value;

use super::client_advice::{Invocation, add_explanation, advice, not_tested_text, remark_text};
use super::phrase::count;
use super::run::{RunJson, add_steps, card, miss_text, overruled, summary, tally_cells, tally_header};
use crate::input::word;
use crate::report::Report;
use crate::report::document::{Block, Case, Cell, Document, Problem, Section, Suite, Tone};
use crate::study::client_check::{ClientChecked, Mistake, Objection, ScenarioTrial};
use crate::study::scenario::{COMMAND, rule};

/// What stands in place of the verdict of a run that tested nothing.
const INCONCLUSIVE: &str = "inconclusive";

pub struct ClientReport<'a> {
    pub checked: &'a ClientChecked,
    pub invocation: Invocation,
    /// Show the steps of the runs that went well too.
    pub with_traces: bool,
}

impl Report for ClientReport<'_> {
    fn document(&self) -> Document {
        let mut document = self.overview();
        for tried in &self.checked.trials {
            if self.with_traces || self.went_wrong(tried) {
                self.add_story(&mut document, tried);
            }
        }
        document.repeat_table_here();
        self.add_notes(&mut document);
        self.add_conclusion(&mut document);
        document
    }

    fn json(&self) -> impl Serialize {
        ClientJson { scenarios: self.checked.trials.iter().map(|tried| self.scenario_json(tried)).collect() }
    }

    fn sections(&self) -> Vec<Section> {
        let mut section = Section { before: self.overview(), ..Section::default() };
        self.add_notes(&mut section.before);
        self.add_conclusion(&mut section.before);
        for tried in &self.checked.trials {
            let mut card = card(&tried.scenario.name, &tried.scenario.title, &tried.trial.run);
            card.receipt = tried.trial.receipt.clone();
            if tried.trial.not_tested.is_some() {
                card.verdict = INCONCLUSIVE;
                card.tone = Tone::Warning;
            }
            self.add_advice(&mut card.notes, tried);
            section.cards.push(card);
        }
        vec![section]
    }

    fn suites(&self) -> Vec<Suite> {
        let mut cases = Vec::new();
        for tried in &self.checked.trials {
            let mut details = Document::default();
            self.add_story(&mut details, tried);
            cases.push(Case { name: tried.scenario.name.clone(), problem: self.problem(tried), details });
        }
        vec![Suite { name: "check-client".to_owned(), cases }]
    }
}

impl ClientReport<'_> {
    fn went_wrong(&self, tried: &ScenarioTrial) -> bool {
        tried.trial.mistake.is_some() || self.checked.objection(tried).is_some()
    }

    fn problem(&self, tried: &ScenarioTrial) -> Option<(Problem, String)> {
        let tally = &tried.trial.run.tally;
        Some(match (self.checked.objection(tried)?, tried.trial.mistake) {
            (Objection::NotTested(why), _) => (Problem::Error, not_tested_text(why)),
            (Objection::Harmful, Some(mistake)) => {
                (Problem::Failure, format!("{}: {}", tally.verdict(), advice(mistake).0))
            }
            (Objection::Harmful, None) => (Problem::Failure, summary(tally)),
            (Objection::MissedExpectation, _) => (Problem::Failure, miss_text(&tried.misses())),
        })
    }

    fn overview(&self) -> Document {
        let mut document = Document { hides_times: true, ..Document::default() };
        document.title(format!("Your client in {}", count(self.checked.trials.len() as u64, "scenario")));
        let mut rows = Vec::new();
        for ScenarioTrial { scenario, trial } in &self.checked.trials {
            let mut cells = tally_cells(&scenario.name, &trial.run.tally);
            if trial.not_tested.is_some()
                && let Some(verdict) = cells.last_mut()
            {
                *verdict = Cell::text(INCONCLUSIVE).tone(Tone::Warning);
            }
            rows.push(cells);
        }
        document.table(tally_header("Scenario"), rows);
        document
    }

    fn add_story(&self, document: &mut Document, tried: &ScenarioTrial) {
        let ScenarioTrial { scenario, trial } = tried;
        let result =
            if trial.not_tested.is_some() { INCONCLUSIVE.to_owned() } else { summary(&trial.run.tally) };
        document.heading(&scenario.name, result);
        add_steps(document, &trial.run);
        self.add_advice(document, tried);
    }

    fn add_advice(&self, document: &mut Document, tried: &ScenarioTrial) {
        add_explanation(document, &tried.trial);
        let misses = tried.misses();
        if !misses.is_empty() {
            document.labelled("Failed", Tone::Bad, miss_text(&misses));
        }
        if self.went_wrong(tried) {
            document.push(Block::Command("Reproduce", self.invocation.reproduce(&tried.scenario)));
        }
    }

    fn add_notes(&self, document: &mut Document) {
        let ClientChecked { trials, stopped, .. } = self.checked;
        for ScenarioTrial { scenario, trial } in trials {
            for &remark in &trial.remarks {
                let (label, text) = remark_text(remark);
                document.labelled(label, Tone::Warning, format!("{}: {text}", scenario.name));
            }
            for (place, fault) in scenario.rules.iter().enumerate() {
                if let Some(note) = overruled(&scenario.rules, place, &trial.run) {
                    document.note(format!("{}: {note}", scenario.name));
                } else if trial.not_tested.is_none() && !trial.run.script.has_fired(place) {
                    document.note(format!(
                        "{}: the command never met the fault {}.",
                        scenario.name,
                        rule::show(fault)
                    ));
                }
            }
        }
        if !stopped && !trials.iter().any(|tried| tried.scenario.has_crash()) {
            document.note(
                "crash-resume was not tried. Add --scenario crash-resume: it kills the command after its write and \
                 starts it again with the same INTENT_ID and STATE_DIR.",
            );
        }
    }

    fn add_conclusion(&self, document: &mut Document) {
        let names =
            |trials: &[&ScenarioTrial]| word::list(trials.iter().map(|tried| &tried.scenario.name), "and");
        let (failed, untested) = (self.checked.failed(), self.checked.untested());
        if self.checked.stopped {
            document.labelled("Stopped", Tone::Warning, "the run without faults has to work first.");
        } else if let Some(first) = failed.first() {
            document.labelled("Failed", Tone::Bad, format!("{}.", names(&failed)));
            document.push(Block::Command("Start with", self.invocation.reproduce(&first.scenario)));
        } else if !untested.is_empty() {
            document.labelled("Inconclusive", Tone::Warning, format!("{} tested nothing.", names(&untested)));
        } else {
            let harms = word::list(self.checked.fail_on.iter().map(|harm| harm.name()), "or");
            let scenarios = count(self.checked.trials.len() as u64, "scenario");
            document.labelled("Passed", Tone::Good, format!("no {harms} in {scenarios}."));
        }
    }

    fn scenario_json<'t>(
        &self,
        ScenarioTrial { scenario, trial }: &'t ScenarioTrial,
    ) -> ScenarioTrialJson<'t> {
        let mut run = RunJson::new(COMMAND, &trial.run);
        if trial.not_tested.is_some() {
            run.verdict = INCONCLUSIVE;
        }
        let result = TrialJson {
            run,
            receipt: trial.receipt.as_ref(),
            cause: trial.mistake.map(|name| MistakeJson { name, text: advice(name).0, fix: advice(name).1 }),
            inconclusive: trial.not_tested.map(not_tested_text),
            warnings: trial.remarks.iter().map(|remark| remark_text(*remark).1).collect(),
            reproduce: self.invocation.reproduce(scenario),
        };
        ScenarioTrialJson { name: &scenario.name, title: &scenario.title, results: [result] }
    }
}

#[derive(Serialize)]
struct ClientJson<'a> {
    scenarios: Vec<ScenarioTrialJson<'a>>,
}

#[derive(Serialize)]
struct ScenarioTrialJson<'a> {
    name: &'a str,
    title: &'a str,
    /// A list, so that a program can read this report as it reads that of `scenario`.
    results: [TrialJson<'a>; 1],
}

#[derive(Serialize)]
struct TrialJson<'a> {
    #[serde(flatten)]
    run: RunJson<'a>,
    receipt: Option<&'a Value>,
    cause: Option<MistakeJson>,
    inconclusive: Option<String>,
    warnings: Vec<String>,
    reproduce: String,
}

#[derive(Serialize)]
struct MistakeJson {
    name: Mistake,
    text: &'static str,
    fix: &'static str,
}
