//! `retrylab list` shows what is built in.

use super::exit::Exit;
use super::output::{Format, Output, offer};
use crate::error::Result;
use crate::report::views::list::ListReport;
use crate::strategy::Catalog;

#[derive(clap::Args)]
#[command(mut_arg("format", offer(&[Format::Text, Format::Json, Format::Markdown])))]
pub struct Arguments {
    #[command(flatten)]
    output: Output,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        self.output.print(&ListReport::new(&Catalog::standard()?)?)?;
        Ok(Exit::Success)
    }
}
