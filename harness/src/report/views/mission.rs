//! The reports of `mission`.

use serde_json::{Value, json};

use super::lab::{CAVEAT, describe, figure_label, figure_text, lab_run_json};
use super::phrase::command;
use crate::input::Word;
use crate::report::document::{Block, Cell, Document, Tone};
use crate::report::{JSON_FORMAT, Report};
use crate::study::lab::mission::Mission;
use crate::study::lab::{Figure, Knob, LabRun, Settings};

pub struct MissionReport {
    pub mission: Mission,
    pub run: LabRun,
    pub next: Option<Mission>,
}

/// `head`, and a flag for each of `knobs` that is not as in `base`.
pub fn knob_command(head: &[&str], base: &Settings, settings: &Settings, knobs: &[Knob]) -> String {
    let turned = knobs.iter().filter(|knob| settings.show(**knob) != base.show(**knob));
    command(
        head.iter()
            .map(|word| (*word).to_owned())
            .chain(turned.flat_map(|knob| [format!("--{knob}"), settings.show(*knob)])),
    )
}

impl MissionReport {
    pub fn command(&self) -> String {
        knob_command(
            &["mission", &self.mission.argument],
            &self.mission.setup,
            &self.run.settings,
            &[Knob::DESIGN, &[Knob::Seed]].concat(),
        )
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
            let target = mission.targets.iter().find(|target| target.figure == figure);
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
            next.iter()
                .for_each(|next| document.push(Block::Command("Next", command(["mission", &next.argument]))));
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

    fn json(&self) -> Value {
        let figures = &self.run.figures;
        let targets = self.mission.targets.iter().map(|target| {
            json!({"figure": target.figure, "at_most": target.at_most, "value": figures.value(target.figure), "met": target.is_met(figures)})
        });
        json!({
            "format": JSON_FORMAT, "mission": mission_json(&self.mission), "passed": self.mission.is_passed(figures),
            "targets": targets.collect::<Value>(), "results": [lab_run_json(&self.run)],
        })
    }
}

pub fn mission_json(mission: &Mission) -> Value {
    let Mission { name, level, title, story, hint, debrief, setup, solution, .. } = mission;
    json!({
        "name": name, "level": level, "title": title, "story": story, "hint": hint, "debrief": debrief, "events": setup.events,
        "setup": Knob::DESIGN.iter().map(|knob| (knob.name(), setup.show(*knob))).collect::<Value>(),
        "solution": solution.iter().map(|(knob, value)| (knob.name(), &**value)).collect::<Value>(),
    })
}

pub struct MissionList(pub Vec<Mission>);

impl MissionList {
    pub(super) fn table(&self, document: &mut Document) {
        let row = |mission: &Mission| {
            vec![Cell::text(&mission.name), Cell::number(mission.level), Cell::text(&mission.title)]
        };
        document.table(["Mission", "Level", "What is wrong"], self.0.iter().map(row));
    }
}

impl Report for MissionList {
    fn document(&self) -> Document {
        let mut document = Document::default();
        self.table(&mut document);
        self.0.first().inspect(|first| {
            document.push(Block::Command("Start with", command(["mission", &first.argument])))
        });
        document
    }

    fn json(&self) -> Value {
        json!({"format": JSON_FORMAT, "missions": self.0.iter().map(mission_json).collect::<Value>()})
    }
}
