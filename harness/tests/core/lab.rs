use serde_json::Value;

use crate::support::{Folder, items, retrylab};

pub fn results(arguments: &str) -> Vec<Value> {
    items(&retrylab(&format!("lab --json {arguments}")).exits(0).json()["results"]).to_vec()
}

pub fn lab(arguments: &str) -> Value {
    results(arguments).remove(0)
}

#[track_caller]
pub fn assert_near(actual: &Value, expected: f64, tolerance: f64) {
    assert!((actual.as_f64().unwrap() - expected).abs() <= tolerance, "{actual} is not near {expected}");
}

#[test]
fn without_faults_each_action_takes_its_calls_and_the_lognormal_time() {
    let calm = results("--request-loss 0 --reply-loss 0 --timeout 1m --actions 20000 -s idempotent,agentic");
    for (result, calls) in calm.iter().zip([1.0, 3.0]) {
        assert_eq!(
            (&result["attempts_per_action"], &result["tickets_written"]),
            (&calls.into(), &20_000.into())
        );
        assert_eq!(result["steady_state_keys"], 50 * 3600);
    }
    assert_near(&calm[0]["p95_ms"], 300.0 * (0.6_f64 * 1.645).exp(), 25.0);
    assert_near(&calm[1]["p95_ms"], calm[0]["p95_ms"].as_f64().unwrap() + 20.0, 0.0);
}

#[test]
fn losses_give_the_rates_that_follow_on_paper() {
    let fixed = "--actions 20000 --timeout 1m --reissue-share 0 --key-scope none";
    let lost_replies = lab(&format!("{fixed} --request-loss 0 --reply-loss 50%"));
    assert_near(&lost_replies["duplicates_per_1000"], 500.0 + 250.0, 25.0);
    assert_near(&lost_replies["unknown_share"], 0.125, 0.01);
    let lost_requests = lab(&format!("{fixed} --request-loss 0.5 --reply-loss 0"));
    assert_near(&lost_requests["never_executed"], 2500.0, 200.0);
    assert_near(&lost_requests["attempts_per_action"], 1.75, 0.03);
    assert_eq!(lost_requests["duplicates_per_1000"], 0.0);
}

#[test]
fn duplicates_are_put_down_to_their_cause_and_add_up_to_the_services_count() {
    for (arguments, cause) in [
        ("--key-scope per-attempt --reissue-share 0", "retry"),
        ("--key-scope per-call --retries 0", "reissue"),
        ("--key-scope per-call --reissue-share 0 --event crashes", "replay"),
        ("--key-scope intent --retention 1m --event crashes", "expired_key"),
    ] {
        let result = lab(arguments);
        let duplicates = result["duplicates_per_1000"].as_f64().unwrap() * 4.0;
        assert!(duplicates > 50.0, "{arguments}");
        assert_near(&result["duplicates_by_cause"][cause], duplicates, 1e-6);
    }
}

#[test]
fn changing_only_the_retention_leaves_each_first_attempt_as_it_was() {
    let runs =
        results("--key-scope intent --event all --retries 0 --reissue-share 0 --sweep retention=1s,10m,24h");
    for field in ["histogram", "p95_ms", "unknown_share", "never_executed"] {
        assert!(!runs[0][field].is_null(), "{field}");
        assert!(runs.iter().all(|run| run[field] == runs[0][field]), "{field}");
    }
    assert_ne!(runs[0]["duplicates_per_1000"], runs[2]["duplicates_per_1000"]);
}

#[test]
fn the_interval_covers_the_true_rate_for_most_seeds() {
    let seeds: Vec<String> = (1..=100).map(|seed| seed.to_string()).collect();
    let runs = results(&format!(
        "--key-scope none --actions 400 --timeout 1m --reissue-share 0 --request-loss 0 --reply-loss 0.2 --sweep seed={}",
        seeds.join(",")
    ));
    for (figure, truth) in
        [("duplicates_per_1000", 240.0), ("attempts_per_action", 1.24), ("unknown_share", 0.008)]
    {
        let bound = |run: &Value, side: usize| run["intervals_95"][figure][side].as_f64().unwrap();
        let covered = runs.iter().filter(|run| (bound(run, 0)..=bound(run, 1)).contains(&truth)).count();
        assert!((88..100).contains(&covered), "{figure}: {covered}");
    }
}

#[test]
fn a_random_seed_is_printed_and_repeats_the_run() {
    let first = retrylab("lab --seed random --json").exits(0);
    let seed: u64 = first.stderr.strip_prefix("Chose --seed ").unwrap().trim().parse().unwrap();
    assert_eq!(first.json()["results"][0]["settings"]["seed"], seed);
    assert_eq!(retrylab(&format!("lab --json --seed {seed}")).exits(0).stdout, first.stdout);
}

#[test]
fn a_grid_has_a_row_for_each_point_and_strategy() {
    let csv = retrylab(
        "lab --actions 50 -s blind,agentic --sweep timeout=1s,2s --sweep event=none,crashes+lossy-network --format csv",
    );
    assert_eq!(
        csv.exits(0).says("agentic,,,2000,,3600000,lossy-network+crashes,").stdout.lines().count(),
        1 + 8
    );
}

