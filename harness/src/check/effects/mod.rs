//! Counts what a user's own service has really written.
//!
//! A [`Counter`] takes one count. A count may lag behind the writes, so one look proves nothing: every
//! check that waits for a count does so through [`Wait`], whatever gives that count.
//!
//! ```text
//! let wait = Wait::until_settled(1, patience);
//! let effects = wait.run(&lag, async || counter.count(marker, &[]).await).await?;
//! ```

mod counter;
pub mod flags;
mod wait;

pub use counter::Counter;
pub use wait::{CALM, Lag, Wait};
