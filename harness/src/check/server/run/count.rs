//! Counts the effects of a trial, and believes a count only when it has stopped rising.

use tokio::time::{Instant, sleep_until};

use super::request::Write;
use super::session::Session;
use crate::check::effects::{Counter, Wait};
use crate::check::server::judge::{
    CountOf, EffectCount, EffectSource, Exchange, KeyTrial, ProbeStep, effects_of,
};
use crate::check::wire::http::Endpoint;
use crate::core::error::{Error, Result};

impl Session<'_> {
    /// Counts once, and keeps the highest count of the trial.
    pub async fn count_now(&self, trial: usize) -> Result<u64> {
        let mut counts = self.own_counts(trial).await?;
        let earlier = self.journal.trials()[trial].clone();
        for (index, tally) in counts.iter().enumerate() {
            if tally.count > earlier.counts.get(index).map_or(0, |earlier| earlier.count) {
                let is_duplicate = tally.times() > earlier.allowed;
                self.journal.note(trial, ProbeStep::Counted { tally: tally.clone(), is_duplicate });
            }
        }
        let mut parts: Vec<u64> = counts.iter().map(EffectCount::times).collect();
        if let Some(downstream) = self.downstream.as_ref().filter(|_| self.writes_downstream()) {
            let calls = downstream.calls();
            parts.push(calls.effects(trial));
            counts.extend(calls.counts(trial));
        }
        let is_by_ids = self.target.source() == EffectSource::ReplyIds;
        let effects = if is_by_ids { earlier.story.different_ids() } else { effects_of(parts) };
        let trial = &mut self.journal.trials()[trial];
        trial.note_count(effects);
        trial.counts = counts;
        Ok(effects)
    }

    /// Counts once. Unlike [`Self::count_now`], it is 0 as long as any one write or table falls short.
    pub async fn count_whole(&self, trial: usize) -> Result<u64> {
        self.count_now(trial).await?;
        Ok(self.journal.trials()[trial].whole_effects())
    }

    /// A tally for each of the target's counters.
    pub async fn own_counts(&self, trial: usize) -> Result<Vec<EffectCount>> {
        let KeyTrial { markers, prepared, .. } = self.journal.trials()[trial].clone();
        let mut counts = Vec::new();
        for (index, counter) in self.target.counters.iter().enumerate() {
            let mut count = 0_u64;
            for marker in &markers {
                count = count.saturating_add(self.count_with(counter, marker).await?);
            }
            counts.push(EffectCount {
                of: match counter {
                    Counter::Table(table) => CountOf::Table(table.name.clone()),
                    Counter::List(..) | Counter::Command(..) => CountOf::Counter,
                },
                count: count.saturating_sub(prepared.get(index).copied().unwrap_or(0)),
                usual: self.usual_counts[index],
            });
        }
        Ok(counts)
    }

    pub async fn counts_of(&self, marker: &str) -> Result<Vec<u64>> {
        let mut counts = Vec::new();
        for counter in &self.target.counters {
            counts.push(self.count_with(counter, marker).await?);
        }
        Ok(counts)
    }

    pub async fn count_with(&self, counter: &Counter, marker: &str) -> Result<u64> {
        let variables = self.server_variables();
        let variables: Vec<(&str, &str)> = variables.iter().map(|(name, value)| (*name, &**value)).collect();
        match counter {
            Counter::List(list, headers, timeout) => {
                Counter::List(self.list_address(list), headers.clone(), *timeout).count(marker, &[]).await
            }
            Counter::Command(..) | Counter::Table(_) => counter.count(marker, &variables).await,
        }
    }

    fn list_address(&self, list: &Endpoint) -> Endpoint {
        match &self.server {
            Some(server) if self.target.has_own_list => server.address.at(&list.target()),
            _ => list.clone(),
        }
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
            self.journal.note(trial, ProbeStep::NoEffect(self.target.terms.patience));
        }
        let too_many = self.journal.trials()[trial].allowed + 1;
        if before >= too_many {
            return Ok(before);
        }
        // A list that has filled its page shows no further effect. So one more write has to show in it.
        if self.target.has_own_counter() {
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

    /// Call it with a marker that has yet to be sent.
    pub async fn refuse_stray_counts(&self, marker: &str) -> Result<()> {
        for counter in &self.target.counters {
            // An error here is left for later: a log that is counted may not exist before the first write.
            if let Ok(count @ 1..) = self.count_with(counter, marker).await {
                return Err(miscounted(&format!("a marker that was never sent was counted {count} times")));
            }
        }
        Ok(())
    }

    /// The effects that the other user sees, where that can be asked.
    pub async fn count_as_other_user(&self, write: &Write) -> Option<u64> {
        let Some(Counter::List(list, mut headers, timeout)) = self.target.counters.last().cloned() else {
            return None;
        };
        // Credentials go to the service's own origin only.
        if !list.same_origin(&self.target.request.url) {
            return None;
        }
        headers.extend(self.target.request.other_user.clone());
        self.count_with(&Counter::List(list, headers, timeout), &write.marker).await.ok()
    }
}

pub(super) fn miscounted(problem: &str) -> Error {
    let help =
        "the count has to find exactly the items that hold the marker, on one page and within --patience";
    Error::new(problem).help(help).inconclusive()
}
