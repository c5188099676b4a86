//! Reads one HTTP request of a job, and each item of it if it is a batch.

use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{Method, Request};
use retrylab_mock_service::http::inspect::is_cheap_to_parse;
use serde_json::Value;

use super::key::{FoundKey, KeyFinder, KeyLocation};
use super::operation::JobOperation;
use super::pattern::OperationPattern;
use super::request::{CallRole, JobRequest, ToolCall, digest};
use crate::check::protocol::batch;
use crate::check::protocol::content::Content;
use crate::check::protocol::content::encoding::opened_body;
use crate::check::protocol::content::json::JsonText;
use crate::check::protocol::{
    self, BatchEntry, Call, Harmless, Incoming, READS_BY_NAME, ResourceChange, mcp,
};
use crate::check::scripted_model::{ModelTurn, ScriptedModel};
use crate::check::secrets::is_credential_member;
use crate::check::tools::{ToolKind, ToolSet};
use crate::check::wire::http::Endpoint;
use crate::check::wire::intercept::{Hosts, host_name};

/// Each item gets a copy of what is beside the items in its batch, unless that is larger than this.
const MAX_ENVELOPE_BYTES: usize = 1 << 10;

/// The flags that say how to read a request.
#[derive(Clone, Debug, Default)]
pub struct Reader {
    /// If there are any, they are the only writes.
    pub submits: Vec<OperationPattern>,
    pub harmless: Vec<OperationPattern>,
    pub keys: KeyFinder,
    /// With `--mcp`, the tools that the program is given.
    pub tools: Option<Arc<ToolSet>>,
    /// The user's own service does the counting, and it may count a batch as one.
    pub keeps_batches_whole: bool,
    /// With `--intercept`, what tells the hosts of this run apart.
    pub hosts: Option<Hosts>,
    /// With `--model-calls`, the model of this run.
    pub model: Option<Arc<ScriptedModel>>,
}

impl Reader {
    /// The real service that `request` is meant for, if `--intercept` has caught it.
    pub fn service_of(&self, request: &Request<Bytes>) -> Option<Endpoint> {
        self.hosts.as_ref()?.service_of(request)
    }

    /// Where `request` is passed on to unread, if `--let-through` names its host.
    pub fn let_through_to(&self, request: &Request<Bytes>) -> Option<Endpoint> {
        self.hosts.as_ref()?.let_through_to(request)
    }

    pub fn read(&self, request: &Request<Bytes>) -> JobRequest {
        let (uri, headers) = (request.uri(), request.headers());
        // The built-in service refuses a body that is too large to open. A proxy passes it on unread.
        let body = &opened_body(request).unwrap_or_else(|_| request.body().clone());
        let json = JsonText::parse(body);
        let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let (method, path, query) = (request.method(), uri.path(), uri.query().unwrap_or_default());
        let content = Content::read(query, media_type, body, json);
        let sent = Incoming { method, path, headers, content: &content, body, json };
        let protocol = protocol::recognise(&sent);
        let host = self.service_of(request).as_ref().map(host_name);

        let arguments = protocol.arguments(&sent);
        let Some(arguments) = arguments.as_ref().and_then(|text| JsonText::parse(text.as_bytes())) else {
            return self.read_call(protocol, host, &sent, None);
        };
        let content = Content::read(query, "", arguments.text().as_bytes(), Some(arguments));
        // The name of a variable may say that it is a key, where that of the argument does not.
        let key_variable = self.keys.find_in_item(sent.content);
        self.read_call(
            protocol,
            host,
            &Incoming { content: &content, json: Some(arguments), ..sent },
            key_variable,
        )
    }

    fn read_call(
        &self,
        protocol: Arc<dyn Call>,
        host: Option<String>,
        request: &Incoming,
        other_key: Option<FoundKey>,
    ) -> JobRequest {
        let (method, path) = (request.method.to_string(), request.path.to_owned());
        let operation = JobOperation { method, host, path, name: protocol.name() };
        let message = request.json.filter(|_| request.content.members.has("/jsonrpc"));
        let tool = message.and_then(|message| self.tool_call(&message.outline(2)));
        let (key, change) = self.key(&operation, request, &*protocol, tool.as_ref());
        let key = key.or(other_key);
        let guessed = match tool.as_ref().and_then(|tool| tool.kind) {
            Some(ToolKind::Write) => CallRole::Write,
            Some(_) => CallRole::Harmless(Harmless::ReadOnlyTool),
            None => guess_role(request.method, &*protocol, key.as_ref()),
        };
        let role = self.role(&operation, guessed);
        let mut read =
            JobRequest { tool, change, ..assemble(operation, protocol, role, key, request.content.clone()) };
        if let Some(subject) = request.json.and_then(|json| json.get("subject"))
            && is_cheap_to_parse(subject.text().as_bytes())
        {
            read.subject = serde_json::from_str(subject.text()).unwrap_or_default();
        }
        if !read.is_write() {
            read.turn = self.model_turn(&*read.protocol, request);
        }
        let may_be_batch = matches!(*request.method, Method::POST | Method::PATCH)
            && read.change.is_none()
            && read.tool.is_none()
            && role != CallRole::Harmless(Harmless::Declared);
        if may_be_batch {
            self.add_items(&mut read, request);
        }
        read
    }

