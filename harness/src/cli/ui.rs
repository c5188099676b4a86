//! `retrylab ui` serves the teaching page until it is interrupted.

use super::exit::Exit;
use super::interrupt;
use super::output::{print, say};
use super::page_server;
use super::service::Address;
use crate::error::Result;
use crate::live::http;

#[derive(clap::Args)]
#[command(mut_arg("port", |port| port.default_value("8700")))]
pub struct Arguments {
    #[command(flatten)]
    address: Address,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        http::block_on(async {
            let stop = interrupt::signal();
            let (listener, origin) = http::listen(self.address.socket()).await?;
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
