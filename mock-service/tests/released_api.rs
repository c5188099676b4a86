//! A program written against the first release. It has to go on compiling and passing unchanged,
//! so add to it and never edit it. Its matches have no wildcard where that release needed none.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use hyper::body::Incoming;
use hyper::{Method, Request, Response};
use retrylab_mock_service::http::Sighting::{Answered, Arrived, Happened};
use retrylab_mock_service::http::{
    ApiOptions, Arrival, Backend, Body, BodyError, Clock, Gateway, GatewayOptions, Hangup, Observer,
    Sighting, Submits, TicketApi, Visit, accept, full, problem, read_body, respond,
};
use retrylab_mock_service::{
    Begun, Call, CallCounter, CallId, CallKind, Calls, Event, Fate, Fault, FaultKind, HOUR, Input, Key,
    Limits, MILLISECOND, MINUTE, Micros, OPENAPI, PROFILE, Plan, Progress, Reply, Rule, SECOND, Script,
    Service, Ticket, TicketId, Work,
};
use tokio::net::TcpListener;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Number(u64);

impl Key for Number {
    fn hash_code(&self) -> u64 {
        self.0
    }

    fn stranger() -> Self {
        Self(0)
    }
}

impl Input for Number {}

#[test]
fn a_transport_of_ones_own_drives_the_service() {
    let mut limits = Limits::default();
    limits.key_retention = HOUR;
    limits.ticket_retention = MINUTE;
    (limits.max_keys, limits.max_tickets, limits.max_store_bytes) = (9, 9, 9);
    let mut service = Service::new(limits);
    let work: Work<Number, Number> =
        match service.begin(0, Call::Submit(Some(Number(1)), Number(2)), None, drop) {
            Begun::Write(work) => work,
            Begun::Answer(reply) => panic!("{reply:?}"),
        };
    let Reply::Created(Ticket { id, request, input, .. }) = service.commit(SECOND, work, drop) else {
        panic!()
    };
    assert_eq!((id.to_string(), request, input), ("T-0001".to_owned(), Some(Number(1)), Number(2)));

    let Begun::Answer(Reply::Status(_, progress)) =
        service.begin(SECOND, Call::Status(Number(1)), None, drop)
    else {
        panic!()
    };
    let found: Option<TicketId> = match progress {
        Progress::Succeeded(id) => Some(id),
        Progress::Pending | Progress::Failed | Progress::Unknown => None,
    };
    assert_eq!((found, progress.map(drop).name()), (Some(id), "succeeded"));
    assert_eq!((service.tickets_written(), service.keys_claimed(), service.peak_keys()), (1, 1, 1));
}

#[test]
fn a_script_gives_each_call_its_plan() {
    let mut fault = Fault::new(FaultKind::ErrorBeforeCommit);
    (fault.status, fault.retry_after, fault.silent, fault.delay) = (429, Some(SECOND), false, 0);
    let rule = Rule::new(CallKind::Submit, Calls::Every, fault);
    let mut counter = CallCounter::default();
    let CallId { kind, number } = counter.count(CallKind::ALL[0]);
    let is_write = match kind {
        CallKind::Submit => true,
        CallKind::Status | CallKind::Read => false,
    };
    assert!(is_write && rule.covers(CallId { kind, number }) && rule.fault.kind.applies_to(rule.on));

    let mut script = Script::new(&[rule]);
    let plan = script.fire(CallId { kind, number }).unwrap().plan();
    let Plan { transit_time, deliveries, internal, write_time, answer_time, fate, .. } = plan;
    assert_eq!((transit_time, deliveries, internal, write_time, answer_time), (0, 0, None, 0, 0));
    let wait: Option<Micros> = match fate {
        Fate::Error { status: _, retry_after } => retry_after,
        Fate::Crash { downtime } => Some(downtime),
        Fate::Answered | Fate::Closed | Fate::Silent | Fate::Truncated => None,
    };
    assert_eq!((wait, script.fired(), script.has_fired(0), counter.total()), (Some(SECOND), 1, true, 1));
    let first = FaultKind::ALL[0];
    assert_eq!(
        (first.name(), first.options(), first.is_internal()),
        ("lose-request", &["silent"][..], false)
    );
    assert!(PROFILE.contains("create-ticket") && OPENAPI.contains("createTicket"));
}

