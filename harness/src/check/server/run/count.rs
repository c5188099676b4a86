//! Counts the effects of a trial, and believes a count only when it has stopped rising.

use tokio::time::{Instant, sleep_until};

use super::request::Write;
use super::session::Session;
use crate::check::effects::{Counter, Wait};
use crate::check::server::judge::{EffectSource, Exchange, ProbeStep};
use crate::core::error::{Error, Result};

impl Session<'_> {
    /// Counts once, and keeps the highest count of the trial.
    pub async fn count_now(&self, trial: usize) -> Result<u64> {
        let effects = match (&self.downstream, &self.target.effects) {
            (Some(downstream), _) => downstream.calls().effects(trial),
            (None, Some(counter)) => {
                let markers = self.journal.trials()[trial].markers.clone();
                let mut total = 0_u64;
                for marker in markers {
                    total = total.saturating_add(counter.count(&marker).await?);
                }
                total
            }
            (None, None) => self.journal.trials()[trial].story.different_ids(),
        };
        let has_risen = self.journal.trials()[trial].note_count(effects);
        if has_risen && effects > 0 && self.target.source() == EffectSource::Counter {
            self.journal.note(trial, ProbeStep::Counted { effects, is_duplicate: self.has_too_many(trial) });
        }
        Ok(effects)
    }

    fn has_too_many(&self, trial: usize) -> bool {
        self.journal.trials()[trial].has_too_many()
    }

    pub async fn wait_for_count(&self, trial: usize, wait: Wait) -> Result<u64> {
        // The IDs in the replies are all there when the replies are.
        if self.target.source() == EffectSource::ReplyIds {
            return self.count_now(trial).await;
        }
        wait.run(&self.lag, async || self.count_now(trial).await).await
    }

    /// Counts until there are `due` effects, or patience has run out.
    pub async fn count_until(&self, trial: usize, due: u64) -> Result<u64> {
        let effects = self.wait_for_count(trial, Wait::until_reached(due, self.patience())).await?;
        let Some(downstream) = self.downstream.as_ref().filter(|_| effects >= due) else {
            return Ok(effects);
        };
        // The trial's other writes have to come before the next trial begins.
        let finished = async || Ok(u64::from(!downstream.calls().is_unfinished(trial)));
        Wait::until_reached(1, self.lag.calm(self.patience())).run(&self.lag, finished).await?;
        self.count_now(trial).await
    }

    /// The count once it can be believed. `due` is what the replies say that it should reach.
    pub async fn count(&mut self, trial: usize, due: u64) -> Result<u64> {
        let mut before = self.count_until(trial, due).await?;
        if self.target.source() == EffectSource::ReplyIds {
            return Ok(before);
        }
        if before < due {
            self.journal.note(trial, ProbeStep::NoEffect(self.target.patience));
        }
        let too_many = self.journal.trials()[trial].allowed + 1;
        if before >= too_many {
            return Ok(before);
        }
        // A list that has filled its page shows no further effect. So one more write has to show in it.
        if self.target.source() == EffectSource::Counter {
            self.plain_write(&self.begin_aside()).await?;
        }
        let count_again = async || {
            let effects = self.count_again(trial).await?;
            if effects < before {
                return Err(miscounted(&format!("the count fell from {before} to {effects}")));
            }
            before = effects;
            Ok(effects)
        };
        Wait { enough: too_many, ..Wait::until_settled(0, self.patience()) }.run(&self.lag, count_again).await
    }

    /// A count that comes after the one which followed the trial's last reply.
    async fn count_again(&self, trial: usize) -> Result<u64> {
        let had_too_many = self.has_too_many(trial);
        let effects = self.count_now(trial).await?;
        // Where even a first effect lags, a second one that does so too says nothing about its cause.
        if !had_too_many && self.has_too_many(trial) && self.lag.is_zero() {
            self.journal.trials()[trial].rose_late = true;
        }
        Ok(effects)
    }

    /// Counts again a trial that has been counted. If this count fails, the earlier ones stand.
    pub async fn recount(&self, trial: usize) {
        if self.journal.trials()[trial].effects.is_some() {
            let _ = self.count_again(trial).await;
        }
    }

    /// A repeat may be answered at once, and written again much later.
    pub async fn wait_for_late_effects(&self) {
        if self.target.source() != EffectSource::ReplyIds {
            sleep_until(self.watch_until).await;
        }
    }

    /// Sends a write that belongs to no probe, and waits until it has been counted once.
    pub async fn plain_write(&mut self, write: &Write) -> Result<Exchange> {
        let reply = self.first(write).await?;
        if self.target.source() == EffectSource::Counter {
            let wait = Wait { written_at: Some(Instant::now()), ..Wait::until_reached(1, self.patience()) };
            let count = self.wait_for_count(write.trial, wait).await?;
            if count != 1 {
                return Err(miscounted(&format!("one plain request was counted {count} times")));
            }
        }
        Ok(reply)
    }

    /// The effects that the other user sees, where that can be asked.
    pub async fn count_as_other_user(&self, write: &Write) -> Option<u64> {
        let Some(Counter::List(list, mut headers, timeout)) = self.target.effects.clone() else {
            return None;
        };
        // Credentials go to the service's own origin only.
        if !list.same_origin(&self.target.url) {
            return None;
        }
        headers.extend(self.target.other_user.clone());
        Counter::List(list, headers, timeout).count(&write.marker).await.ok()
    }
}

pub(super) fn miscounted(problem: &str) -> Error {
    let help =
        "the count has to find exactly the items that hold the marker, on one page and within --patience";
    Error::new(problem).help(help).inconclusive()
}
