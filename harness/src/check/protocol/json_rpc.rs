//! JSON-RPC 2.0, single calls and batches. What MCP adds to it is in [`mcp`].

use std::sync::Arc;

use serde_json::{Value, json};

use super::call::{Call, Harmless, Incoming, Protocol};
use super::content::json::JsonText;
use super::mcp;
use super::verbs::{READS_BY_NAME, harmless_by_name};

pub(super) const PROTOCOL: Protocol = Protocol { recognise, ..Protocol::DEFAULT };

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;

pub fn result(id: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

pub fn error(id: &Value, code: i64, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

pub fn is_message(message: &Value) -> bool {
    message["jsonrpc"] == "2.0"
        && ["method", "result", "error"].iter().any(|name| message.get(name).is_some())
}

#[derive(Debug)]
struct Single {
    /// The method, and after it the tool if it calls one.
    name: String,
    calls_a_tool: bool,
    /// `None` for a notification. It is new for each attempt, so it is never a key.
    id: Option<Value>,
}

#[derive(Debug)]
struct Several(Vec<Single>);

fn recognise(request: &Incoming) -> Option<Arc<dyn Call>> {
    let json = request.json?;
    if request.content.members.has("/0/jsonrpc") {
        Some(Arc::new(Several(json.entries().into_iter().map(single).collect::<Option<_>>()?)))
    } else if request.content.members.has("/jsonrpc") {
        Some(Arc::new(single(json)?))
    } else {
        None
    }
}

fn single(call: JsonText) -> Option<Single> {
    let call = &call.outline(2);
    call.get("jsonrpc")?;
    let (method, tool) = (call.get("method")?.as_str()?, mcp::called_tool(call));
    let name = match tool {
        Some(tool) => format!("{method} {tool}"),
        None => method.to_owned(),
    };
    Some(Single { name, calls_a_tool: tool.is_some(), id: call.get("id").cloned() })
}

impl Call for Single {
    fn name(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn harmless(&self) -> Option<Harmless> {
        if mcp::is_housekeeping_method(&self.name) {
            Some(READS_BY_NAME)
        } else {
            harmless_by_name(&self.name)
        }
    }

    fn is_envelope(&self, member: &str) -> bool {
        member == "/id" || mcp::is_envelope(member, self.calls_a_tool)
    }

    fn success(&self, ticket: Value) -> String {
        // A notification gets no reply.
        self.id.as_ref().map(|id| result(id, ticket).to_string()).unwrap_or_default()
    }

    fn harmless_reply(&self, _serial: u64) -> Option<String> {
        Some(self.success(json!({})))
    }

    /// A client ignores a reply without the ID of its request, which no file can know.
    fn fit_reply(&self, text: String) -> String {
        match serde_json::from_str::<Value>(&text) {
            Ok(mut reply) if reply.get("jsonrpc").is_some() => {
                reply["id"] = json!(self.id);
                reply.to_string()
            }
            _ => text,
        }
    }
}

impl Call for Several {
    fn name(&self) -> Option<String> {
        let mut names: Vec<&str> = self.0.iter().map(|call| &*call.name).collect();
        names.dedup();
        Some(names.join("+"))
    }

    fn harmless(&self) -> Option<Harmless> {
        if self.0.iter().all(|call| call.harmless().is_some()) { Some(READS_BY_NAME) } else { None }
    }

    fn is_batch(&self) -> bool {
        true
    }

    fn is_envelope(&self, member: &str) -> bool {
        member.ends_with("/id") && member.matches('/').count() == 2
    }
}
