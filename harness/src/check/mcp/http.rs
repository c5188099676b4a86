//! One message over streamable HTTP, and the messages that come back: one JSON body, or a stream of events.

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{HeaderMap, Method, Request, Response};
use serde_json::Value;

use super::events::EventStream;
use crate::check::protocol::mcp::{self, MAX_MESSAGE_BYTES, SESSION_HEADER};
use crate::check::wire::http::{Connection, Endpoint};
use crate::core::model::trace::NoAnswer;

/// What `initialize` has settled, and every later request has to repeat.
#[derive(Clone, Default)]
pub(super) struct Agreed {
    pub version: Option<String>,
    pub session: Option<HeaderValue>,
}

impl Agreed {
    pub fn from_reply(reply: &Response<Value>) -> Self {
        let version = reply.body()["result"]["protocolVersion"].as_str().map(str::to_owned);
        Self { version, session: reply.headers().get(SESSION_HEADER).cloned() }
    }

    /// `body` is the text of `message`.
    pub fn request(
        &self,
        endpoint: &Endpoint,
        headers: &HeaderMap,
        message: &Value,
        body: Bytes,
    ) -> Request<Bytes> {
        let mut request = Request::new(body);
        *request.method_mut() = Method::POST;
        *request.uri_mut() = endpoint.target().parse().unwrap_or_default();
        request.headers_mut().clone_from(headers);
        for (name, value) in mcp::headers(message, self.version.as_deref()) {
            if let Ok(value) = HeaderValue::from_str(value) {
                request.headers_mut().insert(name, value);
            }
        }
        if let Some(session) = &self.session {
            request.headers_mut().insert(SESSION_HEADER, session.clone());
        }
        request
    }
}

/// Returns the reply to the request, whose body is null if it is no JSON. `on_other` gets each message
/// that the server sends before that. Nothing is ever sent again, and a broken stream is not resumed.
pub(super) async fn exchange(
    mut connection: Connection,
    request: Request<Bytes>,
    mut on_other: impl FnMut(Value),
) -> Result<Response<Value>, NoAnswer> {
    let (head, mut body) = connection.begin(request).await.map_err(|_| NoAnswer::Closed)?.into_parts();
    let is_stream =
        head.headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
    let (mut events, mut whole) = (EventStream::default(), Vec::new());
    while let Some(frame) = body.frame().await {
        let data = frame.map_err(|_| NoAnswer::Truncated)?.into_data().unwrap_or_default();
        if is_stream {
            for message in
                events.push(&data).iter().filter_map(|event| serde_json::from_slice::<Value>(event).ok())
            {
                if message.get("method").is_none() {
                    return Ok(Response::from_parts(head, message));
                }
                on_other(message);
            }
        } else {
            whole.extend(data);
        }
        if whole.len() + events.held_bytes() > MAX_MESSAGE_BYTES {
            return Err(NoAnswer::Oversized);
        }
    }
    if is_stream && head.status != 202 {
        return Err(NoAnswer::Truncated);
    }
    Ok(Response::from_parts(head, serde_json::from_slice(&whole).unwrap_or_default()))
}
