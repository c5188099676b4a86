//! Sends a key again, and tells a server that says "done" from one that says "busy".
//!
//! Both may be a 409. So the first 409 to a retry is held against the reply to a plain repeat.

use std::time::Duration;

use tokio::time::sleep;

use super::request::Write;
use super::session::Session;
use crate::check::server::judge::rules::{ObservedKey, PlainRepeat};
use crate::check::server::judge::{Exchange, Sent};
use crate::core::error::Result;

impl Session<'_> {
    pub async fn send_twice(&mut self, write: &Write) -> Result<(Exchange, Exchange)> {
        let first = self.first(write).await?;
        // A server that answers first is still at work until its effect is there.
        self.count_until(write.trial, 1).await?;
        let second = self.send(Sent::Again, write).await?;
        self.plain_repeat =
            Some(PlainRepeat { first: first.clone(), second: second.clone(), trial: write.trial });
        Ok((first, second))
    }

    /// Returns the trial of the probe `repeat`. If that has not run, its two requests are sent now.
    pub async fn learn_plain_repeat(&mut self) -> Option<usize> {
        if self.plain_repeat.is_none() {
            let write = self.begin_aside();
            self.send_twice(&write).await.ok()?;
            self.count_now(write.trial).await.ok()?;
        }
        Some(self.plain_repeat.as_ref()?.trial)
    }

    /// Whether even a plain repeat writes again at once.
    pub async fn ignores_keys(&mut self) -> bool {
        let Some(trial) = self.learn_plain_repeat().await else { return false };
        self.recount(trial).await;
        let trial = &self.journal.trials()[trial];
        // A server that stores its order once and sends its email again does know the key.
        trial.has_too_many() && !trial.rose_late && !trial.has_stored_once()
    }

    pub async fn send_later(&mut self, write: &Write) -> Result<Exchange> {
        let reply = self.send(Sent::Later, write).await?;
        if reply.status() == Some(409) {
            self.learn_plain_repeat().await;
        }
        Ok(reply)
    }

    /// Whether `reply` is the 409 with which this server answers a key that has finished.
    pub fn says_done(&self, reply: &Exchange) -> bool {
        self.plain_repeat
            .as_ref()
            .is_some_and(|repeat| repeat.says_done(reply, self.target.request.is_webhook))
    }

    /// Retries once earlier work must have ended, and twice more while patience lasts. Returns the last reply.
    pub async fn retry_until(&mut self, write: &Write, is_final: fn(&Exchange) -> bool) -> Result<Exchange> {
        let mut waits = [self.patience() / 2; 2].into_iter();
        sleep(2 * self.write_time + Duration::from_millis(100)).await;
        loop {
            let reply = self.send_later(write).await?;
            // A server may word "done" and "busy" alike, so only an effect shows which it means.
            let is_done = self.says_done(&reply) && self.count_now(write.trial).await? > 0;
            match waits.next() {
                Some(wait) if !is_final(&reply) && !is_done => sleep(wait).await,
                _ => return Ok(reply),
            }
        }
    }

    /// Ends a trial with a count that can be believed. `due` is what the replies say that it should reach.
    pub async fn observe(
        &mut self,
        write: &Write,
        first: Exchange,
        last: Exchange,
        due: u64,
    ) -> Result<ObservedKey> {
        let effects = self.count(write.trial, due).await?;
        Ok(ObservedKey {
            last_says_done: self.says_done(&last),
            story: self.journal.trials()[write.trial].story.clone(),
            source: self.target.source(),
            holds_handlers: self.holds_handlers(),
            is_webhook: self.target.request.is_webhook,
            write_time: self.write_time,
            first,
            last,
            effects,
        })
    }

    /// The same, where an effect is due only if the last retry was told that the work is done.
    pub async fn observe_retried(
        &mut self,
        write: &Write,
        first: Exchange,
        last: Exchange,
    ) -> Result<ObservedKey> {
        let due = u64::from(last.succeeded() || self.says_done(&last));
        self.observe(write, first, last, due).await
    }
}
