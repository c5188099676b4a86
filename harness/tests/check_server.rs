use std::collections::HashMap;
use std::sync::Mutex;

use crate::http::Server;
use crate::stub;
use crate::support::{Ran, items, retrylab};

const BODIES: &str = "--body subject={marker} --crash-body crash={marker} --other-user-header 'Authorization: hush-2' -H 'Authorization: hush-1'";

/// A service that is correct but for `flaw`. It serves one request at a time.
fn service(flaw: &'static str) -> String {
    let state = Mutex::new((Vec::<String>::new(), HashMap::<String, (String, (u16, String))>::new()));
    stub::start(move |request| {
        let (tickets, keys) = &mut *state.lock().unwrap();
        if request.line.starts_with("GET") {
            return (200, format!(r#"{{"links": [], "data": {tickets:?}}}"#));
        }
        let key = match flaw {
            "no keys" => tickets.len().to_string(),
            "shared keys" => request.header("idempotency-key"),
            "body as key" => request.header("authorization") + &request.body,
            _ => request.header("authorization") + &request.header("idempotency-key"),
        };
        match keys.get(&key) {
            Some((body, _)) if *body != request.body && flaw != "no fingerprint" => {
                (if flaw == "400" { 400 } else { 422 }, String::new())
            }
            Some((_, (500, _))) if flaw == "stuck" => (409, String::new()),
            Some((_, reply)) if reply.0 != 500 || flaw != "forgets failures" => reply.clone(),
            _ => {
                tickets.push(request.body.clone());
                let reply = (
                    if request.body.starts_with("crash") { 500 } else { 201 },
                    format!(r#"{{"id": {}}}"#, tickets.len()),
                );
                keys.insert(key, (request.body.clone(), reply.clone()));
                reply
            }
        }
    })
}

fn with_verdict(ran: &Ran, verdict: &str) -> String {
    let report = ran.json();
    let probes = items(&report["probes"]).iter().filter(|probe| probe["verdict"] == verdict);
    probes.map(|probe| probe["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_flaw_fails_its_own_probes() {
    for (flaw, failing) in [
        ("none", ""),
        ("400", ""),
        ("no fingerprint", "other-body"),
        ("shared keys", "other-user"),
        ("body as key", "other-body two-keys"),
        ("stuck", "crash-after-write"),
        ("forgets failures", "crash-after-write"),
        ("no keys", "repeat concurrent other-body disconnect crash-after-write"),
    ] {
        let url = service(flaw);
        let ran = retrylab(&format!("check-server {url} --list-url {url} {BODIES} --patience 10ms --json"))
            .exits((!failing.is_empty()).into());
        assert_eq!(with_verdict(&ran, "fail"), failing, "{flaw}");
        assert_eq!(with_verdict(&ran, "warn").contains("other-body"), flaw == "400");
    }
}

/// Lists at most `page` items, each user's own. With `queued`, each look at the list lets one more write land.
fn awkward_service(keys: &'static str, page: usize, queued: bool) -> String {
    let state = Mutex::new((Vec::<(String, String, String)>::new(), 0));
    stub::start(move |request| {
        let (writes, landed) = &mut *state.lock().unwrap();
        let (user, key) = (request.header("authorization"), request.header("idempotency-key"));
        if request.line.starts_with("GET") {
            let visible = writes[..*landed].iter().filter(|(owner, ..)| *owner == user).take(page);
            let list = format!("{:?}", visible.map(|(.., body)| body).collect::<Vec<_>>());
            *landed = writes.len().min(*landed + 1);
            return (200, list);
        }
        let known = writes
            .iter()
            .position(|(owner, old, _)| *old == key && (keys == "shared" || keys == "own" && *owner == user));
        let id = known.unwrap_or_else(|| {
            writes.push((user, key, request.body.clone()));
            writes.len() - 1
        });
        *landed = if queued { *landed } else { writes.len() };
        (
            202,
            if page == usize::MAX {
                "{}".to_owned()
            } else {
                format!(r#"{{"project_id": 7, "ticket_id": {id}}}"#)
            },
        )
    })
}

#[test]
fn a_list_that_lags_or_is_paged_or_private_does_not_mislead() {
    for (keys, page, queued, probe, verdict) in [
        ("none", usize::MAX, true, "repeat", "fail"),
        ("own", usize::MAX, true, "two-keys", "pass"),
        ("none", 2, false, "concurrent", "inconclusive"),
        ("own", usize::MAX, false, "other-user", "pass"),
        ("shared", usize::MAX, false, "other-user", "fail"),
    ] {
        let url = awkward_service(keys, page, queued);
        let ran = retrylab(&format!(
            "check-server {url} --list-url {url} {BODIES} --probe {probe} --patience 800ms --json"
        ));
        assert_eq!(with_verdict(&ran, verdict), probe, "{keys} keys, queued: {queued}");
    }
}

#[test]
fn our_own_service_fails_no_probe() {
    let server = Server::start("serve --quiet");
    let line = format!(
        r#"check-server {0}/tickets --list-url {0}/tickets --body '{{"subject": "{{marker}}"}}' --other-user-header 'Authorization: b'"#,
        server.url
    );
    retrylab(&line).exits(0).says("Passed: 6 probes").says("skipped, needs --crash-body");
}

#[test]
fn reply_ids_are_weaker_evidence_and_no_report_has_a_header_value() {
    for format in ["text", "json", "markdown", "junit"] {
        let ran = retrylab(&format!(
            "check-server {} {BODIES} --probe repeat --format {format}",
            service("no keys")
        ));
        assert!(!ran.exits(1).says("weaker evidence").stdout.contains("hush"));
    }
    let echo = stub::start(|request| (400, format!("bad token {}", request.header("authorization"))));
    retrylab(&format!("check-server {echo} {BODIES}")).exits(3).says("got 400: bad token REDACTED");
}

#[cfg(unix)]
#[test]
fn nothing_is_probed_until_a_plain_request_is_counted() {
    let url = service("none");
    let ran =
        retrylab(&format!("check-server {url} {BODIES} --json --count-cmd 'test -n \"$MARKER\" && echo 2'"))
            .exits(3)
            .says("never sent was counted 2 times");
    assert_eq!(with_verdict(&ran, "inconclusive").split(' ').count(), 7);
    retrylab(&format!("check-server {url} {BODIES} --count-cmd 'echo {{marker}}'"))
        .exits(3)
        .says("printed `{marker}`");
    retrylab(&format!("check-server {} {BODIES}", stub::start(|_| (307, String::new()))))
        .exits(3)
        .says("redirects are not followed");
    retrylab(&format!("check-server {url} {BODIES} --patience 1ms --count-cmd 'echo 0'"))
        .exits(3)
        .says("counted 0 times");
    retrylab(&format!("check-server {url} --body a={{marker}} -H 'A: 1' --other-user-header 'a: 1'"))
        .exits(2)
        .says("is the same as");
    retrylab(&format!("check-server {url} --body a=1")).exits(2).says("has no {marker}");
}
