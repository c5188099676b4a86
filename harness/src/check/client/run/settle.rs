//! Counts the effects in the user's own service, whose count may lag behind its writes.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::check::effects::Effects;
use crate::check::job::JobCall;
use crate::core::error::Result;

const POLL: Duration = Duration::from_millis(50);
/// A count is believed once it has not moved for this long, and for a multiple of the lag that has been seen.
const SHORTEST_CALM: Duration = Duration::from_millis(300);
const CALM_PER_LAG: u32 = 2;

pub struct UpstreamCount {
    effects: Effects,
    /// The longest wait for an effect that is due.
    patience: Duration,
    /// The longest that an effect has taken to show.
    lag: Cell<Duration>,
    /// The keys that the service has seen in earlier runs.
    used_keys: RefCell<HashSet<String>>,
}

impl UpstreamCount {
    pub fn new(effects: Effects, patience: Duration) -> Self {
        Self { effects, patience, lag: Cell::default(), used_keys: RefCell::default() }
    }

    pub(super) async fn now(&self) -> Result<u64> {
        self.effects.count("").await
    }

    /// The count once it has stopped rising. `due` is what it should reach, and `idle_for` is how long
    /// ago the service answered its last call.
    pub(super) async fn settled(&self, due: u64, idle_for: Duration) -> Result<u64> {
        let started = Instant::now();
        let mut count = self.now().await?;
        let mut last_change = started;
        loop {
            let calm = SHORTEST_CALM.max(CALM_PER_LAG * self.lag.get()).min(self.patience);
            let has_waited_for_due = count >= due || last_change.elapsed() >= self.patience;
            if (has_waited_for_due && last_change.elapsed() >= calm) || started.elapsed() >= 2 * self.patience
            {
                return Ok(count);
            }
            sleep(POLL).await;
            let next = self.now().await?;
            if next != count {
                count = next;
                last_change = Instant::now();
                self.lag.set(self.lag.get().max(idle_for + started.elapsed()));
            }
        }
    }

    /// Returns whether the service has seen one of these writes' keys in an earlier run.
    pub(super) fn remember_keys(&self, calls: &[JobCall]) -> bool {
        let writes = calls.iter().filter(|call| call.request.is_write());
        let keys: Vec<&str> = writes.filter_map(|call| call.request.key_text()).collect();
        let mut used_keys = self.used_keys.borrow_mut();
        let any_used = keys.iter().any(|key| used_keys.contains(*key));
        used_keys.extend(keys.into_iter().map(str::to_owned));
        any_used
    }
}
