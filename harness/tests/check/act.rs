use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use retrylab_mock_service::{OPENAPI, PROFILE};
use serde_json::json;

use crate::support::http::Server;
use crate::support::stub;
use crate::support::{BINARY, Folder, command, finish, retrylab};

const JOB: &str = r#"--input '{"subject": "hi"}' --request-id request-1"#;

fn act(url: &str) -> String {
    format!("act --profile {url}/agentic.json {JOB}")
}

/// Another service's documents: other paths, pointers and states.
fn foreign(document: &str, origin: &str) -> String {
    let edits = [
        ("https://support.example", origin),
        ("/tickets/{ticketId}", "/v2/{ticketId}/view"),
        ("/tickets", "/v2/orders"),
        ("/requests/", "/v2/jobs/"),
        (r#""/id""#, r#""/data/a~1b""#),
        (r#""/status""#, r#""/state/0""#),
        (r#""closed""#, r#""paid""#),
        (r#""checkDelayMs": 1500"#, r#""checkDelayMs": 0"#),
    ];
    edits.iter().fold(document.to_owned(), |text, (from, to)| text.replace(from, to))
}

fn foreign_reply(request: &stub::Incoming, flaw: &str) -> (u16, String) {
    let request_id = if flaw == "another request" { "request-2" } else { "request-1" };
    let padding = " ".repeat(if flaw == "oversized" { 64 << 10 } else { 0 });
    match (&*request.line, flaw) {
        ("GET /agentic.json", _) => (200, foreign(PROFILE, &format!("http://{}", request.header("host")))),
        ("GET /openapi.json", _) => (200, foreign(OPENAPI, "")),
        ("POST /v2/orders", _) => (201, String::new()),
        ("GET /v2/jobs/request-1", "stalled") => (0, String::new()),
        ("GET /v2/jobs/request-1", _) => {
            let status = json!({"request_id": request_id, "status": "succeeded", "resource_id": "a/b é?"});
            (if flaw == "redirect" { 302 } else { 200 }, status.to_string())
        }
        ("GET /v2/a%2Fb%20%C3%A9%3F/view", _) => {
            (200, padding + &json!({"data": {"a/b": "a/b é?"}, "request_id": "request-1", "state": ["paid"], "subject": "hi"}).to_string())
        }
        _ => (404, String::new()),
    }
}

/// Returns its URL, and each request as its line and its credentials.
fn foreign_service(flaw: &'static str) -> (String, Arc<Mutex<Vec<String>>>) {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let url = stub::start(move |request| {
        log.lock().unwrap().push(format!("{} {}", request.line, request.header("authorization")));
        foreign_reply(request, flaw)
    });
    (url, seen)
}

fn submits(seen: &Mutex<Vec<String>>) -> usize {
    seen.lock().unwrap().iter().filter(|line| line.starts_with("POST")).count()
}

#[test]
fn it_verifies_against_a_service_that_is_not_ours() {
    let (url, seen) = foreign_service("none");
    let folder = Folder::new();
    let receipt = folder.run(&format!("{} -H 'Authorization: me'", act(&url))).exits(0).json();
    assert_eq!((&receipt["evidence"]["state"], &receipt["resource_id"]), (&json!("paid"), &json!("a/b é?")));
    assert_eq!(
        seen.lock().unwrap()[..3],
        ["GET /agentic.json ", "GET /openapi.json me", "POST /v2/orders me"]
    );
    assert_eq!(folder.run(&act(&url)).exits(0).json(), receipt);
    assert_eq!(seen.lock().unwrap()[5..], ["GET /agentic.json "]);
}

#[test]
fn a_doubtful_reply_is_never_success() {
    for (flaw, why) in [
        ("redirect", "Got 302"),
        ("oversized", "too large"),
        ("stalled", "timed out"),
        ("another request", "about another request"),
    ] {
        let (url, seen) = foreign_service(flaw);
        assert_eq!(Folder::new().run(&act(&url)).exits(75).says(why).json()["outcome"], "unknown", "{flaw}");
        assert!(!seen.lock().unwrap().iter().any(|line| line.contains("/moved")));
    }
}

#[test]
fn ten_processes_with_one_id_send_one_submit() {
    let ((url, seen), folder) = (foreign_service("none"), Folder::new());
    let children: Vec<_> = (0..10).map(|_| command(&folder.0, &act(&url)).spawn().unwrap()).collect();
    assert!(children.into_iter().all(|child| child.wait_with_output().unwrap().status.success()));
    assert_eq!(submits(&seen), 1);
    folder.run(&act(&url).replace("hi", "bye")).exits(2).says("already used with other input");
    folder.run(&act(&url).replace(r#"{"subject": "hi"}"#, r#"{ "subject":"hi" }"#)).exits(0);
}

/// Kills `act` while it waits for the reply to its request of this number, and runs it again.
/// Returns how many submits had arrived at the kill, and how many in the end.
fn submits_when_killed_during_request(number: usize) -> (usize, usize) {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let (announce, is_waiting) = mpsc::channel();
    let url = stub::start(move |request| {
        let mut log = log.lock().unwrap();
        log.push(request.line.clone());
        if log.len() == number {
            announce.send(()).unwrap();
            return (0, String::new());
        }
        foreign_reply(request, "none")
    });
    let folder = Folder::new();
    let mut child = command(&folder.0, &act(&url)).spawn().unwrap();
    is_waiting.recv_timeout(Duration::from_secs(60)).expect("act should make this request");
    child.kill().unwrap();
    child.wait().unwrap();
    let at_the_kill = submits(&seen);
    folder.run(&act(&url)).exits(0);
    (at_the_kill, submits(&seen))
}

#[test]
fn killed_at_any_point_it_never_submits_twice() {
    // It fetches the profile and the OpenAPI document, submits, asks for the status, and reads.
    let (before_the_submit, after_the_submit) = ((0, 1), (1, 1));
    assert_eq!([1, 2].map(submits_when_killed_during_request), [before_the_submit; 2]);
    assert_eq!([3, 4, 5].map(submits_when_killed_during_request), [after_the_submit; 3]);

    // A service cannot hold it between two requests, where it writes its ledger. Kills by the clock reach there.
    for step in 0..40 {
        let ((url, seen), folder) = (foreign_service("none"), Folder::new());
        let mut child = command(&folder.0, &act(&url)).spawn().unwrap();
        // Wherever this lands is a fair test; the pause only spreads the points.
        std::thread::sleep(Duration::from_micros(step * 700));
        child.kill().unwrap();
        child.wait().unwrap();
        folder.run(&act(&url)).exits(0);
        assert!(submits(&seen) <= 1);
    }
}

#[test]
fn a_ledger_that_is_corrupt_or_newer_is_left_untouched() {
    let ((url, _), folder) = (foreign_service("none"), Folder::new());
    folder.run(&act(&url)).exits(0);
    let path = folder.0.path().join("retrylab-ledger.sqlite3");
    let good = std::fs::read(&path).unwrap();
    let edited = |at: usize, bytes: &[u8]| [&good[..at], bytes, &good[at + bytes.len()..]].concat();
    for (bytes, words) in [
        (edited(60, &[0, 0, 0, 2]), "newer than this retrylab"),
        (edited(68, b"abcd"), "not a retrylab ledger"),
        (edited(4096, &[0xff; 4096]), "cannot use the ledger"),
        (good[..5000].to_vec(), "cannot use the ledger"),
        (b"x".to_vec(), "not a database"),
    ] {
        std::fs::write(&path, &bytes).unwrap();
        folder.run(&act(&url)).exits(2).says(words);
        assert!(std::fs::read(&path).unwrap() == bytes);
    }
}

#[test]
fn a_server_that_is_down_does_not_use_the_id_up() {
    let (down, up) = (Server::start("serve").url.clone(), Server::start("serve"));
    let folder = Folder::new()
        .with("p.json", PROFILE.replace("https://support.example", &down.replace("http:", "https:")))
        .with("o.json", OPENAPI);
    folder
        .run(&format!("act --profile p.json --openapi o.json {JOB}"))
        .exits(3)
        .says("cannot connect")
        .says("still unused");
    let line = act(&up.url);
    let receipt = folder.run(&line).exits(0).stdout;
    drop(up);
    assert_eq!(folder.run(&line).exits(0).stdout, receipt);
}

#[test]
fn the_adapter_crashes_on_request_and_then_finishes_without_a_second_submit() {
    let ((url, seen), folder) = (foreign_service("none"), Folder::new());
    let run = |crash: bool| {
        let (profile, openapi) = (foreign(PROFILE, &url), foreign(OPENAPI, ""));
        let rest = r#""request_id": "request-1", "input": {"subject": "hi"}, "ledger_path": "state/ledger""#;
        finish(
            command(&folder.0, "act --adapter"),
            &format!(
                r#"{{"profile": {profile}, "openapi": {openapi}, {rest}, "test_crash_after_submit": {crash}}}"#
            ),
        )
    };
    assert_eq!(run(true).exits(86).stdout, "");
    assert_eq!(run(false).exits(0).json()["outcome"], "succeeded");
    assert_eq!(seen.lock().unwrap().len(), 3);
}

#[cfg(unix)]
#[test]
fn it_passes_check_client_through_a_real_crash() {
    let client = format!(r#"'{BINARY}' {} --ledger {{state_dir}}/ledger"#, act("{url}"));
    let ran =
        retrylab(&format!("check-client --scenario response-lost,crash-resume,rejected --json -- {client}"))
            .exits(0);
    assert_eq!(
        ran.rows(),
        [
            "1/3 verified ok",
            "1/3 verified ok",
            "0/2 failed clean-failure",
            "1/4 verified ok",
            "1/5 verified ok"
        ]
    );
}
