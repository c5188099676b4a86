//! The trials of a check, with their steps in the order in which the probes and the stand-in saw them.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use retrylab_mock_service::Micros;
use retrylab_mock_service::http::lock;

use crate::check::server::judge::{KeyTrial, ProbeStep};

#[derive(Clone)]
pub(super) struct Journal {
    started: Instant,
    trials: Arc<Mutex<Vec<KeyTrial>>>,
}

impl Journal {
    /// It has only the idle trial.
    pub fn new() -> Self {
        Self { started: Instant::now(), trials: Arc::new(Mutex::new(vec![KeyTrial::default()])) }
    }

    /// Let go of them before any `await`, because the stand-in needs them too.
    pub fn trials(&self) -> MutexGuard<'_, Vec<KeyTrial>> {
        lock(&self.trials)
    }

    /// Returns the number of a new trial.
    pub fn begin(&self, allowed: u64) -> usize {
        let mut trials = self.trials();
        let number = trials.len();
        trials.push(KeyTrial { number, allowed, ..KeyTrial::default() });
        number
    }

    /// The time since the start of the check.
    pub fn now(&self) -> Micros {
        self.started.elapsed().as_micros() as Micros
    }

    pub fn note(&self, trial: usize, step: ProbeStep) {
        let now = self.now();
        let trial = &mut self.trials()[trial];
        trial.story.steps.push((now - *trial.began_at.get_or_insert(now), step));
    }
}
