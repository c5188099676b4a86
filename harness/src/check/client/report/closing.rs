//! The last lines of the report of `check-client`: its warnings, what it did not cover, and its conclusion.

use super::advice::some_of;
use super::context::{job_remark_text, uncounted_puts, untested_timeout};
use super::scenarios::ClientReport;
use crate::check::client::judge::plan::FAILURES_IN_A_ROW;
use crate::check::client::judge::remarks::Remark;
use crate::check::client::judge::result::{ClientChecked, ScenarioTrial};
use crate::check::job::Aim;
use crate::core::input::word;
use crate::core::report::document::{Block, Document, Tone};
use crate::core::report::views::phrase::count;
use crate::core::report::views::run::overruled;
use crate::core::study::scenario::rule;

impl ClientReport<'_> {
    pub(super) fn add_notes(&self, document: &mut Document) {
        let ClientChecked { trials, control, stopped, .. } = self.checked;
        for remark in &control.remarks {
            document.labelled("Warning", Tone::Warning, job_remark_text(remark));
        }
        // Runs with the same kind of remark share one, in the words of the first.
        let mut remarks: Vec<(&Remark, Vec<String>)> = Vec::new();
        for tried in trials {
            for remark in &tried.trial.remarks {
                match remarks.iter_mut().find(|(known, _)| known.is_like(remark)) {
                    Some((_, names)) => names.push(tried.planned.name()),
                    None => remarks.push((remark, vec![tried.planned.name()])),
                }
            }
        }
        for (remark, names) in remarks {
            let (label, text) = self.invocation.remark_text(remark);
            document.labelled(label, Tone::Warning, format!("{}: {text}", some_of(&names)));
        }
        for tried in trials {
            add_unmet_faults(document, tried);
        }

        if *stopped {
            return;
        }
        if !trials.iter().any(|tried| tried.planned.scenario.has_crash()) {
            document.note(
                "crash-resume was not tried. Add --scenario crash-resume: it kills the command after its write and \
                 starts it again with the same INTENT_ID and STATE_DIR.",
            );
        }
        let further = &self.checked.further_trials;
        if !further.is_empty() && self.checked.failed().is_empty() {
            document.note(format!(
                "in {}, a later call failed {FAILURES_IN_A_ROW} times in a row, to make the job start again. No duplicate was seen. \
                 If a library of yours makes more attempts than that, add --scenario outage.",
                count(further.len() as u64, "further run")
            ));
        }
        if self.invocation.hides_something() && trials.iter().any(|tried| self.went_wrong(tried)) {
            document.note(
                "secrets are shown as REDACTED. Put them back before you run a command from this report.",
            );
        }
    }

    /// What a pass does not cover, although it was asked for.
    pub(super) fn limits(&self) -> Vec<String> {
        let mut limits = Vec::new();
        let mut remarks = self.checked.trials.iter().flat_map(|tried| &tried.trial.remarks);
        if let Some(Remark::OutwaitedHold(patience)) =
            remarks.find(|remark| matches!(remark, Remark::OutwaitedHold(_)))
        {
            limits.push(untested_timeout(*patience));
        }
        let unjudged = self.checked.further_trials.iter().filter(|tried| tried.trial.not_tested.is_some());
        let unjudged: Vec<String> = unjudged.map(|tried| tried.planned.name()).collect();
        if let Some(first) = unjudged.first() {
            limits.push(format!(
                "{} could not be judged. To see why, run it with --scenario {first}.",
                some_of(&unjudged)
            ));
        }
        if !self.invocation.has_submit() {
            limits.extend(uncounted_puts(&self.checked.control));
        }
        if let Some((tried, of)) = &self.checked.sample {
            let numbers: Vec<String> = tried.iter().map(usize::to_string).collect();
            limits.push(format!(
                "the job is long, so it was sampled. Of its {of} calls from the first write on, {} got faults: the first of each operation, the last, and others evenly spread. They are calls {}. Every write was counted in every run. Raise --sample to try more.",
                tried.len(),
                word::list(numbers, "and")
            ));
        }
        limits
    }

    pub(super) fn add_conclusion(&self, document: &mut Document) {
        let names = |trials: &[&ScenarioTrial]| {
            some_of(&trials.iter().map(|tried| tried.planned.name()).collect::<Vec<_>>())
        };
        let add_limits = |document: &mut Document| {
            for limit in self.limits() {
                document.labelled("Not covered", Tone::Warning, limit);
            }
        };
        let (failed, untested) = (self.checked.failed(), self.checked.untested());
        if let Some(first) = failed.first() {
            add_limits(document);
            document.labelled("Failed", Tone::Bad, format!("{}.", names(&failed)));
            document.push(Block::Command("Start with", self.reproduce(first)));
        } else if self.checked.stopped {
            document.labelled("Stopped", Tone::Warning, "the run without faults has to work first.");
        } else if !untested.is_empty() {
            add_limits(document);
            document.labelled(
                "Inconclusive",
                Tone::Warning,
                format!("{} could not be judged.", names(&untested)),
            );
        } else {
            let harms = word::list(self.checked.fail_on.iter().map(|harm| harm.name()), "or");
            let scenarios = count(self.checked.trials.len() as u64, "scenario");
            let but: String = self
                .limits()
                .iter()
                .zip(std::iter::once(" But ").chain(std::iter::repeat(" Also, ")))
                .map(|(limit, start)| start.to_owned() + limit)
                .collect();
            document.labelled("Passed", Tone::Good, format!("no {harms} in {scenarios}.{but}"));
        }
    }
}

fn add_unmet_faults(document: &mut Document, ScenarioTrial { planned, trial }: &ScenarioTrial) {
    let rules = &planned.scenario.rules;
    for (place, fault) in rules.iter().enumerate() {
        if trial.not_tested.is_some() || trial.run.script.has_fired(place) {
            continue;
        }
        let name = planned.name();
        match (overruled(rules, place, &trial.run), planned.call) {
            (Some(note), _) if planned.aim == Aim::AsNumbered => document.note(format!("{name}: {note}")),
            // The run for the first write has said so already, unless this one met no fault at all.
            (_, Some(_)) if trial.run.script.fired() > 0 => {}
            _ => document.note(format!("{name}: the command never met the fault {}.", rule::show(fault))),
        }
    }
}
