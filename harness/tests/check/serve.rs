use std::io::{Read, Write};

use crate::support::http::{Server, connect, raw, request, send, status};
use crate::support::{Folder, retrylab};

#[test]
fn two_hundred_submits_at_once_under_one_key_write_one_ticket() {
    let server = Server::start("serve --fault slow=1h");
    let statuses: Vec<u16> = std::thread::scope(|scope| {
        let mut first = connect(&server.url);
        first.write_all(request("POST /tickets", "Idempotency-Key: k", "{}").as_bytes()).unwrap();
        while !server.get("/requests/k").contains("pending") {}
        let submits: Vec<_> =
            (1..200).map(|_| scope.spawn(|| status(&server.submit("Idempotency-Key: k", "{}")))).collect();
        submits.into_iter().map(|submit| submit.join().unwrap()).collect()
    });
    assert_eq!(statuses, [409; 199]);
    server.interrupt().exits(0).says("Began a slow write").says("1 ticket written");
}

#[test]
fn keys_are_quoted_or_bare_and_belong_to_their_caller() {
    let server = Server::start("serve --quiet");
    assert!(
        server
            .submit("Idempotency-Key: \"k\"", r#"{"subject": "a", "b": 1}"#)
            .ends_with(r#"{"id":"T-0001","request_id":"k","subject":"a","status":"open"}"#)
    );
    assert!(
        server.submit("Idempotency-Key: k", r#"{"b":1,"subject":"a"}"#).contains("idempotent-replayed: true")
    );
    let other_input = server.submit("Idempotency-Key: k", "{}");
    assert!(status(&other_input) == 422 && other_input.contains("application/problem+json"));
    assert!(
        server
            .submit("Idempotency-Key: k\nAuthorization: other", "subject=x+y")
            .contains(r#""T-0002","request_id":"k","subject":"x y""#)
    );
    assert!(server.get("/agentic.json").contains(&server.url));
    assert_eq!(server.tickets(), 2);
    server.interrupt().says("2 tickets written, 4 calls, 0 faults");
}

#[test]
fn it_takes_what_real_sdks_send() {
    let folder = Folder::new().with("reply.json", r#"{"order": "{id}"}"#);
    let server =
        Server::start(&format!("serve --key-header X-Key --reply {}/reply.json", folder.0.path().display()));
    let mut stream = connect(&server.url);
    stream.write_all(b"PATCH /v1/a HTTP/1.1\r\nHost: t\r\nX-Key: k\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n").unwrap();
    let mut interim = [0; 25];
    stream.read_exact(&mut interim).unwrap();
    assert_eq!(&interim, b"HTTP/1.1 100 Continue\r\n\r\n");
    stream
        .write_all(format!("3\r\na=1\r\n0\r\n\r\n{}", request("PATCH /v1/a", "X-Key: k", "a=1")).as_bytes())
        .unwrap();
    assert_eq!(std::io::read_to_string(stream).unwrap().matches(r#"{"order": "T-0001"}"#).count(), 2);

    let multipart = |boundary| {
        server.submit(
            &format!("X-Key: m\nContent-Type: multipart/form-data; boundary={boundary}"),
            &format!("--{boundary}--"),
        )
    };
    assert_eq!([status(&multipart("abc")), status(&multipart("xyz"))], [201, 201]);
    assert!(server.get("/v1/account").ends_with("{}"));
}

#[test]
fn it_finds_the_keys_and_the_writes_that_the_checks_find() {
    let server = Server::start("serve");
    let post = |path: &str, headers, body: &str| send(&server.url, &format!("POST {path}"), headers, body);
    let call =
        |id| format!(r#"{{"jsonrpc": "2.0", "id": {id}, "method": "pay", "params": {{"dedupKey": "j"}}}}"#);
    for attempt in 1..=2 {
        assert!(post("/orders", "PayPal-Request-Id: p", "{}").contains("T-0001"));
        assert!(post("/orders", "", r#"{"idempotency_key": "b"}"#).contains("T-0002"));
        assert!(post("/rpc", "", &call(attempt)).contains("T-0003"));
        assert!(post("/oauth/token", "", "").contains("access_token"));
        assert!(post("/graphql", "", r#"{"query": "{ me { id } }"}"#).ends_with(r#"{"data":{"me":{}}}"#));
    }
    server.interrupt().says("3 tickets written, 6 calls");
}

#[test]
fn a_put_that_is_named_as_a_write_needs_a_key_as_a_post_does() {
    let server = Server::start("serve --submit 'PUT /orders/*'");
    for (key, ticket) in
        [("", "T-0001"), ("", "T-0002"), ("Idempotency-Key: k", "T-0003"), ("Idempotency-Key: k", "T-0003")]
    {
        assert!(send(&server.url, "PUT /orders/1", key, "{}").contains(ticket));
    }
    assert!(server.submit("", "{}").ends_with("{}"));
}

#[test]
fn a_repeated_put_and_a_part_of_a_batch_are_replayed() {
    let server = Server::start("serve");
    for _ in 0..2 {
        assert!(send(&server.url, "PUT /orders/1", "", "{}").contains("T-0001"));
    }
    server.submit("", r#"[{"idempotency_key": "a"}, {"idempotency_key": "b"}]"#);
    assert!(server.submit("", r#"{"idempotency_key": "b"}"#).contains("T-0003"));
    assert_eq!(server.tickets(), 3);
}

#[test]
fn malformed_oversized_and_stalled_requests_do_not_stop_it() {
    let server = Server::start("serve");
    let mut stalled = connect(&server.url);
    stalled.write_all(b"POST /tickets HTTP/1.1\r\nContent-Length: 9\r\n\r\n{").unwrap();
    assert_eq!(status(&raw(&server.url, "\u{1}garbage\r\n\r\n")), 400);
    assert_eq!(status(&server.submit("", &"x".repeat((1 << 20) + 1))), 413);
    assert_eq!(status(&server.submit("", &"x".repeat(1 << 20))), 201);
}

#[test]
fn readers_that_stall_use_up_only_the_room_for_large_replies() {
    let server = Server::start("serve --quiet");
    server.submit("", &format!("subject={}", "x".repeat(1_000_000)));
    let mut stalled = Vec::new();
    while status(&server.get("/tickets/T-0001")) == 200 {
        // Many at once, since the system's buffers take the first few.
        let mut reader = connect(&server.url);
        reader.write_all("GET /tickets/T-0001 HTTP/1.1\r\nHost: t\r\n\r\n".repeat(20).as_bytes()).unwrap();
        stalled.push(reader);
        assert!(stalled.len() < 200, "nothing bounds the replies");
    }
    assert_eq!(status(&server.submit("", "{}")), 201);
}

#[test]
fn the_proxy_loses_the_reply_only_after_the_service_has_written_and_keeps_secrets() {
    let service = Server::start("serve --quiet");
    let proxy = Server::start(&format!("serve response-lost --upstream {}", service.url));
    assert_eq!(send(&proxy.url, "POST /tickets?token=hush", "Authorization: Bearer hush", "{}"), "");
    assert_eq!(service.tickets(), 1);
    assert!(proxy.submit("", "{}").contains("T-0002"));
    drop(service);
    assert_eq!(status(&proxy.submit("", "{}")), 502);
    assert!(!proxy.interrupt().says("Lost the reply").says("3 calls").stdout.contains("hush"));
}

#[test]
fn the_proxy_does_not_retry() {
    let service = Server::start("serve --fault 2:lose-response");
    let proxy = Server::start(&format!("serve --upstream {}", service.url));
    assert_eq!([0; 2].map(|_| status(&proxy.submit("", "{}"))), [201, 502]);
    assert_eq!(service.tickets(), 2);
}

#[test]
fn an_upstream_rules_out_the_services_own_faults() {
    retrylab("serve write-lost --upstream http://127.0.0.1:1").exits(2).says("needs the built-in service");
    assert!(!retrylab("serve --upstream http://me:hush@127.0.0.1:1").exits(2).stderr.contains("hush"));
}

#[test]
fn a_crash_closes_the_connections_of_running_writes_and_their_keys_stay_claimed() {
    let server = Server::start("serve --server release-on-error --fault slow=1h --fault 2:crash-server");
    let mut first = connect(&server.url);
    first.write_all(request("POST /tickets", "Idempotency-Key: a", "{}").as_bytes()).unwrap();
    while !server.get("/requests/a").contains("pending") {}
    assert_eq!(server.submit("Idempotency-Key: b", "{}"), "");
    assert_eq!(std::io::read_to_string(first).unwrap(), "");
    assert_eq!(status(&server.submit("Idempotency-Key: a", "{}")), 409);
    server.interrupt().exits(0).says("the work died in the crash (submit 1)").says("1 ticket written");
}

#[test]
fn head_gives_the_length_that_get_does_and_is_no_call() {
    let server = Server::start("serve --quiet");
    server.submit("Idempotency-Key: k", "{}");
    let length =
        |reply: &str| reply.lines().find(|line| line.starts_with("content-length")).unwrap().to_owned();
    for path in ["/agentic.json", "/openapi.json", "/tickets/T-0001", "/tickets/T-0002", "/requests/k"] {
        let (head, get) = (send(&server.url, &format!("HEAD {path}"), "", ""), server.get(path));
        assert_eq!((status(&head), length(&head)), (status(&get), length(&get)), "{path}");
    }
    server.interrupt().says("4 calls");
}

#[test]
fn a_stored_error_is_marked_as_a_replay() {
    let server = Server::start("serve handler-fails --server store-errors --quiet");
    let replies = [(); 2].map(|()| server.submit("Idempotency-Key: a", "{}"));
    assert_eq!(
        replies.map(|reply| (status(&reply), reply.contains("idempotent-replayed"))),
        [(500, false), (500, true)]
    );
}
