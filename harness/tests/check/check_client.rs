use std::io::{Read, Write};
use std::time::Duration;

use serde_json::Value;

use crate::answers::python::python_or_skip;
use crate::support::http::{Server, connect, interrupt, request, send, status};
use crate::support::stub;
use crate::support::{Folder, ROOT, Ran, command, finish, items, retrylab};

/// Not a test: the client that the tests below check. `CLIENT` lists its habits.
#[test]
#[ignore = "run by retrylab as the user's command"]
fn client() {
    let (Ok(habits), Ok(url)) = (std::env::var("CLIENT"), std::env::var("BASE_URL")) else { return };
    let has = |habit| habits.split(' ').any(|it| it == habit);
    if has("logs-in") {
        send(&url, "POST /login", "", "");
    }
    if has("moody") && std::fs::create_dir(std::env::var("MOOD").unwrap()).is_ok() {
        send(&url, "GET /requests/x", "", "");
    }
    for attempt in 0..3 {
        let key = match () {
            () if has("intent-key") => std::env::var("INTENT_ID").unwrap(),
            () if has("fixed-key") => "fixed".to_owned(),
            () if has("process-key") => format!("pid-{}", std::process::id()),
            () if has("attempt-key") => format!("pid-{}-{attempt}", std::process::id()),
            () => String::new(),
        };
        let body = if has("new-body") { attempt.to_string() } else { String::new() };
        let mut stream = connect(&url);
        stream
            .write_all(request("POST /orders", &format!("Idempotency-Key: {key}"), &body).as_bytes())
            .unwrap();
        stream
            .set_read_timeout(has("times-out").then_some(Duration::from_millis(300)).filter(|_| attempt == 0))
            .unwrap();
        let mut reply = String::new();
        let _ = stream.read_to_string(&mut reply);
        match status(&reply) {
            200..=299 if reply.ends_with('}') => std::process::exit(0),
            400..=428 => std::process::exit(1),
            _ => {}
        }
    }
    std::process::exit(75);
}

fn check(habits: &str, flags: &str) -> Ran {
    let this = std::env::current_exe().unwrap();
    let folder = Folder::new();
    let mut command = command(
        ROOT,
        &format!(
            "check-client {flags} -- '{}' --exact check::check_client::client --ignored",
            this.display()
        ),
    );
    command.env("CLIENT", habits).env("MOOD", folder.0.path().join("mood"));
    finish(command, "")
}

fn first(ran: &Ran) -> Value {
    ran.json()["scenarios"][0]["results"][0].take()
}

#[test]
fn each_mistake_gets_its_cause() {
    for (habits, scenario, exit, cause) in [
        ("", "response-lost", 1, "no-key"),
        ("attempt-key", "error-after-commit", 1, "key-changed"),
        ("process-key", "crash-resume", 1, "key-lost-in-crash"),
        ("intent-key", "expired", 1, "key-forgotten"),
        ("intent-key new-body", "truncated-response", 0, "body-changed"),
        ("intent-key times-out", "slow-timeout", 0, "gave-up-on-conflict"),
        ("intent-key", "pending", 1, "trusted-reply"),
    ] {
        assert_eq!(
            first(&check(habits, &format!("--scenario {scenario} --json")).exits(exit))["cause"]["name"],
            cause
        );
    }
}

#[test]
fn a_safe_client_passes_with_notes_on_what_was_not_tested() {
    let ran = check("intent-key", "--patience 100ms").exits(0).says(
        "Passed: no duplicate, false-success or wrong-write in 15 scenarios. But its timeout was not tested",
    );
    ran.says("it outwaited the hold of 100ms").says("restarts did no harm");
    assert_eq!(check("intent-key", "--scenario crash-resume --json").exits(0).rows(), ["1/2 reported ok"]);
    check("intent-key", "--fault error-before-commit=429,retry_after=1h")
        .exits(0)
        .says("ignored Retry-After");
}

