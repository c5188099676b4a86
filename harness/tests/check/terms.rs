//! A check says what its result rests on, which of its flags did nothing, and only advice that can work.

use std::sync::Mutex;

use serde_json::{Value, json};

use super::jobs::{check, check_in, result};
use super::started_server;
use crate::support::http::send;
use crate::support::{Folder, ROOT, Ran, command, finish, items, retrylab, stub};

const ISSUE: &str = "retry | POST /issues | Idempotency-Key: {intent} | {}";
const TRUSTED_KEY: &str = "Your real service honours Idempotency-Key on POST /issues.";
const ONE_FAULT: &str = "--scenario response-lost";

fn sentences(ran: &Ran, field: &str) -> Vec<String> {
    items(&ran.json()[field]).iter().map(|sentence| sentence.as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_key_that_a_pass_trusts_is_named_in_every_format() {
    for runs in [ONE_FAULT, "--explore 1"] {
        for format in ["text", "markdown", "junit", "html"] {
            check(ISSUE, &format!("{runs} --format {format}")).exits(0).says(TRUSTED_KEY);
        }
        assert_eq!(sentences(&check(ISSUE, &format!("{runs} --json")), "assumes")[0], TRUSTED_KEY);
    }
}

#[test]
fn the_report_of_a_pass_with_one_write_fits_on_a_screen_whatever_it_warns_of() {
    // This job has no timeout, ignores Retry-After, and makes a new key when it is started again.
    let job = ISSUE.replace("{intent}", "{process}");
    let ran = check(&job, "").exits(0).says("ignored Retry-After").says("when the job is started again");
    let ran = ran.says("its timeout was not tested").says(TRUSTED_KEY).says("response-lost (+");
    assert!(ran.stdout.lines().count() < 24, "{}", ran.stdout);
    assert!(ran.stdout.lines().all(|line| line.chars().count() <= 80), "{}", ran.stdout);
    check(&job, "--trace").exits(0).says("truncated-response 1 2");
}

#[test]
fn each_call_that_is_taken_on_trust_is_named_and_nothing_else() {
    let job = r#"retry | GET /sms/send ||
        retry | POST /a || {"order": {"idempotency_key": "{intent}"}}
        retry | POST /b | Idempotency-Key: {intent}b | {}
        retry | POST /c | Idempotency-Key: {intent}c | {}
        retry | GET /tickets/{id} ||
        retry | POST /log || {}"#;
    assert_eq!(
        sentences(&check(job, "--scenario crash-resume --harmless /log --json").exits(0), "assumes"),
        [
            "Your real service honours Idempotency-Key on POST /b and POST /c.",
            "Your real service honours the member /order/idempotency_key on POST /a.",
            "It does no harm to repeat POST /log, as --harmless says.",
            "It does no harm to repeat GET /sms/send, going by the method.",
        ]
    );
    check("retry | PUT /t/7 || {}", &format!("{ONE_FAULT} --submit 'PUT /t/*'"))
        .says("takes a repeat of PUT /t/* to the same path for the same write");
    check(ISSUE, "--scenario slow-timeout").says("Assumes: No call runs into the client's timeout");
    assert!(!check(ISSUE, "--scenario request-lost --keys ignored").exits(0).stdout.contains("honours"));
    check(ISSUE, ONE_FAULT).says("Assumes: The command is not started again");
}

#[test]
fn each_call_of_a_batch_is_named_by_itself() {
    let call = |method: &str| json!({"jsonrpc": "2.0", "id": method, "method": method, "params": {"idempotency_key": format!("{{intent}}{method}")}});
    let job = format!("ignore | POST /rpc || {}", json!([call("pay"), call("mail"), call("getUser")]));
    let assumes = sentences(&check(&job, "--scenario normal --json"), "assumes");
    assert!(assumes[0].ends_with("idempotency_key on POST /rpc mail and POST /rpc pay."), "{assumes:?}");
    assert_eq!(assumes[1], "It does no harm to repeat POST /rpc getUser, going by the name.");
}

#[test]
fn a_server_and_a_list_of_tools_are_passed_on_stated_terms_too() {
    let ran = started_server::check("forwards-key emails", "--probe restart --json").exits(0);
    assert_eq!(
        sentences(&ran, "assumes")[..2],
        [
            "Your real downstream service honours Idempotency-Key on POST /charges.",
            "A fault in POST /emails is handled as well as one in POST /charges."
        ]
    );
    let assumes = sentences(&retrylab("lint examples/tools-fixed.json --json").exits(0), "assumes");
    assert!(assumes[0].contains("honours the argument") && assumes[0].ends_with("on refund_invoice."));
}

#[test]
fn a_flag_that_matches_no_call_is_warned_of_and_named_beside_what_it_may_have_caused() {
    let folder = Folder::new().with("a.json", "{}");
    let job = r#"retry | POST /t | X-Once: {intent} | {"ref": "{intent}"}"#;
    let run = |job: &str, flags: &str| check_in(&folder, job, &format!("{ONE_FAULT} --json {flags}"));
    for (flags, named) in
        [("--key-header X-Ocne", "--key-header 'x-ocne'"), ("--key-field rfe", "--key-field 'rfe'")]
    {
        let ran = run(job, flags).exits(1);
        assert!(sentences(&ran, "warnings")[0].starts_with(&format!("{named} matches no call in any run")));
        let cause = result(&ran, "response-lost")["cause"]["text"].to_string();
        assert!(cause.contains(&format!("That may be because {named} matches no call.")), "{cause}");
    }
    for flags in ["--key-header X-Once", "--key-field ref", "--key-field /ref --reply a.json"] {
        assert_eq!(sentences(&run(job, flags).exits(0), "warnings"), [""; 0]);
    }
    run("retry | GET /b ||", "--reply 'GET /c=a.json'").exits(3).says("That may be because --reply 'GET /c'");
    let after_a_fault = format!("{ISSUE}\n!retry | GET /b ||");
    assert_eq!(sentences(&run(&after_a_fault, "--reply 'GET /b=a.json'").exits(0), "warnings"), [""; 0]);

    started_server::check("forwards-key", "--probe downstream-reply-lost --downstream-key-header X-Ocne")
        .exits(1)
        .says("That may be because --downstream-key-header 'x-ocne' matches no call.")
        .says("matches no call in any run");
}

/// Not a test: a client that makes the calls in `CALLS`, prints `PRINTS`, and exits 0.
#[test]
#[ignore = "run by retrylab as the user's command"]
fn claiming_client() {
    let (Ok(line), Ok(url)) = (std::env::var("PRINTS"), std::env::var("BASE_URL")) else { return };
    for call in std::env::var("CALLS").unwrap().split(',') {
        send(&url, call, "", "");
    }
    println!("\n{line}");
}

#[test]
fn verified_takes_a_whole_receipt_and_a_read_after_the_write() {
    let outcome = |calls: &str, line: &Value| {
        let this = std::env::current_exe().unwrap();
        let client =
            format!("'{}' --exact check::terms::claiming_client --ignored --nocapture", this.display());
        let mut command = command(ROOT, &format!("check-client --scenario normal --json -- {client}"));
        command.env("CALLS", calls).env("PRINTS", line.to_string());
        result(&finish(command, ""), "normal")["outcome"].as_str().unwrap().to_owned()
    };
    let mut receipt = json!({
        "agentic": "1.0.0", "request_id": "r", "action_id": "a", "origin": "o", "outcome": "succeeded",
        "observed_at": "2026-01-01T00:00:00Z", "resource_id": "T-0001", "reason": "It was read back.",
        "evidence": {"url": "u", "resource_id": "T-0001", "request_id": "r", "state": "open", "matched": [{}]},
    });
    let reads_back = "POST /tickets,GET /tickets/T-0001";
    assert_eq!(outcome(reads_back, &receipt), "verified");
    for calls in ["POST /tickets", "GET /tickets,POST /tickets", "POST /tickets,GET /health"] {
        assert_eq!(outcome(calls, &receipt), "reported", "{calls}");
    }
    receipt["evidence"].take();
    assert_eq!(outcome(reads_back, &receipt), "reported");
    receipt["outcome"] = "pending".into();
    assert_eq!(outcome(reads_back, &receipt), "pending");
    for claimed in ["succeeded", "pending", "failed"] {
        assert_eq!(outcome(reads_back, &json!({"request_id": "r", "outcome": claimed})), "reported");
    }
}

/// The flags for a service that writes once for each key, and answers the attempts after the clean
/// runs with `first` and then `repeat`.
fn service_that_answers(first: u16, repeat: u16, writes: bool) -> String {
    let (keys, written) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
    let url = stub::start(move |request| {
        let (mut keys, mut written) = (keys.lock().unwrap(), written.lock().unwrap());
        if request.line.starts_with("GET") {
            return (200, format!("{written:?}"));
        }
        let key = request.header("idempotency-key");
        if keys.contains(&key) {
            return (repeat, "{}".to_owned());
        }
        keys.push(key);
        let is_clean_run = keys.len() <= 2;
        written.extend((is_clean_run || writes).then_some(0));
        (if is_clean_run { 201 } else { first }, "{}".to_owned())
    });
    format!("--upstream {url} --list-url {url}/all")
}

#[test]
fn a_retry_that_is_refused_gets_the_cause_that_fits() {
    for (first, repeat, writes, name, words) in [
        (201, 412, true, "gave-up-on-repeat", "Read the resource back"),
        (201, 409, true, "gave-up-on-repeat", "a refusal may come from your own write"),
        (500, 500, true, "error-replayed", "stored its 500 under the key"),
        (500, 500, false, "service-did-not-write", "refused POST /issues with 500"),
        (402, 402, false, "service-did-not-write", "refused POST /issues with 402"),
    ] {
        let flags = format!(
            "{} {ONE_FAULT} --fail-on undone,false-failure --json",
            service_that_answers(first, repeat, writes)
        );
        let ran = check(ISSUE, &flags).exits(1).says(words).says("--list-url shows all that the job writes");
        assert_eq!(result(&ran, "response-lost")["cause"]["name"], name);
        assert!(!ran.stdout.contains("honours"));
    }
}

#[test]
fn advice_is_given_only_where_it_can_work() {
    let refuses = stub::start(|_| (404, "{}".to_owned()));
    for job in [ISSUE, "retry | GET /a ||"] {
        let ran = check(job, &format!("--upstream {refuses} --count-cmd 'echo 0'")).exits(3);
        assert!(!ran.stderr.contains("--reply"), "{}", ran.stderr);
    }
    check("stop | POST /t || {}", ONE_FAULT).says("It has no key yet, so give it one first");
    check(ISSUE, "--scenario outage --fail-on undone").says("It did retry");
}
