use serde_json::{Value, json};

use crate::snapshots::assert_snapshot;
use crate::support::{Folder, ROOT, command, finish, items, retrylab};

fn result(arguments: &str) -> Value {
    retrylab(&format!("explore --json {arguments}")).exits(0).json()["results"][0].take()
}

fn fewest(arguments: &str, verdict: &str) -> Option<u64> {
    items(&result(arguments)["counterexamples"]).iter().find(|found| found["verdict"] == verdict)?["faults"]
        .as_u64()
}

#[test]
fn counts_that_can_be_worked_out_on_paper() {
    for (arguments, schedules) in [
        // No loss, the first reply lost, or the first two.
        ("-s blind --kinds lose-response --faults 2", 3),
        // Three attempts leave no room for a fourth fault.
        ("-s blind --kinds lose-response --faults 50", 4),
        ("-s blind --kinds lose-response,lose-request --faults 3", 1 + 2 + 4 + 8),
        // Eight faults on each of three calls; naming one twice adds nothing.
        ("-s agentic --kinds network,crash,slow,crash-client --faults 1", 1 + 3 * 8),
        ("-s agentic --kinds service --faults 1", 1 + 4 + 2 + 3),
        // The eleventh crash ends the run.
        ("-s blind --kinds crash --faults 20", 12),
        ("-s blind --faults 0", 1),
    ] {
        assert_eq!(result(arguments)["schedules"], schedules, "{arguments}");
    }
}

#[test]
fn counts_agree_with_two_separate_models() {
    for (strategy, counts) in [
        ("blind", [14, 387, 20, 4, 32]),
        ("idempotent", [88, 173, 72, 4, 152]),
        ("agentic", [3359, 0, 0, 0, 2546]),
    ] {
        let found = result(&format!("-s {strategy}"));
        let verdicts = ["ok", "duplicate", "false-failure", "clean-failure", "unresolved"];
        assert_eq!(verdicts.map(|verdict| found["verdicts"][verdict].as_u64().unwrap()), counts);
        assert_eq!(found["schedules"], counts.iter().sum::<u64>());
    }
}

#[test]
fn each_key_scope_breaks_where_it_should() {
    for (arguments, faults) in [
        ("-s blind --kinds network", Some(1)),
        ("-s numbered-key --kinds network", Some(1)),
        ("-s idempotent --kinds network --faults 9", None),
        ("-s idempotent", Some(1)),
        ("-s intent-key --faults 5", None),
        ("-s intent-key --kinds expiry", Some(1)),
    ] {
        assert_eq!(fewest(arguments, "duplicate"), faults, "{arguments}");
    }
    retrylab("explore -s agentic,verified-retry --faults 4 --fail-on duplicate,false-success,false-failure")
        .exits(0);
}

#[test]
fn among_equals_the_earliest_fault_and_then_the_first_kind_wins() {
    let found = result("-s blind --kinds crash,error-after-commit,lose-response");
    assert_eq!(found["counterexamples"][0]["schedule"], json!(["submit:1:lose-response"]));
}

#[test]
fn saved_counterexamples_give_their_verdict_again_and_spare_edited_files() {
    let folder = Folder::new()
        .with("mine.toml", "name = 'My \"own\"/1'\njitter = 'full'")
        .with("out/blind-duplicate.toml", "title = 'kept'");
    let report = folder
        .run("explore -s all,mine.toml --faults 2 --kinds network,crash,expiry,service --save out --json")
        .exits(0)
        .json();
    let saved: Vec<&Value> =
        items(&report["results"]).iter().flat_map(|result| items(&result["counterexamples"])).collect();
    assert!(saved.len() > 10);
    for found in saved {
        let again = folder.run(&format!("scenario --json {}", found["file"])).exits(0).json();
        assert_eq!(again["scenarios"][0]["results"][0]["verdict"], found["verdict"]);
    }
    folder.run("scenario out --trace").exits(0).says("kept");
}

