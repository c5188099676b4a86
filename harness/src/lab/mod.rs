//! The lab: thousands of actions under random faults, on the engine that runs the scenarios.

mod figures;
mod histogram;
pub mod mission;
mod settings;
mod sweep;
mod traffic;
mod weather;

pub use figures::{Cause, Figure, Figures};
pub use settings::{Knob, Settings};
pub use sweep::{Sweep, Trial, run_all};
