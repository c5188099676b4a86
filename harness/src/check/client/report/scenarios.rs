//! The report of `check-client`: a row for each run, and the story of each that went wrong.

use serde::Serialize;
use serde_json::Value;

use super::advice::MistakeAdvice;
use super::assumes;
use super::clean_run::{CleanCallJson, add_clean_run, clean_calls};
use super::wording::{REAL_CLIENT, Wording, job_warnings};
use super::{closing, fold, restarts, strict};
use crate::check::client::judge::count::WriteCount;
use crate::check::client::judge::diagnose::Diagnosis;
use crate::check::client::judge::result::{ClientChecked, Objection, ScenarioTrial};
use crate::core::input::word::some_of;
use crate::core::model::harm::Harm;
use crate::core::report::Report;
use crate::core::report::document::{Block, Case, Cell, Document, Problem, Section, Suite, Tone};
use crate::core::report::views::phrase::count;
use crate::core::report::views::run::{
    RunJson, add_steps, card, miss_text, summary, tally_cells, tally_header,
};
use crate::core::study::Conclusion;
use crate::core::study::scenario::COMMAND;

/// What stands in place of the verdict of a run that tested nothing.
const INCONCLUSIVE: &str = "inconclusive";

pub struct ClientReport<'a> {
    pub checked: &'a ClientChecked,
    pub wording: &'a Wording,
    /// Show the steps of the runs that went well too.
    pub with_traces: bool,
}

impl Report for ClientReport<'_> {
    fn document(&self) -> Document {
        let mut document = self.overview();
        add_clean_run(&mut document, &self.checked.control);
        let trials = &self.checked.trials;
        // One mistake shows in many runs of a long job, so its story is told once.
        let is_long_job = trials.iter().any(|tried| !tried.planned.suffix().is_empty());
        for (index, tried) in trials.iter().enumerate() {
            let is_alike = |other: &&ScenarioTrial| is_long_job && self.has_the_same_story(tried, other);
            if self.with_traces {
                self.add_story(&mut document, tried);
            } else if self.went_wrong(tried) && !trials[..index].iter().any(|earlier| is_alike(&earlier)) {
                self.add_story(&mut document, tried);
                let others: Vec<String> =
                    trials[index + 1..].iter().filter(is_alike).map(|other| other.planned.name()).collect();
                if !others.is_empty() {
                    document.paragraph(format!("The same happened in {}.", some_of(&others)));
                }
            }
        }
        document.repeat_table_here();
        self.add_closing(&mut document);
        if !self.with_traces && self.checked.conclusion() == Conclusion::Passed {
            fold::to_fit_a_screen(&mut document);
        }
        document
    }

    fn json(&self) -> impl Serialize {
        let checked = self.checked;
        let all_trials = checked.trials.iter().chain(&checked.warning_trials);
        ClientJson {
            scenarios: checked.trials.iter().map(|tried| self.scenario_json(tried)).collect(),
            restarts: all_trials
                .filter(|tried| tried.planned.is_restart())
                .map(|tried| self.scenario_json(tried))
                .collect(),
            clean_run: clean_calls(&checked.control),
            warnings: [job_warnings(&checked.control), restarts::warnings(checked, self.wording)].concat(),
            assumes: assumes::of_scenarios(checked, self.wording),
            not_tested: closing::limits(self.checked),
            sampled: checked.sample.is_some(),
        }
    }

    fn sections(&self) -> Vec<Section> {
        let mut section = Section { before: self.overview(), ..Section::default() };
        add_clean_run(&mut section.before, &self.checked.control);
        self.add_closing(&mut section.before);
        for tried in &self.checked.trials {
            let mut card = card(&tried.planned.name(), &tried.planned.scenario.title, &tried.trial.run);
            card.receipt = self.receipt(tried);
            if tried.trial.not_tested.is_some() {
                card.verdict = INCONCLUSIVE;
                card.tone = Tone::Warning;
            }
            self.add_advice(&mut card.notes, tried);
            section.cards.push(card);
        }
        vec![section]
    }

    fn caveat(&self) -> &'static str {
        REAL_CLIENT
    }

    fn suites(&self) -> Vec<Suite> {
        let mut cases = Vec::new();
        for tried in &self.checked.trials {
            let mut details = Document::default();
            self.add_story(&mut details, tried);
            for (label, text) in self.warnings(tried) {
                details.labelled(label, Tone::Warning, text);
            }
            cases.push(Case { name: tried.planned.name(), problem: self.problem(tried), details });
        }
        for limit in closing::limits(self.checked) {
            let problem = Some((Problem::Skipped, limit));
            cases.push(Case { name: "not tested".to_owned(), problem, details: Document::default() });
        }
        if self.checked.fails_on_a_warning() {
            cases.push(strict::case(&closing::all_warnings(self.checked, self.wording)));
        } else {
            for warning in restarts::warnings(self.checked, self.wording) {
                let problem = Some((Problem::Skipped, warning));
                cases.push(Case { name: "restarts".to_owned(), problem, details: Document::default() });
            }
        }
        vec![Suite {
            name: "check-client".to_owned(),
            cases,
            assumes: assumes::of_scenarios(self.checked, self.wording),
        }]
    }
}

