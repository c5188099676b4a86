//! Makes one steady snapshot of a real program from runs that are never quite the same.
//!
//! A stored run or wait stays as it is unless it has clearly changed. A verdict that does harm is
//! never outvoted: if one attempt has it, the snapshot has it.

use retrylab_mock_service::Micros;

use super::waits::WaitRange;
use crate::core::model::outcome::Verdict;
use crate::core::study::snapshot::{Listing, NOT_TESTED, PROBE_FAILED, RecordedRun, Snapshot, WAITS_OF};

/// It ends the figures of a run whose calls were not the same in every attempt.
const VARIES: &str = ", and its calls vary";

/// What one run of the whole check gave.
pub(super) struct Attempt {
    pub runs: Vec<RecordedRun>,
    pub waits: Vec<(String, Micros)>,
}

pub(super) fn settle(check: &str, attempts: &[Attempt], stored: Option<&Snapshot>) -> Snapshot {
    let all_runs = || attempts.iter().flat_map(|attempt| &attempt.runs);
    let mut runs: Vec<RecordedRun> = Vec::new();
    for first in all_runs() {
        if runs.iter().all(|settled| settled.name != first.name) {
            let versions = all_runs().filter(|run| run.name == first.name).collect();
            runs.push(settle_run(
                versions,
                stored.and_then(|stored| stored.runs.iter().find(|run| run.name == first.name)),
            ));
        }
    }

    let all_waits = || attempts.iter().flat_map(|attempt| &attempt.waits);
    let mut names: Vec<&String> = all_waits().map(|(name, _)| name).collect();
    names.sort_unstable();
    names.dedup();
    let line = |name: &String| {
        let samples = all_waits().filter(|(other, _)| other == name).map(|(_, span)| *span).collect();
        Some(format!("{name} = {}", WaitRange::of(samples)?.text()))
    };
    let measured = snapshot(check, runs, names.into_iter().filter_map(line).collect());
    match stored {
        Some(stored) => keeping(&measured, stored),
        None => measured,
    }
}

/// `new`, with all that has not clearly changed as `old` has it.
pub fn keeping(new: &Snapshot, old: &Snapshot) -> Snapshot {
    let position = |run: &RecordedRun| old.runs.iter().position(|earlier| earlier.name == run.name);
    let keep = |run: &RecordedRun| {
        position(run)
            .map(|index| &old.runs[index])
            .filter(|earlier| is_alike(earlier, run))
            .unwrap_or(run)
            .clone()
    };
    let mut runs: Vec<RecordedRun> = new.runs.iter().map(keep).collect();
    // A job that makes its calls side by side has its runs in any order.
    if runs.iter().all(|run| position(run).is_some()) {
        runs.sort_by_key(position);
    }

    let (old_waits, new_waits) = (wait_lines(old), wait_lines(new));
    let mut lines = Vec::new();
    if runs == old.runs {
        // With the same calls, a wait that only one side has measured is no change.
        for line in old_waits {
            lines.push(
                counterpart(line, new_waits).filter(|other| has_changed(line, other)).unwrap_or(line).clone(),
            );
        }
    } else {
        for line in new_waits {
            lines.push(
                counterpart(line, old_waits)
                    .filter(|other| !has_changed(line, other))
                    .unwrap_or(line)
                    .clone(),
            );
        }
    }
    snapshot(new.check.as_deref().unwrap_or_default(), runs, lines)
}

fn snapshot(check: &str, runs: Vec<RecordedRun>, waits: Vec<String>) -> Snapshot {
    let mut snapshot = Snapshot { check: Some(check.to_owned()), runs, ..Snapshot::default() };
    if !waits.is_empty() {
        snapshot.listings.push(Listing { kind: WAITS_OF, owner: check.to_owned(), lines: waits });
    }
    snapshot
}

fn settle_run(mut versions: Vec<&RecordedRun>, stored: Option<&RecordedRun>) -> RecordedRun {
    versions.sort_by_key(|run| rank(run));
    let worst = versions[0];
    if rank(worst) < HARMLESS {
        versions.retain(|run| run.verdict == worst.verdict);
    }
    if let Some(stored) = stored.filter(|stored| versions.iter().any(|run| is_alike(stored, run))) {
        return stored.clone();
    }
    if versions.iter().all(|run| run.verdict == NOT_TESTED || is_alike(worst, run)) {
        return worst.clone();
    }
    let mut steps = worst.steps.clone();
    steps.dedup();
    RecordedRun { figures: format!("{}{VARIES}", effects(worst)), steps, ..worst.clone() }
}

