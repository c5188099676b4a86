//! `--intercept`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::{prepare, run};
use crate::check::tls::front;
use crate::support::{Folder, Ran, finish, items, retrylab, stub};

const LOST: &str = "check-client --intercept --scenario response-lost";
const NORMAL: &str = "check-client --intercept --scenario normal";

fn operations(ran: &Ran) -> Vec<String> {
    items(&ran.json()["clean_run"])
        .iter()
        .map(|call| format!("{} {}", call["role"], call["operation"]).replace('"', ""))
        .collect()
}

#[test]
fn a_program_with_a_fixed_url_is_checked_over_tls_and_in_the_clear() {
    for url in ["https://shop.invalid", "http://shop.invalid:8080"] {
        let Some(buggy) = run(LOST, &format!("posts POST,{url}/orders,fresh")) else { return };
        let host = url.split("//").last().unwrap();
        buggy.exits(1).says(&format!("the key changed between attempts at POST {host}/orders"));
        let fixed = run(LOST, &format!("posts POST,{url}/orders,intent")).unwrap().exits(0);
        assert!(fixed.stderr.starts_with("--intercept: ") && fixed.stderr.contains("use test credentials"));
        fixed.says("Calls that pass by it are not seen.");
    }
}

#[test]
fn one_key_and_one_path_on_two_hosts_are_two_writes() {
    for method in ["POST", "PUT"] {
        let job = format!(
            "posts {method},https://a.invalid/orders,intent {method},https://B.invalid:443/orders,intent"
        );
        let Some(ran) = run(&format!("{LOST} --strict --json"), &job) else { return };
        let ran = ran.exits(0);
        assert_eq!(operations(&ran), ["a", "b"].map(|host| format!("write {method} {host}.invalid/orders")));
        assert_eq!(ran.rows(), ["2/3 reported ok"; 2]);
    }
}

#[test]
fn a_retry_at_another_host_is_a_duplicate_although_its_key_is_the_same() {
    let Some(ran) = run(LOST, "falls_back") else { return };
    ran.exits(1).says("went to another host, which cannot know its key");
}

#[test]
fn what_one_host_holds_does_not_show_on_another() {
    let folder = Folder::new().with("list.json", "{written}");
    let check = format!("{NORMAL} --reply 'GET /comments=list.json'");
    let Some(check) = prepare(&folder, &check, "reads_back") else { return };
    finish(check, "").exits(0);
}

#[test]
fn a_flag_with_a_host_is_for_that_host_alone() {
    let job = "posts POST,https://a.invalid/orders,intent POST,https://b.invalid/orders,none";
    for flag in
        ["--harmless 'POST b.invalid/orders'", "--harmless b.invalid", "--submit https://a.invalid/orders"]
    {
        let Some(ran) = run(&format!("{LOST} --json {flag}"), job) else { return };
        assert_eq!(
            operations(&ran.exits(0)),
            ["write POST a.invalid/orders", "harmless POST b.invalid/orders"]
        );
    }
    let folder = Folder::new().with("token.json", "\"for 9\"");
    let check = format!("{NORMAL} --success-text 'for 9' --reply 'GET auth.invalid:9/token=token.json'");
    finish(prepare(&folder, &check, "gets_a_token http://auth.invalid:9 plain").unwrap(), "").exits(0);
}

#[test]
fn flags_that_need_the_proxy_are_refused_without_it() {
    retrylab("check-client --submit 'POST a.invalid/x' -- true").exits(2).says("which only --intercept sees");
    retrylab("serve --port 0 --submit 'POST a.invalid/x'").exits(2).says("give a path without a host");
    retrylab("check-client --let-through a.invalid -- true").exits(2).says("--intercept");
    retrylab("check-client --intercept --let-through '*.invalid' -- true").exits(2).says("give one host");
    retrylab("check-server http://a.invalid/a --body a={marker} --intercept").exits(2).says("<CMD>");
    retrylab("check-client -- true").exits(3).says("If its URLs are fixed, add --intercept.");
}

#[test]
fn a_connection_that_cannot_be_read_is_inconclusive_even_beside_a_safe_write() {
    for (what, words) in [
        ("own-roots", "refused the certificate for other.invalid"),
        ("own-roots", "set those to the file that SSL_CERT_FILE names"),
        ("hangs-up", "refused the certificate for other.invalid"),
        ("http2", "speaks only HTTP/2 to other.invalid"),
        ("not-http", "sent bytes that are not HTTP"),
    ] {
        let Some(ran) = run(NORMAL, &format!("also {what}")) else { return };
        ran.exits(3).says(words);
    }
    run(NORMAL, "also spare-connection").unwrap().exits(0);
}

