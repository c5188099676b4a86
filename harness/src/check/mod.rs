//! Everything that needs a socket, a process or SQLite. No layer below this one does any I/O.

pub mod act;
pub mod client;
mod effects;
mod job;
pub mod lint;
pub mod mcp;
mod protocol;
mod secrets;
pub mod serve;
pub mod server;
mod stand_in;
mod tools;
pub mod wire;
