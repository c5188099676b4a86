//! One request of a job as it was read: which operation it is, whether it writes, and under which key.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use retrylab_mock_service::CallKind;
use serde_json::Value;

use super::id::{IdKind, is_id};
use super::key::FoundKey;
use super::operation::JobOperation;
use crate::check::protocol::batch::{BatchForm, path_for_one};
use crate::check::protocol::content::Content;
use crate::check::protocol::{Call, Harmless, ResourceChange};
use crate::check::scripted_model::ModelTurn;
use crate::check::tools::ToolKind;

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
    /// With `--model-calls`, what the stand-in model makes of it.
    pub turn: Option<ModelTurn>,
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
    /// If it is a batch: each item as a request of its own, and how the batch holds them.
    pub items: Vec<Arc<JobRequest>>,
    pub batch_form: Option<BatchForm>,
    /// If it is an item: where its JSON is in the body of its batch.
    pub span: Option<Range<usize>>,
}

impl JobRequest {
    pub fn is_write(&self) -> bool {
        self.role == CallRole::Write
    }

    pub fn is_for_a_model(&self) -> bool {
        self.role == CallRole::Harmless(Harmless::Model)
    }

    /// Whether it is for a model whose provider may call tools by itself, where no write is seen.
    pub fn has_remote_tools(&self) -> bool {
        self.is_for_a_model() && self.protocol.as_model_call().is_some_and(|call| call.has_remote_tools())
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

    /// Keys are known within this scope, so one key may serve a charge and its email, or two hosts.
    pub fn key_scope(&self) -> u64 {
        digest(self.effect().masked(|_, segment| is_id(segment)))
    }

    /// The operation as it is whether a write is sent alone or in a batch.
    pub fn effect(&self) -> JobOperation {
        let path = path_for_one(&self.operation.path).to_owned();
        JobOperation { path, name: self.protocol.effect_name(), ..self.operation.clone() }
    }

    /// About how much memory it takes.
    pub fn bytes_held(&self) -> usize {
        let items =
            self.items.iter().map(|item| size_of::<Self>() + item.operation.path.len() + item.bytes_held());
        self.content.members.bytes_held() + items.sum::<usize>()
    }
}

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
