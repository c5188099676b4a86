//! The seeded draws that decide what happens to one action's calls.

use retrylab_mock_service::{CallId, CallKind, Fate, Micros, Plan};

use super::figures::Cause;
use super::settings::Settings;
use crate::input::duration::LONGEST;
use crate::random::{Dice, Purpose, normal_quantile};
use crate::sim::{Faults, SimKey};

/// The numbers of [`Settings`] that every call needs, worked out once.
pub(super) struct Climate {
    request_loss: f64,
    reply_loss: f64,
    latency: f64,
    sigma: f64,
    answer_time: Micros,
}

impl Climate {
    pub fn new(settings: &Settings) -> Self {
        let Settings { request_loss, sigma, answer_time, .. } = *settings;
        Self {
            request_loss,
            reply_loss: settings.reply_loss(),
            latency: settings.latency() as f64,
            sigma,
            answer_time,
        }
    }
}

pub(super) struct Weather<'a> {
    climate: &'a Climate,
    dice: Dice,
    /// Why the strategy was started: `Retry` stands for its first run.
    run: Cause,
    attempts_in_run: u64,
    wrote_in_run: bool,
    first_write: Option<Option<SimKey>>,
    /// Each further write, with its key.
    duplicates: Vec<(Option<SimKey>, Cause)>,
}

impl<'a> Weather<'a> {
    pub fn new(climate: &'a Climate, dice: Dice) -> Self {
        let duplicates = Vec::new();
        Self {
            climate,
            dice,
            run: Cause::Retry,
            attempts_in_run: 0,
            wrote_in_run: false,
            first_write: None,
            duplicates,
        }
    }

    /// Each run has draws of its own, so the length of one does not shift those of the next.
    pub fn start_again(&mut self, why: Cause) {
        (self.run, self.attempts_in_run, self.wrote_in_run) = (why, 0, false);
    }

    pub fn wrote(&self) -> bool {
        self.first_write.is_some()
    }

    pub fn duplicates(&self) -> impl ExactSizeIterator<Item = Cause> {
        self.duplicates.iter().map(|(_, cause)| *cause)
    }
}

impl Faults for Weather<'_> {
    fn plan(&mut self, call: CallId) -> Plan {
        let attempt = (self.run as u64) << 16 | self.attempts_in_run;
        self.attempts_in_run += 1;
        let roll = |purpose| self.dice.roll(attempt, purpose);
        let mut plan = Plan::HEALTHY;
        plan.answer_time = self.climate.answer_time;
        if roll(Purpose::LoseRequest) < self.climate.request_loss {
            (plan.deliveries, plan.fate) = (0, Fate::Silent);
        } else if roll(Purpose::LoseReply) < self.climate.reply_loss {
            plan.fate = Fate::Silent;
        }
        if call.kind == CallKind::Submit {
            let factor = libm::exp(self.climate.sigma * normal_quantile(roll(Purpose::Latency)));
            plan.write_time = (self.climate.latency * factor).min(LONGEST as f64) as i64 as Micros;
        }
        plan
    }

    fn write_began(&mut self, key: Option<SimKey>) {
        let wrote_in_run = std::mem::replace(&mut self.wrote_in_run, true);
        let Some(first_key) = self.first_write else {
            self.first_write = Some(key);
            return;
        };
        let wrote_under_key =
            key.is_some() && (key == first_key || self.duplicates.iter().any(|(earlier, _)| *earlier == key));
        let cause = match (wrote_under_key, wrote_in_run) {
            (true, _) => Cause::ExpiredKey,
            (false, true) => Cause::Retry,
            (false, false) => self.run,
        };
        self.duplicates.push((key, cause));
    }
}
