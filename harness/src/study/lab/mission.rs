//! Missions: a broken set-up of the lab, and targets to reach by turning its knobs.

use super::settings::{number, share};
use super::{Figure, Figures, Knob, Settings};
use crate::error::Result;
use crate::input::{Node, Source, Word, word};
use crate::study::Conclusion;

const EMBEDDED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/missions.rs"));
const KEYS: &[&str] =
    &["format", "level", "title", "story", "hint", "debrief", "events", "setup", "targets", "solution"];

#[derive(Clone, Debug)]
pub struct Mission {
    pub name: String,
    /// What to pass to `retrylab mission` to get it again.
    pub argument: String,
    pub level: u64,
    pub title: String,
    pub story: String,
    pub hint: String,
    pub debrief: String,
    pub setup: Settings,
    pub targets: Vec<Target>,
    /// Knobs that are known to meet the targets.
    pub solution: Vec<(Knob, String)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub figure: Figure,
    pub at_most: f64,
}

impl Target {
    pub fn is_met(&self, figures: &Figures) -> bool {
        figures.value(self.figure) <= self.at_most
    }
}

impl Mission {
    pub fn is_passed(&self, figures: &Figures) -> bool {
        self.targets.iter().all(|target| target.is_met(figures))
    }

    pub fn conclusion(&self, figures: &Figures) -> Conclusion {
        if self.is_passed(figures) { Conclusion::Passed } else { Conclusion::Failed }
    }

    pub fn target(&self, figure: Figure) -> Option<&Target> {
        self.targets.iter().find(|target| target.figure == figure)
    }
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
    file.optional("setup", |table| knobs(table, Knob::ALL, &mut setup))?;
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

fn targets(node: &Node<'_>) -> Result<Vec<Target>> {
    let table = node.table(&Figure::ALL.iter().map(|figure| figure.name()).collect::<Vec<_>>())?;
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
