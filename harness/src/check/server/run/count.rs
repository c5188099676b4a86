//! Counts the effects of a trial, and believes a count only when it has stopped rising.

use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};

use super::ServerUnderTest;
use super::request::Write;
use super::session::Session;
use crate::check::effects::{Counter, Effects};
use crate::check::server::judge::{
    DownstreamCalls, EffectSource, Exchange, Grade, Probe, ProbeFinding, ProbeStep,
};
use crate::core::error::{Error, Result};

pub(super) const POLL: Duration = Duration::from_millis(10);
/// A count is believed once it has not moved for this long, and for twice the lag that has been seen.
pub(super) const CALM: Duration = Duration::from_millis(300);
/// The pauses between two counts double up to this.
const LONGEST_PAUSE: Duration = Duration::from_millis(400);

impl Session<'_> {
    pub fn calm(&self) -> Duration {
        (CALM + 2 * self.lag).min(self.patience())
    }

    /// An effect that was there at the first look has no lag, however long that look took.
    pub fn learn_lag(&mut self, waited: Duration) {
        if waited >= POLL {
            self.lag = self.lag.max(waited);
        }
    }

    /// Counts once, and keeps the highest count of the trial.
    pub async fn count_now(&mut self, trial: usize) -> Result<u64> {
        let effects = match (&self.downstream, &self.target.effects) {
            (Some(downstream), _) => downstream.look(|calls| calls.effects(trial)),
            (None, Some(effects)) => {
                let mut total = 0_u64;
                for marker in &self.trials[trial].markers {
                    total = total.saturating_add(effects.count(marker).await?);
                }
                total
            }
            (None, None) => self.different_ids(trial),
        };
        let known = &mut self.trials[trial];
        known.fell |= known.effects.is_some_and(|highest| effects < highest);
        if known.effects.is_none_or(|highest| effects > highest) {
            known.effects = Some(effects);
            if self.target.source() == EffectSource::Counter && effects > 0 {
                self.journal
                    .note(trial, ProbeStep::Counted { effects, is_duplicate: effects > known.allowed });
            }
        }
        Ok(effects)
    }

    /// Counts until there are `due` effects, or patience has run out.
    pub async fn count_until(&mut self, trial: usize, due: u64) -> Result<u64> {
        let mut waited = Duration::ZERO;
        loop {
            let effects = self.count_now(trial).await?;
            let is_unfinished =
                self.downstream.as_ref().is_some_and(|it| it.look(|calls| calls.is_unfinished(trial)));
            if effects >= due && (!is_unfinished || waited >= self.calm()) {
                return Ok(effects);
            }
            if waited >= self.patience() || self.target.source() == EffectSource::ReplyIds {
                return Ok(effects);
            }
            let pause = waited.clamp(POLL, LONGEST_PAUSE).min(self.patience() - waited);
            sleep(pause).await;
            waited += pause;
        }
    }

    /// The count once it can be believed. `due` is what the replies say that it should reach.
    pub async fn count(&mut self, trial: usize, due: u64) -> Result<u64> {
        let at_first = self.count_until(trial, due).await?;
        if at_first < due && self.target.source() != EffectSource::ReplyIds {
            self.journal.note(trial, ProbeStep::NoEffect(self.target.patience));
        }
        if at_first > self.trials[trial].allowed || self.target.source() == EffectSource::ReplyIds {
            return Ok(at_first);
        }
        // A list that has filled its page shows no further effect. So one more write has to show in it.
        if self.target.source() == EffectSource::Counter {
            let write = self.begin_aside(&self.target.body, 1);
            self.plain_write(&write).await?;
        }
        let mut effects = at_first;
        loop {
            sleep(self.calm()).await;
            let before = std::mem::replace(&mut effects, self.count_again(trial).await?);
            if effects < before {
                return Err(miscounted(&format!("the count fell from {before} to {effects}")));
            }
            if effects == before || effects > self.trials[trial].allowed {
                return Ok(effects);
            }
        }
    }

    /// A count that comes well after the trial's last reply.
    async fn count_again(&mut self, trial: usize) -> Result<u64> {
        let was_within_bounds =
            self.trials[trial].effects.is_some_and(|before| before <= self.trials[trial].allowed);
        let effects = self.count_now(trial).await?;
        // Where even a first effect lags, a second one that does so too says nothing about its cause.
        if was_within_bounds && effects > self.trials[trial].allowed && self.lag.is_zero() {
            self.trials[trial].rose_late = true;
        }
        Ok(effects)
    }

    /// Sends a write that belongs to no probe, and waits until it has been counted once.
    pub async fn plain_write(&mut self, write: &Write) -> Result<Exchange> {
        let reply = self.first(write).await?;
        if self.target.source() != EffectSource::Counter {
            return Ok(reply);
        }
        let replied = Instant::now();
        let mut count = self.count_now(write.trial).await?;
        if count == 0 {
            count = self.count_until(write.trial, 1).await?;
            self.learn_lag(if count == 1 { replied.elapsed().max(POLL) } else { Duration::ZERO });
        }
        if count != 1 {
            return Err(miscounted(&format!("one plain request was counted {count} times")));
        }
        Ok(reply)
    }

    /// A repeat may be answered at once, and written again much later.
    pub async fn wait_for_late_effects(&self) {
        if self.target.source() != EffectSource::ReplyIds {
            sleep_until(self.watch_until).await;
        }
    }

    /// Counts a last time, and returns whether the trial has too many effects. If this count fails,
    /// the earlier ones stand.
    pub async fn recount(&mut self, trial: usize) -> bool {
        if self.trials[trial].effects.is_some() {
            let _ = self.count_again(trial).await;
        }
        self.trials[trial].effects.is_some_and(|effects| effects > self.trials[trial].allowed)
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

    pub fn usual_writes(&self) -> Vec<String> {
        self.downstream.as_ref().map(|it| it.look(DownstreamCalls::usual_names)).unwrap_or_default()
    }

    /// Why `finding` may be wrong, because of what the stand-in cannot know.
    pub fn doubt(&self, probe: Probe, trial: usize, finding: &ProbeFinding) -> Option<String> {
        let downstream = self.downstream.as_ref()?;
        if finding.is_duplicate() {
            let look = downstream.look(|calls| calls.looked_first(trial).map(str::to_owned))?;
            return Some(format!(
                "before it wrote again, the server asked {look}, and the stand-in had only an empty answer; a real service might have shown it the first write"
            ));
        }
        let is_about_effects = finding.grade() <= Grade::Warn
            || matches!(finding, ProbeFinding::AnsweredTooEarly | ProbeFinding::RetrySkipped);
        if is_about_effects
            && probe.needs_command()
            && let Some(write) = downstream.look(|calls| calls.unusual_write(trial).map(str::to_owned))
        {
            return Some(format!(
                "after the fault the server wrote {write}, which no plain request does, and which may repeat or undo the work; if it does neither, add --harmless '{write}'"
            ));
        }
        Some(self.unreadable()?.message)
    }
}

pub(super) fn miscounted(problem: &str) -> Error {
    let help =
        "the count has to find exactly the items that hold the marker, on one page and within --patience";
    Error::new(problem).help(help).inconclusive()
}
