//! The reports of `mission`: one try against its targets, and the list of missions.

use std::collections::BTreeMap;

use serde::Serialize;

use super::charts::add_timeline;
use super::data::LabRunJson;
use super::report::{CAVEAT, describe, figure_label, figure_text};
use crate::core::input::{Word, word};
use crate::core::report::Report;
use crate::core::report::document::{Block, Cell, Document, Tone};
use crate::core::report::views::phrase::command;
use crate::core::study::lab::mission::{Mission, built_in};
use crate::core::study::lab::{Figure, Incident, Knob, LabRun, Settings, Try};

const STORM_HINT: &str = "When the service is down, every action uses all its retries, and that keeps it down. \
                          Allow fewer retries, or give them a budget.";

pub struct MissionReport {
    pub tried: Try,
    pub next: Option<Mission>,
    /// The JSON has the solution even if the try has not passed.
    pub has_solution: bool,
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

/// As in "3 of 20 seeds", for a target that holds on the player's seed and not on all of the mission's.
pub fn seeds_missed(tried: &Try, figure: Figure) -> Option<String> {
    let missed = tried.score(figure)?.seeds_missed;
    (missed > 0).then(|| format!("{missed} of {} seeds", tried.mission.seeds))
}

/// A teacher's own file is no part of the course.
fn ends_the_course(mission: &Mission) -> bool {
    built_in().is_ok_and(|course| course.last().is_some_and(|last| last.argument == mission.argument))
}

impl MissionReport {
    /// The command line of this try.
    pub fn command(&self) -> String {
        let Try { mission, run: LabRun { settings, .. }, .. } = &self.tried;
        let mut arguments = vec![mission.argument.clone()];
        arguments.extend(knob_flags(&mission.setup, settings, Knob::DESIGN));
        if mission.has_random_seed || settings.seed != mission.setup.seed {
            arguments.extend(["--seed".to_owned(), settings.seed.to_string()]);
        }
        command("mission", arguments)
    }

    /// The knobs to speak of. Jitter and a budget matter under load, so an earlier mission leaves them out.
    fn knobs(&self) -> Vec<Knob> {
        let (settings, usual) = (&self.tried.run.settings, Settings::default());
        let matters = |knob: &Knob| {
            *knob < Knob::Workers || settings.has_load() || settings.show(*knob) != usual.show(*knob)
        };
        Knob::DESIGN.iter().copied().filter(matters).collect()
    }

    /// The hint for the first target that was missed. It is the mission's general one after a pass.
    fn hint(&self) -> &str {
        let mission = &self.tried.mission;
        match self.tried.scores.iter().find(|score| !score.is_met()) {
            _ if self.tried.would_storm() => STORM_HINT,
            Some(missed) => {
                let own = mission.hints.iter().find(|(figure, _)| *figure == missed.figure);
                own.map_or(&mission.hint, |(_, hint)| hint)
            }
            None => &mission.hint,
        }
    }

