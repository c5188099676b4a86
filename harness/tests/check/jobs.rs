//! `check-client` on jobs of several calls.

use std::io::{Read, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;

use crate::support::http::{connect, request, status};
use crate::support::stub;
use crate::support::{Folder, Ran, command, finish, items};

/// Not a test: the job that the tests below check. `JOB` has a line for each call:
///
/// `ON_FAILURE | METHOD PATH | HEADER | BODY | BODY OF A RETRY`
///
/// On a failure it will `retry` the call, `restart` the job, `ignore` it, `stop`, or try again only
/// after a `504`. With `nested` it retries the call, and then restarts the job. A line that starts with `!` is sent only after some call has failed. In a line,
/// `{intent}` is the INTENT_ID, `{fresh}` is new for each request, and `{run}` for each restart.
/// `{process}` is new for each start, and `{id}` is the ID in the latest reply, or `undefined`.
#[test]
#[ignore = "run by retrylab as the user's command"]
fn job() {
    let (Ok(job), Ok(url)) = (std::env::var("JOB"), std::env::var("BASE_URL")) else { return };
    let intent = std::env::var("INTENT_ID").unwrap();
    let (mut sent, mut has_failed, mut id) = (0, false, String::new());
    'job: for run in 0..3 {
        for line in job.lines() {
            if line.starts_with('!') && !has_failed {
                continue;
            }
            for attempt in 0..3 {
                sent += 1;
                let line = line
                    .replace("{intent}", &intent)
                    .replace("{process}", &std::process::id().to_string())
                    .replace("{id}", &id)
                    .replace("{fresh}", &format!("{intent}f{sent}"))
                    .replace("{run}", &format!("{intent}r{run}"));
                let parts: Vec<&str> = line.trim_start_matches('!').split('|').map(str::trim).collect();
                let body = if attempt > 0 { parts.get(4).unwrap_or(&parts[3]) } else { parts[3] };
                let mut stream = connect(&url);
                let _ = stream.write_all(request(parts[1], &parts[2].replace(';', "\r\n"), body).as_bytes());
                let mut reply = String::new();
                let _ = stream.read_to_string(&mut reply);
                print!("{reply}");
                id = reply
                    .find("T-0")
                    .and_then(|at| reply.get(at..at + 6))
                    .filter(|_| reply.ends_with('}'))
                    .unwrap_or("undefined")
                    .to_owned();
                if (200..300).contains(&status(&reply)) && reply.ends_with('}') {
                    break;
                }
                has_failed = true;
                match parts[0] {
                    "retry" | "nested" if attempt < 2 => {}
                    "504" if status(&reply) == 504 => {}
                    "restart" | "nested" => continue 'job,
                    "ignore" => break,
                    _ => std::process::exit(1),
                }
            }
        }
        std::process::exit(0);
    }
    std::process::exit(75);
}

pub(super) fn check_in(folder: &Folder, job: &str, flags: &str) -> Ran {
    let this = std::env::current_exe().unwrap();
    let line = format!(
        "check-client {flags} -- '{}' --exact check::jobs::job --ignored --nocapture",
        this.display()
    );
    let mut command = command(&folder.0, &line);
    command.env("JOB", job.lines().map(str::trim).collect::<Vec<_>>().join("\n"));
    finish(command, "")
}

/// The job has no timeout, so the scenarios that hold a call are kept short.
pub(super) fn check(job: &str, flags: &str) -> Ran {
    let patience = if flags.contains("--patience") { "" } else { "--patience 50ms" };
    check_in(&Folder::new(), job, &format!("{patience} {flags}"))
}

/// The result of the run with this name.
#[track_caller]
pub(super) fn result(ran: &Ran, name: &str) -> Value {
    let report = ran.json();
    let found = items(&report["scenarios"]).iter().find(|scenario| scenario["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {report}"))["results"][0].clone()
}

const CHARGE: &str = r#"retry | POST /charges | Idempotency-Key: {run} | {"amount": 1}"#;
const EMAIL: &str = r#"restart | POST /emails | Idempotency-Key: {intent}-e | {"to": "a"}"#;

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

