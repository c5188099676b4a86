//! Runs the user's own command under faults, against a service on loopback.
//!
//! Each run gets a fresh service, `INTENT_ID` and `STATE_DIR`, and leaves no process behind. This folder
//! only observes: what a run means is worked out in [`super::judge`].
//!
//! ```text
//! let control = check.control(meter).await?;                   // two runs without faults
//! let trials = check.scenarios(runs, &control, meter).await?;  // one for each fault
//! ```

mod command;
mod copies;
mod explore;
mod mcp_access;
mod observe;
mod settle;
mod stall;
mod success_status;
mod target;
mod trials;
mod turns;

pub use explore::explore;
pub use settle::UpstreamCount;
pub use target::ClientCheck;
pub use turns::Turns;
