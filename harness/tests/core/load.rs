use serde_json::Value;

use super::lab::{assert_near, lab, results};
use crate::support::{Folder, items, retrylab};

const CALM: &str = "--request-loss 0 --reply-loss 0 --timeout 365d";

fn column(result: &Value, name: &str) -> Vec<f64> {
    items(&result["timeline"]).iter().map(|point| point[name].as_f64().unwrap()).collect()
}

#[test]
fn one_worker_makes_writes_wait_as_the_pollaczek_khinchine_formula_says() {
    for (rate, sigma) in [(1.0, 0.6_f64), (2.0, 0.6), (2.0, 0.0)] {
        let mean = 0.3 * (sigma * sigma / 2.0).exp();
        let mean_square = 0.09 * (2.0 * sigma * sigma).exp();
        let wait_ms = 1e3 * rate * mean_square / (2.0 * (1.0 - rate * mean));
        let result = lab(&format!("{CALM} --workers 1 --rate {rate} --sigma {sigma} --actions 200000"));
        assert_near(&result["mean_wait_ms"], wait_ms, 0.04 * wait_ms);
        assert!((300..600).contains(&items(&result["timeline"]).len()));
    }
}

#[test]
fn without_a_queue_the_share_turned_away_is_that_of_erlangs_formula() {
    let load = 5.0 * 0.3 * 0.18_f64.exp();
    let turned_away = (load * load / 2.0) / (1.0 + load + load * load / 2.0);
    let result =
        lab(&format!("{CALM} --workers 2 --queue 0 --rate 5 --retries 0 --reissue-share 0 --actions 50000"));
    assert_near(&result["unknown_share"], turned_away, 0.01);
    assert_near(&result["never_executed"], 50_000.0 * result["unknown_share"].as_f64().unwrap(), 0.5);
}

#[test]
fn limits_that_are_never_reached_change_no_figure() {
    let runs = results("--event all -s blind,agentic --sweep workers=unlimited,100000");
    for field in ["duplicates_per_1000", "histogram", "attempts_per_action", "peak_keys"] {
        assert_eq!([&runs[0][field], &runs[1][field]], [&runs[2][field], &runs[3][field]], "{field}");
    }
    assert!(runs[0].get("timeline").is_none() && runs[2]["longest_queue"] == 0);
}

#[test]
fn after_a_stall_only_an_intent_key_or_a_budget_brings_recovery() {
    let runs = results(
        "--workers 30 --event stall --sweep retry-budget=off,0.1 --sweep key-scope=none,per-call,intent",
    );
    let recovered: Vec<_> = runs.iter().map(|run| &run["recovered"]).collect();
    assert_eq!(recovered, [false, false, true, true, true, true]);
    assert_eq!(column(&runs[0], "succeeded")[22..30], [0.0; 8]);
    assert_near(&runs[0]["attempts_per_action"], column(&runs[0], "calls").iter().sum::<f64>() / 4e3, 1e-9);
    retrylab("lab --workers 30 --event stall").exits(0).says("Load over time").says("Not recovered:");
}

#[test]
fn a_queue_that_still_grows_has_not_recovered_however_long_the_run_and_though_its_clients_succeed() {
    let storm = "lab --workers 15 --event stall --retries 8";
    retrylab(storm).says("Not recovered: the queue does not drain").says("256 of the 256");
    retrylab(&format!("{storm} --actions 40000")).says("Not recovered:");
    retrylab("lab --workers 30 --event stall --key-scope intent --actions 1400").says("Not recovered:");
}

#[test]
fn a_run_that_ends_with_its_event_says_that_it_is_too_short() {
    for short in ["burst --actions 900", "burst --actions 1020", "stall --actions 1600"] {
        retrylab(&format!("lab --workers 30 --event {short}")).says("Raise --actions");
    }
    assert!(!retrylab("lab --workers 30 --event burst").says("Recovered:").stdout.contains("Note:"));
}

#[test]
fn without_an_event_the_service_keeps_up_or_falls_behind() {
    // 50 writes a second, of 359 ms on average, need 18 workers.
    for (workers, verdict) in [(16, "Falls behind:"), (21, "Keeps up:"), (100, "Keeps up:")] {
        for seed in 1..=3 {
            let ran = retrylab(&format!("lab {CALM} --workers {workers} --seed {seed}")).says(verdict);
            assert!(!ran.stdout.contains("ecovered"));
        }
    }
    retrylab("lab --workers 30 --event stall --actions 1").says("Keeps up:");
}

#[test]
fn a_burst_adds_300_actions_and_jitter_saves_most_of_those_that_it_costs() {
    let runs = results("--workers 30 --queue 10 --backoff 4s --event burst --sweep jitter=none,full");
    assert!(column(&runs[0], "calls")[20] > 300.0 && runs[0]["longest_queue"] == 10);
    assert_near(&runs[0]["never_executed"], 146.0, 30.0);
    assert_near(&runs[1]["never_executed"], 6.0, 8.0);
    assert_eq!(lab(&format!("{CALM} --event burst --actions 10"))["tickets_written"], 310);
}

#[test]
fn in_an_outage_only_what_all_actions_share_cuts_the_calls() {
    let calls = |flags: &str| lab(&format!("--request-loss 1 {flags}"))["attempts_per_action"].clone();
    assert_near(&calls("-s breaker"), 2.0, 0.0);
    assert_near(&calls("--retry-budget 0.1"), 1.1, 0.005);
    assert_near(&calls("--retry-budget 0"), 1.0 + 10.0 / 4e3, 1e-9);
    for strategy in ["intent-key", "agentic"] {
        assert_near(&calls(&format!("-s {strategy} --shared-breaker 5")), 0.02, 0.015);
    }
}

#[test]
fn a_strategy_file_has_a_budget_in_the_lab_and_in_a_scenario() {
    let folder = Folder::new().with("s.toml", "name = 'mine'\nattempts = 50\nretry_budget = '10%'");
    let runs = folder.run("lab -s s.toml --request-loss 1 --actions 500 --json").exits(0).json();
    assert_near(&runs["results"][0]["attempts_per_action"], 1.12, 0.03);
    let ran = folder.run("scenario --fault submit:every:lose-request -s s.toml --json");
    assert_eq!(ran.json()["scenarios"][0]["results"][0]["calls"], 11);
}

#[test]
fn a_run_that_would_outgrow_memory_is_refused_and_a_bounded_one_is_not() {
    let overloaded = "lab --workers 1 --key-scope none";
    retrylab(&format!("{overloaded} --actions 100000000")).exits(2).says("--queue");
    retrylab(&format!("{overloaded} --actions 60000")).exits(0);
    retrylab("lab --actions 4000000 --rate 1000000 --crash-share 1").exits(2).says("in memory");
    retrylab("lab --actions 3000000 --workers 1 --timeout 365d").exits(2).says("in memory");
}
