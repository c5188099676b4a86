//! The seeded draws that decide what happens to one action's calls.

use retrylab_mock_service::{CallId, CallKind, Fate, Micros, Plan};

use super::figures::DuplicateSource;
use super::settings::Settings;
use crate::input::duration::LONGEST;
use crate::model::random::{Dice, Purpose, normal_quantile};
use crate::sim::{Faults, SimKey};

/// The numbers of [`Settings`] that every call needs, worked out once.
pub(super) struct FaultRates {
    request_loss: f64,
    reply_loss: f64,
    latency: f64,
    sigma: f64,
    answer_time: Micros,
    pub crash_share: f64,
}

impl FaultRates {
    pub fn new(settings: &Settings) -> Self {
        let Settings { request_loss, sigma, answer_time, .. } = *settings;
        Self {
            request_loss,
            reply_loss: settings.reply_loss(),
            latency: settings.latency() as f64,
            sigma,
            answer_time,
            crash_share: settings.crash_share(),
        }
    }
}

/// Why an agent starts its strategy. The number is a part of every draw in that run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    First = 0,
    /// The strategy ended without success, and the agent issues the action once more.
    Reissue = 1,
    /// The agent crashed after the action had ended, and repeats its last call.
    Replay = 2,
}

/// The faults of one action. It also watches the action's writes, to tell where its duplicates come from.
pub(super) struct RandomFaults<'a> {
    rates: &'a FaultRates,
    dice: Dice,
    start: Start,
    attempts_in_run: u64,
    wrote_in_run: bool,
    /// The key of the first write, which may have had none.
    first_write: Option<Option<SimKey>>,
    /// Each further write, with its key.
    duplicates: Vec<(Option<SimKey>, DuplicateSource)>,
}

impl<'a> RandomFaults<'a> {
    pub fn new(rates: &'a FaultRates, dice: Dice) -> Self {
        Self {
            rates,
            dice,
            start: Start::First,
            attempts_in_run: 0,
            wrote_in_run: false,
            first_write: None,
            duplicates: Vec::new(),
        }
    }

    /// Each run has draws of its own, so the length of one does not shift those of the next.
    pub fn start_again(&mut self, start: Start) {
        self.start = start;
        self.attempts_in_run = 0;
        self.wrote_in_run = false;
    }

    pub fn wrote(&self) -> bool {
        self.first_write.is_some()
    }

    pub fn duplicates(&self) -> impl ExactSizeIterator<Item = DuplicateSource> {
        self.duplicates.iter().map(|(_, cause)| *cause)
    }
}

impl Faults for RandomFaults<'_> {
    fn plan(&mut self, call: CallId) -> Plan {
        let attempt = (self.start as u64) << 16 | self.attempts_in_run;
        self.attempts_in_run += 1;
        let roll = |purpose| self.dice.roll(attempt, purpose);
        let mut plan = Plan::HEALTHY;
        plan.answer_time = self.rates.answer_time;
        if roll(Purpose::LoseRequest) < self.rates.request_loss {
            plan.deliveries = 0;
            plan.fate = Fate::Silent;
        } else if roll(Purpose::LoseReply) < self.rates.reply_loss {
            plan.fate = Fate::Silent;
        }
        if call.kind == CallKind::Submit {
            let factor = libm::exp(self.rates.sigma * normal_quantile(roll(Purpose::Latency)));
            plan.write_time = (self.rates.latency * factor).min(LONGEST as f64) as i64 as Micros;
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
        let cause = if wrote_under_key {
            DuplicateSource::ExpiredKey
        } else if wrote_in_run {
            DuplicateSource::Retry
        } else {
            match self.start {
                Start::First => DuplicateSource::Retry,
                Start::Reissue => DuplicateSource::Reissue,
                Start::Replay => DuplicateSource::Replay,
            }
        };
        self.duplicates.push((key, cause));
    }
}
