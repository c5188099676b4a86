//! One try at a mission: the lab is run with the player's settings, and held against the targets.

use super::mission::Mission;
use super::{Figure, LabRun, Settings};
use crate::core::error::Result;
use crate::core::study::meter::Meter;
use crate::core::study::{Conclusion, parallel};

const OUTAGE_ACTIONS: u32 = 1_000;

pub struct Try {
    pub mission: Mission,
    pub run: LabRun,
    /// One for each of the mission's targets, in their order.
    pub scores: Vec<Score>,
    /// The calls for each action while every request is lost, if the mission limits them.
    pub outage_calls: Option<f64>,
}

pub struct Score {
    pub figure: Figure,
    pub at_most: f64,
    pub value: f64,
    /// On how many of the mission's seeds the target was missed. They are tried only if the player's
    /// own seed meets every target.
    pub seeds_missed: u64,
}

impl Score {
    pub fn is_met(&self) -> bool {
        self.value <= self.at_most && self.seeds_missed == 0
    }
}

impl Try {
    pub fn run(mission: Mission, settings: &Settings, meter: &dyn Meter) -> Result<Self> {
        let run = LabRun::run(settings, None, meter)?;
        let mut scores = Vec::new();
        for target in &mission.targets {
            let value = run.figures.value(target.figure);
            scores.push(Score { figure: target.figure, at_most: target.at_most, value, seeds_missed: 0 });
        }
        if scores.iter().all(Score::is_met) {
            let seeds: Vec<u64> = (1..=mission.seeds).collect();
            let others = parallel::map(&seeds, |&seed| {
                let mut settings = settings.clone();
                settings.seed = seed;
                Ok(LabRun::run(&settings, None, meter)?.figures)
            })?;
            for score in &mut scores {
                score.seeds_missed =
                    others.iter().filter(|figures| figures.value(score.figure) > score.at_most).count()
                        as u64;
            }
        }
        let outage_calls = mission.max_outage_calls.map(|_| calls_in_outage(settings, meter)).transpose()?;
        Ok(Self { mission, run, scores, outage_calls })
    }

    pub fn score(&self, figure: Figure) -> Option<&Score> {
        self.scores.iter().find(|score| score.figure == figure)
    }

    pub fn would_storm(&self) -> bool {
        self.outage_calls > self.mission.max_outage_calls
    }

    pub fn is_passed(&self) -> bool {
        self.scores.iter().all(Score::is_met) && !self.would_storm()
    }

    pub fn conclusion(&self) -> Conclusion {
        if self.is_passed() { Conclusion::Passed } else { Conclusion::Failed }
    }
}

fn calls_in_outage(settings: &Settings, meter: &dyn Meter) -> Result<f64> {
    let mut outage = settings.clone();
    (outage.request_loss, outage.actions, outage.seed) = (1.0, OUTAGE_ACTIONS, 1);
    Ok(LabRun::run(&outage, None, meter)?.figures.value(Figure::Attempts))
}
