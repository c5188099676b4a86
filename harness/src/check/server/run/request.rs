//! Builds one request to the user's server from its templates, signs it, and sends it.

use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use hyper::header::{CONTENT_TYPE, HeaderValue, LOCATION};
use hyper::{HeaderMap, Request, Response};
use tokio::time::{Instant, sleep};

use super::journal::Journal;
use super::target::{RequestTemplate, ServerUnderTest};
use super::tool;
use crate::check::mcp::McpClient;
use crate::check::server::judge::identity::item_id;
use crate::check::server::judge::{Exchange, ProbeStep, Sent};
use crate::check::wire::http::{Connection, Endpoint, parse_headers};
use crate::check::wire::shell::run_shell;
use crate::check::wire::template;
use crate::core::error::{Error, Result};
use crate::core::model::random::unpredictable;
use crate::core::model::trace::{Answer, NoAnswer};

const MAX_REPLY_BYTES: usize = 1 << 20;

/// A body with a marker of its own, under a key of its own.
#[derive(Clone)]
pub(super) struct Write {
    pub trial: usize,
    pub key: String,
    pub marker: String,
    template: String,
}

impl Write {
    pub fn new(trial: usize, template: &str) -> Self {
        // A version 4 UUID, since some services take nothing else.
        let hex = format!("{:016x}{:016x}", unpredictable(), unpredictable());
        let key = format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..]);
        Self { trial, key, marker: template::new_marker(), template: template.to_owned() }
    }

    pub fn with_other_key(&self) -> Self {
        Self { marker: self.marker.clone(), ..Self::new(self.trial, &self.template) }
    }

    pub fn with_other_marker(&self) -> Self {
        Self { key: self.key.clone(), ..Self::new(self.trial, &self.template) }
    }
}

/// A request that is ready to leave. It borrows no session, so the server can be killed while it waits.
pub(super) struct Outgoing<'a> {
    pub target: &'a ServerUnderTest,
    pub address: Endpoint,
    pub journal: Journal,
    pub sent: Sent,
    pub write: Write,
    pub request: Request<Bytes>,
    /// An ID that names something other than the item, because every reply has it.
    pub constant_id: Option<String>,
    /// With it, the request's body is sent as the arguments of a call to the tool.
    pub mcp: Option<Rc<McpClient>>,
}

impl Outgoing<'_> {
    pub async fn send(self) -> Exchange {
        let timeout = Duration::from_micros(self.target.timeout);
        self.send_until(sleep(timeout)).await
    }

    /// Closes the connection if `stop` is ready before the reply has come.
    pub async fn send_until(self, stop: impl Future<Output = ()>) -> Exchange {
        let connection = self.connect().await;
        self.journal.note(self.write.trial, ProbeStep::Sent(self.sent));
        let exchange = self.exchange(connection, stop).await;
        self.journal.note(self.write.trial, ProbeStep::Got(exchange.clone()));
        exchange
    }

    pub async fn connect(&self) -> Option<Connection> {
        match &self.mcp {
            Some(client) => client.connect().await.ok().flatten(),
            None => Connection::open_within(&self.address, self.target.timeout).await.ok(),
        }
    }

    /// It leaves the journal to its caller.
    pub async fn exchange(&self, connection: Option<Connection>, stop: impl Future<Output = ()>) -> Exchange {
        let started = Instant::now();
        let (Write { marker, key, .. }, sent) = (&self.write, self.sent);
        let reply = match (&self.mcp, &self.target.tool, connection) {
            (Some(client), Some(tool), connection) => {
                let arguments = serde_json::from_slice(self.request.body()).unwrap_or_default();
                let reply = client.call(connection, &tool.name, arguments, stop).await;
                reply.map(|reply| tool::read_reply(&reply, sent, marker, key, started.elapsed()))
            }
            (.., Some(connection)) => tokio::select! {
                biased;
                reply = connection.send(self.request.clone(), MAX_REPLY_BYTES) => {
                    reply.map(|reply| read_reply(reply, sent, marker, started.elapsed(), self.target.request.is_webhook))
                }
                () = stop => Err(NoAnswer::TimedOut),
            },
            (.., None) => Err(NoAnswer::Unreachable),
        };
        match reply {
            Ok(exchange) => Exchange { id: self.id_of_new_item(&exchange), ..exchange },
            Err(why) => Exchange::without_answer(sent, why, started.elapsed()),
        }
    }

    fn id_of_new_item(&self, exchange: &Exchange) -> Option<String> {
        let id = self.target.secrets.hide_in_reply(exchange.id.as_ref()?);
        if exchange.succeeded() && self.constant_id.as_ref() != Some(&id) { Some(id) } else { None }
    }
}

