//! `check-server` with a command: retrylab starts the server, and stands in for what it calls.

use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::time::Duration;

use super::check_server::with_verdict;
use crate::support::http::{interrupt, send, status};
use crate::support::stub;
use crate::support::{Folder, Ran, command, finish, items, retrylab};

const SIX: &str = "--probe held-effect,restart,killed-before-effect,killed-after-effect,downstream-error,downstream-reply-lost";
const OWN_COUNT: &str = r#"--count-cmd 'cat "$STATE_DIR/log" | grep -c "$MARKER"'"#;

/// Not a test: the server that the tests below check. `SERVER` lists its habits. With none, it keeps
/// finished keys in files and running ones in memory, and frees a key after an error.
#[test]
#[ignore = "run by retrylab as the user's command"]
fn server() {
    let (Ok(habits), Ok(port)) = (std::env::var("SERVER"), std::env::var("PORT")) else { return };
    let has = move |habit: &str| habits.split(' ').any(|it| it == habit);
    let (downstream, folder) =
        (std::env::var("DOWNSTREAM_URL").unwrap(), PathBuf::from(std::env::var("STATE_DIR").unwrap()));
    eprintln!("listening as {}", std::process::id());
    if has("heartbeat") {
        let downstream = downstream.clone();
        std::thread::spawn(move || {
            loop {
                send(&downstream, "POST /metrics", "", "up");
                std::thread::sleep(Duration::from_millis(50));
            }
        });
    }
    let running = Mutex::new(HashSet::new());
    stub::start_on(&port, move |request| {
        let key = request.header("idempotency-key");
        let file = folder.join(if has("memory-keys") {
            format!("{}-{key}", std::process::id())
        } else {
            key.clone()
        });
        {
            let mut running = running.lock().unwrap();
            match std::fs::read_to_string(&file) {
                Ok(stored) if !has("no-keys") => return (stored.parse().unwrap(), String::new()),
                _ if !running.insert(key.clone()) && !has("no-keys") && !has("no-claim") => {
                    return (409, String::new());
                }
                _ => {}
            }
        }
        let store = |code: u16| {
            // The file is empty for a moment, and a retry must not read it then.
            let _no_reader = running.lock().unwrap();
            std::fs::write(&file, code.to_string()).unwrap();
        };
        if has("durable-claim") {
            store(409);
        } else if has("marks-first") {
            store(201);
        }
        if has("looks-first") {
            send(&downstream, "GET /charges?order=1", "", "");
        }
        let header = match () {
            () if has("forwards-key") => format!("Idempotency-Key: {key}"),
            () if has("process-key") => format!("Idempotency-Key: {key}-{}", std::process::id()),
            () => String::new(),
        };
        let body = if has("new-body") {
            format!("{}&at={:?}", request.body, std::time::Instant::now())
        } else {
            request.body.clone()
        };
        let success = if has("needs-200") { 200 } else { 201 };
        let is_done =
            has("calls-nobody") || status(&send(&downstream, "POST /charges", &header, &body)) == success;
        if !is_done && has("fails-over") {
            send(&downstream, "POST /backup", "", &request.body);
        }
        if is_done && has("raw-url") {
            send(&downstream, "POST /emails?to=a b", "", &request.body);
        }
        if is_done && has("emails") {
            send(&downstream, "POST /emails", "", &request.body);
        }
        if is_done {
            let log = std::fs::File::options().create(true).append(true).open(folder.join("log"));
            log.unwrap().write_all(format!("{}\n", request.body).as_bytes()).unwrap();
        }
        if is_done || has("stores-errors") {
            store(if is_done { 201 } else { 502 });
        } else if has("dies") {
            std::process::exit(1);
        } else {
            let _ = std::fs::remove_file(&file);
        }
        running.lock().unwrap().remove(&key);
        (if is_done { 201 } else { 502 }, String::new())
    });
    loop {
        std::thread::park();
    }
}

fn check_in(folder: &Folder, habits: &str, flags: &str) -> Command {
    let this = std::env::current_exe().unwrap();
    let server = format!("'{}' --exact check::started_server::server --ignored --nocapture", this.display());
    let mut command =
        command(&folder.0, &format!("check-server /orders --body a={{marker}} {flags} -- {server}"));
    command.env("SERVER", habits).env("TMPDIR", folder.0.path());
    command
}

/// Also sees that no folder is left.
pub(super) fn check(habits: &str, flags: &str) -> Ran {
    let folder = Folder::new();
    let ran = finish(check_in(&folder, habits, &format!("--patience 1500ms {flags}")), "");
    assert_eq!(folder.list(""), [""; 0]);
    ran
}

