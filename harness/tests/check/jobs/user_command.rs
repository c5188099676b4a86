//! How `check-client` treats the user's command: what it leaves running, and how it is written in a report.

use super::result;
use crate::support::Ran;

#[cfg(target_os = "linux")]
#[test]
fn a_background_process_is_waited_for() {
    use crate::support::{Folder, command, finish};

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
