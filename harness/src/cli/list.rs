//! `retrylab list`

use super::output::{Format, Output, offer};
use crate::error::{Exit, Result};
use crate::report::views::list::ListReport;
use crate::report::views::mission::MissionList;
use crate::strategy::Catalog;
use crate::study::lab::mission;
use crate::study::scenario;

#[derive(clap::Args)]
#[command(mut_arg("format", offer(&[Format::Text, Format::Json, Format::Markdown])))]
pub struct Arguments {
    #[command(flatten)]
    output: Output,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let catalog = Catalog::standard()?;
        self.output.print(&ListReport {
            scenarios: &scenario::built_in(&catalog)?,
            strategies: catalog.all(),
            missions: MissionList(mission::built_in()?),
        })?;
        Ok(Exit::Success)
    }
}
