//! A client of the user's MCP server, for `check-server` and `lint`. It never sends a request twice.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::time::Duration;

use bytes::Bytes;
use hyper::{HeaderMap, Method, Response};
use retrylab_mock_service::Micros;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::http::{Agreed, clients_reply, exchange, exchange_keeping};
use super::mirrored::MirroredArgument;
use super::pipe::Pipe;
use crate::check::protocol::mcp::{
    self, CALL, CAPABILITIES_MEMBER, DISCOVER_VERSION, INITIALIZE_VERSIONS, MAX_MESSAGE_BYTES, MAX_PAGES,
    VERSION_MEMBER,
};
use crate::check::secrets::Secrets;
use crate::check::tools::bounded::Keep;
use crate::check::tools::read::ToolList;
use crate::check::wire::http::{Connection, Endpoint};
use crate::check::wire::user_command;
use crate::core::error::{Error, Result};
use crate::core::input::duration;
use crate::core::input::word::clip;
use crate::core::model::trace::NoAnswer;

/// More requests of the server than this are dropped.
const MAX_UNANSWERED: usize = 16;
/// A server that does not take the end of a session in this time is left to expire it.
const TIME_TO_END_A_SESSION: Duration = Duration::from_secs(2);

/// Where the user's server is.
#[derive(Clone)]
pub enum McpServer {
    Http(Endpoint, HeaderMap),
    /// A program and its arguments, and the folder that it gets as `STATE_DIR`.
    Stdio(Vec<String>, String),
}

enum Link {
    Http(Endpoint, HeaderMap),
    Stdio(Box<Pipe>),
}

pub struct McpClient {
    link: Link,
    timeout: Micros,
    agreed: RefCell<Agreed>,
    /// Every request names its version, as from 2026-07-28.
    is_later_revision: Cell<bool>,
    last_id: Cell<u64>,
}

impl McpClient {
    /// Starts a stdio server, and sends nothing yet. `timeout` holds for the handshake and the list.
    pub fn new(server: &McpServer, timeout: Micros) -> Result<Self> {
        let link = match server {
            McpServer::Http(endpoint, headers) => Link::Http(endpoint.clone(), headers.clone()),
            McpServer::Stdio(words, state_dir) => {
                let command = user_command(words, &[("STATE_DIR", "{state_dir}", state_dir)]);
                Link::Stdio(Box::new(Pipe::start(command)?))
            }
        };
        Ok(Self {
            link,
            timeout,
            agreed: RefCell::default(),
            is_later_revision: false.into(),
            last_id: 0.into(),
        })
    }

    /// It tries `initialize` first, because some servers exit when anything else comes before that.
    pub async fn shake_hands(&self) -> Result<()> {
        let params = json!({"protocolVersion": INITIALIZE_VERSIONS[0], "capabilities": {}, "clientInfo": mcp::implementation()});
        let reply = self.ask("initialize", params).await?;
        if reply.body().get("result").is_some() {
            self.agreed.replace(Agreed::from_reply(&reply));
            self.notify("notifications/initialized", json!({})).await;
            return Ok(());
        }
        self.is_later_revision.set(true);
        let discovered = self.ask("server/discover", json!({})).await?;
        if discovered.body().get("result").is_none() {
            return Err(refused("initialize", &reply));
        }
        Ok(())
    }

