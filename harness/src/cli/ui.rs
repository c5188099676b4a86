//! `retrylab ui`

use super::interrupt;
use super::output::{print, say};
use super::service::Address;
use crate::error::{Exit, Result};
use crate::{ui, wire};

#[derive(clap::Args)]
#[command(mut_arg("port", |port| port.default_value("8700")))]
pub struct Arguments {
    #[command(flatten)]
    address: Address,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        wire::block_on(async {
            let stop = interrupt::signal();
            let (listener, origin) = wire::listen(self.address.socket()).await?;
            print(&format!("{origin}\n"))?;
            say("Open this address in a browser. Ctrl-C stops the server.\n");
            tokio::select! {
                biased;
                () = stop => {}
                () = ui::serve(listener, self.address.socket()) => {}
            }
            Ok(Exit::Held)
        })
    }
}
