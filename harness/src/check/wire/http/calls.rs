//! Makes a strategy's calls, which are submit, status, read and search, as HTTP requests.

use std::time::{Duration, Instant};

use bytes::Bytes;
use hyper::header::{ACCEPT, CONTENT_TYPE};
use hyper::http::request::Builder;
use hyper::{HeaderMap, Request, Response};
use retrylab_mock_service::{Micros, Progress};
use serde_json::Value;

use super::connection::{Connection, retry_after, within};
use super::endpoint::Endpoint;
use crate::core::error::Result;
use crate::core::model::profile::Route;
use crate::core::model::trace::{Answer, NoAnswer};
use crate::core::strategy::{Fetched, Status};

const MAX_REPLY_BYTES: usize = 64 << 10;
/// A server may have closed a connection that has been idle for longer, and a request sent into that is lost.
const MAX_IDLE: Duration = Duration::from_millis(100);

pub struct Caller {
    origin: Endpoint,
    /// The body of a submit.
    pub input: Bytes,
    headers: HeaderMap,
    /// Opened ahead of the next call.
    ready: Option<(Connection, Instant)>,
    /// That of the latest reply.
    pub retry_after: Option<Micros>,
}

impl Caller {
    pub fn new(origin: Endpoint, input: Bytes, headers: HeaderMap) -> Self {
        Self { origin, input, headers, ready: None, retry_after: None }
    }

    /// Has a fresh connection ready for the next call.
    pub async fn connect(&mut self, timeout: Micros) -> Result<()> {
        self.ready.take_if(|(connection, opened)| connection.is_closed() || opened.elapsed() > MAX_IDLE);
        if self.ready.is_none() {
            self.ready = Some((Connection::open_within(&self.origin, timeout).await?, Instant::now()));
        }
        Ok(())
    }

    pub async fn submit(&mut self, route: &Route, key: Option<&String>, timeout: Micros) -> Answer {
        let mut request = Request::post(route.path("")).header(CONTENT_TYPE, "application/json");
        if let Some(key) = key {
            request = request.header("idempotency-key", key);
        }
        match self.exchange(request, self.input.clone(), timeout).await {
            Ok(reply) => answer(&reply),
            Err(why) => Answer::Nothing(why),
        }
    }

    pub async fn status(&mut self, route: &Route, id: &str, timeout: Micros) -> Fetched<Status<String>> {
        match self.read(route, id, timeout).await {
            Fetched::Document(document) => match status(&document) {
                Some(status) => Fetched::Document(status),
                None => Fetched::Other(Answer::status(200)),
            },
            Fetched::Other(answer) => Fetched::Other(answer),
        }
    }

    pub async fn read(&mut self, route: &Route, id: &str, timeout: Micros) -> Fetched<Value> {
        let reply = match self.exchange(Request::get(route.path(id)), Bytes::new(), timeout).await {
            Ok(reply) => reply,
            Err(why) => return Fetched::Other(Answer::Nothing(why)),
        };
        match serde_json::from_slice(reply.body()) {
            Ok(document) if reply.status() == 200 => Fetched::Document(document),
            _ => Fetched::Other(answer(&reply)),
        }
    }

    /// The ID of a ticket that has this subject, if there is one.
    pub async fn search(&mut self, subject: &str, timeout: Micros) -> Fetched<Option<String>> {
        match self.read(&Route::SEARCH, subject, timeout).await {
            Fetched::Document(Value::Array(found)) => {
                Fetched::Document(found.first().and_then(|ticket| ticket["id"].as_str()).map(str::to_owned))
            }
            Fetched::Document(_) => Fetched::Other(Answer::status(200)),
            Fetched::Other(answer) => Fetched::Other(answer),
        }
    }

    async fn exchange(
        &mut self,
        request: Builder,
        body: Bytes,
        timeout: Micros,
    ) -> Result<Response<Bytes>, NoAnswer> {
        let mut request =
            request.header(ACCEPT, "application/json").body(body).map_err(|_| NoAnswer::Unreachable)?;
        // The protocol's own headers go over the user's.
        let own = std::mem::replace(request.headers_mut(), self.headers.clone());
        request.headers_mut().extend(own);
        let reply = within(timeout, async {
            let connection = match self.ready.take() {
                Some((connection, _)) => connection,
                None => Connection::open(&self.origin).await.map_err(|_| NoAnswer::Unreachable)?,
            };
            connection.send(request, MAX_REPLY_BYTES).await
        })
        .await;
        self.retry_after = reply.as_ref().ok().and_then(|reply| retry_after(reply.headers()));
        reply
    }
}

fn answer(reply: &Response<Bytes>) -> Answer {
    Answer::Status { code: reply.status().as_u16(), retry_after: retry_after(reply.headers()) }
}

fn status(document: &Value) -> Option<Status<String>> {
    let text = |member: &str| document.get(member)?.as_str().filter(|text| !text.is_empty());
    let progress = match text("status")? {
        "succeeded" => Progress::Succeeded(text("resource_id")?.to_owned()),
        "pending" => Progress::Pending,
        "failed" => Progress::Failed,
        "unknown" => Progress::Unknown,
        _ => return None,
    };
    Some(Status { request_id: text("request_id")?.to_owned(), progress })
}
