//! `check-client`: the user's own command under the scenarios' faults.

mod diagnose;
mod explore;
mod record;
mod trial;

pub use diagnose::{Mistake, Remark};
pub use explore::{Explored, explore};
use futures_util::{StreamExt, TryStreamExt, stream};
use retrylab_mock_service::{Event, Micros, Rule};
pub use trial::{NotTested, Trial};

use super::Effects;
use crate::error::Result;
use crate::live::http::{Connection, FaultyServiceOptions};
use crate::model::trace::Step;
use crate::study::meter::Meter;
use crate::study::scenario::Scenario;

/// What a user's command is called in results, in place of a strategy's name.
pub const NAME: &str = crate::study::scenario::COMMAND;

pub const DEFAULT_SCENARIOS: &[&str] = &[
    "normal",
    "response-lost",
    "request-lost",
    "slow-timeout",
    "late-request",
    "error-after-commit",
    "rate-limited",
    "truncated-response",
];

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
    pub used_keys: std::cell::RefCell<std::collections::HashSet<String>>,
}

impl ClientCheck {
    /// The run without faults, which has to work before any other means anything.
    pub async fn control(&self) -> Result<Trial> {
        let control = self.trial(&[]).await?.into_control();
        // The trace does not say why a service cannot be reached, and the client is not to blame.
        if let Some(upstream) = &self.service.upstream
            && control
                .run
                .trace
                .iter()
                .any(|(_, step)| matches!(step, Step::Unseen(_, Event::UpstreamFailed)))
        {
            Connection::open_within(upstream, self.timeout).await?;
        }
        Ok(control)
    }

    /// A trial for each scenario. Those without faults get `control`.
    pub async fn scenarios(
        &self,
        scenarios: Vec<Scenario>,
        control: &Trial,
        meter: &dyn Meter,
    ) -> Result<Vec<(Scenario, Trial)>> {
        let scripts: Vec<Vec<Rule>> =
            scenarios.iter().map(|it| it.rules.clone()).filter(|rules| !rules.is_empty()).collect();
        let mut trials = self.trials("scenarios", &scripts, meter).await?.into_iter();
        let pair = |scenario: Scenario| {
            let trial = if scenario.rules.is_empty() { control.clone() } else { trials.next()? };
            Some((scenario, trial))
        };
        Ok(scenarios.into_iter().filter_map(pair).collect())
    }

    async fn trials(&self, label: &str, scripts: &[Vec<Rule>], meter: &dyn Meter) -> Result<Vec<Trial>> {
        meter.begin(label, scripts.len() as u64);
        // An upstream service has one count for all runs.
        let jobs = if self.effects.is_some() { 1 } else { self.jobs };
        let runs = stream::iter(scripts.iter().enumerate())
            .map(async |(place, rules)| self.trial(rules).await.map(|trial| (place, trial)));
        let mut trials: Vec<(usize, Trial)> =
            runs.buffer_unordered(jobs).inspect(|_| meter.advance(1)).try_collect().await?;
        trials.sort_by_key(|(place, _)| *place);
        Ok(trials.into_iter().map(|(_, trial)| trial).collect())
    }
}
