//! Builds JSON-RPC messages, and tells which HTTP requests are MCP's.

use bytes::Bytes;
use http::header::ACCEPT;
use http::{Method, Request};
use serde_json::{Value, json};

pub const CALL: &str = "tools/call";
pub const DISCOVER_VERSION: &str = "2026-07-28";
/// The newest first.
pub const INITIALIZE_VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
pub const VERSION_HEADER: &str = "mcp-protocol-version";
pub const SESSION_HEADER: &str = "mcp-session-id";
pub const VERSION_MEMBER: &str = "io.modelcontextprotocol/protocolVersion";
/// The longest line or event that is read.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;
pub const UNSUPPORTED_VERSION: i64 = -32022;

/// The methods around the calls to tools. One that ends in `/` stands for all that begin so.
const HOUSEKEEPING: [&str; 13] = [
    "initialize",
    "ping",
    "server/discover",
    "tools/list",
    "notifications/",
    "resources/list",
    "resources/templates/list",
    "resources/read",
    "prompts/list",
    "prompts/get",
    "completion/complete",
    "logging/setLevel",
    "subscriptions/listen",
];

pub fn result(id: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

pub fn error(id: &Value, code: i64, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

/// The name and version that retrylab gives, as a server and as a client.
pub fn implementation() -> Value {
    json!({"name": "retrylab", "version": env!("CARGO_PKG_VERSION")})
}

pub fn is_json_rpc(message: &Value) -> bool {
    message["jsonrpc"] == "2.0"
        && ["method", "result", "error"].iter().any(|name| message.get(name).is_some())
}

/// The version that a request of the later revision names.
pub fn named_version(message: &Value) -> Option<&str> {
    message["params"]["_meta"][VERSION_MEMBER].as_str()
}

/// The headers that go with a message over HTTP. `agreed` is the version that `initialize` gave.
pub fn headers<'a>(message: &'a Value, agreed: Option<&'a str>) -> Vec<(&'static str, &'a str)> {
    let mut headers =
        vec![("content-type", "application/json"), ("accept", "application/json, text/event-stream")];
    headers.extend(named_version(message).or(agreed).map(|version| (VERSION_HEADER, version)));
    if named_version(message).is_some() {
        headers.extend(message["method"].as_str().map(|method| ("mcp-method", method)));
        let params = &message["params"];
        headers.extend(params["name"].as_str().or(params["uri"].as_str()).map(|name| ("mcp-name", name)));
    }
    headers
}

pub fn has_mcp_headers(request: &Request<Bytes>) -> bool {
    request.headers().contains_key(VERSION_HEADER) || request.headers().contains_key(SESSION_HEADER)
}

pub fn is_housekeeping_method(method: &str) -> bool {
    HOUSEKEEPING.iter().any(|known| method == *known || (known.ends_with('/') && method.starts_with(known)))
}

/// Whether a request is MCP's and is no call to a tool. Such a request is neither numbered nor given a
/// fault. Otherwise every fault would land on the handshake, and no write would be tested.
pub fn is_housekeeping(request: &Request<Bytes>) -> bool {
    if request.method() != Method::POST {
        let wants_events = request.headers().get(ACCEPT).is_some_and(|accept| accept == "text/event-stream");
        return has_mcp_headers(request)
            || (wants_events && request.uri().path().trim_end_matches('/').ends_with("/mcp"));
    }
    // A proxy sees every request, so most are let through without being parsed.
    if memchr::memmem::find(request.body(), b"\"jsonrpc\"").is_none() {
        return false;
    }
    let Ok(message @ Value::Object(_)) = serde_json::from_slice(request.body()) else { return false };
    match message["method"].as_str() {
        Some(CALL) => false,
        _ if has_mcp_headers(request) => true,
        Some(method) => is_housekeeping_method(method),
        None => false,
    }
}
