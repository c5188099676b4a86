//! What `check-client` makes of a user's program from its requests alone.
//!
//! A *job* is one run of that program, and may make many calls. Its *clean run*, which has no
//! faults, is the specification: every later run has to make the same writes, as often.
//!
//! 1. [`Reader`] turns each HTTP request into a [`JobRequest`]: its operation, its key, and whether it writes.
//! 2. [`CleanRun`] learns from two clean runs which writes there are, and how to know them again.
//! 3. [`plan`] aims the scenarios at each of those calls in turn.
//! 4. [`Judge`] holds the [`JobRun`] of each against the clean run, and says what went wrong and why.

mod aim;
pub mod clean_run;
pub mod id;
mod key;
pub mod operation;
mod replies;
mod request;
mod run;
pub mod shape;
#[cfg(test)]
mod tests;

pub use aim::Aim;
pub use clean_run::{CleanCall, CleanRun};
pub use key::{KeyFinder, KeyPlace};
pub use operation::OperationPattern;
pub use replies::Replies;
pub use request::{CallRole, JobRequest, Reader};
pub use run::{CommandEnd, JobCall, JobRun, LeftBehind, Unreadable};
