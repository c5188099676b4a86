//! Sends a probe's requests, keeps a record of them, and counts their effects.

use std::collections::HashSet;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{join_all, try_join_all};
use hyper::header::{CONTENT_TYPE, HeaderValue, LOCATION};
use hyper::{Request, Response};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{MARKER, Target};
use crate::error::{Error, Result};
use crate::input::word::clip;
use crate::random::unpredictable;
use crate::trace::{Answer, Silence};
use crate::wire::{Connection, within};

const MAX_REPLY_BYTES: usize = 1 << 20;
/// The pauses between looks for the first effect, in a service that writes in the background.
const LAGS_MS: [u64; 6] = [0, 100, 200, 400, 800, 1_600];

/// One request, in words that hold no key and no header value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sent {
    First,
    Again,
    Later,
    AtOnce,
    HungUp,
    OtherBody,
    OtherKey,
    OtherUser,
}

#[derive(Clone, Debug)]
pub struct Exchange {
    pub sent: Sent,
    pub answer: Answer,
    /// The ID of the item in a successful reply.
    pub id: Option<String>,
    pub(super) body: Bytes,
    pub(super) took: Duration,
}

impl Exchange {
    pub fn status(&self) -> Option<u16> {
        if let Answer::Status { code, .. } = self.answer { Some(code) } else { None }
    }

    pub(super) fn succeeded(&self) -> bool {
        matches!(self.status(), Some(200..=299))
    }

    /// The service says that the key's first request is still running.
    pub(super) fn is_busy(&self) -> bool {
        matches!(self.status(), Some(409 | 423 | 425))
    }
}

/// A body with a marker of its own, under a key of its own.
#[derive(Clone)]
pub(super) struct Write {
    pub key: String,
    marker: String,
    body: String,
}

impl Write {
    pub fn new(template: &str) -> Self {
        let marker = format!("rl{:016x}", unpredictable());
        // A version 4 UUID, since some services take nothing else.
        let hex = format!("{:016x}{:016x}", unpredictable(), unpredictable());
        let key = format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..]);
        Self { key, body: template.replace(MARKER, &marker), marker }
    }
}

pub(super) struct Session<'a> {
    pub target: &'a Target,
    /// The quickest that a write was seen to be.
    pub write_time: Duration,
    /// How long an effect may take to show after its reply.
    lag: Duration,
    effects: Option<u64>,
    exchanges: Vec<Exchange>,
}

impl<'a> Session<'a> {
    pub async fn open(target: &'a Target) -> Result<Self> {
        let mut session = Self {
            target,
            write_time: Duration::MAX,
            lag: Duration::ZERO,
            effects: None,
            exchanges: Vec::new(),
        };
        let write = Write::new(&target.body);
        let reply =
            session.first(&write).await.map_err(|error| error.help("check the URL, --body and --header"))?;
        let mut effects = 0;
        for lag in LAGS_MS.map(Duration::from_millis) {
            session.lag = lag;
            effects = session.count(&[&write]).await?;
            if effects > 0 || target.effects.is_none() {
                break;
            }
        }
        session.lag *= 3;
        session.take_record();
        let (problem, help) = match effects {
            1 => return Ok(session),
            0 if reply.id.is_none() && target.effects.is_none() => {
                ("has no ID in its reply".to_owned(), "count effects with --list-url or --count-cmd")
            }
            _ => (
                format!("was counted {effects} times"),
                "the count has to find exactly the items that hold the marker, on one page",
            ),
        };
        Err(Error::new(format!("one plain request {problem}")).help(help).inconclusive())
    }

    /// A new write, which has to succeed for the probe to mean anything.
    pub async fn first(&mut self, write: &Write) -> Result<Exchange> {
        let reply = self.send(Sent::First, write).await?;
        if reply.succeeded() {
            self.write_time = self.write_time.min(reply.took);
            return Ok(reply);
        }
        let got = reply.status().map_or_else(|| "no answer".to_owned(), |status| status.to_string());
        let detail = match reply.status() {
            Some(300..=399) => ", and redirects are not followed".to_owned(),
            _ if reply.body.is_empty() => String::new(),
            _ => {
                format!(": {}", clip(&self.without_secrets(String::from_utf8_lossy(&reply.body).trim()), 200))
            }
        };
        Err(Error::new(format!("a plain request got {got}{detail}")).inconclusive())
    }

    pub async fn send(&mut self, sent: Sent, write: &Write) -> Result<Exchange> {
        self.send_for(self.target.timeout, sent, write).await
    }

    /// Closes the connection if the reply has not come after `timeout`.
    pub async fn send_for(&mut self, timeout: u64, sent: Sent, write: &Write) -> Result<Exchange> {
        let exchange = self.exchange(self.connect().await?, timeout, sent, write).await?;
        self.exchanges.push(exchange.clone());
        Ok(exchange)
    }