const HARMLESS: u8 = 2;

/// The lowest rank is the one that a snapshot must not miss.
fn rank(run: &RecordedRun) -> u8 {
    match run.plain_verdict() {
        Some(Verdict::Duplicate) => 0,
        Some(Verdict::FalseSuccess | Verdict::WrongWrite) => 1,
        None if run.verdict == PROBE_FAILED => 1,
        None if run.verdict == NOT_TESTED => HARMLESS + 1,
        _ => HARMLESS,
    }
}

/// Calls that overlap arrive in any order, and their keys are numbered as they come. So neither counts.
fn is_alike(left: &RecordedRun, right: &RecordedRun) -> bool {
    let calls = |run: &RecordedRun| {
        let mut steps: Vec<String> = run.steps.iter().map(|step| without_key_number(step)).collect();
        steps.sort_unstable();
        steps
    };
    if left.verdict != right.verdict {
        false
    } else if left.figures.ends_with(VARIES) || right.figures.ends_with(VARIES) {
        effects(left) == effects(right)
    } else {
        left.figures == right.figures && calls(left) == calls(right)
    }
}

fn effects(run: &RecordedRun) -> &str {
    run.figures.split(", ").next().unwrap_or_default()
}

fn without_key_number(step: &str) -> String {
    match step.rsplit_once(" key key-") {
        Some((before, after)) => {
            format!("{before}{}", after.trim_start_matches(|letter: char| letter.is_ascii_digit()))
        }
        None => step.to_owned(),
    }
}

fn wait_lines(snapshot: &Snapshot) -> &[String] {
    snapshot.listings.first().map_or(&[], |listing| &listing.lines)
}

/// The line among `others` that is about the same wait.
fn counterpart<'a>(line: &str, others: &'a [String]) -> Option<&'a String> {
    let name = line.rsplit_once(" = ")?.0;
    others.iter().find(|other| other.rsplit_once(" = ").is_some_and(|(other_name, _)| other_name == name))
}

fn has_changed(left: &str, right: &str) -> bool {
    let range = |line: &str| WaitRange::parse(line.rsplit_once(" = ")?.1);
    range(left).zip(range(right)).is_none_or(|(left, right)| left.clearly_differs_from(right))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn attempt(verdict: &str, steps: &[&str], wait: Micros) -> Attempt {
        let figures = format!("1 effect, {} calls, reported", steps.len());
        let run = RecordedRun::of_a_check(
            "outage",
            &figures,
            verdict,
            steps.iter().map(|step| step.to_string()).collect(),
        );
        Attempt { runs: vec![run], waits: vec![("timeout".to_owned(), wait * 1000)] }
    }

    const A_THEN_B: [&str; 2] = ["POST /a with new key key-1: wrote", "POST /b with new key key-2: wrote"];
    const B_THEN_A: [&str; 2] = ["POST /b with new key key-1: wrote", "POST /a with new key key-2: wrote"];

    #[test]
    fn another_order_and_a_little_noise_leave_the_stored_file_as_it_is() {
        let stored = settle("shop", &[attempt("ok", &A_THEN_B, 1000)], None);
        assert_eq!(Snapshot::parse(&stored.to_file("check-shop").text), stored);
        assert_eq!(settle("shop", &[attempt("ok", &B_THEN_A, 1300)], Some(&stored)), stored);
        assert_ne!(settle("shop", &[attempt("ok", &A_THEN_B, 2000)], Some(&stored)), stored);
        assert_ne!(settle("shop", &[attempt("ok", &A_THEN_B[..1], 1000)], Some(&stored)), stored);
    }

    #[test]
    fn a_duplicate_in_one_attempt_is_not_outvoted() {
        let stored = settle("shop", &[attempt("ok", &A_THEN_B, 1000)], None);
        let attempts = ["duplicate", "ok", "ok"].map(|verdict| attempt(verdict, &A_THEN_B, 1000));
        assert_eq!(settle("shop", &attempts, Some(&stored)).runs[0].verdict, "duplicate");
    }

    #[test]
    fn a_run_whose_calls_vary_is_still_held_to_its_verdict() {
        let stored = settle("shop", &[attempt("ok", &["a"], 1000), attempt("ok", &["a", "a"], 1000)], None);
        assert_eq!(stored.runs[0].figures, "1 effect, and its calls vary");
        assert_eq!(settle("shop", &[attempt("ok", &["a", "a", "a"], 1000)], Some(&stored)), stored);
        assert_ne!(settle("shop", &[attempt("false-failure", &["a"], 1000)], Some(&stored)), stored);
    }
}
