//! The types that every layer above shares: what a client claims, what happened step by step, the
//! server designs and the Agentic profile.
//!
//! It holds data and the rules about that data, and runs nothing. The rule that matters most is
//! [`outcome::Tally::verdict`], which counts the service's tickets and not the client's word:
//!
//! ```text
//! 1 ticket,  the client reports success  ->  ok
//! 2 tickets, the client reports success  ->  duplicate
//! 0 tickets, the client reports success  ->  false-success
//! ```

pub mod conduct;
pub mod diff;
pub mod harm;
#[cfg(feature = "gateway")]
pub mod observed;
pub mod outcome;
pub mod profile;
pub mod random;
pub mod server;
pub mod trace;
