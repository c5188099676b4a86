//! `check-client`: runs the user's own command under faults.

mod arguments;
mod asking;
pub mod judge;
mod report;
mod run;

pub use self::arguments::Arguments;