#[test]
fn each_design_is_named_and_its_weakness_can_be_shown() {
    let cases = [
        ("no-keys", "no-keys", "held-effect restart killed-after-effect downstream-reply-lost"),
        ("memory-keys", "memory-keys", "restart killed-after-effect downstream-reply-lost"),
        ("no-claim", "check-then-write", "held-effect killed-after-effect downstream-reply-lost"),
        (
            "durable-claim",
            "release-on-error",
            "killed-before-effect killed-after-effect downstream-reply-lost",
        ),
        ("durable-claim stores-errors", "store-errors", "killed-before-effect killed-after-effect"),
    ];
    std::thread::scope(|scope| {
        for (habits, design, failing) in cases {
            scope.spawn(move || {
                let ran = check(habits, &format!("{SIX} {OWN_COUNT} --json")).exits(1);
                assert_eq!(with_verdict(&ran, "fail"), failing, "{habits}");
                let likeness = &ran.json()["behaves_like"];
                assert_eq!(likeness["design"], design, "{}", ran.stdout);
                let weakness = likeness["command"].as_str().unwrap().strip_prefix("retrylab ").unwrap();
                retrylab(&format!("{weakness} -s intent-key --fail-on duplicate,false-failure")).exits(1);
            });
        }
    });
}

#[test]
fn a_server_that_passes_its_key_on_fails_nothing_whatever_else_it_sends() {
    let ran = check(
        "forwards-key heartbeat",
        &format!("{SIX},repeat,concurrent,disconnect,two-keys --rounds 4 --json"),
    )
    .exits(0);
    assert_eq!(with_verdict(&ran, "pass").split(' ').count(), 10);
    assert_eq!(ran.json()["writes"], serde_json::json!(["POST /charges"]));
    assert_eq!(ran.json()["behaves_like"], serde_json::Value::Null);
    ran.says("own database was not seen");
}

#[test]
fn each_finding_gets_its_own_cause() {
    let cases = [
        ("no-keys", "restart", 1, "does not recognise a repeat"),
        ("memory-keys", "restart", 1, "forgotten in the restart"),
        ("process-key", "killed-after-effect", 1, "a new one the second time"),
        ("marks-first", "killed-before-effect", 1, "and it never was"),
        ("no-claim", "disconnect", 1, "Did the write again"),
        ("no-claim", "concurrent", 1, "found the key unused"),
        ("looks-first", "downstream-reply-lost", 3, "asked GET /charges"),
        (
            "forwards-key fails-over",
            "downstream-reply-lost",
            3,
            "wrote POST /backup, which it does not without one",
        ),
        ("forwards-key new-body", "downstream-reply-lost", 0, "the same key and another body"),
        ("dies", "downstream-error", 0, "the program ended by itself"),
        ("forwards-key emails", "restart", 0, "A fault in POST /emails is handled as well"),
        ("forwards-key emails", "killed-at-each-step", 1, "killed after `POST /emails`"),
        ("forwards-key emails no-claim", "held-effect", 1, "Called POST /emails, no key"),
    ];
    std::thread::scope(|scope| {
        for (habits, probe, exit, cause) in cases {
            scope.spawn(move || check(habits, &format!("--probe {probe}")).exits(exit).says(cause));
        }
    });
}

#[test]
fn a_finding_has_a_diagram_of_client_server_and_downstream() {
    let report = |format| check("", &format!("--probe killed-after-effect --format {format}")).exits(1);
    report("markdown")
        .says("participant Client participant Server participant Downstream")
        .says("Server->>Downstream");
    report("html").says(">Downstream</text>").says("No record of your own can close this gap");
    let json = report("json").json();
    let kinds: Vec<&str> =
        items(&json["probes"][0]["trace"]).iter().map(|step| step["kind"].as_str().unwrap()).collect();
    assert!(kinds.contains(&"restart") && kinds.contains(&"duplicate"), "{kinds:?}");
}

#[test]
fn a_server_that_is_not_tested_is_inconclusive_with_its_stderr() {
    check("calls-nobody", "").exits(3).says("never called the stand-in").says("| listening as");
    let start = |command| retrylab(&format!("check-server /orders --body a={{marker}} --json {command}"));
    let ran =
        start("-- sh -c 'echo no port {port}$PORT >&2'").exits(3).says("ended before").says("| no port");
    assert_eq!(with_verdict(&ran, "inconclusive").split(' ').count(), 16);
    start("--timeout 50ms -- sleep 1000").exits(3).says("accepted no connection within 50ms");
    start("").exits(2).says("needs the command");
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupt_leaves_no_process_and_no_folder() {
    let (folder, mut started) = (Folder::new(), Vec::new());
    let mut check = check_in(&folder, "", "--patience 1h --probe held-effect").spawn().unwrap();
    let mark = format!("STATE_DIR={}", folder.0.path().display());
    let servers = || {
        let environments =
            std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path().join("environ"));
        environments
            .filter(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).contains(&mark))
            .collect()
    };
    while started.is_empty() {
        assert_eq!(check.try_wait().unwrap(), None, "the check ended before its server started");
        started = servers();
    }
    interrupt(&check);
    assert_eq!(check.wait().unwrap().code(), Some(130));
    assert_eq!((servers(), folder.list("")), (Vec::<PathBuf>::new(), Vec::new()));
}

#[test]
fn a_server_that_takes_201_for_an_error_gets_200_and_the_report_says_so() {
    check("needs-200", "--probe repeat").exits(0).says("so it answered 200");
    check("needs-200 no-keys", "--probe repeat").exits(1);
}
