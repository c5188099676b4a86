//! `retrylab serve` keeps a service up behind a scenario's faults, and `scenario --wire` runs the strategies against one.
//!
//! - It judges nothing: it shows the calls as they come, and the counts at the end.
//! - It finds writes and keys with the same reader as the checks.
//! - It may stay up for days, so all that it keeps is bounded.
//!
//! For example, under `retrylab serve response-lost` the first POST writes a ticket and gets no reply.

mod arguments;
mod faulty_service;
mod flags;
mod inspector;
mod report;
pub mod strategies;
mod tickets;

pub use self::arguments::Arguments;