    /// All pages of the server's list. `source` is what a report calls it.
    pub async fn list_tools(&self, source: &str) -> Result<ToolList> {
        let mut list = ToolList { source: source.to_owned(), ..ToolList::default() };
        let (mut params, mut cursors, mut bytes) = (json!({}), HashSet::new(), 0);
        loop {
            let is_empty_cursor = params["cursor"] == "";
            let reply = self.ask("tools/list", params).await?;
            let page = &reply.body()["result"];
            // An empty cursor is a cursor. But some servers mean the end by it, and then refuse it or start again.
            let starts_again =
                list.definitions.first().is_some_and(|first| page["tools"][0]["name"] == *first.name);
            if is_empty_cursor && (starts_again || reply.body().get("error").is_some()) {
                break;
            }
            if !page["tools"].is_array() {
                return Err(refused("tools/list", &reply));
            }
            list.add_document(page).map_err(Error::inconclusive)?;
            let Some(cursor) = page["nextCursor"].as_str() else { break };
            if is_empty_cursor && cursor.is_empty() && page["tools"][0].is_null() {
                break;
            }
            bytes += page.to_string().len();
            if !cursors.insert(cursor.to_owned()) || cursors.len() >= MAX_PAGES || bytes > MAX_MESSAGE_BYTES {
                return Err(Error::new("the server's list of tools has no end")
                    .help("its last page must have no nextCursor")
                    .inconclusive());
            }
            params = json!({"cursor": cursor});
        }
        list.is_one_page = false;
        let mirrored =
            list.definitions.iter().map(|tool| (tool.name.clone(), MirroredArgument::all_in(&tool.schema)));
        self.agreed.borrow_mut().mirrored = Some(mirrored.collect());
        Ok(list)
    }

    /// Takes over what `other` has learnt from the list of tools.
    pub fn learn_tools_from(&self, other: &Self) {
        self.agreed.borrow_mut().mirrored.clone_from(&other.agreed.borrow().mirrored);
    }

    /// Lets a stdio server exit in good order, or ends the session with one over HTTP.
    pub async fn close(&self) {
        match &self.link {
            Link::Stdio(pipe) => pipe.close().await,
            Link::Http(endpoint, headers) if self.agreed.borrow().session.is_some() => {
                let mut request = self.agreed.borrow().request(endpoint, headers, &Value::Null, Bytes::new());
                *request.method_mut() = Method::DELETE;
                let sent =
                    async { exchange(Connection::open(endpoint).await.ok()?, request, drop).await.ok() };
                let _ = tokio::time::timeout(TIME_TO_END_A_SESSION, sent).await;
            }
            Link::Http(..) => {}
        }
    }

    /// A connection for one call, made ahead of it so that several calls can leave together. Stdio needs none.
    pub async fn connect(&self) -> Result<Option<Connection>> {
        match &self.link {
            Link::Http(endpoint, _) => Ok(Some(Connection::open_within(endpoint, self.timeout).await?)),
            Link::Stdio(_) => Ok(None),
        }
    }

    /// Calls a tool. If `stop` is ready before the reply, it cancels the call as a client that times out does.
    pub async fn call(
        &self,
        connection: Option<Connection>,
        tool: &str,
        arguments: Value,
        stop: impl Future<Output = ()>,
    ) -> Result<Response<Value>, NoAnswer> {
        let message = self.request(CALL, json!({"name": tool, "arguments": arguments}));
        let id = message["id"].clone();
        tokio::select! {
            biased;
            reply = self.send(connection, message) => return reply,
            () = stop => {}
        }
        // Over HTTP, the later revision takes the closed connection for a cancellation.
        if matches!(self.link, Link::Stdio(_)) || !self.is_later_revision.get() {
            self.notify("notifications/cancelled", json!({"requestId": id})).await;
        }
        Err(NoAnswer::TimedOut)
    }

    pub fn stderr(&self) -> String {
        if let Link::Stdio(pipe) = &self.link { pipe.stderr() } else { String::new() }
    }

    /// What to tell the user if their server has written anything but messages to stdout.
    pub fn stray_output(&self) -> Option<String> {
        let Link::Stdio(pipe) = &self.link else { return None };
        Some(format!(
            "the server wrote a line to stdout that is not a JSON-RPC message: `{}`. Send its logs to stderr",
            pipe.stray_line()?
        ))
    }

    fn request(&self, method: &str, mut params: Value) -> Value {
        self.last_id.set(self.last_id.get() + 1);
        if self.is_later_revision.get() {
            params["_meta"] = json!({
                VERSION_MEMBER: DISCOVER_VERSION,
                CAPABILITIES_MEMBER: {},
                "io.modelcontextprotocol/clientInfo": mcp::implementation(),
            });
        }
        json!({"jsonrpc": "2.0", "id": self.last_id.get(), "method": method, "params": params})
    }

