//! What a run of the lab came to, and how sure that is.

use retrylab_mock_service::{MILLISECOND, Micros, SECOND};

use super::histogram::{Bin, Histogram};
use super::load::Load;
use super::settings::Settings;
use crate::core::input::{Word, words};
use crate::core::sim::World;

/// For a 95% interval.
const Z: f64 = 1.96;

words! {
    /// The six figures. Less is better in each.
    Figure "figure" {
        Duplicates = "duplicates_per_1000",
        NeverExecuted = "never_executed",
        P95 = "p95_ms",
        Attempts = "attempts_per_action",
        Unknown = "unknown_share",
        Keys = "steady_state_keys",
    }
}

words! {
    /// Why a duplicate was written.
    DuplicateSource "cause" {
        Retry = "retry",
        Reissue = "reissue",
        Replay = "replay",
        ExpiredKey = "expired_key",
        /// The key came again in time, and the server's design let it write again.
        Server = "server",
    }
}

/// A count for each action, kept as its sum and the sum of its squares.
#[derive(Clone, Copy, Debug, Default)]
struct Sums {
    total: u64,
    squares: u64,
}

impl Sums {
    fn add(&mut self, count: u64) {
        self.total += count;
        self.squares += count * count;
    }

    fn variance(self, actions: f64) -> f64 {
        let mean = self.total as f64 / actions;
        (self.squares as f64 / actions - mean * mean).max(0.0)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Figures {
    pub actions: u64,
    duplicates: Sums,
    attempts: Sums,
    causes: [u64; DuplicateSource::ALL.len()],
    never_executed: u64,
    unknown: u64,
    times: Histogram,
    p95_ms: u64,
    pub bins: Vec<Bin>,
    /// By the service's own count.
    pub tickets_written: u64,
    pub peak_keys: u64,
    steady_state_keys: f64,
    /// Actions affect each other, so one run does not show how far another seed may move the rates.
    pub is_coupled: bool,
    /// Only a run with load has it.
    pub load: Option<Load>,
}

impl Figures {
    pub(super) fn answered(&mut self, arrival: Micros, now: Micros, succeeded: bool) {
        self.times.add((now - arrival) / MILLISECOND);
        if let Some(load) = &mut self.load {
            load.add_answer(arrival, succeeded);
        }
        self.unknown += u64::from(!succeeded);
    }

    pub(super) fn ended(
        &mut self,
        attempts: u64,
        wrote: bool,
        duplicates: impl ExactSizeIterator<Item = DuplicateSource>,
    ) {
        self.actions += 1;
        self.attempts.add(attempts);
        self.never_executed += u64::from(!wrote);
        self.duplicates.add(duplicates.len() as u64);
        for cause in duplicates {
            self.causes[cause as usize] += 1;
        }
    }

    pub(super) fn finished(mut self, settings: &Settings, world: &World<'_>) -> Self {
        if let Some(load) = &mut self.load {
            load.demand = world.demand();
        }
        let service = world.service();
        let keys_per_action = service.keys_claimed() as f64 / self.actions as f64;
        Self {
            p95_ms: self.times.quantile(0.95),
            bins: self.times.bins(),
            times: Histogram::default(),
            tickets_written: service.tickets_written(),
            peak_keys: service.peak_keys() as u64,
            steady_state_keys: (keys_per_action * settings.rate * settings.retention as f64 / SECOND as f64)
                .round(),
            ..self
        }
    }

    pub fn value(&self, figure: Figure) -> f64 {
        let actions = self.actions as f64;
        match figure {
            Figure::Duplicates => {
                1e3 * (self.tickets_written + self.never_executed - self.actions) as f64 / actions
            }
            Figure::NeverExecuted => self.never_executed as f64,
            Figure::P95 => self.p95_ms as f64,
            Figure::Attempts => self.attempts.total as f64 / actions,
            Figure::Unknown => self.unknown as f64 / actions,
            Figure::Keys => self.steady_state_keys,
        }
    }

    pub fn duplicates_from(&self, cause: DuplicateSource) -> u64 {
        self.causes[cause as usize]
    }

    /// The 95% interval of a rate. It stays above zero width when nothing was seen.
    pub fn interval(&self, figure: Figure) -> Option<[f64; 2]> {
        if self.is_coupled {
            return None;
        }
        let actions = self.actions as f64;
        let around = |centre: f64, margin: f64| [(centre - margin).max(0.0), centre + margin];
        let wilson = |count: u64| {
            let count = count as f64;
            let margin = Z * (count * (actions - count) / actions + Z * Z / 4.0).sqrt();
            around(count + Z * Z / 2.0, margin).map(|bound| (bound / (actions + Z * Z)).min(1.0))
        };
        Some(match figure {
            Figure::Duplicates => {
                // A Poisson score interval, widened because one action's duplicates come together.
                let total = self.duplicates.total as f64;
                let clump = if total > 0.0 {
                    (self.duplicates.variance(actions) * actions / total).max(1.0)
                } else {
                    1.0
                };
                let clumps = total / clump;
                around(clumps + Z * Z / 2.0, Z * (clumps + Z * Z / 4.0).sqrt())
                    .map(|bound| 1e3 * bound * clump / actions)
            }
            Figure::NeverExecuted => wilson(self.never_executed).map(|share| share * actions),
            Figure::Unknown => wilson(self.unknown),
            Figure::Attempts => {
                around(self.value(figure), Z * (self.attempts.variance(actions) / actions).sqrt())
            }
            Figure::P95 | Figure::Keys => return None,
        })
    }
}