    /// If `whole` is a batch, gives it its items, and a role and a key that go by theirs.
    fn add_items(&self, whole: &mut JobRequest, request: &Incoming) {
        let has_key = |item: &BatchEntry| self.keys.find_in_item(&item.content).is_some();
        let Some(mut batch) = batch::split(&whole.protocol, request, &has_key) else { return };
        let outer_key = self.keys.find(&Incoming { content: &batch.envelope, ..*request }, &*whole.protocol);
        if batch.may_be_one_write && outer_key.is_some() {
            whole.key = outer_key;
            return;
        }
        strip(&mut batch.envelope, outer_key.as_ref(), &*whole.protocol);

        let is_named_write = self.submits.iter().any(|pattern| pattern.matches(&whole.operation));
        let (mut items, mut own_keys) = (Vec::new(), Vec::new());
        for (position, BatchEntry { call, content, place, span }) in batch.items.into_iter().enumerate() {
            let operation = JobOperation { name: call.name(), ..whole.operation.clone() };
            let role = match self.role(&operation, guess_role(request.method, &*call, None)) {
                CallRole::Harmless(Harmless::LeftOut) if is_named_write => CallRole::Write,
                role => role,
            };
            let own_key = self.keys.find_in_item(&content);
            let mut item = JobRequest { span, ..assemble(operation, call, role, own_key, content) };
            if let Some(FoundKey { location: KeyLocation::Members(names), .. }) = &mut item.key {
                names.iter_mut().for_each(|name| name.insert_str(0, &place));
            }
            if item.is_write() {
                own_keys.push(item.key.clone());
            }
            // Without a key of its own it is known only by its place in this very batch.
            if item.key.is_none() {
                item.fingerprint = digest((whole.fingerprint, position));
                item.key = outer_key
                    .clone()
                    .map(|key| FoundKey { text: format!("{} #{position}", key.text), ..key });
            }
            if (1..=MAX_ENVELOPE_BYTES).contains(&batch.envelope.members.bytes_held()) {
                let members = item.content.members.iter().chain(batch.envelope.members.iter());
                item.content = Content::from_members(item.content.syntax, members);
            }
            items.push(Arc::new(item));
        }

        whole.role = if own_keys.is_empty() { items[0].role } else { CallRole::Write };
        whole.key = own_keys.into_iter().collect::<Option<_>>().and_then(joined).or(outer_key);
        if !self.keeps_batches_whole && self.tools.is_none() {
            (whole.items, whole.batch_form) = (items, Some(batch.form));
        }
    }

    /// The key of a write that replaces or removes a resource is the name of that resource.
    fn key(
        &self,
        operation: &JobOperation,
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
            return (Some(FoundKey { text: operation.on_its_host(&text), location }), Some(resource.change));
        }
        match (&self.tools, tool) {
            (Some(tools), Some(tool)) => {
                (self.keys.find_in_tool_call(request, call, tools.get(&tool.name)), None)
            }
            _ => (self.keys.find(request, call), None),
        }
    }

    fn model_turn(&self, call: &dyn Call, request: &Incoming) -> Option<ModelTurn> {
        let (model, call) = (self.model.as_ref()?, call.as_model_call()?);
        Some(model.turn(&call.conversation(&serde_json::from_slice(request.body).unwrap_or_default())))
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

/// Those that HTTP and WebDAV define as safe. Any other may write, as OData's MERGE and a `post` in small letters do.
const SAFE_METHODS: [&str; 8] = ["GET", "HEAD", "OPTIONS", "TRACE", "QUERY", "SEARCH", "PROPFIND", "REPORT"];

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
        _ if SAFE_METHODS.iter().any(|safe| safe.eq_ignore_ascii_case(method.as_str())) => {
            CallRole::Harmless(Harmless::Read)
        }
        _ => CallRole::Write,
    }
}

/// A request that is no batch, no call to a tool and no PUT.
fn assemble(
    operation: JobOperation,
    protocol: Arc<dyn Call>,
    role: CallRole,
    key: Option<FoundKey>,
    mut content: Content,
) -> JobRequest {
    strip(&mut content, key.as_ref(), &*protocol);
    let mut request = JobRequest {
        subject: content.text("/subject").into(),
        operation,
        protocol,
        role,
        key,
        content,
        tool: None,
        turn: None,
        change: None,
        fingerprint: 0,
        items: Vec::new(),
        batch_form: None,
        span: None,
    };
    request.fingerprint = digest((request.effect(), &request.content.members));
    request
}

/// Takes out what may differ between two requests for the same thing.
fn strip(content: &mut Content, key: Option<&FoundKey>, call: &dyn Call) {
    let holds_the_key = |name: &str| match key.map(|key| &key.location) {
        Some(KeyLocation::Members(names)) => names.binary_search_by(|known| (**known).cmp(name)).is_ok(),
        _ => false,
    };
    content
        .members
        .retain(|name, _| !holds_the_key(name) && !is_credential_member(name) && !call.is_envelope(name));
}

/// The keys of all items, as the key of their batch.
fn joined(keys: Vec<FoundKey>) -> Option<FoundKey> {
    let text = keys.iter().map(|key| &*key.text).collect::<Vec<_>>().join(" ");
    Some(FoundKey { text, location: keys.into_iter().next()?.location })
}
