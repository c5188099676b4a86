//! The stdio server: it passes each line on to the server over HTTP, and acts out on its pipes what
//! became of the connection.

use std::cell::RefCell;
use std::io::Write;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::{self, FuturesUnordered};
use hyper::header::RETRY_AFTER;
use hyper::{HeaderMap, Response};
use serde_json::Value;
use tokio::io::BufReader;

use super::http::{Agreed, exchange, mirrored_arguments};
use super::lines::{NextLine, next_line};
use super::validity::is_valid_id;
use crate::check::protocol::json_rpc::{self, INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR};
use crate::check::protocol::mcp::MAX_MESSAGE_BYTES;
use crate::check::secrets::Secrets;
use crate::check::wire::http::{Connection, Endpoint};
use crate::core::input::word::clip;
use crate::core::model::trace::NoAnswer;

/// More requests than this wait in the pipe.
const MAX_IN_FLIGHT: usize = 256;

#[derive(PartialEq)]
pub enum RelayEnd {
    /// The client closed stdin.
    Closed,
    /// A fault, or a line without an end, has made the server exit.
    Exited,
}

struct Relay<'a> {
    server: &'a Endpoint,
    agreed: RefCell<Agreed>,
    complain: &'a dyn Fn(&str),
}

/// `on_message` sees each message before it is passed on. After the end of stdin, replies are still
/// sent for `linger`.
pub async fn relay(
    server: &Endpoint,
    linger: Duration,
    mut on_message: impl FnMut(&Value),
    complain: &dyn Fn(&str),
) -> RelayEnd {
    let relay = Relay { server, agreed: RefCell::default(), complain };
    // As a stream, a line that is half read is not lost when a reply comes first.
    let lines = stream::unfold(BufReader::new(tokio::io::stdin()), async |mut stdin| {
        Some((next_line(&mut stdin).await, stdin))
    });
    let mut lines = std::pin::pin!(lines);
    let mut in_flight = FuturesUnordered::new();
    loop {
        let line = tokio::select! {
            biased;
            Some(goes_on) = in_flight.next() => if goes_on { continue } else { return RelayEnd::Exited },
            line = lines.next(), if in_flight.len() < MAX_IN_FLIGHT => line,
        };
        match line {
            Some(NextLine::Text(line)) => {
                let Some(message) = relay.parse(&line) else { continue };
                on_message(&message);
                // A client may write on without waiting, and the later requests need the session.
                if message["method"] != "initialize" {
                    in_flight.push(relay.pass_on(message, line));
                } else if !relay.pass_on(message, line).await {
                    return RelayEnd::Exited;
                }
            }
            // Its ID is unknown, so only an exit can keep its client from waiting for ever.
            Some(NextLine::TooLong) => {
                relay.refuse(
                    &Value::Null,
                    INVALID_REQUEST,
                    &format!("A message is over the limit of {} MiB.", MAX_MESSAGE_BYTES >> 20),
                );
                return RelayEnd::Exited;
            }
            Some(NextLine::End) | None => break,
        }
    }
    match tokio::time::timeout(linger, in_flight.all(async |goes_on| goes_on)).await {
        Ok(false) => RelayEnd::Exited,
        Ok(true) | Err(_) => RelayEnd::Closed,
    }
}

fn write_out(text: &str) {
    let mut stdout = std::io::stdout().lock();
    let _ = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
}

fn send(message: &Value) {
    write_out(&format!("{message}\n"));
}

impl Relay<'_> {
    fn refuse(&self, id: &Value, code: i64, why: &str) {
        (self.complain)(why);
        send(&json_rpc::error(id, code, why));
    }

    fn parse(&self, line: &[u8]) -> Option<Value> {
        let parsed = serde_json::from_slice::<Value>(line);
        let (id, code) = match &parsed {
            Ok(message) if json_rpc::is_message(message) => return parsed.ok(),
            Ok(other) => (&other["id"], INVALID_REQUEST),
            Err(_) => (&Value::Null, PARSE_ERROR),
        };
        let shown = clip(&Secrets::shared().hide_in_log(String::from_utf8_lossy(line).trim()), 60);
        self.refuse(id, code, &format!("This line is not a JSON-RPC message: {shown}"));
        None
    }

    /// Returns whether the server goes on.
    async fn pass_on(&self, message: Value, line: Vec<u8>) -> bool {
        if self.agreed.borrow().needs_the_list_for(&message) {
            let mirrored = mirrored_arguments(self.server, &message).await;
            self.agreed.borrow_mut().mirrored = Some(mirrored);
        }
        let request = self.agreed.borrow().request(self.server, &HeaderMap::new(), &message, line.into());
        let Ok(connection) = Connection::open(self.server).await else {
            (self.complain)("The retrylab that this server belongs to has ended.");
            return false;
        };
        match exchange(connection, request, |other| send(&other)).await {
            Ok(reply) if message.get("id").is_some() && message.get("method").is_some() => {
                self.hand_back(&message, &reply)
            }
            Ok(_) => {}
            Err(NoAnswer::Truncated) => {
                write_out(&format!(
                    r#"{{"jsonrpc":"2.0","id":{},"result":{{"content":[{{"ty"#,
                    message["id"]
                ));
                return false;
            }
            Err(_) => return false,
        }
        true
    }

    fn hand_back(&self, request: &Value, reply: &Response<Value>) {
        let (id, body, status) = (&request["id"], reply.body(), reply.status());
        if request["method"] == "initialize" {
            self.agreed.replace(Agreed::from_reply(reply));
        }
        // An error about the ID itself has none.
        if json_rpc::is_message(body) && (body["id"] == *id || !is_valid_id(id)) {
            return send(body);
        }
        // Stdio has no sessions, so an error does not end one.
        if status == 404 {
            self.agreed.borrow_mut().session = None;
        }
        let detail = body["detail"].as_str().or(body["error"]["message"].as_str()).unwrap_or_default();
        if status == 413 {
            return self.refuse(id, INVALID_REQUEST, detail);
        }
        let mut error = json_rpc::error(id, INTERNAL_ERROR, format!("{status}. {detail}").trim_end());
        error["error"]["data"]["status"] = status.as_u16().into();
        if let Some(seconds) =
            reply.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse::<u64>().ok())
        {
            error["error"]["data"]["retry_after"] = seconds.into();
        }
        send(&error);
    }
}
