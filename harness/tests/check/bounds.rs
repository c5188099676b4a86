//! The checker ends when it is told to, within its limits of time and memory, and with a status that is true.

use std::io::Read;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use wait4::Wait4;

use crate::support::http::Server;
use crate::support::{Folder, ROOT, command, finish, retrylab, stub};

#[test]
fn sigterm_ends_a_check_whose_main_thread_is_held_up() {
    // The report repeats the command, and so is far larger than a pipe.
    let word = "a".repeat(100_000);
    let mut child = command(ROOT, &format!("check-client --json -- true {word} {word}"))
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut stdout = child.stdout.take().unwrap();
    stdout.read_exact(&mut [0]).unwrap();
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn the_timeout_holds_for_a_count_and_a_signature() {
    let url =
        stub::start(
            |request| if request.line == "GET /list" { (0, String::new()) } else { (201, "{}".to_owned()) },
        );
    let server = format!("check-server {url} --body a={{marker}} --timeout 1s");
    let client = format!("check-client --upstream {url} --timeout 1s");
    for line in [format!("{server} --list-url {url}/list"), format!("{client} --list-url {url}/list -- true")]
    {
        retrylab(&line).exits(3).says("timed out after 1s");
    }
    for line in
        [format!("{server} --sign-cmd 'sleep 600'"), format!("{client} --count-cmd 'sleep 600' -- true")]
    {
        retrylab(&line).exits(3).says("did not end within the --timeout of 1s");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_stdout_is_not_bad_input_and_act_still_says_what_became_of_its_action() {
    let (server, folder) = (Server::start("serve --quiet"), Folder::new());
    let act = format!(
        r#"act --profile {}/agentic.json --input '{{"subject": "hi"}}' --request-id request-1"#,
        server.url
    );
    for (line, code) in [(&*act, 0), ("list", 3)] {
        let mut full = command(&folder.0, line);
        full.stdout(std::fs::File::options().write(true).open("/dev/full").unwrap());
        finish(full, "").exits(code).says("cannot write the report");
    }
    folder.run(&act).exits(0).says("succeeded");
    assert_eq!(server.tickets(), 1);
}

#[test]
fn lint_needs_little_memory_for_long_lists_and_long_names() {
    let zeros = "0,".repeat(1_100_000);
    let properties: String = (0..2_000).map(|number| format!(r#""p{number}": {{}},"#)).collect();
    let long_name = "n".repeat(200_000);
    for property in [
        format!(r#""code": {{"enum": [{zeros}0]}}"#),
        format!(r#""code": {{"x-labels": [{zeros}0]}}"#),
        format!(r#""{long_name}": {{"properties": {{{properties} "last": {{}}}}}}"#),
    ] {
        let schema = format!(
            r#"{{"properties": {{{property}, "idempotency_key": {{}}}}, "required": ["idempotency_key"]}}"#
        );
        let tool = format!(
            r#"{{"name": "pay", "side_effects": "non-idempotent-mutating", "input_schema": {schema}}}"#
        );
        let folder = Folder::new().with("tools.json", tool);
        let ended = command(&folder.0, "lint --strict tools.json")
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
            .wait4()
            .unwrap();
        assert!(ended.status.success());
        assert!(ended.rusage.maxrss < 100 << 20, "{} bytes", ended.rusage.maxrss);
    }
    let objects =
        format!(r#"{{"name": "a", "input_schema": {{"anyOf": [{}{{}}]}}}}"#, "{},".repeat(1_000_000));
    Folder::new()
        .with("tools.json", objects)
        .run("lint tools.json")
        .exits(2)
        .says("more than a million JSON values");
}

#[test]
fn an_empty_spelling_of_no_proxy_does_not_hide_the_other() {
    for (small, capital, seen) in [
        ("", "a.example", "a.example,127.0.0.1 a.example,127.0.0.1"),
        ("", "*", "* *"),
        ("b.example", "a.example", "b.example,127.0.0.1 a.example,127.0.0.1"),
    ] {
        let mut check = command(ROOT, r#"check-client -- sh -c 'echo "[$no_proxy $NO_PROXY]" >&2'"#);
        check.env("no_proxy", small).env("NO_PROXY", capital);
        finish(check, "").exits(3).says(&format!("[{seen}]"));
    }
}
