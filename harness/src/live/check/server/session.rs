//! Sends a probe's requests, keeps a record of them, and counts their effects.

use std::collections::HashSet;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{join_all, try_join_all};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Request, Response};
use tokio::time::{Instant, sleep};

use super::identity::item_id;
use super::{MARKER, ServerUnderTest};
use crate::error::{Error, Result};
use crate::input::word::clip;
use crate::live::check::{Counter, Effects};
use crate::live::http::{Connection, within};
use crate::model::random::unpredictable;
use crate::model::trace::Answer;
use crate::study::server_check::{Exchange, Sent};

const MAX_REPLY_BYTES: usize = 1 << 20;
/// The wait before the second look for an effect. It doubles from there.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
/// The longest wait for an earlier write that a later one has overtaken.
const LONGEST_GRACE: Duration = Duration::from_secs(1);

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
    pub target: &'a ServerUnderTest,
    /// The quickest that a write was seen to be.
    pub write_time: Duration,
    /// The longest that an effect was seen to take to show after its reply.
    lag: Duration,
    /// The ID in the very first reply. If it comes again, it names something other than the item.
    opening_id: Option<String>,
    effects: Option<u64>,
    exchanges: Vec<Exchange>,
}

impl<'a> Session<'a> {
    pub async fn open(target: &'a ServerUnderTest) -> Result<Self> {
        let mut session = Self {
            target,
            write_time: Duration::MAX,
            lag: Duration::ZERO,
            opening_id: None,
            effects: None,
            exchanges: Vec::new(),
        };
        let write = Write::new(&target.body);
        // An error here is left for later: a log that is counted may not exist before the first write.
        if let Some(effects) = &target.effects
            && let Ok(count @ 1..) = effects.count(&write.marker).await
        {
            return Err(miscounted(&format!("a marker that was never sent was counted {count} times")));
        }
        session.opening_id = session.plain_write(&write).await?.id;
        if target.effects.is_none() && session.opening_id.is_none() {
            let error = Error::new("one plain request has no ID in its reply");
            return Err(error.help("count effects with --list-url or --count-cmd").inconclusive());
        }
        Ok(session)
    }

    /// Sends a write that belongs to no probe, and waits until it has been counted once.
    async fn plain_write(&mut self, write: &Write) -> Result<Exchange> {
        let reply = self.first(write).await?;
        self.exchanges.pop();
        let Some(effects) = &self.target.effects else { return Ok(reply) };
        let (patience, mut waited) = (Duration::from_micros(self.target.patience), Duration::ZERO);
        loop {
            match effects.count(&write.marker).await? {
                1 => break,
                0 if waited < patience => {}
                count => return Err(miscounted(&format!("one plain request was counted {count} times"))),
            }
            let pause = waited.max(FIRST_PAUSE).min(patience - waited);
            sleep(pause).await;
            waited += pause;
        }
        self.lag = self.lag.max(waited);
        Ok(reply)
    }

    /// A new write, which has to succeed for the probe to mean anything.
    pub async fn first(&mut self, write: &Write) -> Result<Exchange> {
        let reply = self.send(Sent::First, write).await?;
        if reply.succeeded() {
            self.write_time = self.write_time.min(reply.took);
            return Ok(reply);
        }
        let body = clip(&self.target.without_secrets(String::from_utf8_lossy(&reply.body).trim()), 200);
        let (got, help) = match reply.status() {
            None => ("no answer".to_owned(), "if the service is just slow, raise --timeout"),
            Some(code @ 300..=399) => {
                (format!("{code}, and redirects are not followed"), "give the final URL")
            }
            // Such a reply is the likeliest to quote the credentials, in a form that cannot be foreseen.
            Some(code @ (401 | 403)) => (code.to_string(), "give the credentials with --header"),
            Some(code) => (
                format!("{code}{}{body}", if body.is_empty() { "" } else { ": " }),
                "check the URL, --body and --header",
            ),
        };
        Err(Error::new(format!("a plain request got {got}")).help(help).inconclusive())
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
        let mut total = self.different_ids();
        if let Some(effects) = &self.target.effects {
            let expected = total.clamp(1, 2);
            total = count_all(effects, writes).await?;
            // The count may be too low because the service writes in the background, or because
            // the list has filled its page. So make one more write, wait until that one shows in
            // the list, and count again.
            if total < expected || !self.lag.is_zero() {
                let lag = self.lag;
                self.plain_write(&Write::new(&self.target.body)).await?;
                sleep(lag.min(LONGEST_GRACE)).await;
                total = count_all(effects, writes).await?;
            }
        }
        self.effects = Some(total);
        Ok(total)
    }

    /// The effects that the other user sees, where that can be asked.
    pub async fn count_as_other_user(&self, write: &Write) -> Option<u64> {
        let ServerUnderTest { url, effects, other_user, .. } = self.target;
        // Credentials go to the service's own origin only.
        let is_own_list =
            |effects: &Effects| matches!(&effects.counter, Counter::List(list) if list.same_origin(url));
        let mut theirs = effects.clone().filter(is_own_list)?;
        theirs.headers.extend(other_user.clone());
        theirs.count(&write.marker).await.ok()
    }

    pub fn different_ids(&self) -> u64 {
        self.exchanges.iter().filter_map(|exchange| exchange.id.as_ref()).collect::<HashSet<_>>().len() as u64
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
        let reply = match reply {
            Ok(reply) => reply,
            Err(why) => {
                return Ok(Exchange {
                    sent,
                    answer: Answer::Nothing(why),
                    id: None,
                    body: Bytes::new(),
                    took,
                });
            }
        };
        let answer = Answer::status(reply.status().as_u16());
        Ok(Exchange { sent, answer, id: self.new_item_id(&reply, write), body: reply.into_body(), took })
    }

    fn new_item_id(&self, reply: &Response<Bytes>, write: &Write) -> Option<String> {
        if !reply.status().is_success() {
            return None;
        }
        let id = Some(self.target.without_secrets(&item_id(reply, &write.marker)?));
        if id == self.opening_id { None } else { id }
    }

    fn request(&self, sent: Sent, write: &Write) -> Result<Request<Bytes>, hyper::http::Error> {
        let ServerUnderTest { url, method, headers, other_user, key_header, .. } = self.target;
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
}

async fn count_all(effects: &Effects, writes: &[&Write]) -> Result<u64> {
    Ok(try_join_all(writes.iter().map(|write| effects.count(&write.marker)))
        .await?
        .into_iter()
        .fold(0, u64::saturating_add))
}

fn miscounted(problem: &str) -> Error {
    let help =
        "the count has to find exactly the items that hold the marker, on one page and within --patience";
    Error::new(problem).help(help).inconclusive()
}
