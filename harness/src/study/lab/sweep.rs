//! Runs the lab for every strategy at every point of a grid of settings.

use rayon::prelude::*;

use super::{Figure, Figures, Knob, Settings, traffic};
use crate::error::{Error, Result};
use crate::input::{Word, word};
use crate::strategy::Strategy;
use crate::study::meter::Meter;

const MAX_RUNS: u64 = 10_000;
/// A few minutes of CPU time at the usual settings.
const MAX_TOTAL_ACTIONS: u64 = 1_000_000_000;
/// Some settings make hundreds of calls for each action.
const MAX_TOTAL_CALLS: f64 = 3e9;
/// Up to this many actions, no setting reaches that.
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
        let strategy =
            settings.tune(strategy.cloned().map_or_else(|| Strategy::with_key(settings.key_scope), Ok)?);
        Ok(Self { figures: traffic::run(settings, &strategy, meter)?, settings: settings.clone(), strategy })
    }
}

pub fn run_all(
    base: &Settings,
    strategies: &[Strategy],
    sweeps: &[Sweep],
    meter: &dyn Meter,
) -> Result<Vec<LabRun>> {
    let strategies: Vec<Option<&Strategy>> =
        if strategies.is_empty() { vec![None] } else { strategies.iter().map(Some).collect() };
    let too_large = |size: String| {
        Error::new(format!("this sweep is too large: {size}")).help("sweep fewer values, or lower --actions")
    };
    let runs = sweeps
        .iter()
        .fold(strategies.len() as u64, |runs, sweep| runs.saturating_mul(sweep.values.len() as u64));
    if runs > MAX_RUNS {
        return Err(too_large(format!("{runs} runs, and the limit is {MAX_RUNS}")));
    }
    let grid = grid(base, sweeps)?;
    let actions =
        grid.iter().map(|settings| u64::from(settings.actions)).sum::<u64>() * strategies.len() as u64;
    if actions > MAX_TOTAL_ACTIONS {
        return Err(too_large(format!("{actions} actions in all, and the limit is {MAX_TOTAL_ACTIONS}")));
    }
    let jobs: Vec<_> = grid
        .iter()
        .flat_map(|settings| strategies.iter().map(move |strategy| (settings, *strategy)))
        .collect();
    if runs > 1 && actions > SURELY_SMALL {
        let calls: Vec<f64> = jobs
            .par_iter()
            .map(|&(settings, strategy)| likely_calls(settings, strategy))
            .collect::<Result<_>>()?;
        let calls: f64 = calls.iter().sum();
        if calls > MAX_TOTAL_CALLS {
            return Err(too_large(format!(
                "about {:.1} billion calls, and the limit is {}",
                calls / 1e9,
                MAX_TOTAL_CALLS / 1e9
            )));
        }
    }
    meter.begin("actions", actions);
    jobs.into_par_iter()
        .with_max_len(1)
        .map(|(settings, strategy)| LabRun::run(settings, strategy, meter))
        .collect()
}

/// Estimated from a short run.
fn likely_calls(settings: &Settings, strategy: Option<&Strategy>) -> Result<f64> {
    let mut pilot = settings.clone();
    pilot.actions = PILOT_ACTIONS;
    Ok(LabRun::run(&pilot, strategy, &())?.figures.value(Figure::Attempts) * f64::from(settings.actions))
}

fn grid(base: &Settings, sweeps: &[Sweep]) -> Result<Vec<Settings>> {
    let mut grid = vec![base.clone()];
    for (place, Sweep { knob, values }) in sweeps.iter().enumerate() {
        if sweeps[..place].iter().any(|earlier| earlier.knob == *knob) {
            return Err(
                Error::new(format!("`{knob}` is swept twice")).help("put all its values in one --sweep")
            );
        }
        let points = grid.iter().flat_map(|settings| {
            values.iter().map(|value| {
                let mut point = settings.clone();
                point.set(*knob, value).map(|()| point)
            })
        });
        grid = points.collect::<Result<_>>()?;
    }
    Ok(grid)
}
