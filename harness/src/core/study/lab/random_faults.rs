//! The seeded draws that decide what happens to one action's calls.

use retrylab_mock_service::{CallId, CallKind, Fate, Micros, Plan};

use super::figures::DuplicateSource;
use super::settings::Settings;
use crate::core::input::duration::LONGEST;
use crate::core::model::random::{Dice, Purpose, normal_quantile};
use crate::core::sim::{Faults, SimKey, WriteChange};

/// The numbers of [`Settings`] that every call needs, worked out once.
pub(super) struct FaultRates {
    request_loss: f64,
    reply_loss: f64,
    latency: f64,
    sigma: f64,
    answer_time: Micros,
    retention: Micros,
    pub crash_share: f64,
}

impl FaultRates {
    pub fn new(settings: &Settings) -> Self {
        let Settings { request_loss, sigma, answer_time, retention, .. } = *settings;
        Self {
            request_loss,
            reply_loss: settings.reply_loss(),
            latency: settings.latency() as f64,
            sigma,
            answer_time,
            retention,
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
    first_write: Option<BegunWrite>,
    duplicates: Vec<(BegunWrite, DuplicateSource)>,
}

#[derive(Clone, Copy)]
struct BegunWrite {
    key: Option<SimKey>,
    at: Micros,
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

    fn add_write(&mut self, write: BegunWrite) {
        let wrote_in_run = std::mem::replace(&mut self.wrote_in_run, true);
        let Some(first) = self.first_write else {
            self.first_write = Some(write);
            return;
        };
        let mut newest_first = self.duplicates.iter().rev().map(|(earlier, _)| *earlier).chain([first]);
        let under_same_key = newest_first.find(|earlier| write.key.is_some() && earlier.key == write.key);
        let cause = match (under_same_key, self.start) {
            (Some(earlier), _) if write.at - earlier.at >= self.rates.retention => {
                DuplicateSource::ExpiredKey
            }
            (Some(_), _) => DuplicateSource::Server,
            (None, Start::Reissue) if !wrote_in_run => DuplicateSource::Reissue,
            (None, Start::Replay) if !wrote_in_run => DuplicateSource::Replay,
            (None, _) => DuplicateSource::Retry,
        };
        self.duplicates.push((write, cause));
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

    fn submitted(&mut self, key: Option<SimKey>, sent_at: Micros, writes: WriteChange) {
        match (writes.began_one, writes.fenced_one) {
            (true, false) => self.add_write(BegunWrite { key, at: sent_at }),
            // The submit found an older ticket, so the write that it fenced off was a duplicate.
            (false, true) => drop(self.duplicates.pop()),
            // A write that takes the place of another adds none.
            (true, true) | (false, false) => {}
        }
    }
}
