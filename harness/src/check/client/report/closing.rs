//! The last lines of the report of `check-client`: its warnings, what it did not cover, and its conclusion.

use super::wording::{Wording, job_warnings};
use super::{assumes, restarts};
use crate::check::client::judge::remarks::Remark;
use crate::check::client::judge::result::{ClientChecked, Objection, ScenarioTrial};
use crate::check::job::Aim;
use crate::core::input::duration::show;
use crate::core::input::word::{self, some_of};
use crate::core::report::document::{Block, Document, Tone};
use crate::core::report::views::phrase::count;
use crate::core::report::views::run::overruled;
use crate::core::study::Conclusion;
use crate::core::study::scenario::rule;

pub(super) fn add_notes(document: &mut Document, checked: &ClientChecked, wording: &Wording) {
    let ClientChecked { trials, control, .. } = checked;
    for warning in job_warnings(control) {
        document.labelled("Warning", Tone::Warning, warning);
    }
    for (remark, names) in shared_remarks(trials) {
        // The conclusion says this, with what to do about it.
        if matches!(remark, Remark::OutwaitedHold(_)) {
            continue;
        }
        let (label, text) = wording.remark_text(remark);
        document.labelled(label, Tone::Warning, format!("{}: {text}", some_of(&names)));
    }
    for tried in trials {
        add_unmet_faults(document, tried);
    }
    restarts::add_notes(document, checked, wording);
}

/// Runs with the same kind of remark share one, in the words of the first.
fn shared_remarks(trials: &[ScenarioTrial]) -> Vec<(&Remark, Vec<String>)> {
    let mut remarks: Vec<(&Remark, Vec<String>)> = Vec::new();
    for tried in trials {
        for remark in &tried.trial.remarks {
            match remarks.iter_mut().find(|(known, _)| known.is_like(remark)) {
                Some((_, names)) => names.push(tried.planned.name()),
                None => remarks.push((remark, vec![tried.planned.name()])),
            }
        }
    }
    remarks
}

/// Those about the job, about its runs, and about the restarts.
pub(super) fn all_warnings(checked: &ClientChecked, wording: &Wording) -> Vec<String> {
    let mut warnings = job_warnings(&checked.control);
    for (remark, names) in shared_remarks(&checked.trials) {
        if remark.is_warning() {
            warnings.push(format!("{}: {}", some_of(&names), wording.remark_text(remark).1));
        }
    }
    warnings.extend(restarts::warnings(checked, wording));
    warnings
}

/// What a pass does not cover, although it was asked for.
pub(super) fn limits(checked: &ClientChecked) -> Vec<String> {
    let mut limits = Vec::new();
    if let Some(patience) =
        assumes::outwaited_hold(checked.trials.iter().flat_map(|tried| &tried.trial.remarks))
    {
        limits.push(format!(
            "its timeout was not tested: it outwaited the hold of {}. Give it a shorter timeout for this check, or pass a longer --patience, and a --timeout that is longer still.",
            show(patience)
        ));
    }
    if assumes::never_gave_up(checked) {
        limits.push("what it does when it gives up on a call was not tested. If it ever does, give it fewer attempts or shorter waits for this check.".to_owned());
    }
    if let Some((tried, of)) = &checked.sample {
        let numbers: Vec<String> = tried.iter().map(usize::to_string).collect();
        limits.push(format!(
            "the job is long, so it was sampled. Of its {of} calls from the first write on, {} got faults: the first of each operation, the last, and others evenly spread. They are calls {}. Every write was counted in every run. Raise --sample to try more.",
            tried.len(),
            word::list(numbers, "and")
        ));
    }
    limits
}

pub(super) fn add_conclusion(document: &mut Document, checked: &ClientChecked, wording: &Wording) {
    let (failed, untested) = (checked.failed(), checked.untested());
    if failed.is_empty() && checked.stopped {
        document.labelled("Stopped", Tone::Warning, "the run without faults has to work first.");
        return;
    }
    document.assumes(&assumes::of_scenarios(checked, wording));
    let limits = limits(checked);
    if checked.conclusion() == Conclusion::Passed {
        let harms = word::list(checked.fail_on.iter().map(|harm| harm.name()), "or");
        let mut text = format!("no {harms} in {}.", count(checked.trials.len() as u64, "scenario"));
        let is_accepted =
            |tried: &&ScenarioTrial| matches!(checked.objection(tried), Some(Objection::Accepted));
        let accepted: Vec<String> =
            checked.trials.iter().filter(is_accepted).map(|tried| tried.planned.name()).collect();
        if !accepted.is_empty() {
            text = format!(
                "{}, apart from what is accepted in {}.",
                text.trim_end_matches('.'),
                some_of(&accepted)
            );
        }
        if !limits.is_empty() {
            text += &format!(" But {}", limits.join(" Also, "));
        }
        document.labelled("Passed", Tone::Good, text);
        return;
    }

    for limit in limits {
        document.labelled("Not covered", Tone::Warning, limit);
    }
    let names = |trials: &[&ScenarioTrial]| {
        some_of(&trials.iter().map(|tried| tried.planned.name()).collect::<Vec<_>>())
    };
    if let Some(ScenarioTrial { planned, .. }) = failed.first() {
        document.labelled("Failed", Tone::Bad, format!("{}.", names(&failed)));
        document.push(Block::Command("Start with", wording.reproduce(&planned.scenario, &planned.suffix())));
    } else if !untested.is_empty() {
        document.labelled(
            "Inconclusive",
            Tone::Warning,
            format!("{} could not be judged.", names(&untested)),
        );
    }
}

fn add_unmet_faults(document: &mut Document, ScenarioTrial { planned, trial }: &ScenarioTrial) {
    let rules = &planned.scenario.rules;
    for (index, fault) in rules.iter().enumerate() {
        if trial.not_tested.is_some() || planned.second_fault.is_some() || trial.run.script.has_fired(index) {
            continue;
        }
        let name = planned.name();
        match (overruled(rules, index, &trial.run), planned.call) {
            (Some(note), _) if planned.aim == Aim::AsNumbered => document.note(format!("{name}: {note}")),
            // The run for the first write has said so already, unless this one met no fault at all.
            (_, Some(_)) if trial.run.script.fired() > 0 => {}
            _ if planned.keeps_failing() => {
                document.note(format!("{name}: the command never made that call."))
            }
            _ => document.note(format!("{name}: the command never met the fault {}.", rule::show(fault))),
        }
    }
}
