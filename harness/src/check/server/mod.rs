//! `check-server`: probes the user's server for idempotency faults. `check-worker` runs on the same engine.
//!
//! - `run` sends the probes and gathers what they see, `judge` says what that means, and `report` puts it in words.
//! - With a command, the effects are counted wherever they can be: in the stand-in, in tables, and by the
//!   user's own count. Each is counted apart.
//! - What was not tested is inconclusive, and a pass says what it assumed.
//!
//! For example, `--probe killed-at-each-step` kills the server after `insert into orders`, retries the key,
//! counts two rows, and reports that the key has to be stored in the same transaction.

mod arguments;
mod flags;
pub mod judge;
mod probing;
mod report;
mod run;

pub use self::arguments::Arguments;
pub(super) use self::flags::ProbeFlags;
pub(super) use self::probing::{Probing, RUN_OPTIONS};
pub(super) use self::run::ChosenProbes;
