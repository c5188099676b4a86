//! The Model Context Protocol: its versions, its headers, and which of its messages are calls to tools.
//!
//! It has two revisions that matter. Up to 2025-11-25 a connection starts with `initialize`, and may
//! have a session. From 2026-07-28 every request names its version, and there is `server/discover`.

use bytes::Bytes;
use http::header::ACCEPT;
use http::{Method, Request};
use serde_json::{Value, json};

/// Where the built-in server is reached.
pub const MCP_PATH: &str = "/mcp";
pub const CALL: &str = "tools/call";
pub const DISCOVER_VERSION: &str = "2026-07-28";
/// The newest first.
pub const INITIALIZE_VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// How the members of a call to a tool begin that are its arguments.
pub const ARGUMENTS: &str = "/params/arguments/";
pub const VERSION_HEADER: &str = "mcp-protocol-version";
pub const SESSION_HEADER: &str = "mcp-session-id";
pub const VERSION_MEMBER: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES_MEMBER: &str = "io.modelcontextprotocol/clientCapabilities";
/// The longest line or event that is read.
pub const MAX_MESSAGE_BYTES: usize = 16 << 20;
/// The most pages of a list that are read.
pub const MAX_PAGES: usize = 1_000;
pub const HEADER_MISMATCH: i64 = -32020;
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

/// The tool that a message calls.
pub fn called_tool(message: &Value) -> Option<&str> {
    if message.get("jsonrpc").is_some() && message["method"] == CALL {
        message["params"]["name"].as_str()
    } else {
        None
    }
}

/// Whether a call answers the server's request for more input, and so is no retry.
pub fn is_continuation(message: &Value) -> bool {
    ["inputResponses", "requestState"].iter().any(|name| message["params"].get(name).is_some())
}

/// Whether a member of a message may differ between two attempts at one write.
pub(super) fn is_envelope(member: &str, calls_a_tool: bool) -> bool {
    let of_a_call = ["/params/_meta", "/params/inputResponses", "/params/requestState"];
    member == "/params/_meta/progressToken"
        || (calls_a_tool && of_a_call.iter().any(|start| member.starts_with(start)))
}

pub fn is_in_meta(member: &str) -> bool {
    member.contains("/_meta/") || member.contains("/meta/")
}

/// The name and version that retrylab gives, as a server and as a client.
pub fn implementation() -> Value {
    json!({"name": "retrylab", "version": env!("CARGO_PKG_VERSION")})
}

/// The version that a request of the later revision names.
pub fn named_version(message: &Value) -> Option<&str> {
    message["params"]["_meta"][VERSION_MEMBER].as_str()
}

/// The headers in which a message of the later revision repeats parts of its body. Any other has none.
pub fn routing_headers(message: &Value) -> Vec<(&'static str, &str)> {
    let (Some(version), Some(method)) = (named_version(message), message["method"].as_str()) else {
        return Vec::new();
    };
    let name = match method {
        CALL | "prompts/get" => message["params"]["name"].as_str(),
        "resources/read" => message["params"]["uri"].as_str(),
        _ => None,
    };
    let mut headers = vec![(VERSION_HEADER, version), ("mcp-method", method)];
    headers.extend(name.map(|name| ("mcp-name", name)));
    headers
}

pub fn has_mcp_headers(request: &Request<Bytes>) -> bool {
    request.headers().contains_key(VERSION_HEADER) || request.headers().contains_key(SESSION_HEADER)
}

pub(super) fn is_housekeeping_method(method: &str) -> bool {
    HOUSEKEEPING.iter().any(|known| method == *known || (known.ends_with('/') && method.starts_with(known)))
}

/// Whether a request is MCP's and is no call to a tool. Such a request is neither numbered nor given a
/// fault. Otherwise every fault would land on the handshake, and no write would be tested.
pub fn is_housekeeping(request: &Request<Bytes>) -> bool {
    if request.method() != Method::POST {
        let wants_events = request.headers().get(ACCEPT).is_some_and(|accept| accept == "text/event-stream");
        return has_mcp_headers(request)
            || (wants_events && request.uri().path().trim_end_matches('/').ends_with(MCP_PATH));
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