/// Holds its own replies, and passes every request for `/tickets` on to the built-in service.
struct Shop(Arc<TicketApi>);

impl Backend for Shop {
    fn max_body_bytes(&self) -> usize {
        self.0.max_body_bytes()
    }

    async fn handle(&self, request: Request<Bytes>, visit: &Visit<'_>) -> Response<Body> {
        if request.uri().path() == "/tickets" {
            return self.0.handle(request, visit).await;
        }
        visit.log(Event::UpstreamAnswered(418));
        visit.pause(visit.plan().answer_time, Event::ReplyHeld).await;
        problem(418, "No.")
    }
}

async fn post(listener: std::net::SocketAddr, path: &'static str) -> String {
    let exchange = move || {
        let mut stream = std::net::TcpStream::connect(listener).unwrap();
        write!(stream, "POST {path} HTTP/1.1\r\nConnection: close\r\nContent-Length: 2\r\n\r\nhi").unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        reply
    };
    tokio::task::spawn_blocking(exchange).await.unwrap()
}

#[tokio::test]
async fn a_backend_of_ones_own_is_slowed_once_and_observed() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let observer: Observer = Box::new(move |_: Micros, _: CallId, sighting: Sighting| {
        log.lock().unwrap().push(match sighting {
            Arrived(Arrival { method, path, key: None, fingerprint: _, .. }) => format!("{method} {path}"),
            Happened(event) => format!("{event:?}"),
            Answered(status, _) => status.to_string(),
            _ => String::new(),
        });
    });
    let mut slow = Fault::new(FaultKind::Slow);
    slow.delay = MILLISECOND;
    let mut options = GatewayOptions::default();
    options.script = Script::new(&[Rule::new(CallKind::Submit, Calls::Numbered(vec![1, 2]), slow)]);
    options.submits = Submits::Only(Method::POST, "/*".to_owned());
    options.key_header = "x-key".parse().unwrap();
    options.patience = None;
    options.observer = Some(observer);
    let mut presentation = ApiOptions::default();
    presentation.answer_anything = true;
    presentation.success_body = Some("made {id}".to_owned());
    let (gateway, tickets) = (Gateway::new(options), TicketApi::new("http://localhost", presentation));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(Arc::clone(&gateway).serve(listener, Arc::new(Shop(Arc::clone(&tickets)))));

    assert!(post(address, "/tea").await.starts_with("HTTP/1.1 418"));
    assert!(post(address, "/tickets").await.ends_with("made T-0001"));
    gateway.idle().await;
    assert_eq!(
        seen.lock().unwrap().join(", "),
        "POST /tea, UpstreamAnswered(418), ReplyHeld, 418, POST /tickets, WriteStarted, Wrote(TicketId(1)), 201"
    );
    assert_eq!((gateway.calls(), gateway.other_requests(), gateway.script().fired()), (2, 0, 2));
    assert_eq!(tickets.tickets_written(), 1);
    gateway.client_left(HOUR).await;
    let clock: &Clock = gateway.clock();
    tokio::select! {
        biased;
        _ = gateway.crash() => panic!("no fault asked for a crash"),
        () = clock.sleep(0) => assert!(clock.now() >= HOUR),
    }
}

#[tokio::test]
async fn the_plain_server_serves_a_handler_of_ones_own() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(accept(listener, |request: Request<Incoming>| async {
        let body = read_body(request.into_body(), 10).await.map_err(|_| Hangup)?;
        Ok(respond(200, "text/plain", full(body)))
    }));
    assert!(post(address, "/").await.ends_with("\r\n\r\nhi"));
    assert_eq!(BodyError::from(Hangup).to_string(), "closed without a reply");
}
