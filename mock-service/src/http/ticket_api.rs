//! The ticket service as an HTTP API.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::header::{AUTHORIZATION, HeaderValue};
use hyper::{HeaderMap, Method, Request, Response};
use percent_encoding::percent_decode_str;
use serde_json::json;
use tokio::sync::Notify;

use super::budget::{Need, Share};
use super::inspect::{BatchItem, BatchResult};
use super::ticket_json::{ScopedKey, SharedService, Subject, TicketList, ticket_json};
use super::{Backend, Body, Submits, Visit, full, lock, problem, request, respond, respond_within_room};
use crate::delivery::{Handled, Handler};
use crate::design::Design;
use crate::{Call, CallKind, Event, FaultKind, Limits, Progress, Reply, Service, Ticket, TicketId};

const JSON: &str = "application/json";

/// How a [`TicketApi`] presents itself.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ApiOptions {
    /// Answer an unknown request with 200 and `{}`, as SDKs that look things up first need.
    pub answer_anything: bool,
    /// The body of a 201 in place of the ticket. `{id}` in it becomes the ticket's ID.
    pub success_body: Option<String>,
    /// `None` is the transactional design.
    #[doc(hidden)]
    pub design: Option<Design>,
}

/// A [`Service`] of its own, as a [`Backend`].
#[derive(Debug)]
pub struct TicketApi {
    service: SharedService,
    store_share: Mutex<Share>,
    /// Wakes the calls that are waiting inside the service, because a crash closes their connections.
    crashed: Notify,
    profile: Bytes,
    options: ApiOptions,
}

impl TicketApi {
    /// A service with no tickets, whose profile names `origin`.
    pub fn new(origin: &str, options: ApiOptions) -> Arc<Self> {
        let profile = crate::PROFILE.replace("https://support.example", origin).into();
        let service =
            Service::with_design(Limits::default(), options.design.unwrap_or(Design::TRANSACTIONAL));
        let store_share = Mutex::new(Share::empty(Need::Store));
        Arc::new(Self {
            service: Arc::new(Mutex::new(service)),
            store_share,
            crashed: Notify::new(),
            profile,
            options,
        })
    }

    /// How many tickets were really stored.
    pub fn tickets_written(&self) -> u64 {
        lock(&self.service).tickets_written()
    }

    /// Answers a request that is none of the three calls.
    #[doc(hidden)]
    pub fn uncounted(&self, request: &Request<Bytes>) -> Response<Body> {
        // hyper leaves the body out of a reply to HEAD, and keeps its length.
        let body = match (request.method(), request.uri().path()) {
            (&Method::GET | &Method::HEAD, "/agentic.json") => full(self.profile.clone()),
            (&Method::GET | &Method::HEAD, "/openapi.json") => full(crate::OPENAPI),
            (&Method::GET | &Method::HEAD, "/tickets") => {
                TicketList::new(Arc::clone(&self.service)).boxed_unsync()
            }
            _ if self.options.answer_anything => full("{}"),
            _ => return problem(404, "The service has no operation at this path."),
        };
        respond(200, JSON, body)
    }

    async fn serve(
        &self,
        mut handler: Handler<ScopedKey, Subject>,
        visit: &Visit<'_>,
    ) -> Reply<ScopedKey, Subject> {
        loop {
            let handled =
                handler.advance(&visit.plan, visit.now(), &mut lock(&self.service), |event| visit.log(event));
            let span;
            (span, handler) = match handled {
                Handled::Wait(span, rest) => (span, rest),
                Handled::Replied(reply) => return reply,
            };
            if span == 0 {
                tokio::task::yield_now().await;
                continue;
            }
            tokio::select! {
                biased;
                () = self.crashed.notified() => {
                    if handler.is_writing() {
                        visit.log(Event::WriteDied);
                    }
                    return Reply::Died;
                }
                () = visit.wait(span) => {}
            }
        }
    }

    /// Takes the items of a batch as submits of their own, which share the waits of `visit`. It takes
    /// none after one that is refused.
    #[doc(hidden)]
    pub async fn submit_batch(&self, items: Vec<BatchItem>, visit: &Visit<'_>) -> BatchResult {
        let mut written = vec![None; items.len()];
        let mut replies: Vec<Option<Reply<ScopedKey, Subject>>> = items.iter().map(|_| None).collect();
        let handler = |BatchItem { caller, key, content }| {
            let caller = HeaderMap::from_iter(caller.map(|caller| (AUTHORIZATION, caller)));
            Handler::new(Call::Submit(key.map(|key| ScopedKey::new(&caller, &key)), content.into()))
        };
        let mut waiting: Vec<_> = items.into_iter().map(handler).enumerate().collect();
        let (mut last_event, mut is_first_round) = (None, true);
        while !waiting.is_empty() {
            let mut longest = 0;
            for (index, handler) in std::mem::take(&mut waiting) {
                // What happens to all items alike, such as a hold, is told once.
                let log = |event| {
                    if let Event::Wrote(ticket) = event {
                        written[index] = Some(ticket);
                    }
                    if last_event.replace(event) != Some(event) {
                        visit.log(event);
                    }
                };
                match handler.advance(&visit.plan, visit.now(), &mut lock(&self.service), log) {
                    Handled::Wait(span, rest) => {
                        longest = longest.max(span);
                        waiting.push((index, rest));
                    }
                    Handled::Replied(reply) => {
                        if replies[index].insert(reply).status() >= 400 && is_first_round {
                            break;
                        }
                    }
                }
            }
            is_first_round = false;
            match longest {
                0 => tokio::task::yield_now().await,
                span => visit.wait(span).await,
            }
        }
        lock(&self.store_share).resize(lock(&self.service).bytes_held());
        let mut tickets = Vec::new();
        for reply in replies.into_iter().flatten() {
            match &reply {
                Reply::Created(ticket) | Reply::Replayed(ticket) => tickets.push(ticket_json(ticket)),
                _ => {
                    if reply == Reply::Died {
                        visit.close_without_reply();
                    }
                    return BatchResult {
                        written,
                        tickets: Err(self.response(&reply, visit.key.as_deref())),
                    };
                }
            }
        }
        BatchResult { written, tickets: Ok(tickets) }
    }

