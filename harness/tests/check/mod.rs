//! The checker's commands, which meet real programs and sockets. A test brings its own client or
//! server on a free port of the loopback address, and reads the verdict that the binary prints.

mod act;
mod act_trouble;
#[cfg(unix)]
mod bounds;
#[cfg(unix)]
mod check_client;
mod check_server;
#[cfg(unix)]
mod jobs;
mod lint;
#[cfg(unix)]
mod mcp;
#[cfg(unix)]
mod mcp_spec;
#[cfg(unix)]
mod project;
mod proxy;
#[cfg(unix)]
mod runs;
#[cfg(unix)]
mod secrets;
#[cfg(unix)]
mod serve;
#[cfg(unix)]
mod stand_in;
#[cfg(unix)]
mod started_server;
#[cfg(unix)]
mod steps;
#[cfg(unix)]
mod terms;
mod tls;
#[cfg(unix)]
mod unchanged;
#[cfg(unix)]
mod unreadable;
mod wire;
