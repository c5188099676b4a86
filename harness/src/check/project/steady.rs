//! Makes one steady snapshot of a real program from runs that are never quite the same.
//!
//! A stored run or wait stays as it is unless it has clearly changed. A verdict that does harm is
//! never outvoted: if one attempt has it, the snapshot has it.

use retrylab_mock_service::Micros;

use super::waits::{self, counterpart, has_changed};
use crate::core::model::outcome::Verdict;
use crate::core::study::snapshot::{
    Listing, NOT_TESTED, PROBE_FAILED, RecordedRun, Snapshot, WAITS_OF, without_call,
};

/// It ends the figures of a run whose calls were not the same in every attempt.
const VARIES: &str = " calls that vary";
/// Calls that vary have changed once there are 1.6 times as many or as few, and by at least this many.
const MIN_CALLS_CHANGED: u64 = 3;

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

    let measured = snapshot(check, runs, waits::lines(attempts.iter().flat_map(|attempt| &attempt.waits)));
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
    // A job that makes its calls side by side has its runs in any order, and one that polls has
    // runs for as many polls as it has happened to make.
    let is_same = runs.iter().all(|run| old.runs.contains(run) || is_only_another_call(run, &old.runs))
        && old.runs.iter().all(|run| runs.contains(run) || is_only_another_call(run, &runs));
    if is_same {
        runs.clone_from(&old.runs);
    } else if runs.iter().all(|run| position(run).is_some()) {
        runs.sort_by_key(position);
    }

    let (old_waits, new_waits) = (wait_lines(old), wait_lines(new));
    let mut lines = Vec::new();
    if is_same {
        // With the same calls, a wait that only one side has measured is no change.
        for line in old_waits {
            let changed = counterpart(line, new_waits).filter(|new| has_changed(line, new));
            lines.push(changed.unwrap_or(line).clone());
        }
    } else {
        for line in new_waits {
            let unchanged = counterpart(line, old_waits).filter(|old| !has_changed(old, line));
            lines.push(unchanged.unwrap_or(line).clone());
        }
    }
    snapshot(new.check.as_deref().unwrap_or_default(), runs, lines)
}

/// Whether `others` lack this harmless run, but have its scenario for another call.
fn is_only_another_call(run: &RecordedRun, others: &[RecordedRun]) -> bool {
    rank(run) >= HARMLESS
        && run.name.contains(" #")
        && others.iter().all(|other| other.name != run.name)
        && others.iter().any(|other| without_call(&other.name) == without_call(&run.name))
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
    let mut calls: Vec<u64> = versions.iter().map(|run| call_count(run)).collect();
    calls.sort_unstable();
    let figures = format!("{}, about {}{VARIES}", effects(worst), calls[calls.len() / 2]);
    RecordedRun { figures, steps, ..worst.clone() }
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

fn is_alike(left: &RecordedRun, right: &RecordedRun) -> bool {
    let (ours, theirs) = (call_count(left), call_count(right));
    let has_about_as_many_calls = ours.abs_diff(theirs) < (ours.min(theirs) * 3 / 5).max(MIN_CALLS_CHANGED);
    if left.verdict != right.verdict || effects(left) != effects(right) || !has_about_as_many_calls {
        false
    } else if left.figures.ends_with(VARIES) || right.figures.ends_with(VARIES) {
        true
    } else {
        outcome(left) == outcome(right) && comparable_calls(left) == comparable_calls(right)
    }
}

/// Calls that overlap arrive in any order, and their keys are numbered as they come. How often a client
/// polls depends on the clock. So none of that counts.
fn comparable_calls(run: &RecordedRun) -> Vec<String> {
    let mut calls = Vec::new();
    for step in &run.steps {
        match step.split_once(": got 2") {
            // A write has words for its key and for what it did, so this is a read that went well.
            Some((operation, _)) if call_count(run) > 0 && !operation.contains(" key") => {
                if !calls.iter().any(|call| call == operation) {
                    calls.push(operation.to_owned());
                }
            }
            _ => calls.push(without_key_number(step)),
        }
    }
    calls.sort_unstable();
    calls
}

fn outcome(run: &RecordedRun) -> Option<&str> {
    run.figures.split(", ").nth(2)
}

fn effects(run: &RecordedRun) -> &str {
    run.figures.split(", ").next().unwrap_or_default()
}

/// A probe of a server has no such figure.
fn call_count(run: &RecordedRun) -> u64 {
    let calls = run.figures.split(", ").nth(1).unwrap_or_default().trim_start_matches("about ");
    calls.split(' ').next().and_then(|number| number.replace(',', "").parse().ok()).unwrap_or(0)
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

    /// A job that polls this often, and has a run for each poll. The last of those has this verdict.
    fn polling(polls: usize, verdict: &str) -> Attempt {
        let mut job = attempt("ok", &[&A_THEN_B[..], &vec!["GET /a/*: got 200"; polls]].concat(), 1000);
        for poll in 2..=polls {
            let verdict = if poll == polls { verdict } else { "ok" }.to_owned();
            job.runs.push(RecordedRun {
                name: format!("outage@GET /a/* #{poll}"),
                verdict,
                ..job.runs[0].clone()
            });
        }
        job
    }

    #[test]
    fn one_poll_more_or_less_is_no_change_unless_its_run_does_harm() {
        let stored = settle("shop", &[polling(4, "ok")], None);
        for (polls, verdict, is_same) in
            [(3, "ok", true), (5, "ok", true), (5, "duplicate", false), (12, "ok", false)]
        {
            assert_eq!(
                settle("shop", &[polling(polls, verdict)], Some(&stored)) == stored,
                is_same,
                "{polls}"
            );
        }
    }

    #[test]
    fn a_duplicate_in_one_attempt_is_not_outvoted() {
        let stored = settle("shop", &[attempt("ok", &A_THEN_B, 1000)], None);
        let attempts = ["duplicate", "ok", "ok"].map(|verdict| attempt(verdict, &A_THEN_B, 1000));
        assert_eq!(settle("shop", &attempts, Some(&stored)).runs[0].verdict, "duplicate");
    }

    #[test]
    fn a_run_whose_calls_vary_is_still_held_to_its_verdict_and_roughly_to_their_number() {
        let stored = settle("shop", &[attempt("ok", &["a"], 1000), attempt("ok", &["a", "a"], 1000)], None);
        assert_eq!(stored.runs[0].figures, "1 effect, about 2 calls that vary");
        assert_ne!(settle("shop", &[attempt("ok", &["a"; 6], 1000)], Some(&stored)), stored);
        assert_eq!(settle("shop", &[attempt("ok", &["a", "a", "a"], 1000)], Some(&stored)), stored);
        assert_ne!(settle("shop", &[attempt("false-failure", &["a"], 1000)], Some(&stored)), stored);
    }
}
