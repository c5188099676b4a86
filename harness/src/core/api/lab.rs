//! `/api/lab` and `/api/sweep`: the lab's figures as the page's tiles, for one setting or for several.

use std::collections::BTreeMap;

use retrylab_mock_service::{Micros, SECOND};
use serde::Serialize;

use super::lab_request::{KNOBS, LabRequest};
use super::query::Query;
use super::reply::{ForPage, to_json};
use crate::core::error::Result;
use crate::core::input::Word;
use crate::core::report::Report;
use crate::core::report::views::lab::{
    LabReport, MissionReport, figure_label, figure_text, knob_flags, load_reason, load_verdict, seeds_missed,
};
use crate::core::report::views::phrase::command;
use crate::core::study::lab::{BURST_AT, Figure, Figures, Knob, LabRun, STALL, Settings, Try};
use crate::core::study::meter::Meter;
use crate::core::study::parallel;

#[derive(Serialize)]
struct LabExtras {
    tiles: Vec<Tile>,
    knobs: BTreeMap<Knob, String>,
    /// What the chart over time needs besides the timeline. Only a run with load has it.
    load: Option<LoadMarks>,
}

impl LabExtras {
    fn new(LabRun { settings, figures, .. }: &LabRun, tried: Option<&Try>) -> Self {
        let seconds = |at: Micros| at / SECOND;
        let load = figures.load.as_ref().map(|load| LoadMarks {
            last_arrival_second: seconds(load.last_arrival),
            stall_seconds: settings.stalls().then(|| [STALL.start, STALL.end].map(seconds)),
            burst_second: (settings.burst_size() > 0).then(|| seconds(BURST_AT)),
            verdict: load_verdict(load),
            text: load_reason(load),
        });
        let knobs = KNOBS.iter().map(|&knob| (knob, settings.show(knob))).collect();
        Self { tiles: tiles(figures, tried), knobs, load }
    }
}

#[derive(Serialize)]
struct LoadMarks {
    last_arrival_second: u64,
    stall_seconds: Option<[u64; 2]>,
    burst_second: Option<u64>,
    verdict: &'static str,
    text: String,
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
    /// As in "3 of 20 seeds", if it is met on the player's seed and missed on that many.
    other_seeds: Option<String>,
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

pub(super) fn answer(query: &Query, meter: &dyn Meter) -> Result<String> {
    let LabRequest { settings, mission } = LabRequest::for_lab(query)?;
    if let Some(mission) = mission {
        let tried = Try::run(mission, &settings, meter)?;
        let more = LabExtras::new(&tried.run, Some(&tried));
        let report = MissionReport { tried, next: None, has_solution: false };
        return to_json(ForPage { report: report.json(), more, command: report.command() });
    }
    let run = LabRun::run(&settings, None, meter)?;
    let more = LabExtras::new(&run, None);
    let report = LabReport { runs: vec![run], swept: Vec::new(), by_strategy: false, has_charts: false };
    let command = command("lab", knob_flags(&Settings::default(), &settings, KNOBS));
    to_json(ForPage { report: report.json(), more, command })
}

pub(super) fn sweep(query: &Query, meter: &dyn Meter) -> Result<String> {
    let (knob, runs) = LabRequest::for_sweep(query)?;
    let points = parallel::map(&runs, |settings| {
        let figures = LabRun::run(settings, None, meter)?.figures;
        Ok(Point { value: settings.show(knob), tiles: tiles(&figures, None) })
    })?;
    to_json(SweepJson { points })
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
                text: figure_text(figure, target.at_most),
                met: target.is_met(),
                other_seeds: tried.and_then(|tried| seeds_missed(tried, figure)),
            }),
        });
    }
    tiles
}
