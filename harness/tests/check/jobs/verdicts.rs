//! Which verdict a job gets, and which cause is named.

use super::{CHARGE, EMAIL, check, check_in, result};
use crate::support::{Folder, items};

#[test]
fn a_job_that_starts_again_is_caught_and_one_sentence_says_why() {
    let job = format!("{CHARGE}\n{EMAIL}");
    let why = "POST /emails failed, so the job started again and repeated POST /charges under a new key.";
    check(&job, "").exits(1).says(why).says("--scenario response-lost@2").says("2 POST /emails a write");
    let ran = check(&job, "--json --scenario response-lost@2").exits(1);
    assert_eq!(ran.rows(), ["3/4 reported duplicate"]);
    let writes = result(&ran, "response-lost@2")["writes"].to_string();
    assert!(writes.starts_with(r#"[{"operation":"POST /charges","expected":1,"effects":2},"#));

    check(&job, "--submit 'POST /charges'").exits(1).says(why);
    check(&job, "--submit 'POST /emails'").says("POST /charges was sent again under a new key or none");
    check(&job, "--explore 1").exits(1).says(why);
    check(&job.replace("{run}", "{intent}-c"), "").exits(0).says("in 29 scenarios");
    check(&job, "--scenario response-lost@3").exits(2).says("the clean run has 2");
}

#[test]
fn a_harmless_call_after_the_write_gets_a_lost_reply_and_a_503() {
    for after in ["GET /balance ||", r#"POST /v1/chat/completions ||{"model": "m"}"#] {
        let job = format!("retry | POST /oauth/token || grant_type=password\n{CHARGE}\nrestart | {after}");
        let ran = check(&job, "--json").exits(1);
        assert_eq!(items(&ran.json()["scenarios"]).len(), 18);
        for name in ["response-lost@3", "unavailable@3"] {
            assert_eq!(result(&ran, name)["cause"]["name"], "job-restarted");
        }
    }
}

#[test]
fn a_librarys_own_retries_do_not_hide_a_restart() {
    let job = format!("{CHARGE}\n{}", EMAIL.replace("restart", "nested"));
    check(&job, "")
        .exits(1)
        .says("Failed: keeps-failing@2, keeps-disconnecting@2 and keeps-losing-replies@2.");
    check(&job, "--scenario keeps-failing@2").exits(1);
    let gives_up = format!("{CHARGE}\n{}", EMAIL.replace("restart", "retry"));
    check(&gives_up, "--scenario keeps-failing --fail-on undone,false-failure")
        .exits(0)
        .says("in 2 scenarios");
}

#[test]
fn an_id_from_a_reply_has_to_be_passed_on_and_used_once() {
    for pay in ["POST /orders/{id}/pay || {}", r#"POST /pay || {"order": "{id}"}"#] {
        let job = format!("ignore | POST /orders || [1]\nstop | {pay}");
        check(&job, "--scenario truncated-response").exits(1).says("was sent without the ID");
    }
    // The first event is stored twice and the second never, so the total is right.
    let events = "retry | POST /e || [\"{run}a\"]\nignore | POST /e || [\"{run}b\"]";
    let ran = check(events, "--json --fault 1:lose-response --fault 3:lose-request").exits(1);
    let result = result(&ran, "custom");
    assert_eq!(result["writes"].to_string(), r#"[{"operation":"POST /e","expected":2,"effects":2}]"#);
    assert_eq!(result["verdict"], "duplicate");
}

#[test]
fn a_query_that_is_the_whole_request_must_not_be_lost() {
    let job = "ignore | POST /sms?to=a&text=b ||\n!stop | POST /sms ||";
    check(job, "--scenario request-lost").exits(1).says("without ?text and ?to");
}

#[test]
fn writes_to_one_path_are_told_apart_by_what_does_not_vary() {
    let fan_out = |on_failure: &str, key: &str| {
        let line = |to| {
            format!(
                r#"{on_failure} | POST /e | Idempotency-Key: {key}{to} | {{"text": "for {to} in {{intent}}"}}"#
            )
        };
        ["a", "b", "c"].map(line).join("\n")
    };
    check(&fan_out("restart", "{intent}"), "").exits(0);
    check(&fan_out("restart", "{run}"), "").exits(1).says("repeated POST /e (call 1 of the clean run)");
    check(&fan_out("ignore", "{intent}"), "--scenario request-lost@2").exits(1).says("false-success");

    // One write twice and another not at all is no pass, though the total is right.
    let netted = "retry | POST /e || {\"to\": \"a\"}\nignore | POST /e || {\"to\": \"b\"}";
    let ran = check(netted, "--json --fault 1:lose-response --fault 3:lose-request").exits(1);
    assert_eq!(
        (&result(&ran, "custom")["tickets"], &result(&ran, "custom")["verdict"]),
        (&2.into(), &"duplicate".into())
    );
}

#[test]
fn a_damaged_retry_is_a_wrong_write_and_any_other_change_a_warning() {
    let with_retry = |first: &str, retry: &str| {
        format!("retry | POST /t | Idempotency-Key: {{intent}} | {first} | {retry}")
    };
    let whole = r#"{"subject": "hi", "tags": [1, 2]}"#;
    for (first, retry, why) in [
        (whole, "", "an empty body"),
        (whole, r#"{"subject": "hi", "ta"#, "cut short"),
        (whole, r#"{"subject": "hi"}"#, "without /tags/0 and /tags/1"),
        (whole, r#"{"subject": "hi", "tags": [2]}"#, "without /tags/1"),
        (whole, r#"{"subject": null, "tags": [1, 2]}"#, "without /subject"),
        ("one two three", "two three", "cut short"),
    ] {
        check(&with_retry(first, retry), "--scenario request-lost").exits(1).says("wrong-write").says(why);
    }
    let changed = with_retry(r#"{"try": 1, "password": "a"}"#, r#"{"try": 2, "password": "b"}"#);
    check(&changed, "--scenario request-lost")
        .exits(0)
        .says("/password changed and /try went from `1` to `2`");
}

#[test]
fn a_client_that_retries_only_gateway_errors_needs_a_key_too() {
    for flags in ["", "--explore 1"] {
        let ran = check("504 | POST /t || {}", flags).exits(1).says("no key was sent with POST /t");
        assert!(!ran.stdout.contains("--submit"));
    }
}

#[test]
fn keys_that_cannot_work_are_warned_of() {
    check("retry | POST /t | Idempotency-Key: abc | {}", "").exits(0).says("same key under two INTENT_IDs");
    let shared =
        "retry | POST /a | Idempotency-Key: {intent} | {}\nretry | POST /b | Idempotency-Key: {intent} | {}";
    check(shared, "").exits(0).says("POST /a and POST /b have the same key");
    check(&shared.replace("/b | Idempotency-Key: {intent} | {}", "/a | Idempotency-Key: {intent} | [1]"), "")
        .exits(3)
        .says("have the same key");
    assert!(!check(CHARGE, "").exits(0).stdout.contains("same key"));
}

#[test]
fn the_same_bytes_twice_without_keys_are_a_duplicate_without_any_fault() {
    let twice = |first: &str, second: &str| {
        format!("retry | POST /t | {first} | {{}}\nretry | POST /t | {second} | {{}}")
    };
    check(&twice("", ""), "").exits(1).says("even without faults it sent POST /t twice");
    check(&twice("Idempotency-Key: {intent}a", "Idempotency-Key: {intent}b"), "").exits(0);
}

#[test]
fn safe_clients_pass_wherever_their_key_is() {
    for (job, flags, words) in [
        (
            r#"retry | POST / | X-Amz-Target: D.PutItem | {"ClientRequestToken": "{intent}"}"#,
            "",
            "(member /ClientRequestToken)",
        ),
        (r#"retry | POST /t || {"order": {"ref": "{intent}"}}"#, "--key-field ref", "(member /order/ref)"),
        (
            "retry | POST /t | Idempotency-Key: {intent};Authorization: Bearer {fresh} | {}",
            "",
            "Knew the key and replayed",
        ),
        (
            r#"retry | POST / || {"jsonrpc": "2.0", "id": "{fresh}", "method": "add", "params": {"idempotency_key": "{intent}"}}"#,
            "",
            "POST / add",
        ),
        ("retry | PUT /tickets/{intent} || {}", "--submit 'PUT /tickets/*'", "Knew the path"),
    ] {
        let ran = check(job, &format!("--trace --fail-on duplicate,undone,false-failure {flags}"))
            .exits(0)
            .says(words);
        assert!(!ran.stdout.contains("another body"));
    }
}

#[test]
fn a_put_or_a_delete_is_keyed_by_its_path() {
    let put = "--scenario response-lost --fail-on duplicate,false-failure,wrong-write";
    check("retry | PUT /t/{fresh} || {}", put).exits(1).says("went to another path");
    check("retry | PUT /t/7 || [1] |", put).exits(1).says("an empty body");
    check("retry | PUT /t/7 | If-None-Match: * | {}", put)
        .exits(1)
        .says("Got 412")
        .says("refusal of the repeat");
    check("retry | DELETE /t/7 ||", put).exits(1).says("Got 404");
    check("retry | PUT /t/7 || [1]\nretry | PUT /t/7 || [2]", put).exits(0);
    check("retry | PUT /t/7 || {}", "").exits(0);
}

#[test]
fn what_cannot_be_seen_is_neither_passed_nor_blamed() {
    let compensates = "ignore | POST /a | Idempotency-Key: {intent} | [1]\n!retry | POST /alerts | Idempotency-Key: {intent} | [2]";
    check(compensates, "--scenario response-lost").exits(3).says("add --harmless 'POST /alerts'");
    check(compensates, "--scenario response-lost --harmless /alerts").exits(0);
    let falls_back = "ignore | POST /v2/a || [1]\n!retry | POST /v1/a || [1]";
    check(falls_back, "--scenario response-lost").exits(1).says("duplicate");
    let looks_first = "ignore | POST /a || [1]\n!retry | GET /a?ref=1 ||\n!retry | POST /a || [1]";
    for look in ["GET /a?ref=1 ||", "GET /search ||", r#"POST /a || {"query": "{ a { id } }"}"#] {
        check(&looks_first.replace("GET /a?ref=1 ||", look), "--scenario response-lost")
            .exits(3)
            .says("--upstream");
    }
    let reports =
        "retry | POST /log || [\"started\"]\nignore | POST /a || [1]\n!ignore | POST /log || [\"failed\"]";
    check(reports, "--scenario response-lost@2").exits(3).says("add --harmless 'POST /log'");
    let twice = format!("{reports}\n!ignore | POST /log || [\"failed\"]");
    check(&twice, "--scenario response-lost@2").exits(3);
    check("retry | POST /a || [1]", "--harmless /a").exits(3).says("nothing to check");
}

#[test]
fn replies_and_the_claim_can_be_given() {
    let folder = Folder::new().with("a.json", r#"{"Filed": "{id}"}"#).with("b.json", r#"{"Oops": 1}"#);
    let run = |flags: &str| check_in(&folder, &format!("{CHARGE}\nignore | GET /b ||"), flags);
    run("--scenario normal --reply 'POST /charges=a.json' --success-text 'Filed\": \"T-0001'").exits(0);
    run("--scenario normal --reply a.json --reply 'GET /b=b.json' --success-text Oops").exits(0);
    run("--scenario normal --success-text Filed").exits(3).says("does not hold the --success-text");
    run("--scenario normal --reply 'GET /c=b.json'").exits(0).says("matches no call");
    run("--error-reply b.json --fault error-before-commit=200").exits(1).says("an error in its body");
    run("--fault error-before-commit=200").exits(2).says("--error-reply");
}

#[test]
fn every_finding_has_a_cause_and_a_fix() {
    let job = format!("{CHARGE}\nstop | POST /emails | Idempotency-Key: {{intent}}-e | {{}}");
    let ran = check(&job, "--scenario all --json --fail-on undone,unresolved,false-failure").exits(1);
    let mut findings = 0;
    for scenario in items(&ran.json()["scenarios"]) {
        let result = &scenario["results"][0];
        // Giving up on a call that keeps failing is no finding.
        if result["verdict"] != "ok" && !scenario["name"].as_str().unwrap().starts_with("keeps-") {
            findings += 1;
            assert!(result["cause"]["text"].is_string() && result["cause"]["fix"].is_string(), "{scenario}");
        }
    }
    assert!(findings > 10);
    check(&job, "--scenario request-lost@2 --fail-on undone")
        .exits(1)
        .says("so POST /emails was never written");
}

#[test]
fn a_long_job_is_sampled_and_its_odd_write_is_in_the_sample() {
    let line = |number| match number {
        77 => "retry | POST /odd || {}".to_owned(),
        _ => format!("retry | POST /users/{number}/mail | Idempotency-Key: {{intent}}-{number} | {{}}"),
    };
    let job: Vec<String> = (1..=120).map(line).collect();
    let ran = check(&job.join("\n"), "--scenario response-lost")
        .exits(1)
        .says("it was sampled")
        .says("Of its 120 calls");
    assert!(ran.says("Failed: response-lost@77.").says("calls not shown").stdout.lines().count() < 70);
}