    async fn send(
        &self,
        connection: Option<Connection>,
        message: Value,
    ) -> Result<Response<Value>, NoAnswer> {
        match (&self.link, connection) {
            (Link::Stdio(pipe), _) => pipe.request(message).await.map(Response::new),
            (Link::Http(endpoint, headers), Some(connection)) => {
                let request =
                    self.agreed.borrow().request(endpoint, headers, &message, message.to_string().into());
                // The server may put a request of its own on the stream, and hold its reply until that is answered.
                let (asked, mut to_answer) = mpsc::channel(MAX_UNANSWERED);
                let answer_all = async {
                    while let Some(request) = to_answer.recv().await {
                        self.answer(endpoint, headers, &request).await;
                    }
                    std::future::pending().await
                };
                let on_other = |other: Value| {
                    if other.get("id").is_some() {
                        let _ = asked.try_send(other);
                    }
                };
                tokio::select! {
                    biased;
                    reply = exchange_keeping(Keep::Structure, connection, request, on_other) => reply,
                    never = answer_all => never,
                }
            }
            (Link::Http(..), None) => Err(NoAnswer::Unreachable),
        }
    }

    async fn answer(&self, endpoint: &Endpoint, headers: &HeaderMap, request: &Value) {
        let reply = clients_reply(request["method"].as_str().unwrap_or_default(), &request["id"]);
        let post = self.agreed.borrow().request(endpoint, headers, &reply, reply.to_string().into());
        if let Ok(connection) = Connection::open(endpoint).await {
            let _ = exchange(connection, post, drop).await;
        }
    }

    async fn notify(&self, method: &str, params: Value) {
        let message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        match &self.link {
            Link::Stdio(pipe) => pipe.notify(message),
            Link::Http(..) => {
                let sent = self.send(self.connect().await.ok().flatten(), message);
                let _ = tokio::time::timeout(Duration::from_micros(self.timeout), sent).await;
            }
        }
    }

    async fn ask(&self, method: &str, params: Value) -> Result<Response<Value>> {
        let sent = self.send(self.connect().await?, self.request(method, params));
        let what = match tokio::time::timeout(Duration::from_micros(self.timeout), sent).await {
            Ok(Ok(reply)) => return Ok(reply),
            Ok(Err(NoAnswer::Oversized)) => {
                format!(
                    "answered {method} with a message over the limit of {} MiB or a million values",
                    MAX_MESSAGE_BYTES >> 20
                )
            }
            Ok(Err(_)) if matches!(self.link, Link::Stdio(_)) => format!("ended without answering {method}"),
            Ok(Err(NoAnswer::Truncated)) => format!("cut its reply to {method} off"),
            Ok(Err(_)) => format!("closed the connection without answering {method}"),
            Err(_) => format!("did not answer {method} within {}", duration::show(self.timeout)),
        };
        let help = self.stray_output().unwrap_or_else(|| {
            "check that it speaks MCP over stdio or streamable HTTP. If it is just slow, raise --timeout"
                .to_owned()
        });
        Err(Error::new(format!("the server {what}")).help(help).inconclusive())
    }
}

fn refused(method: &str, reply: &Response<Value>) -> Error {
    let (got, help) = match (reply.status().as_u16(), reply.body()["error"]["message"].as_str()) {
        (code @ (401 | 403), _) => (code.to_string(), "give the credentials with --header"),
        (code @ 300..=399, _) => (format!("{code}, and redirects are not followed"), "give the final URL"),
        (_, Some(message)) => (
            format!("the error `{}`", clip(&Secrets::shared().hide_in_log(message), 200)),
            "check that the server has tools, and speaks MCP",
        ),
        (code, None) => (
            format!("{code}, and no JSON-RPC reply"),
            "give the URL of the server's MCP endpoint, which often ends in /mcp",
        ),
    };
    Error::new(format!("{method} got {got}")).help(help).inconclusive()
}