    fn created(&self, ticket: &Ticket<ScopedKey, Subject>) -> String {
        match &self.options.success_body {
            Some(template) => template.replace("{id}", &ticket.id.to_string()),
            None => ticket_json(ticket),
        }
    }

    fn response(&self, reply: &Reply<ScopedKey, Subject>, key: Option<&str>) -> Response<Body> {
        let status = reply.status();
        let body = match reply {
            Reply::Created(ticket) | Reply::Replayed(ticket) => self.created(ticket),
            Reply::Found(ticket) => ticket_json(ticket),
            Reply::Searched(found) => format!("[{}]", found.as_ref().map(ticket_json).unwrap_or_default()),
            Reply::Accepted => status_json(key, Progress::Pending),
            Reply::Status(key, progress) => status_json(Some(&key.text), *progress),
            Reply::Rejected => return problem(status, "The request is refused for good."),
            Reply::Overloaded => return problem(status, "The queue is full."),
            Reply::StillRunning => return problem(status, "A request with this key is still running."),
            Reply::OtherInput => return problem(status, "This key was used with other input."),
            Reply::NotFound => return problem(status, "There is no such ticket."),
            Reply::Failed => return problem(status, "The handler failed."),
            Reply::FailureReplayed => return replayed(problem(status, "The handler failed.")),
            Reply::Died => return problem(status, "The server crashed."),
        };
        let response = respond_within_room(status, JSON, body);
        // A refusal for lack of room is no replay.
        let is_replay = matches!(reply, Reply::Replayed(_)) && response.status() == status;
        if is_replay { replayed(response) } else { response }
    }
}

fn replayed(mut response: Response<Body>) -> Response<Body> {
    response.headers_mut().insert("idempotent-replayed", HeaderValue::from_static("true"));
    response
}

fn status_json(key: Option<&str>, progress: Progress<TicketId>) -> String {
    let resource = if let Progress::Succeeded(ticket) = progress { Some(ticket.to_string()) } else { None };
    json!({"request_id": key, "status": progress.name(), "resource_id": resource}).to_string()
}

fn typed_call(kind: CallKind, request: &Request<Bytes>, visit: &Visit<'_>) -> Call<ScopedKey, Subject> {
    let scoped = |text: &str| ScopedKey::new(request.headers(), text);
    let last_segment = request.uri().path().rsplit('/').next().unwrap_or_default();
    let id = percent_decode_str(last_segment).decode_utf8_lossy();
    match kind {
        CallKind::Submit => {
            let content = visit.content.clone().unwrap_or_else(|| request::content(request));
            Call::Submit(visit.key.as_deref().map(scoped), content.into())
        }
        CallKind::Status => Call::Status(scoped(&id)),
        CallKind::Read => match searched_subject(request) {
            Some(subject) => Call::Search(Subject::code_of(&subject)),
            None => Call::Read(TicketId::parse(&id)),
        },
    }
}

/// The text in `GET /tickets/search?subject=…`.
fn searched_subject(request: &Request<Bytes>) -> Option<String> {
    if request.uri().path() != "/tickets/search" {
        return None;
    }
    let value = request.uri().query()?.split('&').find_map(|pair| pair.strip_prefix("subject="))?;
    Some(percent_decode_str(&value.replace('+', " ")).decode_utf8_lossy().into_owned())
}

impl Backend for TicketApi {
    fn max_body_bytes(&self) -> usize {
        1 << 20
    }

    async fn handle(&self, request: Request<Bytes>, visit: &Visit<'_>) -> Response<Body> {
        let kind = match visit.call {
            Some(call) => Some(call.kind),
            // HEAD is no call and meets no fault, but it has to agree with GET.
            None if request.method() == Method::HEAD => {
                Submits::Any.classify(&Method::GET, request.uri().path())
            }
            None => None,
        };
        let Some(kind) = kind else { return self.uncounted(&request) };
        let call = typed_call(kind, &request, visit);
        let reply = self.serve(Handler::new(call), visit).await;
        lock(&self.store_share).resize(lock(&self.service).bytes_held());
        if reply == Reply::Died {
            visit.close_without_reply();
            if visit.plan.internal == Some(FaultKind::CrashServer) {
                self.crashed.notify_waiters();
            }
        }
        self.response(&reply, visit.key.as_deref())
    }
}
