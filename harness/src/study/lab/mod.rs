//! The lab: thousands of actions under random faults, on the engine that runs the scenarios.

mod agent;
mod figures;
mod histogram;
pub mod mission;
mod random_faults;
mod settings;
mod sweep;
mod traffic;

pub use figures::{DuplicateSource, Figure, Figures};
pub use histogram::Bin;
pub use settings::{Incident, Knob, Settings};
pub use sweep::{LabRun, Sweep, run_all};
