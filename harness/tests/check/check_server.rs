use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use crate::support::http::Server;
use crate::support::stub;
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

pub fn with_verdict(ran: &Ran, verdict: &str) -> String {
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
        let ran = retrylab(&format!(
            "check-server {url} --list-url {url} {BODIES} --patience 10ms --rounds 3 --json"
        ))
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
        ("none", 2, false, "repeat", "inconclusive"),
        ("own", 6, false, "concurrent", "warn"),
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
    retrylab(&format!("{line} --rounds 3 --patience 1s"))
        .exits(0)
        .says("after 3 volleys")
        .says("Passed: 6 probes")
        .says("skipped, needs --crash-body");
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
fn an_error_that_quotes_a_command_hides_the_secrets_in_it() {
    let url = service("none");
    let count = "-H 'Authorization: hush-1' --count-cmd 'echo refused hush-1 >&2; exit 2'";
    for line in [
        format!("check-server {url} --body subject={{marker}} {count} --json"),
        format!("check-client --upstream {url} {count} -- true"),
    ] {
        let ran = retrylab(&line).exits(3).says("refused REDACTED");
        assert!(!ran.stdout.contains("hush") && !ran.stderr.contains("hush"));
    }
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

/// A service that takes its key from a header, the path or the body, and has one habit.
fn unusual_service(habit: &'static str) -> String {
    let state = Mutex::new((
        Vec::<String>::new(),
        HashMap::<String, (String, bool)>::new(),
        Vec::<(usize, String)>::new(),
    ));
    stub::start(move |request| {
        let (tickets, keys, queue) = &mut *state.lock().unwrap();
        if request.line.starts_with("GET") {
            // A queued write lands only after several looks, so that no test waits for a clock.
            queue.iter_mut().for_each(|(looks_left, _)| *looks_left -= 1);
            tickets.extend(queue.extract_if(.., |(looks_left, _)| *looks_left == 0).map(|(_, body)| body));
            return (200, format!("{tickets:?}"));
        }
        let in_body = request.body.split('&').find_map(|pair| pair.strip_prefix("event="));
        let in_path = request.line.strip_prefix("POST /k/");
        let key = in_body
            .or(in_path)
            .map_or(request.header("idempotency-key") + &request.header("x-event"), str::to_owned);
        if habit == "quoted" && !key.starts_with('"') {
            return (400, "The key must be a quoted string".to_owned());
        }
        if habit == "signed" && request.header("x-signature") != format!("{key}:{}", request.body.len()) {
            return (401, String::new());
        }
        let id = format!(r#"{{"id": {key:?}}}"#);
        let success = if habit == "see-other" { 303 } else { 201 };
        match keys.get(&key) {
            Some((body, _)) if *body != request.body && habit != "signed" => (422, String::new()),
            Some((_, true)) if habit == "writes late" => {
                queue.push((4, request.body.clone()));
                (202, id)
            }
            Some((_, true)) if habit == "conflict" => (409, id),
            Some((_, true)) if habit == "bare conflict" => (409, "busy".to_owned()),
            Some((_, true)) => (success, id),
            Some((_, false)) if habit == "stores errors" => (500, String::new()),
            None if request.body.contains("fail") => {
                keys.insert(key, (request.body.clone(), habit == "marks first"));
                (500, String::new())
            }
            _ => {
                tickets.push(request.body.clone());
                keys.insert(key, (request.body.clone(), true));
                (success, id)
            }
        }
    })
}

fn check_unusual(habit: &'static str, path: &str, flags: &str) -> Ran {
    let url = unusual_service(habit);
    let body = if flags.contains("--body") { "" } else { "--body a={marker}" };
    retrylab(&format!("check-server {url}{path} --list-url {url} {body} --patience 20ms --rounds 2 {flags}"))
}

#[test]
fn a_count_is_believed_only_when_it_has_stopped_rising() {
    check_unusual("writes late", "", "--probe repeat").exits(1).says("one came later").says("Has 2 effects");
}

#[test]
fn unusual_answers_are_not_blamed() {
    check_unusual("see-other", "", "").exits(0);
    check_unusual("conflict", "", "--probe disconnect").exits(0).says("a finished key is answered with 409");
    check_unusual("quoted", "", "").exits(3).says("add --quote-key");
    check_unusual("quoted", "", "--quote-key").exits(0);
    // Without the ID, a client cannot learn its result. The sender of a webhook does not ask for one.
    check_unusual("bare conflict", "", "--probe repeat").exits(0).says("did not get the first success");
    check_unusual("bare conflict", "", "--probe disconnect --webhook").exits(0).says("answered with 409");
}

#[test]
fn the_key_goes_where_its_placeholder_is() {
    check_unusual("", "/k/{key}", "").exits(0);
    check_unusual("", "", "-H 'X-Event: e-{key}'").exits(0);
    check_unusual("", "", "--body 'event={key}&a={marker}'").exits(0);
    check_unusual("", "", "-H 'X-Other: {key}' --probe two-keys").exits(3);
    check_unusual("", "/{kye}", "").exits(2).says("unknown placeholder `{kye}`");
    check_unusual("", "", "--body 'event={key}&a={marker}' --fail-body fail={marker}")
        .exits(2)
        .says("has no {key}");
    check_unusual("", "", "--probe restart").exits(2).says("needs retrylab to start your server");
}

#[cfg(unix)]
#[test]
fn a_webhook_receiver_gets_signed_events_and_only_the_probes_that_fit_it() {
    let events = "--body 'event={key}&a={marker}'";
    let sign = r#"--sign-cmd 'echo "X-Signature: $KEY:$(wc -c | tr -d " ")" # hush'"#;
    check_unusual("signed", "", events).exits(3).says("--sign-cmd");
    check_unusual("signed", "", &format!("{events} {sign} --webhook"))
        .exits(0)
        .says("skipped, not for webhooks");
    let failed = check_unusual("signed", "", &format!("{events} {sign} --probe other-body --strict"))
        .exits(1)
        .says("Reproduce");
    assert!(!failed.stdout.contains("hush"));
    check_unusual("signed", "", &format!("{events} --sign-cmd true")).exits(3).says("printed nothing");
}

#[test]
fn a_failure_before_the_write_has_to_leave_the_key_usable() {
    let flags = "--fail-body fail={marker} --probe fail-before-write";
    check_unusual("", "", flags).exits(0).says("with 0 warnings");
    check_unusual("stores errors", "", flags).exits(0).says("this key can never succeed");
    check_unusual("marks first", "", flags).exits(1).says("and it never was");
    check_unusual("", "", "--fail-body fine={marker} --probe fail-before-write")
        .exits(3)
        .says("did not make");
}

#[test]
fn the_writes_stay_within_the_bound_of_the_docs() {
    // A key that stays busy draws the most retries.
    let posts = Arc::new(AtomicUsize::new(0));
    let (counter, tickets) = (Arc::clone(&posts), Mutex::new(HashMap::<String, String>::new()));
    let url = stub::start(move |request| {
        let tickets = &mut *tickets.lock().unwrap();
        if request.line.starts_with("GET") {
            return (200, format!("{:?}", tickets.values().collect::<Vec<_>>()));
        }
        counter.fetch_add(1, Ordering::Relaxed);
        let key = request.header("idempotency-key");
        if tickets.contains_key(&key) {
            return (409, String::new());
        }
        tickets
            .insert(key, if request.body.starts_with("fail") { String::new() } else { request.body.clone() });
        (if request.body.starts_with("subject") { 201 } else { 500 }, String::new())
    });
    retrylab(&format!(
        "check-server {url} --list-url {url} {BODIES} --fail-body fail={{marker}} --patience 20ms --rounds 1"
    ))
    .exits(1);
    assert_eq!(posts.load(Ordering::Relaxed), 42);
}

#[test]
fn a_303_is_no_success_for_a_webhook() {
    let url = stub::start(|request| {
        (303, format!(r#"{{"id": "order-{}"}}"#, &request.header("idempotency-key")[..8]))
    });
    let line = format!("check-server {url} --body note={{marker}} --probe repeat");
    retrylab(&line).exits(0);
    retrylab(&format!("{line} --webhook"))
        .exits(3)
        .says("303, which the sender of a webhook takes for a failure");
}
