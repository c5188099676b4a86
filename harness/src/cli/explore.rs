//! `retrylab explore` searches every schedule of faults for those that break a strategy.

use std::path::PathBuf;

use crate::core::error::Result;
use crate::core::model::harm::Harm;
use crate::core::model::server::Server;
use crate::core::strategy::Catalog;
use crate::core::study::explore::{Bounds, Kinds, explore};
use crate::system::exit::Exit;
use crate::system::files::{self, Saver};
use crate::system::flags::{Servers, Strategies, whole};
use crate::system::output::{Format, Output, offer};
use crate::system::progress::TerminalMeter;

#[derive(clap::Args)]
#[command(mut_arg("format", offer(Format::CHECKS)))]
pub struct Arguments {
    #[command(flatten)]
    strategies: Strategies,
    #[command(flatten)]
    servers: Servers,
    /// The most faults in one schedule
    #[arg(long, value_name = "N", default_value = "3", value_parser = whole(0..=1_000), allow_negative_numbers = true)]
    faults: u64,
    /// Fault names, or the groups network, crash, expiry, service and server [default: network,crash, and with --server also server]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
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
        let mut servers = files::select_servers(&self.servers.designs)?;
        let kinds = Kinds::parse(&self.kind_names())?;
        if servers.is_empty() {
            servers.push(Server::default());
        }
        let bounds = Bounds { faults: self.faults as usize, schedules: self.max_schedules };
        // The folder is made first, so that a failure there does not waste a long search.
        let saver = self.save.as_deref().map(Saver::new).transpose()?;
        let mut explored =
            explore(&strategies, &servers, &kinds, bounds, self.fail_on, &TerminalMeter::new())?;
        if let Some(mut saver) = saver {
            for exploration in &mut explored.explorations {
                for index in 0..exploration.counterexamples.len() {
                    let file = saver.save(&exploration.scenario(&exploration.counterexamples[index]))?;
                    exploration.counterexamples[index].file = Some(file);
                }
            }
        }
        self.output.print(&explored)?;
        Ok(explored.conclusion().into())
    }

    fn kind_names(&self) -> Vec<String> {
        if !self.kinds.is_empty() {
            return self.kinds.clone();
        }
        let usual = if self.servers.designs.is_empty() { Kinds::DEFAULT } else { Kinds::DEFAULT_WITH_SERVER };
        usual.split(',').map(str::to_owned).collect()
    }
}
