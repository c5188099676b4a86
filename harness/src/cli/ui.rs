//! `retrylab ui` serves the teaching page until it is interrupted.

use super::page_server;
use crate::core::error::Result;
use crate::system::exit::Exit;
use crate::system::listen::{Address, listen};
use crate::system::output::{print, say};
use crate::system::runtime;

#[derive(clap::Args)]
#[command(mut_arg("port", |port| port.default_value("8700")))]
pub struct Arguments {
    #[command(flatten)]
    address: Address,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        runtime::block_on(async {
            let stop = runtime::signal();
            let (listener, origin) = listen(self.address.socket()).await?;
            print(&format!("{origin}\n"))?;
            say("Open this address in a browser. Ctrl-C stops the server.\n");
            tokio::select! {
                biased;
                () = stop => {}
                () = page_server::serve(listener, self.address.socket()) => {}
            }
            Ok(Exit::Success)
        })
    }
}
