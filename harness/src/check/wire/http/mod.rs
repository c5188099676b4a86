//! HTTP over real sockets, with hyper on tokio: a client, and a proxy to the user's service.

mod calls;
mod connection;
mod endpoint;
mod forwarding;
mod tls;
mod tunnel;
mod upstream;

use std::time::{SystemTime, UNIX_EPOCH};

pub use calls::Caller;
pub use connection::Connection;
pub use endpoint::{Endpoint, parse_headers};
use retrylab_mock_service::Micros;
pub use upstream::Upstream;

/// Common firewalls block a request that has none.
const USER_AGENT: &str = concat!("retrylab/", env!("CARGO_PKG_VERSION"));

pub fn unix_time() -> Micros {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as Micros
}
