//! Counts the effects in the user's own service, whose count may lag behind its writes.

use std::cell::RefCell;
use std::collections::HashSet;
use std::time::Duration;

use retrylab_mock_service::{Event, Micros, SECOND};
use tokio::time::Instant;

use crate::check::effects::{Counter, Lag, Wait};
use crate::check::job::JobCall;
use crate::core::error::Result;
use crate::core::model::trace::{Step, Trace};

pub struct UpstreamCount {
    counter: Counter,
    /// The longest wait for an effect that is due.
    patience: Duration,
    lag: Lag,
    /// The keys that the service has seen in earlier runs.
    used_keys: RefCell<HashSet<String>>,
}

impl UpstreamCount {
    pub fn new(counter: Counter, patience: Duration) -> Self {
        Self { counter, patience, lag: Lag::default(), used_keys: RefCell::default() }
    }

    pub(super) async fn now(&self) -> Result<u64> {
        self.counter.count("", &[]).await
    }

    /// The count once it has stopped rising. `due` is what it should reach after the run that has
    /// this trace, on whose clock it is `now`.
    pub(super) async fn settled(&self, due: u64, trace: &Trace, now: Micros) -> Result<u64> {
        let last_answer =
            trace.iter().rfind(|(_, step)| matches!(step, Step::Unseen(_, Event::UpstreamAnswered(_))));
        // That clock jumps over a downtime, so a long gap on it may never have passed.
        let idle_for = last_answer.map_or(0, |(at, _)| now - at).min(SECOND);
        let written_at = Instant::now().checked_sub(Duration::from_micros(idle_for));
        Wait { written_at, ..Wait::until_settled(due, self.patience) }
            .run(&self.lag, async || self.now().await)
            .await
    }

    /// Returns whether the service has seen one of these writes' keys in an earlier run.
    pub(super) fn remember_keys(&self, calls: &[JobCall]) -> bool {
        let keys: Vec<&str> = adding_writes(calls).filter_map(|call| call.request.key_text()).collect();
        let mut used_keys = self.used_keys.borrow_mut();
        let any_used = keys.iter().any(|key| used_keys.contains(*key));
        used_keys.extend(keys.into_iter().map(str::to_owned));
        any_used
    }
}

/// The fewest effects that the writes which the service accepted should make.
pub(super) fn effects_due(calls: &[JobCall], knows_the_writes: bool) -> u64 {
    let accepted = adding_writes(calls).filter(|call| call.was_accepted());
    // A retry may change its body or its key, so once the writes are known they are counted by that.
    let different: HashSet<u64> = if knows_the_writes {
        accepted.filter_map(|call| Some(call.write? as u64)).collect()
    } else {
        accepted.map(|call| call.request.fingerprint).collect()
    };
    different.len() as u64
}

/// The writes that have to raise the count. A PUT or a DELETE beside other writes may only change what is there.
fn adding_writes(calls: &[JobCall]) -> impl Iterator<Item = &JobCall> {
    let writes = calls.iter().filter(|call| call.request.is_write());
    let has_others = writes.clone().any(|call| !call.request.is_keyed_by_path());
    writes.filter(move |call| !(has_others && call.request.is_keyed_by_path()))
}
