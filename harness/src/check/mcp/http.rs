//! One message over streamable HTTP, and the messages that come back: one JSON body, or a stream of events.

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue};
use hyper::{HeaderMap, Method, Request, Response};
use serde_json::{Value, json};

use super::events::EventStream;
use super::mirrored::{self, MirroredArgument, MirroredArguments};
use crate::check::protocol::json_rpc::{self, METHOD_NOT_FOUND};
use crate::check::protocol::mcp::{self, MAX_MESSAGE_BYTES, MAX_PAGES, SESSION_HEADER, VERSION_HEADER};
use crate::check::tools::bounded::{BoundedParser, Keep};
use crate::check::wire::http::{Connection, Endpoint};
use crate::core::model::trace::NoAnswer;

/// What `initialize` and the list of tools have settled, and every later request has to repeat.
#[derive(Clone, Default)]
pub(super) struct Agreed {
    pub version: Option<String>,
    pub session: Option<HeaderValue>,
    /// `None` until the tools have been listed.
    pub mirrored: Option<MirroredArguments>,
}

impl Agreed {
    pub fn from_reply(reply: &Response<Value>) -> Self {
        let version = reply.body()["result"]["protocolVersion"].as_str().map(str::to_owned);
        Self { version, session: reply.headers().get(SESSION_HEADER).cloned(), mirrored: None }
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
        let headers = request.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        if let Some(session) = &self.session {
            headers.insert(SESSION_HEADER, session.clone());
        }
        let mut add = |name: HeaderName, text: &str| {
            if let Ok(value) = mirrored::encode(text).parse() {
                headers.insert(name, value);
            }
        };
        if let Some(version) = &self.version {
            add(HeaderName::from_static(VERSION_HEADER), version);
        }
        for (name, text) in mcp::routing_headers(message) {
            add(HeaderName::from_static(name), text);
        }
        let tool = mcp::called_tool(message).filter(|_| mcp::named_version(message).is_some());
        for argument in tool.and_then(|tool| self.mirrored.as_ref()?.get(tool)).into_iter().flatten() {
            if let Some(text) = argument.text_in(message) {
                add(argument.header.clone(), &text);
            }
        }
        request
    }

    /// Whether `message` may need headers that only the list of tools can tell.
    pub fn needs_the_list_for(&self, message: &Value) -> bool {
        self.mirrored.is_none()
            && mcp::called_tool(message).is_some()
            && mcp::named_version(message).is_some()
    }
}

/// Asks for the list on behalf of a stdio client that makes `call`, since that client knows of no headers.
pub(super) async fn mirrored_arguments(server: &Endpoint, call: &Value) -> MirroredArguments {
    let mut params = json!({"_meta": call["params"]["_meta"]});
    let mut mirrored = MirroredArguments::new();
    for _ in 0..MAX_PAGES {
        let message =
            json!({"jsonrpc": "2.0", "id": "retrylab-list", "method": "tools/list", "params": params});
        let request =
            Agreed::default().request(server, &HeaderMap::new(), &message, message.to_string().into());
        let Ok(connection) = Connection::open(server).await else { break };
        let Ok(reply) = exchange(connection, request, drop).await else { break };
        let page = &reply.body()["result"];
        for tool in page["tools"].as_array().into_iter().flatten() {
            let name = tool["name"].as_str().unwrap_or_default();
            mirrored.insert(name.to_owned(), MirroredArgument::all_in(&tool["inputSchema"]));
        }
        if !page["nextCursor"].is_string() || page["nextCursor"] == params["cursor"] {
            break;
        }
        params["cursor"] = page["nextCursor"].clone();
    }
    mirrored
}

/// Returns the reply to the request, whose body is null if it is no JSON. `on_other` gets each message
/// that the server sends before that. Nothing is ever sent again, and a broken stream is not resumed.
pub(super) async fn exchange(
    connection: Connection,
    request: Request<Bytes>,
    on_other: impl FnMut(Value),
) -> Result<Response<Value>, NoAnswer> {
    exchange_keeping(Keep::All, connection, request, on_other).await
}

/// What retrylab, as a client, replies to a request from the server. It offers nothing but `ping`.
pub(super) fn clients_reply(method: &str, id: &Value) -> Value {
    if method == "ping" {
        json_rpc::result(id, json!({}))
    } else {
        json_rpc::error(id, METHOD_NOT_FOUND, "Method not found")
    }
}

/// A message, or null if it is no JSON.
pub(super) fn parse(keep: Keep, text: &[u8]) -> Result<Value, NoAnswer> {
    let parser = BoundedParser::new(keep);
    match parser.parse(text) {
        Err(_) if parser.is_full() => Err(NoAnswer::Oversized),
        parsed => Ok(parsed.unwrap_or_default()),
    }
}

/// Like [`exchange`], for a caller that may not need all of a list of tools.
pub(super) async fn exchange_keeping(
    keep: Keep,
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
            for event in events.push(&data) {
                let message = parse(keep, &event)?;
                if message.is_null() {
                    continue;
                }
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
    Ok(Response::from_parts(head, parse(keep, &whole)?))
}
