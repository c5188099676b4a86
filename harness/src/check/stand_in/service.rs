//! The built-in service as it stands in for any API: each write becomes a ticket, whatever its path.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::header::AUTHORIZATION;
use hyper::{Method, Request, Response};
use percent_encoding::percent_decode_str;
use retrylab_mock_service::design::{Design, KeyStorage};
use retrylab_mock_service::http::inspect::{Inspector, Refusal};
use retrylab_mock_service::http::{
    ApiOptions, Backend, Body, Gateway, TicketApi, Visit, full, lock, problem, respond, respond_with_text,
};
use retrylab_mock_service::{CallId, CallKind, Event, FaultKind};
use serde_json::json;

use super::batch::write_batch;
use super::record::Recorder;
use crate::check::job::operation::JobOperation;
use crate::check::job::{CallRole, JobCall, JobRequest, Replies};
use crate::check::protocol::content::encoding::{MAX_OPENED_BYTES, opened_body};
use crate::check::protocol::{Harmless, ResourceChange};
use crate::core::model::trace::Step;

pub struct StandIn {
    pub tickets: Arc<TicketApi>,
    gateway: Arc<Gateway>,
    recorder: Arc<Recorder>,
    replies: Replies,
    /// What PUT and DELETE have done to each resource, by its path or its primary key.
    resources: Mutex<HashMap<String, PathState>>,
}

#[derive(Clone)]
enum PathState {
    /// `ticket` is the reply to the first PUT, once that has been written.
    Put { content: Bytes, ticket: Option<String> },
    /// A DELETE with another `fingerprint` asks for something else, as `?tag=b` does after `?tag=a`.
    Deleted { fingerprint: u64 },
}

impl StandIn {
    pub fn new(origin: &str, gateway: Arc<Gateway>, recorder: Arc<Recorder>, replies: Replies) -> Self {
        let mut options = ApiOptions::default();
        options.answer_anything = true;
        if replies.ignores_keys {
            options.design = Some(Design { keys: KeyStorage::None, ..Design::TRANSACTIONAL });
        }
        let tickets = TicketApi::new(origin, options);
        Self { tickets, gateway, recorder, replies, resources: Mutex::default() }
    }

    /// Hands the ticket service a write, and returns its status and its body.
    async fn write(&self, job: &JobRequest, visit: &Visit<'_>) -> (Response<()>, String) {
        let body = json!({"subject": job.subject, "fingerprint": job.fingerprint});
        let request = scoped(Request::new(body.to_string().into()), job.key_scope());
        let (head, body) = self.tickets.handle(request, visit).await.into_parts();
        let bytes = body.collect().await.map(|whole| whole.to_bytes()).unwrap_or_default();
        (Response::from_parts(head, ()), String::from_utf8_lossy(&bytes).into_owned())
    }

    async fn post(&self, call: CallId, job: &JobRequest, visit: &Visit<'_>) -> Response<Body> {
        if let Some(form) = &job.batch_form {
            let (response, written) = write_batch(
                &self.tickets,
                &self.replies,
                |item| Some(item.key_scope().into()),
                (job, form),
                visit,
            )
            .await;
            if let Some(call) = self.recorder.lock().call(call) {
                for (item, ticket) in
                    call.items.iter_mut().filter(|item| item.request.is_write()).zip(written)
                {
                    item.tickets.extend(ticket);
                }
            }
            return response;
        }
        let (head, body) = self.write(job, visit).await;
        if head.status() != 201 {
            return head.map(|()| full(body));
        }
        // Clients of an RPC service expect no other success.
        let mut response = respond_with_text(
            if job.operation.name.is_some() { 200 } else { self.replies.created_status() },
            self.replies.to_write(job, &body),
        );
        if let Some(replayed) = head.headers().get("idempotent-replayed") {
            response.headers_mut().insert("idempotent-replayed", replayed.clone());
        }
        response
    }

