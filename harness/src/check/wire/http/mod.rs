//! HTTP/1.1 over real sockets, with hyper on tokio: a client, and a proxy to the user's service.
//!
//! Nothing here retries or follows a redirect, because a request that is sent twice would be blamed on
//! the user's program. No error repeats a query, a header or a proxy's URL, which may hold credentials.
//!
//! For example, `Connection::open(&Endpoint::parse("the URL", text)?.guard(false)?)` connects only to
//! this machine, and `send` on that connection makes one request.

mod calls;
mod connection;
mod endpoint;
mod forwarding;
mod tls;
mod tunnel;
mod upstream;

use std::time::{SystemTime, UNIX_EPOCH};

pub use calls::Caller;
pub use connection::{Connection, connect};
pub use endpoint::{Endpoint, parse_headers};
use retrylab_mock_service::Micros;
pub use tls::{tls_error, tls_provider};
pub use upstream::Upstream;

pub fn unix_time() -> Micros {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as Micros
}
