//! Judges the runs of `check-client` from their recorded calls. It does no I/O.

mod claim;
pub mod count;
pub mod damage;
pub mod diagnose;
pub mod not_tested;
pub mod plan;
pub mod remarks;
pub mod result;
mod story;
pub mod trial;
