//! `check-client` on clients whose behaviour is known.

use serde_json::Value;

use super::python::python_or_skip;
use super::table::{self, Row};
use crate::support::waiting::{assert_no, despite_stalls, side_by_side, take_turn};
use crate::support::{BINARY, command, finish, items, retrylab};

/// A buggy job has to show the verdict of its row and exit 1. A fixed one has to exit 0.
fn job_mismatch(python: &str, folder: &str, row: &Row, form: &str) -> Option<String> {
    let line =
        format!("check-client --json --jobs 8 {} -- {python} jobs.py {} {form}", &row["flags"], &row["job"]);
    let ran = finish(command(table::path(folder), &line), "");
    let report = ran.json();
    let mut is_shown = false;
    let mut verdicts = String::new();
    for scenario in items(&report["scenarios"]) {
        let verdict = &scenario["results"][0]["verdict"];
        is_shown |= row["buggy_shows"].split(" or ").any(|shown| verdict == shown);
        verdicts += &format!("\n    {}: {verdict}", scenario["name"]);
    }
    // What keeps the buggy form from being judged is in the fixed form too.
    let is_unjudged = ran.code == 3 && row["buggy_shows"].ends_with("inconclusive");
    let is_right = if form == "buggy" {
        (ran.code == 1 || is_unjudged) && is_shown
    } else {
        ran.code == 0 || is_unjudged
    };
    (!is_right).then(|| format!("{row}: the {form} job exits {}, with{verdicts}", ran.code))
}

fn assert_each_job_is_judged_rightly(folder: &str) {
    let Some(python) = python_or_skip() else { return };
    let rows = table::read(&format!("{folder}/truth.tsv"));
    let _turn = take_turn();
    // The two forms of a job take turns, which halves the number of processes.
    assert_no(&side_by_side(&rows, |row| {
        ["buggy", "fixed"].iter().filter_map(|form| job_mismatch(&python, folder, row, form)).collect()
    }));
}

#[test]
fn each_buggy_job_shows_its_bug_and_each_fixed_job_passes() {
    assert_each_job_is_judged_rightly("jobs");
}

#[test]
fn the_same_holds_for_jobs_that_are_easy_to_misjudge() {
    assert_each_job_is_judged_rightly("misjudged-jobs");
}

#[test]
fn the_same_holds_for_jobs_that_resume_compensate_or_retry_for_long() {
    assert_each_job_is_judged_rightly("persistent-jobs");
}

#[test]
fn the_same_holds_for_batches_and_other_calls_that_are_easy_to_misread() {
    assert_each_job_is_judged_rightly("misread-jobs");
}

fn act_mismatches(row: &Row) -> Vec<String> {
    let act = r#"act --profile {url}/agentic.json --input '{"subject": "hi"}' --request-id {intent_id} --ledger {state_dir}/ledger"#;
    let line = format!("check-client --scenario {} --json -- '{BINARY}' {act}", &row["scenario"]);
    let report = retrylab(&line).json();
    // A scenario may be run once for each call. The run under its plain name is the table's.
    let scenario = items(&report["scenarios"]).iter().find(|it| it["name"] == row["scenario"]);
    let result = scenario.map_or(&Value::Null, |it| &it["results"][0]);
    row.mismatches(result, &["tickets", "calls", "outcome", "verdict"])
}

#[test]
fn act_as_a_real_process_ends_each_scenario_as_the_models_agentic_strategy_does() {
    let mut rows = table::read("model/scenarios.tsv");
    // A real process cannot be made to sleep through a day.
    rows.retain(|row| &row["strategy"] == "agentic" && &row["scenario"] != "expired");
    assert_eq!(rows.len(), 18);
    let _turn = take_turn();
    assert_no(&side_by_side(&rows, |row| despite_stalls(|| act_mismatches(row))));
}