const STRICT_FAILURE: &str = "Failed: --strict makes each warning above a failure.\n";

#[test]
fn strict_fails_on_each_kind_of_warning_and_says_so() {
    for (habits, flags, warning) in [
        ("fixed-key", "--scenario normal", "the same key under two INTENT_IDs"),
        ("intent-key", "--scenario normal --key-field unused", "matches no call in any run"),
        ("intent-key", "--fault error-before-commit=429,retry_after=1h", "ignored Retry-After"),
        ("fixed-key", "--explore 1 --kinds lose-response", "the same key under two INTENT_IDs"),
        ("intent-key new-body", "--explore 1 --kinds lose-request", "had another body"),
    ] {
        check(habits, flags).exits(0).says(warning);
        let text = check(habits, &format!("{flags} --strict")).exits(1).says(warning).stdout;
        assert!(text.ends_with(STRICT_FAILURE) && !text.contains("Passed"), "{text}");
        let junit = check(habits, &format!("{flags} --strict --format junit")).exits(1);
        junit.says(r#"failures="1""#).says("--strict fails on warnings").says(warning);
    }
}

#[test]
fn strict_changes_nothing_without_a_warning() {
    check("intent-key", "--strict --scenario slow-timeout --patience 100ms").exits(0).says("outwaited");
    check("intent-key", "--strict --explore 1 --kinds lose-response").exits(0).says("Passed");
    retrylab("check-client --strict -- true").exits(3);
    let text = check("", "--strict --scenario response-lost").exits(1).stdout;
    assert!(!text.contains(STRICT_FAILURE), "{text}");
}

#[test]
fn strict_fails_on_a_restart_unless_it_is_accepted() {
    // The key is new in each process. Nothing else is warned of, because the job never retries.
    let job = r#"
import os, sys, urllib.request
request = urllib.request.Request(os.environ["BASE_URL"] + "/a", b"{}", {"Idempotency-Key": str(os.getpid())})
try:
    urllib.request.urlopen(request).read()
except Exception:
    sys.exit(75)
"#;
    let Some(python) = python_or_skip() else { return };
    let python = shlex::split(&python).unwrap().join("', '");
    let check = |more: &str| {
        let table = format!("[check.job]\nrun = ['{python}', 'job.py']\npatience = '100ms'\n{more}");
        Folder::new().with("job.py", job).with("retrylab.toml", table).run("check")
    };
    check("").exits(0).says("when the job is started again");
    check("strict = true").exits(1).says(STRICT_FAILURE.trim_end()).says("to let a known finding through");
    let accept =
        "accept = { crash-resume = 'duplicate', run-again = 'duplicate', two-at-once = 'duplicate' }";
    let ran =
        check(&format!("strict = true\n{accept}")).exits(0).says("Accepted: job: duplicate in run-again");
    assert!(!ran.stdout.contains("no longer occurs"), "{}", ran.stdout);
}

#[test]
fn markdown_is_the_same_on_every_run() {
    let run = || {
        check("attempt-key", "--scenario response-lost,rate-limited,outage --format markdown")
            .exits(1)
            .says("new key key-2")
            .stdout
    };
    let first = run();
    assert!(!first.contains("127.0.0.1") && !first.contains("pid-"));
    assert_eq!(first, run());
}

#[test]
fn a_post_that_writes_nothing_can_be_named() {
    check("logs-in intent-key", "--scenario request-lost").exits(1).says("although POST /login had failed");
    check("logs-in intent-key", "--scenario request-lost --harmless 'POST /login'").exits(0);
    assert_eq!(
        check("logs-in intent-key", "--scenario response-lost --submit 'POST /orders' --json")
            .exits(0)
            .rows(),
        ["1/3 reported ok"]
    );
}

#[test]
fn nothing_passes_without_having_been_tested() {
    retrylab("check-client -- sh -c 'echo broken >&2'").exits(3).says("made no call").says("| broken");
    check("", "--submit 'PUT /orders'").exits(3).says("none of the command's calls is one that you named");
    check("", "--explore 1 --kinds stale-read").exits(3).says("no call that these faults can hit");
    retrylab("check-client -- ./no-such-program").exits(2).says("cannot run `./no-such-program`");
    let endless =
        retrylab("check-client --timeout 300ms --json -- yes").exits(3).says("still running after 300ms");
    assert_eq!(first(&endless)["verdict"], "inconclusive");
}

#[test]
fn no_child_outlives_an_interrupt() {
    let folder = Folder::new();
    let pipe = folder.0.path().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let child = command(&folder.0, "check-client -- sh -c 'sleep 600 > pipe & wait'").spawn().unwrap();
    // Opening returns once the grandchild has started, and reading ends only when it has died.
    let reader = std::fs::File::open(pipe).unwrap();
    interrupt(&child);
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(130));
    assert_eq!(std::io::read_to_string(reader).unwrap(), "");
}

