use std::io::Read;

use crate::support::{Folder, ROOT, command, items, retrylab, stems};

/// The rows of the three main strategies under these faults.
fn under(faults: &str) -> Vec<String> {
    retrylab(&format!("scenario --json --fault {}", faults.replace(' ', " --fault "))).exits(0).rows()
}

#[test]
fn a_lost_response_is_the_default_and_only_blind_retry_duplicates() {
    let rows = Folder::new().run("scenario --json").exits(0).rows();
    assert_eq!(rows, ["2/2 reported duplicate", "1/2 reported ok", "1/3 verified ok"]);
}

#[test]
fn every_built_in_scenario_has_its_prose_and_meets_its_expectations() {
    let report = retrylab("scenario all --strategy all --json").json();
    assert_eq!(items(&report["scenarios"]).len(), stems("scenarios", ".toml").len());
    let mut problems = Vec::new();
    for scenario in items(&report["scenarios"]) {
        let file = format!("scenarios/{}.toml", scenario["name"].as_str().unwrap());
        if !scenario["story"].is_string() || !scenario["lesson"].is_string() {
            problems.push(format!("{file} needs a story and a lesson"));
        }
        let results = items(&scenario["results"]);
        if results.iter().all(|result| result["expect"].is_null()) {
            problems.push(format!("{file} needs an [expect] table for at least one strategy"));
        }
        for result in results.iter().filter(|result| result["expect"]["held"] == false) {
            problems.push(format!("{file}, {}: {}", result["strategy"], result["expect"]["misses"]));
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn a_reply_due_exactly_at_the_timeout_is_too_late() {
    assert_eq!(under("submit:1:slow=999ms")[0], "1/1 reported ok");
    assert_eq!(under("submit:1:slow=1s"), ["2/2 reported duplicate", "1/2 reported ok", "1/3 verified ok"]);
    assert_eq!(under("submit:1:late-request=1s")[0], "2/2 reported duplicate");
}

#[test]
fn late_work_is_counted_after_the_client_has_given_up() {
    assert_eq!(
        under("every:slow=1h"),
        ["3/3 unknown duplicate", "1/3 unknown unresolved", "1/4 pending unresolved"]
    );
}

#[test]
fn a_slow_status_reply_is_made_on_arrival() {
    assert_eq!(under("slow=1.2s status:1:slow=900ms")[2], "1/4 verified ok");
}

#[test]
fn running_work_does_not_bring_a_forgotten_key_back() {
    assert_eq!(under("slow=2s status:1:forget-keys")[2], "1/4 unknown unresolved");
}

#[test]
fn service_faults_leave_a_known_key_alone() {
    for fault in ["reject", "stay-pending", "lose-write"] {
        assert_eq!(under(&format!("lose-response 2:{fault}"))[1], "1/2 reported ok", "{fault}");
    }
}

#[test]
fn the_first_matching_fault_applies() {
    assert_eq!(under("1:reject every:lose-response")[0], "0/1 failed clean-failure");
}

#[test]
fn a_client_that_keeps_crashing_is_restarted_ten_times() {
    assert_eq!(under("every:crash-client")[0], "11/11 unknown duplicate");
    let crashing = retrylab("scenario --json -s agentic --fault status:every:crash-client");
    assert_eq!(crashing.rows(), ["1/12 unknown unresolved"]);
    assert_eq!(crashing.json()["scenarios"][0]["results"][0]["receipt"]["outcome"], "unknown");
}

#[test]
fn a_longer_retry_after_outranks_the_backoff() {
    retrylab("scenario --fault error-before-commit=429,retry_after=7s").says("7.0s client Submit 2");
    retrylab("scenario --fault error-before-commit=429,retry_after=1ms").says("0.5s client Submit 2");
}

#[test]
fn a_failed_expectation_exits_1_with_the_command_that_repeats_it() {
    let folder = Folder::new().with("my case.toml", "title = 't'\n[expect.blind]\ntickets = 2");
    folder
        .run("scenario .")
        .exits(1)
        .says("expected tickets = 2, got 1")
        .says("scenario './my case.toml' --strategy blind");
    folder.run("scenario . --format junit").exits(1).says(r#"failures="1""#);
    folder.run("scenario . --approve").exits(0);
    folder.run("scenario . -s agentic").exits(0).says("which did not run");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let mut child = command(ROOT, "scenario all -s all --trace").spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}

#[test]
fn a_crash_before_sending_reaches_nobody() {
    assert_eq!(
        under("crash-client=before-send"),
        ["1/2 reported ok", "1/2 reported ok", "0/4 unknown unresolved"]
    );
    let folder =
        Folder::new().with("a.toml", "title = 't'\n[[fault]]\ndo = 'crash-client'\nat = 'before-send'");
    folder.run("scenario a.toml").exits(0).says("Crashed just before the request left");
    retrylab("scenario -s agentic --fail-on undone --fault crash-client=1m,before-send")
        .says("crash-client=1m,at=before-send");
    retrylab("scenario --fault crash-client=1m,at=before-send").exits(0);
}

#[test]
fn the_slow_scenarios_time_out_however_long_a_client_waits() {
    let strategy = |timeout: &str| format!("name = 'mine'\nkey = 'per-attempt'\ntimeout = '{timeout}'");
    for (timeout, note) in
        [("2s", None), ("2001ms", Some("its delay was 4.002s")), ("45s", Some("its delay was 90s"))]
    {
        let folder = Folder::new().with("mine.toml", strategy(timeout));
        for name in ["slow-timeout", "late-request"] {
            let ran = folder.run(&format!("scenario {name} -s mine.toml --fail-on duplicate")).exits(1);
            assert_eq!(ran.stdout.contains("its delay"), note.is_some());
            ran.says(note.unwrap_or("timed out"));
        }
    }
}

#[test]
fn a_fixed_delay_that_was_outwaited_is_named() {
    let fault = "title = 'a'\n[[fault]]\ndo = 'slow'\ndelay = '3s'\n";
    let folder =
        Folder::new().with("mine.toml", "name = 'mine'\nkey = 'none'\ntimeout = '45s'").with("a.toml", fault);
    for line in
        ["scenario a.toml", "scenario a.toml normal", "scenario a.toml --json", "snapshot a.toml --update"]
    {
        folder.run(&format!("{line} -s mine.toml")).exits(0).says("outwaited the delay of 3s");
    }
    let folder = folder.with("a.toml", format!("{fault}outlast_timeout = true"));
    for faults in ["a.toml", "--fault slow=3s,outlast_timeout"] {
        folder.run(&format!("scenario {faults} -s mine.toml --fail-on duplicate")).exits(1);
    }
}
