//! `retrylab lint` checks files of agent tool definitions.

use std::path::{Path, PathBuf};

use super::exit::Exit;
use super::files;
use super::output::{Format, Output, offer};
use crate::error::Result;
use crate::input::Source;
use crate::report::views::lint::LintReport;
use crate::study::lint::{self, MAX_BYTES};

#[derive(clap::Args)]
#[command(mut_arg("format", offer(Format::CHECKS)))]
pub struct Arguments {
    /// Anthropic, OpenAI or MCP tool definitions as JSON or JSON Lines; `-` is stdin
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Exit 1 on warnings too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    output: Output,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let files = self.files.iter().map(|path| lint::read(&read(path)?)).collect::<Result<_>>()?;
        let report = LintReport { files, strict: self.strict };
        self.output.print(&report)?;
        Ok(lint::conclusion(&report.files, self.strict).into())
    }
}

fn read(path: &Path) -> Result<Source> {
    if path == Path::new("-") {
        files::read_from("stdin", std::io::stdin(), MAX_BYTES)
    } else {
        files::read(path, MAX_BYTES)
    }
}