#[cfg(target_os = "linux")]
#[test]
fn a_child_that_hides_from_its_group_and_its_environment_dies_too() {
    let folder = Folder::new();
    let script =
        "mkfifo up; setsid env -i sh -c \"echo \\$\\$ > up; exec sleep 600\" > /dev/null 2>&1 & cat up > pid";
    folder.run(&format!("check-client --patience 100ms -- sh -c '{script}'")).exits(3);
    let pid = std::fs::read_to_string(folder.0.path().join("pid")).unwrap();
    assert!(!std::path::Path::new(&format!("/proc/{}", pid.trim().parse::<u32>().unwrap())).exists());
}

#[test]
fn faults_that_would_miss_an_upstream_write_are_no_pass() {
    let upstream = |url: &str| format!("--upstream {url} --count-cmd 'echo 0' --patience 100ms");
    check("logs-in", &upstream(&stub::start(|_| (200, "{}".to_owned()))))
        .exits(3)
        .says("no effect was counted");
    check("", &upstream(&stub::start(|_| (307, "{}".to_owned())))).exits(3).says("redirects the submit");
    let plain = Server::start("serve");
    check("", &upstream(&plain.url.replace("http:", "https:"))).exits(3).says("cannot connect");
}

#[test]
fn the_search_finds_and_saves_a_real_commands_shortest_failure() {
    let folder = Folder::new();
    let out = folder.0.path().display();
    let found = check("attempt-key", &format!("--explore 2 --save {out} --json")).exits(1).json()["results"]
        [0]
    .take();
    assert_eq!((&found["schedules"], &found["deterministic"]), (&(1 + 5 + 25).into(), &true.into()));
    assert_eq!(items(&found["counterexamples"])[0]["schedule"][0], "submit:1:lose-response");
    check("attempt-key", &format!("--scenario {out}/command-duplicate.toml")).exits(1);
    check("intent-key", &format!("--scenario {out}/command-duplicate.toml")).exits(0);
    check("intent-key", "--explore 2 --max-schedules 7").exits(3).says("complete only to 1 fault");
    check("intent-key moody", "--explore 1").exits(3).says("does not behave the same way twice");
}

#[test]
fn an_upstream_service_is_counted_by_its_own_list() {
    let service = Server::start("serve --quiet");
    let flags = format!(
        "--scenario response-lost --upstream {0} --list-url {0}/tickets -H 'X-Pass: hush' --json",
        service.url
    );
    let unsafe_client = check("", &flags).exits(1);
    assert!(unsafe_client.rows() == ["2/2 reported duplicate"] && !unsafe_client.stdout.contains("hush"));
    assert_eq!(check("intent-key", &flags).exits(0).rows(), ["1/2 reported ok"]);
    check("fixed-key", &flags).exits(3).says("an earlier run used the same key");
    check("", &format!("--upstream {}", service.url)).exits(2).says("--list-url or --count-cmd");
}
