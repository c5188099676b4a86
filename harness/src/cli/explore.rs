//! `retrylab explore` searches every schedule of faults for those that break a strategy.

use std::path::PathBuf;

use super::exit::Exit;
use super::files::{self, Saver};
use super::output::{Format, Output, offer};
use super::progress::TerminalMeter;
use super::{Strategies, whole};
use crate::error::Result;
use crate::model::harm::Harm;
use crate::strategy::Catalog;
use crate::study::explore::{Bounds, Kinds, explore};

#[derive(clap::Args)]
#[command(mut_arg("format", offer(Format::CHECKS)))]
pub struct Arguments {
    #[command(flatten)]
    strategies: Strategies,
    /// The most faults in one schedule
    #[arg(long, value_name = "N", default_value = "3", value_parser = whole(0..=1_000), allow_negative_numbers = true)]
    faults: u64,
    /// Fault names, or the groups network, crash, expiry and service
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = Kinds::DEFAULT)]
    kinds: Vec<String>,
    /// Write each counterexample into this folder as a scenario file
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Exit 1 on any of these verdicts, or on `undone`
    #[arg(long, value_name = "VERDICTS", value_delimiter = ',', value_parser = Harm::parse)]
    fail_on: Vec<Harm>,
    /// Give up on a strategy after this many schedules
    #[arg(long, value_name = "N", default_value = "10000000", value_parser = whole(1..=1_000_000_000_000_000))]
    max_schedules: u64,
    #[command(flatten)]
    output: Output,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let strategies = files::select_strategies(&self.strategies.names, &Catalog::standard()?)?;
        let kinds = Kinds::parse(&self.kinds)?;
        let bounds = Bounds { faults: self.faults as usize, schedules: self.max_schedules };
        // The folder is made first, so that a failure there does not waste a long search.
        let saver = self.save.as_deref().map(Saver::new).transpose()?;
        let mut explored = explore(strategies, &kinds, bounds, self.fail_on, &TerminalMeter::new())?;
        if let Some(mut saver) = saver {
            for exploration in &mut explored.explorations {
                for found in &mut exploration.counterexamples {
                    found.file = Some(saver.save(&found.scenario_with_expectation(&exploration.strategy))?);
                }
            }
        }
        self.output.print(&explored)?;
        Ok(explored.conclusion().into())
    }
}
