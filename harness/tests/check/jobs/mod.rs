//! `check-client` on jobs of several calls. Here are a job that follows a script, and the means to check it.

mod upstream;
mod user_command;
mod verdicts;

use std::io::{Read, Write};

use serde_json::Value;

use crate::support::http::{connect, request, status};
use crate::support::{Folder, Ran, command, finish, items};

const CHARGE: &str = r#"retry | POST /charges | Idempotency-Key: {run} | {"amount": 1}"#;
const EMAIL: &str = r#"restart | POST /emails | Idempotency-Key: {intent}-e | {"to": "a"}"#;

/// Not a test: the job that other tests check. `JOB` has a line for each call:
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
