//! Puts MCP in front of another backend: it answers the calls to tools from the ticket service, or
//! passes them on, and gives each fault its form in this protocol.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::header::{AUTHORIZATION, HeaderValue};
use hyper::{Method, Request, Response};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use retrylab_mock_service::http::inspect::ReportedStatus;
use retrylab_mock_service::http::{Backend, Body, TicketApi, Visit, full, lock, respond};
use retrylab_mock_service::{CallId, Event, Fate, FaultKind};
use serde_json::{Value, json};

use super::housekeeping::{self, json_reply, result_reply};
use super::validity;
use crate::check::job::{JobRequest, Reader, Replies, digest};
use crate::check::protocol::json_rpc::{self, INVALID_PARAMS, INVALID_REQUEST};
use crate::check::protocol::mcp::MCP_PATH;
use crate::check::protocol::mcp::{self, CALL, SESSION_HEADER};
use crate::check::tools::{ToolKind, ToolSet};

/// How many ended sessions and recent calls are remembered.
const REMEMBERED: usize = 1_000;
const LONGEST_UPSTREAM_CALL: Duration = Duration::from_secs(60);

pub struct McpBackend<B> {
    inner: Arc<B>,
    reader: Reader,
    /// Without it, the inner backend is the user's own MCP server.
    local: Option<LocalTools>,
    ended_sessions: Mutex<VecDeque<HeaderValue>>,
    /// Each call by its JSON-RPC ID, which is how a cancellation names it.
    recent_calls: Mutex<VecDeque<(Value, CallId)>>,
    /// The calls are those of an earlier process, which the user's server has had already.
    pub is_catching_up: AtomicBool,
}

pub struct LocalTools {
    pub tools: Arc<ToolSet>,
    pub tickets: Arc<TicketApi>,
    pub replies: Replies,
}

fn remember<T>(list: &Mutex<VecDeque<T>>, item: T) {
    let mut list = lock(list);
    list.truncate(REMEMBERED - 1);
    list.push_front(item);
}

impl<B: Backend> McpBackend<B> {
    pub fn new(inner: Arc<B>, reader: Reader, local: Option<LocalTools>) -> Arc<Self> {
        let (ended_sessions, recent_calls) = Default::default();
        Arc::new(Self { inner, reader, local, ended_sessions, recent_calls, is_catching_up: false.into() })
    }

    fn is_mcp(&self, request: &Request<Bytes>) -> bool {
        let is_our_path =
            self.reader.tools.is_some() && request.uri().path().trim_end_matches('/') == MCP_PATH;
        is_our_path || mcp::has_mcp_headers(request) || mcp::is_housekeeping(request)
    }

    fn end_session(&self, request: &Request<Bytes>) {
        if let Some(session) = request.headers().get(SESSION_HEADER) {
            remember(&self.ended_sessions, session.clone());
        }
    }

    /// A client may both say so and hang up, and that is one cancellation.
    fn note_cancelled(&self, id: &Value, visit: &Visit<'_>) {
        let mut recent = lock(&self.recent_calls);
        if let Some((_, call)) =
            recent.iter().position(|(known, _)| known == id).and_then(|index| recent.remove(index))
        {
            visit.log_for(call, Event::Cancelled);
        }
    }

    async fn answer(&self, request: Request<Bytes>, message: &Value, visit: &Visit<'_>) -> Response<Body> {
        let Some(local) = &self.local else { return self.pass_on(request, message, visit).await };
        if request.method() == Method::DELETE {
            self.end_session(&request);
        }
        if let Some(refusal) = housekeeping::refusal(&request, message, &local.tools) {
            return refusal;
        }
        if message["method"] != CALL {
            return housekeeping::answer(message, &local.tools);
        }
        let name = message["params"]["name"].as_str().unwrap_or_default();
        let Some(kind) = local.tools.kind(name) else {
            return json_reply(
                200,
                &json_rpc::error(&message["id"], INVALID_PARAMS, &format!("Unknown tool: {name}")),
            );
        };
        if let Some(tool) = local.tools.get(name).filter(|_| local.tools.is_built_in())
            && let Some(problem) = validity::argument_problem(&tool.schema, &message["params"]["arguments"])
        {
            return tool_reply(message, 400, &problem);
        }
        let (status, text) =
            local.call(kind, &self.reader.read(&request), &message["params"]["arguments"], visit).await;
        tool_reply(message, status, &text)
    }

    async fn pass_on(&self, request: Request<Bytes>, message: &Value, visit: &Visit<'_>) -> Response<Body> {
        if self.is_catching_up.load(Ordering::Relaxed) {
            return tool_reply(message, 200, "");
        }
        // A cancellation that reached the user's server could stop the write that a fault is about.
        if message["method"] == "notifications/cancelled" {
            return respond(202, "application/json", full(""));
        }
        if visit.plan().internal != Some(FaultKind::FailHandler) {
            return self.inner.handle(request, visit).await;
        }
        if !visit.plan().before_write {
            let body = self.inner.handle(request, visit).await.into_body();
            let _ = tokio::time::timeout(LONGEST_UPSTREAM_CALL, body.collect()).await;
        }
        visit.log(Event::HandlerFailed);
        tool_reply(message, 500, "The handler failed.")
    }
}

