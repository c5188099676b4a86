//! The built-in server's answers to all but the calls to tools: the handshakes, the list, and sessions.

use bytes::Bytes;
use hyper::header::{ALLOW, HeaderValue, ORIGIN};
use hyper::{Method, Request, Response};
use retrylab_mock_service::http::{Body, full, respond};
use serde_json::{Value, json};

use super::validity::{self, Invalid};
use crate::check::protocol::json_rpc::{self, INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR};
use crate::check::protocol::mcp::{
    self, DISCOVER_VERSION, INITIALIZE_VERSIONS, SESSION_HEADER, UNSUPPORTED_VERSION,
};
use crate::check::tools::ToolSet;
use crate::check::wire::http::Endpoint;
use crate::core::model::random::unpredictable;

pub(super) fn json_reply(status: u16, message: &Value) -> Response<Body> {
    respond(status, "application/json", full(message.to_string()))
}

/// A result, with the member that the later revision asks of every one.
pub(super) fn result_reply(request: &Value, mut result: Value) -> Response<Body> {
    if mcp::named_version(request).is_some() {
        result["resultType"] = json!("complete");
    }
    json_reply(200, &json_rpc::result(&request["id"], result))
}

/// The reply to a request that cannot be served, whatever its method. `message` is its body, or null.
pub(super) fn refusal(request: &Request<Bytes>, message: &Value, tools: &ToolSet) -> Option<Response<Body>> {
    let id = if validity::is_valid_id(&message["id"]) { &message["id"] } else { &Value::Null };
    let refuse = |status, code, why: &str| Some(json_reply(status, &json_rpc::error(id, code, why)));
    let is_local = |origin: &HeaderValue| {
        Endpoint::parse("", origin.to_str().unwrap_or_default()).is_ok_and(|origin| origin.is_loopback())
    };
    if request.headers().get(ORIGIN).is_some_and(|origin| !is_local(origin)) {
        return refuse(403, INVALID_REQUEST, "A page from another origin may not call this server.");
    }
    if request.method() == Method::DELETE {
        return Some(respond(200, "application/json", full("")));
    }
    if request.method() != Method::POST {
        let mut response =
            refuse(405, INVALID_REQUEST, "This server takes POST, and opens no stream of its own.")?;
        response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST, DELETE"));
        return Some(response);
    }
    match message {
        Value::Null => refuse(400, PARSE_ERROR, "This is not JSON. Send one JSON-RPC message."),
        Value::Array(_) => {
            refuse(400, INVALID_REQUEST, "This server takes no batch. Send one JSON-RPC message.")
        }
        _ if !json_rpc::is_message(message) => {
            refuse(400, INVALID_REQUEST, "This is not a JSON-RPC 2.0 message.")
        }
        _ => {
            if let Err(Invalid { status, code, why }) = validity::check(request, message, tools) {
                return refuse(status, code, &why);
            }
            let asked = mcp::named_version(message).filter(|version| *version != DISCOVER_VERSION)?;
            let mut error =
                json_rpc::error(&message["id"], UNSUPPORTED_VERSION, "Unsupported protocol version");
            error["error"]["data"] = json!({"supported": all_versions(), "requested": asked});
            Some(json_reply(400, &error))
        }
    }
}

fn all_versions() -> Vec<&'static str> {
    [DISCOVER_VERSION].into_iter().chain(INITIALIZE_VERSIONS).collect()
}

pub(super) fn answer(message: &Value, tools: &ToolSet) -> Response<Body> {
    let (Some(method), Some(id)) = (message["method"].as_str(), message.get("id")) else {
        return respond(202, "application/json", full(""));
    };
    let is_later_revision = mcp::named_version(message).is_some();
    let mut result = match method {
        // The later revision has none of these three.
        "initialize" if !is_later_revision => return initialize(message),
        "ping" | "logging/setLevel" if !is_later_revision => return result_reply(message, json!({})),
        "server/discover" => json!({
            "resultType": "complete",
            "supportedVersions": all_versions(),
            "capabilities": {"tools": {}},
            "_meta": {"io.modelcontextprotocol/serverInfo": mcp::implementation()},
        }),
        "tools/list" => json!({"tools": tools.listed()}),
        "resources/list" => json!({"resources": []}),
        "resources/templates/list" => json!({"resourceTemplates": []}),
        "prompts/list" => json!({"prompts": []}),
        // In the earlier revision, 404 would mean that the session has ended.
        _ => {
            return json_reply(
                if is_later_revision { 404 } else { 200 },
                &json_rpc::error(id, METHOD_NOT_FOUND, "Method not found"),
            );
        }
    };
    if is_later_revision || method == "server/discover" {
        (result["ttlMs"], result["cacheScope"]) = (json!(0), json!("private"));
    }
    result_reply(message, result)
}

fn initialize(message: &Value) -> Response<Body> {
    let asked = message["params"]["protocolVersion"].as_str().unwrap_or_default();
    let version = if INITIALIZE_VERSIONS.contains(&asked) { asked } else { INITIALIZE_VERSIONS[0] };
    let result = json!({"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": mcp::implementation()});
    let mut response = result_reply(message, result);
    // A session holds nothing here. It is there so that a fault can end it.
    response.headers_mut().insert(SESSION_HEADER, unpredictable().into());
    response
}
