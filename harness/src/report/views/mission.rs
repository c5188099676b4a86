//! The reports of `mission`: one try against its targets, and the list of missions.

use std::collections::BTreeMap;

use serde::Serialize;

use super::lab::{CAVEAT, describe, figure_label, figure_text};
use super::lab_data::LabRunJson;
use super::phrase::command;
use crate::input::Word;
use crate::report::Report;
use crate::report::document::{Block, Cell, Document, Tone};
use crate::study::lab::mission::Mission;
use crate::study::lab::{Figure, Incident, Knob, LabRun, Settings};

pub struct MissionReport {
    pub mission: Mission,
    pub run: LabRun,
    pub next: Option<Mission>,
}

/// A flag for each of `knobs` that is not as in `base`.
pub fn knob_flags(base: &Settings, settings: &Settings, knobs: &[Knob]) -> Vec<String> {
    let mut flags = Vec::new();
    for &knob in knobs {
        if settings.show(knob) != base.show(knob) {
            flags.extend([format!("--{knob}"), settings.show(knob)]);
        }
    }
    flags
}

impl MissionReport {
    /// The command line of this try.
    pub fn command(&self) -> String {
        let mut arguments = vec![self.mission.argument.clone()];
        arguments.extend(knob_flags(
            &self.mission.setup,
            &self.run.settings,
            &[Knob::DESIGN, &[Knob::Seed]].concat(),
        ));
        command("mission", arguments)
    }
}

/// The events, the size, the seed, and each of the model's numbers that is not as those events make it.
fn world(settings: &Settings) -> impl Iterator<Item = Knob> {
    let mut usual = Settings::default();
    usual.events.clone_from(&settings.events);
    let is_told = move |knob: &Knob| {
        matches!(knob, Knob::Event | Knob::Actions | Knob::Seed) || settings.show(*knob) != usual.show(*knob)
    };
    Knob::ALL.iter().copied().filter(|knob| !Knob::DESIGN.contains(knob)).filter(is_told)
}

impl Report for MissionReport {
    fn document(&self) -> Document {
        let Self { mission, run: LabRun { settings, figures, .. }, next } = self;
        let mut document = Document::default();
        document.title(format!("Mission {}: {}", mission.level, mission.title));
        document.paragraph(&mission.story);
        document.labelled("Your set-up", Tone::Plain, describe(settings, Knob::DESIGN.iter().copied()));
        document.labelled("The world", Tone::Plain, describe(settings, world(settings)));
        let rows = Figure::ALL.iter().map(|&figure| {
            let target = mission.target(figure);
            let result = match target.map(|target| target.is_met(figures)) {
                Some(true) => Cell::text("met").tone(Tone::Good),
                Some(false) => Cell::text("missed").tone(Tone::Bad),
                None => Cell::default(),
            };
            let limit = target.map(|target| figure_text(figure, target.at_most)).unwrap_or_default();
            vec![
                Cell::text(figure_label(figure)),
                Cell::number(figure_text(figure, figures.value(figure))),
                Cell::number(limit),
                result,
            ]
        });
        document.table(["Figure", "Yours", "Limit", "Target"], rows);
        document.paragraph(CAVEAT);
        if mission.is_passed(figures) {
            document.labelled("Passed", Tone::Good, &mission.debrief);
            if let Some(next) = next {
                document.push(Block::Command("Next", command("mission", [&next.argument])));
            }
        } else {
            document.labelled(
                "Not yet",
                Tone::Bad,
                "turn --key-scope, --retries, --timeout, --backoff or --retention.",
            );
            document.labelled("Hint", Tone::Plain, &mission.hint);
            document.push(Block::Command("This try", self.command()));
        }
        document
    }

    fn json(&self) -> impl Serialize {
        let figures = &self.run.figures;
        let targets = self.mission.targets.iter().map(|target| TargetJson {
            figure: target.figure,
            at_most: target.at_most,
            value: figures.value(target.figure),
            met: target.is_met(figures),
        });
        TryJson {
            mission: MissionJson::new(&self.mission),
            passed: self.mission.is_passed(figures),
            targets: targets.collect(),
            results: [LabRunJson::new(&self.run)],
        }
    }
}

pub struct MissionList(pub Vec<Mission>);

impl MissionList {
    pub(super) fn add_table(&self, document: &mut Document) {
        let row = |mission: &Mission| {
            vec![Cell::text(&mission.name), Cell::number(mission.level), Cell::text(&mission.title)]
        };
        document.table(["Mission", "Level", "What is wrong"], self.0.iter().map(row));
    }
}

impl Report for MissionList {
    fn document(&self) -> Document {
        let mut document = Document::default();
        self.add_table(&mut document);
        if let Some(first) = self.0.first() {
            document.push(Block::Command("Start with", command("mission", [&first.argument])));
        }
        document
    }

    fn json(&self) -> impl Serialize {
        MissionsJson { missions: self.0.iter().map(MissionJson::new).collect() }
    }
}

#[derive(Serialize)]
struct TryJson<'a> {
    mission: MissionJson<'a>,
    passed: bool,
    targets: Vec<TargetJson>,
    /// A list, so that a program can read this report as it reads that of `lab`.
    results: [LabRunJson<'a>; 1],
}

#[derive(Serialize)]
struct TargetJson {
    figure: Figure,
    at_most: f64,
    value: f64,
    met: bool,
}

#[derive(Serialize)]
struct MissionsJson<'a> {
    missions: Vec<MissionJson<'a>>,
}

#[derive(Serialize)]
pub(super) struct MissionJson<'a> {
    name: &'a str,
    level: u64,
    title: &'a str,
    story: &'a str,
    hint: &'a str,
    debrief: &'a str,
    events: &'a [Incident],
    setup: BTreeMap<Knob, String>,
    solution: BTreeMap<Knob, String>,
}

impl<'a> MissionJson<'a> {
    pub fn new(mission: &'a Mission) -> Self {
        let Mission { name, level, title, story, hint, debrief, setup, solution, .. } = mission;
        Self {
            name,
            level: *level,
            title,
            story,
            hint,
            debrief,
            events: &setup.events,
            setup: Knob::DESIGN.iter().map(|&knob| (knob, setup.show(knob))).collect(),
            solution: solution.iter().cloned().collect(),
        }
    }
}
