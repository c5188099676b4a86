//! What a program sends that is no call may have been a write, so it keeps a check from passing.

use std::io::Write;

use super::started_server;
use crate::support::http::{Server, connect, raw, send};
use crate::support::{Folder, ROOT, Ran, command, finish};

/// Not a test: a client that sends `BYTES` on a connection of their own, and then makes one safe write.
/// It waits for an answer to them unless `HANGS_UP` is set.
#[test]
#[ignore = "run by retrylab as the user's command"]
fn client() {
    let (Ok(bytes), Ok(url)) = (std::env::var("BYTES"), std::env::var("BASE_URL")) else { return };
    if std::env::var("HANGS_UP").is_ok() {
        connect(&url).write_all(bytes.as_bytes()).unwrap();
    } else {
        raw(&url, &bytes);
    }
    send(&url, "POST /tickets", &format!("Idempotency-Key: {}", std::env::var("INTENT_ID").unwrap()), "{}");
}

fn check(bytes: &str, hangs_up: bool, flags: &str) -> Ran {
    let this = std::env::current_exe().unwrap();
    let client = format!("'{}' --exact check::unreadable::client --ignored", this.display());
    let mut command = command(ROOT, &format!("check-client --scenario normal {flags} -- {client}"));
    command.env("BYTES", bytes).envs(hangs_up.then_some(("HANGS_UP", "1")));
    finish(command, "")
}

#[test]
fn a_request_that_cannot_be_parsed_is_named_with_what_is_wrong() {
    let end = "Connection: close\r\n\r\n";
    for (bytes, words) in [
        (
            format!("POST /e?a={{\"b\":1}} HTTP/1.1\r\n{end}"),
            "POST /e, which could not be parsed because its URL",
        ),
        (format!("POST /a b HTTP/1.1\r\n{end}"), "POST /a b, which could not be parsed because its URL"),
        (format!("GET /a HTTP/1.1\r\n\r\nPOST /e HTTP/1.1\r\nA b: c\r\n{end}"), "could not be parsed"),
        (format!("POST /e HTTP/1.1\r\nContent-Length: ten\r\n{end}"), "a header is malformed"),
        (format!("POST /e HTTP/1.1\r\n{}{end}", "A: b\r\n".repeat(101)), "over 100 headers"),
        (
            format!("POST /e HTTP/1.1\r\nTransfer-Encoding: chunked\r\n{end}{{}}\r\n"),
            "the chunks of its body",
        ),
        (format!("CONNECT pay.test:443 HTTP/1.1\r\n{end}"), "sent CONNECT pay.test"),
        (format!("GET /live HTTP/1.1\r\nUpgrade: websocket\r\n{end}"), "a WebSocket with GET /live"),
        ("*1\r\n$4\r\nPING\r\n".to_owned(), "bytes that are not HTTP"),
        ("SET order 1\r\n".to_owned(), "bytes that are not HTTP"),
    ] {
        check(&bytes, false, "").exits(3).says(words);
    }
}

#[test]
fn a_client_that_hangs_up_is_judged_by_what_it_has_sent() {
    check("", true, "").exits(0);
    check("\r\n", true, "").exits(0);
    check("hello", true, "").exits(3).says("bytes that are not HTTP");
    check("POST /e HTTP/1.1\r\nHost", true, "").exits(3).says("stopped before its end");
    check("POST /e HTTP/1.1\r\nContent-Length: 9\r\n\r\n{}", true, "")
        .exits(3)
        .says("stopped before its end");
    // A real service acts on a whole request, whether or not anybody waits for the reply.
    let whole = check("POST /e HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}", true, "--json").exits(0);
    assert_eq!(whole.rows(), ["2/2 reported ok"]);
}

#[test]
fn the_same_holds_in_front_of_the_users_service_and_behind_the_users_server() {
    let service = Server::start("serve --quiet");
    let flags = format!("--upstream {0} --list-url {0}/tickets", service.url);
    check("POST /a b HTTP/1.1\r\n\r\n", false, &flags).exits(3).says("POST /a b, which could not be parsed");
    started_server::check("forwards-key raw-url", "--probe repeat")
        .exits(3)
        .says("the program sent POST /emails, which could not be parsed");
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
