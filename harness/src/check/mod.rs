//! The checker: it runs users' real programs against the core's service and faults.
//!
//! - Each feature has a folder, with its own flags, running, judging and wording.
//! - Imports point down: `project`, then the commands, then `stand_in`, `store`, `effects` and `mcp`, then `job`,
//!   `tools` and `scripted_model`, and last `protocol`, `secrets` and `wire`.
//! - What was not tested is inconclusive, and never a pass.
//!
//! For example, [`client`] starts a command through `wire`, answers it with `stand_in`, reads its calls with
//! `job`, and holds each run against the one without faults.

pub mod act;
pub mod client;
mod effects;
mod job;
pub mod lint;
pub mod mcp;
mod outcome;
pub mod project;
mod protocol;
mod scripted_model;
mod secrets;
pub mod serve;
pub mod server;
mod stand_in;
mod store;
mod tools;
pub mod wire;
pub mod worker;
