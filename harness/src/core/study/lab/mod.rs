//! The lab: thousands of actions under random faults, on the engine that runs the scenarios.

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
