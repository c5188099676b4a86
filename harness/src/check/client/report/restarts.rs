//! What the report says of the restarts, where they only warn.

use super::wording::Wording;
use crate::check::client::judge::result::{ClientChecked, Objection, ScenarioTrial};
use crate::core::input::word::some_of;
use crate::core::report::document::{Document, Tone};

const AS_A_GATE: &str = "--scenario default,restarts";

/// One for each harm that a restart did, and one for those that could not be judged.
pub(super) fn warnings(checked: &ClientChecked, wording: &Wording) -> Vec<String> {
    let mut warnings = Vec::new();
    for harm in &checked.fail_on {
        let did_it = |tried: &&ScenarioTrial| {
            matches!(checked.objection(tried), Some(Objection::Harmful))
                && checked.harms(tried).first() == Some(harm)
        };
        let trials: Vec<&ScenarioTrial> = checked.warning_trials.iter().filter(did_it).collect();
        let Some(first) = trials.first() else { continue };
        let work = match first.trial.run.tally {
            tally if tally.duplicates() > 0 => "it writes twice",
            tally if tally.is_undone() => "work is lost",
            _ => "it goes wrong",
        };
        let mut text =
            format!("when the job is started again, {work}: {} in {}.", harm.name(), names(&trials));
        if let Some(diagnosis) = &first.trial.diagnosis {
            text += &format!(" Cause: {}", wording.advice(diagnosis, &checked.control).cause);
        }
        let purpose = if checked.strict { "see the steps" } else { "see the steps and fail on this" };
        warnings.push(format!("{text} To {purpose}, pass {AS_A_GATE}."));
    }
    let untested: Vec<&ScenarioTrial> =
        checked.warning_trials.iter().filter(|tried| tried.trial.not_tested.is_some()).collect();
    if !untested.is_empty() {
        warnings.push(format!("{} could not be judged. To see why, pass {AS_A_GATE}.", names(&untested)));
    }
    warnings
}

pub(super) fn add_notes(document: &mut Document, checked: &ClientChecked, wording: &Wording) {
    let trials = &checked.warning_trials;
    if !trials.is_empty() && trials.iter().all(|tried| checked.objection(tried).is_none()) {
        if checked.strict {
            document.note("restarts did no harm.");
        } else {
            document.note(format!("restarts did no harm. To gate on them: {AS_A_GATE}"));
        }
    }
    for warning in warnings(checked, wording) {
        document.labelled("Warning", Tone::Warning, warning);
    }
}

fn names(trials: &[&ScenarioTrial]) -> String {
    some_of(&trials.iter().map(|tried| tried.planned.name()).collect::<Vec<_>>())
}
