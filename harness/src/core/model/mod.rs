//! The types that every layer above shares: what a client claims, what happened step by step, the
//! server designs and the Agentic profile. It holds data and the rules about that data, and runs nothing.

pub mod diff;
pub mod harm;
pub mod outcome;
pub mod profile;
pub mod random;
pub mod server;
pub mod trace;
