//! The lab: thousands of actions under random faults, on the engine that runs the scenarios.
//!
//! Each draw is a hash of the seed, the action, the attempt and its purpose, so changing one setting leaves
//! the other draws as they were. Runs record no trace, only [`Figures`]. For example,
//! `retrylab lab --key-scope per-attempt` makes the same draws as `retrylab lab`, so the new key for
//! each attempt is what gives it duplicates.

mod agent;
mod figures;
mod histogram;
mod load;
mod memory;
pub mod mission;
mod mission_try;
mod random_faults;
mod settings;
mod sweep;
mod traffic;

pub use figures::{DuplicateSource, Figure, Figures};
pub use histogram::Bin;
pub use load::{Load, Stretch};
pub use memory::most_bytes;
pub use mission_try::Try;
pub use settings::{BURST_AT, Incident, Knob, STALL, Settings};
pub use sweep::{LabRun, Sweep, grid, run_all};
