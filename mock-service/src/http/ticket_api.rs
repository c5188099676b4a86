//! The ticket service as an HTTP API.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::header::HeaderValue;
use hyper::{Method, Request, Response};
use percent_encoding::percent_decode_str;
use serde_json::json;

use super::body::{NO_ROOM, within_room};
use super::ticket_json::{ScopedKey, SharedService, Subject, TicketList, ticket_json};
use super::{Backend, Body, Visit, full, lock, problem, request, respond};
use crate::delivery::{Handled, Handler};
use crate::{Call, CallKind, Limits, Progress, Reply, Service, Ticket, TicketId};

const JSON: &str = "application/json";

/// How a [`TicketApi`] presents itself.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ApiOptions {
    /// Answer an unknown request with 200 and `{}`, as SDKs that look things up first need.
    pub answer_anything: bool,
    /// The body of a 201 in place of the ticket. `{id}` in it becomes the ticket's ID.
    pub success_body: Option<String>,
}

/// A [`Service`] of its own, as a [`Backend`].
#[derive(Debug)]
pub struct TicketApi {
    service: SharedService,
    profile: Bytes,
    options: ApiOptions,
}

impl TicketApi {
    /// A service with no tickets, whose profile names `origin`.
    pub fn new(origin: &str, options: ApiOptions) -> Arc<Self> {
        let profile = crate::PROFILE.replace("https://support.example", origin).into();
        Arc::new(Self { service: Arc::new(Mutex::new(Service::new(Limits::default()))), profile, options })
    }

    /// How many tickets were really stored.
    pub fn tickets_written(&self) -> u64 {
        lock(&self.service).tickets_written()
    }

    /// Answers a request that is none of the three calls.
    #[doc(hidden)]
    pub fn uncounted(&self, request: &Request<Bytes>) -> Response<Body> {
        let body = match (request.method(), request.uri().path()) {
            (&Method::GET, "/agentic.json") => full(self.profile.clone()),
            (&Method::GET, "/openapi.json") => full(crate::OPENAPI),
            (&Method::GET, "/tickets") => TicketList::new(Arc::clone(&self.service)).boxed_unsync(),
            _ if self.options.answer_anything => full("{}"),
            _ => return problem(404, "The service has no operation at this path."),
        };
        respond(200, JSON, body)
    }

    fn created(&self, ticket: &Ticket<ScopedKey, Subject>) -> String {
        match &self.options.success_body {
            Some(template) => template.replace("{id}", &ticket.id.to_string()),
            None => ticket_json(ticket),
        }
    }

    fn response(&self, reply: &Reply<ScopedKey, Subject>, key: Option<String>) -> Response<Body> {
        let status = reply.status();
        let body = match reply {
            Reply::Created(ticket) | Reply::Replayed(ticket) => self.created(ticket),
            Reply::Found(ticket) => ticket_json(ticket),
            Reply::Accepted => status_json(key.as_deref(), Progress::Pending),
            Reply::Status(key, progress) => status_json(Some(&key.text), *progress),
            Reply::Rejected => return problem(status, "The request is refused for good."),
            Reply::StillRunning => return problem(status, "A request with this key is still running."),
            Reply::OtherInput => return problem(status, "This key was used with other input."),
            Reply::NotFound => return problem(status, "There is no such ticket."),
        };
        let Some(body) = within_room(body) else { return problem(503, NO_ROOM) };
        let mut response = respond(status, JSON, full(body));
        if matches!(reply, Reply::Replayed(_)) {
            response.headers_mut().insert("idempotent-replayed", HeaderValue::from_static("true"));
        }
        response
    }
}

fn status_json(key: Option<&str>, progress: Progress<TicketId>) -> String {
    let resource = if let Progress::Succeeded(ticket) = progress { Some(ticket.to_string()) } else { None };
    json!({"request_id": key, "status": progress.name(), "resource_id": resource}).to_string()
}

fn typed_call(kind: CallKind, request: &Request<Bytes>, key: Option<&str>) -> Call<ScopedKey, Subject> {
    let scoped = |text: &str| ScopedKey::new(request.headers(), text);
    let last_segment = request.uri().path().rsplit('/').next().unwrap_or_default();
    let id = percent_decode_str(last_segment).decode_utf8_lossy();
    match kind {
        CallKind::Submit => Call::Submit(key.map(scoped), request::content(request).into()),
        CallKind::Status => Call::Status(scoped(&id)),
        CallKind::Read => Call::Read(TicketId::parse(&id)),
    }
}

impl Backend for TicketApi {
    fn max_body_bytes(&self) -> usize {
        1 << 20
    }

    async fn handle(&self, request: Request<Bytes>, visit: &Visit<'_>) -> Response<Body> {
        let Some(id) = visit.call else { return self.uncounted(&request) };
        let key = visit.key.clone();
        let call = typed_call(id.kind, &request, key.as_deref());
        let mut handler = Handler::new(call);
        loop {
            let handled =
                handler.advance(&visit.plan, visit.now(), &mut lock(&self.service), |event| visit.log(event));
            match handled {
                Handled::Wait(span, rest) => {
                    visit.wait(span).await;
                    handler = rest;
                }
                Handled::Replied(reply) => return self.response(&reply, key),
            }
        }
    }
}
