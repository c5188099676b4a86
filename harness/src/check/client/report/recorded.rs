//! A check of a client as its snapshot keeps it: one line for each call, with no port, ID or time.

use std::collections::BTreeSet;

use retrylab_mock_service::{Event, Fate, Micros};

use crate::check::client::judge::outline::{CallEvent, CallOutline, KeyUse, WaitKind};
use crate::check::client::judge::own::KEEPS_FAILING;
use crate::check::client::judge::result::{ClientChecked, ClientExplored, Objection, ScenarioTrial, Trial};
use crate::check::client::judge::setup::Starts;
use crate::check::outcome::RunFinding;
use crate::check::secrets::Secrets;
use crate::core::input::{Word, printable, word};
use crate::core::model::harm::Harm;
use crate::core::model::outcome::Verdict;
use crate::core::report::views::phrase::count;
use crate::core::study::scenario::rule;
use crate::core::study::snapshot::{NOT_TESTED, ONLY_WARNS, RecordedRun};

/// What `accept` and a snapshot call the search of `--explore`.
pub const EXPLORE: &str = "explore";

pub fn runs(checked: &ClientChecked, secrets: &Secrets) -> Vec<RecordedRun> {
    if checked.stopped && checked.control.trial.not_tested.is_some() {
        return Vec::new();
    }
    let name = |tried: &ScenarioTrial| tried.planned.lasting_name(&checked.control.clean);
    // How far a job gets while one call keeps failing depends on the clock, and on the order of its calls.
    let (gave_up_well, others): (Vec<_>, Vec<_>) = checked.trials.iter().partition(|tried| {
        let is_harmless = !Harm::USUAL.iter().any(|harm| harm.is_done_by(&tried.trial.run.tally));
        let is_plain = tried.planned.keeps_failing() && tried.planned.second_fault.is_none();
        is_plain && is_harmless && tried.trial.not_tested.is_none()
    });
    let mut runs: Vec<RecordedRun> =
        others.iter().map(|tried| record(&name(tried), &tried.trial, secrets)).collect();
    if !gave_up_well.is_empty() {
        let steps = vec!["The runs in which a call kept failing, and the job did no harm".to_owned()];
        runs.push(RecordedRun::of_a_check(KEEPS_FAILING, "no harm", Verdict::Ok.name(), steps));
    }
    // A restart that only warns keeps no more than its harm, which is what a reviewer needs.
    for tried in &checked.warning_trials {
        let harm = match checked.harms(tried).first() {
            _ if tried.trial.not_tested.is_some() => "not judged",
            Some(harm) => harm.name(),
            None => "no harm",
        };
        let steps = vec![tried.planned.scenario.title.clone()];
        runs.push(RecordedRun::of_a_check(&printable(&secrets.hide(&name(tried))), harm, ONLY_WARNS, steps));
    }
    runs
}

pub fn findings(checked: &ClientChecked, secrets: &Secrets) -> Vec<RunFinding> {
    let mut findings = Vec::new();
    for tried in checked.trials.iter().filter(|tried| tried.trial.not_tested.is_none()) {
        findings.extend(harm_findings(checked, tried, secrets));
        if let Some(Objection::MissedExpectation) = checked.objection(tried) {
            let scenario = secrets.hide(&tried.planned.lasting_name(&checked.control.clean));
            findings.push(RunFinding { scenario, verdict: RunFinding::MISSED, accepted: false });
        }
    }
    // With --strict a restart's harm fails the check, so it is a finding that `accept` can name.
    let strict_restarts = checked.warning_trials.iter().filter(|_| checked.strict);
    for tried in strict_restarts.filter(|tried| tried.trial.not_tested.is_none()) {
        findings.extend(harm_findings(checked, tried, secrets));
    }
    findings
}

fn harm_findings(checked: &ClientChecked, tried: &ScenarioTrial, secrets: &Secrets) -> Vec<RunFinding> {
    let scenario = secrets.hide(&tried.planned.lasting_name(&checked.control.clean));
    let finding = |harm: Harm| RunFinding {
        scenario: scenario.clone(),
        verdict: harm.name(),
        accepted: checked.is_accepted(tried, harm),
    };
    checked.harms(tried).into_iter().map(finding).collect()
}

/// The name of a wait has its operation only where the job has several.
pub fn waits(checked: &ClientChecked, secrets: &Secrets) -> Vec<(String, Micros)> {
    // With two copies, the time between two calls is no wait of either. And where a call keeps failing,
    // the next one may be that of a job that has started again.
    let timed = checked
        .trials
        .iter()
        .filter(|tried| tried.planned.setup().starts == Starts::Once && !tried.planned.keeps_failing());
    let mut waits: Vec<_> = timed.flat_map(|tried| &tried.trial.outline.waits).collect();
    waits.sort();
    let operations: BTreeSet<&String> =
        checked.control.trial.outline.calls.iter().map(|(call, _)| &call.operation).collect();
    let name = |operation: &str, kind| {
        let what = match kind {
            WaitKind::Timeout => "timeout".to_owned(),
            WaitKind::BeforeRetry(number) => format!("wait before retry {number}"),
        };
        if operations.len() > 1 { format!("{what} of {}", printable(&secrets.hide(operation))) } else { what }
    };
    waits.into_iter().map(|(operation, kind, span)| (name(operation, *kind), *span)).collect()
}

