//! `retrylab init` writes a starter `retrylab.toml`.

use std::path::Path;

use super::config::FILE_NAME;
use crate::core::error::{Error, Result};
use crate::system::exit::Exit;
use crate::system::files::Staged;
use crate::system::output::print;

const STARTER: &str = include_str!("starter.toml");

#[derive(clap::Args)]
pub struct InitArguments {}

impl InitArguments {
    pub fn run(self) -> Result<Exit> {
        let path = Path::new(FILE_NAME);
        if path.symlink_metadata().is_ok() {
            return Err(Error::new(format!("this folder has a {FILE_NAME} already"))
                .help("edit it, or move it away first"));
        }
        Staged::new(path, STARTER)?.replace()?;
        print(&format!(
            "Wrote {FILE_NAME}. Name your strategy or your program in it, then run: retrylab snapshot --update\n"
        ))?;
        Ok(Exit::Success)
    }
}
