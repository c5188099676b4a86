//! `retrylab list` shows what is built in.

use crate::core::error::Result;
use crate::core::report::views::list::ListReport;
use crate::core::strategy::Catalog;
use crate::system::exit::Exit;
use crate::system::output::{Format, Output, offer};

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
