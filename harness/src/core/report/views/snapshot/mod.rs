//! The words of snapshot files, and the report on what has changed in them.
//!
//! Users keep these files, so a change of wording in a trace shows up in their diffs. The report puts
//! what matters first: a verdict that goes from `ok` to `duplicate` comes before any changed figure or step.

mod base;
mod changes;
mod files;
mod report;

pub use files::{snapshot_files, snapshot_of_one_run};
pub use report::SnapshotReport;
