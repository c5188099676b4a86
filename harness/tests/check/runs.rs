//! Which runs `check-client` makes: restarts, calls that keep failing, and faults for extra writes.
//! Its verdicts on such jobs are in `answers/persistent-jobs`.

use serde_json::Value;

use super::jobs::{check, result};
use crate::answers::python::python_or_skip;
use crate::support::{Folder, ROOT, Ran, items, retrylab};

const RESTARTS: [&str; 4] = ["crash-before-send", "crash-resume", "run-again", "two-at-once"];
const SAGA: &str = r#"ignore | POST /shipments | Idempotency-Key: {intent} | [1]
    !retry | POST /refunds || [2]
    !stop | POST /shipments | Idempotency-Key: {intent} | [1]"#;

/// The words that start a job of `answers/`, or `None` without Python.
fn answer(folder: &str, job: &str) -> Option<String> {
    Some(format!("{} '{ROOT}/harness/tests/answers/{folder}/jobs.py' {job}", python_or_skip()?))
}

fn names(list: &Value) -> Vec<&str> {
    items(list).iter().map(|scenario| scenario["name"].as_str().unwrap()).collect()
}

fn verdicts(list: &Value) -> Vec<&str> {
    items(list).iter().map(|scenario| scenario["results"][0]["verdict"].as_str().unwrap()).collect()
}

#[test]
fn restarts_only_warn_until_they_are_asked_for() {
    let Some(job) = answer("misjudged-jobs", "marks-first buggy") else { return };
    let run = |flags: &str| retrylab(&format!("check-client --json --patience 2s {flags} -- {job}"));
    let report = run("").exits(0).says("work is lost: false-success in crash-before-send").json();
    assert_eq!(names(&report["restarts"]), RESTARTS);
    assert_eq!(verdicts(&report["restarts"]), ["false-success", "ok", "ok", "ok"]);
    assert!(names(&report["scenarios"]).iter().all(|name| !RESTARTS.contains(name)));

    let gated = run("--scenario restarts,crash-resume").exits(1).json();
    assert_eq!(names(&gated["scenarios"]), RESTARTS);
    assert_eq!(names(&gated["restarts"]), RESTARTS);
    assert_eq!(run("--scenario normal").exits(0).json()["restarts"], Value::Array(Vec::new()));
    run("--scenario restart").exits(2).says("did you mean `restarts`");
}

#[test]
fn a_restart_that_is_named_is_a_gate_and_the_others_still_warn() {
    let job = "retry | POST /t || {}";
    let report = check(job, "--json --scenario default,run-again").exits(1).json();
    assert_eq!(names(&report["restarts"]), ["run-again", "crash-before-send", "crash-resume", "two-at-once"]);
    assert!(report["warnings"].to_string().contains("duplicate in crash-resume and two-at-once."));
    let causes: Vec<_> =
        items(&report["restarts"]).iter().map(|it| &it["results"][0]["cause"]["name"]).collect();
    assert_eq!([causes[0], causes[3]], ["repeated-when-run-again", "repeated-by-other-copy"]);
}

#[test]
fn the_second_copy_starts_while_the_first_is_held_and_both_writes_arrive_together() {
    let ran = check("retry | POST /t | Idempotency-Key: {intent} | {}", "--json --scenario two-at-once");
    let trace = result(&ran.exits(0), "two-at-once")["trace"].take();
    let kinds: Vec<&str> = items(&trace).iter().map(|step| step["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds[..6], ["submit", "fault", "restart", "submit", "fault", "write"]);
}

#[test]
fn a_client_that_never_gives_up_passes_and_is_told_what_was_not_tested() {
    for (job, words) in [
        ("never-gives-up fixed", "it had not given up after 50 failures"),
        ("backs-off-for-minutes fixed", "it had not given up after 2.1s, and was stopped"),
    ] {
        let Some(job) = answer("persistent-jobs", job) else { return };
        let patience = if job.contains("minutes") { "100ms" } else { "30s" };
        retrylab(&format!("check-client --scenario keeps-failing --patience {patience} -- {job}"))
            .exits(0)
            .says(words)
            .says("what it does when it gives up on a call was not tested");
    }
}

#[test]
fn a_finding_about_an_extra_write_has_a_command_that_shows_it_again() {
    let name = "request-lost+504-is-no-scenario";
    check(SAGA, &format!("--scenario {name}")).exits(2).says("unknown scenario");
    check(SAGA, "--scenario request-lost+rate-limited").exits(2).says("cannot follow a +");

    let name = "request-lost+gateway-timeout";
    let finding = |ran: Ran| result(&ran.exits(1), name);
    let first = finding(check(SAGA, "--json --scenario request-lost,gateway-timeout"));
    assert!(first["reproduce"].as_str().unwrap().contains(&format!("--scenario {name} ")));
    assert!(first["cause"]["text"].as_str().unwrap().contains("no key was sent with POST /refunds"));
    assert_eq!(finding(check(SAGA, &format!("--json --scenario {name}")))["writes"], first["writes"]);
}

#[test]
fn an_extra_write_that_may_be_the_same_work_again_is_no_pass() {
    let second_provider = "ignore | POST /stripe/charges | Idempotency-Key: {intent} | [1]
        !retry | POST /adyen/payments | Idempotency-Key: {intent} | [2]";
    for scenario in ["response-lost", "keeps-failing"] {
        check(second_provider, &format!("--scenario {scenario}")).exits(3).says("the same work done twice");
    }
    let keyed = SAGA.replace("/refunds ||", "/refunds | Idempotency-Key: {intent} |");
    check(&keyed, "--scenario request-lost").exits(0).says("not the same work again: POST /refunds");
}

#[test]
fn a_restart_fails_a_pull_request_only_where_it_is_a_gate_and_can_be_accepted() {
    let Some(job) = answer("persistent-jobs", "key-of-the-process") else { return };
    let words = serde_json::json!(shlex::split(&job).unwrap()).to_string();
    let config = |form: &str, more: &str| {
        format!("[check.shop]\nrun = {}, '{form}']\npatience = '100ms'\n{more}", words.trim_end_matches(']'))
    };
    let folder = Folder::new().with("retrylab.toml", config("fixed", "scenario = 'default'")).committed("");
    assert!(folder.read("snapshots/check-shop.snap").contains("two-at-once: no harm: only-warns"));
    let folder = folder.with("retrylab.toml", config("buggy", "scenario = 'default'"));
    folder.run("snapshot --base main --update").exits(0);
    assert!(folder.read("snapshots/check-shop.snap").contains("two-at-once: duplicate: only-warns"));

    let gate = "scenario = ['run-again', 'two-at-once']\naccept = { run-again = 'duplicate' }";
    let folder = folder.with("retrylab.toml", config("buggy", gate));
    folder.run("snapshot --base main --update").exits(1).says("in 1 run: shop in two-at-once");
}
