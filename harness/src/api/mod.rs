//! The page's JSON API. Names in a request pick only what is built in, never a file.

mod query;

use std::path::Path;

use serde_json::{Value, json};

pub use self::query::Query;
use crate::error::{Error, Result};
use crate::input::{Word, word};
use crate::report::views::explore::ExploreReport;
use crate::report::views::lab::{LabReport, figure_label, figure_text};
use crate::report::views::list::ListReport;
use crate::report::views::mission::{MissionList, MissionReport, knob_command};
use crate::report::views::scenario::ScenarioReport;
use crate::report::{Report, formats::html, views::phrase::command};
use crate::strategy::{Catalog, Strategy};
use crate::study::explore::{self, Bounds, Menu};
use crate::study::lab::mission::{self, Mission};
use crate::study::lab::{self, Figure, Knob, LabRun, Settings, Sweep};
use crate::study::meter::Meter;
use crate::study::scenario::{self, Scenario, Transport, rule};

const MAX_RULES: usize = 50;
const MAX_ACTIONS: u64 = 1_000_000;
const MAX_ORDINARY_ACTIONS: u64 = 50_000;
const MAX_RETRIES: u64 = 10;
const MAX_SWEEP_VALUES: usize = 16;
const MAX_FAULTS: u64 = 4;
const MAX_KINDS: usize = 16;
const MAX_SCHEDULES: u64 = 1_000_000;
const KNOBS: &[Knob] = &[
    Knob::KeyScope,
    Knob::Retries,
    Knob::Timeout,
    Knob::Backoff,
    Knob::Retention,
    Knob::Event,
    Knob::Actions,
    Knob::Seed,
];

/// How much work a question can be, so that a server can keep the large ones from holding up the rest.
#[derive(Clone, Copy)]
pub enum Workload {
    Instant,
    Ordinary,
    /// It may hold hundreds of megabytes.
    Large,
}

type Handler = fn(&Query, &dyn Meter) -> Result<Value>;

pub fn route(path: &str, query: &Query) -> Option<(Handler, Workload)> {
    let actions = query.get("actions").and_then(|text| word::whole("", text, 0..=MAX_ACTIONS).ok());
    let lab_size = if actions > Some(MAX_ORDINARY_ACTIONS) { Workload::Large } else { Workload::Ordinary };
    Some(match path {
        "/api/catalog" => (|query, _| catalog(query), Workload::Instant),
        "/api/compare" => (|query, _| compare(query), Workload::Instant),
        "/api/lab" => (lab, lab_size),
        "/api/sweep" => (sweep, lab_size),
        "/api/explore" => (explore, Workload::Ordinary),
        _ => return None,
    })
}

fn catalog(query: &Query) -> Result<Value> {
    query.allow(&[])?;
    let catalog = Catalog::standard()?;
    let missions = MissionList(mission::built_in()?);
    Ok(ListReport { scenarios: &scenario::built_in(&catalog)?, strategies: catalog.all(), missions }.json())
}

fn strategies(catalog: &Catalog, names: &[String]) -> Result<Vec<Strategy>> {
    let known = || {
        catalog
            .all()
            .iter()
            .map(|strategy| &*strategy.name)
            .chain(["all"])
            .map(|name| (name, name.to_owned()))
    };
    catalog
        .select(&names.iter().map(|name| word::pick("strategy", name, known())).collect::<Result<Vec<_>>>()?)
}

fn compare(query: &Query) -> Result<Value> {
    query.allow(&["scenario", "fault", "strategy"])?;
    let catalog = Catalog::standard()?;
    let rules = query.all("fault").map(rule::parse).collect::<Result<Vec<_>>>()?;
    if rules.len() > MAX_RULES {
        return Err(too_much(&format!("{MAX_RULES} faults")));
    }
    let mut scenario = match (query.get("scenario"), rules.is_empty()) {
        (Some(_), false) => return Err(Error::new("give a scenario or faults, not both")),
        (None, false) => Scenario::from_rules(rules),
        (name, true) => {
            let built_in = scenario::built_in(&catalog)?;
            word::pick(
                "scenario",
                name.unwrap_or("response-lost"),
                built_in.iter().map(|it| (&*it.name, it)),
            )?
            .clone()
        }
    };
    let main = catalog.select(&[])?.iter().map(Strategy::argument).collect::<Vec<_>>().join(",");
    let names = query.list("strategy", &main);
    scenario.strategies = strategies(&catalog, &names)?;
    let selection = Some(names.join(","))
        .filter(|names| *names != main)
        .map(|names| vec!["--strategy".to_owned(), names]);
    let command =
        command([vec!["scenario".to_owned()], scenario.arguments(), selection.unwrap_or_default()].concat());

    let faults: Value = scenario.rules.iter().map(rule::show).collect();
    let report = ScenarioReport {
        comparisons: scenario::compare(vec![scenario], Transport::Simulated)?,
        with_traces: true,
        table_last: false,
        wire: false,
    };
    let file: String =
        report.comparisons.iter().map(|it| scenario::to_toml(&it.as_scenario(), Path::new(""))).collect();
    Ok(with(
        report.json(),
        json!({"html": html::fragment(&report.sections()), "file": file, "faults": faults, "command": command}),
    ))
}