impl ClientReport<'_> {
    /// The diagnosis, if it is a mistake or something that this check rules out.
    fn finding<'t>(&self, tried: &'t ScenarioTrial) -> Option<&'t Diagnosis> {
        let diagnosis = tried.trial.diagnosis.as_ref()?;
        // While a call keeps failing, giving up is right.
        let is_mistake = !diagnosis.mistake.is_honest() && !tried.planned.keeps_failing();
        let is_harm = Harm::USUAL.iter().any(|harm| harm.is_done_by(&tried.trial.run.tally));
        if is_mistake || is_harm || self.checked.objection(tried).is_some() { Some(diagnosis) } else { None }
    }

    fn went_wrong(&self, tried: &ScenarioTrial) -> bool {
        self.finding(tried).is_some() || self.checked.objection(tried).is_some()
    }

    fn has_the_same_story(&self, left: &ScenarioTrial, right: &ScenarioTrial) -> bool {
        let story = |tried| self.finding(tried).map(|diagnosis| (diagnosis.mistake, &diagnosis.operation));
        self.went_wrong(right)
            && story(left) == story(right)
            && left.trial.not_tested == right.trial.not_tested
            && left.misses() == right.misses()
    }

    fn problem(&self, tried: &ScenarioTrial) -> Option<(Problem, String)> {
        let tally = &tried.trial.run.tally;
        Some(match (self.checked.objection(tried)?, &tried.trial.diagnosis) {
            (Objection::NotTested(why), _) => {
                (Problem::Error, self.wording.inconclusive_text(why, &self.checked.control))
            }
            (Objection::Harmful, Some(diagnosis)) => (
                Problem::Failure,
                format!(
                    "{}: {}",
                    tally.verdict(),
                    self.wording.advice(diagnosis, &self.checked.control).cause
                ),
            ),
            (Objection::Accepted, _) => (Problem::Skipped, format!("accepted: {}", summary(tally))),
            (Objection::Harmful, None) => (Problem::Failure, summary(tally)),
            (Objection::MissedExpectation, _) => (Problem::Failure, miss_text(&tried.misses())),
        })
    }

    fn overview(&self) -> Document {
        let mut document = Document { hides_times: true, ..Document::default() };
        document.title(format!("Your client in {}", count(self.checked.trials.len() as u64, "scenario")));
        if self.checked.trials.iter().any(|tried| tried.planned.call.is_some()) {
            document.paragraph("In NAME@N, the fault is on call N of the clean run. Without @, it is on the first write. Each write makes one ticket.");
        }
        if self.checked.trials.iter().any(|tried| tried.planned.second_fault.is_some()) {
            document.paragraph(
                "In A+B, A brings about a write that the clean run does not make, and that write gets B.",
            );
        }
        let mut rows = Vec::new();
        for tried @ ScenarioTrial { planned, trial } in &self.checked.trials {
            let mut cells = tally_cells(&planned.name(), &trial.run.tally);
            let has_failed = matches!(self.problem(tried), Some((Problem::Failure, _)));
            // The space lets a long name wrap between its two faults.
            cells[0] =
                Cell::text(planned.name().replace('+', " +")).link(planned.name()).failed_if(has_failed);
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

    fn add_closing(&self, document: &mut Document) {
        closing::add_notes(document, self.checked, self.wording);
        let shows_a_command = self.checked.trials.iter().any(|tried| self.went_wrong(tried));
        if shows_a_command && !self.checked.stopped && self.wording.invocation.hides_something() {
            document.note(
                "secrets are shown as REDACTED. Put them back before you run a command from this report.",
            );
        }
        closing::add_conclusion(document, self.checked, self.wording);
        if self.checked.fails_on_a_warning() {
            strict::add_failure(document);
        }
    }

    fn add_story(&self, document: &mut Document, tried: &ScenarioTrial) {
        let ScenarioTrial { planned, trial } = tried;
        let result =
            if trial.not_tested.is_some() { INCONCLUSIVE.to_owned() } else { summary(&trial.run.tally) };
        document.heading(planned.name(), result);
        add_steps(document, &trial.run);
        self.add_advice(document, tried);
    }

    fn add_advice(&self, document: &mut Document, tried: &ScenarioTrial) {
        if !self.went_wrong(tried) {
            return;
        }
        self.wording.add_explanation(document, &tried.trial, &self.checked.control);
        let misses = tried.misses();
        if !misses.is_empty() && tried.trial.not_tested.is_none() {
            if tried.trial.diagnosis.is_none() {
                document.explanation(
                    "Cause",
                    Tone::Bad,
                    "every write was made once, but the result is not the one in the scenario's [expect].",
                );
                document.labelled("Fix", Tone::Plain, "Look in the steps for a call too many or too few. If they are as you want them, change [expect].");
            }
            document.labelled("Failed", Tone::Bad, miss_text(&misses));
        }
        document.push(Block::Command("Reproduce", self.reproduce(tried)));
    }

    fn receipt(&self, tried: &ScenarioTrial) -> Option<Value> {
        Some(self.wording.invocation.secrets.hide_in_json(tried.trial.receipt.as_ref()?))
    }

    fn reproduce(&self, tried: &ScenarioTrial) -> String {
        self.wording.reproduce(&tried.planned.scenario, &tried.planned.suffix())
    }

    fn warnings(&self, tried: &ScenarioTrial) -> Vec<(&'static str, String)> {
        self.wording.warnings(&self.checked.control, &tried.trial.remarks)
    }

    fn scenario_json<'t>(&self, tried: &'t ScenarioTrial) -> ScenarioTrialJson<'t> {
        let ScenarioTrial { planned, trial } = tried;
        let mut run = RunJson::new(COMMAND, &trial.run);
        if trial.not_tested.is_some() {
            run.verdict = INCONCLUSIVE;
        }
        let result = TrialJson {
            run,
            receipt: self.receipt(tried),
            writes: &trial.writes,
            cause: self.finding(tried).map(|diagnosis| self.wording.advice(diagnosis, &self.checked.control)),
            inconclusive: trial
                .not_tested
                .as_ref()
                .map(|why| self.wording.inconclusive_text(why, &self.checked.control)),
            warnings: self.warnings(tried).into_iter().map(|(_, text)| text).collect(),
            reproduce: self.reproduce(tried),
        };
        ScenarioTrialJson { name: planned.name(), title: &planned.scenario.title, results: [result] }
    }
}

#[derive(Serialize)]
struct ClientJson<'a> {
    scenarios: Vec<ScenarioTrialJson<'a>>,
    /// Those that are a gate are in `scenarios` too.
    restarts: Vec<ScenarioTrialJson<'a>>,
    clean_run: Vec<CleanCallJson>,
    warnings: Vec<String>,
    assumes: Vec<String>,
    not_tested: Vec<String>,
    sampled: bool,
}

#[derive(Serialize)]
struct ScenarioTrialJson<'a> {
    name: String,
    title: &'a str,
    /// A list, so that a program can read this report as it reads that of `scenario`.
    results: [TrialJson<'a>; 1],
}

#[derive(Serialize)]
struct TrialJson<'a> {
    #[serde(flatten)]
    run: RunJson<'a>,
    receipt: Option<Value>,
    writes: &'a [WriteCount],
    cause: Option<MistakeAdvice>,
    inconclusive: Option<String>,
    warnings: Vec<String>,
    reproduce: String,
}