    /// All connections are made first, so that the requests leave together.
    pub async fn send_at_once(&mut self, copies: usize, write: &Write) -> Result<Vec<Exchange>> {
        let connections = try_join_all((0..copies).map(|_| self.connect())).await?;
        let sends = connections
            .into_iter()
            .map(|connection| self.exchange(connection, self.target.timeout, Sent::AtOnce, write));
        let mut exchanges = join_all(sends).await.into_iter().collect::<Result<Vec<_>>>()?;
        exchanges.sort_by_key(|exchange| (exchange.status(), exchange.id.clone()));
        self.exchanges.extend(exchanges.clone());
        Ok(exchanges)
    }

    /// The effects of these writes: counted, or else the different IDs in this probe's replies.
    pub async fn count(&mut self, writes: &[&Write]) -> Result<u64> {
        let mut total = 0;
        if let Some(effects) = &self.target.effects {
            sleep(self.lag).await;
            for write in writes {
                total += effects.count(&write.marker).await?;
            }
        } else {
            total = self
                .exchanges
                .iter()
                .filter_map(|exchange| exchange.id.as_ref())
                .collect::<HashSet<_>>()
                .len() as u64;
        }
        self.effects = Some(total);
        Ok(total)
    }

    /// The last count and the exchanges since this was last called.
    pub fn take_record(&mut self) -> (Option<u64>, Vec<Exchange>) {
        (self.effects.take(), std::mem::take(&mut self.exchanges))
    }

    async fn connect(&self) -> Result<Connection> {
        Connection::open_within(&self.target.url, self.target.timeout).await
    }

    async fn exchange(
        &self,
        connection: Connection,
        timeout: u64,
        sent: Sent,
        write: &Write,
    ) -> Result<Exchange> {
        let request = self
            .request(sent, write)
            .map_err(|cause| Error::new(format!("cannot build the request: {cause}")))?;
        let started = Instant::now();
        let reply = within(timeout, connection.send(request, MAX_REPLY_BYTES)).await;
        let took = started.elapsed();
        let id = reply.as_ref().ok().filter(|reply| reply.status().is_success()).and_then(item_id);
        let answer = reply.as_ref().map_or_else(
            |silence: &Silence| Answer::Nothing(*silence),
            |reply| Answer::status(reply.status().as_u16()),
        );
        Ok(Exchange {
            sent,
            answer,
            id: id.map(|id| self.without_secrets(&id)),
            body: reply.map(Response::into_body).unwrap_or_default(),
            took,
        })
    }

    fn request(&self, sent: Sent, write: &Write) -> Result<Request<Bytes>, hyper::http::Error> {
        let Target { url, method, headers, other_user, key_header, .. } = self.target;
        let mut request =
            Request::builder().method(method).uri(url.target()).body(Bytes::from(write.body.clone()))?;
        let all = request.headers_mut();
        all.extend(headers.clone());
        if sent == Sent::OtherUser {
            all.extend(other_user.clone());
        }
        let is_json = write.body.trim_start().starts_with(['{', '[']);
        all.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(if is_json {
            "application/json"
        } else {
            "application/x-www-form-urlencoded"
        }));
        all.insert(key_header, write.key.parse()?);
        Ok(request)
    }

    /// A service may echo what it was sent.
    fn without_secrets(&self, text: &str) -> String {
        let values = self
            .target
            .headers
            .values()
            .chain(self.target.other_user.values())
            .map(|value| String::from_utf8_lossy(value.as_bytes()));
        values.fold(text.to_owned(), |text, value| {
            // A very short word would be found in IDs by chance.
            value
                .split([' ', ';', '='])
                .filter(|part| part.len() >= 4)
                .fold(text, |text, part| text.replace(part, "REDACTED"))
        })
    }
}

/// `id` in the reply or in what it wraps, else its `Location`, else a member such as `order_id`.
fn item_id(reply: &Response<Bytes>) -> Option<String> {
    let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    let find = |wanted: fn(&str) -> bool| {
        let objects = body
            .as_object()
            .into_iter()
            .flat_map(|top| [top].into_iter().chain(top.values().filter_map(Value::as_object)));
        objects.flatten().filter(|(name, _)| wanted(name)).find_map(|(_, value)| match value {
            Value::String(text) => Some(text.clone()),
            other => other.as_number().map(ToString::to_string),
        })
    };
    let names_own_id = |name: &str| {
        let is_foreign = ["request", "trace", "correlation", "user", "customer", "account"]
            .iter()
            .any(|word| name.starts_with(word));
        (name.ends_with("_id") || name.ends_with("Id")) && !is_foreign
    };
    let location = || Some(reply.headers().get(LOCATION)?.to_str().ok()?.to_owned());
    find(|name| ["id", "_id", "uuid"].contains(&&*name.to_lowercase()))
        .or_else(location)
        .or_else(|| find(names_own_id))
}