impl LocalTools {
    /// Returns the status that the ticket service gave, and the text for the client.
    async fn call(
        &self,
        kind: ToolKind,
        call: &JobRequest,
        arguments: &Value,
        visit: &Visit<'_>,
    ) -> (u16, String) {
        let id_in = |name: &str| {
            utf8_percent_encode(arguments[name].as_str().unwrap_or_default(), NON_ALPHANUMERIC).to_string()
        };
        let path = match kind {
            ToolKind::Status => format!("/requests/{}", id_in("request_id")),
            ToolKind::TicketRead => format!("/tickets/{}", id_in("id")),
            ToolKind::Write | ToolKind::OtherRead => "/tickets".to_owned(),
        };
        let mut request = Request::new(
            json!({"subject": arguments["subject"], "fingerprint": call.fingerprint}).to_string().into(),
        );
        *request.uri_mut() = path.parse().unwrap_or_default();
        // Each of the user's tools has keys of its own. The ticket tools of one host share theirs.
        let scope = if self.tools.is_built_in() { digest(&call.operation.host) } else { call.key_scope() };
        request.headers_mut().insert(AUTHORIZATION, scope.into());
        // The ticket service acts out this call's fault, even where the answer is not its own.
        let (head, body) = self.tickets.handle(request, visit).await.into_parts();
        let body = body.collect().await.map(|whole| whole.to_bytes()).unwrap_or_default();
        let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        let is_own_read = !call.is_write() && matches!(kind, ToolKind::Write | ToolKind::OtherRead);
        let given = self.replies.given(call).or(self.replies.for_writes.as_ref().filter(|_| call.is_write()));
        match (head.status.as_u16(), given) {
            (_, given) if is_own_read => {
                (200, self.replies.with_written(given.map_or("{}", String::as_str).to_owned(), call))
            }
            (status @ 400.., _) => (
                status,
                self.replies
                    .error
                    .clone()
                    .unwrap_or_else(|| reply["detail"].as_str().unwrap_or_default().to_owned()),
            ),
            (status, Some(template)) => {
                let text = template.replace("{id}", reply["id"].as_str().unwrap_or_default());
                (status, self.replies.with_written(text, call))
            }
            (status, None) => (status, reply.to_string()),
        }
    }
}

/// A tool's failure is a result too. The trace and the verdict go by `status`, which the client never sees.
fn tool_reply(message: &Value, status: u16, text: &str) -> Response<Body> {
    let mut result = json!({"content": [{"type": "text", "text": text}], "isError": status >= 400});
    if let Ok(structured @ Value::Object(_)) = serde_json::from_str(text) {
        result["structuredContent"] = structured;
    }
    let mut response = result_reply(message, result);
    response.extensions_mut().insert(ReportedStatus(status));
    response
}

impl<B: Backend> Backend for McpBackend<B> {
    fn max_body_bytes(&self) -> usize {
        self.inner.max_body_bytes()
    }

    async fn handle(&self, request: Request<Bytes>, visit: &Visit<'_>) -> Response<Body> {
        if !self.is_mcp(&request) {
            return self.inner.handle(request, visit).await;
        }
        let message: Value = serde_json::from_slice(request.body()).unwrap_or_default();
        if request
            .headers()
            .get(SESSION_HEADER)
            .is_some_and(|session| lock(&self.ended_sessions).contains(session))
        {
            return json_reply(
                404,
                &json_rpc::error(&message["id"], INVALID_REQUEST, "The session has ended. Start another."),
            );
        }
        if let Some(call) = visit.call() {
            // A client that has started again uses its IDs anew.
            lock(&self.recent_calls).retain(|(id, _)| *id != message["id"]);
            remember(&self.recent_calls, (message["id"].clone(), call));
        } else if message["method"] == "notifications/cancelled" {
            self.note_cancelled(&message["params"]["requestId"], visit);
        }
        // In the later revision, a client cancels a call by closing its connection.
        let note_hang_up = async {
            if mcp::named_version(&message).is_some() && visit.call().is_some() {
                visit.until_client_hangs_up().await;
                self.note_cancelled(&message["id"], visit);
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            response = self.answer(request, &message, visit) => response,
            never = note_hang_up => never,
        }
    }

    fn reply_under(&self, fate: Fate, request: &Request<Bytes>) -> Option<Response<Body>> {
        match fate {
            Fate::Truncated if self.is_mcp(request) => {
                Some(respond(200, "text/event-stream", full(": working\n\n")))
            }
            Fate::Error { status: 404, .. } => {
                self.end_session(request);
                None
            }
            _ => None,
        }
    }
}
