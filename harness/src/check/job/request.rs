//! Reads one HTTP request of a job: which operation it is, whether it writes, and under which key.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{Method, Request};
use retrylab_mock_service::CallKind;
use retrylab_mock_service::http::inspect::is_cheap_to_parse;
use serde_json::Value;

use super::id::{IdKind, is_id};
use super::key::{FoundKey, KeyFinder, KeyLocation};
use super::operation::{JobOperation, OperationPattern};
use crate::check::protocol::content::Content;
use crate::check::protocol::content::encoding::opened_body;
use crate::check::protocol::content::json::JsonText;
use crate::check::protocol::{self, Call, Harmless, Incoming, READS_BY_NAME, ResourceChange, mcp};
use crate::check::secrets::is_credential_member;
use crate::check::tools::{ToolKind, ToolSet};

/// The flags that say how to read a request.
#[derive(Clone, Debug, Default)]
pub struct Reader {
    /// If there are any, they are the only writes.
    pub submits: Vec<OperationPattern>,
    pub harmless: Vec<OperationPattern>,
    pub keys: KeyFinder,
    /// With `--mcp`, the tools that the program is given.
    pub tools: Option<Arc<ToolSet>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallRole {
    Write,
    Harmless(Harmless),
}

/// What a request is as a call to an MCP tool.
#[derive(Clone, Debug)]
pub struct ToolCall {
    pub name: String,
    /// `None` where no definition says.
    pub kind: Option<ToolKind>,
    /// The argument that its definition has for a key.
    pub key_parameter: Option<String>,
    /// It is not among the tools that retrylab serves.
    pub is_unknown: bool,
    /// It answers the server's request for more input, so it is no retry.
    pub is_continuation: bool,
}

#[derive(Clone, Debug)]
pub struct JobRequest {
    pub operation: JobOperation,
    /// What its protocol makes of it.
    pub protocol: Arc<dyn Call>,
    pub tool: Option<ToolCall>,
    pub role: CallRole,
    pub key: Option<FoundKey>,
    /// What it does to the resource that its key names, if it is a PUT, a DELETE or the like.
    pub change: Option<ResourceChange>,
    /// What it asks for, without its key and its credentials.
    pub content: Content,
    /// Equal for requests that ask for the same thing, however their JSON is laid out.
    pub fingerprint: u64,
    /// The subject of the ticket that it makes, or null.
    pub subject: Value,
}

impl Reader {
    pub fn read(&self, request: &Request<Bytes>) -> JobRequest {
        let (uri, headers) = (request.uri(), request.headers());
        // The built-in service refuses a body that is too large to open. A proxy passes it on unread.
        let body = &opened_body(request).unwrap_or_else(|_| request.body().clone());
        let json = JsonText::parse(body);
        let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let mut content = Content::read(uri.query().unwrap_or_default(), media_type, body, json);
        let (method, path) = (request.method(), uri.path());
        let incoming = Incoming { method, path, headers, content: &content, body, json };
        let protocol = protocol::recognise(&incoming);
        let operation =
            JobOperation { method: method.to_string(), path: path.to_owned(), name: protocol.name() };

        let message = json.filter(|_| content.members.has("/jsonrpc"));
        let tool = message.and_then(|message| self.tool_call(&message.outline(2)));
        let (key, change) = self.key(&incoming, &*protocol, tool.as_ref());
        let guessed = match tool.as_ref().and_then(|tool| tool.kind) {
            Some(ToolKind::Write) => CallRole::Write,
            Some(_) => CallRole::Harmless(Harmless::ReadOnlyTool),
            None => guess_role(method, &*protocol, key.as_ref()),
        };
        let role = self.role(&operation, guessed);
        let subject = match json.and_then(|json| json.get("subject")) {
            Some(subject) if is_cheap_to_parse(subject.text().as_bytes()) => {
                serde_json::from_str(subject.text()).unwrap_or_default()
            }
            _ => content.text("/subject").into(),
        };
        let holds_the_key = |name: &str| match key.as_ref().map(|key| &key.location) {
            Some(KeyLocation::Members(names)) => names.binary_search_by(|known| (**known).cmp(name)).is_ok(),
            _ => false,
        };
        content.members.retain(|name, _| {
            !holds_the_key(name) && !is_credential_member(name) && !protocol.is_envelope(name)
        });
        let fingerprint = digest((&operation, &content.members));
        JobRequest { operation, protocol, tool, role, key, change, content, fingerprint, subject }
    }

