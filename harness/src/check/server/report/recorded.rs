//! A check of a server as its snapshot keeps it, without what depends on who wins a race.

use super::steps;
use super::story::request_text;
use crate::check::server::judge::{
    CleanSteps, Exchange, Grade, Probe, Probed, Sent, ServerChecked, StepResult,
};
use crate::core::input::Word;
use crate::core::model::outcome::Verdict;
use crate::core::report::views::phrase::count;
use crate::core::study::snapshot::{NOT_TESTED, PROBE_FAILED, RecordedRun};

pub fn verdict(probed: &Probed) -> &'static str {
    match probed.finding.grade() {
        Grade::Fail if probed.finding.is_duplicate() => Verdict::Duplicate.name(),
        Grade::Fail => PROBE_FAILED,
        Grade::Inconclusive => NOT_TESTED,
        // Whether the copies overlap, and so whether this probe warns, depends on how busy the machine is.
        Grade::Pass | Grade::Warn if probed.probe == Probe::Concurrent => "no-duplicate",
        grade @ (Grade::Pass | Grade::Warn | Grade::Skipped) => grade.name(),
    }
}

pub fn runs(checked: &ServerChecked) -> Vec<RecordedRun> {
    checked.probed.iter().map(|probed| record(probed, &checked.steps)).collect()
}

fn record(probed: &Probed, clean: &CleanSteps) -> RecordedRun {
    let figures = match probed.effects {
        _ if probed.finding.is_duplicate() => "too many effects".to_owned(),
        Some(effects) => count(effects, "effect"),
        None => "no count".to_owned(),
    };
    if !probed.steps.is_empty() {
        let line = |result: &StepResult| {
            format!("{}: {}", clean.name_of(result.disturbance), steps::verdict(&result.finding))
        };
        let lines = probed.steps.iter().map(line).collect();
        return RecordedRun::of_a_check(probed.probe.name(), &figures, verdict(probed), lines);
    }
    // A busy key is asked again until it comes free, so only the last answer to each kind of request is kept.
    let mut last_answers: Vec<&Exchange> = Vec::new();
    for exchange in probed.story.exchanges() {
        match last_answers.iter_mut().find(|earlier| earlier.sent == exchange.sent) {
            Some(earlier) => *earlier = exchange,
            None => last_answers.push(exchange),
        }
    }
    last_answers.sort_by_key(|exchange| exchange.sent as u8);
    let mut steps: Vec<String> = last_answers.into_iter().map(step).collect();
    if steps.is_empty() {
        steps.push("Nothing was sent".to_owned());
    }
    RecordedRun::of_a_check(probed.probe.name(), &figures, verdict(probed), steps)
}

fn step(exchange: &Exchange) -> String {
    let request = request_text(exchange.sent);
    match (exchange.sent, exchange.status()) {
        (Sent::AtOnce | Sent::HungUp, _) => request.to_owned(),
        (_, Some(status)) => format!("{request}: got {status}"),
        (_, None) => format!("{request}: no answer"),
    }
}
