//! What to say about a run of the lab, and about a try at a mission.
//!
//! Text is rounded for people, but a rare thing gets more digits, so that it does not read as zero.
//! Programs get the numbers from `data`: `retrylab lab --format csv` has one flat record for each run.

mod charts;
mod data;
mod mission;
mod report;

pub use charts::{load_reason, load_verdict};
pub use mission::{MissionJson, MissionList, MissionReport, knob_flags, seeds_missed};
pub use report::{LabReport, figure_label, figure_text};