    /// The key of a write that replaces or removes a resource is the name of that resource.
    fn key(
        &self,
        request: &Incoming,
        call: &dyn Call,
        tool: Option<&ToolCall>,
    ) -> (Option<FoundKey>, Option<ResourceChange>) {
        if let Some(resource) = protocol::resource(call, request) {
            let (text, location) = match (resource.named_by, self.keys.find_named_field(request.content)) {
                (None, _) => (resource.name, KeyLocation::Path),
                (Some(_), Some(FoundKey { text, location: KeyLocation::Members(names) })) => {
                    (text, KeyLocation::PrimaryKey(names.join(" and ")))
                }
                (Some(members), _) => (resource.name, KeyLocation::PrimaryKey(members)),
            };
            return (Some(FoundKey { text, location }), Some(resource.change));
        }
        match (&self.tools, tool) {
            (Some(tools), Some(tool)) => {
                (self.keys.find_in_tool_call(request, call, tools.get(&tool.name)), None)
            }
            _ => (self.keys.find(request, call), None),
        }
    }

    fn tool_call(&self, message: &Value) -> Option<ToolCall> {
        let name = mcp::called_tool(message)?;
        Some(ToolCall {
            name: name.to_owned(),
            kind: self.tools.as_ref().and_then(|tools| tools.kind(name)),
            key_parameter: self.tools.as_ref().and_then(|tools| tools.get(name)?.key_parameter()),
            is_unknown: self.tools.as_ref().is_some_and(|tools| tools.lacks(name)),
            is_continuation: mcp::is_continuation(message),
        })
    }

    fn role(&self, operation: &JobOperation, guessed: CallRole) -> CallRole {
        let is_among =
            |patterns: &[OperationPattern]| patterns.iter().any(|pattern| pattern.matches(operation));
        if is_among(&self.harmless) {
            CallRole::Harmless(Harmless::Declared)
        } else if is_among(&self.submits) {
            CallRole::Write
        } else if guessed == CallRole::Write && !self.submits.is_empty() {
            CallRole::Harmless(Harmless::LeftOut)
        } else {
            guessed
        }
    }
}

/// What a request is when no flag names it.
fn guess_role(method: &Method, protocol: &dyn Call, key: Option<&FoundKey>) -> CallRole {
    // A read may look for a key in its body, but only a write has a use for one in a header.
    let has_key_header = key.is_some_and(|key| matches!(key.location, KeyLocation::Header(_)));
    match *method {
        Method::POST => match protocol.harmless() {
            Some(READS_BY_NAME) if has_key_header => CallRole::Write,
            Some(why) => CallRole::Harmless(why),
            None => CallRole::Write,
        },
        Method::PATCH | Method::PUT | Method::DELETE => CallRole::Write,
        _ => CallRole::Harmless(Harmless::Read),
    }
}

impl JobRequest {
    pub fn is_write(&self) -> bool {
        self.role == CallRole::Write
    }

    /// What a trace and a fault call it. Every harmless call but a status call is a read.
    pub fn kind(&self) -> CallKind {
        match self.got_path()[..] {
            _ if self.is_write() => CallKind::Submit,
            _ if self.tool_kind() == Some(ToolKind::Status) => CallKind::Status,
            ["", "requests", key] if !key.is_empty() => CallKind::Status,
            _ => CallKind::Read,
        }
    }

    /// Whether it is a GET of `/tickets/ID`, or of any path that ends in one of our IDs.
    pub fn reads_a_ticket(&self) -> bool {
        match self.got_path()[..] {
            _ if self.tool_kind() == Some(ToolKind::TicketRead) => true,
            ["", "tickets", id] => !id.is_empty(),
            [.., last] => IdKind::of(last) == Some(IdKind::Ticket),
            [] => false,
        }
    }

    pub fn tool_kind(&self) -> Option<ToolKind> {
        self.tool.as_ref()?.kind
    }

    /// The segments of its path if it is a GET, and else none.
    fn got_path(&self) -> Vec<&str> {
        if self.operation.method == "GET" { self.operation.path.split('/').collect() } else { Vec::new() }
    }

    pub fn key_text(&self) -> Option<&str> {
        self.key.as_ref().map(|key| &*key.text)
    }

    /// Whether its key names what it writes, as the path of a PUT does. Repeats of it are one effect.
    pub fn is_keyed_by_path(&self) -> bool {
        self.change.is_some()
    }

    /// Keys are known within this scope, so one key may serve a charge and its email.
    pub fn key_scope(&self) -> u64 {
        digest(self.operation.masked(|_, segment| is_id(segment)))
    }
}

pub(super) fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
