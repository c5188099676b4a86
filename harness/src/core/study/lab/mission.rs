//! Missions: a broken set-up of the lab, and targets to reach by turning its knobs.

use super::{Figure, Knob, Settings};
use crate::core::error::Result;
use crate::core::input::word::{self, number, share};
use crate::core::input::{Node, Source, Word};

const EMBEDDED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/missions.rs"));
const KEYS: &[&str] = &[
    "format",
    "level",
    "title",
    "story",
    "hint",
    "hints",
    "debrief",
    "events",
    "seeds",
    "max_outage_calls",
    "setup",
    "targets",
    "solution",
];

#[derive(Clone, Debug)]
pub struct Mission {
    pub name: String,
    /// What to pass to `retrylab mission` to get it again.
    pub argument: String,
    pub level: u64,
    pub title: String,
    pub story: String,
    pub hint: String,
    /// Each takes the place of `hint` when the target for its figure is missed.
    pub hints: Vec<(Figure, String)>,
    pub debrief: String,
    pub setup: Settings,
    /// Its seed is drawn anew for each try.
    pub has_random_seed: bool,
    pub targets: Vec<Target>,
    /// The targets have to hold for the seeds from 1 to this one too, so that luck passes nobody.
    pub seeds: u64,
    /// The most calls for each action while every request is lost, so that a storm passes nobody.
    pub max_outage_calls: Option<f64>,
    /// Knobs that are known to meet the targets.
    pub solution: Vec<(Knob, String)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub figure: Figure,
    pub at_most: f64,
}

/// In order of difficulty.
pub fn built_in() -> Result<Vec<Mission>> {
    let parse = |(name, bytes): &(&str, &[u8])| {
        read(&Source::decode(&format!("scenarios/missions/{name}.toml"), bytes)?, name, name)
    };
    let mut missions = EMBEDDED.iter().map(parse).collect::<Result<Vec<_>>>()?;
    missions.sort_by_key(|mission| mission.level);
    Ok(missions)
}

pub fn by_name(name: &str) -> Result<Mission> {
    let missions = built_in()?;
    word::pick("mission", name, missions.iter().map(|mission| (&*mission.name, mission))).cloned()
}

pub fn by_level_or_name(text: &str) -> Result<Mission> {
    match built_in()?.into_iter().find(|mission| mission.level.to_string() == text) {
        Some(mission) => Ok(mission),
        None => by_name(text),
    }
}

/// Reads the text of a mission file.
pub fn read(source: &Source, name: &str, argument: &str) -> Result<Mission> {
    let root = source.toml()?;
    let file = root.table(KEYS)?;
    let prose = |key| -> Result<String> { Ok(file.require(key)?.text()?.trim().to_owned()) };
    let mut setup = Settings::default();
    let turned = file.optional("setup", |table| knobs(table, Knob::ALL, &mut setup))?.unwrap_or_default();
    for event in file.items("events") {
        event.parsed(|text| setup.set(Knob::Event, &format!("{}+{text}", setup.show(Knob::Event))))?;
    }
    Ok(Mission {
        name: name.to_owned(),
        argument: argument.to_owned(),
        level: file.optional("level", |node| node.whole(1..=1_000))?.unwrap_or(1),
        title: prose("title")?,
        story: prose("story")?,
        hint: prose("hint")?,
        hints: file.optional("hints", hints)?.unwrap_or_default(),
        has_random_seed: turned.iter().any(|(knob, text)| *knob == Knob::Seed && word::same(text, "random")),
        seeds: file.optional("seeds", |node| node.whole(0..=100))?.unwrap_or(0),
        max_outage_calls: file.optional("max_outage_calls", |node| {
            node.parsed(|text| number("`max_outage_calls`", text, 0.0..=1e3))
        })?,
        debrief: prose("debrief")?,
        targets: targets(file.require("targets")?)?,
        solution: file
            .optional("solution", |table| knobs(table, Knob::DESIGN, &mut setup.clone()))?
            .unwrap_or_default(),
        setup,
    })
}

/// Turns the knobs that `node` lists, and returns them.
fn knobs(node: &Node<'_>, allowed: &[Knob], settings: &mut Settings) -> Result<Vec<(Knob, String)>> {
    let table = node.table(&allowed.iter().map(|knob| knob.name()).collect::<Vec<_>>())?;
    let mut turned = Vec::new();
    for &knob in allowed {
        if let Some(value) = table.get(knob.name()) {
            let text = value.parsed(|text| Ok(text.to_owned()))?;
            settings.set(knob, &text).map_err(|error| value.locate(error))?;
            turned.push((knob, text));
        }
    }
    Ok(turned)
}

fn figure_names() -> Vec<&'static str> {
    Figure::ALL.iter().map(|figure| figure.name()).collect()
}

fn hints(node: &Node<'_>) -> Result<Vec<(Figure, String)>> {
    let table = node.table(&figure_names())?;
    let mut hints = Vec::new();
    for &figure in Figure::ALL {
        if let Some(hint) = table.get(figure.name()) {
            hints.push((figure, hint.text()?.trim().to_owned()));
        }
    }
    Ok(hints)
}

fn targets(node: &Node<'_>) -> Result<Vec<Target>> {
    let table = node.table(&figure_names())?;
    if table.members.is_empty() {
        return Err(node
            .must("set a limit on at least one figure")
            .help(format!("use {}", word::list(Figure::ALL, "or"))));
    }
    let mut targets = Vec::new();
    for &figure in Figure::ALL {
        let Some(value) = table.get(figure.name()) else { continue };
        let name = format!("`{figure}`");
        let at_most = match figure {
            Figure::Unknown => value.parsed(|text| share(&name, text))?,
            _ => value.parsed(|text| number(&name, text, 0.0..=1e15))?,
        };
        targets.push(Target { figure, at_most });
    }
    Ok(targets)
}
