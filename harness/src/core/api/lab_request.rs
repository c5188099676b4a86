//! The settings that a query asks the lab for, within the page's limits.

use super::Workload;
use super::query::Query;
use super::reply::too_much;
use crate::core::error::{Error, Result};
use crate::core::input::{Word, word};
use crate::core::study::lab::mission::{self, Mission};
use crate::core::study::lab::{Knob, Settings, Sweep, grid};

const MAX_ACTIONS: u64 = 1_000_000;
const MAX_RETRIES: u64 = 10;
const MAX_SWEEP_VALUES: usize = 16;
pub(super) const KNOBS: &[Knob] = &[
    Knob::KeyScope,
    Knob::Retries,
    Knob::Timeout,
    Knob::Backoff,
    Knob::Retention,
    Knob::Event,
    Knob::Actions,
    Knob::Seed,
    Knob::Jitter,
    Knob::RetryBudget,
    Knob::Workers,
    Knob::Queue,
    Knob::SharedBreaker,
];
const NEVER_SWEPT: &[Knob] = &[Knob::Event, Knob::Actions, Knob::Seed];

pub(super) struct LabRequest {
    pub settings: Settings,
    /// It fixes the world, and leaves the design and the seed to the player.
    pub mission: Option<Mission>,
}

impl LabRequest {
    pub fn for_lab(query: &Query) -> Result<Self> {
        let mut request = Self::read(query, &["mission", "seeds"])?;
        // The mission's other seeds take twenty times as long, so the page shows the player's own first.
        let is_own_only = word::pick(
            "value for `seeds`",
            query.get("seeds").unwrap_or("all"),
            [("all", false), ("own", true)],
        )?;
        if let Some(mission) = &mut request.mission
            && is_own_only
        {
            mission.seeds = 0;
        }
        Ok(request)
    }

    /// The knob that is swept, and the settings for each of its values.
    pub fn for_sweep(query: &Query) -> Result<(Knob, Vec<Settings>)> {
        let settings = Self::read(query, &["mission", "sweep"])?.settings;
        let sweep = Sweep::parse(query.get("sweep").unwrap_or_default())?;
        let possible: Vec<Knob> = KNOBS.iter().copied().filter(|knob| !NEVER_SWEPT.contains(knob)).collect();
        if !possible.contains(&sweep.knob) {
            return Err(Error::new(format!("the page sweeps only {}", word::list(possible, "and"))));
        }
        let actions = sweep.values.len() as u64 * u64::from(settings.actions);
        if sweep.values.len() > MAX_SWEEP_VALUES || actions > MAX_ACTIONS {
            return Err(too_much(&format!("{MAX_SWEEP_VALUES} values and {MAX_ACTIONS} actions in a sweep")));
        }
        for value in &sweep.values {
            check_size(sweep.knob, value)?;
        }
        Ok((sweep.knob, grid(&settings, &[sweep])?))
    }

    fn read(query: &Query, other_parameters: &[&str]) -> Result<Self> {
        let mut known: Vec<&str> = KNOBS.iter().map(|knob| knob.name()).collect();
        known.extend(other_parameters);
        query.allow(&known)?;

        let mission = query.get("mission").map(mission::by_name).transpose()?;
        let mut settings = match &mission {
            Some(mission) => mission.setup.clone(),
            None => Settings::default(),
        };
        settings.max_bytes = Some(f64::from(Workload::LARGE_MEGABYTES) * 1e6);
        for &knob in KNOBS {
            let Some(value) = query.get(knob.name()) else { continue };
            if mission.is_some() && knob != Knob::Seed && !Knob::DESIGN.contains(&knob) {
                return Err(Error::new(format!("a mission sets `{knob}` itself")));
            }
            check_size(knob, value)?;
            settings.set(knob, value)?;
        }
        Ok(Self { settings, mission })
    }
}

fn check_size(knob: Knob, value: &str) -> Result<()> {
    let range = match knob {
        Knob::Actions => 1..=MAX_ACTIONS,
        Knob::Retries => 0..=MAX_RETRIES,
        _ => return Ok(()),
    };
    word::whole(&format!("on the page, `{knob}`"), value, range)?;
    Ok(())
}
