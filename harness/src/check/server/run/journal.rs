//! The steps of all trials, in the order in which the probes and the stand-in saw them.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use retrylab_mock_service::Micros;

use crate::check::server::judge::{ProbeStep, Story};

#[derive(Clone, Default)]
pub(super) struct Journal(Arc<Mutex<Vec<(usize, Instant, ProbeStep)>>>);

impl Journal {
    pub fn note(&self, trial: usize, step: ProbeStep) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push((trial, Instant::now(), step));
    }

    pub fn story(&self, trial: usize) -> Story {
        let mut story = Story::default();
        let mut start = None;
        for (owner, at, step) in self.0.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            if *owner == trial {
                let since_start = *at - *start.get_or_insert(*at);
                story.steps.push((since_start.as_micros() as Micros, step.clone()));
            }
        }
        story
    }
}
