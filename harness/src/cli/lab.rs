//! `retrylab lab` runs many actions under random faults, for one setting or a sweep.

use super::knobs::Knobs;
use crate::core::error::{Error, Result};
use crate::core::report::views::lab::LabReport;
use crate::core::strategy::Catalog;
use crate::core::study::lab::{self, Knob, Settings, Sweep};
use crate::system::exit::Exit;
use crate::system::files;
use crate::system::output::{Format, Output, offer, say};
use crate::system::progress::TerminalMeter;

#[derive(clap::Args)]
#[command(mut_arg("format", offer(&[Format::Text, Format::Json, Format::Csv, Format::Markdown])))]
pub struct Arguments {
    /// Names, strategy files or `all`, side by side in place of --key-scope
    #[arg(long = "strategy", short = 's', value_name = "A,B")]
    strategies: Vec<String>,
    /// A design's name or file [default: transactional]
    #[arg(long, value_name = "DESIGN")]
    server: Option<String>,
    /// Try each value of a knob, as in timeout=500ms,1s,2s; repeat it for a grid
    #[arg(long = "sweep", value_name = "KNOB=A,B", value_parser = Sweep::parse)]
    sweeps: Vec<Sweep>,
    /// Show the charts of every run, and not only of a single one
    #[arg(long, aliases = ["histogram", "histograms"])]
    charts: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    knobs: Knobs<true>,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let swept: Vec<Knob> = self.sweeps.iter().map(|sweep| sweep.knob).collect();
        let by_strategy = !self.strategies.is_empty();
        if by_strategy && (self.knobs.has(Knob::KeyScope) || swept.contains(&Knob::KeyScope)) {
            return Err(Error::new("a strategy has a key scope of its own")
                .help("use --strategy or the key scope, not both"));
        }
        for knob in swept.iter().filter(|knob| self.knobs.has(**knob)) {
            say(&format!("The sweep's values replace --{knob}.\n"));
        }
        let strategies = if by_strategy {
            files::select_strategies(&self.strategies, &Catalog::standard()?)?
        } else {
            Vec::new()
        };
        let mut settings = Settings::default();
        settings.server = files::select_one_server(self.server.as_ref(), "lab")?.unwrap_or_default();
        let runs =
            lab::run_all(&self.knobs.apply(settings)?, &strategies, &self.sweeps, &TerminalMeter::new())?;
        self.output.print(&LabReport { runs, swept, by_strategy, has_charts: self.charts })?;
        Ok(Exit::Success)
    }
}
