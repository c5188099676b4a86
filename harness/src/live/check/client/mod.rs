//! `check-client`: runs the user's own command under faults, against a service on loopback.

mod command;
mod control;
mod diagnose;
mod explore;
mod record;
mod trial;

use std::cell::RefCell;
use std::collections::HashSet;

pub use explore::explore;
use futures_util::{StreamExt, stream};
use retrylab_mock_service::{Micros, Rule};

use super::Effects;
use crate::error::Result;
use crate::live::http::FaultyServiceOptions;
use crate::study::client_check::{ScenarioTrial, Trial};
use crate::study::meter::Meter;
use crate::study::scenario::Scenario;

pub struct ClientCheck {
    /// The program and its arguments, with their placeholders.
    pub command: Vec<String>,
    /// More variables that get the URL.
    pub url_variables: Vec<String>,
    pub timeout: Micros,
    pub service: FaultyServiceOptions,
    /// Given exactly when the service has an upstream.
    pub effects: Option<Effects>,
    pub jobs: usize,
    /// The keys that the upstream service has seen in earlier runs.
    pub used_keys: RefCell<HashSet<String>>,
}

impl ClientCheck {
    /// A trial for each scenario. Those without faults get `control`, which has been run already.
    pub async fn scenarios(
        &self,
        scenarios: Vec<Scenario>,
        control: &Trial,
        meter: &dyn Meter,
    ) -> Result<Vec<ScenarioTrial>> {
        let with_faults = scenarios.iter().filter(|scenario| !scenario.rules.is_empty());
        let scripts: Vec<Vec<Rule>> = with_faults.map(|scenario| scenario.rules.clone()).collect();
        let mut trials = self.trials("scenarios", &scripts, meter).await?.into_iter();
        let mut tried = Vec::new();
        for scenario in scenarios {
            if scenario.rules.is_empty() {
                tried.push(ScenarioTrial { scenario, trial: control.clone() });
            } else if let Some(trial) = trials.next() {
                tried.push(ScenarioTrial { scenario, trial });
            }
        }
        Ok(tried)
    }

    /// Runs several scripts at once, and returns their trials in the order of the scripts.
    async fn trials(&self, label: &str, scripts: &[Vec<Rule>], meter: &dyn Meter) -> Result<Vec<Trial>> {
        meter.begin(label, scripts.len() as u64);
        // An upstream service has one count for all runs, so they must not overlap.
        let jobs = if self.effects.is_some() { 1 } else { self.jobs };
        let mut runs = stream::iter(scripts.iter().enumerate())
            .map(async |(place, rules)| (place, self.trial(rules).await))
            .buffer_unordered(jobs);
        let mut trials = Vec::new();
        while let Some((place, trial)) = runs.next().await {
            trials.push((place, trial?));
            meter.advance(1);
        }
        trials.sort_by_key(|(place, _)| *place);
        Ok(trials.into_iter().map(|(_, trial)| trial).collect())
    }
}
