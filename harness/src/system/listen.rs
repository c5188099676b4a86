//! Opens a port to listen on, and has the flags that say which.

use std::net::{IpAddr, SocketAddr};

use tokio::net::TcpListener;

use crate::core::error::{Error, Result};

/// A free port on this machine alone.
pub const LOOPBACK: SocketAddr = SocketAddr::new(IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 0);

/// Returns the listener and its origin.
pub async fn listen(address: SocketAddr) -> Result<(TcpListener, String)> {
    let bound = TcpListener::bind(address).await.and_then(|listener| Ok((listener.local_addr()?, listener)));
    let (address, listener) = bound.map_err(|cause| {
        Error::new(format!("cannot listen on {address}: {cause}")).help("--port 0 picks a free port")
    })?;
    Ok((listener, format!("http://{address}")))
}

#[derive(clap::Args)]
pub struct Address {
    /// The address to listen on
    #[arg(long, value_name = "IP", default_value = "127.0.0.1", value_parser = ip)]
    host: IpAddr,
    /// The port; 0 picks a free one
    #[arg(long, default_value = "8080")]
    port: u16,
}

impl Address {
    pub fn socket(&self) -> SocketAddr {
        SocketAddr::new(self.host, self.port)
    }
}

fn ip(text: &str) -> Result<IpAddr> {
    let text = if text == "localhost" { "127.0.0.1" } else { text };
    text.parse().map_err(|_| Error::new("give an IP address, such as 127.0.0.1"))
}
