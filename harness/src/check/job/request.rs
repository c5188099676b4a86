//! Reads one HTTP request of a job: which operation it is, whether it writes, and under which key.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{Method, Request};
use retrylab_mock_service::CallKind;
use serde_json::Value;

use super::id::{IdKind, is_id};
use super::key::{FoundKey, KeyFinder, KeyLocation};
use super::operation::{JobOperation, OperationPattern};
use crate::check::protocol::content::Content;
use crate::check::protocol::{self, Call, Harmless, Incoming, mcp};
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
        let json: Option<Value> = serde_json::from_slice(request.body()).ok();
        let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let mut content =
            Content::read(uri.query().unwrap_or_default(), media_type, request.body(), json.as_ref());
        let (method, path) = (request.method(), uri.path());
        let protocol =
            protocol::recognise(&Incoming { method, path, headers, content: &content, json: json.as_ref() });
        let operation =
            JobOperation { method: method.to_string(), path: path.to_owned(), name: protocol.name() };

        let tool = json.as_ref().and_then(|message| self.tool_call(message));
        let guessed = match tool.as_ref().and_then(|tool| tool.kind) {
            Some(ToolKind::Write) => CallRole::Write,
            Some(_) => CallRole::Harmless(Harmless::ReadOnlyTool),
            None => guess_role(method, &*protocol),
        };
        let role = self.role(&operation, guessed);
        let key = match (&*operation.method, &tool) {
            ("PUT" | "DELETE", _) => {
                Some(FoundKey { text: operation.path.clone(), location: KeyLocation::Path })
            }
            (_, Some(tool)) if self.tools.is_some() => {
                let definition = self.tools.as_ref().and_then(|tools| tools.get(&tool.name));
                self.keys.find_in_tool_call(headers, &content, definition)
            }
            _ => self.keys.find(headers, &content),
        };
        if let Some(FoundKey { location: KeyLocation::Members(names), .. }) = &key {
            for name in names {
                content.members.remove(name);
            }
        }
        content.members.retain(|name, _| !is_credential_member(name) && !protocol.is_envelope(name));
        let fingerprint = digest((&operation, &content.members));
        let subject = match &json {
            Some(json) => json["subject"].clone(),
            None => content.text("/subject").into(),
        };
        JobRequest { operation, protocol, tool, role, key, content, fingerprint, subject }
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
fn guess_role(method: &Method, protocol: &dyn Call) -> CallRole {
    match *method {
        Method::POST => protocol.harmless().map_or(CallRole::Write, CallRole::Harmless),
        Method::PATCH => CallRole::Write,
        Method::PUT | Method::DELETE => CallRole::Harmless(Harmless::Idempotent),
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

    pub fn is_keyed_by_path(&self) -> bool {
        self.key.as_ref().is_some_and(|key| key.location == KeyLocation::Path)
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