/// One run for the search, and one for the shortest way to each harm.
pub fn search_runs(explored: &ClientExplored, secrets: &Secrets) -> Vec<RecordedRun> {
    let verdict = if explored.searched.complete { "complete" } else { NOT_TESTED };
    let bound = format!("up to {}", count(explored.bounds.faults as u64, "fault"));
    let faults = explored.menu.faults.iter().map(rule::show_fault).collect();
    let mut runs = vec![RecordedRun::of_a_check(EXPLORE, &bound, verdict, faults)];
    for (found, trial) in &explored.counterexamples {
        let mut run = record(&format!("{EXPLORE}@{}", found.harm.name()), trial, secrets);
        run.verdict = found.harm.name().to_owned();
        run.steps.insert(0, format!("faults   {}", rule::show_all(&found.rules)).trim_end().to_owned());
        runs.push(run);
    }
    runs
}

fn record(name: &str, trial: &Trial, secrets: &Secrets) -> RecordedRun {
    let tally = &trial.run.tally;
    let mut figures = count(tally.tickets, "effect");
    if let Some(job) = tally.job.filter(|job| job.missing > 0 && tally.tickets > 0) {
        figures += &format!(" and {} missing", job.missing);
    }
    figures += &format!(", {}, {}", count(tally.calls, "call"), tally.outcome);
    let mut steps: Vec<String> =
        trial.outline.calls.iter().map(|(call, times)| call_line(call, *times)).collect();
    if steps.is_empty() {
        steps.push("No call".to_owned());
    }
    let steps = steps.iter().map(|step| printable(&secrets.hide(step))).collect();
    let verdict = if trial.not_tested.is_some() { NOT_TESTED } else { tally.verdict().name() };
    RecordedRun::of_a_check(&printable(&secrets.hide(name)), &figures, verdict, steps)
}

/// As in "POST /tickets with new key key-1: wrote, reply lost".
fn call_line(call: &CallOutline, times: u64) -> String {
    let key = match call.key {
        None => String::new(),
        Some(KeyUse::Missing) => " with no key".to_owned(),
        Some(KeyUse::New(Some(number))) => format!(" with new key key-{number}"),
        Some(KeyUse::Same(Some(number))) => format!(" with same key key-{number}"),
        Some(KeyUse::New(None)) => " with a new key".to_owned(),
        Some(KeyUse::Same(None)) => " with an earlier key".to_owned(),
    };
    let mut parts: Vec<String> = call.events.iter().filter_map(|event| event_words(*event)).collect();
    if call.hung_up {
        // It comes after the hold, and before all that the service did then.
        parts.insert(parts.len().min(1), "the client timed out".to_owned());
    }
    parts.extend(call.status.map(|status| format!("got {status}")));
    if parts.is_empty() {
        parts.push("no answer".to_owned());
    }
    let times = if times > 1 { format!(" ({times} times)") } else { String::new() };
    format!("{}{key}: {}{times}", word::clip(&call.operation, 200), parts.join(", "))
}

/// `None` for an event that says nothing about the client, or whose order is a race.
fn event_words(event: CallEvent) -> Option<String> {
    match event {
        CallEvent::Wrote => Some("wrote".to_owned()),
        CallEvent::Replayed => Some("replayed".to_owned()),
        CallEvent::WriteLost => Some("write lost".to_owned()),
        CallEvent::Other(Event::UpstreamAnswered(status)) => Some(format!("the service answered {status}")),
        CallEvent::Other(other) => Some(other_words(other)?.to_owned()),
    }
}

fn other_words(event: Event) -> Option<&'static str> {
    let words = match event {
        Event::RequestStopped(Fate::Crash { .. }) | Event::ReplyStopped(Fate::Crash { .. }) => {
            "the client was killed"
        }
        Event::RequestStopped(Fate::Error { .. }) => "turned away",
        Event::RequestStopped(_) => "request lost",
        Event::ReplyStopped(Fate::Error { .. }) => "reply replaced",
        Event::ReplyStopped(Fate::Truncated) => "reply cut off",
        Event::ReplyStopped(_) => "reply lost",
        Event::RequestHeld => "held back",
        Event::WriteStarted | Event::ReplyHeld => "slow",
        Event::RequestRepeated | Event::CopiesOverlap => "delivered twice",
        Event::AnswerRepeated => "replayed",
        Event::StillRunning => "key busy",
        Event::OtherInput => "key known with other input",
        Event::HandlerFailed => "the handler failed",
        Event::ServerCrashed => "the server crashed",
        _ => return None,
    };
    Some(words)
}
