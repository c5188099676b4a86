//! `/api/lab` and `/api/sweep`: the lab's figures as the page's tiles, for one setting or for several.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{ForPage, Query, to_json, too_much};
use crate::error::{Error, Result};
use crate::input::{Word, word};
use crate::report::Report;
use crate::report::views::lab::{LabReport, figure_label, figure_text};
use crate::report::views::mission::{MissionReport, knob_flags};
use crate::report::views::phrase::command;
use crate::study::lab::mission::{self, Mission};
use crate::study::lab::{Figure, Figures, Knob, LabRun, Settings, Sweep, Try, run_all};
use crate::study::meter::Meter;

const MAX_ACTIONS: u64 = 1_000_000;
const MAX_ORDINARY_ACTIONS: u64 = 50_000;
const MAX_RETRIES: u64 = 10;
const MAX_SWEEP_VALUES: usize = 16;
const KNOBS: &[Knob] = &[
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
];

#[derive(Serialize)]
struct LabExtras {
    tiles: Vec<Tile>,
    knobs: BTreeMap<Knob, String>,
}

#[derive(Serialize)]
struct Tile {
    figure: Figure,
    label: &'static str,
    value: f64,
    text: String,
    target: Option<TileTarget>,
}

#[derive(Serialize)]
struct TileTarget {
    text: String,
    met: bool,
}

#[derive(Serialize)]
struct SweepJson {
    points: Vec<Point>,
}

#[derive(Serialize)]
struct Point {
    value: String,
    tiles: Vec<Tile>,
}

pub(super) fn is_large(query: &Query) -> bool {
    let Some(actions) = query.get("actions") else { return false };
    word::whole("`actions`", actions, MAX_ORDINARY_ACTIONS + 1..=MAX_ACTIONS).is_ok()
}

pub(super) fn answer(query: &Query, meter: &dyn Meter) -> Result<String> {
    allow_knobs_and(query, &["mission"])?;
    let (settings, mission) = requested_settings(query)?;
    let knobs = KNOBS.iter().map(|&knob| (knob, settings.show(knob))).collect();
    if let Some(mission) = mission {
        let tried = Try::run(mission, &settings, meter)?;
        let more = LabExtras { tiles: tiles(&tried.run.figures, Some(&tried)), knobs };
        let report = MissionReport { tried, next: None, has_solution: false };
        return to_json(ForPage { report: report.json(), more, command: report.command() });
    }
    let run = LabRun::run(&settings, None, meter)?;
    let more = LabExtras { tiles: tiles(&run.figures, None), knobs };
    let report = LabReport { runs: vec![run], swept: Vec::new(), by_strategy: false, has_charts: false };
    let command = command("lab", knob_flags(&Settings::default(), &settings, KNOBS));
    to_json(ForPage { report: report.json(), more, command })
}

pub(super) fn sweep(query: &Query, meter: &dyn Meter) -> Result<String> {
    allow_knobs_and(query, &["mission", "sweep"])?;
    let (settings, _) = requested_settings(query)?;
    let sweep = Sweep::parse(query.get("sweep").unwrap_or_default())?;
    if !Knob::DESIGN.contains(&sweep.knob) {
        return Err(Error::new(format!("the page sweeps only {}", word::list(Knob::DESIGN, "and"))));
    }
    let actions = sweep.values.len() as u64 * u64::from(settings.actions);
    if sweep.values.len() > MAX_SWEEP_VALUES || actions > MAX_ACTIONS {
        return Err(too_much(&format!("{MAX_SWEEP_VALUES} values and {MAX_ACTIONS} actions in a sweep")));
    }
    for value in &sweep.values {
        check_size(sweep.knob, value)?;
    }
    let mut points = Vec::new();
    for run in run_all(&settings, &[], std::slice::from_ref(&sweep), meter)? {
        points.push(Point { value: run.settings.show(sweep.knob), tiles: tiles(&run.figures, None) });
    }
    to_json(SweepJson { points })
}

fn allow_knobs_and(query: &Query, others: &[&str]) -> Result<()> {
    let mut known: Vec<&str> = KNOBS.iter().map(|knob| knob.name()).collect();
    known.extend(others);
    query.allow(&known)
}

/// The settings that a query asks for, and its mission, which fixes the world.
fn requested_settings(query: &Query) -> Result<(Settings, Option<Mission>)> {
    let mission = query.get("mission").map(mission::by_name).transpose()?;
    let mut settings = match &mission {
        Some(mission) => mission.setup.clone(),
        None => Settings::default(),
    };
    for &knob in KNOBS {
        let Some(value) = query.get(knob.name()) else { continue };
        if mission.is_some() && matches!(knob, Knob::Event | Knob::Actions) {
            return Err(Error::new(format!("a mission sets `{knob}` itself")));
        }
        check_size(knob, value)?;
        settings.set(knob, value)?;
    }
    Ok((settings, mission))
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

fn tiles(figures: &Figures, tried: Option<&Try>) -> Vec<Tile> {
    let mut tiles = Vec::new();
    for &figure in Figure::ALL {
        let value = figures.value(figure);
        let target = tried.and_then(|tried| tried.score(figure));
        tiles.push(Tile {
            figure,
            label: figure_label(figure),
            value,
            text: figure_text(figure, value),
            target: target.map(|target| TileTarget {
                text: figure_text(figure, target.at_most)
                    + if target.seeds_missed > 0 { " on every seed" } else { "" },
                met: target.is_met(),
            }),
        });
    }
    tiles
}
