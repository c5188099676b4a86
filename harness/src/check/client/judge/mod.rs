//! Judges the runs of `check-client` from their recorded calls. It does no I/O.
//!
//! [`plan`] aims the scenarios at the calls of the clean run, and [`trial::Judge`] holds each run against
//! it: it counts the effects of each write, reads what the command claims, and names the mistake.
//! A run whose counts cannot be believed is [not tested](not_tested), and never passed.
//!
//! ```text
//! clean run:      POST /charges, key a
//! response-lost:  POST /charges, key b (reply lost); POST /charges, key c; exit 0
//! judged:         2 effects where 1 is expected  ->  duplicate, KeyChanged
//! ```

pub mod claim;
pub mod count;
pub mod damage;
pub mod diagnose;
mod extra_writes;
pub mod follow_up;
pub mod model;
pub mod model_script;
pub mod not_tested;
pub mod outline;
pub mod own;
pub mod plan;
pub mod remarks;
pub mod result;
pub mod setup;
mod story;
pub mod trial;