fn read_reply(
    reply: Response<Bytes>,
    sent: Sent,
    marker: &str,
    took: Duration,
    is_to_webhook: bool,
) -> Exchange {
    let location = reply.headers().get(LOCATION);
    Exchange {
        sent,
        answer: Answer::status(reply.status().as_u16()),
        id: item_id(&reply, marker),
        location: location.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()),
        body: reply.into_body(),
        took,
        tool_reply: None,
        is_to_webhook,
    }
}

pub(super) async fn build(target: &ServerUnderTest, sent: Sent, write: &Write) -> Result<Request<Bytes>> {
    let cannot = |cause: &dyn std::fmt::Display| Error::new(format!("cannot build the request: {cause}"));
    let body = template::fill(&write.template, &write.marker, &write.key);
    let key_in_header =
        if target.request.quotes_key { format!("\"{}\"", write.key) } else { write.key.clone() };

    let mut headers = target.request.headers.clone();
    if sent == Sent::OtherUser {
        headers.extend(target.request.other_user.clone());
    }
    for value in headers.values_mut() {
        if let Ok(text) = value.to_str()
            && template::has_placeholder(text)
        {
            *value = template::fill(text, &write.marker, &key_in_header)
                .parse()
                .map_err(|cause| cannot(&cause))?;
        }
    }
    if !body.is_empty() {
        let is_json = RequestTemplate::is_json(&write.template);
        let media_type = if is_json { "application/json" } else { "application/x-www-form-urlencoded" };
        headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(media_type));
    }
    if let Some(name) = &target.request.key_header {
        headers.insert(name, key_in_header.parse().map_err(|cause| cannot(&cause))?);
    }
    if let Some(line) = &target.request.sign_command {
        headers.extend(signature(target, line, &body, write).await?);
    }

    let uri = template::fill(&target.request.url.target(), &write.marker, &write.key);
    let mut request = Request::builder()
        .method(&target.request.method)
        .uri(uri)
        .body(body.into())
        .map_err(|cause| cannot(&cause))?;
    *request.headers_mut() = headers;
    Ok(request)
}

async fn signature(target: &ServerUnderTest, line: &str, body: &str, write: &Write) -> Result<HeaderMap> {
    let refuse = |problem: &str| {
        let help = "it gets the body on stdin, and has to print one 'Name: value' on each line";
        Error::new(format!("--sign-cmd {problem}")).help(help).inconclusive()
    };
    let printed =
        run_shell(line, &[("KEY", &write.key), ("MARKER", &write.marker)], body, target.shell_timeout)
            .await?;
    let stdout =
        printed.into_stdout(|text| target.secrets.hide_in_log(text)).map_err(|problem| refuse(&problem))?;
    let lines: Vec<String> =
        stdout.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect();
    match parse_headers("--sign-cmd", &lines) {
        Ok(headers) if headers.is_empty() => Err(refuse("printed nothing")),
        Ok(headers) => {
            for (name, value) in &headers {
                target.secrets.learn(name.as_str(), value.to_str().unwrap_or_default());
            }
            Ok(headers)
        }
        // The line is not repeated, because it may be the secret itself.
        Err(_) => Err(refuse("printed a line that is no header")),
    }
}
