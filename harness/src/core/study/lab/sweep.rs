//! Runs the lab for every strategy at every point of a grid of settings.

use super::{Figure, Figures, Knob, Settings, traffic};
use crate::core::error::{Error, Result};
use crate::core::input::{Word, word};
use crate::core::strategy::{Catalog, Strategy};
use crate::core::study::meter::{Meter, NoMeter};
use crate::core::study::parallel;

const MAX_RUNS: u64 = 10_000;
/// This many take a few minutes of CPU time at the usual settings.
const MAX_TOTAL_ACTIONS: u64 = 1_000_000_000;
/// Some settings make hundreds of calls for each action.
const MAX_TOTAL_CALLS: f64 = 3e9;
/// Up to this many actions, no setting can reach [`MAX_TOTAL_CALLS`].
const SURELY_SMALL: u64 = 10_000_000;
const PILOT_ACTIONS: u32 = 50;

/// The values to try for one knob.
#[derive(Clone, Debug)]
pub struct Sweep {
    pub knob: Knob,
    pub values: Vec<String>,
}

impl Sweep {
    /// Reads `timeout=500ms,1s,2s`.
    pub fn parse(text: &str) -> Result<Self> {
        let no_values =
            || Error::new("a sweep needs a knob and its values").help("write it as in timeout=500ms,1s,2s");
        let (knob, values) = text.split_once('=').ok_or_else(no_values)?;
        if word::same(knob, "strategy") {
            return Err(Error::new("strategies are not swept").help("list them in --strategy A,B"));
        }
        Ok(Self { knob: Knob::parse(knob)?, values: values.split(',').map(str::to_owned).collect() })
    }
}

/// One strategy under one setting.
#[derive(Debug)]
pub struct LabRun {
    pub settings: Settings,
    /// With the knobs applied.
    pub strategy: Strategy,
    pub figures: Figures,
}

impl LabRun {
    /// Without a strategy, the key scope picks one.
    pub fn run(settings: &Settings, strategy: Option<&Strategy>, meter: &dyn Meter) -> Result<Self> {
        let strategy = tuned(settings, strategy);
        Ok(Self { figures: traffic::run(settings, &strategy, meter)?, settings: settings.clone(), strategy })
    }

    /// Tells quickly whether a run with these settings would be refused for its memory.
    pub fn check_fits(settings: &Settings) -> Result<()> {
        traffic::check_fits(settings, &tuned(settings, None))
    }
}

fn tuned(settings: &Settings, strategy: Option<&Strategy>) -> Strategy {
    settings.tune(match strategy {
        Some(strategy) => strategy.clone(),
        None => Catalog::with_key(settings.key_scope),
    })
}

pub fn run_all(
    base: &Settings,
    strategies: &[Strategy],
    sweeps: &[Sweep],
    meter: &dyn Meter,
) -> Result<Vec<LabRun>> {
    let strategies: Vec<Option<&Strategy>> =
        if strategies.is_empty() { vec![None] } else { strategies.iter().map(Some).collect() };
    let mut runs = strategies.len() as u64;
    for sweep in sweeps {
        runs = runs.saturating_mul(sweep.values.len() as u64);
    }
    if runs > MAX_RUNS {
        return Err(too_large(&format!("{runs} runs, and the limit is {MAX_RUNS}")));
    }

    let grid = grid(base, sweeps)?;
    let mut jobs = Vec::new();
    let mut actions = 0;
    for settings in &grid {
        for &strategy in &strategies {
            jobs.push((settings, strategy));
            actions += u64::from(settings.actions);
        }
    }
    if actions > MAX_TOTAL_ACTIONS {
        return Err(too_large(&format!("{actions} actions in all, and the limit is {MAX_TOTAL_ACTIONS}")));
    }
    if runs > 1 && actions > SURELY_SMALL {
        let calls: f64 =
            parallel::map(&jobs, |&(settings, strategy)| likely_calls(settings, strategy))?.iter().sum();
        if calls > MAX_TOTAL_CALLS {
            let (billions, limit) = (calls / 1e9, MAX_TOTAL_CALLS / 1e9);
            return Err(too_large(&format!("about {billions:.1} billion calls, and the limit is {limit}")));
        }
    }
    meter.begin("actions", actions);
    parallel::map(&jobs, |&(settings, strategy)| LabRun::run(settings, strategy, meter))
}

fn too_large(size: &str) -> Error {
    Error::new(format!("this sweep is too large: {size}")).help("sweep fewer values, or lower --actions")
}

/// Estimates from a short run how many calls the whole run would make.
fn likely_calls(settings: &Settings, strategy: Option<&Strategy>) -> Result<f64> {
    let mut pilot = settings.clone();
    pilot.actions = PILOT_ACTIONS;
    Ok(LabRun::run(&pilot, strategy, &NoMeter)?.figures.value(Figure::Attempts) * f64::from(settings.actions))
}

/// The settings for every combination of the sweeps' values.
pub fn grid(base: &Settings, sweeps: &[Sweep]) -> Result<Vec<Settings>> {
    let mut grid = vec![base.clone()];
    for (index, Sweep { knob, values }) in sweeps.iter().enumerate() {
        if sweeps[..index].iter().any(|earlier| earlier.knob == *knob) {
            return Err(
                Error::new(format!("`{knob}` is swept twice")).help("put all its values in one --sweep")
            );
        }
        let mut wider = Vec::new();
        for settings in &grid {
            for value in values {
                let mut point = settings.clone();
                point.set(*knob, value)?;
                wider.push(point);
            }
        }
        grid = wider;
    }
    Ok(grid)
}
