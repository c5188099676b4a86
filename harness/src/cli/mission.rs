//! `retrylab mission` runs the lab against the targets of an exercise.

use super::knobs::Knobs;
use crate::core::error::Result;
use crate::core::report::views::lab::{MissionList, MissionReport};
use crate::core::study::lab::{Try, mission};
use crate::core::study::meter::NoMeter;
use crate::system::exit::Exit;
use crate::system::files;
use crate::system::output::{Format, Output, offer};

#[derive(clap::Args)]
#[command(mut_arg("format", offer(&[Format::Text, Format::Json, Format::Markdown])))]
pub struct Arguments {
    /// A name, a level or a file; without one, the missions are listed
    mission: Option<String>,
    /// Put the solution in the JSON, even before a pass
    #[arg(long)]
    solution: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    knobs: Knobs<false>,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let built_in = mission::built_in()?;
        let Some(argument) = &self.mission else {
            self.output.print(&MissionList { missions: built_in, has_solutions: self.solution })?;
            return Ok(Exit::Success);
        };
        let mission = files::find_mission(argument)?;
        let settings = self.knobs.apply(mission.setup.clone())?;
        let next = built_in.into_iter().skip_while(|known| known.argument != mission.argument).nth(1);
        let tried = Try::run(mission, &settings, &NoMeter)?;
        let conclusion = tried.conclusion();
        self.output.print(&MissionReport { tried, next, has_solution: self.solution })?;
        Ok(conclusion.into())
    }
}
