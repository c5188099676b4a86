//! The simulator, the explorer and the lab against the tables of separate models.

use serde_json::{Value, json};

use super::table::{self, Row, distinct};
use crate::support::waiting::{assert_no, despite_stalls, side_by_side, take_turn};
use crate::support::{items, retrylab};

const TALLY: &[&str] = &["tickets", "calls", "duplicates", "outcome", "verdict"];

/// Runs the scenarios and strategies that the rows name, and compares each row with its result.
fn scenario_mismatches(rows: &[Row], flags: &str) -> Vec<String> {
    let (names, strategies) = (distinct(rows, "scenario").join(" "), distinct(rows, "strategy").join(","));
    let report = retrylab(&format!("scenario {names} --strategy {strategies} --json {flags}")).json();
    let mut mismatches = Vec::new();
    for row in rows {
        let has_server = row.columns().any(|column| column == "server");
        let scenario = items(&report["scenarios"]).iter().find(|it| it["name"] == row["scenario"]).unwrap();
        let result = items(&scenario["results"])
            .iter()
            .find(|it| it["strategy"] == row["strategy"] && (!has_server || it["server"] == row["server"]));
        mismatches.extend(row.mismatches(result.unwrap_or(&Value::Null), TALLY));
    }
    mismatches
}

/// `check::wire` shows that real sockets give these results too.
#[test]
fn each_strategy_ends_each_scenario_as_the_model_does() {
    assert_no(&scenario_mismatches(&table::read("model/scenarios.tsv"), ""));
}

#[test]
fn each_server_design_ends_each_scenario_as_the_model_does() {
    assert_no(&scenario_mismatches(&table::read("model/servers.tsv"), "--server all"));
}

#[test]
fn each_server_design_does_the_same_on_real_sockets() {
    // Real time is slow, so the designs meet only the faults that are inside the server.
    let inside =
        ["server-crash", "server-crash-early", "handler-fails", "handler-fails-early", "racing-copies"];
    let _turn = take_turn();
    assert_no(&side_by_side(&inside, |scenario| {
        let mut rows = table::read("model/servers.tsv");
        rows.retain(|row| &row["scenario"] == *scenario);
        assert!(!rows.is_empty(), "the table has no {scenario}");
        despite_stalls(|| scenario_mismatches(&rows, "--server all --wire"))
    }));
}

#[test]
fn the_explorer_counts_the_schedules_and_verdicts_that_the_model_does() {
    let rows = table::read("model/explore.tsv");
    let strategies = distinct(&rows, "strategy").join(",");
    let report = retrylab(&format!("explore --strategy {strategies} --server all --faults 2 --json")).json();
    let mut mismatches = Vec::new();
    for row in &rows {
        let is_its_search = |it: &&Value| it["server"] == row["server"] && it["strategy"] == row["strategy"];
        let search = items(&report["results"]).iter().find(is_its_search).unwrap();
        let duplicate = items(&search["counterexamples"]).iter().find(|it| it["verdict"] == "duplicate");
        let mut counts = search["verdicts"].clone();
        counts["schedules"] = search["schedules"].clone();
        counts["fewest_to_duplicate"] = duplicate.map_or(json!("none"), |it| it["faults"].clone());
        let columns: Vec<&str> = row.columns().filter(|it| !["server", "strategy"].contains(it)).collect();
        mismatches.extend(row.mismatches(&counts, &columns));
    }
    assert_no(&mismatches);
}

/// The table has the means of 40 seeds, from a model that draws other random numbers. So the two
/// means may differ by four times their joint standard error, and by the table's rounding to four digits.
#[test]
fn under_load_the_lab_gives_the_means_of_the_model() {
    let seeds: Vec<String> = (1..=40).map(|seed| seed.to_string()).collect();
    let mut mismatches = Vec::new();
    for row in table::read("model/load.tsv") {
        let line = format!("lab --json {} --sweep seed={}", &row["flags"], seeds.join(","));
        let report = retrylab(&line).exits(0).json();
        for figure in row.columns().filter(|column| *column != "flags") {
            let runs = items(&report["results"]);
            let values: Vec<f64> = runs.iter().map(|run| run[figure].as_f64().unwrap()).collect();
            let count = values.len() as f64;
            let mean = values.iter().sum::<f64>() / count;
            let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
            let expected: f64 = row[figure].parse().unwrap();
            let margin = 4.0 * (2.0 * variance / count).sqrt() + 5e-4 * expected;
            let is_near = (mean - expected).abs() <= margin;
            if !is_near {
                mismatches.push(format!("{row}: {figure} is {mean}, and should be {expected} ± {margin}"));
            }
        }
    }
    assert_no(&mismatches);
}
