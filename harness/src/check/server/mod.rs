//! `check-server`: probes the user's server for idempotency faults.

mod arguments;
pub mod judge;
mod report;
mod run;

pub use self::arguments::Arguments;
