//! HTTP over real sockets, with hyper on tokio: a client, and a proxy to the user's service.

mod calls;
mod connection;
mod endpoint;
mod forwarding;
mod tls;
mod tunnel;
mod upstream;

use std::net::SocketAddr;
use std::time::{SystemTime, UNIX_EPOCH};

pub use calls::Caller;
pub use connection::Connection;
pub use endpoint::{Endpoint, parse_headers};
use retrylab_mock_service::Micros;
use tokio::net::TcpListener;
pub use upstream::Upstream;

use crate::error::{Error, Result};

/// Common firewalls block a request that has none.
const USER_AGENT: &str = concat!("retrylab/", env!("CARGO_PKG_VERSION"));

/// Runs `work` on a runtime of one thread, where timers fire in the order they are due.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime =
        runtime.map_err(|cause| Error::new(format!("cannot start tokio: {cause}")).inconclusive())?;
    let result = runtime.block_on(work);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    result
}

/// A free port on this machine alone.
pub const LOOPBACK: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 0);

/// Returns the listener and its origin.
pub async fn listen(address: SocketAddr) -> Result<(TcpListener, String)> {
    let bound = TcpListener::bind(address).await.and_then(|listener| Ok((listener.local_addr()?, listener)));
    let (address, listener) = bound.map_err(|cause| {
        Error::new(format!("cannot listen on {address}: {cause}")).help("--port 0 picks a free port")
    })?;
    Ok((listener, format!("http://{address}")))
}

pub fn unix_time() -> Micros {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as Micros
}