#[test]
fn a_search_that_is_cut_short_says_so() {
    let ran = retrylab("explore -s agentic --max-schedules 100 --fail-on duplicate")
        .exits(3)
        .says("complete only to 1 fault");
    assert!(!ran.stdout.contains("none in") && !ran.stdout.contains("Passed"));
    let found = retrylab("explore -s agentic --max-schedules 100 --json").json()["results"][0].take();
    assert_eq!(
        (&found["schedules"], &found["complete"], &found["complete_to"]),
        (&json!(100), &json!(false), &json!(1))
    );
    retrylab("explore -s blind --max-schedules 457").exits(0);
    retrylab("explore -s blind --max-schedules 456 --fail-on duplicate").exits(1);
    retrylab("explore -s agentic --max-schedules 100 --format junit").says(r#"errors="3""#);
}

#[test]
fn the_number_of_threads_does_not_show() {
    let with_threads = |threads| {
        let mut command = command(ROOT, "explore -s blind,agentic --faults 4 --max-schedules 20000 --json");
        command.env("RAYON_NUM_THREADS", threads);
        finish(command, "").exits(3)
    };
    let (one, seven) = (with_threads("1"), with_threads("7"));
    let schedules: Vec<_> =
        items(&one.json()["results"]).iter().map(|result| result["schedules"].clone()).collect();
    assert_eq!(schedules, [1_473, 20_000]);
    assert_eq!(one.stdout, seven.stdout);
}

#[test]
fn delays_last_twice_the_strategys_timeout() {
    let file = |timeout| format!("name = 'waits-{timeout}'\nkey = 'per-attempt'\ntimeout = '{timeout}'");
    for (timeout, hold) in [("3s", "6s"), ("100ms", "200ms"), ("2s", "4s"), ("365d", "365d")] {
        let folder = Folder::new().with("mine.toml", file(timeout));
        for kind in ["slow", "late-request"] {
            let line = format!("explore -s mine.toml --kinds {kind} --fail-on duplicate --save out --json");
            let report = folder.run(&line).exits(1).json();
            let found = &report["results"][0]["counterexamples"][0];
            assert_eq!(found["schedule"], json!([format!("submit:1:{kind}={hold}")]));
            assert_eq!(folder.run("scenario out --json").exits(0).rows()[0], "2/2 reported duplicate");
        }
    }
}

#[test]
fn strategies_with_different_timeouts_each_get_their_own_delays() {
    let folder = Folder::new().with("mine.toml", "name = 'mine'\nkey = 'per-attempt'\ntimeout = '3s'");
    folder
        .run("explore -s blind,mine.toml,agentic --kinds slow")
        .says("Each call of blind and agentic meets no fault or one of: slow=2s.")
        .says("Each call of mine meets no fault or one of: slow=6s.");
    let report = folder.run("explore -s blind,mine.toml --kinds slow --json").json();
    assert_eq!(report["kinds"], json!(["slow=2s", "slow=6s"]));
    assert_eq!(report["results"][1]["kinds"], json!(["slow=6s"]));
    // A delay that the user spells out is left as it is.
    folder.run("explore -s mine.toml --kinds slow=2s --fail-on duplicate").exits(0);
}

#[test]
fn the_lessons_fix_makes_the_search_come_clean() {
    let buggy = std::fs::read_to_string(format!("{ROOT}/examples/strategies/checkout.toml")).unwrap();
    let folder =
        Folder::new().with("buggy.toml", &buggy).with("fixed.toml", buggy.replace("per-call", "intent"));
    folder.run("explore -s buggy.toml --fail-on duplicate").exits(1);
    folder
        .run("explore -s fixed.toml --fail-on duplicate")
        .exits(0)
        .says("Passed: no duplicate within 3 faults.");
}

#[test]
fn all_strategies_at_three_faults() {
    assert_snapshot(
        "snapshots/explore",
        "all",
        &without_step_numbers(&retrylab("explore --strategy all").stdout),
    );
}

/// With step numbers, one new step would change every line after it.
fn without_step_numbers(text: &str) -> String {
    let line = |line: &str| match line.as_bytes() {
        [b' ', b' ', b'0'..=b'9', b'0'..=b'9', b' ', b' ', ..] => format!("{}\n", &line[4..]),
        _ if line.starts_with(&" ".repeat(21)) && !line.trim_start().starts_with("False  ") => {
            format!("{}\n", &line[4..])
        }
        _ => format!("{line}\n"),
    };
    text.lines().map(line).collect()
}