#[test]
fn a_sweeps_heading_holds_only_what_all_rows_share() {
    let ran = retrylab("lab --actions 50 --sigma 1 --sweep event=crashes,none").exits(0).says("sigma 1");
    assert!(!ran.stdout.contains("crash-share"));
}

#[test]
fn a_timeout_without_end_does_not_win_the_mission_about_timeouts() {
    retrylab("mission slow-downstream --timeout 1m").exits(1);
}

#[test]
fn bad_values_get_the_valid_range() {
    for (arguments, words) in [
        ("--timeout 49ms", "from 50ms to 365d"),
        ("--retries -1", "from 0 to 99"),
        ("--actions 100000001", "from 1 to 100000000"),
        ("--reply-loss 2", "from 0 to 1"),
        ("--rate NaN", "from 0.01 to 1000000"),
        ("--sweep timeout=1s,5", "has no unit"),
        ("--sweep timeot=1s", "did you mean `timeout`"),
        ("--actions 100000000 --sweep retries=0,1,2,3,4,5 --sweep seed=1,2", "too large"),
        (
            "--actions 100000000 --timeout 50ms --retries 99 --key-scope none --sweep seed=1,2",
            "billion calls",
        ),
        ("--key-scope intent -s blind", "not both"),
    ] {
        retrylab(&format!("lab {arguments}")).exits(2).says(words);
    }
}

#[test]
fn each_mission_starts_broken_on_any_seed_and_can_be_solved() {
    let list = retrylab("mission --json --solution").json();
    assert!(items(&list["missions"]).len() >= 7);
    for mission in items(&list["missions"]) {
        let solution: String = mission["solution"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(knob, value)| format!(" --{knob} {value}"))
            .collect();
        for seed in 1..=20 {
            let line = format!("mission {} --seed {seed}", mission["name"]);
            retrylab(&line).exits(1).says("missed").says("Hint:");
        }
        let solved = format!("mission {}{solution}", mission["name"]);
        retrylab(&solved).exits(0).says("Passed:");
        retrylab(&format!("{solved} --retries 99 --backoff 0s")).exits(1).says("uses all its retries");
    }
}

#[test]
fn every_knob_at_its_top_does_not_win_the_last_mission() {
    retrylab(
        "mission bad-day --key-scope intent --retries 99 --timeout 365d --backoff 365d --retention 365d",
    )
    .exits(1);
    retrylab("mission bad-day --key-scope intent --retries 5 --timeout 10s --backoff 2s --retention 24m")
        .exits(1);
}

#[test]
fn a_mission_can_come_from_a_file() {
    let file = "title = 't'\nstory = 's'\nhint = 'h'\ndebrief = 'd'\n[setup]\nrequest_loss = '50%'\n[targets]\nnever_executed = 0\n";
    let folder = Folder::new().with("m.toml", file).with("bad.toml", file.replace("never_executed", "never"));
    folder.run("mission m.toml").exits(1);
    folder.run("mission m.toml --retries 30").exits(0);
    folder.run("mission bad.toml").exits(2).says("bad.toml:8:").says("never_executed");
}

#[test]
fn only_the_last_mission_ends_the_course() {
    retrylab("mission 7 --jitter full").exits(0).says("that was the last mission");
    assert!(!retrylab("mission 1 --key-scope intent").exits(0).stdout.contains("last mission"));
}

#[test]
fn a_lucky_seed_does_not_pass_and_the_solution_comes_only_with_a_pass() {
    let lucky = "mission 5 --key-scope intent --retries 3 --timeout 2500ms --retention 20m";
    retrylab(lucky)
        .exits(1)
        .says("met here, missed on")
        .says("of 20 seeds")
        .says("Hint: Each lost reply costs");
    assert_eq!(retrylab(&format!("{lucky} --json")).json()["mission"]["solution"], serde_json::json!({}));
    assert_eq!(retrylab("mission --json").json()["missions"][0]["solution"], serde_json::json!({}));
    let passed = retrylab("mission 1 --key-scope intent --json").exits(0).json();
    assert_eq!(passed["mission"]["solution"]["key-scope"], "per-call");
}

#[test]
fn a_missions_seed_is_exact_and_a_random_one_is_in_the_repeat_command() {
    let file = |seed| {
        format!(
            "title = 't'\nstory = 's'\nhint = 'h'\ndebrief = 'd'\n[setup]\nseed = {seed}\n[targets]\np95_ms = 0"
        )
    };
    let folder =
        Folder::new().with("large.toml", file("9007199254740993")).with("any.toml", file("'random'"));
    folder.run("mission large.toml").says("seed 9007199254740993");
    folder.run("mission any.toml").says("retrylab mission any.toml --seed ");
}

#[test]
fn several_runs_show_their_charts_only_when_asked() {
    let charts = |flags| retrylab(&format!("lab --actions 99 {flags}")).stdout.matches("0s to 250ms").count();
    assert_eq!(["", "-s blind,no-key", "-s blind,no-key --charts"].map(charts), [1, 0, 2]);
}
