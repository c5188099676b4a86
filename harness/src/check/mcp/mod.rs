//! MCP over real sockets and pipes. It is one more protocol in front of the same service and faults.
//!
//! - There is one server, [`McpBackend`], which speaks streamable HTTP behind the usual gateway. Stdio is
//!   a [`relay()`] from a pipe to that server. So state and call numbers outlive a stdio server that exits.
//! - Only a call to a tool is numbered and meets a fault. The handshake never does.
//! - There is one client, [`McpClient`], for the user's own server. It never sends a request twice.
//!
//! For example, a lost reply closes the connection of a `tools/call`. The relay sees that and exits, so
//! a stdio client finds its server gone while the ticket stands.

mod backend;
mod client;
mod events;
pub mod flags;
mod housekeeping;
mod http;
mod lines;
mod mirrored;
mod pipe;
pub mod relay;
mod saved_calls;
mod validity;

pub use backend::{LocalTools, McpBackend};
pub use client::{McpClient, McpServer};
pub use flags::RelayArguments;
pub use relay::{RelayEnd, relay};
pub use saved_calls::SavedCalls;
