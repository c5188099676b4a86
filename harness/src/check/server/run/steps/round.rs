//! The keys that are probed side by side, and their requests that have yet to be answered.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep, sleep_until};

use crate::check::effects::CALM;
use crate::check::server::judge::{Disturbance, Exchange, KeyReplies, Sent};
use crate::check::server::run::recovery::between_retries;
use crate::check::server::run::request::Write;
use crate::check::server::run::session::Session;
use crate::core::error::Result;
use crate::core::model::trace::NoAnswer;

pub(super) struct ProbedKey {
    pub disturbance: Disturbance,
    pub write: Write,
    pub first: Option<Exchange>,
    /// The reply to its latest retry.
    pub last: Option<Exchange>,
    pub is_retrying: bool,
    /// It is to be retried until a retry succeeds.
    pub wants_retry: bool,
    /// Its retry could not get at the database, because of what was held.
    pub was_blocked: bool,
}

impl ProbedKey {
    pub fn new(disturbance: Disturbance, write: Write) -> Self {
        Self {
            disturbance,
            write,
            first: None,
            last: None,
            is_retrying: false,
            wants_retry: false,
            was_blocked: false,
        }
    }

    pub fn first_succeeded(&self) -> bool {
        self.first.as_ref().is_some_and(Exchange::succeeded)
    }

    pub fn retry_succeeded(&self) -> bool {
        self.last.as_ref().is_some_and(Exchange::succeeded)
    }

    pub fn needs_retry(&self) -> bool {
        self.wants_retry && !self.retry_succeeded()
    }

    /// Its latest retry got neither a success nor "busy".
    pub fn is_failing(&self) -> bool {
        self.needs_retry() && (self.is_retrying || !self.last.as_ref().is_some_and(Exchange::is_busy))
    }

    pub fn replies(&self, session: &Session<'_>) -> KeyReplies {
        let timed_out = |sent| Exchange::without_answer(sent, NoAnswer::TimedOut, Duration::ZERO);
        let first = self.first.clone().unwrap_or_else(|| timed_out(Sent::First));
        let last = if self.is_retrying { Some(timed_out(Sent::Later)) } else { self.last.clone() };
        let last = last.unwrap_or_else(|| first.clone());
        KeyReplies { last_says_done: session.says_done(&last), first, last }
    }
}

/// Dropping it closes the connections of its open requests.
#[derive(Default)]
pub(super) struct KeyRound<'a> {
    pub keys: Vec<ProbedKey>,
    /// Each gives its trial and its reply.
    open: FuturesUnordered<LocalBoxFuture<'a, (usize, Exchange)>>,
    /// The trials whose first request has succeeded, also those that are no key of the round.
    served: Vec<usize>,
}

impl<'a> KeyRound<'a> {
    pub fn trials(&self) -> Vec<usize> {
        self.keys.iter().map(|key| key.write.trial).collect()
    }

    /// The request makes progress only in [`Self::during`] and [`Self::until`], and has no timeout but theirs.
    pub async fn send(&mut self, session: &mut Session<'a>, sent: Sent, write: &Write) -> Result<()> {
        let (outgoing, trial) = (session.prepare(sent, write).await?, write.trial);
        self.open
            .push(async move { (trial, outgoing.send_until(std::future::pending()).await) }.boxed_local());
        Ok(())
    }

    /// Takes in replies while `work` runs.
    pub async fn during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                biased;
                Some((trial, reply)) = self.open.next() => self.take(trial, reply),
                result = &mut work => return result,
            }
        }
    }

    /// Takes in replies until `is_over` holds, for at most `longest`. Returns whether it holds.
    pub async fn until(&mut self, longest: Duration, is_over: impl Fn(&Self) -> bool) -> bool {
        let deadline = Instant::now() + longest;
        while !is_over(self) {
            tokio::select! {
                biased;
                Some((trial, reply)) = self.open.next() => self.take(trial, reply),
                () = sleep_until(deadline) => return false,
            }
        }
        true
    }

    /// Whether the latest key meets its fault within `longest`. With `ends_on_success`, its success ends the wait.
    pub async fn last_key_meets(
        &mut self,
        fault: impl Future<Output = ()>,
        longest: Duration,
        ends_on_success: bool,
    ) -> bool {
        let give_up = async {
            let is_over =
                |round: &Self| ends_on_success && round.keys.last().is_some_and(ProbedKey::first_succeeded);
            if self.until(longest, is_over).await {
                // A step may come just after the reply.
                self.pause(CALM).await;
            }
        };
        tokio::select! {
            biased;
            () = fault => true,
            () = give_up => false,
        }
    }

    pub async fn pause(&mut self, span: Duration) {
        self.during(sleep(span)).await;
    }

    fn take(&mut self, trial: usize, reply: Exchange) {
        if reply.sent == Sent::First && reply.succeeded() {
            self.served.push(trial);
        }
        match self.keys.iter_mut().find(|key| key.write.trial == trial) {
            Some(key) if reply.sent == Sent::First => key.first = Some(reply),
            Some(key) => (key.last, key.is_retrying) = (Some(reply), false),
            None => {}
        }
    }

    /// Whether a request under a new key succeeds within `longest`.
    pub async fn serves_a_new_key(&mut self, session: &mut Session<'a>, longest: Duration) -> Result<bool> {
        let write = session.begin_aside();
        self.send(session, Sent::First, &write).await?;
        Ok(self.until(longest, |round| round.served.contains(&write.trial)).await)
    }

    /// Retries each key that wants it, until it succeeds or `deadline` has passed. The last retries may still be open then.
    pub async fn retry_until(&mut self, session: &mut Session<'a>, deadline: Instant) -> Result<()> {
        while self.keys.iter().any(ProbedKey::needs_retry) && Instant::now() < deadline {
            self.retry_once(session).await?;
            let pause = between_retries(session).min(deadline - Instant::now());
            self.until(pause, |round| !round.keys.iter().any(ProbedKey::needs_retry)).await;
        }
        Ok(())
    }

    /// Sends a retry for each key that needs one, and has none open.
    pub async fn retry_once(&mut self, session: &mut Session<'a>) -> Result<()> {
        for index in 0..self.keys.len() {
            if self.keys[index].needs_retry() && !self.keys[index].is_retrying {
                let write = self.keys[index].write.clone();
                self.during(session.revive(write.trial)).await?;
                self.send(session, Sent::Later, &write).await?;
                self.keys[index].is_retrying = true;
            }
        }
        Ok(())
    }

    /// Retries for all of the patience. However slow the replies, the last retry leaves only after that.
    pub async fn retry_patiently(&mut self, session: &mut Session<'a>) -> Result<()> {
        let timeout = Duration::from_micros(session.target.timeout);
        let all_answered = |round: &Self| !round.keys.iter().any(|key| key.is_retrying);
        self.retry_until(session, Instant::now() + session.patience()).await?;
        let was_answered = self.until(timeout, all_answered).await;
        self.retry_once(session).await?;
        self.until(if was_answered { timeout } else { between_retries(session) }, all_answered).await;
        Ok(())
    }
}
