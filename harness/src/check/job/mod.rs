//! What a call is, and what a clean run teaches about a program's calls.
//!
//! A *job* is one run of a user's program, and may make many calls. Its *clean run*, which has no
//! faults, is the specification: every later run has to make the same writes, as often.
//!
//! - [`Reader`] is the one reader of requests. It finds the operation, the key, and whether the call writes.
//! - [`CleanRun`] is the one learner. It finds which writes there are, and how to know them again.
//! - Nothing here does I/O. What only one outside protocol does belongs in that protocol's file.
//!
//! For example, `POST /orders/7/refunds` with `Idempotency-Key: k` is a write under the key `k`. If the
//! second clean run posts to `/orders/8/refunds`, both are the operation `POST /orders/*/refunds`.

mod aim;
pub mod clean_run;
mod doubt;
mod flag;
pub mod id;
mod key;
pub mod operation;
mod pattern;
mod reader;
mod replies;
mod request;
mod run;
pub mod shape;
#[cfg(test)]
mod tests;
pub mod trust;
mod undo;
mod unreadable;

pub use aim::Aim;
pub use clean_run::{CleanCall, CleanRun};
pub use flag::CallFlag;
pub use key::{KeyFinder, KeyLocation};
pub use pattern::OperationPattern;
pub use reader::Reader;
pub use replies::{Replies, WRITTEN};
pub use request::{CallRole, JobRequest, digest};
pub use run::{CommandEnd, JobCall, JobRun, LeftBehind};
pub use unreadable::Unreadable;
