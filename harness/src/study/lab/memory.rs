//! Refuses a run that would not fit into memory, well before it gets there.

use retrylab_mock_service::Micros;

use super::settings::{STALL, Settings};
use crate::error::{Error, Result};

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

/// What a run holds at once.
#[derive(Clone, Copy, Default)]
pub(super) struct Held {
    pub actions: usize,
    pub keys: usize,
}

impl Held {
    pub fn check(self) -> Result<()> {
        if self.actions <= MAX_IN_FLIGHT && self.keys <= MAX_KEYS {
            return Ok(());
        }
        let message =
            format!("this run would hold over {MAX_IN_FLIGHT} actions or {MAX_KEYS} keys in memory at once");
        Err(Error::new(message).help("lower --actions, --rate or --retention, or shorten the waits"))
    }

    /// Checks the whole run by what its [`pilot`] held.
    pub fn check_scaled_up(self) -> Result<()> {
        let scaled = |count: usize| (count as f64 * f64::from(PILOT_SCALE) / MARGIN) as usize;
        Self { actions: scaled(self.actions), keys: scaled(self.keys) }.check()
    }
}

/// A large run with a hundredth of its traffic, over the same time. Where actions do not affect each
/// other, it holds a hundredth as much.
pub(super) fn pilot(settings: &Settings) -> Option<Settings> {
    if settings.actions as usize <= MAX_IN_FLIGHT || settings.has_load() {
        return None;
    }
    let mut pilot = settings.clone();
    pilot.actions /= PILOT_SCALE;
    pilot.rate /= f64::from(PILOT_SCALE);
    Some(pilot)
}

/// Works out from the queue's growth how long it will be when the last action arrives.
#[derive(Default)]
pub(super) struct QueueWatch {
    /// The actions that had arrived when the queue became long, and its length then.
    first_seen: Option<(u32, usize)>,
}

impl QueueWatch {
    pub fn check(&mut self, settings: &Settings, now: Micros, arrived: u32, waiting: usize) -> Result<()> {
        // The end of a stall, or a breaker that opens, may yet stop the growth.
        let is_steady = settings.shared_breaker.is_none() && !(settings.stalls() && STALL.contains(&now));
        let mut expected = waiting as f64;
        match self.first_seen {
            _ if !is_steady || waiting < WATCHED_FROM => self.first_seen = None,
            None => self.first_seen = Some((arrived, waiting)),
            Some((arrived_then, waiting_then)) if waiting >= 2 * waiting_then && arrived > arrived_then => {
                let per_action = (waiting - waiting_then) as f64 / f64::from(arrived - arrived_then);
                expected += per_action * f64::from(settings.actions - arrived) / MARGIN;
            }
            Some(_) => {}
        }
        if expected.min(settings.queue.map_or(f64::MAX, f64::from)) <= MAX_WAITING as f64 {
            return Ok(());
        }
        Err(Error::new(format!(
            "writes arrive faster than they are done, and over {MAX_WAITING} would wait in memory at once"
        ))
        .help("limit the queue with --queue, raise --workers, or lower --actions or --rate"))
    }
}
