//! Finds what is wrong with a message to the built-in server. A client that it lets through would fail on a real one.

use bytes::Bytes;
use hyper::header::{ACCEPT, CONTENT_TYPE};
use hyper::{HeaderMap, Request};
use serde_json::Value;

use super::mirrored::{self, MirroredArgument};
use crate::check::protocol::json_rpc::{INVALID_PARAMS, INVALID_REQUEST};
use crate::check::protocol::mcp::{
    self, CALL, CAPABILITIES_MEMBER, DISCOVER_VERSION, HEADER_MISMATCH, INITIALIZE_VERSIONS, VERSION_HEADER,
    VERSION_MEMBER,
};
use crate::check::tools::ToolSet;

pub(super) struct Invalid {
    pub status: u16,
    pub code: i64,
    pub why: String,
}

fn invalid(status: u16, code: i64, why: impl Into<String>) -> Result<(), Invalid> {
    Err(Invalid { status, code, why: why.into() })
}

/// `message` is the body of `request`, and has the members of a JSON-RPC message.
pub(super) fn check(request: &Request<Bytes>, message: &Value, tools: &ToolSet) -> Result<(), Invalid> {
    let headers = request.headers();
    check_media_types(headers)?;
    check_shape(message)?;
    let version = text_of(headers, VERSION_HEADER);
    let is_request = message.get("method").is_some() && message.get("id").is_some();
    let names_a_version = message["params"]["_meta"].get(VERSION_MEMBER).is_some();
    if is_request && (names_a_version || version == Some(DISCOVER_VERSION)) {
        check_later_revision(headers, message, tools)?;
    } else if let Some(version) = version.filter(|_| message["method"] != "initialize")
        && version != DISCOVER_VERSION
        && !INITIALIZE_VERSIONS.contains(&version)
    {
        return invalid(400, INVALID_REQUEST, "MCP-Protocol-Version names a version that is not supported.");
    }
    check_params(message)
}

/// `None` too if the header is there twice, since two readers could then take different ones.
fn text_of<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    if headers.get_all(name).iter().count() == 1 { headers.get(name)?.to_str().ok() } else { None }
}

fn check_media_types(headers: &HeaderMap) -> Result<(), Invalid> {
    let bare = |media_type: &str| media_type.split(';').next().unwrap_or_default().trim().to_lowercase();
    if text_of(headers, CONTENT_TYPE.as_str()).map(bare).as_deref() != Some("application/json") {
        return invalid(415, INVALID_REQUEST, "Content-Type has to be application/json.");
    }
    let lists = headers.get_all(ACCEPT).iter().filter_map(|list| list.to_str().ok());
    let mut accepted = lists.flat_map(|list| list.split(',')).map(bare);
    // To HTTP, a request without the header accepts anything.
    if headers.contains_key(ACCEPT)
        && !accepted.any(|kind| ["application/json", "application/*", "*/*"].contains(&&*kind))
    {
        return invalid(406, INVALID_REQUEST, "Accept has to list application/json and text/event-stream.");
    }
    Ok(())
}

pub(super) fn is_valid_id(id: &Value) -> bool {
    id.is_string() || id.is_i64() || id.is_u64()
}

fn check_shape(message: &Value) -> Result<(), Invalid> {
    let Some(method) = message.get("method") else { return Ok(()) };
    let why = if !method.is_string() {
        "`method` has to be a string."
    } else if message.get("id").is_some_and(|id| !is_valid_id(id)) {
        "`id` has to be a string or an integer."
    } else if !message["params"].is_object() && !message["params"].is_null() {
        "`params` has to be an object."
    } else if method == CALL && message.get("id").is_none() {
        "A call to a tool needs an `id`."
    } else {
        return Ok(());
    };
    invalid(400, INVALID_REQUEST, why)
}

fn check_later_revision(headers: &HeaderMap, message: &Value, tools: &ToolSet) -> Result<(), Invalid> {
    let has_capabilities = message["params"]["_meta"][CAPABILITIES_MEMBER].is_object();
    if mcp::named_version(message).is_none() || !has_capabilities {
        let why = format!("`params._meta` needs {VERSION_MEMBER} and {CAPABILITIES_MEMBER}.");
        return invalid(400, INVALID_PARAMS, why);
    }
    let mut expected: Vec<(String, Option<String>)> = Vec::new();
    for (name, text) in mcp::routing_headers(message) {
        expected.push((name.to_owned(), Some(text.to_owned())));
    }
    if let Some(tool) = mcp::called_tool(message).and_then(|name| tools.get(name)) {
        for argument in MirroredArgument::all_in(&tool.schema) {
            expected.push((argument.header.to_string(), argument.text_in(message)));
        }
    }
    for (name, text) in expected {
        let agrees = match text {
            Some(text) => text_of(headers, &name).and_then(mirrored::decode) == Some(text),
            None => !headers.contains_key(&name),
        };
        if !agrees {
            return invalid(
                400,
                HEADER_MISMATCH,
                format!("The header {name} has to say what the body says."),
            );
        }
    }
    Ok(())
}

/// These errors are those of a method, so their HTTP status is 200.
fn check_params(message: &Value) -> Result<(), Invalid> {
    let params = &message["params"];
    let why = match message["method"].as_str() {
        _ if message.get("id").is_none() => return Ok(()),
        Some("initialize") if !params["protocolVersion"].is_string() => {
            "`protocolVersion` has to be a string."
        }
        Some(CALL) if !params["name"].is_string() => "`name` has to be a string.",
        Some(CALL) if !params["arguments"].is_object() && !params["arguments"].is_null() => {
            "`arguments` has to be an object."
        }
        Some(list) if list.ends_with("/list") && !params["cursor"].is_null() => {
            "This server has given out no cursor."
        }
        _ => return Ok(()),
    };
    invalid(200, INVALID_PARAMS, why)
}

/// What is wrong with the arguments of one of the ticket tools, all of which are strings.
pub(super) fn argument_problem(schema: &Value, arguments: &Value) -> Option<String> {
    let required = schema["required"].as_array()?;
    for name in schema["properties"].as_object()?.keys() {
        let is_needed = required.iter().any(|needed| needed == name) || !arguments[name].is_null();
        if is_needed && !arguments[name].is_string() {
            return Some(format!("`{name}` has to be a string."));
        }
    }
    None
}