    /// The path is the key. So only the first PUT to it, and only the first DELETE, makes a ticket.
    async fn put_or_delete(
        &self,
        call: CallId,
        job: &JobRequest,
        request: &Request<Bytes>,
        visit: &Visit<'_>,
    ) -> Response<Body> {
        let path = &job.key_text().unwrap_or_default().to_owned();
        let is_put = matches!(job.change, Some(ResourceChange::Put | ResourceChange::Create));
        let content = request.body().clone();
        let before = lock(&self.resources).get(path).cloned();
        let repeat = match (&before, job.change) {
            (Some(PathState::Deleted { fingerprint }), _) if *fingerprint != job.fingerprint => None,
            (Some(PathState::Deleted { .. }), Some(ResourceChange::Delete)) => {
                Some(problem(404, "It has been deleted already."))
            }
            (Some(PathState::Deleted { .. }), Some(ResourceChange::Clear)) => {
                Some(respond_with_text(200, self.replies.to_write(job, "{}")))
            }
            (Some(PathState::Put { .. }), Some(ResourceChange::Create)) => {
                Some(problem(412, "It exists already."))
            }
            (Some(PathState::Put { ticket, .. }), Some(ResourceChange::Put)) => {
                lock(&self.resources).insert(
                    path.clone(),
                    PathState::Put { content: content.clone(), ticket: ticket.clone() },
                );
                Some(respond_with_text(200, self.replies.to_write(job, ticket.as_deref().unwrap_or("{}"))))
            }
            _ => None,
        };
        if let Some(response) = repeat {
            self.note_repeat(call, response.status().is_success());
            visit.pause(visit.plan().answer_time, Event::ReplyHeld).await;
            return response;
        }

        // The path is taken from here on, so a retry during a slow write is a repeat too.
        let state = if is_put {
            PathState::Put { content, ticket: None }
        } else {
            PathState::Deleted { fingerprint: job.fingerprint }
        };
        lock(&self.resources).insert(path.clone(), state);
        let (head, body) = self.write(job, visit).await;
        let is_stored = self.recorder.lock().call(call).is_some_and(|call| !call.tickets.is_empty());
        match (lock(&self.resources).entry(path.clone()), before) {
            (Entry::Occupied(mut entry), _) if is_stored => {
                if let PathState::Put { ticket, .. } = entry.get_mut() {
                    *ticket = Some(body.clone());
                }
            }
            (Entry::Occupied(mut entry), Some(before)) => drop(entry.insert(before)),
            (Entry::Occupied(entry), None) => drop(entry.remove()),
            (Entry::Vacant(_), _) => {}
        }
        match head.status().as_u16() {
            201 => respond_with_text(
                if is_put && job.operation.name.is_none() { self.replies.created_status() } else { 200 },
                self.replies.to_write(job, &body),
            ),
            _ => head.map(|()| full(body)),
        }
    }

    fn note_repeat(&self, call: CallId, overwrote: bool) {
        let mut record = self.recorder.lock();
        record.trace.push((self.gateway.clock().now(), Step::PathKnown { call, overwrote }));
        if let Some(call) = record.call(call) {
            call.overwrote |= overwrote;
        }
    }

    async fn status(&self, job: &JobRequest, request: Request<Bytes>, visit: &Visit<'_>) -> Response<Body> {
        let key = percent_decode_str(request.uri().path().rsplit('/').next().unwrap_or_default())
            .decode_utf8_lossy();
        let has_the_key = |call: &&JobCall| {
            call.request.is_write()
                && call.request.key_text() == Some(&key)
                && call.request.operation.host == job.operation.host
        };
        let scope =
            self.recorder.lock().calls.iter().rfind(has_the_key).map_or(0, |call| call.request.key_scope());
        self.tickets.handle(scoped(request, scope), visit).await
    }

