//! `retrylab explore`

use std::path::PathBuf;

use super::output::{Format, Output, offer};
use super::progress::TerminalMeter;
use super::{Strategies, whole};
use crate::error::{Exit, Result};
use crate::report::views::explore::ExploreReport;
use crate::strategy::Catalog;
use crate::study::explore::{self, Bounds, Harm, Menu};
use crate::study::scenario::Saver;

#[derive(clap::Args)]
#[command(mut_arg("format", offer(Format::CHECKS)))]
pub struct Arguments {
    #[command(flatten)]
    strategies: Strategies,
    /// The most faults in one schedule
    #[arg(long, value_name = "N", default_value = "3", value_parser = whole(0..=1_000), allow_negative_numbers = true)]
    faults: u64,
    /// Fault names, or the groups network, crash, expiry and service
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = Menu::DEFAULT_KINDS)]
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
        let strategies = Catalog::standard()?.select(&self.strategies.names)?;
        let menu = Menu::parse(&self.kinds)?;
        let bounds = Bounds { faults: self.faults as usize, schedules: self.max_schedules };
        // A folder that cannot be made should not cost the search.
        let saver = self.save.as_deref().map(Saver::new).transpose()?;
        let mut explorations: Vec<_> = {
            let progress = TerminalMeter::new();
            strategies
                .into_iter()
                .map(|strategy| explore::explore(strategy, &menu, bounds, &self.fail_on, &progress))
                .collect()
        };
        if let Some(mut saver) = saver {
            explorations.iter_mut().try_for_each(|exploration| exploration.save(&mut saver))?;
        }
        let report = ExploreReport { explorations, menu, bounds, fail_on: self.fail_on };
        self.output.print(&report)?;
        Ok(report.exit())
    }
}
