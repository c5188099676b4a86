//! No output holds a secret, or a command to the CI system. Every secret here has `hush` in it, in some case.

use std::io::{Read, Write};

use crate::support::http::{Server, connect, request, send, status};
use crate::support::{Folder, Ran, command, finish, retrylab, stub};

const FORMATS: [&str; 5] = ["text", "json", "markdown", "junit", "html"];

/// Not a test: a client that retries without a key. It posts to `TARGET`, prints `OUT` and `ERR`, and exits with `CODE`.
#[test]
#[ignore = "run by retrylab as the user's command"]
fn client() {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let Ok(url) = std::env::var("BASE_URL") else { return };
    for _ in 0..2 {
        let mut stream = connect(&url);
        let line = format!("POST {}", variable("TARGET"));
        let _ = stream
            .write_all(request(&line, "Authorization: Token HushInHeader", &variable("BODY")).as_bytes());
        let mut reply = String::new();
        let _ = stream.read_to_string(&mut reply);
        if status(&reply) / 100 == 2 {
            break;
        }
    }
    println!("\n{}", variable("OUT"));
    eprintln!("{}", variable("ERR"));
    std::process::exit(variable("CODE").parse().unwrap_or(0));
}

fn client_words() -> String {
    let this = std::env::current_exe().unwrap();
    format!("'{}' --exact check::secrets::client --ignored --nocapture", this.display())
}

fn run(folder: &Folder, line: &str, variables: &[(&str, &str)]) -> Ran {
    let mut command = command(&folder.0, line);
    command.envs(variables.iter().copied());
    finish(command, "")
}

fn check(flags: &str, variables: &[(&str, &str)]) -> Ran {
    let line = format!("check-client --scenario response-lost {flags} -- {}", client_words());
    run(&Folder::new(), &line, variables)
}

#[track_caller]
fn assert_clean(text: &str) {
    let unwrapped: String = text.split_whitespace().collect();
    assert!(!unwrapped.to_lowercase().contains("hush"), "{text}");
    assert!(!text.contains("##[") && !text.lines().any(|line| line.trim_start().starts_with("::")), "{text}");
}

#[track_caller]
fn clean(ran: Ran) -> Ran {
    assert_clean(&format!("{}{}", ran.stdout, ran.stderr));
    ran
}

#[test]
fn a_token_in_a_path_is_in_no_format_and_no_snapshot() {
    let discord = format!("/api/webhooks/123456789012345678/{}", "Hush-1_".repeat(40));
    for target in
        ["/services/T0123456/B0123456/HushLettersOnlyHushHushHush", &discord, "/bot12:Hush/sendMessage"]
    {
        for format in FORMATS {
            clean(check(&format!("--format {format}"), &[("TARGET", target)]).exits(1)).says("POST /");
        }
    }
    let words = serde_json::json!(shlex::split(&client_words()).unwrap());
    let config = format!("[check.chat]\nrun = {words}\nscenario = [\"response-lost\"]\n");
    let folder = Folder::new().with("retrylab.toml", config);
    let target = [("TARGET", "/services/TEAM/BOT/HushLettersOnly")];
    clean(run(&folder, "check", &target).exits(1));
    clean(run(&folder, "snapshot --update", &target));
    let stored: String =
        folder.list("snapshots").iter().map(|name| folder.read(&format!("snapshots/{name}"))).collect();
    assert!(stored.contains("POST /services/TEAM/BOT/REDACTED"), "{stored}");
    assert_clean(&stored);
}

#[test]
fn a_token_in_a_path_is_not_in_the_reports_of_a_server() {
    let url = stub::start(|_| (201, r#"{"id": 7}"#.to_owned()));
    for format in FORMATS {
        let line = format!("check-server {url}/services/T1/B1/HushHush --body a={{marker}} --probe repeat");
        let ran = clean(retrylab(&format!("{line} --format {format}")));
        assert!(format == "json" || format == "junit" || ran.stdout.contains("/B1/REDACTED"), "{ran:?}");
    }
    let server = Server::start("serve");
    send(&server.url, "POST /bot12:Hush/sendMessage", "", "");
    clean(server.interrupt()).says("/botREDACTED/sendMessage");
}

#[test]
fn a_receipt_loses_its_secrets() {
    let receipt = r#"{"agentic": "1.0.0", "request_id": "request-1", "action_id": "a", "origin": "http://me:hush@localhost",
        "outcome": "unknown", "observed_at": "2026-01-01T00:00:00Z", "resource_id": null, "reason": "HushInHeader and api_key=hush"}"#;
    for format in ["json", "html"] {
        let variables = [("TARGET", "/a"), ("OUT", &*receipt.replace('\n', ""))];
        clean(check(&format!("--format {format}"), &variables)).says("REDACTED and api_key=REDACTED");
    }
}

#[test]
fn stderr_loses_what_the_command_was_given_or_has_sent() {
    let stderr = "a HushFlag b hush,hush c HushInHeader d HushInQuery e HushInBody f password=ab,hush";
    let variables =
        [("TARGET", "/a?access_token=HushInQuery"), ("BODY", r#"{"api_key": "HushInBody"}"#), ("CODE", "1")];
    let script = format!("ERR=$WORDS DB_PASSWORD=hush,hush exec {}", client_words());
    let line = format!("check-client -- sh -c {} --stripe-key HushFlag", shlex::try_quote(&script).unwrap());
    let ran = run(&Folder::new(), &line, &[&variables[..], &[("WORDS", stderr)]].concat());
    clean(ran.exits(3)).says("a REDACTED b REDACTED c REDACTED d REDACTED e REDACTED f password=REDACTED");
}

#[test]
fn a_secret_is_hidden_before_its_text_is_clipped() {
    let url = stub::start(|_| (201, r#"{"id": 7}"#.to_owned()));
    let variables = [("SHOP_TOKEN", "HushHushHushHushHush")];
    let count = |script: &str| format!("check-server {url} --body a={{marker}} --count-cmd '{script}'");
    for line in [
        count(r#"printf "%0290d $SHOP_TOKEN" 0 >&2; exit 2"#),
        count(r#"printf "%070d $SHOP_TOKEN" 0"#),
        count(r#"echo pass"word=hu"sh >&2; exit 2"#),
        r#"lint --mcp -- sh -c 'printf "%070d $SHOP_TOKEN\n" 0'"#.to_owned(),
    ] {
        clean(run(&Folder::new(), &line, &variables).exits(3)).says("REDACT");
    }
    // Only the end of stderr is kept, and here it starts inside the secret.
    let long = r#"check-client -- sh -c 'printf "$SHOP_TOKEN%065520d\nlast" 0 >&2'"#;
    clean(run(&Folder::new(), long, &variables).exits(3)).says("last");
}

#[test]
fn a_programs_text_cannot_command_the_ci_system() {
    // Wrapping brings one of these words to the start of a line, whatever the width of the margin.
    let name = "::error::x ##[error]y ".repeat(9);
    let body = serde_json::json!({"jsonrpc": "2.0", "id": 1, "method": name}).to_string();
    for format in FORMATS {
        let flags = format!("--format {format}");
        clean(check(&flags, &[("TARGET", "/a"), ("BODY", &body)]).exits(1)).says("error");
        let stderr = "\n::error::x\r::warning::y ##[group]";
        clean(check(&flags, &[("TARGET", "/a"), ("ERR", stderr), ("CODE", "1")]).exits(3));
    }
    let report = check("--json", &[("TARGET", "/a"), ("BODY", &body)]).json();
    assert!(report["clean_run"][0]["operation"].as_str().unwrap().contains("::error::x ##[error]y"));
}
