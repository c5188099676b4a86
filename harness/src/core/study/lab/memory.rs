//! Refuses a run that would not fit into memory, well before it gets there.

use retrylab_mock_service::{Micros, SECOND};

use super::settings::{Incident, STALL, Settings};
use crate::core::error::{Error, Result};

/// Reaching either of these two limits takes about 2 GB.
const MAX_IN_FLIGHT: usize = 2_000_000;
const MAX_KEYS: usize = 32_000_000;
/// This many writes in the queue take about 1.5 GB.
const MAX_WAITING: usize = 5_000_000;
/// The queue's growth is measured from this length to twice this length.
const WATCHED_FROM: usize = 100_000;
/// An estimate may be a little too high, so it refuses only a run that is clearly too large.
const MARGIN: f64 = 1.1;
const PILOT_SCALE: u32 = 100;

// What each thing takes, from the peak resident memory of runs that hold little else. They are rounded up.
const ACTION_BYTES: f64 = 1_300.0;
const DUPLICATE_BYTES: f64 = 64.0;
const KEY_BYTES: f64 = 100.0;
const WAITING_BYTES: f64 = 300.0;

/// The most that a run of a retrying strategy can hold: every action at once, with all its attempts
/// written, remembered and waiting.
pub fn most_bytes(settings: &Settings) -> f64 {
    // An action may be issued once more, and replayed after a crash.
    let starts = if settings.crash_share() > 0.0 { 3.0 } else { 2.0 };
    let waiting = if settings.workers.is_some() { WAITING_BYTES } else { 0.0 };
    let attempts = starts * f64::from(settings.retries() + 1);
    let actions = f64::from(settings.actions + settings.burst_size());
    actions * (ACTION_BYTES + attempts * (DUPLICATE_BYTES + KEY_BYTES + waiting))
}

/// Refuses at once a run whose need is known only when it has been made, if it could be too large.
pub(super) fn check_unforeseeable(settings: &Settings) -> Result<()> {
    match settings.max_bytes {
        Some(max_bytes) if settings.workers.is_some() && most_bytes(settings) > max_bytes => {
            Err(over_allowance(max_bytes))
        }
        _ => Ok(()),
    }
}

fn over_allowance(max_bytes: f64) -> Error {
    Error::new(format!("this run could hold more than the {} MB that it may use here", max_bytes / 1e6))
        .help("lower the actions or the retention, shorten the waits, or use the command line")
}

/// What a run holds at one moment.
#[derive(Clone, Copy)]
pub(super) struct Held {
    /// The actions that have arrived so far.
    pub arrived: u32,
    pub in_flight: usize,
    pub keys: usize,
    pub waiting: usize,
    pub tickets_written: u64,
}

impl Held {
    fn bytes(self) -> f64 {
        // An action remembers its duplicates for as long as it is in flight.
        let tickets_each = self.tickets_written as f64 / f64::from(self.arrived.max(1));
        self.in_flight as f64 * (ACTION_BYTES + tickets_each * DUPLICATE_BYTES)
            + self.keys as f64 * KEY_BYTES
            + self.waiting as f64 * WAITING_BYTES
    }
}

/// Looks at a run from time to time, and works out what it will come to hold.
pub(super) struct MemoryWatch {
    /// The real run holds this many times as much as the one that is watched.
    scale: f64,
    /// How long a client waits for a queued write, in seconds.
    patience: f64,
    /// The moment when the queue became long.
    first_long_queue: Option<Held>,
}

impl MemoryWatch {
    pub fn new(timeout: Micros) -> Self {
        Self { scale: 1.0, patience: timeout as f64 / SECOND as f64, first_long_queue: None }
    }

    /// For a large run: a hundredth of its traffic over the same time, and the watch for that. Where
    /// actions do not affect each other, it holds a hundredth as much.
    pub fn pilot(settings: &Settings, timeout: Micros) -> Option<(Settings, Self)> {
        let may_be_too_large = match settings.max_bytes {
            Some(max_bytes) => most_bytes(settings) > max_bytes,
            None => settings.actions as usize > MAX_IN_FLIGHT,
        };
        if !may_be_too_large || settings.workers.is_some() {
            return None;
        }
        let mut pilot = settings.clone();
        // A burst has the same size in any run, so it must not be multiplied.
        pilot.events.retain(|event| *event != Incident::Burst);
        pilot.actions /= PILOT_SCALE;
        pilot.rate /= f64::from(PILOT_SCALE);
        Some((pilot, Self { scale: f64::from(PILOT_SCALE) / MARGIN, ..Self::new(timeout) }))
    }

    pub fn check(&mut self, settings: &Settings, now: Micros, held: Held) -> Result<()> {
        if let Some(max_bytes) = settings.max_bytes
            && held.bytes() * self.scale > max_bytes
        {
            return Err(over_allowance(max_bytes));
        }
        let (more_waiting, more_in_flight) = self.growth_to_come(settings, now, held).unwrap_or_default();
        let max_queue = settings.queue.map_or(f64::MAX, f64::from);
        if (held.waiting as f64 + more_waiting).min(max_queue) > MAX_WAITING as f64 {
            let message = format!(
                "writes arrive faster than they are done, and over {MAX_WAITING} would wait in memory at once"
            );
            return Err(Error::new(message)
                .help("limit the queue with --queue, raise --workers, or lower --actions or --rate"));
        }
        // The clients of a growing queue pile up only until they time out or are turned away.
        let piled_up =
            (held.in_flight as f64 + more_in_flight).min(settings.rate * self.patience).min(max_queue);
        let in_flight = piled_up.max(held.in_flight as f64);
        if in_flight * self.scale > MAX_IN_FLIGHT as f64 || held.keys as f64 * self.scale > MAX_KEYS as f64 {
            let message = format!(
                "this run would hold over {MAX_IN_FLIGHT} actions or {MAX_KEYS} keys in memory at once"
            );
            return Err(
                Error::new(message).help("lower --actions, --rate or --retention, or shorten the waits")
            );
        }
        Ok(())
    }

    /// How many more writes will wait, and how many more actions be in flight, when the last action
    /// arrives. It is known only once a long queue has doubled.
    fn growth_to_come(&mut self, settings: &Settings, now: Micros, held: Held) -> Option<(f64, f64)> {
        // The end of a stall, or a breaker that opens, may yet stop the growth.
        let is_steady = settings.shared_breaker.is_none() && !(settings.stalls() && STALL.contains(&now));
        if !is_steady || held.waiting < WATCHED_FROM {
            self.first_long_queue = None;
            return None;
        }
        let then = *self.first_long_queue.get_or_insert(held);
        if held.waiting < 2 * then.waiting || held.arrived == then.arrived {
            return None;
        }
        let times =
            f64::from(settings.actions - held.arrived) / f64::from(held.arrived - then.arrived) / MARGIN;
        Some((
            times * (held.waiting - then.waiting) as f64,
            times * held.in_flight.saturating_sub(then.in_flight) as f64,
        ))
    }
}