/// The settings that a request asks for, and its mission, which fixes the world.
fn settings(query: &Query, also: &str) -> Result<(Settings, Option<Mission>)> {
    query.allow(&KNOBS.iter().map(|knob| knob.name()).chain(["mission", also]).collect::<Vec<_>>())?;
    let by_name =
        |name| word::pick("mission", name, mission::built_in()?.iter().map(|it| (&*it.name, it))).cloned();
    let mission = query.get("mission").map(by_name).transpose()?;
    let mut settings = mission.as_ref().map(|mission| mission.setup.clone()).unwrap_or_default();
    for (knob, value) in KNOBS.iter().filter_map(|knob| Some((*knob, query.get(knob.name())?))) {
        if mission.is_some() && matches!(knob, Knob::Event | Knob::Actions) {
            return Err(Error::new(format!("a mission sets `{knob}` itself")));
        }
        check_size(knob, value)?;
        settings.set(knob, value)?;
    }
    Ok((settings, mission))
}

fn check_size(knob: Knob, value: &str) -> Result<()> {
    match knob {
        Knob::Actions => word::whole("on the page, `actions`", value, 1..=MAX_ACTIONS).map(drop),
        Knob::Retries => word::whole("on the page, `retries`", value, 0..=MAX_RETRIES).map(drop),
        _ => Ok(()),
    }
}

fn tiles(run: &LabRun, mission: Option<&Mission>) -> Value {
    let tile = |&figure: &Figure| {
        let value = run.figures.value(figure);
        let target =
            mission.and_then(|mission| mission.targets.iter().find(|target| target.figure == figure));
        json!({
            "figure": figure, "label": figure_label(figure), "value": value, "text": figure_text(figure, value),
            "target": target.map(|target| json!({"text": figure_text(figure, target.at_most), "met": target.is_met(&run.figures)})),
        })
    };
    Figure::ALL.iter().map(tile).collect()
}

fn lab(query: &Query, meter: &dyn Meter) -> Result<Value> {
    let (settings, mission) = settings(query, "mission")?;
    let run = LabRun::run(&settings, None, meter)?;
    let knobs: Value = KNOBS.iter().map(|knob| (knob.name(), settings.show(*knob))).collect();
    let tiles = tiles(&run, mission.as_ref());
    let (command, json) = match mission {
        Some(mission) => {
            let report = MissionReport { mission, run, next: None };
            (report.command(), report.json())
        }
        None => (
            knob_command(&["lab"], &Settings::default(), &settings, KNOBS),
            LabReport { runs: vec![run], swept: Vec::new(), by_strategy: false }.json(),
        ),
    };
    Ok(with(json, json!({"tiles": tiles, "knobs": knobs, "command": command})))
}

fn sweep(query: &Query, meter: &dyn Meter) -> Result<Value> {
    let (settings, _) = settings(query, "sweep")?;
    let sweep = Sweep::parse(query.get("sweep").unwrap_or_default())?;
    if !Knob::DESIGN.contains(&sweep.knob) {
        return Err(Error::new(format!("the page sweeps only {}", word::list(Knob::DESIGN, "and"))));
    }
    if sweep.values.len() > MAX_SWEEP_VALUES
        || sweep.values.len() as u64 * u64::from(settings.actions) > MAX_ACTIONS
    {
        return Err(too_much(&format!("{MAX_SWEEP_VALUES} values and {MAX_ACTIONS} actions in a sweep")));
    }
    sweep.values.iter().try_for_each(|value| check_size(sweep.knob, value))?;
    let runs = lab::run_all(&settings, &[], std::slice::from_ref(&sweep), meter)?;
    let points =
        runs.iter().map(|run| json!({"value": run.settings.show(sweep.knob), "tiles": tiles(run, None)}));
    Ok(json!({"format": 1, "points": points.collect::<Value>()}))
}

fn explore(query: &Query, meter: &dyn Meter) -> Result<Value> {
    query.allow(&["strategy", "faults", "kinds"])?;
    let faults = word::whole("on the page, `faults`", query.get("faults").unwrap_or("3"), 0..=MAX_FAULTS)?;
    let (names, kinds) = (query.list("strategy", "all"), query.list("kinds", Menu::DEFAULT_KINDS));
    let menu = Menu::parse(&kinds)?;
    if menu.faults.len() > MAX_KINDS {
        return Err(too_much(&format!("{MAX_KINDS} kinds of fault")));
    }
    let bounds = Bounds { faults: faults as usize, schedules: MAX_SCHEDULES };
    let explorations = strategies(&Catalog::standard()?, &names)?
        .into_iter()
        .map(|strategy| explore::explore(strategy, &menu, bounds, &[], meter));
    let report = ExploreReport { explorations: explorations.collect(), menu, bounds, fail_on: Vec::new() };
    let command = command([
        "explore",
        "--strategy",
        &names.join(","),
        "--faults",
        &faults.to_string(),
        "--kinds",
        &kinds.join(","),
    ]);
    Ok(with(report.json(), json!({"command": command})))
}

fn too_much(limit: &str) -> Error {
    Error::new(format!("the page takes at most {limit}")).help("use the command line for more")
}

/// A command's JSON report with more members for the page.
fn with(mut report: Value, more: Value) -> Value {
    if let (Some(report), Value::Object(more)) = (report.as_object_mut(), more) {
        report.extend(more);
    }
    report
}