#[test]
fn a_body_over_the_limit_and_http_2_are_named() {
    let folder = Folder::new().with("big", vec![b'x'; (1 << 20) + 1]);
    let send = |head: &str, body: &str| {
        let script =
            format!("exec 3<>/dev/tcp/127.0.0.1/${{BASE_URL##*:}}; printf \"{head}\" >&3; {body} cat <&3");
        folder.run(&format!("check-client -- bash -c '{script}'")).exits(3)
    };
    send(r"POST /t HTTP/1.1\r\nConnection: close\r\nContent-Length: 1048577\r\n\r\n", "cat big >&3;")
        .says("over the limit of 1 MiB");
    send(r"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "").says("speaks HTTP/2, as gRPC does");
}

#[cfg(target_os = "linux")]
#[test]
fn a_background_process_is_waited_for() {
    let this = std::env::current_exe().unwrap();
    let run = |script: &str, flags: &str| {
        let script = script.replace("JOB", &format!("{} --exact check::jobs::job --ignored", this.display()));
        let folder = Folder::new();
        let mut command =
            command(&folder.0, &format!("check-client --scenario response-lost {flags} -- sh -c '{script}'"));
        command.env("JOB", "stop | POST /t || {}");
        finish(command, "")
    };
    run("JOB && exit; (sleep 1; JOB) & exit 75", "")
        .exits(1)
        .says("duplicate")
        .says("a background process made calls");
    run("JOB; sleep 600 & exit 0", "--patience 100ms").exits(3).says("left a background process");
}

#[test]
fn the_command_to_reproduce_is_the_same_command() {
    let this = std::env::current_exe().unwrap();
    let script = format!(
        "# \"author\": 'me'\r\u{1b}\n\techo \"$0\" \"$STRIPE_KEY\" >&2\n'{}' --exact check::jobs::job --ignored",
        this.display()
    );
    let run = |job: &str, line: Option<&str>| {
        let mut run = std::process::Command::new(line.map_or(crate::support::BINARY, |_| "sh"));
        match line {
            Some(line) => run.args(["-c", &line.replacen("retrylab", crate::support::BINARY, 1)]),
            None => run.args([
                "check-client",
                "--scenario",
                "response-lost",
                "--json",
                "--",
                "sh",
                "-c",
                &script,
                "a b",
            ]),
        };
        let output = run.env("JOB", job).env("STRIPE_KEY", "hush-hush").output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    };
    let line = result(&run("retry | POST /t || {}", None).exits(1), "response-lost")["reproduce"]
        .as_str()
        .unwrap()
        .to_owned();
    let again = run("retry | POST /t || {}", Some(&line)).exits(1);
    assert!(again.stdout.contains(&line) && !again.stdout.contains('\u{1b}'));
    assert!(!run("", None).exits(3).says("a b REDACTED").stderr.contains("hush"));
}

/// A service that honours keys, and whose list shows a write only when it is asked for the third time after it.
fn lagging_service() -> String {
    let written: Arc<Mutex<Vec<(String, u32)>>> = Arc::default();
    stub::start(move |request| {
        let mut written = written.lock().unwrap();
        if request.line.starts_with("GET") {
            written.iter_mut().for_each(|(_, asked)| *asked += 1);
            return (200, format!("{:?}", vec![0; written.iter().filter(|(_, asked)| *asked > 2).count()]));
        }
        let key = request.header("idempotency-key");
        if written.iter().all(|(known, _)| *known != key) {
            written.push((key, 0));
        }
        (201, "{}".to_owned())
    })
}

#[test]
fn an_upstream_count_is_taken_once_it_has_settled() {
    let url = lagging_service();
    let flags =
        format!("--upstream {url} --list-url {url}/all --patience 15s --scenario response-lost --json");
    let job = format!("{CHARGE}\n{EMAIL}");
    assert_eq!(
        check(&job.replace("{run}", "{intent}"), &flags).exits(0).rows(),
        ["2/3 reported ok", "2/4 reported ok"]
    );
    let writes = result(&check(&job, &flags).exits(1), "response-lost@2")["writes"].clone();
    assert_eq!([&writes[0]["effects"], &writes[1]["effects"]], [2, 1]);
}

#[test]
fn a_reply_that_streams_for_ever_can_be_lost_cut_and_timed_out() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let writes = Arc::new(AtomicU64::new(0));
    let counted = Arc::clone(&writes);
    let list = stub::start(move |_| (200, format!("{:?}", vec![0; counted.load(Ordering::SeqCst) as usize])));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            writes.fetch_add(1, Ordering::SeqCst);
            std::thread::spawn(move || {
                let _ = stream.read(&mut [0; 4096]);
                let _ = stream.write_all(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
                while stream.write_all(b"5\r\ndone\n\r\n").is_ok() {
                    std::thread::sleep(Duration::from_millis(20));
                }
            });
        }
    });
    let upstream = format!("--upstream {url} --list-url {list}");
    check("retry | POST /t || {}", &format!("{upstream} --timeout 500ms"))
        .exits(3)
        .says("still running after 500ms");
    // This client hangs up after 60 events, and fails if fewer come.
    let script = r"exec 3<>/dev/tcp/127.0.0.1/${BASE_URL##*:}; printf 'POST /t HTTP/1.1\r\n\r\n' >&3; grep -c -m 60 done <&3 | grep 60";
    let flags =
        format!("check-client {upstream} --scenario response-lost,truncated-response --json -- bash -c");
    let mut run = command(crate::support::ROOT, &flags);
    run.arg(script);
    assert_eq!(finish(run, "").exits(0).rows(), ["1/1 failed false-failure", "1/1 failed false-failure"]);
}
