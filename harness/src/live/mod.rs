//! Everything that needs a socket, a process or SQLite. No layer below this one does any I/O.

pub mod act;
pub mod check;
pub mod faulty_service;
pub mod http;
mod ledger;
pub mod mcp;
pub mod serve;
pub mod wire;