    async fn harmless(
        &self,
        call: CallId,
        job: &JobRequest,
        request: Request<Bytes>,
        visit: &Visit<'_>,
    ) -> Response<Body> {
        // The ticket service acts out this call's fault, even where the answer is not its own.
        let as_ticket_read = self.tickets.handle(request.clone(), visit).await;
        if visit.plan().internal == Some(FaultKind::StaleRead) {
            return as_ticket_read;
        }
        if let Some(text) = self.replies.to_harmless(job, call.number) {
            let is_query = matches!(job.role, CallRole::Harmless(Harmless::Query(_)));
            let is_made_up = is_query && self.replies.given(job).is_none();
            self.note_empty_answer(call, is_made_up || self.replies.lists_nothing(job));
            return respond_with_text(if text.is_empty() { 202 } else { 200 }, text);
        }
        let path = &job.operation.path;
        if matches!(*request.method(), Method::GET | Method::HEAD) {
            match lock(&self.resources).get(&job.operation.address()) {
                Some(PathState::Put { content, .. }) => {
                    return respond(200, "application/json", full(content.clone()));
                }
                Some(PathState::Deleted { .. }) => return problem(404, "It has been deleted."),
                None if self.is_yet_to_be_put(&job.operation) => {
                    return problem(404, "It does not exist.");
                }
                None if job.reads_a_ticket() => return as_ticket_read,
                None => {}
            }
        }
        self.note_empty_answer(
            call,
            path != "/tickets" && job.role != CallRole::Harmless(Harmless::Telemetry),
        );
        self.tickets.uncounted(&request)
    }

    /// Whether the job makes this path with a PUT. If its first call there was a read, it has been told
    /// that the path exists, and that stays so.
    fn is_yet_to_be_put(&self, read: &JobOperation) -> bool {
        let record = self.recorder.lock();
        let mut calls = record.calls.iter().filter(|call| call.request.operation.host == read.host);
        let first = calls.find(|call| call.request.operation.path == read.path);
        first.is_some_and(|call| call.request.is_write() && call.request.operation.method == "PUT")
            || self.recorder.reader.submits.iter().any(|pattern| pattern.puts(read))
    }

    /// Without `--mcp`, the handshake of MCP gets the empty result that any harmless JSON-RPC call does.
    fn uncounted(&self, request: &Request<Bytes>) -> Response<Body> {
        match self.replies.to_harmless(&self.recorder.reader.read(request), 0) {
            Some(text) => respond_with_text(if text.is_empty() { 202 } else { 200 }, text),
            None => match self.recorder.reader.service_of(request) {
                // The profile has to name the origin that its client asked.
                Some(service) if request.uri().path() == "/agentic.json" => {
                    TicketApi::new(&service.to_string(), ApiOptions::default()).uncounted(request)
                }
                _ => self.tickets.uncounted(request),
            },
        }
    }

    fn note_empty_answer(&self, call: CallId, is_empty: bool) {
        if let Some(call) = self.recorder.lock().call(call) {
            call.got_empty_answer = is_empty;
        }
    }
}

/// The ticket service keeps each caller's keys apart. Here the operation is the caller, so a refreshed
/// token changes nothing.
fn scoped(mut request: Request<Bytes>, scope: u64) -> Request<Bytes> {
    request.headers_mut().insert(AUTHORIZATION, scope.into());
    request
}

impl Backend for StandIn {
    fn max_body_bytes(&self) -> usize {
        self.tickets.max_body_bytes()
    }

    async fn handle(&self, request: Request<Bytes>, visit: &Visit<'_>) -> Response<Body> {
        let Ok(body) = opened_body(&request) else {
            self.recorder.refused(Refusal::TooLarge(MAX_OPENED_BYTES));
            return problem(413, "The body is too large once it is opened.");
        };
        let request = request.map(|_| body);
        let job = visit.call().and_then(|id| Some(Arc::clone(&self.recorder.lock().call(id)?.request)));
        let (Some(call), Some(job)) = (visit.call(), job) else { return self.uncounted(&request) };
        let response = match call.kind {
            CallKind::Submit if job.is_keyed_by_path() => {
                self.put_or_delete(call, &job, &request, visit).await
            }
            CallKind::Submit => self.post(call, &job, visit).await,
            CallKind::Status => self.status(&job, request, visit).await,
            CallKind::Read => self.harmless(call, &job, request, visit).await,
        };
        let status = response.status().as_u16();
        match (&self.replies.error, job.protocol.error_body()) {
            (Some(text), _) if status >= 400 => respond_with_text(status, text.clone()),
            (None, Some(error_body)) if status >= 400 => respond_with_text(status, error_body(status)),
            _ => response,
        }
    }
}