#[test]
fn a_write_is_seen_although_its_client_leaves_at_once() {
    let Some(ran) = run(&format!("{NORMAL} --json"), "sends_and_leaves") else { return };
    assert_eq!(operations(&ran.exits(0)), ["write POST shop.invalid/orders"]);
}

#[test]
fn only_a_host_that_is_let_through_is_reached_and_loopback_stays_direct() {
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&requests);
    let plain = stub::start(move |_| {
        counter.fetch_add(1, Ordering::Relaxed);
        (200, "the real token".to_owned())
    });
    let (secure, certificate) = front(&plain, "127.0.0.1", 4000);
    let folder = Folder::new().with("own.pem", certificate);
    for (url, way, let_through, is_reached) in [
        (&secure, "tunnel", "", false),
        (&plain, "plain", "", false),
        (&secure, "tunnel", "--let-through 127.0.0.1:1", false),
        (&secure, "tunnel", &*format!("--let-through {secure}"), true),
        (&plain, "plain", "--let-through 127.0.0.1", true),
        (&secure, "direct", "", true),
    ] {
        let check = format!("{NORMAL} --json --success-text 'the real token' {let_through}");
        let Some(mut check) = prepare(&folder, &check, &format!("gets_a_token {url} {way}")) else { return };
        check.env("SSL_CERT_FILE", "own.pem");
        let ran = finish(check, "").exits(if is_reached { 0 } else { 3 });
        assert_eq!(requests.swap(0, Ordering::Relaxed) > 0, is_reached, "{way} {let_through}");
        if is_reached {
            assert_eq!(operations(&ran), ["write POST shop.invalid/orders", "write POST /log"]);
            assert_eq!(ran.stdout.contains("were let through unseen"), !let_through.is_empty());
        } else {
            assert_eq!(
                operations(&ran)[0],
                format!("harmless GET {}/token", url.split("//").last().unwrap())
            );
        }
    }
}

#[test]
fn the_command_gets_every_variable_and_no_key_and_is_run_once_if_no_call_arrives() {
    let folder = Folder::new();
    let Some(mut check) = prepare(&folder, "check-client --intercept", "notes_its_setting notes") else {
        return;
    };
    check.env("NO_PROXY", "*").env("no_proxy", "shop.invalid").env("NODE_OPTIONS", "--no-warnings");
    finish(check, "").exits(3).says("no call reached the proxy");

    // A second run would have added a line, and that is no longer one JSON value.
    let Value::Object(notes) = serde_json::from_str(&folder.read("notes")).unwrap() else { panic!() };
    let variables = &notes["variables"];
    let text = |name: &str| variables[name].as_str().unwrap();
    for name in ["HTTP_PROXY", "http_proxy", "https_proxy", "ALL_PROXY", "all_proxy"] {
        assert_eq!(text(name), text("HTTPS_PROXY"));
    }
    for name in ["CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "AWS_CA_BUNDLE"] {
        assert_eq!(text(name), text("SSL_CERT_FILE"));
    }
    assert_eq!([text("NO_PROXY"), text("no_proxy")], ["localhost,127.0.0.1,::1,127.0.0.0/8"; 2]);
    assert!(text("NODE_OPTIONS").ends_with(" --no-warnings"));
    let files = notes["files"].to_string();
    assert!(files.contains("BEGIN CERTIFICATE") && !files.contains("PRIVATE KEY"));
    assert!(!std::path::Path::new(text("SSL_CERT_FILE")).exists());
}

#[test]
fn the_downstream_calls_of_a_server_are_intercepted() {
    let check = "check-server /orders --body note={marker} --intercept --probe downstream-reply-lost,repeat";
    let Some(keyed) = run(&format!("{check} --json"), "server keyed") else { return };
    let assumes = keyed.exits(0).json()["assumes"].clone();
    let trusted = "Your real downstream service honours Idempotency-Key on POST eu.pay.invalid/charges and POST us.pay.invalid/charges.";
    assert!(
        items(&assumes).contains(&json!(trusted)) && assumes.to_string().contains("pass by it"),
        "{assumes}"
    );
    run(check, "server unkeyed").unwrap().exits(1).says("POST us.pay.invalid/charges");
    let counted =
        run(&format!("{check} --count-cmd 'echo 0' --patience 1s"), "server calls-nothing").unwrap();
    counted.exits(3).says("no call of the server reached the proxy");
}

#[test]
fn the_downstream_calls_of_a_worker_are_intercepted() {
    let check = r#"check-worker --enqueue 'touch "$STATE_DIR/$MARKER"' --intercept --probe cut-at-each-step --patience 3s"#;
    let Some(keyed) = run(check, "worker keyed") else { return };
    keyed.exits(0).says("its calls through the proxy");
    run(check, "worker unkeyed").unwrap().exits(1).says("POST us.pay.invalid/charges");
}
