//! `check-client` on clients whose behaviour is known.

use serde_json::Value;

use super::python::python_or_skip;
use super::table::{self, Row};
use crate::support::waiting::{assert_no, despite_stalls, side_by_side};
use crate::support::{BINARY, command, finish, items, retrylab};

/// A buggy job has to show the verdict of its row and exit 1. A fixed one has to exit 0.
fn job_mismatch(python: &str, row: &Row, form: &str) -> Option<String> {
    let line =
        format!("check-client --json --jobs 4 {} -- {python} jobs.py {} {form}", &row["flags"], &row["job"]);
    let ran = finish(command(table::path("jobs"), &line), "");
    let report = ran.json();
    let mut is_shown = false;
    let mut verdicts = String::new();
    for scenario in items(&report["scenarios"]) {
        let verdict = &scenario["results"][0]["verdict"];
        is_shown |= *verdict == row["buggy_shows"];
        verdicts += &format!("\n    {}: {verdict}", scenario["name"]);
    }
    let is_right = if form == "buggy" { ran.code == 1 && is_shown } else { ran.code == 0 };
    (!is_right).then(|| format!("{row}: the {form} job exits {}, with{verdicts}", ran.code))
}

#[test]
fn each_buggy_job_shows_its_bug_and_each_fixed_job_passes() {
    let Some(python) = python_or_skip() else { return };
    let rows = table::read("jobs/truth.tsv");
    let cases: Vec<_> = rows.iter().flat_map(|row| [(row, "buggy"), (row, "fixed")]).collect();
    assert_no(&side_by_side(&cases, |(row, form)| job_mismatch(&python, row, form).into_iter().collect()));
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
    assert_no(&side_by_side(&rows, |row| despite_stalls(|| act_mismatches(row))));
}
