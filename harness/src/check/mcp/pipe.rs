//! A user's MCP server as a child process: requests go to its stdin, and replies come from its stdout.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use retrylab_mock_service::http::lock;
use serde_json::Value;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::http::{clients_reply, parse};
use super::lines::{NextLine, next_line};
use crate::check::protocol::json_rpc;
use crate::check::secrets::Secrets;
use crate::check::tools::bounded::Keep;
use crate::check::wire::Running;
use crate::core::error::Result;
use crate::core::input::word::clip;
use crate::core::model::trace::NoAnswer;

/// How long a server gets to exit after each request to do so, as in the official Python SDK.
const TIME_TO_EXIT: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(10);

/// Dropping it kills the server and all that it started.
pub(super) struct Pipe {
    running: RefCell<Running>,
    /// Null closes its stdin.
    outgoing: mpsc::UnboundedSender<Value>,
    inbox: Arc<Mutex<Inbox>>,
    _tasks: JoinSet<()>,
}

#[derive(Default)]
struct Inbox {
    waiting: HashMap<u64, oneshot::Sender<Value>>,
    /// Why no more replies will come.
    ended: Option<NoAnswer>,
    /// The first line on stdout that was no JSON-RPC message.
    stray_line: Option<String>,
}

impl Pipe {
    pub fn start(command: Command) -> Result<Self> {
        let (running, stdin, stdout) = Running::start_with_pipes(command)?;
        let (outgoing, to_write) = mpsc::unbounded_channel();
        let inbox = Arc::default();
        let mut tasks = JoinSet::new();
        tasks.spawn(write(stdin, to_write));
        tasks.spawn(read(stdout, Arc::clone(&inbox), outgoing.clone()));
        Ok(Self { running: running.into(), outgoing, inbox, _tasks: tasks })
    }

    pub fn notify(&self, message: Value) {
        let _ = self.outgoing.send(message);
    }

    pub async fn request(&self, message: Value) -> Result<Value, NoAnswer> {
        let (sender, reply) = oneshot::channel();
        {
            let mut inbox = lock(&self.inbox);
            if let Some(why) = inbox.ended {
                return Err(if why == NoAnswer::Closed { NoAnswer::Unreachable } else { why });
            }
            inbox.waiting.insert(message["id"].as_u64().unwrap_or_default(), sender);
        }
        self.notify(message);
        reply.await.map_err(|_| lock(&self.inbox).ended.unwrap_or(NoAnswer::Closed))
    }

    /// Ends the server in the order that MCP asks for: the end of its stdin, then SIGTERM, and at the drop a kill.
    pub async fn close(&self) {
        self.notify(Value::Null);
        if !self.exits_in_time().await {
            self.running.borrow().ask_to_end();
            self.exits_in_time().await;
        }
    }

    async fn exits_in_time(&self) -> bool {
        let exit = async {
            while self.running.borrow_mut().is_alive() {
                tokio::time::sleep(POLL).await;
            }
        };
        tokio::time::timeout(TIME_TO_EXIT, exit).await.is_ok()
    }

    pub fn stray_line(&self) -> Option<String> {
        lock(&self.inbox).stray_line.clone()
    }

    pub fn stderr(&self) -> String {
        self.running.borrow().stderr_so_far()
    }
}

async fn write(mut stdin: ChildStdin, mut messages: mpsc::UnboundedReceiver<Value>) {
    while let Some(message) = messages.recv().await {
        if message.is_null() || stdin.write_all(format!("{message}\n").as_bytes()).await.is_err() {
            return;
        }
    }
}

async fn read(stdout: ChildStdout, inbox: Arc<Mutex<Inbox>>, outgoing: mpsc::UnboundedSender<Value>) {
    let mut stdout = BufReader::new(stdout);
    let why = loop {
        let line = match next_line(&mut stdout).await {
            NextLine::Text(line) => line,
            NextLine::TooLong => break NoAnswer::Oversized,
            NextLine::End => break NoAnswer::Closed,
        };
        let message = match parse(Keep::Structure, &line) {
            Ok(message) => message,
            Err(why) => break why,
        };
        match (message["method"].as_str(), message.get("id")) {
            _ if !json_rpc::is_message(&message) => {
                lock(&inbox).stray_line.get_or_insert_with(|| {
                    clip(&Secrets::shared().hide_in_log(String::from_utf8_lossy(&line).trim()), 80)
                });
            }
            (Some(method), Some(id)) => drop(outgoing.send(clients_reply(method, id))),
            (Some(_), None) => {}
            (None, id) => {
                if let Some(waiting) = id.and_then(|id| lock(&inbox).waiting.remove(&id.as_u64()?)) {
                    let _ = waiting.send(message);
                }
            }
        }
    };
    // Its last words on stderr may come a moment after its stdout has closed.
    tokio::time::sleep(Duration::from_millis(50)).await;
    let mut inbox = lock(&inbox);
    inbox.ended = Some(why);
    inbox.waiting.clear();
}