    fn add_targets(&self, document: &mut Document) {
        let Try { mission, run, outage_calls, .. } = &self.tried;
        let result = |is_met: bool| {
            if is_met { Cell::text("met").tone(Tone::Good) } else { Cell::text("missed").tone(Tone::Bad) }
        };
        let mut rows = Vec::new();
        for &figure in Figure::ALL {
            let score = self.tried.score(figure);
            let mut verdict = score.map(|score| result(score.is_met())).unwrap_or_default();
            if let Some(seeds) = seeds_missed(&self.tried, figure) {
                verdict.text = format!("met here, missed on {seeds}");
            }
            rows.push(vec![
                Cell::text(figure_label(figure)),
                Cell::number(figure_text(figure, run.figures.value(figure))),
                Cell::number(score.map(|score| figure_text(figure, score.at_most)).unwrap_or_default()),
                verdict,
            ]);
        }
        if let Some((calls, limit)) = outage_calls.zip(mission.max_outage_calls) {
            let [calls, limit] = [calls, limit].map(|value| Cell::number(format!("{value:.1}")));
            rows.push(vec![
                Cell::text("Calls in an outage"),
                calls,
                limit,
                result(!self.tried.would_storm()),
            ]);
        }
        document.table(["Figure", "Yours", "Limit", "Target"], rows);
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
        let Try { mission, run, .. } = &self.tried;
        let mut document = Document::default();
        document.title(format!("Mission {}: {}", mission.level, mission.title));
        document.paragraph(&mission.story);
        document.labelled("Your set-up", Tone::Plain, describe(&run.settings, self.knobs()));
        document.labelled("The world", Tone::Plain, describe(&run.settings, world(&run.settings)));
        self.add_targets(&mut document);
        add_timeline(&mut document, run, "");
        document.paragraph(CAVEAT);
        if self.tried.is_passed() {
            document.labelled("Passed", Tone::Good, &mission.debrief);
            if let Some(next) = &self.next {
                document.push(Block::Command("Next", command("mission", [&next.argument])));
            } else if ends_the_course(mission) {
                document.labelled(
                    "The end",
                    Tone::Good,
                    "that was the last mission. In the lab, every knob is yours.",
                );
                document.push(Block::Command("Free play", "retrylab lab".to_owned()));
            }
        } else {
            let flags = word::list(self.knobs().iter().map(|knob| format!("--{knob}")), "or");
            document.labelled("Not yet", Tone::Bad, format!("turn {flags}."));
            document.labelled("Hint", Tone::Plain, self.hint());
            document.push(Block::Command("This try", self.command()));
        }
        document
    }

    fn json(&self) -> impl Serialize {
        let Try { mission, run, scores, outage_calls } = &self.tried;
        let targets = scores.iter().map(|score| TargetJson {
            figure: score.figure,
            at_most: score.at_most,
            value: score.value,
            met: score.is_met(),
            seeds_missed: score.seeds_missed,
        });
        let passed = self.tried.is_passed();
        TryJson {
            mission: MissionJson {
                hint: self.hint(),
                ..MissionJson::new(mission, passed || self.has_solution)
            },
            passed,
            targets: targets.collect(),
            outage_calls: *outage_calls,
            results: [LabRunJson::new(run)],
        }
    }
}

pub struct MissionList {
    pub missions: Vec<Mission>,
    /// The JSON has their solutions.
    pub has_solutions: bool,
}

impl MissionList {
    pub fn add_table(&self, document: &mut Document) {
        let row = |mission: &Mission| {
            vec![Cell::text(&mission.name), Cell::number(mission.level), Cell::text(&mission.title)]
        };
        document.table(["Mission", "Level", "What is wrong"], self.missions.iter().map(row));
    }
}

impl Report for MissionList {
    fn document(&self) -> Document {
        let mut document = Document::default();
        self.add_table(&mut document);
        if let Some(first) = self.missions.first() {
            document.push(Block::Command("Start with", command("mission", [&first.argument])));
        }
        document
    }

    fn json(&self) -> impl Serialize {
        MissionsJson {
            missions: self.missions.iter().map(|it| MissionJson::new(it, self.has_solutions)).collect(),
        }
    }
}

#[derive(Serialize)]
struct TryJson<'a> {
    mission: MissionJson<'a>,
    passed: bool,
    targets: Vec<TargetJson>,
    outage_calls: Option<f64>,
    /// A list, so that a program can read this report as it reads that of `lab`.
    results: [LabRunJson<'a>; 1],
}

#[derive(Serialize)]
struct TargetJson {
    figure: Figure,
    at_most: f64,
    value: f64,
    met: bool,
    seeds_missed: u64,
}

#[derive(Serialize)]
struct MissionsJson<'a> {
    missions: Vec<MissionJson<'a>>,
}

#[derive(Serialize)]
pub struct MissionJson<'a> {
    name: &'a str,
    level: u64,
    title: &'a str,
    story: &'a str,
    hint: &'a str,
    debrief: &'a str,
    events: &'a [Incident],
    setup: BTreeMap<Knob, String>,
    max_outage_calls: Option<f64>,
    solution: BTreeMap<Knob, String>,
}

impl<'a> MissionJson<'a> {
    pub fn new(mission: &'a Mission, has_solution: bool) -> Self {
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
            max_outage_calls: mission.max_outage_calls,
            solution: if has_solution { solution.iter().cloned().collect() } else { BTreeMap::new() },
        }
    }
}
